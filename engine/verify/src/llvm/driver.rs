//! Calls a program from the environment: its constructors, possibly some functions that modify its state, and
//! the entry function.

use rewright_interp::llvm::{Call, Exec, Liveness, Reg, Stop, stop, unsupported};
use rewright_ir::llvm::semantics::is_reserved_name;
use rewright_ir::{Const, Sym, Type, TypeKind};

use super::Run;
use crate::choices::hash_key;

/// The maximum number of calls before that of the entry function.
const MAX_EARLIER_CALLS: u64 = 3;
/// The number of additional basic blocks that are run to detect a repeated state.
const MAX_CYCLE_SEARCH_BLOCKS: u32 = 1 << 12;

impl Run<'_, '_> {
    /// Runs `entry`. BEFORE records the trace, and AFTER is checked against it.
    pub(super) fn run_entry(&mut self, entry: Sym) -> Exec<()> {
        for constructor in self.register_global_constructors() {
            match self.call_with_stubs(constructor, &[]) {
                Stop::Returned(_) => {}
                stop => return self.handle_termination(stop, Type::VOID),
            }
        }
        for (ordinal, mutator) in (1..).zip(self.choose_earlier_calls()) {
            let (stop, result) = self.call_from_environment(mutator, ordinal)?;
            let has_returned = matches!(stop, Stop::Returned(_));
            self.handle_termination(stop, result)?;
            if !has_returned {
                return Ok(());
            }
        }
        let (mut termination, result) = self.call_from_environment(entry, 0)?;
        while self.checker_mut().is_whole_program
            && matches!(termination, Stop::Returned(_) | Stop::Exited(_))
            && let Some((function, argument)) = self.pop_exit_handler()
        {
            match self.call_with_stubs(function, &[argument]) {
                Stop::Returned(_) => {}
                stop => termination = stop,
            }
        }
        self.handle_termination(termination, result)
    }

    fn choose_earlier_calls(&mut self) -> Vec<Sym> {
        let checker = self.checker_mut();
        let mutators = &checker.inputs.hints.state_mutators;
        let choices = &mut checker.inputs.choices;
        if mutators.is_empty() || checker.is_whole_program {
            return Vec::new();
        }
        let count = choices
            .draw_below(hash_key("earlier calls"), 2 * MAX_EARLIER_CALLS)
            .saturating_sub(MAX_EARLIER_CALLS - 1);
        (0..count)
            .map(|index| {
                mutators
                    [choices.draw_below(hash_key(("earlier call", index)), mutators.len() as u64) as usize]
            })
            .collect()
    }

    /// Returns how the call stopped, and its result type. If `name` is a variable, the result is its address.
    fn call_from_environment(&mut self, name: Sym, ordinal: u32) -> Exec<(Stop, Type)> {
        let ty = self.program().module.symbol(name).map_or(Type::VOID, |symbol| symbol.ty);
        if is_reserved_name(name) {
            return Ok((Stop::Returned(Vec::new()), Type::VOID));
        }
        let address = self.program_mut().evaluate_constant(Const::global(name)).or_else(unsupported)?[0];
        if !matches!(ty.kind(), TypeKind::Function { .. }) {
            self.materialize_object(address.tag)?;
            return Ok((Stop::Returned(vec![address]), Type::PTR));
        }
        let arguments = match self.checker_mut().is_whole_program {
            true => self.make_main_arguments(&[])?,
            false => self.generate_arguments(name, address.tag, ty, ordinal)?,
        };
        Ok((
            self.call_with_stubs(address, &arguments),
            ty.signature().1.first().copied().unwrap_or(Type::VOID),
        ))
    }

    /// Calls `function`, and stubs each call that it makes of a function without a body.
    fn call_with_stubs(&mut self, function: Reg, arguments: &[Reg]) -> Stop {
        let mut stop = self.call_entry(function, arguments);
        while let Stop::Calls(callee, values) = stop {
            let code = self.get_current_code().clone();
            let site = code.get_call_site(self.pc()).expect("the machine stopped at a call");
            stop = match self.stub_call(&code, Call { site, callee, values }) {
                Ok(()) => self.resume(),
                Err(stop) => *stop,
            };
        }
        stop
    }

    /// Records or checks `termination` if it is observable behaviour. Any other stop is returned as an error.
    fn handle_termination(&mut self, termination: Stop, result: Type) -> Exec<()> {
        use Stop::{Aborted, Exited, Jumped, NeverReturns, Returned, Threw};
        match termination {
            Returned(_) | Threw(_) | Jumped(_) | Exited(_) | Aborted(_) | NeverReturns => {
                match self.checker_mut().cursor.is_after {
                    true => self.check_termination(&termination, result),
                    false => self.record_termination(&termination, result),
                }
            }
            _ => stop(termination),
        }
    }

    /// Returns whether a machine that has reached its step limit revisits a state. It runs one basic block at
    /// a time, and uses Brent's cycle detection.
    pub(super) fn detect_state_cycle(&mut self) -> bool {
        let mut saved = None;
        for block in 1..MAX_CYCLE_SEARCH_BLOCKS {
            if !self.step_basic_block() {
                return false;
            }
            let registers = self.hash_registers();
            if saved.is_some_and(|(old, memory)| old == registers && memory == self.hash_memory()) {
                return true;
            }
            if block.is_power_of_two() {
                saved = Some((registers, self.hash_memory()));
            }
        }
        false
    }

    fn hash_registers(&self) -> u64 {
        let live = self.get_live_registers();
        let locations_hash =
            self.iter_program_counters().fold(0, |hash, location| hash_key((hash, location)));
        live.iter().fold(locations_hash, |hash, value| hash_key((hash, value.bits, value.undef)))
    }

    fn hash_memory(&self) -> u64 {
        let words = self
            .memory()
            .allocations()
            .iter()
            .filter(|allocation| allocation.state != Liveness::Released)
            .flat_map(|allocation| &allocation.words);
        words.fold(self.0.environment().cursor.output_offset as u64, |hash, word| {
            hash_key((hash, word.bits, word.undef))
        })
    }
}
