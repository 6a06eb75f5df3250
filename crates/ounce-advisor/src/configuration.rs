//! Settings with their files loaded and checked. One configuration serves every thread.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ounce_formats::decisions::{DecisionIndex, Decisions, Mismatch};
use ounce_formats::settings::{Mode, Settings};
use ounce_formats::{FileError, ModelIds, Phase, Resolved, Stage};
use ounce_model::{ModelError, ModelEvaluator, embedded};
use xxhash_rust::xxh3::xxh3_64;

use crate::ir::TrialError;
use crate::log_files::LogFiles;
use crate::models::PassModel;
use crate::models::SizeEstimator;
use crate::models::{ModelPolicy, Policy};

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
    #[error(transparent)]
    Trial(#[from] TrialError),
    #[error("release mode uses the embedded models. Drop the mode, or the external model.")]
    ExternalModelInRelease,
}

/// Makes an evaluator of an ONNX file.
type LoadExternal = dyn Fn(&Path) -> Result<Box<dyn ModelEvaluator>, ModelError>;

pub struct Configuration {
    pub estimator: SizeEstimator,
    pub resolved: Resolved,
    pub(crate) policy: Box<dyn Policy>,
    pub(crate) pass_model: PassModel,
    pub(crate) decisions: Option<DecisionIndex>,
    pub(crate) log: Option<LogFiles>,
    pub(crate) trace: Option<PathBuf>,
    pub(crate) trace_features: bool,
    pub(crate) trace_savings: bool,
    settings: Settings,
    /// Empty if there is no decisions file.
    file: Decisions,
    /// Most compiles never need them. `None` if a model cannot be read a second time.
    model_ids: OnceLock<Option<ModelIds>>,
}

impl Configuration {
    pub fn load(settings: &Settings, load_external: &LoadExternal) -> Result<Self, Error> {
        let has_external_model = settings.model.is_some()
            || settings.size_model.is_some()
            || settings.pass_model.is_some();
        if has_external_model && settings.mode == Some(Mode::Release) {
            return Err(Error::ExternalModelInRelease);
        }
        let file = settings.decisions.as_deref().map(Decisions::load).transpose()?;
        let (decisions, file) = (file.as_ref().map(DecisionIndex::new), file.unwrap_or_default());
        let resolved = Resolved::new(settings, &file);
        let estimator = match &settings.size_model {
            Some(path) => external(load_external, path, "size model", "size", SizeEstimator::new)?,
            None => SizeEstimator::new(Box::new(embedded::size()))?,
        };
        let policy: Box<dyn Policy> = match (&settings.model, resolved.policy) {
            (Some(path), _) => {
                Box::new(external(load_external, path, "policy", "policy", ModelPolicy::new)?)
            }
            (None, Some(fixed)) => Box::new(fixed),
            (None, None) => Box::new(ModelPolicy::new(Box::new(embedded::policy()))?),
        };
        let pass_model = match &settings.pass_model {
            Some(path) => external(load_external, path, "pass model", "passes", PassModel::new)?,
            None => PassModel::new(Box::new(embedded::passes()))?,
        };
        Ok(Self {
            estimator,
            policy,
            pass_model,
            decisions,
            resolved,
            log: settings.log.clone().map(LogFiles::new),
            trace: settings.trace.clone(),
            trace_features: settings.trace_features.unwrap_or(false),
            trace_savings: settings.trace_savings.unwrap_or(false),
            settings: settings.clone(),
            file,
            model_ids: OnceLock::new(),
        })
    }

    #[cfg(test)]
    pub(crate) fn embedded(settings: &Settings) -> Self {
        Self::load(settings, &|_| unreachable!("no model is named")).unwrap()
    }

    fn model_ids(&self) -> Option<&ModelIds> {
        self.model_ids.get_or_init(|| ModelIds::of(&self.settings).ok()).as_ref()
    }

    /// How this build differs from the one that the decisions file was tuned on.
    pub fn foreign_decisions(&self, triple: &str, llvm: u32) -> Vec<Mismatch> {
        let models = self.decisions.as_ref().and_then(|_| self.model_ids());
        self.file.mismatches(Some(triple), llvm, models)
    }

    /// A hash of all that can change the output, and of no path. `plugin` is the plugin's own file.
    pub fn digest(&self, plugin: &[u8]) -> u64 {
        let models = self.model_ids().map(|ids| [&ids.base, &ids.size_model, &ids.pass_model]);
        let plugin = xxh3_64(plugin);
        xxh3_64(format!("{plugin} {:?} {models:?} {}", self.resolved, self.file).as_bytes())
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
