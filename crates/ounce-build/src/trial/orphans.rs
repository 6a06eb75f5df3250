//! A linker script that lists `.text` but not `.text.*` leaves each function an output section of
//! its own. Nobody has placed those, so a call between two of them crosses nothing.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::image::Image;

/// A script may itself name a section or two after their functions.
const LEAST_ORPHANS: usize = 4;

/// Counts each such section as the one that the linker has put it after.
pub fn adopt(Image { sections, functions, crossings, .. }: &mut Image) {
    if crossings.is_empty() {
        return;
    }
    let symbols = functions.iter().flat_map(|function| &function.symbols);
    let symbols: FxHashSet<_> = symbols.map(|symbol| symbol.name.as_str()).collect();
    let (mut homes, mut home) = (FxHashMap::default(), ".text");
    for (name, _) in &*sections {
        if !name.starts_with(".text.") {
            home = name;
        } else if name.match_indices('.').any(|(dot, _)| symbols.contains(&name[dot + 1..])) {
            homes.insert(name, home);
        }
    }
    if homes.len() >= LEAST_ORPHANS {
        crossings.retain_mut(|(_, call)| {
            for end in [&mut call.from, &mut call.to] {
                if let Some(&home) = homes.get(end) {
                    home.clone_into(end);
                }
            }
            call.from != call.to
        });
    }
}
