//! Progress displays, which appear only on a terminal and without `NO_COLOR`.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish};

/// indicatif hides it by itself where stderr is no terminal.
pub fn shown(bar: ProgressBar) -> ProgressBar {
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        bar.set_draw_target(ProgressDrawTarget::hidden());
    }
    bar.with_finish(ProgressFinish::AndClear)
}
