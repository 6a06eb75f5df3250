//! `ounce record`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use ounce_build::record::{Recorded, record};

use crate::report::text::counted;

/// Run any build and record its compiles and links, for use as a PROJECT
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  make clean && ounce record -o recorded -- make -j8\n  ounce compare recorded"
)]
pub struct RecordBuild {
    /// The folder for the recording
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The build, which must start from a clean tree
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl RecordBuild {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let create_folder =
            || fs_err::create_dir_all(&self.output).context("name another folder after -o");
        create_folder()?;
        let Recorded { recording, failure } = record(&self.command)?;
        let folder = self.output.display();
        if recording.invocations.is_empty() {
            match failure {
                Some(status) => bail!(
                    "the build failed ({status}) before it ran a compiler, so nothing was recorded"
                ),
                None => bail!(
                    "the build ran no compiler or linker, so nothing was recorded. If it is up to \
                     date, clean it first, as with `make clean`."
                ),
            }
        }
        // The build's own clean step may have removed the folder.
        create_folder()?;
        recording.save(&self.output)?;
        let commands = counted(recording.invocations.len(), "command");
        if let Some(status) = failure {
            bail!(
                "the build failed ({status}). What it ran is recorded in '{folder}' all the \
                 same, which is enough if only an overflowing link failed."
            );
        }
        eprintln!(
            "Recorded {commands} in '{folder}'. `ounce compare`, `fit` and `tune` take that folder."
        );
        Ok(ExitCode::SUCCESS)
    }
}
