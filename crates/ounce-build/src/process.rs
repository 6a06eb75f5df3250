//! Runs tools, with a limit on time and an error that shows the command.

use std::io::{Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use wait_timeout::ChildExt;

use crate::error::PLUGIN_FAILED;
use crate::{Error, Result};

/// Far past any real compile or link, so that only a tool that hangs meets it.
const DEFAULT_TIME_LIMIT_SECONDS: u64 = 60 * 60;
const TIME_LIMIT_VARIABLE: &str = "OUNCE_TOOL_SECONDS";
const SHOWN_OUTPUT_CHARS: usize = 3000;

static IS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub struct Output {
    pub stdout: String,
    pub stderr: String,
    /// How the tool ended, unless it succeeded.
    pub failure: Option<String>,
}

impl Output {
    pub fn success(self, command: &Command) -> Result<Self> {
        let Some(status) = self.failure else { return Ok(self) };
        Err(Error::Failed {
            command: shown(&display(command)),
            status,
            output: shown(&self.stderr),
        })
    }
}

fn shown(text: &str) -> String {
    text.trim_end().chars().take(SHOWN_OUTPUT_CHARS).collect()
}

/// The command as a shell would take it.
pub fn display(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_else(|_| words.join(" "))
}

/// From now on, Ctrl-C stops the running tools and ends the work with [`Error::Interrupted`],
/// so that scratch folders are removed on the way out.
pub fn stop_on_signals() -> Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&IS_INTERRUPTED))?;
    }
    Ok(())
}

/// Lets tools run again after Ctrl-C, for a command that still reports its best result.
pub fn resume() {
    IS_INTERRUPTED.store(false, Ordering::Relaxed);
}

/// Sets how many tools run at once. Only a call before the first one has an effect.
pub fn limit_jobs(jobs: usize) {
    _ = rayon::ThreadPoolBuilder::new().num_threads(jobs).build_global();
}

fn check_interruption() -> Result<()> {
    if IS_INTERRUPTED.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
}

pub fn run(command: &mut Command) -> Result<Output> {
    attempt(command)?.success(command)
}

/// As [`run`], for a caller that reads what a failed tool said.
pub fn attempt(command: &mut Command) -> Result<Output> {
    attempt_with(command, Command::spawn)
}

pub(crate) fn attempt_with(
    command: &mut Command,
    spawn: impl FnOnce(&mut Command) -> std::io::Result<Child>,
) -> Result<Output> {
    check_interruption()?;
    let limit = time_limit()?;
    // Files, unlike pipes, cannot fill up while the tool is awaited.
    let file = || tempfile::tempfile().map_err(Error::NoTemporaryFolder);
    let (mut stdout, mut stderr) = (file()?, file()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    // A cache in the compiler's place would skip the plugin's traces.
    command.env("CCACHE_DISABLE", "1").env("LC_MESSAGES", "C").env_remove("LC_ALL");
    // A fallback to LLVM's advice must never be measured as the model.
    command.env("OUNCE_STRICT", "1");
    let program = command.get_program().to_string_lossy().into_owned();
    let mut child = spawn(command).map_err(|cause| Error::NotRun { program, cause })?;
    let status = wait(&mut child, limit)?;
    check_interruption()?;
    let status = status.ok_or_else(|| Error::Hung { command: shown(&display(command)), limit })?;
    // A tool can die of Ctrl-C before this process has seen it.
    if status.signal() == Some(SIGINT) {
        return Err(Error::Interrupted);
    }
    let (stdout, stderr) = (read_back(&mut stdout)?, read_back(&mut stderr)?);
    let fallback = stderr.lines().any(is_plugin_failure).then(|| PLUGIN_FAILED.to_owned());
    let failure = fallback.or_else(|| (!status.success()).then(|| status.to_string()));
    Ok(Output { stdout, stderr, failure })
}

/// Whether a line of a tool's output is the plugin's, other than its warning of a file that was
/// tuned for another build.
pub(crate) fn is_plugin_failure(line: &str) -> bool {
    let Some((before, message)) = line.split_once(": ounce: ") else { return false };
    let is_warning = before.contains("warning");
    if is_warning { !message.starts_with("the decisions file") } else { before.contains("error") }
}

fn time_limit() -> Result<Duration> {
    let seconds = match std::env::var(TIME_LIMIT_VARIABLE) {
        Ok(text) => {
            text.parse().map_err(|_| Error::NoNumber { name: TIME_LIMIT_VARIABLE, text })?
        }
        Err(_) => DEFAULT_TIME_LIMIT_SECONDS,
    };
    Ok(Duration::from_secs(seconds))
}

/// `None` if the tool had to be killed.
fn wait(child: &mut Child, limit: Duration) -> Result<Option<ExitStatus>> {
    let start = Instant::now();
    while start.elapsed() < limit && check_interruption().is_ok() {
        if let Some(status) = child.wait_timeout(Duration::from_millis(100))? {
            return Ok(Some(status));
        }
    }
    child.kill()?;
    child.wait()?;
    Ok(None)
}

fn read_back(file: &mut std::fs::File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Writes `words` to `path`, and returns the argument that stands for them.
pub fn response_file(words: impl IntoIterator<Item = String>, path: &Path) -> Result<String> {
    let quoted =
        |word: String| format!("\"{}\"\n", word.replace('\\', "\\\\").replace('"', "\\\""));
    fs_err::write(path, words.into_iter().map(quoted).collect::<String>())?;
    Ok(format!("@{}", path.display()))
}
