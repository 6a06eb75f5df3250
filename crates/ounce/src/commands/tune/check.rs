//! `ounce tune --check`.

use std::io::{Write, stdout};
use std::process::ExitCode;

use ounce_build::search::check::{Staleness, stale_lines, without_tuned_lines};
use ounce_build::search::tune::added_crossings;
use ounce_build::trial::{Built, Purpose, Variant};
use ounce_formats::decisions::{Base, Decisions};

use super::Tune;
use crate::CHECK_FAILED;
use crate::arguments::builder_for;
use crate::report::text::{self, grouped};
use crate::report::{Binary, notes};

pub fn run(command: &Tune) -> anyhow::Result<ExitCode> {
    let decisions = Decisions::load(&command.output)?;
    let variant = Variant { decisions, ..command.settings.variant()? };
    let untuned = Variant { decisions: without_tuned_lines(&variant.decisions), ..variant.clone() };
    let project = command.project.open()?;
    let builder = builder_for(&project, Purpose::Report)?;
    let tuned = builder.build(Some(&variant), None)?;
    let triple = &tuned.require_trace()?.triple;
    let stock = builder.build(None, Some(&tuned))?;
    let untuned =
        (untuned != variant).then(|| builder.build(Some(&untuned), Some(&tuned))).transpose()?;

    let Decisions { target, llvm, base, .. } = &variant.decisions;
    let model = match base {
        Some(Base::Model(id)) => Some(id.clone()),
        _ => None,
    };
    let header = [
        ("target", target.clone(), triple.clone()),
        ("LLVM version", llvm.map(|major| major.to_string()), project.host.llvm.to_string()),
        ("model", model, command.settings.policy_id()?),
    ];
    let changed = header.into_iter().filter_map(|(what, then, now)| {
        then.filter(|then| *then != now)
            .map(|then| format!("The {what} has changed, from {then} to {now}."))
    });
    let stale = stale_lines(&variant.decisions, &tuned).into_iter().map(|(line, why)| match why {
        Staleness::Changed => format!("stale, as the function has changed: {line}"),
        Staleness::Gone => format!("stale, as the function is gone: {line}"),
    });
    let binaries: Vec<_> =
        stock.images.iter().zip(&tuned.images).map(|(old, new)| Binary::new(old, new)).collect();
    let out = &mut stdout();
    text::totals(out, &binaries, "tuned")?;
    text::paragraph(out, &notes(&project, &stock.images, &stock.images, &tuned.images))?;
    text::paragraph(out, &changed.chain(stale).collect::<Vec<_>>())?;

    let file = command.output.display();
    match why_it_fails(&stock, untuned.as_ref(), &tuned) {
        Some(cause) => {
            writeln!(out, "\n'{file}' no longer pays: {cause}. Run `ounce tune` again.")?;
            Ok(CHECK_FAILED.into())
        }
        None => {
            writeln!(
                out,
                "\n'{file}' still pays: it saves {} bytes.",
                grouped(stock.bytes() - tuned.bytes())
            )?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn why_it_fails(stock: &Built, untuned: Option<&Built>, tuned: &Built) -> Option<String> {
    for (old, new) in stock.images.iter().zip(&tuned.images) {
        if new.bytes > old.bytes {
            return Some(format!(
                "{} is {} bytes larger than stock",
                new.name,
                grouped(new.bytes - old.bytes)
            ));
        }
        if let Some(call) = added_crossings(old, new).first() {
            return Some(format!(
                "{} has more calls from {} into {} than stock",
                new.name, call.from, call.to
            ));
        }
    }
    let is_idle = untuned.is_some_and(|untuned| untuned.bytes() <= tuned.bytes());
    is_idle.then(|| "its tuned lines save nothing".to_owned())
}
