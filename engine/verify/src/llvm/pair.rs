//! Implements [`ProgramPair`] for LLVM IR: runs BEFORE, then checks AFTER against its trace.

use std::rc::Rc;

use rewright_interp::llvm::{
    CallTarget, Image, Machine, MachineOptions, Memory, Program, Stop, Tag, get_type_table, is_main,
};
use rewright_interp::{Limit, Limits};
use rewright_ir::{Module, Sym, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::entries::EntryPlan;
use super::globals::{GlobalInfo, classify_globals};
use super::inputs::InputGenerator;
use super::inputs::hints::InputHints;
use super::inputs::values;
use super::nondeterminism::{ChoicePolicy, ChoiceResolver, TracePosition, get_refuted_key};
use super::stubs::call_effects::Callees;
use super::stubs::library;
use super::{RefinementChecker, Run, TraceCursor, Undefinedness, annotations, changes, smt, write_only};
use crate::choices::Choices;
use crate::search::{ProgramPair, ProofResult, RunResult, RunVerdict};
use crate::smt::Session;
use crate::{CompareOptions, Difference, DifferenceKind, Error, Side};

/// AFTER's step limit is this multiple of BEFORE's steps, plus `EXTRA_STEPS`.
const MAX_SLOWDOWN: u64 = 16;
const EXTRA_STEPS: u64 = 100_000;
/// The maximum number of BEFORE's inputs that are tried as the results of its nondeterministic choices.
const MAX_CANDIDATE_INPUTS: usize = 8;

pub(crate) struct LlvmPair<'m> {
    programs: [Program<'m>; 2],
    globals: Rc<[GlobalInfo]>,
    plan: EntryPlan,
    callees: Rc<Callees>,
    limits: Limits,
    /// The most recent entry function, and its hints.
    hints: (Sym, Rc<InputHints>),
    /// The total size of the static allocas of each function of BEFORE that an entry reaches.
    alloca_bytes: FxHashMap<Sym, u64>,
    /// Reused between runs, to avoid reallocating its table of allocations.
    memory: Memory,
    /// The globals with a changed initialiser that AFTER has accessed.
    used_globals: FxHashSet<Tag>,
    /// The entries in which BEFORE has captured a pointer, in violation of its own `captures`.
    capturing_entries: FxHashSet<Sym>,
    /// The choices of the most recent execution, with the keys that it drew.
    last_choices: Choices,
}

/// The inputs that are common to all executions of one test.
pub(crate) struct TestCase<'a> {
    entry: Sym,
    choices: &'a Choices,
    steps: u64,
    pub constants: &'a [u64],
}

impl TestCase<'_> {
    /// Returns whether a solver has shown that there is a difference.
    pub fn is_solver_counterexample(&self) -> bool {
        self.choices.get_override(get_refuted_key()).is_some()
    }
}

/// One run of BEFORE and one of the [`ComparisonTarget`].
pub(super) struct Execution {
    pub verdict: RunVerdict,
    pub steps: u64,
    pub resolver: ChoiceResolver,
    /// The position in the trace that the target reached.
    pub position: TracePosition,
    pub undefinedness: Option<Undefinedness>,
    /// Whether undef tracking may have over-approximated the target's undef bits.
    pub is_undef_widened: bool,
    /// The smallest few integers that BEFORE received.
    pub inputs: Vec<u64>,
    pub violated_metadata: Option<&'static str>,
    has_new_coverage: bool,
}

/// The program that BEFORE is compared with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ComparisonTarget {
    After,
    /// AFTER, with the trace described in text.
    AfterWithTraceText,
    /// BEFORE, with its own allocations at other addresses.
    RelocatedBefore,
}

