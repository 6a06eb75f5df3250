//! What is known of a register's contents.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Value {
    #[default]
    Unknown,
    Number(u64),
    /// The upper bits of an address.
    Upper(u64),
    /// A constant that is made the way that addresses are.
    Address(u64),
    /// An address plus something unknown, or an entry of a table of labels.
    Indexed(u64),
    /// An offset from the stack pointer of the caller.
    Stack(i64),
    ReturnAddress,
    /// What the loader puts in the word at this address, from another library.
    Import(u64),
}

/// The width of the registers, in bits.
#[derive(Clone, Copy)]
pub struct Width(pub u32);

impl Width {
    pub fn wrap(self, value: u64) -> u64 {
        value & u64::MAX >> (u64::BITS - self.0)
    }

    fn signed(self, value: u64) -> i64 {
        (value << (u64::BITS - self.0)).cast_signed() >> (u64::BITS - self.0)
    }
}

/// No frame is larger, and sums of frames stay far from overflowing.
const MAX_FRAME_BYTES: u64 = 1 << 32;

impl Value {
    pub fn constant(self) -> Option<u64> {
        match self {
            Self::Number(value) | Self::Upper(value) | Self::Address(value) => Some(value),
            _ => None,
        }
    }

    pub fn stack(offset: i64) -> Self {
        if offset.unsigned_abs() <= MAX_FRAME_BYTES { Self::Stack(offset) } else { Self::Unknown }
    }

    pub fn add(self, other: Self, width: Width) -> Self {
        let sum = |left: u64, right: u64| width.wrap(left.wrapping_add(right));
        match (self, other) {
            (Self::Stack(offset), step) | (step, Self::Stack(offset)) => match step.constant() {
                Some(step) => Self::stack(offset.saturating_add(width.signed(step))),
                None => Self::Unknown,
            },
            (Self::Number(left), Self::Number(right)) => Self::Number(sum(left, right)),
            (Self::ReturnAddress, Self::Number(_)) | (Self::Import(_), Self::Number(0)) => self,
            (Self::Indexed(base), Self::Number(step)) => Self::Indexed(sum(base, step)),
            (Self::Indexed(base), _) | (_, Self::Indexed(base)) => Self::Indexed(base),
            _ => match (self.constant(), other.constant()) {
                (Some(left), Some(right)) => Self::Address(sum(left, right)),
                _ => match (self, other) {
                    (Self::Address(base) | Self::Upper(base), _)
                    | (_, Self::Address(base) | Self::Upper(base)) => Self::Indexed(base),
                    _ => Self::Unknown,
                },
            },
        }
    }

    pub fn subtract(self, other: Self, width: Width) -> Self {
        let negated = other.constant().map(|value| Self::Number(width.wrap(value.wrapping_neg())));
        negated.map_or(Self::Unknown, |negated| self.add(negated, width))
    }

    /// What holds on both of two paths.
    pub fn meet(self, other: Self) -> Self {
        if self == other { self } else { Self::Unknown }
    }
}
