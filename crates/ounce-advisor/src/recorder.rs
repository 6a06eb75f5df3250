//! Writes what the advisor did: the training log, and the trace that the command reads.

use std::hash::{Hash, Hasher};
use std::path::Path;

use ounce_formats::features::SiteFeatures;
use ounce_formats::file::write_json;
use ounce_formats::log::{Header, Logger, Tensor};
use ounce_formats::trace::{
    Choice, EMITTED_EXTENSION, EmittedFunction, INLINER_EXTENSION, InlinerTrace, PASSES_EXTENSION,
    TracedFunction, TracedPasses, TracedSite,
};
use ounce_formats::{Decider, Decision, FileError, Phase};
use ounce_model::TensorSpec;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::Xxh3Default;

use crate::functions::{Context, Functions};
use crate::ir::{FunctionId, Module, ModuleInfo};
use crate::{Configuration, Error};

/// One piece of advice.
pub struct Record {
    pub caller: FunctionId,
    pub callee: FunctionId,
    pub default: Decision,
    pub decision: Decision,
    pub decider: Decider,
    pub choice: Option<Choice>,
    pub features: Option<SiteFeatures>,
}

pub struct Recorder<'a> {
    configuration: &'a Configuration,
    logger: Option<Logger>,
    /// Their indices are [`FunctionId`]s until they are saved.
    sites: Vec<TracedSite>,
}

impl<'a> Recorder<'a> {
    pub fn new(configuration: &'a Configuration) -> Self {
        let logger = configuration.log.as_ref().map(|_| {
            let mut names: Vec<_> = SiteFeatures::schema().iter().map(|one| one.name).collect();
            names.insert(names.len() - 1, "inlining_effect");
            names.push("inlining_decision");
            let features = names.into_iter().map(|name| TensorSpec::int64(name, 1)).collect();
            Logger::new(Header { features, score: Some(TensorSpec::int64("delta_size", 1)) })
        });
        Self { configuration, logger, sites: Vec::new() }
    }

    pub fn is_logging(&self) -> bool {
        self.logger.is_some()
    }

    pub fn record(&mut self, record: Record, was_inlined: bool, delta_size: i64) {
        let Record { caller, callee, default, decision, decider, mut choice, features } = record;
        if let (Some(logger), Some(features)) = (&mut self.logger, &features) {
            let mut values = features.values();
            values.insert(values.len() - 1, was_inlined.into());
            values.push(decision as i64);
            let tensors: Vec<_> = values.chunks(1).map(Tensor::Int64).collect();
            let logged = logger.record(&tensors, Some(Tensor::Int64(&[delta_size])));
            logged.expect("the header and the values come from one schema");
        }
        if self.configuration.trace.is_some() {
            if let (Some(choice), Some(features)) = (&mut choice, features)
                && self.configuration.trace_features
            {
                choice.features = features.values();
            }
            let (caller, callee) = (caller.index(), callee.index());
            self.sites.push(TracedSite {
                caller,
                callee,
                default,
                decision,
                decider,
                was_inlined,
                choice,
            });
        }
    }

    pub fn save_empty_log(&self, info: &ModuleInfo, phase: Phase) -> Result<(), FileError> {
        self.save_log(&format!("{}.{phase}", file_stem(info, ())))
    }

    fn save_log(&self, stem: &str) -> Result<(), FileError> {
        match (&self.configuration.log, &self.logger) {
            (Some(files), Some(logger)) => files.save(logger, stem),
            _ => Ok(()),
        }
    }

    pub fn save<M: Module>(mut self, functions: &Functions<'_, M>) -> Result<(), FileError> {
        if !self.configuration.records() {
            return Ok(());
        }
        let Context { info, phase, .. } = &functions.context;
        let (mut traced, mut indices) = (Vec::new(), FxHashMap::default());
        for (id, function) in functions.iter() {
            let Some(origin) = function.origin.clone() else { continue };
            indices.insert(id.index(), traced.len());
            let (key, source, fingerprint) = (origin.key, origin.source, origin.fingerprint);
            traced.push(TracedFunction { key, source, fingerprint });
        }
        let contents: Vec<_> = traced.iter().map(|one| (&one.key, one.fingerprint)).collect();
        let stem = format!("{}.{phase}", file_stem(info, contents));
        self.save_log(&stem)?;
        let Some(folder) = &self.configuration.trace else { return Ok(()) };
        self.sites.retain_mut(|site| {
            match (indices.get(&site.caller), indices.get(&site.callee)) {
                (Some(&caller), Some(&callee)) => {
                    (site.caller, site.callee) = (caller, callee);
                    true
                }
                _ => false,
            }
        });
        let trace = InlinerTrace {
            source: info.source.clone(),
            triple: info.triple.clone(),
            phase: *phase,
            functions: traced,
            sites: self.sites,
        };
        write_json(&folder.join(format!("{stem}.{INLINER_EXTENSION}")), &trace)
    }
}

/// Tells modules apart that share a name, or a source file compiled in two ways.
fn file_stem(info: &ModuleInfo, contents: impl Hash) -> String {
    let mut hasher = Xxh3Default::new();
    (std::env::current_dir().ok(), &info.identifier, &info.source, contents).hash(&mut hasher);
    let name = Path::new(&info.source).file_name().unwrap_or_default().to_string_lossy();
    format!("{}-{:012x}", name.chars().take(48).collect::<String>(), hasher.finish() >> 16)
}

/// Traces the estimate and the features of each function that reaches code generation.
pub fn trace_emitted(module: &impl Module, configuration: &Configuration) -> Result<(), Error> {
    let Some(folder) = &configuration.trace else { return Ok(()) };
    let mut emitted = Vec::new();
    for estimate in configuration.estimator.estimate_module(module) {
        let (symbol, features, estimated_bytes) = estimate?;
        let size_cost = features.counts.size_cost;
        emitted.push(EmittedFunction {
            symbol,
            estimated_bytes,
            size_cost,
            features: features.sparse(),
        });
    }
    let symbols: Vec<_> = emitted.iter().map(|function| &function.symbol).collect();
    let stem = file_stem(&module.info(), symbols);
    Ok(write_json(&folder.join(format!("{stem}.{EMITTED_EXTENSION}")), &emitted)?)
}

pub fn trace_passes(
    info: &ModuleInfo,
    functions: &[TracedPasses],
    configuration: &Configuration,
) -> Result<(), FileError> {
    let Some(folder) = configuration.trace.as_ref().filter(|_| !functions.is_empty()) else {
        return Ok(());
    };
    let symbols: Vec<_> = functions.iter().map(|function| &function.symbol).collect();
    write_json(&folder.join(format!("{}.{PASSES_EXTENSION}", file_stem(info, symbols))), &functions)
}