impl<'m> LlvmPair<'m> {
    pub fn new(
        before: &'m dyn Module,
        after: &'m dyn Module,
        options: &CompareOptions,
    ) -> Result<Self, Error> {
        let modules = [
            (before, get_type_table(before).map_err(Error::Usage)?),
            (after, get_type_table(after).map_err(Error::Usage)?),
        ];
        if modules[0].1.pointer_bits(0) != modules[1].1.pointer_bits(0) {
            return Err(Error::Usage(
                "the two programs are for targets with different sizes of pointer".into(),
            ));
        }
        let image = Rc::new(Image::new(&modules));
        let mut globals = classify_globals(&image, [before, after]);
        changes::mark_referencing_variables(&mut globals, &image, [before, after]);
        write_only::hide_variables(&mut globals, after);
        let mut programs = modules.map(|(module, types)| Program::new(module, types, image.clone(), true));
        library::merge_library_declarations(&mut programs);
        let mut callees = Callees::default();
        for (tag, _) in
            (0..).zip(&image.globals).filter(|(_, global)| options.is_call_ignored(global.name.as_str()))
        {
            for program in &mut programs {
                program.mark_external(tag);
            }
            callees.ignored.insert(tag);
        }
        Ok(LlvmPair {
            plan: EntryPlan::new(&programs, &globals, options)?,
            globals: globals.into(),
            programs,
            callees: Rc::new(callees),
            limits: options.limits,
            hints: (Sym::EMPTY, Rc::default()),
            alloca_bytes: FxHashMap::default(),
            memory: Memory::default(),
            used_globals: FxHashSet::default(),
            capturing_entries: FxHashSet::default(),
            last_choices: Choices::default(),
        })
    }

    pub(super) fn execute_pair(
        &mut self,
        test_case: &TestCase,
        target: ComparisonTarget,
        policy: ChoicePolicy,
    ) -> Result<Execution, Error> {
        let [before, after] = &mut self.programs;
        let entry = test_case.entry;
        let ty = before.module.symbol(entry).map_or(Type::VOID, |symbol| symbol.ty);
        let perturbs = policy.perturbation != 0;
        let keeps_frozen_bits_undef = policy.keeps_frozen_bits_undef;
        let undef_bit_pattern = policy.undef_bit_pattern;
        let checker = RefinementChecker {
            inputs: InputGenerator::new(
                test_case.choices.with_overrides([]),
                self.hints.1.clone(),
                before.image.clone(),
                self.globals.clone(),
            ),
            resolver: ChoiceResolver::new(policy),
            alias_violations: Default::default(),
            callees: self.callees.clone(),
            is_whole_program: is_main(entry, ty),
            events: Vec::new(),
            output: Vec::new(),
            streams: Vec::new(),
            pure_callees: Default::default(),
            description: (target == ComparisonTarget::AfterWithTraceText).then(Vec::new),
            cursor: TraceCursor::default(),
        };
        let limits = Limits { steps: test_case.steps, ..self.limits };
        let options = MachineOptions {
            limits,
            reports_rounding: perturbs,
            keeps_frozen_bits_undef,
            ..MachineOptions::default()
        };
        let mut run = Run(Machine::new(before, std::mem::take(&mut self.memory), options, checker));
        let failure = match run.run_entry(entry).map_err(|stop| *stop) {
            Ok(()) => None,
            Err(Stop::Invalid(error)) => return Err(Error::Invalid(Side::Before, error)),
            Err(Stop::Undefined(_, cause, _)) => Some(RunVerdict::Undefined(cause)),
            Err(stop) => Some(RunVerdict::Inconclusive(run.format_stop(&stop, Type::VOID))),
        };
        let summary = run.get_summary();
        if summary.has_captured_pointer {
            self.capturing_entries.insert(entry);
        }
        let may_capture = summary.has_untracked_pointer && self.capturing_entries.contains(&entry);
        let violated_metadata = run.find_violated_metadata().or(may_capture.then_some("`captures`"));
        let mut steps = summary.steps;
        let mut has_new_coverage = summary.has_new_coverage;
        let (mut memory, mut checker) = run.0.into_parts();
        let inputs = if target == ComparisonTarget::AfterWithTraceText {
            checker.inputs.collect_integers(MAX_CANDIDATE_INPUTS)
        } else {
            Vec::new()
        };
        let mut is_undef_widened = false;
        let verdict = if let Some(verdict) = failure {
            verdict
        } else {
            checker.cursor = TraceCursor { is_after: true, ..TraceCursor::default() };
            checker.resolver.switch_to_after();

            let limits =
                Limits { steps: steps.saturating_mul(MAX_SLOWDOWN).saturating_add(EXTRA_STEPS), ..limits };
            let program = if target == ComparisonTarget::RelocatedBefore { before } else { after };
            let options = MachineOptions {
                limits,
                mirrors_addresses: target == ComparisonTarget::RelocatedBefore,
                reports_rounding: checker.resolver.has_rewrites,
                keeps_frozen_bits_undef: false,
                undef_bit_pattern,
                disables_checks: summary.checks_disabled,
                records_unwinding: checker.description.is_some(),
            };
            let mut run = Run(Machine::new(program, memory, options, checker));
            let verdict = match run.run_entry(entry) {
                Ok(()) => RunVerdict::Same,
                Err(stop) => run.classify_stop(*stop)?,
            };
            let is_changed = |tag: &&Tag| run.get_global(**tag).is_some_and(|global| global.is_changed);
            self.used_globals.extend(run.memory().touched().iter().filter(is_changed));
            let summary = run.get_summary();
            steps += summary.steps;
            has_new_coverage |= summary.has_new_coverage;
            is_undef_widened = summary.is_undef_widened;
            (memory, checker) = run.0.into_parts();
            verdict
        };
        self.memory = memory;
        self.last_choices = checker.inputs.choices;
        let position = (checker.cursor.event_index, checker.cursor.output_offset);
        let undefinedness = checker.cursor.undefinedness;
        Ok(Execution {
            verdict,
            steps,
            resolver: checker.resolver,
            position,
            undefinedness,
            is_undef_widened,
            inputs,
            violated_metadata,
            has_new_coverage,
        })
    }
}

