//! What another linker, LTO or the removal of sections can do to a program without a word.
//!
//! Unlike a hazard, none of this is cured by handing a function back to LLVM.

use std::cell::LazyCell;

use object::{Object, ObjectSymbol};

use super::pair::{Pair, Side};
use crate::references::References;
use crate::{Image, Section, SymbolId};

/// The sections that compilers choose by themselves, without their first dot.
const STANDARD: [&str; 10] =
    ["text", "rodata", "srodata", "data", "datas", "sdata", "tdata", "bss", "sbss", "tbss"];
/// The starts of the names of those that linkers and run-time libraries fill, and may leave empty.
const GENERATED: [&str; 20] = [
    ".ARM",
    ".ctors",
    ".dtors",
    ".dyn",
    ".eh_frame",
    ".fini",
    ".gcc_except",
    ".glue",
    ".gnu",
    ".got",
    ".igot",
    ".init_array",
    ".iplt",
    ".note",
    ".plt",
    ".preinit_array",
    ".rel.",
    ".tm_clone",
    "COMMON",
    "__libc_",
];
/// `auipc gp` and `lui gp`, in an instruction's lowest 12 bits.
const LOADS_OF_GP: [u32; 2] = [0x197, 0x1b7];
/// `addi gp, gp`, in the lowest 20.
const ADDITION_TO_GP: u32 = 0x1_8193;

/// How an image departs from stock's. Symbols go by their names in stock's table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Departure {
    /// Only hardware, a loader or the linker script may know of it.
    LostSymbol {
        name: String,
        section: String,
    },
    LostSection(String),
    LostVectorTable,
    Moved {
        name: String,
        from: String,
        to: String,
    },
    /// It was at the origin of its region.
    NotFirst(String),
    /// Start-up code would copy the section from, or to, the wrong place.
    StrayMarker {
        name: String,
        section: String,
    },
    UnsetGlobalPointer,
}

impl Departure {
    /// A sentence that follows the binary's name, and another with the remedy.
    pub fn describe(&self, show: fn(&str) -> String) -> String {
        match self {
            Self::LostSymbol { name, section } => format!(
                "loses {} in {section}. Mark it `__attribute__((used, retain))`.",
                show(name)
            ),
            Self::LostSection(name) => {
                format!("loses all of {name}. Its linker script needs ENTRY and KEEP.")
            }
            Self::LostVectorTable => {
                "loses its vector table. Its linker script needs ENTRY and KEEP.".into()
            }
            Self::Moved { name, from, to } => format!(
                "has {} in {to}, and no longer in {from}. Have its linker script place it by a \
                 section's name, as in `*({from} {from}.*)`, and not by its file.",
                show(name)
            ),
            Self::NotFirst(name) => format!(
                "no longer starts with {}. Give that a section of its own, which its linker \
                 script puts first.",
                show(name)
            ),
            Self::StrayMarker { name, section } => format!(
                "no longer has {name} at {section}. In its linker script, set that symbol from \
                 `LOADADDR({section})` or `ADDR({section})`."
            ),
            Self::UnsetGlobalPointer => "no longer sets gp. Put `.option norelax` before the \
                 start-up code that does."
                .into(),
        }
    }
}

/// `is_kept` tells whether the linker script asks for an input section by its own name.
pub fn departures(
    stock: &Image,
    changed: &Image,
    is_kept: &dyn Fn(&str) -> bool,
) -> Vec<Departure> {
    let pair = Pair::new(stock, changed);
    let mut all = lost_symbols(&pair, is_kept);
    all.extend(lost_sections(stock, changed));
    if stock.is_hosted {
        return all;
    }
    let counterparts = |id| pair.stock.counterparts(id, &pair.changed);
    if let Some(&reset) = stock.interrupt_handlers().first()
        && !changed.interrupt_handlers().iter().any(|it| counterparts(reset).contains(it))
    {
        all.push(Departure::LostVectorTable);
    }
    // A Cortex-M starts where its vector table says. Others may start at the first address.
    for &entry in stock.exports.iter().filter(|&&id| !stock[id].is_thumb) {
        let address = stock[entry].start.address;
        let is_first = stock.regions.iter().any(|it| it.capacity.is_some() && it.origin == address);
        let has_left = counterparts(entry).iter().any(|&id| changed[id].start.address != address);
        all.extend((is_first && has_left).then(|| Departure::NotFirst(stock[entry].name().into())));
    }
    all.extend(stock.symbol_ids().filter_map(|id| moved(&pair, id)));
    all.extend(stray_markers(stock, changed));
    all.extend(
        (stock.sets_global_pointer() && !changed.sets_global_pointer())
            .then_some(Departure::UnsetGlobalPointer),
    );
    all
}

fn is_standard(section: &str) -> bool {
    STANDARD.contains(&section.trim_start_matches('.'))
}

/// As `.text` and `.text.main` are, and `.noinit` is not.
fn is_ordinary(section: &str) -> bool {
    section.trim_start_matches('.').split('.').next().is_some_and(is_standard)
        || GENERATED.iter().any(|start| section.starts_with(start))
}

