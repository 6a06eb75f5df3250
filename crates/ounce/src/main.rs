//! The `ounce` command.

mod arguments;
mod commands;
mod hosts;
mod image_report;
mod instructions;
mod limits;
mod names;
mod options;
mod output;
mod progress;
mod report;
mod size_gate;
mod stack_gate;
mod store;

use std::io::ErrorKind;
use std::process::ExitCode;
use std::sync::LazyLock;

use clap::{CommandFactory, Parser, Subcommand};
use ounce_model::embedded::{MODEL_ID, PASS_MODEL_ID};

static VERSION: LazyLock<String> = LazyLock::new(|| {
    let majors: Vec<_> = store::majors().iter().map(u32::to_string).collect();
    let (release, majors) = (env!("CARGO_PKG_VERSION"), majors.join(", "));
    format!("{release} (model {MODEL_ID}; LLVM {majors}; pass model {PASS_MODEL_ID})")
});

/// Smaller programs from a stock clang or rustc at -Oz.
#[derive(Parser)]
#[command(
    version = VERSION.as_str(),
    after_help = "Example:\n  clang-22 -Oz -fpass-plugin=\"$(ounce plugin)\" -c app.c"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Plugin(commands::plugin::Plugin),
    Flags(commands::flags::Flags),
    Cargo(commands::cargo::Cargo),
    Record(commands::record::RecordBuild),
    Compare(commands::compare::Compare),
    Fit(commands::fit::Fit),
    Tune(commands::tune::Tune),
    Report(commands::report::Report),
    Explain(commands::explain::Explain),
    Collect(commands::collect::Collect),
    Size(commands::size::Size),
    Log(commands::log::Log),
    #[command(subcommand)]
    Model(commands::model::Model),
    Completions(commands::completions::Completions),
}

/// The exit status for a size check that failed.
const CHECK_FAILED: u8 = 1;
/// The exit status for anything that prevents a result.
const NO_RESULT: u8 = 2;

fn run() -> anyhow::Result<ExitCode> {
    if let Some(status) = ounce_build::trial::act_as_rustc() {
        return Ok(status?);
    }
    match Cli::parse().command {
        Command::Plugin(command) => command.run(),
        Command::Flags(command) => command.run(),
        Command::Cargo(command) => command.run(),
        Command::Record(command) => command.run(),
        Command::Compare(command) => command.run(),
        Command::Fit(command) => command.run(),
        Command::Tune(command) => command.run(),
        Command::Report(command) => command.run(),
        Command::Explain(command) => command.run(),
        Command::Collect(command) => command.run(),
        Command::Size(command) => command.run(),
        Command::Log(command) => command.run(),
        Command::Model(command) => command.run(),
        Command::Completions(command) => command.run(Cli::command()),
    }
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        // A reader such as `head` has seen all that it wanted.
        if error
            .downcast_ref()
            .is_some_and(|io: &std::io::Error| io.kind() == ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {error:#}");
        ExitCode::from(NO_RESULT)
    })
}