impl ProgramPair for LlvmPair<'_> {
    fn get_entries(&self) -> Vec<Sym> {
        self.plan.entries.clone()
    }

    fn is_internal(&self, entry: Sym) -> bool {
        self.plan.internal.contains(&entry)
    }

    fn is_dead(&self, entry: Sym) -> bool {
        self.plan.dead.contains(&entry)
    }

    fn count_argument_lists(&mut self, entry: Sym) -> Option<u64> {
        values::count_argument_lists(&mut self.programs[0], entry)
    }

    fn run_pair(&mut self, entry: Sym, choices: &mut Choices, steps: u64) -> Result<RunResult, Error> {
        if self.hints.0 != entry {
            self.hints = (
                entry,
                Rc::new(InputHints::collect(
                    &self.programs,
                    &self.globals,
                    &self.plan.references,
                    &mut self.alloca_bytes,
                    entry,
                )?),
            );
            if let Some(difference) = changes::compare_interfaces(&self.programs, entry) {
                return Ok(RunResult {
                    verdict: RunVerdict::Differs(Box::new(difference)),
                    has_new_coverage: false,
                    steps: 0,
                });
            }
        }
        let hints = self.hints.1.clone();
        let test_case = TestCase { entry, choices, steps, constants: &hints.constants };
        let Execution { verdict: first_verdict, mut steps, has_new_coverage, .. } =
            self.execute_pair(&test_case, ComparisonTarget::After, ChoicePolicy::default())?;
        let drawn = std::mem::take(&mut self.last_choices);
        let (verdict, search_steps) = match first_verdict {
            RunVerdict::Differs(_) => self.confirm_difference(&test_case)?,
            other => (other, 0),
        };
        steps += search_steps;
        *choices = drawn;
        Ok(RunResult { verdict, has_new_coverage, steps })
    }

    fn get_coverage(&mut self, entry: Sym) -> (usize, usize) {
        let after = &mut self.programs[1];
        match after.get_call_target(after.image.find_tag(entry).unwrap_or(0)) {
            Ok(CallTarget::Code(code)) => {
                (code.covered.iter().filter(|covered| covered.get()).count(), code.covered.len())
            }
            _ => (0, 0),
        }
    }

    fn collect_unchecked(&mut self) -> Vec<(Sym, String)> {
        let mut unchecked = self.plan.unchecked.clone();
        for name in self.plan.must_reach.clone() {
            let is_used =
                self.programs[1].image.find_tag(name).is_some_and(|tag| self.used_globals.contains(&tag));
            if !is_used && self.get_coverage(name).0 == 0 {
                unchecked.push((name, "it has changed, and no run reached it".into()));
            }
        }
        unchecked
    }

    fn get_indirect_symbols(&self) -> Vec<Sym> {
        self.plan.indirect.clone()
    }

    fn collect_notes(&self, proved: &[Sym]) -> Vec<String> {
        let proved: FxHashSet<&Sym> = proved.iter().collect();
        let unproved: Vec<Sym> =
            self.plan.changed.iter().filter(|name| !proved.contains(name)).copied().collect();
        self.plan
            .notes
            .iter()
            .cloned()
            .chain(annotations::describe_unchecked_changes(&self.programs, &unproved))
            .collect()
    }

    fn prove_refinement(&mut self, entry: Sym, session: &Session) -> Result<ProofResult, String> {
        smt::prove_refinement(&self.programs, entry, session)
    }

    fn find_defined_input(&mut self, entry: Sym, session: &Session) -> Option<Choices> {
        smt::find_defined_input(&self.programs, entry, session)
    }
}

