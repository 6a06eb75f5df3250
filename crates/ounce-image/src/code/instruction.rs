//! An instruction of any architecture, reduced to what it does to addresses and to the stack.

/// A general register, by its number in the architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u8);

/// Holds the target of a jump through memory. No architecture has it.
pub const SCRATCH: Register = Register(32);
pub const REGISTER_COUNT: usize = 33;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    Register(Register),
    Number(i64),
    Address(u64),
    Unknown,
}

/// A place in memory, or the target of a jump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub base: Term,
    pub offset: i64,
    /// Whether another register is added.
    pub is_indexed: bool,
}

impl Place {
    pub fn at(base: Term, offset: i64) -> Self {
        Self { base, offset, is_indexed: false }
    }

    pub fn address(address: u64) -> Self {
        Self::at(Term::Address(address), 0)
    }

    pub fn register(register: Register) -> Self {
        Self::at(Term::Register(register), 0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Add(Register, Term, Term),
    Subtract(Register, Term, Term),
    ShiftLeft(Register, Term, u32),
    /// Sets the upper bits of an address, which a later instruction completes.
    Upper(Register, u64),
    /// Replaces the upper half of a 32-bit register.
    InsertHigh(Register, u16),
    /// Rounds down to a multiple of a power of two.
    AlignDown(Register, Term, u64),
    /// Of a whole word.
    Load(Register, Place),
    Store(Term, Place),
    /// Like a load, of a word that the function pushed earlier.
    Pop(Register, Place),
    /// Any other access to memory.
    Touch(Place),
    Forget(Register),
}

impl Effect {
    pub fn copy(to: Register, from: Term) -> Self {
        Self::Add(to, from, Term::Number(0))
    }

    pub fn advance(register: Register, bytes: i64) -> Self {
        Self::Add(register, Term::Register(register), Term::Number(bytes))
    }

    /// For an `and` with `mask`.
    pub fn mask(to: Register, from: Term, mask: i64) -> Self {
        let alignment = mask.wrapping_neg().cast_unsigned();
        match mask < 0 && alignment.is_power_of_two() {
            true => Self::AlignDown(to, from, alignment),
            false => Self::Forget(to),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flow {
    #[default]
    Next,
    /// Like `Next`, for a no-op or a breakpoint, which may follow the end of the real code.
    Padding,
    Jump(Place),
    Call(Place),
    /// Calls a routine that returns through this register, and keeps all others.
    CallFragment(Place, Register),
    /// Jumps through a table to a place in the same function.
    Switch,
    Return,
    Trap,
    SupervisorCall,
    Undecoded,
}

#[derive(Clone, Debug, Default)]
pub struct Instruction {
    pub address: u64,
    /// The address of the instruction that runs after it, unless it jumps.
    pub next: u64,
    /// Whether it may be skipped.
    pub is_conditional: bool,
    /// In order. They come before the flow.
    pub effects: Vec<Effect>,
    pub flow: Flow,
    /// Where a [`Flow::Switch`] can lead, if its table has been read.
    pub cases: Vec<u64>,
}

impl Instruction {
    pub fn direct_target(&self) -> Option<u64> {
        match self.flow {
            Flow::Jump(place) | Flow::Call(place) => match place.base {
                Term::Address(address) => Some(address),
                _ => None,
            },
            _ => None,
        }
    }

    /// The address of the constant that it loads from beside the code.
    pub fn literal(&self) -> Option<u64> {
        self.effects.iter().find_map(|effect| match effect {
            Effect::Load(_, place) | Effect::Touch(place) => match place.base {
                Term::Address(base) if !place.is_indexed => {
                    Some(base.wrapping_add_signed(place.offset))
                }
                _ => None,
            },
            _ => None,
        })
    }
}
