//! The choices among the passes that run from the end of the optimiser to that of the back end.

use ounce_formats::features::ShapeFeatures;
use ounce_formats::passes::{Moment, PassChoices};
use ounce_formats::settings::Passes;
use ounce_formats::trace::{TracedFunction, TracedPasses};
use ounce_formats::{Decider, Fingerprint, Language, Phase};

use super::confirm::confirm;
use super::{Candidate, Chosen, Histories, History, given_choices, measure, prebuilt_std};
use crate::analysis::shape_features;
use crate::functions::{Context, Snapshot, fingerprint};
use crate::guards::AllowedChoices;
use crate::ir::{Body, FunctionId, Header, Module, Optimization, Origin, Setup};
use crate::models::Estimate;
use crate::{Configuration, Error, recorder};

/// The result includes the choices that were made, and applied, before inlining.
pub fn choose_after_inlining(
    module: &impl Module,
    mut histories: Histories,
    configuration: &Configuration,
) -> Result<Vec<Chosen>, Error> {
    let phase = histories.phase;
    let is_idle = configuration.resolved.passes == Passes::Stock
        && configuration.decisions.is_none()
        && configuration.trace.is_none();
    let may_have_std = configuration.resolved.shrinks_std && phase != Phase::NoLto;
    let has_work = may_have_std || !histories.functions.is_empty();
    let Some(snapshot) = Snapshot::take(module, |_| has_work && !is_idle) else {
        return Ok(Vec::new());
    };
    let headers = &snapshot.headers;
    let context = &Context::new(module.info(), headers, phase, configuration);
    let is_std =
        (may_have_std && context.language == Language::Rust).then(|| prebuilt_std::find(&snapshot));
    let chooser = Chooser { module, context, configuration, headers };
    let (mut candidates, mut ours) = (Vec::new(), Vec::new());
    for (id, body) in
        snapshot.definitions().filter(|&(id, _)| !snapshot.header(id).symbol.is_empty())
    {
        let header = snapshot.header(id);
        let mut history = histories.functions.remove(&header.symbol).unwrap_or_default();
        history.guards.update(&snapshot, id);
        let allowance = AllowedChoices::new(header, body, &history.guards, context);
        let mut candidate =
            Candidate::new(id, header, body, history.had_switch, allowance, context);
        if header.is_minsize || is_std.as_ref().is_some_and(|all| all[id.index()]) {
            let traced = chooser.decide(id, header, body, &history, &mut candidate)?;
            ours.push((candidates.len(), history.before_inlining, traced));
        } else {
            candidate.open = PassChoices::empty();
        }
        candidates.push(candidate);
    }

    let setup = context.setup(Optimization::None);
    let shared = || Setup { outlines: module.outlines(), ..setup };
    let wants_savings = configuration.trace_savings && !ours.is_empty();
    let mut savings =
        wants_savings.then(|| measure::savings(module, &candidates, shared())).transpose()?;
    confirm(module, &mut candidates, setup, |_| Vec::new());
    if candidates.iter().any(|one| one.is_free) {
        measure::measure(module, &mut candidates, context, shared(), PassChoices::empty())?;
    }

    let (mut all, mut trace) = (Vec::new(), Vec::new());
    for (at, earlier, traced) in ours {
        let mut chosen = candidates[at].chosen();
        if let Some(earlier) = earlier {
            chosen = Chosen {
                choices: chosen.choices.union(earlier.choices),
                decider: earlier.decider,
                ..chosen
            };
        }
        let Chosen { choices, decider, .. } = chosen;
        let measured = savings.as_mut().map(|all| std::mem::take(&mut all[at])).unwrap_or_default();
        trace.extend(traced.map(|traced| TracedPasses { choices, decider, measured, ..traced }));
        all.push(chosen);
    }
    recorder::trace_passes(&context.info, &trace, configuration)?;
    Ok(all)
}

struct Chooser<'a, M> {
    module: &'a M,
    context: &'a Context,
    configuration: &'a Configuration,
    /// By [`FunctionId`].
    headers: &'a [Header],
}

impl<M: Module> Chooser<'_, M> {
    /// Gives the candidate its choices short of measuring. Returns its trace, if one is written.
    fn decide(
        &self,
        id: FunctionId,
        header: &Header,
        body: &Body,
        history: &History,
        candidate: &mut Candidate,
    ) -> Result<Option<TracedPasses>, Error> {
        let Self { context, configuration, .. } = self;
        let unknown = || Origin::of(header, &context.info.source, Fingerprint(0));
        let origin = (configuration.needs_origins(context.phase))
            .then(|| history.origin.clone().or(header.origin.clone()).unwrap_or_else(unknown));
        let given = given_choices(&header.symbol, origin.as_ref(), configuration);
        let (open, is_traced) = (candidate.open, configuration.trace.is_some());
        candidate.open = open.intersection(Moment::AfterInlining.choices());

        let (mut prediction, mut features) = (None, Vec::new());
        if given.is_none() || is_traced {
            let (estimate, shape) = self.features(id, header, body)?;
            prediction =
                configuration.pass_model.predict(&estimate.features, &shape, candidate.open)?;
            if configuration.trace_features {
                features = estimate.features.sparse_after(&shape.values());
            }
        }
        let predicted = match &prediction {
            Some(prediction) => (prediction.choices, Decider::Model),
            None => (PassChoices::empty(), Decider::Untrained),
        };
        candidate.take(given.unwrap_or(predicted));
        candidate.savings = prediction.map(|one| one.savings).unwrap_or_default();
        candidate.is_free = given.is_none() && context.is_measuring && !candidate.open.is_empty();

        let traced = |Origin { key, source, fingerprint: first }| TracedPasses {
            symbol: header.symbol.clone(),
            function: TracedFunction { key, source, fingerprint: first },
            final_fingerprint: fingerprint(body, self.headers),
            choices: candidate.choices,
            decider: candidate.decider,
            open,
            predicted: candidate.savings.iter().map(|one| (one.choice, one.saving)).collect(),
            measured: Vec::new(),
            features,
        };
        Ok(origin.filter(|_| is_traced).map(traced))
    }

    fn features(
        &self,
        id: FunctionId,
        header: &Header,
        body: &Body,
    ) -> Result<(Estimate, ShapeFeatures), Error> {
        let Context { info, target, language, .. } = self.context;
        let size_cost = self.module.size_cost(id);
        let estimate =
            self.configuration.estimator.estimate_body(header, body, *target, size_cost)?;
        let shape = ShapeFeatures {
            language: *language as i64,
            is_position_independent: info.is_position_independent.into(),
            has_divider: header.has_divider.into(),
            is_minsize: header.is_minsize.into(),
            has_unwind_entry: header.has_unwind_entry.into(),
            estimated_bytes: estimate.bytes,
            ..shape_features(body, &estimate.liveness)
        };
        Ok((estimate, shape))
    }
}
