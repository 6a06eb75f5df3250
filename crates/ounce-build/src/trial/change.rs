//! Tells which compiles a change of variant can affect.

use ounce_formats::decisions::{DecisionIndex, Decisions};
use ounce_formats::settings::Settings;
use ounce_formats::trace::{InlinerTrace, Traces};

use super::Variant;

/// The lines that only one of two variants has. `None` if more than lines has changed.
pub struct Difference(Option<DecisionIndex>);

impl Difference {
    pub fn between(old: Option<&Variant>, new: Option<&Variant>) -> Self {
        let frame = |variant: &Variant| {
            let settings = Settings { trace_features: None, ..variant.settings.clone() };
            (settings, Decisions { lines: Default::default(), ..variant.decisions.clone() })
        };
        let comparable = old.zip(new).filter(|(old, new)| {
            old.settings.trace_features >= new.settings.trace_features && frame(old) == frame(new)
        });
        Self(comparable.map(|(old, new)| {
            let lines = old.decisions.lines.symmetric_difference(&new.decisions.lines);
            DecisionIndex::new(&Decisions {
                lines: lines.cloned().collect(),
                ..Decisions::default()
            })
        }))
    }

    /// Whether a compile that left these traces under the old variant may now go differently.
    pub fn affects(&self, traces: &Traces) -> bool {
        let Some(lines) = &self.0 else { return true };
        let meets_a_line = |trace: &InlinerTrace| {
            trace.sites.iter().any(|site| trace.line_at(site, lines).is_some())
        };
        traces.inliner.iter().any(meets_a_line)
    }
}
