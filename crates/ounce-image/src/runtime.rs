//! Finds the run-time code that one line of source can pull in.

use std::cell::LazyCell;
use std::sync::LazyLock;

use regex::RegexSet;

use crate::references::{Chain, References};
use crate::{Image, SymbolId, lasting_name};

pub struct Kind {
    pub name: &'static str,
    pub advice: &'static str,
    /// The names that show it to be there.
    sign: &'static str,
    /// The other names that belong to it.
    rest: &'static str,
    /// Whether it calls the program's own code, which then must not count with it.
    calls_back: bool,
}

/// A symbol belongs to the first kind that is there and that names it.
static KINDS: [Kind; 5] = [
    Kind {
        name: "floating-point printf",
        advice: "If no format prints a float, link an integer-only printf.",
        sign: r"^(_printf_float|_dtoa_r|_ldtoa_r|__[dfl]toa_engine|__[dfl]_vfprintf|fmt_fp|__printf_fp\w*|_[fe]toa)$",
        rest: r"^(_*s?vfprintf(_r)?|printf_core|_printf_(i|common)|__?cvt|quorem|_B(alloc|free)|__(multadd|multiply|pow5mult|lshift|mcmp|mdiff|d2b|i2b|hi0bits|lo0bits|mprec_\w+|ultoa_invert))$",
        calls_back: false,
    },
    Kind {
        name: "soft-float",
        advice: "Look for `double` where `float` or an integer would do, such as a constant without `f`.",
        sign: r"^__(aeabi_(c?[df]r?(add|sub|mul|div|neg|cmp\w+)|[df]2\w+|u?[il]2[df])|(add|sub|mul|div|neg|cmp|unord|eq|ne|ge|gt|le|lt)[sdt]f[23]|(extend|trunc)[hsdt]f[hsdt]f2|fix(uns)?[sdt]f[sdt]i|float(un)?[sdt]i[sdt]f)$|^compiler_builtins::float::",
        rest: r"^$",
        calls_back: false,
    },
    Kind {
        name: "64-bit division",
        advice: "Divide in 32 bits, or by a power of two.",
        sign: r"^__(aeabi_u?ldivmod|u?(div|mod)di3|u?divmoddi4)$|^compiler_builtins::.*u64_div_rem",
        rest: r"^__(aeabi_ldiv0|gnu_u?ldivmod_helper)$",
        calls_back: false,
    },
    Kind {
        name: "the unwinder",
        advice: "If nothing is caught, use -fno-exceptions, or `panic = \"abort\"` in Rust.",
        sign: r"^_+(gnu_)?Unwind_\w+$|^__(gxx_personality_v0|aeabi_unwind_cpp_pr\d)$",
        rest: r"^(__gnu_unwind_\w+|unwind_phase2\w*|__unw_\w+|_ZN9libunwind.*|uw_\w+|execute_(cfa_program|stack_op)\w*|__cxa_(throw|rethrow|(begin|end)_(catch|cleanup)|\w+_exception|call_\w+)|get_eit_entry|search_EIT_table|_*restore_(non_)?core_regs)$",
        calls_back: false,
    },
    Kind {
        name: "Rust's formatting",
        advice: "A panic handler that prints its message keeps it, and so does each `write!`.",
        sign: r"^<?core::fmt::|^<.* as core::fmt::\w+>::",
        rest: r"^core::num::(flt2dec|bignum|fmt)::",
        calls_back: true,
    },
];

/// Two patterns for each kind: its sign, and the rest.
static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(
        KINDS
            .iter()
            .flat_map(|kind| [kind.sign, kind.rest])
            .map(|it| it.replace(r"\w", "[[:word:]]")),
    )
    .expect("the patterns are valid")
});

pub struct RuntimeCode {
    pub kind: &'static Kind,
    /// Of its own symbols, and of those that nothing else needs.
    pub bytes: u64,
    /// To the first of its symbols that the program reaches.
    pub chain: Option<Chain>,
}

impl Image {
    /// From the largest down.
    pub fn runtime_code(&self) -> Vec<RuntimeCode> {
        let mut matches = Vec::new();
        for id in self.symbol_ids() {
            let names = self[id].names.iter().map(|name| lasting_name(&name.text));
            matches.extend(
                names.flat_map(|name| PATTERNS.matches(&name)).map(|pattern| (id, pattern)),
            );
        }
        let is_there: Vec<bool> = (0..KINDS.len())
            .map(|kind| matches.iter().any(|&(_, pattern)| pattern == 2 * kind))
            .collect();
        matches.retain(|&(_, pattern)| is_there[pattern / 2]);
        matches.sort_unstable();
        matches.dedup_by_key(|&mut (id, _)| id);

        let (references, mut found) = (LazyCell::new(|| References::new(self)), Vec::new());
        for (number, kind) in KINDS.iter().enumerate().filter(|&(number, _)| is_there[number]) {
            let symbols = matches.iter().filter(|(_, pattern)| pattern / 2 == number);
            let symbols: Vec<_> = symbols.map(|&(id, _)| id).collect();
            let counted = if kind.calls_back {
                symbols.clone()
            } else {
                references.with_dependants(&symbols)
            };
            let bytes = self.bytes_covered_by(&counted);
            found.push(RuntimeCode { kind, bytes, chain: references.why(&symbols) });
        }
        found.sort_by_key(|code| std::cmp::Reverse(code.bytes));
        found
    }

    /// The routines of libgcc overlap, so their sizes cannot be added.
    fn bytes_covered_by(&self, symbols: &[SymbolId]) -> u64 {
        let (mut bytes, mut covered) = (0, None);
        let symbols = symbols.iter().map(|&id| &self[id]);
        for symbol in symbols.filter(|it| self[it.start.section].load_address.is_some()) {
            let (section, addresses) = (symbol.start.section, symbol.addresses());
            let from = covered.filter(|&(last, _)| last == section).map_or(0, |(_, end)| end);
            bytes += addresses.end.saturating_sub(addresses.start.max(from));
            covered = Some((section, addresses.end.max(from)));
        }
        bytes
    }
}
