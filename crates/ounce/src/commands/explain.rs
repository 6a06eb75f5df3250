//! `ounce explain`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Write, stdout};
use std::process::ExitCode;

use anyhow::{Context, bail};
use ounce_build::trial::{Built, Purpose};
use ounce_formats::function_sizes::Symbol;
use ounce_formats::passes::spell;
use ounce_formats::settings::AlwaysInline;
use ounce_formats::trace::{InlinerTrace, SCORE_SCALE, TracedSite};
use ounce_formats::{Decision, FunctionKey};

use crate::arguments::{ProjectArguments, SettingsArguments, builder_for};
use crate::names::{answers_to, readable};
use crate::report::text::{bytes, counted, signed_bytes};

const SUGGESTIONS: usize = 8;

/// Show why the calls to a function were inlined, or not, and which passes it got
#[derive(clap::Args)]
#[command(
    override_usage = "ounce explain [OPTIONS] <PROJECT>... <FUNCTION> [-- <FLAGS>...]",
    after_help = "FUNCTION is a symbol, or a name such as `parse` or `json::Reader::parse`.

Example:\n  ounce explain build crc_update --decisions app.decisions"
)]
pub struct Explain {
    #[command(flatten)]
    project: ProjectArguments,
    #[command(flatten)]
    settings: SettingsArguments,
}

impl Explain {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let words = self.project.paths.split_last().filter(|(_, paths)| !paths.is_empty());
        let (typed, paths) = words
            .context("name a project and then a function, as in `ounce explain build main`")?;
        let typed = FunctionKey::new(&typed.to_string_lossy(), None).name;
        let (mut variant, project) = (self.settings.variant()?, self.project.open_at(paths)?);
        let builder = builder_for(&project, Purpose::Report)?;
        let built = builder.build(Some(&variant), None)?;
        built.require_trace()?;
        let out = &mut stdout();
        let found = matching(&built, &typed);
        for &function in &found {
            explain(out, &built, function)?;
        }
        if !found.is_empty() {
            return Ok(ExitCode::SUCCESS);
        }
        // Forced calls are inlined before any advisor runs, so only weighing them shows them.
        variant.settings.always_inline = Some(AlwaysInline::Weigh);
        let weighed = builder.build(Some(&variant), Some(&built))?;
        if let Some(function) = matching(&weighed, &typed).first() {
            let name = readable(&function.name);
            writeln!(
                out,
                "{name} is marked always_inline, so LLVM inlined it before ounce was asked."
            )?;
            writeln!(out, "`--always-inline weigh` lets ounce decide.")?;
            return Ok(ExitCode::SUCCESS);
        }
        let names: BTreeSet<_> =
            functions(&built).into_iter().map(|key| readable(&key.name)).collect();
        let similar =
            names.iter().filter(|name| name.to_lowercase().contains(&typed.to_lowercase()));
        let similar: Vec<_> = similar.take(SUGGESTIONS).map(String::as_str).collect();
        match similar[..] {
            [] => bail!(
                "no file at -Oz defines a function '{typed}' that is used. Check its spelling."
            ),
            _ => bail!(
                "no function is called '{typed}'. These names contain it:\n  {}",
                similar.join("\n  ")
            ),
        }
    }
}

fn functions(built: &Built) -> BTreeSet<&FunctionKey> {
    let emitted = built.pass_traces().map(|one| &one.function);
    let all = built.inliner_traces().flat_map(|trace| &trace.functions).chain(emitted);
    all.map(|one| &one.key).collect()
}

fn matching<'a>(built: &'a Built, typed: &str) -> Vec<&'a FunctionKey> {
    functions(built).into_iter().filter(|key| answers_to(&key.name, typed)).collect()
}

