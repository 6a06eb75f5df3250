//! The axes of the histograms. They are ounce's own, since LLVM renumbers its opcodes between
//! versions. Saved models index them, so they are closed: anything new counts as `Other`.

use strum::{Display, EnumCount, EnumIter};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumCount, EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum Opcode {
    Return,
    Jump,
    Branch,
    Switch,
    Unreachable,
    Invoke,
    LandingPad,
    Resume,
    Add,
    Sub,
    Mul,
    Divide,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
    FloatAdd,
    FloatMul,
    Alloca,
    Load,
    Store,
    Atomic,
    /// A `getelementptr` with constant indices.
    Offset,
    /// Any other `getelementptr`.
    Index,
    Truncate,
    ZeroExtend,
    SignExtend,
    FloatCast,
    /// A cast or a `freeze` that changes no bits.
    FreeCast,
    Compare,
    FloatCompare,
    Phi,
    Select,
    Aggregate,
    Vector,
    Call,
    IndirectCall,
    Asm,
    MemoryIntrinsic,
    MinMax,
    CheckedArithmetic,
    Intrinsic,
    /// An intrinsic that emits no code, such as a lifetime marker.
    Marker,
    Other,
}

impl Opcode {
    /// Whether the instruction leaves the function and comes back.
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::Invoke | Self::IndirectCall)
    }

    /// Whether the result is a constant once all operands are.
    pub fn is_pure(self) -> bool {
        use Opcode::*;
        matches!(
            self,
            Add | Sub
                | Mul
                | Divide
                | ShiftLeft
                | ShiftRight
                | And
                | Or
                | Xor
                | FloatAdd
                | FloatMul
                | Offset
                | Index
                | Truncate
                | ZeroExtend
                | SignExtend
                | FloatCast
                | FreeCast
                | Compare
                | FloatCompare
                | Select
                | Aggregate
                | Vector
                | MinMax
                | CheckedArithmetic
                | Intrinsic
        )
    }
}

/// Constants are classed by the encodings that they need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumCount, EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum OperandKind {
    SameBlock,
    OtherBlock,
    Argument,
    StackSlot,
    Zero,
    Bits5,
    Bits8,
    Bits12,
    Bits16,
    Bits32,
    Bits64,
    Global,
    OtherConstant,
}

impl OperandKind {
    pub fn of_integer(value: i64) -> Self {
        match value {
            0 => Self::Zero,
            -16..16 => Self::Bits5,
            -128..128 => Self::Bits8,
            -2048..2048 => Self::Bits12,
            -32768..65536 => Self::Bits16,
            _ if i32::try_from(value).is_ok() => Self::Bits32,
            _ => Self::Bits64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumCount, EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum TypeClass {
    Void,
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    WideInt,
    Pointer,
    Float,
    Double,
    Vector,
    Other,
}
