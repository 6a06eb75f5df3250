//! `ounce log`.

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use ounce_formats::log::{FORMAT, Reader, text};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// One object for each observation
    Json,
    /// A SequenceExample in protobuf text form
    Textproto,
}

/// Print a training log
#[derive(clap::Args)]
#[command(after_help = "Example:
  clang-22 -Oz -fpass-plugin=\"$(ounce plugin)\" -mllvm -ounce-log=app.log -c app.c
  ounce log app.log")]
pub struct Log {
    file: PathBuf,
    #[arg(long, value_enum, default_value = "json")]
    format: Form,
}

impl Log {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let bytes = FORMAT.read(&self.file)?;
        let damaged = |error| FORMAT.error(&self.file, error);
        let reader = Reader::new(&bytes).map_err(damaged)?;
        let header = reader.header.clone();
        let mut out = BufWriter::new(std::io::stdout().lock());
        match self.format {
            Form::Json => {
                for observation in reader {
                    writeln!(out, "{}", text::json_line(&header, &observation.map_err(damaged)?))?;
                }
            }
            Form::Textproto => {
                let observations = reader.collect::<Result<Vec<_>, _>>().map_err(damaged)?;
                out.write_all(text::sequence_example(&header, &observations).as_bytes())?;
            }
        }
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}
