//! Settings with their files loaded and checked. One configuration serves every thread.

use std::path::{Path, PathBuf};

use ounce_formats::decisions::{Base, DecisionIndex, Decisions};
use ounce_formats::settings::{
    AlwaysInline, DEFAULT_STACK_GROWTH, FixedPolicy, Mode, Passes, Settings,
};
use ounce_formats::{FileError, Phase, Stage};
use ounce_model::{ModelError, ModelEvaluator, embedded};
use xxhash_rust::xxh3::xxh3_64;

use crate::SizeEstimator;
use crate::inline::policy::{ModelPolicy, Policy};
use crate::passes::PassModel;
use crate::recorder::LogFiles;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(
        "cannot use the {role} '{}': {cause}. `ounce model export {exported}` writes one that fits.",
        path.display()
    )]
    ModelFile { role: &'static str, exported: &'static str, path: PathBuf, cause: Box<ModelError> },
    #[error("a model failed: {0}")]
    Model(#[from] ModelError),
    #[error("release mode uses the embedded models. Drop the mode, or the external model.")]
    ExternalModelInRelease,
}

/// Makes an evaluator of an ONNX file.
type LoadExternal = dyn Fn(&Path) -> Result<Box<dyn ModelEvaluator>, ModelError>;

pub struct Configuration {
    pub estimator: SizeEstimator,
    pub always_inline: AlwaysInline,
    pub(crate) policy: Box<dyn Policy>,
    pub(crate) pass_model: PassModel,
    pub(crate) passes: Passes,
    /// An explicit `--passes stock` outranks the decisions file.
    pub(crate) obeys_pass_lines: bool,
    /// The target and the LLVM major that the decisions file names.
    tuned_for: (Option<String>, Option<u32>),
    pub(crate) decisions: Option<DecisionIndex>,
    /// A hash of the decisions file.
    pub decisions_digest: Option<u64>,
    /// Whether the calls that no line names are LLVM's to decide.
    pub(crate) has_stock_base: bool,
    pub(crate) stack_growth: u64,
    pub(crate) log: Option<LogFiles>,
    pub(crate) trace: Option<PathBuf>,
    pub(crate) trace_features: bool,
    pub(crate) trace_savings: bool,
}

impl Configuration {
    pub fn load(settings: &Settings, load_external: &LoadExternal) -> Result<Self, Error> {
        let has_external_model = settings.model.is_some()
            || settings.size_model.is_some()
            || settings.pass_model.is_some();
        if has_external_model && settings.mode == Some(Mode::Release) {
            return Err(Error::ExternalModelInRelease);
        }
        let decisions = settings.decisions.as_deref().map(Decisions::load).transpose()?;
        let header = decisions.as_ref();
        let estimator = match &settings.size_model {
            Some(path) => external(load_external, path, "size model", "size", SizeEstimator::new)?,
            None => SizeEstimator::new(Box::new(embedded::size()))?,
        };
        let policy: Box<dyn Policy> = match (&settings.model, settings.policy) {
            (Some(path), _) => {
                Box::new(external(load_external, path, "policy", "policy", ModelPolicy::new)?)
            }
            (None, Some(fixed)) => Box::new(fixed),
            (None, None) if settings.mode == Some(Mode::Development) => {
                Box::new(FixedPolicy::Stock)
            }
            (None, None) => Box::new(ModelPolicy::new(Box::new(embedded::policy()))?),
        };
        let pass_model = match &settings.pass_model {
            Some(path) => external(load_external, path, "pass model", "passes", PassModel::new)?,
            None => PassModel::new(Box::new(embedded::passes()))?,
        };
        let has_stock_base = header.is_some_and(|header| header.base == Some(Base::Stock));
        let lacks_policy = settings.mode == Some(Mode::Development) && settings.model.is_none();
        // Those are the ways to ask for a baseline, unless a pass model is named as well.
        let is_baseline = has_stock_base || settings.policy.is_some() || lacks_policy;
        let predicts = !is_baseline || settings.pass_model.is_some();
        Ok(Self {
            pass_model,
            passes: settings.passes.unwrap_or(if predicts {
                Passes::Predict
            } else {
                Passes::Stock
            }),
            obeys_pass_lines: settings.passes != Some(Passes::Stock),
            tuned_for: header.map(|all| (all.target.clone(), all.llvm)).unwrap_or_default(),
            trace_savings: settings.trace_savings.unwrap_or(false),
            estimator,
            policy,
            always_inline: (settings.always_inline)
                .or(header.and_then(|header| header.always_inline))
                .unwrap_or_default(),
            stack_growth: (settings.stack_growth)
                .or(header.and_then(|header| header.stack_growth))
                .unwrap_or(DEFAULT_STACK_GROWTH),
            has_stock_base,
            decisions: header.map(DecisionIndex::new),
            decisions_digest: header.map(|all| xxh3_64(all.to_string().as_bytes())),
            log: settings.log.clone().map(LogFiles::new),
            trace: settings.trace.clone(),
            trace_features: settings.trace_features.unwrap_or(false),
        })
    }

    #[cfg(test)]
    pub(crate) fn embedded(settings: &Settings) -> Self {
        Self::load(settings, &|_| unreachable!("no model is named")).unwrap()
    }

    /// A warning, if the decisions file was tuned for another build than this.
    pub fn foreign_decisions(&self, triple: &str, llvm: u32) -> Option<String> {
        let (then, now) = match &self.tuned_for {
            (Some(target), _) if target != triple => (target.clone(), triple.to_owned()),
            (_, Some(major)) if *major != llvm => (format!("LLVM {major}"), format!("LLVM {llvm}")),
            _ => return None,
        };
        Some(format!(
            "the decisions file was tuned for {then}, and this build is for {now}. Its lines may \
             no longer pay: tune a file for this build."
        ))
    }

    /// Whether there is a log or a trace to write.
    pub(crate) fn records(&self) -> bool {
        self.trace.is_some() || self.log.is_some()
    }

    pub(crate) fn needs_origins(&self, phase: Phase) -> bool {
        phase.stage() == Some(Stage::Compile) || self.decisions.is_some() || self.records()
    }

    /// Whether [`crate::trace_emitted`] has anything to do.
    pub fn traces_emitted(&self) -> bool {
        self.trace.is_some() && self.trace_features
    }
}

fn external<T>(
    load: &LoadExternal,
    path: &Path,
    role: &'static str,
    exported: &'static str,
    bind: fn(Box<dyn ModelEvaluator>) -> Result<T, ModelError>,
) -> Result<T, Error> {
    load(path).and_then(bind).map_err(|cause| Error::ModelFile {
        role,
        exported,
        path: path.to_owned(),
        cause: cause.into(),
    })
}
