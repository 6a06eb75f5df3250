//! Runs any build under ptrace, and notes each compiler, archiver and linker that it starts.
//!
//! Wrappers on PATH would miss a compiler that is named by its full path, and clang's own log
//! has neither the working folder nor the archives.

mod generated;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use generated::Generated;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use rustc_hash::{FxHashMap, FxHashSet};
use safeptrace::{Event, ExitStatus, Options, Pid, Running, Wait};

use crate::project::objects::Contents;
use crate::project::{CompileStep, Invocation, Recording, holds_code, steps_of};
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

    let mut notes = Notes::new();
    let status = loop {
        let (process, event) = match safeptrace::wait_all() {
            Ok(Some(Wait::Exited(pid, status))) if pid == build => break status,
            Ok(Some(Wait::Stopped(process, event))) => (process, event),
            Ok(Some(Wait::Exited(..))) | Err(safeptrace::Error::Died(_)) => continue,
            Ok(None) => return Err(untraceable(&"the build is gone")),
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

/// The tools that have run. Each is stopped as it starts and ends, so its files hold still.
struct Notes {
    /// Each with whether it failed.
    tools: Vec<(Invocation, bool)>,
    /// The place in `tools` of each running one, and what it will write.
    running: FxHashMap<Pid, (usize, Vec<PathBuf>)>,
    /// The outputs of known steps, with the contents of those that were compiled.
    made: FxHashMap<PathBuf, Option<Contents>>,
    digests: FxHashSet<u64>,
    generated: Generated,
}

impl Notes {
    fn new() -> Self {
        let (tools, running, made, digests) = Default::default();
        Self { tools, running, made, digests, generated: Generated::new() }
    }

    fn start(&mut self, pid: Pid, mut invocation: Invocation) {
        let Some((compiles, link)) = invocation.role().map(|role| steps_of(&invocation, role))
        else {
            return;
        };
        let mut read: Vec<_> = compiles.iter().map(CompileStep::source_path).collect();
        if let Some(link) = link {
            // An archiver may add to a copy.
            let archive = (!link.makes_binary()).then_some(&link.output);
            for path in link.inputs.iter().chain(archive) {
                let made = self.made.get(path);
                if made != Some(&None)
                    && let Some(contents) = holds_code(path).then(|| Contents::of(path)).flatten()
                    && made.and_then(Option::as_ref) != Some(&contents)
                    && contents.digests().iter().any(|digest| self.digests.contains(digest))
                {
                    invocation.contents.insert(path.clone(), contents);
                }
            }
            self.made.insert(link.output, None);
            read.extend(link.inputs);
        }
        self.generated.note(&mut invocation, read);
        let outputs = compiles.into_iter().map(|step| step.output).collect();
        self.running.insert(pid, (self.tools.len(), outputs));
        self.tools.push((invocation, false));
    }

    fn end(&mut self, pid: Pid, has_succeeded: bool) {
        let Some((index, outputs)) = self.running.remove(&pid) else { return };
        let (invocation, has_failed) = &mut self.tools[index];
        *has_failed = !has_succeeded;
        for output in outputs.into_iter().filter(|_| has_succeeded) {
            let Some(contents) = Contents::of(&output) else { continue };
            self.digests.extend(contents.digests());
            self.made.insert(output.clone(), Some(contents.clone()));
            invocation.contents.insert(output, contents);
        }
    }

    /// A tool that failed was a probe, unless it may be the link that overflowed and ended the build.
    fn finish(self, has_build_failed: bool) -> Recording {
        let last = self.tools.len().saturating_sub(1);
        let names_script = |word: &String| {
            word.split(',').any(|one| {
                one.starts_with("-T") || one.starts_with("--script") || one.ends_with(".ld")
            })
        };
        let kept = self.tools.into_iter().enumerate().filter(|(index, (tool, has_failed))| {
            !has_failed
                || has_build_failed && (*index == last || tool.arguments.iter().any(names_script))
        });
        let mut invocations: Vec<_> = kept.map(|(_, (tool, _))| tool).collect();
        Recording {
            copies: self.generated.lost(&mut invocations),
            invocations,
            ..Recording::default()
        }
    }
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
