//! `rewright verify`.

mod comparison;
mod report;
mod solver;

use std::path::{Path, PathBuf};

use rewright_tools::{Blame, parse_output};
use rewright_verify::{CompareOptions, Verdict};

pub(super) use self::comparison::CompareArgs;
use self::solver::SolverArgs;
use crate::execution::Program;
use crate::pipeline::PassArgs;
use crate::{Context, Failure, Status};

/// Translation validation: run a program before and after a change, and look for a difference
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rewright verify -p ./mine.rules a.ll
  rewright verify a.ll a.optimised.ll
  rewright verify a.ll b.ll --function parse --runs 10000
  rewright verify a.ll b.ll --prove

Exit status: 0 if no run differs, 1 if one does, 3 if that could not be decided or, with --prove, proved.")]
pub struct Args {
    /// The original program; with `-p`, the input of the passes
    before: PathBuf,
    /// The transformed program
    #[arg(required_unless_present = "passes", conflicts_with = "passes")]
    after: Option<PathBuf>,
    #[command(flatten)]
    passes: PassArgs,
    #[command(flatten)]
    options: VerifyArgs,
}

/// The options that `verify` and `wrap --verify` share.
#[derive(clap::Args)]
pub(super) struct VerifyArgs {
    #[command(flatten)]
    pub solver: SolverArgs,
    #[command(flatten)]
    compare: CompareArgs,
}

impl VerifyArgs {
    pub fn to_options(&self, context: &Context) -> Result<CompareOptions, Failure> {
        Ok(CompareOptions { solver: self.solver.find_solver(context)?, ..self.compare.to_options() })
    }
}

/// The result of [`verify_passes`], which has already been reported.
pub(super) struct Outcome {
    pub status: Status,
    /// A sentence for every change that could not be checked.
    pub unchecked_changes: Vec<String>,
}

impl Outcome {
    pub fn is_inconclusive(&self) -> bool {
        self.status == report::INCONCLUSIVE
    }
}

pub fn run(args: Args, context: &mut Context) -> Result<Status, Failure> {
    let options = args.options.to_options(context)?;
    let must_prove = args.options.solver.prove;
    let Some(after) = &args.after else {
        return Ok(verify_passes(&args.before, &args.passes, options, must_prove, context)?.status);
    };
    // Both files are loaded, so that the errors of both are reported.
    let [before, after] = [&args.before, after]
        .map(|path| Program::load(path, context).map_err(|failure| failure.report(context)));
    let before = before?;
    let after = after?;
    let comparison_report = comparison::compare_programs([&before, &after], &options, context)?;
    report::report_comparison(&comparison_report, &after, &options, must_prove, context)
}

/// Compares the module in the file `input` with the result of `passes` on it.
pub(super) fn verify_passes(
    input: &Path,
    passes: &PassArgs,
    mut options: CompareOptions,
    must_prove: bool,
    context: &mut Context,
) -> Result<Outcome, Failure> {
    let loaded = passes.load_job(input, context)?;
    let before = Program::from_job(&loaded, context)?;
    let shared = context.shared.clone();
    let output = shared.engine.run(&loaded.job);
    loaded.report_output(&output, false, context);
    let Some(module) = parse_output(&*before.module, &output) else { return Err(Status::Finding.into()) };
    let after = Program { name: format!("{} after the passes", loaded.name).into(), module };

    let comparison_report = comparison::compare_programs([&before, &after], &options, context)?;
    let status = report::report_comparison(&comparison_report, &after, &options, must_prove, context)?;
    if let Verdict::Differs(difference) = &comparison_report.verdict {
        // A difference that testing found is reproduced faster without the solver.
        if !difference.is_solved {
            options.solver = None;
        }
        let engine = &shared.engine;
        let job = &loaded.job;
        let search =
            Blame { engine, job, before: &*before.module, after: &*after.module, difference, options };
        context.report_diagnostics(&search.find_responsible_rule(&output), &loaded.collect_sources());
    }
    Ok(Outcome { status, unchecked_changes: report::list_unchecked_changes(&comparison_report, &after) })
}