fn explain(out: &mut impl Write, built: &Built, function: &FunctionKey) -> std::io::Result<()> {
    let file = function.file.as_ref().map(|file| format!(" (local to {file})")).unwrap_or_default();
    writeln!(out, "{}{file}", readable(&function.name))?;
    if readable(&function.name) != function.name {
        writeln!(out, "  symbol: {}", function.name)?;
    }
    writeln!(out, "  {}", fate(built, function))?;
    describe_passes(built, function).iter().try_for_each(|line| writeln!(out, "  {line}"))?;
    let mut calls: BTreeMap<_, usize> = BTreeMap::new();
    for trace in built.inliner_traces() {
        let sites = trace.sites.iter().filter(|site| trace.functions[site.callee].key == *function);
        // The policy is asked once for the calls of a module, and its estimate covers them all.
        let mut estimate = None;
        for site in sites {
            estimate = describe_estimate(site).or(estimate);
            *calls
                .entry((describe_caller(trace, site), describe_answers(site), estimate.clone()))
                .or_default() += 1;
        }
    }
    if calls.is_empty() {
        writeln!(
            out,
            "  LLVM asked about no call to it. Without LTO, only a direct call from -Oz code in"
        )?;
        writeln!(out, "  the file that defines it can be inlined.")?;
    }
    for ((caller, answers, estimate), count) in calls {
        writeln!(out, "  {} from {caller}\n    {answers}", counted(count, "call"))?;
        estimate.map_or(Ok(()), |estimate| writeln!(out, "    {estimate}"))?;
    }
    Ok(())
}

fn fate(built: &Built, function: &FunctionKey) -> String {
    let is_it = |symbol: &Symbol| {
        let files = function.file.as_ref().zip(symbol.file.as_ref());
        FunctionKey::new(&symbol.name, None).name == function.name
            && files.is_none_or(|(path, name)| {
                path.ends_with(name) || !built.link_traces.inliner.is_empty()
            })
    };
    let copies = built.binaries.iter().filter_map(|image| {
        let linked = image.functions.iter().find(|one| one.symbols.iter().any(is_it))?;
        Some(format!("{} in {}", bytes(linked.code_bytes), image.name))
    });
    match copies.collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => "linked: no copy of its own is left".to_owned(),
        copies => format!("linked: {copies}"),
    }
}

/// Each different set of passes that a copy of the function got, with the reason for each choice.
fn describe_passes(built: &Built, function: &FunctionKey) -> Vec<String> {
    let all = built.pass_traces();
    let (mut lines, mut seen) = (Vec::new(), BTreeSet::new());
    for copy in all.filter(|one| one.function.key == *function && seen.insert(one.choices)) {
        lines.push(format!("passes: {}; decided by {}", spell(copy.choices), copy.decider));
        for choice in copy.choices.iter() {
            let predicted = copy.predicted.iter().find(|(one, _)| *one == choice);
            let estimate = predicted.map(|&(_, saving)| {
                format!(" The model expects {:+.1} bytes.", (-saving).in_bytes())
            });
            let reason = choice.entry().reason;
            lines.push(format!("  {choice}: {reason}{}", estimate.unwrap_or_default()));
        }
    }
    lines
}

fn describe_caller(trace: &InlinerTrace, site: &TracedSite) -> String {
    let caller = &trace.functions[site.caller];
    let stage =
        trace.phase.stage().map(|stage| format!(", at the {stage} stage")).unwrap_or_default();
    format!("{} in {}{stage}", readable(&caller.key.name), caller.source)
}

fn describe_answers(site: &TracedSite) -> String {
    let TracedSite { default, decision, decider, was_inlined, .. } = site;
    let failure = if *decision == Decision::Inline && !was_inlined {
        "; LLVM then could not inline it"
    } else {
        ""
    };
    format!("LLVM: {default}; ounce: {decision}; decided by {decider}{failure}")
}

fn describe_estimate(site: &TracedSite) -> Option<String> {
    let choice = site.choice.as_ref()?;
    let odds = choice.score.map(|score| {
        format!(
            "; the model gives inlining a {:.0}% chance to pay",
            100.0 / (1.0 + (-score / SCORE_SCALE).exp())
        )
    });
    let (size, change) =
        (bytes(choice.callee_bytes.unsigned_abs()), signed_bytes(choice.delta_bytes));
    Some(format!(
        "estimate: {size} in the callee, {change} if inlined at all its calls{}",
        odds.unwrap_or_default()
    ))
}
