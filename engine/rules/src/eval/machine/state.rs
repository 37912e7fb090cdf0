//! The machine state that outlives a machine, to reuse its results or only its allocations.

use std::cell::RefCell;

use rewright_ir::Sym;

use super::{Edit, Machine, Match, Profile};
use crate::bytecode::BytecodeCache;
use crate::context::BuiltinCaches;
use crate::context::bodies::Bodies;
use crate::context::epoch_map::{EpochMap, recycle_map};
use crate::context::heap::Heap;
use crate::context::{DependencyTracker, EvalContext, Objects};
use crate::eval::memo::Memo;
use crate::eval::solver::StratumSolver;
use crate::host::PassContext;
use crate::value::Val;

/// The results and buffers of a machine, without its borrowed pass context.
#[derive(Default)]
pub struct MachineState {
    has_results: bool,
    heap: Heap,
    bodies: Bodies,
    caches: BuiltinCaches,
    memo: Memo,
    solvers: Vec<StratumSolver>,
    value_buffers: [Vec<Val>; 3],
    matches: Vec<Match>,
    edits: Vec<Edit>,
    scratch_buffers: ScratchBuffers,
}

/// Tables that stages and commits borrow.
#[derive(Default)]
pub(crate) struct ScratchBuffers {
    pub tracker: DependencyTracker,
    pub epoch_maps: [EpochMap; 2],
}

thread_local!(static STATE_POOL: RefCell<Vec<MachineState>> = RefCell::default());

impl MachineState {
    /// Returns a state without results, reusing the allocations of earlier functions on this thread.
    pub(crate) fn take_from_pool() -> MachineState {
        STATE_POOL.with_borrow_mut(Vec::pop).unwrap_or_default()
    }

    pub(crate) fn return_to_pool(mut self) {
        // Free the buffers of a very large function instead of pooling them.
        if self.memo.entries.capacity() > 1 << 16 {
            return;
        }
        self.has_results = false;
        self.bodies.clear();
        self.caches.clear_module_caches();
        STATE_POOL.with_borrow_mut(|pool| pool.push(self));
    }
}

impl<'a> Machine<'a> {
    /// Creates a machine for `current_function`, or for summaries if that is `Sym::EMPTY`.
    pub fn new(
        pass: PassContext<'a>,
        bytecode_cache: &'a BytecodeCache,
        current_function: Sym,
        objects: Objects,
        state: MachineState,
    ) -> Machine<'a> {
        let MachineState {
            has_results,
            heap,
            bodies,
            caches,
            memo,
            solvers,
            value_buffers,
            matches,
            edits,
            scratch_buffers,
        } = state;
        let [registers, scratch, arguments] = value_buffers;
        let mut machine = Machine {
            context: EvalContext {
                pass,
                current_function,
                is_changed: false,
                parse_time: std::time::Duration::ZERO,
                heap,
                objects,
                bodies,
                caches,
                fresh_objects: Vec::new(),
                fresh_symbols: Default::default(),
                tracker: None,
                edit_log: None,
            },
            bytecode_cache,
            memo,
            registers,
            callers: Vec::new(),
            solvers,
            solver_depth: 0,
            answer_count: 0,
            lattice_change_count: 0,
            scratch,
            ticks: 0,
            matches,
            edits,
            arguments,
            failed_conditions: Vec::new(),
            scratch_buffers,
            profile: pass.timed.then(Profile::default),
        };
        machine.context.caches.switch_context(pass.context);
        if !has_results {
            machine.clear_caches();
        }
        machine
    }

    pub fn into_state(self) -> MachineState {
        let Machine {
            context: EvalContext { heap, bodies, caches, .. },
            memo,
            solvers,
            matches,
            edits,
            scratch_buffers,
            ..
        } = self;
        let value_buffers = [self.registers, self.scratch, self.arguments];
        MachineState {
            has_results: true,
            heap,
            bodies,
            caches,
            memo,
            solvers,
            value_buffers,
            matches,
            edits,
            scratch_buffers,
        }
    }

    /// Clears every result and edit, which is required after the function has changed.
    pub(crate) fn clear_caches(&mut self) {
        let context = &mut self.context;
        context.heap.clear();
        recycle_map(&mut context.caches.lists);
        recycle_map(&mut context.caches.dominator_regions);
        context.caches.list_owner_filter.fill(0);
        context.fresh_objects.clear();
        context.fresh_symbols.clear();
        self.memo.clear(context.current_function);
        self.answer_count = 0;
        self.matches.clear();
        self.edits.clear();
        self.arguments.clear();
    }
}
