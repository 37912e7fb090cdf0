//! Progress bars and spinners, drawn by indicatif.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::Context;

/// Creates a bar that is hidden until the caller sets its draw target. Dropping the bar erases it.
pub(crate) fn create_bar(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ");
    ProgressBar::hidden().with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Creates a bar that redraws itself periodically on standard error, if that is a terminal.
pub(crate) fn create_spinner(template: &str, context: &Context) -> ProgressBar {
    let bar = create_bar(template);
    // A stream that is a terminal is the process's own.
    if context.stderr.is_terminal {
        bar.set_draw_target(ProgressDrawTarget::stderr());
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}
