//! Reads the text of a decisions file.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::{Base, Decisions, Line, MAGIC, PassLine, Pattern, VERSION};
use crate::{Decision, FunctionKey};

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct ParseError {
    line: usize,
    cause: String,
}

impl FromStr for Decisions {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let mut decisions = Self::default();
        let mut has_version = false;
        let (mut seen, mut seen_passes) = (BTreeMap::new(), BTreeMap::new());
        for (line, text) in (1..).zip(text.lines()) {
            let error = |cause| ParseError { line, cause };
            let words = shlex::split(text).ok_or_else(|| error("a quote is not closed".into()))?;
            let Some((keyword, rest)) = words.split_first() else { continue };
            if !has_version {
                check_version(keyword, rest).map_err(error)?;
                has_version = true;
            } else if keyword == "passes" {
                let new = pass_line(rest).map_err(error)?;
                let subject = (new.function.clone(), new.fingerprints.clone());
                check_agreement(seen_passes.insert(subject, (line, new.choices)), new.choices)
                    .map_err(error)?;
                decisions.passes.insert(new);
            } else if let Some(new) = decisions.read_line(keyword, rest).map_err(error)? {
                let subject =
                    (new.callee.clone(), new.caller.clone(), new.stage, new.fingerprints.clone());
                check_agreement(seen.insert(subject, (line, new.decision)), new.decision)
                    .map_err(error)?;
                decisions.lines.insert(new);
            }
        }
        if has_version { Ok(decisions) } else { Err(ParseError { line: 1, cause: no_header() }) }
    }
}

/// `earlier` is the number and the answer of a line about the same subject.
fn check_agreement<T: PartialEq>(earlier: Option<(usize, T)>, answer: T) -> Result<(), String> {
    match earlier {
        Some((line, other)) if other != answer => Err(format!("it contradicts line {line}")),
        _ => Ok(()),
    }
}

fn no_header() -> String {
    let all: Vec<_> = (1..=VERSION).map(|version| format!("`{MAGIC} {version}`")).collect();
    format!("expected {}", all.join(" or "))
}

fn check_version(keyword: &str, rest: &[String]) -> Result<(), String> {
    match (keyword, rest) {
        (MAGIC, [version]) if matches!(version.parse(), Ok(1..=VERSION)) => Ok(()),
        (MAGIC, [version]) => Err(format!(
            "its format is version {version}, and this ounce reads up to version {VERSION}"
        )),
        _ => Err(no_header()),
    }
}

fn value<T: FromStr>(text: &str, expected: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("expected {expected}, found '{text}'"))
}

impl Decisions {
    /// Applies a header or pattern line, and returns a line about a callee.
    fn read_line(&mut self, keyword: &str, rest: &[String]) -> Result<Option<Line>, String> {
        match (keyword, rest) {
            ("inline", [name, rest @ ..]) => return callee(Decision::Inline, name, rest).map(Some),
            ("keep", [name, rest @ ..]) => return callee(Decision::Keep, name, rest).map(Some),
            ("target", [triple]) => self.target = Some(triple.clone()),
            ("llvm", [major]) => self.llvm = Some(value(major, "a major version")?),
            ("base", [base]) if base == "stock" => self.base = Some(Base::Stock),
            ("base", [id]) => self.base = Some(Base::Model(id.clone())),
            ("pass-model", [id]) => self.pass_model = Some(id.clone()),
            ("driver-code", [how]) => self.driver_code = Some(value(how, "keep or change")?),
            ("always-inline", [how]) => self.always_inline = Some(value(how, "keep or weigh")?),
            ("stack-growth", [bytes]) => self.stack_growth = Some(value(bytes, "bytes")?),
            ("stock", [word]) => drop(self.stock.insert(pattern(word))),
            ("forced", [word]) => drop(self.forced.insert(pattern(word))),
            ("inline" | "keep", _) => return Err(format!("`{keyword}` needs a function's name")),
            (
                "target" | "llvm" | "base" | "pass-model" | "always-inline" | "driver-code"
                | "stack-growth" | "stock" | "forced",
                _,
            ) => return Err(format!("`{keyword}` takes one word; quote a word that has spaces")),
            _ => {
                let start: String = keyword.chars().take(40).collect();
                return Err(format!(
                    "expected inline, keep, passes, stock or forced, found '{start}'"
                ));
            }
        }
        Ok(None)
    }
}

fn pattern(word: &str) -> Pattern {
    match word.strip_prefix("file=") {
        Some(file) => Pattern::File(file.to_owned()),
        None => Pattern::Function(word.to_owned()),
    }
}

fn pass_line(words: &[String]) -> Result<PassLine, String> {
    let [name, choices, fields @ ..] = words else {
        return Err("`passes` needs a function's name and its choices".into());
    };
    let Line { callee: function, caller: None, stage: None, fingerprints, saved_bytes, .. } =
        callee(Decision::Keep, name, fields)?
    else {
        return Err("`passes` takes neither caller= nor stage=".into());
    };
    Ok(PassLine { function, fingerprints, choices: crate::passes::parse(choices)?, saved_bytes })
}

fn callee(decision: Decision, name: &str, fields: &[String]) -> Result<Line, String> {
    let mut line = Line {
        callee: FunctionKey { name: name.to_owned(), file: None },
        caller: None,
        stage: None,
        fingerprints: Default::default(),
        decision,
        saved_bytes: None,
    };
    for field in fields {
        match field.split_once('=') {
            Some(("file", file)) => line.callee.file = Some(file.to_owned()),
            Some(("caller", caller)) => line.caller = Some(caller.to_owned()),
            Some(("stage", stage)) => line.stage = Some(value(stage, "compile or link")?),
            Some(("saved", bytes)) => line.saved_bytes = Some(value(bytes, "bytes")?),
            Some(("fingerprint", all)) => {
                let each = all.split(',').map(|one| value(one, "a hexadecimal fingerprint"));
                line.fingerprints = each.collect::<Result<_, _>>()?;
            }
            _ => {
                return Err(format!(
                    "expected file=, caller=, stage=, saved= or fingerprint=, found '{field}'"
                ));
            }
        }
    }
    Ok(line)
}
