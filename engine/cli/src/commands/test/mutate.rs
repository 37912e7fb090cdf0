//! `rewright test --mutate`: mutation testing. Each mutant drops one condition of a rule file, and is killed
//! if a test fails.

use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rewright_base::text::get_line_number;
use rewright_base::words::format_count;
use rewright_ir::{Diagnostic, Severity};
use rewright_lit::{Runner, Test, Verdict, describe_io_error};

use super::{Args, abbreviate_condition, coverage};
use crate::test_hooks::{Mutant, TestHooks};
use crate::{Context, Failure, Shared, Status, interrupt};

pub fn run(file: &Path, args: &Args, tests: &[Test], context: &mut Context) -> Result<Status, Failure> {
    let original = context.read_input(file)?.bytes;
    let path = context.cwd.join(file).canonicalize();
    let path = path.map_err(|error| {
        Failure::Usage(format!("cannot mutate `{}`: {}", file.display(), describe_io_error(&error)))
    })?;
    // A bare name without the extension would be resolved as a shipped pass.
    let is_rule_file = file.extension().is_some_and(|extension| extension == "rules");
    let name = if is_rule_file { file.to_owned() } else { Path::new(".").join(file) }.display().to_string();
    let pass = coverage::load_valid_pass(&name, context)?;
    let source = &pass.checked().program.sources[0];
    let target = MutationTarget { path, original: original.into() };
    let (mut tests, slowest) = target.find_dependent_tests(&name, args, tests, context)?;

    let mut caught = 0usize;
    let mut missed = 0;
    let mut skipped = 0;
    for condition in rewright_grammar::find_conditions(&source.tree) {
        let shared = target.create_engine_with(drop_condition(&target.original, condition.range()));
        if !passes_type_check(&name, &shared, context) {
            skipped += 1;
            continue;
        }
        let mut runner = create_mutant_runner(args, shared, context);
        runner.settings.timeout.get_or_insert(Duration::from_secs(5) + 10 * slowest);
        if is_mutant_killed(&runner, &mut tests) {
            caught += 1;
        } else {
            missed += 1;
            let line = get_line_number(&source.text, condition.start as usize);
            context.print(&format!(
                "{name}:{line}: no test misses: {}\n",
                abbreviate_condition(&source.text[condition.range()])
            ))?;
        }
    }
    let dropped = caught + missed;
    let tests = format_count(tests.len(), "test");
    let percent = (100 * caught).checked_div(dropped).unwrap_or(100);
    context.print(&format!(
        "{caught} of {dropped} dropped conditions caught ({percent}%) by {tests}; \
         {skipped} more cannot be dropped, as the rest would not type-check\n"
    ))?;
    Ok(Status::success_if(percent >= args.min_caught.into()))
}

struct MutationTarget {
    path: PathBuf,
    original: Arc<[u8]>,
}

impl MutationTarget {
    /// Returns a new engine in which the rule file has the contents `text`.
    fn create_engine_with(&self, text: Vec<u8>) -> Arc<Shared> {
        let mutant = Some(Mutant { path: self.path.clone(), original: self.original.clone(), text });
        Arc::new(Shared { test_hooks: TestHooks { mutant, coverage: None }, ..Shared::default() })
    }

    /// Returns the `tests` that read the unmodified file and pass, the fastest first, and the duration of the
    /// slowest.
    fn find_dependent_tests(
        &self,
        name: &str,
        args: &Args,
        tests: &[Test],
        context: &mut Context,
    ) -> Result<(Vec<Test>, Duration), Failure> {
        let outcomes = create_mutant_runner(args, self.create_engine_with(self.original.to_vec()), context)
            .run_tests(tests);
        let mut users: Vec<_> = tests
            .iter()
            .zip(outcomes)
            .filter(|(_, outcome)| outcome.files_read.contains(&self.path))
            .collect();
        for (test, _) in users.iter().filter(|(_, outcome)| outcome.verdict.is_failure()) {
            context.print_message(
                Severity::Warning,
                &format!("`{}` is skipped: it fails before any condition is dropped", test.name),
            );
        }
        users.retain(|(_, outcome)| outcome.verdict == Verdict::Pass);
        users.sort_by_key(|(_, outcome)| outcome.elapsed);
        let (_, slowest) =
            users.last().ok_or_else(|| Failure::Error(format!("no passing test uses `{name}`")))?;
        Ok((users.iter().map(|&(test, _)| test.clone()).collect(), slowest.elapsed))
    }
}

/// Returns `text` with the range `condition` replaced by `true`. Line numbers are preserved.
fn drop_condition(text: &[u8], condition: Range<usize>) -> Vec<u8> {
    let line_ends: Vec<u8> = text[condition.clone()].iter().copied().filter(|&byte| byte == b'\n').collect();
    [&text[..condition.start], b" true ", &line_ends, &text[condition.end..]].concat()
}

/// Returns whether the pass `name` has no errors in the engine of `shared`.
fn passes_type_check(name: &str, shared: &Arc<Shared>, context: &mut Context) -> bool {
    let outer = std::mem::replace(&mut context.shared, shared.clone());
    let pass = shared.engine.pass(name, context);
    context.shared = outer;
    pass.is_ok_and(|pass| !pass.diagnostics().iter().any(Diagnostic::is_error))
}

fn create_mutant_runner(args: &Args, shared: Arc<Shared>, context: &Context) -> Runner {
    let mut runner = args.create_runner(shared, context);
    runner.settings.warns_of_no_change = false;
    runner.settings.keeps_scratch = false;
    runner
}

/// Returns whether one of `tests` fails. That test is the likeliest to kill the next mutant, so it is moved
/// to the front.
fn is_mutant_killed(runner: &Runner, tests: &mut [Test]) -> bool {
    let mut passed = 0;
    runner.run_each(tests, |_, outcome| {
        interrupt::block_if_terminating();
        if outcome.verdict.is_failure() {
            return ControlFlow::Break(());
        }
        passed += 1;
        ControlFlow::Continue(())
    });
    let Some(tried) = tests.get_mut(..=passed) else { return false };
    tried.rotate_right(1);
    true
}
