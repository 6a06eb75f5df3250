//! What a flip that has not been measured may be worth.
//!
//! The policy sees one module. The link also shows which copies of a function survive, so it tells
//! where several callers have each taken in a body that they could share.

use ounce_formats::Decision;
use ounce_formats::trace::{Choice, SCORE_SCALE};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;

use crate::search::{FunctionPlace, PossibleFlip, Sizes, Survey};

/// How far a measured gain tends to shift once a neighbour has changed.
pub const DRIFT_BYTES: f64 = 5.0;
/// That a flip pays, where no model gives a score.
const DEFAULT_CHANCE: f64 = 0.15;
/// Copies multiply down a chain of inlined calls, and on paper without end.
const MAX_COPIES: u64 = 1 << 16;

/// A count of calls to one function.
#[derive(Clone, Copy, Default)]
struct Uses {
    kept: u64,
    inlined: u64,
}

pub struct FlipForecast<'s> {
    sizes: &'s Sizes,
    /// As the linked images hold them.
    uses: FxHashMap<FunctionPlace, Uses>,
}

impl<'s> FlipForecast<'s> {
    pub fn new(survey: &'s Survey<'_>) -> Self {
        let (graph, sizes) = (call_graph(survey), &survey.sizes);
        let mut all: FxHashMap<FunctionPlace, Uses> = FxHashMap::default();
        for node in kosaraju_scc(&graph).into_iter().rev().flatten() {
            let caller = graph[node];
            let own_copy = u64::from(sizes.contains_key(&caller));
            let copies = own_copy + all.get(&caller).map_or(0, |uses| uses.inlined);
            for edge in graph.edges(node) {
                let uses = all.entry(graph[edge.target()]).or_default();
                // The other copies of a kept call have their own edges, as the inliner asks again.
                uses.kept += own_copy * edge.weight().kept;
                uses.inlined += copies.min(MAX_COPIES) * edge.weight().inlined;
            }
        }
        Self { sizes, uses: all }
    }

    /// `model_score` stands in where the search's own policy gives none.
    pub fn worth(
        &self,
        callee: FunctionPlace,
        flip: &PossibleFlip<'_>,
        model_score: Option<f64>,
    ) -> f64 {
        let choices = || flip.choices.iter().map(|&(_, choice)| choice);
        let mean = |total: f64| total / flip.choices.len() as f64;
        let site_bytes = mean(choices().map(|choice| choice.site_bytes).sum());
        let score = choices().map(|choice| choice.score).sum::<Option<f64>>().map(mean);
        let &Choice { callee_bytes, freed_bytes, .. } = flip.choices[0].1;
        let uses = self.uses.get(&callee).copied().unwrap_or_default();
        let linked = self.sizes.get(&callee).copied();

        let (sites, gain, sign) = match flip.line.decision {
            Decision::Inline => {
                let can_go = choices().all(|choice| choice.freed_bytes > 0);
                let freed = linked.filter(|_| can_go).unwrap_or(0) as f64;
                (uses.kept, freed - site_bytes * uses.kept as f64, 1.0)
            }
            Decision::Keep => {
                let revived = if linked.is_some() { 0.0 } else { freed_bytes as f64 };
                (uses.inlined, site_bytes * uses.inlined as f64 - revived, -1.0)
            }
        };
        let moved_bytes = callee_bytes.max(0) as f64 * sites.max(1) as f64;
        let spread = 4.0 + 0.7 * moved_bytes.sqrt() + 0.15 * gain.abs();
        let chance = score
            .or(model_score)
            .map_or(DEFAULT_CHANCE, |score| 1.0 / (1.0 + (-sign * score / SCORE_SCALE).exp()));
        chance.sqrt() * expected_gain(gain, spread) + chance * spread / 2.0
    }
}

/// A caller that several modules define counts once, as it is linked once.
fn call_graph(survey: &Survey<'_>) -> DiGraph<FunctionPlace, Uses> {
    let mut calls: FxHashMap<(FunctionPlace, FunctionPlace), Uses> = FxHashMap::default();
    for (trace, places) in &survey.traces {
        let mut own: FxHashMap<_, Uses> = FxHashMap::default();
        for site in trace.sites.iter().filter(|site| site.caller != site.callee) {
            let uses = own.entry((places[site.caller], places[site.callee])).or_default();
            *if site.was_inlined { &mut uses.inlined } else { &mut uses.kept } += 1;
        }
        own.into_iter().for_each(|(pair, uses)| _ = calls.entry(pair).or_insert(uses));
    }
    let (mut graph, mut nodes) = (DiGraph::new(), FxHashMap::default());
    for ((caller, callee), uses) in calls {
        let [from, to] = [caller, callee]
            .map(|place| *nodes.entry(place).or_insert_with(|| graph.add_node(place)));
        graph.add_edge(from, to, uses);
    }
    graph
}

/// Close to the mean of max(0, X), for a normal X: a move that loses is not taken.
pub fn expected_gain(mean: f64, spread: f64) -> f64 {
    let scale = spread / 1.7;
    mean.max(0.0) + scale * (-(mean / scale).abs()).exp().ln_1p()
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn a_better_estimate_is_never_worth_less(
            mean in -1e6..1e6,
            more in 0.0..1e3,
            spread in 1.0..1e3,
        ) {
            let worth = expected_gain(mean, spread);
            assert!(worth >= mean.max(0.0) && worth.is_finite());
            assert!(expected_gain(mean + more, spread) >= worth - 1e-6);
        }
    }
}
