//! `ounce compare`.

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use indicatif::ProgressBar;
use ounce_build::Error;
use ounce_build::project::{Build, Project};
use ounce_build::trial::{Builder, Built, Purpose, Variant};
use ounce_formats::file::write_atomically;
use ounce_formats::settings::AlwaysInline;

use crate::CHECK_FAILED;
use crate::arguments::{ProjectArguments, SettingsArguments, builder_for};
use crate::output::check_writable;
use crate::report::text::{self, grouped, percent};
use crate::report::{self, Report, link_description};

/// Weighing `always_inline` costs run time, so it is suggested only for a saving of this much.
const WORTH_WEIGHING_PERCENT: u64 = 1;

/// Build a project with stock -Oz and with ounce, and compare the linked sizes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ounce compare build --html sizes.html
  ounce compare build --binary app.elf --decisions app.decisions --max-bytes 65536
  ounce compare src/*.c -- -Iinclude --target=thumbv7em-none-eabi")]
pub struct Compare {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Also write it as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Exit with status 1 if any binary is larger than stock
    #[arg(long)]
    fail_if_larger: bool,
    /// Exit with status 1 if the binaries together exceed N bytes with ounce
    #[arg(long, value_name = "N")]
    max_bytes: Option<u64>,
    /// Switch every file to -Oz, and show the size as built, at -Oz and with ounce
    #[arg(long)]
    oz: bool,
    #[command(flatten)]
    project: ProjectArguments,
    #[command(flatten)]
    settings: SettingsArguments,
}

impl Compare {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        self.html.as_deref().map(check_writable).transpose()?;
        let (variant, project) = (self.settings.variant()?, self.project.open()?);
        let report = self.measure(&project, &variant)?;
        let link = link_description(&project);
        if let Some(path) = &self.html {
            write_atomically(path, report::page(&report, link)?.as_bytes())?;
        }
        if self.json {
            writeln!(stdout(), "{}", serde_json::to_string_pretty(&report)?)?;
        } else {
            text::comparison(&mut stdout(), &report, link)?;
        }
        let failures = self.failed_checks(&report);
        failures.iter().for_each(|failure| eprintln!("check failed: {failure}"));
        Ok(if failures.is_empty() { ExitCode::SUCCESS } else { CHECK_FAILED.into() })
    }

    fn measure(&self, as_typed: &Project, variant: &Variant) -> anyhow::Result<Report> {
        let spinner = crate::progress::shown(ProgressBar::new_spinner());
        spinner.enable_steady_tick(Duration::from_millis(120));
        let at_oz = self.oz.then(|| as_typed.at_oz());
        let builder = builder_for(at_oz.as_ref().unwrap_or(as_typed), Purpose::Report)?;
        spinner.set_message("building with ounce");
        let ounce = builder.build(Some(variant), None)?;
        ounce.require_trace()?;
        spinner.set_message("building with stock -Oz");
        let stock = builder.build(None, Some(&ounce))?;
        let mut as_built = None;
        if self.oz {
            spinner.set_message("building as configured");
            as_built = Some(builder_for(as_typed, Purpose::Report)?.build(None, None)?);
        }
        let mut report = Report::new(as_typed, as_built.as_ref(), &stock, &ounce);
        // Rust's forced inlining is done before LLVM sees the code.
        if self.settings.always_inline.is_none() && matches!(as_typed.build, Build::Clang(_)) {
            spinner.set_message("trying --always-inline weigh");
            try_weighing(&*builder, variant, &ounce, &mut report)?;
        }
        Ok(report)
    }

    fn failed_checks(&self, report: &Report) -> Vec<String> {
        let larger = report
            .binaries
            .iter()
            .filter(|one| self.fail_if_larger && one.ounce_bytes > one.stock_bytes);
        let larger = larger.map(|one| {
            format!(
                "{} is {} bytes larger than stock",
                one.name,
                grouped(one.ounce_bytes - one.stock_bytes)
            )
        });
        let over = self.max_bytes.filter(|&limit| report.ounce_bytes > limit).map(|limit| {
            let [bytes, excess, limit] =
                [report.ounce_bytes, report.ounce_bytes - limit, limit].map(grouped);
            format!("{bytes} bytes is {excess} over the limit of {limit}")
        });
        larger.chain(over).collect()
    }
}

fn try_weighing(
    builder: &dyn Builder,
    variant: &Variant,
    ounce: &Built,
    report: &mut Report,
) -> anyhow::Result<()> {
    if variant.decisions.always_inline == Some(AlwaysInline::Weigh) {
        return Ok(());
    }
    let mut weighing = variant.clone();
    weighing.settings.always_inline = Some(AlwaysInline::Weigh);
    let bytes = match builder.build(Some(&weighing), Some(ounce)) {
        // The comparison that was asked for stands without it.
        Err(Error::Failed { .. }) => {
            report.notes.push("This project does not build with `--always-inline weigh`.".into());
            return Ok(());
        }
        built => built?.bytes(),
    };
    report.weigh_bytes = Some(bytes);
    let saving = report.ounce_bytes.saturating_sub(bytes);
    if saving > 0 && 100 * saving >= WORTH_WEIGHING_PERCENT * report.ounce_bytes {
        report.notes.push(format!(
            "`--always-inline weigh` would save {} more bytes ({}), at some cost in run time.",
            grouped(saving),
            percent(report.ounce_bytes, bytes)
        ));
    }
    Ok(())
}
