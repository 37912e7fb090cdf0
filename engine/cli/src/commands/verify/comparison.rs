//! The options of a comparison, and running one with a progress bar.

use std::time::{Duration, Instant};

use indicatif::ProgressDrawTarget;
use rewright_verify::{CompareOptions, Pattern, Progress, Report};
use rewright_verify::{Error, Side};

use crate::execution::{LimitArgs, Program};
use crate::{Context, Failure, Status, progress};

/// The progress bar appears only after this delay.
const BAR_DELAY: Duration = Duration::from_millis(300);

#[derive(clap::Args)]
pub struct CompareArgs {
    /// Test only this function; may be repeated [default: `main`, and each function that changed]
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// Ignore the calls of the functions whose names match; may be repeated
    #[arg(long, value_name = "GLOB")]
    ignore_calls: Vec<Pattern>,
    /// Runs of each function [default: from 32 to 1000, by the number of functions]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    runs: Option<u32>,
    /// The seed of the generated inputs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    limits: LimitArgs,
}

impl CompareArgs {
    pub fn to_options(&self) -> CompareOptions {
        let limits = self.limits.with_defaults(CompareOptions::default().limits);
        CompareOptions {
            seed: self.seed,
            runs: self.runs,
            functions: self.functions.clone(),
            ignored_calls: self.ignore_calls.clone(),
            limits,
            deadline: None,
            solver: None,
        }
    }
}

pub fn compare_programs(
    [before, after]: [&Program; 2],
    options: &CompareOptions,
    context: &mut Context,
) -> Result<Report, Failure> {
    let bar = progress::create_bar("verifying [{bar:30}] {pos}/{len} {wide_msg}");
    let start = Instant::now();
    let mut advance = |progress: Progress| {
        // A stream that is a terminal is the process's own.
        if context.stderr.is_terminal && bar.is_hidden() && start.elapsed() > BAR_DELAY {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.set_length(progress.total as u64);
        bar.set_position(progress.done as u64);
        bar.set_message(progress.function.as_str().escape_debug().to_string());
    };
    let result = rewright_verify::compare(&*before.module, &*after.module, options, &mut advance);
    bar.finish_and_clear();
    match result {
        Ok(report) => Ok(report),
        Err(Error::Usage(message)) => Err(Failure::Usage(message)),
        Err(Error::Invalid(side, error)) => {
            let program = if side == Side::Before { before } else { after };
            program.report_diagnostic(error, context);
            Err(Failure::Reported(Status::Finding))
        }
    }
}
