//! What the plugin tells the command about one module. Unlike the training log it has names.
//! Traces live only as long as a command runs, so they carry no version.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Centibytes;
use crate::decisions::{DecisionIndex, Line, PassLine};
use crate::file::{FileError, Format};
use crate::passes::{PassChoice, PassChoices, Savings};
use crate::{Decider, Decision, Fingerprint, FunctionKey, Phase};

pub const INLINER_EXTENSION: &str = "inliner";
pub const PASSES_EXTENSION: &str = "passes";
pub const EMITTED_EXTENSION: &str = "emitted";
/// A policy's score is this many times the log-odds that inlining pays.
pub const SCORE_SCALE: f64 = 1000.0;

static FORMAT: Format = Format {
    name: "trace",
    max_bytes: 4 << 30,
    remedy: "Check that the temporary folder has room, and run the command again.",
};

/// One run of the inliner over a module that has `minsize` code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InlinerTrace {
    pub source: String,
    pub triple: String,
    pub phase: Phase,
    pub functions: Vec<TracedFunction>,
    pub sites: Vec<TracedSite>,
}

impl InlinerTrace {
    /// The line of `decisions` that applies to one of the trace's calls.
    pub fn line_at<'d>(&self, site: &TracedSite, decisions: &'d DecisionIndex) -> Option<&'d Line> {
        let (caller, callee) = (&self.functions[site.caller].key, &self.functions[site.callee]);
        let TracedFunction { key, source, fingerprint } = callee;
        decisions.line_in(Some(&caller.name), key, source, *fingerprint, self.phase.stage())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TracedFunction {
    pub key: FunctionKey,
    /// The source file of the module that defined it.
    pub source: String,
    pub fingerprint: Fingerprint,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TracedSite {
    /// An index into `functions`.
    pub caller: usize,
    pub callee: usize,
    pub default: Decision,
    pub decision: Decision,
    pub decider: Decider,
    pub was_inlined: bool,
    /// Present where the policy was asked, which it is only if both answers are allowed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choice: Option<Choice>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Choice {
    /// A line for this one caller may still overrule it.
    pub decision: Decision,
    /// The policy's `score` output, if it has one. Higher favours inlining.
    pub score: Option<f64>,
    pub callee_bytes: i64,
    pub delta_bytes: i64,
    /// What inlining adds at one call, by the look-ahead if it ran.
    pub site_bytes: f64,
    /// The callee's bytes, if the module can drop it.
    pub freed_bytes: i64,
    /// In the order of [`crate::features::SiteFeatures::schema`], if features are traced.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<i64>,
}

/// The passes that one function got.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TracedPasses {
    pub symbol: String,
    pub function: TracedFunction,
    /// Of the body that reaches code generation, which is what savings depend on.
    pub final_fingerprint: Fingerprint,
    pub choices: PassChoices,
    pub decider: Decider,
    /// The choices that could change the function, and that the guards allow.
    pub open: PassChoices,
    /// By the model, for each open choice that it knows.
    pub predicted: Vec<(PassChoice, Centibytes)>,
    /// Likewise by the back end, if savings are traced. `None` where a guard would object to the
    /// code that came out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub measured: Savings,
    /// Its shape features and then its other tensors, as in [`EmittedFunction::features`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<(usize, i64)>,
}

impl TracedPasses {
    /// The line of `decisions` that applies to the function.
    pub fn line<'d>(&self, decisions: &'d DecisionIndex) -> Option<&'d PassLine> {
        let TracedFunction { key, source, fingerprint } = &self.function;
        decisions.pass_line(key, source, *fingerprint)
    }
}

/// A function as it reaches code generation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EmittedFunction {
    pub symbol: String,
    pub estimated_bytes: i64,
    pub size_cost: i64,
    /// See [`crate::features::FunctionFeatures::sparse`].
    pub features: Vec<(usize, i64)>,
}

/// All that one compile or link wrote to its trace folder.
#[derive(Clone, Debug, Default)]
pub struct Traces {
    pub inliner: Vec<InlinerTrace>,
    pub emitted: Vec<EmittedFunction>,
    /// From where code is generated, which under LTO is the link.
    pub passes: Vec<TracedPasses>,
}

impl Traces {
    pub fn read_folder(folder: &Path) -> Result<Self, FileError> {
        let listing = || std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect();
        let paths: std::io::Result<Vec<_>> = listing();
        let mut paths = paths.map_err(|error| FORMAT.error(folder, error))?;
        paths.sort();
        let mut traces = Self::default();
        for path in paths {
            match path.extension().and_then(|extension| extension.to_str()) {
                Some(INLINER_EXTENSION) => traces.inliner.push(FORMAT.read_json(&path)?),
                Some(EMITTED_EXTENSION) => {
                    traces.emitted.extend(FORMAT.read_json::<Vec<_>>(&path)?)
                }
                Some(PASSES_EXTENSION) => traces.passes.extend(FORMAT.read_json::<Vec<_>>(&path)?),
                _ => {}
            }
        }
        Ok(traces)
    }
}
