//! Runs any build under ptrace, and notes each compiler, archiver and linker that it starts.
//!
//! Wrappers on PATH would miss a compiler that is named by its full path, and clang's own log
//! has neither the working folder nor the archives.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use nix::sys::ptrace::{self, Event, Options};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use crate::project::{Invocation, Recording};
use crate::{Error, Result};

/// The variables that change what a compiler or linker makes. No other is stored.
const VARIABLES: [&str; 7] = [
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "COMPILER_PATH",
    "LIBRARY_PATH",
    "LD_RUN_PATH",
    "SOURCE_DATE_EPOCH",
];

pub struct Recorded {
    pub recording: Recording,
    /// How the build ended, unless it succeeded.
    pub failure: Option<String>,
}

pub fn record(command: &[OsString]) -> Result<Recorded> {
    // The shell stops itself, so that tracing starts before the build does.
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"kill -STOP $$ && exec "$@""#, "ounce record"]).args(command);
    let child = shell.spawn().map_err(|cause| Error::NotRun { program: "sh".into(), cause })?;
    let build = Pid::from_raw(child.id().cast_signed());
    waitpid(build, Some(WaitPidFlag::WUNTRACED))?;
    let events = Options::PTRACE_O_TRACEFORK
        | Options::PTRACE_O_TRACEVFORK
        | Options::PTRACE_O_TRACECLONE
        | Options::PTRACE_O_TRACEEXEC;
    let seized = ptrace::seize(build, events);
    kill(build, if seized.is_ok() { Signal::SIGCONT } else { Signal::SIGKILL })?;
    seized?;

    let mut recording = Recording::default();
    let failure = loop {
        // A process can die while it is stopped, so a failure to resume one is no error.
        let _ = match waitpid(None, Some(WaitPidFlag::__WALL))? {
            WaitStatus::Exited(pid, 0) if pid == build => break None,
            WaitStatus::Exited(pid, code) if pid == build => {
                break Some(format!("exit status {code}"));
            }
            WaitStatus::Signaled(pid, signal, _) if pid == build => break Some(signal.to_string()),
            WaitStatus::PtraceEvent(pid, _, event) if event == Event::PTRACE_EVENT_EXEC as i32 => {
                match tool_in(pid) {
                    // What a tool starts in turn is its own business.
                    Some(invocation) => {
                        recording.invocations.push(invocation);
                        ptrace::detach(pid, None)
                    }
                    None => ptrace::cont(pid, None),
                }
            }
            WaitStatus::PtraceEvent(pid, ..) => ptrace::cont(pid, None),
            WaitStatus::Stopped(pid, signal) => ptrace::cont(pid, signal),
            _ => Ok(()),
        };
    };
    Ok(Recorded { recording, failure })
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
    Some(invocation)
}
