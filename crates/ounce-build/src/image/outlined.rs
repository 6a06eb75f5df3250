//! Finds the calls to the machine outliner's functions.
//!
//! A link keeps no relocations, so the calls are read from the code. Data cannot easily pass for
//! one, since it would have to name the first byte of an outlined function.

use object::{Architecture, File, Object, ObjectSection, SectionIndex};
use ounce_formats::function_sizes::{Function, Functions, Place};

/// Reads the distance of a direct call or jump from eight bytes of code.
type Decoder = fn(u64) -> Option<i64>;

/// Each with its caller and its callee.
pub(super) fn calls(file: &File<'_>, Functions(functions): &Functions) -> Vec<(Place, Place)> {
    let (decode, alignment): (Decoder, _) = match file.architecture() {
        Architecture::Arm => (thumb, 2),
        Architecture::Aarch64 => (aarch64, 4),
        Architecture::Riscv32 | Architecture::Riscv64 => (riscv, 2),
        _ => return Vec::new(),
    };
    let mut calls = Vec::new();
    for (&caller @ (_, start), function) in functions.iter().filter(|(_, it)| !it.is_outlined()) {
        let section = file.section_by_index(SectionIndex(function.section)).ok();
        let code = section.and_then(|it| it.data_range(start, function.code_bytes).ok()?);
        let code = [code.unwrap_or_default(), &[0; 7]].concat();
        for at in (0..code.len()).step_by(alignment) {
            let word = code[at..].first_chunk().copied().map(u64::from_le_bytes);
            let distance = word.and_then(decode);
            let target = distance.map(|it| (0, (start + at as u64).wrapping_add_signed(it)));
            let callee = target.filter(|it| functions.get(it).is_some_and(Function::is_outlined));
            calls.extend(callee.map(|callee| (caller, callee)));
        }
    }
    calls
}

/// Joins fields, each given by its lowest bit and its width, into a signed number.
fn signed(word: u64, fields: &[(u32, u32)]) -> i64 {
    let join = |all: u64, &(low, width): &(u32, u32)| all << width | word >> low & !(!0 << width);
    let unused = u64::BITS - fields.iter().map(|(_, width)| width).sum::<u32>();
    (fields.iter().fold(0, join) << unused) as i64 >> unused
}

/// `bl` or `b.w`.
fn thumb(word: u64) -> Option<i64> {
    // Two bits of the distance are inverted where it is positive.
    let plain = if word & 1 << 10 == 0 { word ^ 0x2800_0000 } else { word };
    let halfwords = signed(plain, &[(10, 1), (29, 1), (27, 1), (0, 10), (16, 11)]);
    (word & 0x9000_f800 == 0x9000_f000).then_some(4 + 2 * halfwords)
}

/// `bl` or `b`.
fn aarch64(word: u64) -> Option<i64> {
    (word & 0x7c00_0000 == 0x1400_0000).then(|| 4 * signed(word, &[(0, 26)]))
}

fn riscv(word: u64) -> Option<i64> {
    const JAL: u64 = 0x6f;
    const AUIPC_AND_JALR: u64 = 0x67_0000_0017;
    const COMPRESSED_JUMP: u64 = 0xa001;
    if word & 0x7f == JAL {
        Some(2 * signed(word, &[(31, 1), (12, 8), (20, 1), (21, 10)]))
    } else if word & 0x7f_0000_007f == AUIPC_AND_JALR {
        Some(4096 * signed(word, &[(12, 20)]) + signed(word, &[(52, 12)]))
    } else {
        let fields = [(12, 1), (8, 1), (9, 2), (6, 1), (7, 1), (2, 1), (11, 1), (3, 3)];
        (word & 0xe003 == COMPRESSED_JUMP).then(|| 2 * signed(word, &fields))
    }
}
