//! Tells which compiles a change of variant can affect.

use ounce_formats::decisions::DecisionIndex;
use ounce_formats::passes::Moment;
use ounce_formats::settings::Settings;
use ounce_formats::trace::{InlinerTrace, TracedFunction, TracedPasses, Traces};

use super::Variant;

/// The lines and `stock` patterns of two variants. `None` if more than those has changed.
pub struct Difference(Option<[DecisionIndex; 2]>);

impl Difference {
    pub fn between(old: Option<&Variant>, new: Option<&Variant>) -> Self {
        let frame = |variant @ Variant { settings, decisions }: &Variant| {
            let named = Settings { trace_features: None, trace_savings: None, ..settings.clone() };
            (named, variant.resolved(), decisions.forced.clone())
        };
        let comparable = old.zip(new).filter(|(old, new)| {
            old.settings.trace_features >= new.settings.trace_features && frame(old) == frame(new)
        });
        Self(comparable.map(|(old, new)| [old, new].map(|one| DecisionIndex::new(&one.decisions))))
    }

    /// Whether a compile that left these traces under the old variant may now go differently.
    pub fn affects(&self, traces: &Traces) -> bool {
        let Some([old, new]) = &self.0 else { return true };
        let differs = |trace: &InlinerTrace| {
            trace.sites.iter().any(|site| {
                let TracedFunction { key, source, fingerprint } = &trace.functions[site.callee];
                let lines = |index| {
                    let stage = trace.phase.stage();
                    [trace.line_at(site, index), index.line_for(key, source, *fingerprint, stage)]
                };
                lines(old) != lines(new)
            })
        };
        let early = Moment::BeforeInlining.choices();
        let differs_early = |TracedFunction { key, source, fingerprint }: &TracedFunction| {
            let [old, new] = [old, new].map(|index| index.pass_line(key, source, *fingerprint));
            let [old, new] = [old, new].map(|line| line.map(|it| it.choices).unwrap_or_default());
            old.intersection(early) != new.intersection(early)
        };
        let differs_late = |traced: &TracedPasses| traced.line(old) != traced.line(new);
        let changes_hands = |TracedFunction { key, source, .. }: &TracedFunction| {
            old.is_stock(&key.name, source) != new.is_stock(&key.name, source)
        };
        let inlined = traces.inliner.iter().flat_map(|it| &it.functions);
        inlined.chain(traces.passes.iter().map(|it| &it.function)).any(changes_hands)
            || traces.passes.iter().any(differs_late)
            || traces.inliner.iter().any(|it| differs(it) || it.functions.iter().any(differs_early))
    }
}
