//! Runs any build under ptrace, and notes each compiler, archiver and linker that it starts.
//!
//! Wrappers on PATH would miss a compiler that is named by its full path, and clang's own log
//! has neither the working folder nor the archives.

mod generated;
mod notes;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use notes::Notes;
use safeptrace::{Event, ExitStatus, Options, Pid, Running, Stopped, Wait};

use crate::command_line::{Invocation, own_flags};
use crate::project::Recording;
use crate::{Error, Result};

/// Edits that clang makes to its own arguments.
const OVERRIDES: &str = "CCC_OVERRIDE_OPTIONS";
/// The variables that change what a compiler or linker makes. No other is stored.
const VARIABLES: [&str; 8] = [
    OVERRIDES,
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "COMPILER_PATH",
    "LIBRARY_PATH",
    "LD_RUN_PATH",
    "SOURCE_DATE_EPOCH",
];

const POLL_INTERVAL: Duration = Duration::from_millis(2);

pub struct Recorded {
    pub recording: Recording,
    /// How the build ended, unless it succeeded.
    pub failure: Option<String>,
}

pub fn record(command: &[OsString]) -> Result<Recorded> {
    // The shell stops itself, so that tracing starts before the build does.
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"kill -STOP $$ && exec "$@""#, "ounce record"]).args(command);
    // LeakSanitizer traces its own process at exit, and fails it if that is traced already. A
    // build may set either variable itself, so both turn it off.
    for name in ["ASAN_OPTIONS", "LSAN_OPTIONS"] {
        let mut options = std::env::var_os(name).unwrap_or_default();
        options.push(":detect_leaks=0");
        shell.env(name, options);
    }
    let child = shell.spawn().map_err(|cause| Error::NotRun { program: "sh".into(), cause })?;
    let build = Pid::from_raw(child.id().cast_signed());
    let untraceable = |cause: &dyn ToString| Error::Tracing(cause.to_string());
    waitpid(Some(build.into()), Some(WaitPidFlag::WUNTRACED))
        .map_err(|cause| untraceable(&cause))?;
    let events = Options::PTRACE_O_TRACEFORK
        | Options::PTRACE_O_TRACEVFORK
        | Options::PTRACE_O_TRACECLONE
        | Options::PTRACE_O_TRACEEXEC;
    let seized = Running::seize(build, events);
    let signal = if seized.is_ok() { Signal::SIGCONT } else { Signal::SIGKILL };
    kill(build.into(), signal).map_err(|cause| untraceable(&cause))?;
    seized.map_err(|cause| untraceable(&cause))?;

    let (mut notes, mut held) = (Notes::new(), Vec::new());
    let status = loop {
        let next =
            if held.is_empty() { safeptrace::wait_all() } else { safeptrace::try_wait_all() };
        let (process, event) = match next {
            Ok(Some(Wait::Exited(pid, status))) if pid == build => break status,
            Ok(Some(Wait::Stopped(process, event))) => (process, event),
            Ok(Some(Wait::Exited(..))) | Err(safeptrace::Error::Died(_)) => continue,
            Ok(None) if held.is_empty() => return Err(untraceable(&"the build is gone")),
            Ok(None) => {
                held.extract_if(.., |one| !stays_stopped(one)).for_each(|one| _ = one.resume(None));
                std::thread::sleep(POLL_INTERVAL);
                continue;
            }
            Err(cause) => return Err(untraceable(&cause)),
        };
        // A process can die while it is stopped, so a failure to reach one is no error.
        if matches!(event, Event::Exec(_))
            && let Some(invocation) = tool_in(process.pid())
        {
            // What a tool starts in turn is its own business.
            let _ = process.setoptions(Options::PTRACE_O_TRACEEXIT);
            notes.start(process.pid(), invocation);
        } else if event == Event::Exit {
            notes.end(process.pid(), process.getevent().is_ok_and(|status| status == 0));
        } else if event == Event::Stop && stays_stopped(&process) {
            held.push(process);
            continue;
        }
        let _ = process.resume_raw(event.signal().map_or(0, |signal| signal.raw()));
    };
    let failure = match status {
        ExitStatus::Exited(0) => None,
        ExitStatus::Exited(code) => Some(format!("exit status {code}")),
        ExitStatus::Signaled(signal, _) => Some(signal.to_string()),
        ExitStatus::SignaledRaw(number, _) => Some(format!("signal {number}")),
    };
    Ok(Recorded { recording: notes.finish(failure.is_some()), failure })
}

/// Whether the build has stopped the process and not yet continued it. Only its pending SIGCONT
/// tells, and another thread could take that unseen, so a process with several runs on at once.
fn stays_stopped(process: &Stopped) -> bool {
    if !process.getsiginfo().is_ok_and(|stop| stop.si_signo != Signal::SIGTRAP as i32) {
        return false;
    }
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", process.pid())).unwrap_or_default();
    let field = |name| {
        status
            .lines()
            .find_map(|line| u64::from_str_radix(line.strip_prefix(name)?.trim(), 16).ok())
    };
    let pending = field("SigPnd:").unwrap_or(0) | field("ShdPnd:").unwrap_or(0);
    field("Threads:") == Some(1) && pending & 1 << (Signal::SIGCONT as i32 - 1) == 0
}

/// `None` unless the process has just become a compiler, an archiver or a linker.
fn tool_in(pid: Pid) -> Option<Invocation> {
    let process = Path::new("/proc").join(pid.to_string());
    let list = |name: &str| -> Option<Vec<String>> {
        let bytes = std::fs::read(process.join(name)).ok()?;
        Some(String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect())
    };
    let directory = process.join("cwd").read_link().ok()?;
    let mut invocation = Invocation::new(&list("cmdline")?, &directory)?;
    invocation.role()?;
    let variables = list("environ")?;
    let variables: BTreeMap<_, _> =
        variables.iter().filter_map(|one| one.split_once('=')).collect();
    if let Ok(found) = which::which_in(&invocation.program, variables.get("PATH"), &directory) {
        invocation.program = found;
    }
    let stored =
        VARIABLES.iter().filter_map(|&name| Some((name.into(), (*variables.get(name)?).into())));
    invocation.environment.extend(stored);
    invocation.environment.retain(|name, _| VARIABLES.contains(&name.as_str()));
    // Builds delete their response files. One that is unreadable now fails the tool as well.
    invocation.expand_response_files().ok()?;
    spell_out_own_flags(&mut invocation);
    Some(invocation)
}

/// Where [`OVERRIDES`] adds ounce's flags, they become arguments, which the stock side can drop.
fn spell_out_own_flags(Invocation { program, arguments, environment, .. }: &mut Invocation) {
    let Some(edits) = environment.get_mut(OVERRIDES) else { return };
    let added = edits.split_whitespace().filter_map(|edit| edit.strip_prefix('+'));
    let added = Vec::from_iter(added.map(str::to_owned));
    let is_clang = program.canonicalize().is_ok_and(|it| {
        it.file_name().is_some_and(|name| name.to_string_lossy().contains("clang"))
    });
    if is_clang && !own_flags::remove(&mut added.clone()).is_empty() {
        *edits =
            Vec::from_iter(edits.split_whitespace().filter(|it| !it.starts_with('+'))).join(" ");
        arguments.extend(added);
    }
}