impl Run<'_, '_> {
    /// Returns the name of the alias metadata that this run of BEFORE may have violated.
    fn find_violated_metadata(&self) -> Option<&'static str> {
        let violations = &self.0.environment().alias_violations;
        let is_written = |&tag: &Tag| !self.is_shared(tag) || self.get_initial_contents(tag).is_some();
        violations.violated_metadata.or(violations
            .invariant
            .iter()
            .any(is_written)
            .then_some("invariance metadata"))
    }

    /// Returns the verdict for AFTER stopping with `stop` although BEFORE terminated.
    fn classify_stop(&mut self, stop: Stop) -> Result<RunVerdict, Error> {
        let mut difference = match stop {
            Stop::Interrupted(payload) => {
                *payload.downcast::<Difference>().expect("only a difference interrupts a run")
            }
            Stop::Undefined(kind, cause, notes) => {
                self.checker_mut().cursor.undefinedness = Some(Undefinedness::UndefinedBehaviour);
                let kind = DifferenceKind::UndefinedBehaviour { kind, cause };
                let mut difference = Difference::new(
                    kind,
                    self.checker_mut().describe_expected(),
                    "has undefined behaviour".into(),
                );
                difference.error.notes = notes;
                difference
            }
            Stop::Invalid(error) => return Err(Error::Invalid(Side::After, error)),
            Stop::Limit(Limit::Steps) if self.detect_state_cycle() => {
                let after = "repeats the same state in an infinite loop".into();
                Difference::new(DifferenceKind::NonTermination, self.checker_mut().describe_expected(), after)
            }
            Stop::Limit(Limit::Steps) => return Ok(RunVerdict::from_timeout(MAX_SLOWDOWN)),
            _ => {
                return Ok(RunVerdict::Inconclusive(format!(
                    "{}, in AFTER only",
                    self.format_stop(&stop, Type::VOID)
                )));
            }
        };
        // A leak already has a location: the allocation, not the function that terminated last.
        if difference.error.backtrace.is_empty() {
            difference.error.backtrace = self.get_backtrace();
        }
        difference.trace = self.checker_mut().take_description();
        Ok(RunVerdict::Differs(Box::new(difference)))
    }
}
