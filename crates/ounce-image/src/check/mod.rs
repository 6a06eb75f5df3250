//! Finds what no compile can see: how an image may fault where stock's does not.

mod gained;
mod layout;
mod lost;
mod pair;
mod places;
mod stack;

use std::collections::BTreeSet;

pub use layout::{Departure, departures};
use pair::Pair;
pub use stack::EntryDepth;

use crate::{Image, SymbolId};

pub struct Rules<'a> {
    /// By how many bytes an entry point's stack may grow, or by a tenth if that is more. `None`
    /// where an operating system supplies the stack.
    pub stack_growth: Option<u64>,
    /// Functions of the changed image, each with the most stack that it may need. One that needs
    /// more in stock already must not grow.
    pub stack_limits: &'a [(SymbolId, u64)],
    /// Whether the compiler inlined the function of this lasting name anywhere. A call also
    /// vanishes where a branch folds or two calls are merged, and the images cannot tell which.
    pub was_inlined: &'a dyn Fn(&str) -> bool,
    /// The symbols that the link takes from elsewhere, besides those that the image and its map show.
    pub replaced: &'a BTreeSet<String>,
    /// Whether the changed image was built with options that stock's lacks. LTO knows which
    /// definition the link takes, and turns calls through pointers into direct ones.
    pub has_other_options: bool,
}

/// Functions go by their lasting names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hazard {
    pub function: String,
    pub fault: Fault,
    /// The functions to hand back to LLVM.
    pub to_blame: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// The function runs outside the main code region, and gains a call into another.
    CallAcross {
        from: String,
        callee: String,
        to: String,
    },
    /// The like for a constant, which may have no name.
    ReadAcross {
        from: String,
        constant: Option<String>,
        to: String,
    },
    /// The function has been inlined into a caller in another region.
    Moved {
        from: String,
        caller: String,
        to: String,
    },
    /// The function has been inlined, though the link wraps or replaces it.
    Bypassed {
        caller: String,
    },
    StackGrowth {
        stock_bytes: u64,
        bytes: u64,
    },
}

impl Hazard {
    pub fn kind(&self) -> &'static str {
        match self.fault {
            Fault::CallAcross { .. } => "call-across-regions",
            Fault::ReadAcross { .. } => "read-across-regions",
            Fault::Moved { .. } => "moved-region",
            Fault::Bypassed { .. } => "bypassed-symbol",
            Fault::StackGrowth { .. } => "stack-growth",
        }
    }

    /// A sentence, with each lasting name as `show` writes it.
    pub fn describe(&self, show: fn(&str) -> String) -> String {
        let function = show(&self.function);
        match &self.fault {
            Fault::CallAcross { from, callee, to } => {
                format!("{function} runs from {from}, and now calls {} in {to}", show(callee))
            }
            Fault::ReadAcross { from, constant, to } => {
                let constant = constant.as_deref().map_or("a constant".into(), show);
                format!("{function} runs from {from}, and now reads {constant} in {to}")
            }
            Fault::Moved { from, caller, to } => {
                format!(
                    "{function} belongs in {from}, and is now inlined into {} in {to}",
                    show(caller)
                )
            }
            Fault::Bypassed { caller } => {
                format!(
                    "the link wraps or replaces {function}, and {} no longer calls it",
                    show(caller)
                )
            }
            Fault::StackGrowth { stock_bytes, bytes } => {
                format!(
                    "the worst-case stack of {function} grows from {stock_bytes} to {bytes} bytes"
                )
            }
        }
    }
}

/// The hazards that `changed` has and `stock` does not. Without readable code there are none.
pub fn hazards(stock: &Image, changed: &Image, rules: &Rules<'_>) -> Vec<Hazard> {
    let has_places =
        [stock, changed].into_iter().any(|it| places::Places::new(it).has_code_outside_main());
    let has_replaced = !lost::replaced(stock, rules).is_empty();
    // Most hosted programs have nothing to check, and their code need not be read.
    let watches_stack = rules.stack_growth.is_some() || !rules.stack_limits.is_empty();
    let is_needed = has_places || has_replaced || watches_stack;
    if !is_needed || !stock.has_readable_code() || !changed.has_readable_code() {
        return Vec::new();
    }
    let (pair, mut hazards) = (Pair::new(stock, changed), Vec::new());
    if has_places {
        hazards.extend(gained::hazards(&pair));
    }
    if has_places || has_replaced {
        hazards.extend(lost::hazards(&pair, rules));
    }
    if watches_stack {
        hazards.extend(stack::hazards(&pair, rules));
    }
    hazards.retain(|it| !(rules.has_other_options && matches!(it.fault, Fault::Bypassed { .. })));
    hazards.sort();
    hazards.dedup();
    hazards
}

/// The worst-case stack of each function that both images have, and that is an entry point of either.
pub fn entry_depths(stock: &Image, changed: &Image) -> Vec<EntryDepth> {
    match stock.has_readable_code() && changed.has_readable_code() {
        true => stack::Depths::new(&Pair::new(stock, changed)).entries(),
        false => Vec::new(),
    }
}

/// Each function whose frame is larger than in stock, with its bytes there and now. One that
/// stock had inlined away had none.
pub fn grown_frames(stock: &Image, changed: &Image) -> Vec<(String, u64, u64)> {
    let pair = Pair::new(stock, changed);
    let functions = changed.functions().filter(|&id| !pair.changed.is_fragment(id));
    let frames = functions.map(|id| {
        let before = pair
            .changed
            .counterparts(id, &pair.stock)
            .iter()
            .map(|&it| stock.frame_bytes(it))
            .max();
        (pair.changed.name(id), before.unwrap_or(0), changed.frame_bytes(id))
    });
    let grown: BTreeSet<_> = frames.filter(|(_, before, after)| after > before).collect();
    grown.into_iter().collect()
}
