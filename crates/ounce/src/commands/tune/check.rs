//! `ounce tune --check`.

use std::io::{Write, stdout};
use std::path::Path;
use std::process::ExitCode;

use ounce_build::search::check::{Staleness, has_tuned_lines, stale_lines};
use ounce_build::search::tune::Judge;
use ounce_build::trial::{Builder, Built, Purpose, Variant};
use ounce_formats::decisions::{Decisions, Mismatch, Subject};
use serde::Serialize;

use super::Tune;
use crate::CHECK_FAILED;
use crate::arguments::builder_for;
use crate::progress::Status;
use crate::report::text::{self, counted};
use crate::report::{Activity, Binary, link_description, notes};

#[derive(Serialize)]
struct Check {
    passes: bool,
    /// Why it does not pass.
    failures: Vec<String>,
    #[serde(flatten)]
    activity: Activity,
    stock_bytes: u64,
    ounce_bytes: u64,
    /// Without the file's lines. `None` if that does not build, or breaks a promise.
    flag_bytes: Option<u64>,
    binaries: Vec<Binary>,
    stale_lines: Vec<StaleLine>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct StaleLine {
    line: String,
    /// What became of its function.
    reason: Staleness,
}

pub fn run(command: &Tune) -> anyhow::Result<ExitCode> {
    let decisions = Decisions::load(&command.output)?;
    let variant = Variant { decisions, ..command.settings.variant()? };
    let project = command.project.open()?;
    let status = Status::new("building with the file");
    let builder = builder_for(&project, Purpose::Check)?;
    let tuned = builder.build(Some(&variant), None)?;
    tuned.require_rebuilt()?;
    let triple = &tuned.require_trace()?.triple;
    status.set("building stock".into());
    let stock = builder.build(None, Some(&tuned))?;
    status.set("building with the flag alone".into());
    let judge = Judge {
        stock: &stock,
        unamended: None,
        stack_limits: &|image| command.stack.limits_in(image),
    };
    let flag_bytes = flag_alone(&*builder, &variant, judge, &tuned)?;
    drop(status);

    let models = command.settings.model_ids()?;
    let mismatches = variant.decisions.mismatches(Some(triple), project.host.llvm, Some(&models));
    let changed = mismatches.iter().map(|Mismatch { subject, then, now }| {
        format!("The {subject} has changed, from {then} to {now}.")
    });
    let mut notes = notes(&project, &tuned, &stock.binaries, &stock.binaries, &tuned.binaries);
    notes.extend(changed);
    let stale = stale_lines(&variant.decisions, &tuned);
    let binaries = Binary::all(&stock.binaries, &tuned.binaries);
    let mut failures: Vec<_> = binaries.iter().filter_map(Binary::growth).collect();
    failures.extend(judge.violations(&tuned).into_iter().map(|violation| violation.cause));
    failures.extend(command.stack.failures_in_build(&tuned.binaries)?);
    if let Some(bytes) = flag_bytes.filter(|&bytes| bytes < tuned.bytes()) {
        let more = text::bytes(tuned.bytes() - bytes);
        failures.push(format!("it is {more} larger than the flag alone"));
    }
    let live = variant.decisions.filtered(|line| !stale.contains_key(&line));
    let is_idle = !has_tuned_lines(&live) || tuned.bytes() == stock.bytes();
    if has_tuned_lines(&variant.decisions) && is_idle {
        failures.push("its tuned lines save nothing".into());
    }
    if command.strict && !stale.is_empty() {
        failures.push(format!("it has {}", counted(stale.len(), "stale line")));
    }
    let models =
        mismatches.iter().filter(|it| matches!(it.subject, Subject::Model | Subject::PassModel));
    if command.strict {
        failures.extend(models.map(|one| format!("it was tuned on another {}", one.subject)));
    }
    let stale =
        stale.into_iter().map(|(line, reason)| StaleLine { line: line.to_string(), reason });
    let check = Check {
        passes: failures.is_empty(),
        failures,
        activity: Activity::new(&project, &tuned, &binaries),
        stock_bytes: stock.bytes(),
        ounce_bytes: tuned.bytes(),
        flag_bytes,
        binaries,
        stale_lines: stale.collect(),
        notes,
    };
    if command.json {
        writeln!(stdout(), "{}", serde_json::to_string_pretty(&check)?)?;
    } else {
        writeln!(stdout(), "{} {}\n", check.activity.summary, link_description(&project))?;
        check.print(&mut stdout(), &command.output)?;
    }
    Ok(if check.passes { ExitCode::SUCCESS } else { CHECK_FAILED.into() })
}

impl Check {
    fn print(&self, out: &mut impl Write, file: &Path) -> std::io::Result<()> {
        text::totals(out, &self.binaries, "tuned")?;
        text::paragraph(out, &self.notes)?;
        let stale = self.stale_lines.iter().map(|StaleLine { line, reason }| match reason {
            Staleness::Changed => format!("stale, as the function has changed: {line}"),
            Staleness::Gone => format!("stale, as the function is gone: {line}"),
        });
        text::paragraph(out, &stale.collect::<Vec<_>>())?;
        let verdict = match (&self.failures[..], self.stock_bytes.saturating_sub(self.ounce_bytes))
        {
            ([_, ..], _) => {
                format!("no longer pays: {}. Run `ounce tune` again", text::listed(&self.failures))
            }
            ([], 0) => "has no tuned lines, and gives stock's size".to_owned(),
            ([], saved) => {
                format!("still pays: it saves {}", text::bytes(saved))
            }
        };
        writeln!(out, "\n'{}' {verdict}.", file.display())
    }
}

/// The file's settings and patterns stay, since they are limits that the user has set.
fn flag_alone(
    builder: &dyn Builder,
    file: &Variant,
    judge: Judge<'_>,
    tuned: &Built,
) -> anyhow::Result<Option<u64>> {
    let (base, pass_model, lines, passes) = Default::default();
    let decisions = Decisions { base, pass_model, lines, passes, ..file.decisions.clone() };
    match builder.build(Some(&Variant { decisions, ..file.clone() }), Some(tuned)) {
        Ok(built) => Ok(judge.broken_promises(&built).is_empty().then(|| built.bytes())),
        Err(error) if error.is_refusal() => Ok(None),
        Err(error) => Err(error.into()),
    }
}
