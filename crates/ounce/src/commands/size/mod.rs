//! `ounce size`.

mod evaluation;
mod page;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use evaluation::{Accuracy, Evaluation, Function};
use ounce_build::trial::Purpose;
use ounce_formats::file::write_atomically;

use crate::arguments::{ProjectArguments, SettingsArguments, builder_for};
use crate::names;
use crate::output::check_writable;

const WORST_SHOWN: usize = 20;

/// Evaluate a size model: estimated against actual bytes for each emitted function
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ounce size build --size-model size.onnx --html size.html")]
pub struct Size {
    #[command(flatten)]
    project: ProjectArguments,
    /// List every function, not only the worst estimated
    #[arg(long)]
    all: bool,
    /// Print JSON, with every function
    #[arg(long)]
    json: bool,
    /// Also write a page with a scatter plot
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingsArguments,
}

impl Size {
    pub fn run(self) -> Result<ExitCode> {
        self.html.as_deref().map(check_writable).transpose()?;
        let mut variant = self.settings.variant()?;
        variant.settings.trace_features = Some(true);
        let project = self.project.open()?;
        let builder = builder_for(&project, Purpose::Report)?;
        let built = builder.build(Some(&variant), None)?;
        built.require_trace()?;
        let evaluation = Evaluation::new(&built.emitted_functions()?);
        ensure!(
            !evaluation.functions.is_empty(),
            "the build emits no function with a symbol. Do not strip it."
        );
        if let Some(path) = &self.html {
            write_atomically(path, page::render(&evaluation, WORST_SHOWN)?.as_bytes())?;
        }
        let out = &mut std::io::stdout().lock();
        if self.json {
            writeln!(out, "{}", serde_json::to_string_pretty(&evaluation)?)?;
        } else {
            print(out, &evaluation, if self.all { usize::MAX } else { WORST_SHOWN })?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn print(out: &mut impl Write, evaluation: &Evaluation, shown: usize) -> Result<()> {
    let Evaluation { functions, actual_bytes, estimator, llvm_size_cost } = evaluation;
    writeln!(
        out,
        "{:>9} {:>7} {:>7} {:>9}  function, worst first",
        "estimated", "actual", "error", "LLVM cost"
    )?;
    for Function { name, estimated_bytes, actual_bytes, llvm_bytes, .. } in
        functions.iter().take(shown)
    {
        let (error, name) = (estimated_bytes - actual_bytes, names::brief(&names::readable(name)));
        writeln!(out, "{estimated_bytes:9} {actual_bytes:7} {error:+7} {llvm_bytes:9}  {name}")?;
    }
    if functions.len() > shown {
        writeln!(out, "{:36}and {} more; --all lists them", "", functions.len() - shown)?;
    }
    writeln!(out, "\n{} functions, {actual_bytes} bytes", functions.len())?;
    for (name, Accuracy { error, bias }) in
        [("size model", estimator), ("LLVM's size cost, scaled to fit", llvm_size_cost)]
    {
        writeln!(
            out,
            "{name:32} byte-weighted error {:5.1}%, bias {:+.1}%",
            100.0 * error,
            100.0 * bias
        )?;
    }
    Ok(())
}
