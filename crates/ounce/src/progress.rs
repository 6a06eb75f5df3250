//! Progress displays. Escape codes appear only on a terminal and without `NO_COLOR`.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

/// A log is never silent for longer.
const LOG_INTERVAL: Duration = Duration::from_secs(15);

/// What a long command is doing: a line that renews itself on a terminal, and lines in a log.
pub struct Status {
    spinner: ProgressBar,
    /// The log's thread ends when this is dropped.
    _is_running: Sender<()>,
}

impl Status {
    pub fn new(first: &str) -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
        let style = style.expect("the template is valid");
        let spinner = shown(ProgressBar::new_spinner().with_style(style));
        spinner.set_message(first.to_owned());
        spinner.enable_steady_tick(Duration::from_millis(120));
        let ((_is_running, ended), shared) = (mpsc::channel(), spinner.downgrade());
        std::thread::spawn(move || {
            while ended.recv_timeout(LOG_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                shared.upgrade().inspect(log);
            }
        });
        Self { spinner, _is_running }
    }

    pub fn set(&self, message: String) {
        self.spinner.set_message(message);
    }

    pub fn warn(&self, warning: &str) {
        self.spinner.suspend(|| eprintln!("warning: {warning}"));
    }

    /// A result that stays on the screen.
    pub fn tell(&self, line: &str) {
        self.spinner.suspend(|| eprintln!("{line}"));
    }

    /// A log gets the present message at once.
    pub fn log(&self) {
        log(&self.spinner);
    }
}

fn log(spinner: &ProgressBar) {
    if spinner.is_hidden() {
        eprintln!("{} ({} s)", spinner.message(), spinner.elapsed().as_secs());
    }
}

/// indicatif hides it by itself where stderr is no terminal.
pub fn shown(bar: ProgressBar) -> ProgressBar {
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        bar.set_draw_target(ProgressDrawTarget::hidden());
    }
    bar.with_finish(ProgressFinish::AndClear)
}
