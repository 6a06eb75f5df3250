//! The intrinsics that ounce understands. A function that calls any other is left to LLVM.

use ounce_formats::features::Opcode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// `is.constant` or `objectsize`.
    ConstantQuery,
    /// The return address, the frame address or a named register.
    FrameAccess,
    /// `__builtin_setjmp`.
    SetJump,
    /// The address of a thread-local, or of the thread.
    ThreadPointer,
    /// `fmuladd`, which rounds once or twice as LLVM sees fit.
    MultiplyAdd,
    /// Such as `pow` and `sin`, for which LLVM and the C library can differ in the last digit.
    Inexact,
    /// Such as `floor` or the counting of bits.
    MayBeRoutine,
    /// A barrier, a hint or an exclusive access.
    Hardware,
    Harmless,
    Unknown,
}

impl Intrinsic {
    /// `None` for debug information. `is_plain` says whether it touches no memory but its
    /// arguments', and so no state of the processor.
    #[rustfmt::skip]
    pub fn classify(name: &str, is_plain: bool) -> Option<(Opcode, Self)> {
        let mut parts = name.split('.').skip(1);
        let mut part = || parts.next().unwrap_or_default();
        Some(match (part(), part(), part()) {
            ("dbg" | "pseudoprobe", ..) | ("fake", "use", _) => return None,
            ("is", "constant", _) | ("objectsize", ..) => (Opcode::Intrinsic, Self::ConstantQuery),
            ("eh", "sjlj", "setjmp") => (Opcode::Other, Self::SetJump),
            ("returnaddress" | "addressofreturnaddress" | "frameaddress" | "sponentry"
            | "stackaddress" | "read_register" | "read_volatile_register" | "write_register"
            | "write_volatile_register" | "localescape", ..)
            | ("eh", "return" | "unwind" | "dwarf" | "sjlj", _) => (Opcode::Other, Self::FrameAccess),
            ("lifetime" | "assume" | "invariant" | "donothing", ..)
            | ("experimental", "noalias", _) => (Opcode::Marker, Self::Harmless),
            ("threadlocal", ..) | ("thread", "pointer", _) => (Opcode::Intrinsic, Self::ThreadPointer),
            ("expect", ..) => (Opcode::FreeCast, Self::Harmless),
            ("memcpy" | "memmove" | "memset", ..) => (Opcode::MemoryIntrinsic, Self::Harmless),
            ("smin" | "smax" | "umin" | "umax" | "abs", ..) => (Opcode::MinMax, Self::Harmless),
            (_, "with" | "sat", _) => (Opcode::CheckedArithmetic, Self::Harmless),
            ("fmuladd", ..) => (Opcode::FloatMul, Self::MultiplyAdd),
            ("fma", ..) => (Opcode::FloatMul, Self::Harmless),
            words => (Opcode::Intrinsic, Self::of_other(words, is_plain)),
        })
    }

    #[rustfmt::skip]
    fn of_other(words: (&str, &str, &str), is_plain: bool) -> Self {
        match words {
            ("pow" | "powi" | "exp" | "exp2" | "exp10" | "log" | "log2" | "log10" | "sin" | "cos"
            | "tan" | "sincos" | "asin" | "acos" | "atan" | "atan2" | "sinh" | "cosh" | "tanh", ..) => Self::Inexact,
            ("sqrt" | "floor" | "ceil" | "trunc" | "rint" | "nearbyint" | "round" | "roundeven"
            | "lround" | "llround" | "lrint" | "llrint" | "ldexp" | "frexp" | "modf" | "minnum"
            | "maxnum" | "minimum" | "maximum" | "minimumnum" | "maximumnum" | "canonicalize"
            | "ctpop" | "ctlz" | "cttz" | "vector" | "masked" | "load" | "smul" | "umul", ..)
            | ("eh", "typeid", _) => Self::MayBeRoutine,
            ("fabs" | "copysign" | "bswap" | "bitreverse" | "fshl" | "fshr" | "scmp" | "ucmp" | "is"
            | "ptrmask" | "stacksave" | "stackrestore" | "va_start" | "va_end" | "va_copy" | "trap"
            | "debugtrap" | "ubsantrap" | "prefetch" | "sideeffect" | "allow" | "type" | "public"
            | "launder" | "strip" | "instrprof" | "coro" | "annotation" | "var" | "ptr"
            | "pdep" | "pext" | "wasm", ..) => Self::Harmless,
            ("arm" | "aarch64", "dmb" | "dsb" | "isb" | "hint" | "clrex" | "ldrex" | "strex"
            | "ldaex" | "stlex" | "ldxr" | "stxr" | "ldaxr" | "stlxr", _)
            | ("x86", "rdtsc" | "rdtscp" | "xgetbv", _) | ("riscv", "pause", _)
            | ("x86", "sse" | "sse2", "pause" | "sfence" | "lfence" | "mfence") => Self::Hardware,
            ("arm" | "aarch64" | "riscv" | "x86", ..) if is_plain => Self::Harmless,
            _ => Self::Unknown,
        }
    }
}
