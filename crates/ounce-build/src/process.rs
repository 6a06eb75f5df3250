//! Runs tools, with a limit on time and an error that shows the command.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

use crate::{Error, Result};

/// Far past any real compile or link, so that only a tool that hangs meets it.
const TIME_LIMIT: Duration = Duration::from_secs(60 * 60);
const SHOWN_OUTPUT_CHARS: usize = 3000;

pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

/// The command as a shell would take it.
pub fn display(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_else(|_| words.join(" "))
}

pub fn run(command: &mut Command) -> Result<Output> {
    // Files, unlike pipes, cannot fill up while the tool is awaited.
    let (mut stdout, mut stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let program = command.get_program().to_string_lossy().into_owned();
    let mut child = command.spawn().map_err(|cause| Error::NotRun { program, cause })?;
    let status = child.wait_timeout(TIME_LIMIT)?;
    if status.is_none() {
        child.kill()?;
        child.wait()?;
    }
    let output = Output { stdout: read_back(&mut stdout)?, stderr: read_back(&mut stderr)? };
    let status = match status {
        // A fallback to LLVM's advice must never be measured as the model.
        Some(_) if output.stderr.contains("warning: ounce:") => "ounce fell back".to_owned(),
        Some(status) if status.success() => return Ok(output),
        Some(status) => status.to_string(),
        None => format!("stopped after {} minutes", TIME_LIMIT.as_secs() / 60),
    };
    let output = output.stderr.trim_end().chars().take(SHOWN_OUTPUT_CHARS).collect();
    Err(Error::Failed { command: display(command), status, output })
}

fn read_back(file: &mut std::fs::File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
