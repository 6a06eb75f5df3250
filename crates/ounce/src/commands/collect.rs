//! `ounce collect`.

use std::path::PathBuf;
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressStyle};
use ounce_build::search::collect::{Collection, Progress};
use ounce_build::trial::Purpose;

use crate::arguments::{ProjectArguments, SettingsArguments, builder_for};
use crate::output::claim;

/// Measure flips on a project's linked size, as labels for `ounce-train`. A second run resumes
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
    #[command(flatten)]
    settings: SettingsArguments,
}

impl Collect {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (base, variant) = (self.settings.policy_id()?, self.settings.variant()?);
        let _claim = claim(&self.output)?;
        let project = self.project.open()?;
        let purpose = if self.trials == Some(0) { Purpose::Report } else { Purpose::Search };
        let builder = builder_for(&project, purpose)?;
        let style = ProgressStyle::with_template("{bar:30} {pos} of {len} flips measured, {msg}")?;
        let bar = crate::progress::shown(ProgressBar::no_length().with_style(style));
        let collection = Collection { folder: &self.output, base, variant, trials: self.trials };
        let Progress { trials, labels, candidates } = collection.run(&*builder, |progress| {
            bar.set_length(progress.candidates as u64);
            bar.set_position(progress.labels as u64);
            bar.set_message(format!("{} trials", progress.trials));
        })?;
        bar.finish_and_clear();
        let folder = self.output.display();
        println!(
            "{labels} measured labels in '{folder}', of {candidates} possible; {trials} trials in this run"
        );
        Ok(ExitCode::SUCCESS)
    }
}
