//! The hooks through which `test --coverage` and `test --mutate` instrument the commands that tests run in
//! this process.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rewright_driver::{Job, Limits, Output, Pass};
use rewright_ir::Span;
use rewright_rules::program::{Program, Site};

#[derive(Default)]
pub struct TestHooks {
    pub coverage: Option<Mutex<Coverage>>,
    pub mutant: Option<Mutant>,
}

#[derive(Default)]
pub struct Coverage {
    /// Each pass that ran, with the directory that its files' names are relative to.
    pub passes: Vec<(Pass, PathBuf)>,
    pub fired: HashSet<RuleLocation>,
    pub failed: HashSet<RuleLocation>,
}

/// A span in a rule file. The file is identified by a hash of its text, since tests may refer to it by
/// different paths.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RuleLocation {
    file_hash: u64,
    span: Span,
}

/// A mutated text that replaces the rule file whose contents are `original`.
pub struct Mutant {
    /// The canonical path of the rule file. A command that uses `text` is recorded as having read it.
    pub path: PathBuf,
    pub original: Arc<[u8]>,
    pub text: Vec<u8>,
}

/// Limits that suffice for a test, and that a non-terminating mutant reaches quickly.
pub(crate) const TIGHT_LIMITS: Limits =
    Limits { facts: 1_000_000, rounds: 100, growth: 20_000, deadline: None };

impl TestHooks {
    pub fn restrict_limits(&self, limits: &mut Limits) {
        if self.mutant.is_some() {
            limits.facts = limits.facts.min(TIGHT_LIMITS.facts);
            limits.rounds = limits.rounds.min(TIGHT_LIMITS.rounds);
            limits.growth = limits.growth.min(TIGHT_LIMITS.growth);
        }
    }

    pub fn record_coverage(&self, job: &Job, output: &Output, cwd: &Path) {
        let Some(coverage) = &self.coverage else { return };
        let mut coverage = coverage.lock().unwrap_or_else(PoisonError::into_inner);
        for (pass, statistics) in job.passes.iter().zip(&output.tallies) {
            let program = &pass.checked().program;
            let locate = create_locator(&pass.checked().program);
            let fired = statistics.match_counts.iter().filter(|(_, count)| **count > 0);
            coverage.fired.extend(fired.map(|(rule, _)| locate(program.rules[rule].site)));
            coverage.failed.extend(statistics.failed_conditions.iter().map(|&site| locate(site)));
            if !coverage.passes.iter().any(|(recorded, _)| std::ptr::eq(recorded.checked(), pass.checked())) {
                coverage.passes.push((pass.clone(), cwd.into()));
            }
        }
    }

    /// Returns the mutant that replaces a file with `contents`, if any.
    pub fn find_mutant(&self, contents: &[u8]) -> Option<&Mutant> {
        self.mutant.as_ref().filter(|mutant| *mutant.original == *contents)
    }
}

pub fn create_locator(program: &Program) -> impl Fn(Site) -> RuleLocation {
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    let hashes: Vec<u64> = program.sources.iter().map(|source| hasher.hash_one(&source.text)).collect();
    move |site| {
        let location = program.sites[site];
        RuleLocation { file_hash: hashes[location.source as usize], span: location.span }
    }
}
