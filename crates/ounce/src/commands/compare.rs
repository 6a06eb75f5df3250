//! `ounce compare`.

mod gates;
mod suggest;

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use gates::Gates;
use ounce_build::linked::LinkedBinary;
use ounce_build::project::{Build, Project};
use ounce_build::trial::{Purpose, Variant};
use ounce_formats::file::write_atomically;
use ounce_formats::settings::Settings;

use crate::CHECK_FAILED;
use crate::arguments::{ProjectArguments, SettingsArguments, builder_for, variant_of};
use crate::options::Facts;
use crate::output::check_writable;
use crate::progress::Status;
use crate::report::text;
use crate::report::{self, Hazard, Report, link_description};

/// Build a project with stock -Oz and with ounce, and compare the linked sizes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ounce compare build --html sizes.html
  ounce compare build --binary app.elf --decisions app.decisions --max-bytes FLASH=64K
  ounce compare build --suggest
  ounce compare src/*.c -- -Iinclude --target=thumbv7em-none-eabi")]
pub struct Compare {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Also write it as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    gates: Gates,
    /// Also try LTO, code folding and other options on the build, and list those that pay
    #[arg(long)]
    suggest: bool,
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
        let (mut variant, mut project) = (self.settings.variant()?, self.project.open()?);
        let origin = self.adopt_own_settings(&mut project, &mut variant)?;
        let (mut report, binaries) = self.measure(&project, &variant)?;
        report.notes.splice(..0, origin);
        report.notes.extend(self.gates.warnings(&binaries));
        let link = link_description(&project);
        if let Some(path) = &self.html {
            write_atomically(path, report::page(&report, link)?.as_bytes())?;
        }
        if self.json {
            writeln!(stdout(), "{}", serde_json::to_string_pretty(&report)?)?;
        } else {
            text::comparison(&mut stdout(), &report, link)?;
        }
        let failures = self.gates.failures(&report, &binaries)?;
        failures.iter().for_each(|failure| eprintln!("check failed: {failure}"));
        Ok(if failures.is_empty() { ExitCode::SUCCESS } else { CHECK_FAILED.into() })
    }

    /// Where the build has ounce's flags, measures what it ships unless the command names settings.
    /// Returns the note that says which.
    fn adopt_own_settings(
        &self,
        project: &mut Project,
        variant: &mut Variant,
    ) -> anyhow::Result<Option<String>> {
        if !project.has_own_flags() {
            return Ok(None);
        }
        let unusable =
            "the build's own settings for ounce are unusable. Mend them, or name settings here";
        let mut source = "takes its settings from this command";
        if self.settings.settings()? == Settings::default() {
            let own = project.own_settings().context(unusable)?;
            source = "has the default settings, since the plugin that they name is gone";
            if let (Some(Some(settings)), Build::Clang(steps)) = (own.first(), &mut project.build) {
                (*variant, steps.follows_own_flags) =
                    (variant_of(settings.clone()).context(unusable)?, true);
                source = match own.len() {
                    1 => "has the build's own settings",
                    _ => "has the settings that most of its files have, though others differ",
                };
            }
        }
        Ok(Some(format!(
            "The build already has ounce's flags. The stock side drops them, and the ounce side {source}."
        )))
    }

    /// With the binaries of ounce's side.
    fn measure(
        &self,
        as_typed: &Project,
        variant: &Variant,
    ) -> anyhow::Result<(Report, Vec<LinkedBinary>)> {
        let status = Status::new("building with ounce");
        let at_oz = self.oz.then(|| as_typed.at_oz());
        let project = at_oz.as_ref().unwrap_or(as_typed);
        let builder = builder_for(project, Purpose::Report)?;
        let ounce = builder.build(Some(variant), None).or_else(|error| {
            // A mistake in the sources must not pass for one of ounce's.
            if matches!(error, ounce_build::Error::Failed { .. }) {
                builder.build(None, None)?;
            }
            Err(error)
        })?;
        // Code that was not rebuilt explains best why the plugin met none.
        if let Err(nothing) = ounce.require_trace() {
            ounce.require_rebuilt()?;
            return Err(nothing.into());
        }
        status.set("building with stock -Oz".into());
        let stock = builder.build(None, Some(&ounce))?;
        let mut as_built = None;
        if self.oz {
            status.set("building as configured".into());
            as_built = Some(builder_for(as_typed, Purpose::Report)?.build(None, None)?);
        }
        let mut report = Report::new(project, as_built.as_ref(), &stock, &ounce);
        status.set("checking the images".into());
        let hazards = ounce.hazards_with_remedies(&stock, &*builder)?;
        report.hazards = hazards.into_iter().map(Hazard::new).collect();
        if self.suggest {
            suggest::suggest(Facts::new(project, &stock, &ounce, variant)?, &mut report, &status)?;
        }
        Ok((report, ounce.binaries))
    }
}
