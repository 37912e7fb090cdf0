//! The register machine that executes bytecode.

mod calls;
mod execute;
mod profile;
mod state;

use rewright_ir::Inst;

use super::memo::Memo;
use super::solver::StratumSolver;
use crate::bytecode::{Bytecode, BytecodeCache};
use crate::context::EvalContext;
use crate::diagnostic::{EvalResult, RuleDiagnostic, SourceLocation};
use crate::program::{Action, DefId, EditKind, RuleId, Site};
use crate::value::Val;
use calls::{Continuation, Frame};
use profile::Profile;
pub use state::MachineState;
pub(crate) use state::ScratchBuffers;

pub struct Machine<'a> {
    pub context: EvalContext<'a>,
    bytecode_cache: &'a BytecodeCache,
    memo: Memo,
    registers: Vec<Val>,
    /// The suspended callers of the running frame.
    callers: Vec<Frame<'a>>,
    /// The first `solver_depth` are active. The others are kept to reuse their allocations.
    solvers: Vec<StratumSolver>,
    solver_depth: usize,
    answer_count: usize,
    /// The number of lattice value changes in the active solvers.
    lattice_change_count: usize,
    scratch: Vec<Val>,
    ticks: u32,
    pub(crate) matches: Vec<Match>,
    pub(crate) edits: Vec<Edit>,
    /// The arguments of all edits, and the bindings of all matches.
    pub(crate) arguments: Vec<Val>,
    /// For each condition of the running rule, whether it has failed.
    pub(crate) failed_conditions: Vec<bool>,
    pub(crate) scratch_buffers: ScratchBuffers,
    pub(crate) profile: Option<Profile>,
}

#[derive(Clone)]
pub(crate) struct Match {
    pub rule: RuleId,
    pub root: Option<Inst>,
    pub bound: std::ops::Range<usize>,
}

#[derive(Clone)]
pub(crate) struct Edit {
    pub kind: EditKind,
    pub site: Site,
    pub arguments: std::ops::Range<usize>,
    /// The index of the match that made the edit, or that first referenced the object that did.
    pub match_index: usize,
    /// The `new` or `declare` that the edit belongs to.
    pub for_object: Option<DefId>,
}

impl Edit {
    #[inline(always)]
    pub fn to_action<'v>(&self, arguments: &'v [Val]) -> Action<Val, &'v [Val]> {
        self.kind.with_operands(&arguments[self.arguments.clone()])
    }
}

/// The number of ticks between checks of the limits.
const LIMIT_CHECK_INTERVAL: u32 = 64;

impl<'a> Machine<'a> {
    /// Calls `definition` with `arguments`. After an error, no incomplete result stays memoised.
    pub fn call_definition(&mut self, definition: DefId, arguments: &[Val]) -> EvalResult<Val> {
        self.run_bytecode(
            self.bytecode_cache.get_call_stub(self.context.pass.program, definition),
            0,
            arguments,
        )
    }

    /// Collects the matches of a rule and their edits.
    #[inline]
    pub(crate) fn match_rule(&mut self, rule: RuleId, root: Option<Inst>) -> EvalResult<()> {
        let bytecode = self.bytecode_cache.get_rule(self.context.pass.program, rule);
        self.run_bytecode(
            bytecode,
            bytecode.root as usize,
            &[root.map(|root| Val::inst(self.context.current_function, root)).into()],
        )
        .map(drop)
    }

    /// Runs the body of `definition` without memoisation: for the edits of a `new` or a `declare`, or a stage's
    /// guard.
    pub(crate) fn run_definition(&mut self, definition: DefId, arguments: &[Val]) -> EvalResult<Val> {
        self.run_bytecode(
            self.bytecode_cache.get_definition(self.context.pass.program, definition),
            0,
            arguments,
        )
    }

    #[inline(always)]
    fn run_bytecode(&mut self, bytecode: &'a Bytecode, first: usize, arguments: &[Val]) -> EvalResult<Val> {
        self.reserve_registers(0, bytecode);
        self.registers[first..first + arguments.len()].copy_from_slice(arguments);
        let mut frame = Frame { bytecode, pc: 0, base: 0, continuation: Continuation::Root };
        self.execute(&mut frame).map_err(|error| self.unwind_with_error(&frame, error))
    }

    /// Discards all frames and solvers, and adds the failing instruction's site to `error`.
    #[cold]
    fn unwind_with_error(&mut self, frame: &Frame<'_>, error: Box<RuleDiagnostic>) -> Box<RuleDiagnostic> {
        self.callers.clear();
        self.solvers.iter_mut().for_each(StratumSolver::clear);
        self.solver_depth = 0;
        self.scratch.clear();
        self.memo.clear(self.context.current_function);
        let has_rule_location =
            error.labels.iter().any(|(location, _)| matches!(location, SourceLocation::Rule(_)));
        if has_rule_location {
            error
        } else {
            error.with_label(SourceLocation::Rule(frame.current_instruction().site), "while evaluating this")
        }
    }

    #[inline]
    fn reserve_registers(&mut self, base: usize, bytecode: &Bytecode) {
        let end = base + bytecode.register_count as usize;
        if self.registers.len() < end {
            self.registers.resize(end * 2, Val::NONE);
        }
    }

    /// Counts one step of an operation that can use unbounded memory or time, and periodically checks the limits.
    #[inline]
    fn count_tick(&mut self, frame: &Frame<'_>) -> EvalResult<()> {
        self.ticks = self.ticks.wrapping_add(1);
        if self.ticks.is_multiple_of(LIMIT_CHECK_INTERVAL) { self.check_limits(frame) } else { Ok(()) }
    }

    #[cold]
    fn check_limits(&mut self, frame: &Frame<'_>) -> EvalResult<()> {
        if let Some(profile) = &mut self.profile {
            profile.take_sample(frame.bytecode.definition, self.context.parse_time);
        }
        if self.context.pass.limits.deadline.is_some_and(|deadline| std::time::Instant::now() >= deadline) {
            return Err(RuleDiagnostic::from_kind(
                rewright_base::ErrorKind::Timeout,
                "the timeout was exceeded",
            ));
        }
        // Each count is weighted by its memory use, so that the limit also bounds memory.
        let solver_size: usize = self
            .solvers
            .iter()
            .map(|solver| solver.saved_registers.len() / 2 + solver.tables.len() * 8)
            .sum();
        let frame_size = self.callers.len() * 4 + frame.base / 2;
        let results =
            self.memo.entries.len() + self.answer_count * 4 + self.lattice_change_count + self.scratch.len();
        self.context.check_memory_limit(
            solver_size + frame_size + results + self.arguments.len() + self.matches.len(),
        )
    }
}
