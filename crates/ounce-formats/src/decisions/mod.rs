//! The decisions file: tuned or hand-written choices, as sorted text that reviews well.

mod index;
mod layout;
mod parse;

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

pub use index::DecisionIndex;
pub use parse::ParseError;

use crate::file::{FileError, Format, write_atomically};
use crate::passes::{PassChoices, spell};
use crate::settings::{AlwaysInline, DriverCode};
use crate::{Decision, Fingerprint, FunctionKey, ModelIds, Stage};

const MAGIC: &str = "ounce-decisions";
const VERSION: u32 = 3;

pub static FORMAT: Format = Format {
    name: "decisions file",
    max_bytes: 64 << 20,
    remedy: "Correct the path or the file, or write a new one with `ounce tune`.",
};

/// What decides the calls that no line names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Base {
    Stock,
    /// The id of the model that the lines were measured on.
    Model(String),
}

/// One callee, forced in or out at all its calls, or at those in one caller.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    pub callee: FunctionKey,
    /// Limits the line to the calls in functions of this name.
    pub caller: Option<String>,
    /// Limits the line to one of the two inliner runs of an LTO build.
    pub stage: Option<Stage>,
    /// The line applies to a body with one of these; with none, to any.
    pub fingerprints: BTreeSet<Fingerprint>,
    pub decision: Decision,
    pub saved_bytes: Option<i64>,
}

/// The passes of one function.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PassLine {
    pub function: FunctionKey,
    /// The line applies to a body with one of these; with none, to any.
    pub fingerprints: BTreeSet<Fingerprint>,
    pub choices: PassChoices,
    pub saved_bytes: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum AnyLine<'a> {
    #[strum(transparent)]
    Calls(&'a Line),
    #[strum(transparent)]
    Passes(&'a PassLine),
}

impl<'a> AnyLine<'a> {
    pub fn function(self) -> &'a FunctionKey {
        let (Self::Calls(Line { callee: key, .. }) | Self::Passes(PassLine { function: key, .. })) =
            self;
        key
    }

    /// Only `ounce tune` writes fingerprints.
    pub fn is_tuned(self) -> bool {
        let (Self::Calls(Line { fingerprints, .. }) | Self::Passes(PassLine { fingerprints, .. })) =
            self;
        !fingerprints.is_empty()
    }
}