/// Code can tell that it needs a function or a local variable no more. Of a global variable in a
/// section of its own, nothing can.
fn lost_symbols(
    Pair { stock, changed }: &Pair<'_>,
    is_kept: &dyn Fn(&str) -> bool,
) -> Vec<Departure> {
    let (image, inputs) = (stock.image, stock.image.inputs());
    let references = LazyCell::new(|| References::new(image));
    let lost = image.symbol_ids().filter(|&id| stock.counterparts(id, changed).is_empty());
    let departures = lost.filter(|&id| !stock.is_fragment(id)).filter_map(|id| {
        let symbol = &image[id];
        let before = inputs[..inputs.partition_point(|(at, _)| *at <= symbol.start)].last();
        let (_, input) = before.filter(|(at, _)| at.section == symbol.start.section)?;
        let is_global_variable = !symbol.is_function && symbol.names[0].file.is_none();
        let matters = (!is_ordinary(&input.name) || is_kept(&input.name))
            && (is_global_variable || !references.has_referrer(id));
        let (name, section) = (symbol.name().to_owned(), input.name.clone());
        matters.then_some(Departure::LostSymbol { name, section })
    });
    departures.collect()
}

/// A link that knows no roots succeeds, and saves the most, by dropping the program.
fn lost_sections(stock: &Image, changed: &Image) -> Vec<Departure> {
    let is_vital = |it: &&Section| {
        it.name == ".text" || !stock.is_hosted && it.flash_bytes() > 0 && !is_ordinary(&it.name)
    };
    let is_lost = |old: &&Section| changed.sections.iter().all(|new| new.name != old.name);
    let lost = stock.sections.iter().filter(is_vital).filter(is_lost);
    lost.map(|section| Departure::LostSection(section.name.clone())).collect()
}

/// LTO makes one object of all files, and gives each symbol a section that the script may not name.
fn moved(Pair { stock, changed }: &Pair<'_>, id: SymbolId) -> Option<Departure> {
    let (&[now], false) = (stock.counterparts(id, changed), stock.is_fragment(id)) else {
        return None;
    };
    // Of several namesakes, the one that is left may be any.
    if changed.counterparts(now, stock).len() != 1 {
        return None;
    }
    let place = |side: &Side<'_>, id| side.places.name(side.section(id));
    let (old, new) = (&stock.image[stock.section(id)], &changed.image[changed.section(now)]);
    let is_elsewhere = place(stock, id) != place(changed, now);
    let has_moved = if stock.image[id].is_function {
        is_elsewhere
    } else {
        // Start-up code clears and copies only the sections that it knows. A variable that turns
        // out to be constant may leave RAM.
        let is_usual = if old.takes_ram { is_standard } else { is_ordinary };
        let is_renamed = old.name != new.name
            && old.load_address.is_some() == new.load_address.is_some()
            && !(is_usual(&old.name) && is_usual(&new.name));
        old.takes_ram == new.takes_ram && (is_elsewhere || is_renamed)
    };
    let (from, to) = (old.name.clone(), new.name.clone());
    has_moved.then(|| Departure::Moved { name: stock.image[id].name().to_owned(), from, to })
}

/// A script often takes the end of the code for the start of the data's copy. That holds only as
/// long as the linker puts nothing in between.
fn stray_markers(stock: &Image, changed: &Image) -> Vec<Departure> {
    let [old_labels, new_labels] = [stock, changed].map(labels);
    let mut all = Vec::new();
    for (at, old) in stock.sections.iter().enumerate().filter(|(_, it)| it.is_copied()) {
        // A script may name two output sections alike.
        let is_namesake = |it: &&Section| it.name == old.name;
        let rank = stock.sections[..at].iter().filter(is_namesake).count();
        let Some(new) = changed.sections.iter().filter(is_namesake).nth(rank) else { continue };
        let ends = [(old.load_address, new.load_address), (Some(old.address), Some(new.address))];
        for (before, now) in ends {
            let markers = Vec::from_iter(old_labels.iter().filter(|it| Some(it.1) == before));
            // Some may be there by chance.
            let holds = |name: &str| new_labels.iter().any(|it| it.0 == name && Some(it.1) == now);
            if !markers.iter().any(|(name, _)| holds(name))
                && let Some((name, _)) = markers.first()
            {
                all.push(Departure::StrayMarker { name: name.clone(), section: old.name.clone() });
            }
        }
    }
    all
}

/// The symbols that a linker script may have set, with their addresses.
fn labels(image: &Image) -> Vec<(String, u64)> {
    let Ok(file) = object::File::parse(image.file()) else { return Vec::new() };
    let labels = file.symbols().filter(|it| it.size() == 0 && it.is_global() && !it.is_undefined());
    labels.filter_map(|it| Some((it.name().ok()?.to_owned(), it.address()))).collect()
}

impl Image {
    /// Whether RISC-V code loads `gp`, as it must before a linker may address variables by it.
    pub fn sets_global_pointer(&self) -> bool {
        let word = |bytes: &[u8]| u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
        let sets_it = |pair: &[u8]| {
            LOADS_OF_GP.contains(&(word(pair) & 0xfff))
                && word(&pair[4..]) & 0xf_ffff == ADDITION_TO_GP
        };
        let code = self.sections.iter().filter(|it| it.is_code && self.global_pointer.is_some());
        code.flat_map(|it| self.file[it.file_range.clone()].windows(8).step_by(2)).any(sets_it)
    }
}
