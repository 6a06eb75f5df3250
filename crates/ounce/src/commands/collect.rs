//! `ounce collect`.

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use ounce_build::search::Progress;
use ounce_build::search::collect::{Collected, Collection};
use ounce_build::trial::Purpose;

use super::tune::warn_of_failures;
use crate::arguments::{ProjectArguments, SettingsArguments, builder_for};
use crate::output::claim;
use crate::progress::Status;
use crate::report::text::counted;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Kind {
    Inlining,
    Passes,
}

/// Measure flips and pass choices on a project, as labels for `ounce-train`. A second run resumes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ounce collect build -o labels --trials 20")]
pub struct Collect {
    #[command(flatten)]
    project: ProjectArguments,
    /// The folder for the labels and their features
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Stop after this many builds; 0 only renews the features [default: measure every flip]
    #[arg(long, value_name = "N")]
    trials: Option<usize>,
    /// Measure only one kind of label
    #[arg(long, value_name = "KIND")]
    labels: Option<Kind>,
    #[command(flatten)]
    settings: SettingsArguments,
}

impl Collect {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let variant = self.settings.variant()?;
        let _claim = claim(&self.output)?;
        let project = self.project.open()?;
        let measures_passes = self.trials != Some(0) && self.labels != Some(Kind::Inlining);
        let trials = if self.labels == Some(Kind::Passes) { Some(0) } else { self.trials };
        let purpose = if trials == Some(0) { Purpose::Report } else { Purpose::Search };
        let status = Status::new("building the starting point");
        let builder = builder_for(&project, purpose)?;
        let collection = Collection { folder: &self.output, variant, trials, measures_passes };
        let report = |Progress { trials, measured_moves, open_moves, .. }| {
            let (flips, trials) = (counted(measured_moves, "flip"), counted(trials, "trial"));
            status.set(format!("{flips} measured in {trials}; {open_moves} to go"));
        };
        let Collected { trials, labels, candidates, pass_labels, failures } =
            collection.run(&*builder, &report)?;
        drop(status);
        warn_of_failures(&failures);
        let (labels, trials) = (counted(labels, "measured label"), counted(trials, "trial"));
        let folder = self.output.display();
        writeln!(
            stdout(),
            "{labels} in '{folder}', of {candidates} possible; {trials} in this run; pass choices of {}",
            counted(pass_labels, "function")
        )?;
        Ok(ExitCode::SUCCESS)
    }
}