/// Functions, by a pattern with `*` and `?` for their name or their source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pattern {
    Function(String),
    File(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decisions {
    pub target: Option<String>,
    pub llvm: Option<u32>,
    pub base: Option<Base>,
    /// The id of the model that chose the passes of the functions that no line names.
    pub pass_model: Option<String>,
    pub always_inline: Option<AlwaysInline>,
    pub driver_code: Option<DriverCode>,
    pub stack_growth: Option<u64>,
    /// Functions whose calls and passes are handed back to LLVM.
    pub stock: BTreeSet<Pattern>,
    /// Functions whose `always_inline` is never weighed.
    pub forced: BTreeSet<Pattern>,
    pub lines: BTreeSet<Line>,
    pub passes: BTreeSet<PassLine>,
}

impl Decisions {
    pub fn load(path: &Path) -> Result<Self, FileError> {
        FORMAT.read_text(path)?.parse().map_err(|error| FORMAT.error(path, error))
    }

    pub fn save(&self, path: &Path) -> Result<(), FileError> {
        write_atomically(path, self.to_string().as_bytes())
    }

    pub fn all_lines(&self) -> impl Iterator<Item = AnyLine<'_>> {
        self.lines.iter().map(AnyLine::Calls).chain(self.passes.iter().map(AnyLine::Passes))
    }

    /// With the same header and patterns.
    pub fn filtered<'a>(&'a self, keep: impl Fn(AnyLine<'a>) -> bool) -> Self {
        let lines = self.lines.iter().filter(|line| keep(AnyLine::Calls(line))).cloned();
        let passes = self.passes.iter().filter(|line| keep(AnyLine::Passes(line))).cloned();
        Self { lines: lines.collect(), passes: passes.collect(), ..self.clone() }
    }

    /// What a build does not share with the one that the file was tuned on. `None` is not compared.
    pub fn mismatches(
        &self,
        triple: Option<&str>,
        llvm: u32,
        models: Option<&ModelIds>,
    ) -> Vec<Mismatch> {
        let base = match &self.base {
            Some(Base::Model(id)) if models.is_some_and(|now| !now.is_base(id)) => Some(id.clone()),
            _ => None,
        };
        let all = [
            (Subject::Target, self.target.clone(), triple.map(str::to_owned)),
            (Subject::Llvm, self.llvm.map(|major| major.to_string()), Some(llvm.to_string())),
            (Subject::Model, base, models.map(|now| now.base.clone())),
            (Subject::PassModel, self.pass_model.clone(), models.map(|now| now.pass_model.clone())),
        ];
        let known = all
            .into_iter()
            .filter_map(|(subject, then, now)| Some(Mismatch { subject, then: then?, now: now? }));
        known.filter(|one| one.then != one.now).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Subject {
    #[strum(to_string = "target")]
    Target,
    #[strum(to_string = "LLVM version")]
    Llvm,
    #[strum(to_string = "model")]
    Model,
    #[strum(to_string = "pass model")]
    PassModel,
}

/// It displays as a warning.
pub struct Mismatch {
    pub subject: Subject,
    pub then: String,
    pub now: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { subject, then, now } = self;
        let kind = match subject {
            Subject::Target => String::new(),
            Subject::Llvm => "LLVM ".to_owned(),
            model => format!("{model} "),
        };
        write!(
            f,
            "the decisions file was tuned for {kind}{then}, and this build is for {kind}{now}. Its \
             lines may no longer pay: tune a file for this build."
        )
    }
}

/// Quotes a word as a shell would need it, but leaves patterns and C++ names bare.
fn quoted(word: &str) -> String {
    let is_special = |c: char| c.is_whitespace() || "\"'\\#".contains(c);
    if word.is_empty() || word.contains(is_special) {
        format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\""))
    } else {
        word.to_owned()
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Function(name) => f.write_str(&quoted(name)),
            Self::File(file) => write!(f, "file={}", quoted(file)),
        }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:6} {}", self.decision, quoted(&self.callee.name))?;
        if let Some(file) = &self.callee.file {
            write!(f, " file={}", quoted(file))?;
        }
        if let Some(caller) = &self.caller {
            write!(f, " caller={}", quoted(caller))?;
        }
        if let Some(stage) = self.stage {
            write!(f, " stage={stage}")?;
        }
        write_measurement(f, self.saved_bytes, &self.fingerprints)
    }
}

impl fmt::Display for PassLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "passes {} {}", quoted(&self.function.name), spell(self.choices))?;
        if let Some(file) = &self.function.file {
            write!(f, " file={}", quoted(file))?;
        }
        write_measurement(f, self.saved_bytes, &self.fingerprints)
    }
}

fn write_measurement(
    f: &mut fmt::Formatter<'_>,
    saved_bytes: Option<i64>,
    fingerprints: &BTreeSet<Fingerprint>,
) -> fmt::Result {
    if let Some(bytes) = saved_bytes {
        write!(f, " saved={bytes}")?;
    }
    if !fingerprints.is_empty() {
        let all: Vec<String> = fingerprints.iter().map(ToString::to_string).collect();
        write!(f, " fingerprint={}", all.join(","))?;
    }
    Ok(())
}

impl Decisions {
    /// The version, and then the settings.
    fn header(&self) -> Vec<String> {
        let base = self.base.as_ref().map(|base| match base {
            Base::Stock => "stock".to_owned(),
            Base::Model(id) => quoted(id),
        });
        let header = [
            (MAGIC, Some(VERSION.to_string())),
            ("target", self.target.as_deref().map(quoted)),
            ("llvm", self.llvm.map(|major| major.to_string())),
            ("base", base),
            ("pass-model", self.pass_model.as_deref().map(quoted)),
            ("always-inline", self.always_inline.map(|setting| setting.to_string())),
            ("driver-code", self.driver_code.map(|setting| setting.to_string())),
            ("stack-growth", self.stack_growth.map(|bytes| bytes.to_string())),
        ];
        header.into_iter().filter_map(|(name, value)| Some(format!("{name} {}", value?))).collect()
    }

    fn patterns(&self) -> impl Iterator<Item = String> {
        let stock = self.stock.iter().map(|pattern| format!("stock  {pattern}"));
        stock.chain(self.forced.iter().map(|pattern| format!("forced {pattern}")))
    }
}

impl fmt::Display for Decisions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.header().join("\n"))?;
        self.patterns().try_for_each(|line| writeln!(f, "{line}"))?;
        self.all_lines().try_for_each(|line| writeln!(f, "{line}"))
    }
}
