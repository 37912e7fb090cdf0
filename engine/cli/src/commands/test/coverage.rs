//! `rewright test --coverage`: rules that never fired, and conditions that never failed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rewright_base::text::get_line_number;
use rewright_driver::Pass;
use rewright_ir::Diagnostic;
use rewright_lit::Test;
use rewright_rules::program::{Cond, Program, Rule, Site};
use rewright_tools::fuzz::is_guard;

use super::{Args, abbreviate_condition, run_tests};
use crate::pipeline::{collect_sources, report_capped, split_pass_names};
use crate::test_hooks::{Coverage, TestHooks, create_locator};
use crate::{Context, Failure, Shared, Status};

pub fn run(args: &Args, tests: &[Test], context: &mut Context) -> Result<Status, Failure> {
    let mut passes = Vec::new();
    for name in &split_pass_names(&args.coverage_of, &context.cwd) {
        passes.push((load_valid_pass(name, context)?, context.cwd.clone()));
    }
    let test_hooks = TestHooks { coverage: Some(Mutex::default()), mutant: None };
    let shared = Arc::new(Shared { test_hooks, ..Shared::default() });
    let status = run_tests(args, &args.create_runner(shared.clone(), context), tests, context, |_, _| ())?;
    let coverage = shared.test_hooks.coverage.as_ref().expect("it was just set");
    let coverage = coverage.lock().unwrap_or_else(PoisonError::into_inner);
    if passes.is_empty() {
        passes = list_persistent_passes(&coverage);
    }
    if passes.is_empty() {
        return Err(Failure::Error("the tests ran no pass, so there is no coverage to report".to_owned()));
    }

    let mut all_fired = true;
    let mut listed = HashSet::new();
    for (pass, directory) in &passes {
        let program = &pass.checked().program;
        let locate = create_locator(&pass.checked().program);
        let mut seen = HashSet::new();
        let rules = program.stages.iter().flat_map(|stage| &stage.rules).map(|&rule| &program.rules[rule]);
        let rules: Vec<&Rule> = rules.filter(|rule| seen.insert(locate(rule.site))).collect();
        // Tests may refer to one file by several paths.
        if listed.insert((pass.name(), rules.iter().map(|rule| locate(rule.site)).collect::<Vec<_>>())) {
            all_fired &= report_pass_coverage(&coverage, pass, &rules, directory, context)?;
        }
    }
    Ok(Status::success_if(status == Status::Success && all_fired))
}

/// Loads the pass `name`, or reports its errors and fails.
pub fn load_valid_pass(name: &str, context: &mut Context) -> Result<Pass, Failure> {
    let shared = context.shared.clone();
    let pass = shared.engine.pass(name, context).map_err(|error| context.report_usage_error(&error, &[]))?;
    if pass.diagnostics().iter().any(Diagnostic::is_error) {
        report_capped(context, pass.diagnostics(), &collect_sources(std::slice::from_ref(&pass)));
        return Err(Failure::Reported(Status::Finding));
    }
    Ok(pass)
}

/// Returns the passes that ran and whose files still exist after the tests, sorted by name.
fn list_persistent_passes(coverage: &Coverage) -> Vec<(Pass, PathBuf)> {
    let file = |pass: &Pass| pass.checked().program.sources[0].name.clone();
    let mut passes = coverage.passes.clone();
    passes.retain(|(pass, directory)| {
        Pass::shipped_path(&file(pass)).is_some() || directory.join(&*file(pass)).exists()
    });
    passes.sort_by_cached_key(|(pass, _)| (pass.name().to_owned(), file(pass)));
    passes
}

/// Returns whether all `rules` fired. The file names of `pass` are relative to `directory`.
fn report_pass_coverage(
    coverage: &Coverage,
    pass: &Pass,
    rules: &[&Rule],
    directory: &Path,
    context: &mut Context,
) -> Result<bool, Failure> {
    let program = &pass.checked().program;
    let locate = create_locator(program);
    let format_site = |site| format_location(program, site, directory, &context.cwd);
    let mut uncovered = String::new();
    let mut fired = 0;
    let mut conditions = 0;
    let mut failed = 0;
    for rule in rules {
        let has_fired = coverage.fired.contains(&locate(rule.site));
        if has_fired {
            fired += 1;
        } else {
            uncovered += &format!("  {}: rule `{}` never fired\n", format_site(rule.site), rule.name);
        }
        for &Cond { site, .. } in rule.conditions.iter().filter(|condition| is_guard(condition)) {
            conditions += 1;
            if coverage.failed.contains(&locate(site)) {
                failed += 1;
            } else if has_fired {
                uncovered += &format!(
                    "  {}: never failed: {}\n",
                    format_site(site),
                    abbreviate_condition(program.get_source_text(site))
                );
            }
        }
    }
    let name = pass.name();
    let rules = rules.len();
    context.print(&format!(
        "{name}: {fired} of {rules} rules fired, {failed} of {conditions} conditions failed\n{uncovered}"
    ))?;
    Ok(fired == rules)
}

fn format_location(program: &Program, site: Site, directory: &Path, cwd: &Path) -> String {
    let location = program.sites[site];
    let source = &program.sources[location.source as usize];
    let line = get_line_number(&source.text, location.span.start as usize);
    let path = directory.join(&*source.name);
    let name = if Pass::shipped_path(&source.name).is_some() {
        Path::new(&*source.name)
    } else {
        path.strip_prefix(cwd).unwrap_or(&path)
    };
    format!("{}:{line}", name.display())
}
