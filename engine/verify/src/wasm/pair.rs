//! Runs the functions of two WebAssembly programs with the same choices.

use std::rc::Rc;

use rewright_interp::wasm::code::Code;
use rewright_interp::wasm::environment::{Exec, Stop};
use rewright_interp::wasm::values::get_wat_dialect;
use rewright_ir::{Body, Module, Sym};
use rustc_hash::FxHashMap;

use super::coverage::{BranchTrace, CoverageFeedback};
use super::events::{Action, Trace, compare_traces};
use super::initial_state::InitialStateChanges;
use super::printer::ValueFormatter;
use super::stubs::{STEPS_PER_CALL, Stubs};
use crate::choices::Choices;
use crate::search::{ProgramPair, RunResult, RunVerdict};
use crate::{CompareOptions, Difference, DifferenceKind, Error, Side};

/// AFTER's step limit is this multiple of BEFORE's steps, plus a constant.
pub(super) const MAX_SLOWDOWN: u64 = 10;

/// Two programs of one dialect, whose functions can be called in a stubbed environment.
pub(super) trait Programs: ValueFormatter {
    fn get_code(&mut self, side: Side, body: Body) -> Exec<Rc<Code>>;

    /// Calls `entry` and completes the trace of `stubs`. Returns the number of steps taken.
    fn run_entry(&mut self, side: Side, function: &EntryFunction, stubs: &mut Stubs, steps: u64) -> u64;
}

/// The function under test.
pub(super) struct EntryFunction {
    /// Indexed by [`Side`].
    pub codes: [Rc<Code>; 2],
    pub constants: Vec<u64>,
    /// The step count of BEFORE's longest terminating run.
    max_steps_taken: Option<u64>,
    /// The number of BEFORE's runs that reached a limit.
    timeout_count: u32,
}

/// One program's part of a paired run.
struct Run {
    trace: Trace,
    branch_trace: BranchTrace,
    /// Whether it reached a block that no run had reached.
    has_new_coverage: bool,
    steps: u64,
}

pub(super) struct WasmPair<P> {
    programs: P,
    entries: Vec<Sym>,
    unpaired: Vec<Sym>,
    initial_changes: InitialStateChanges,
    options: CompareOptions,
    bodies: FxHashMap<Sym, [Body; 2]>,
    current: Option<(EntryFunction, CoverageFeedback)>,
    /// For each function, which blocks have been reached in BEFORE and in AFTER.
    reached: FxHashMap<Sym, [Vec<bool>; 2]>,
}

impl<P: Programs> WasmPair<P> {
    /// `find` resolves an element of `options.functions` to the name of a function.
    pub fn new(
        programs: P,
        [before, after]: [&dyn Module; 2],
        initial_changes: InitialStateChanges,
        options: &CompareOptions,
        find: impl Fn(&P, &str) -> Option<Sym>,
    ) -> Result<WasmPair<P>, Error> {
        let by_name: FxHashMap<Sym, Body> = after.bodies().iter().map(|body| (body.name, *body)).collect();
        // The index of an unnamed function shifts when an import is added, but its position among the bodies
        // does not.
        let counterpart = |position: usize, body: &Body| match body.name.as_str().starts_with("func[") {
            true => after.bodies().get(position).copied(),
            false => by_name.get(&body.name).copied(),
        };
        let mut pairs = Vec::new();
        let mut unpaired = Vec::new();
        for (position, body) in before.bodies().iter().enumerate() {
            match counterpart(position, body) {
                Some(counterpart) => pairs.push([*body, counterpart]),
                None if options.functions.is_empty() => unpaired.push(body.name),
                None => {}
            }
        }
        let bodies: FxHashMap<Sym, [Body; 2]> = pairs.iter().map(|pair| (pair[0].name, *pair)).collect();
        let in_both = |name: &str| find(&programs, name).filter(|name| bodies.contains_key(name));

        let named = |name: &String| {
            in_both(name).ok_or_else(|| Error::Usage(format!("`{name}` is not defined in both programs")))
        };
        let mut entries = options.functions.iter().map(named).collect::<Result<Vec<Sym>, Error>>()?;
        if entries.is_empty() {
            let main = in_both("main").or_else(|| in_both("_start"));
            let is_changed =
                |[old, new]: &&[Body; 2]| before.text()[old.span.range()] != after.text()[new.span.range()];
            // A change outside the bodies may affect any of them.
            let all = main.is_none() && !pairs.iter().any(|pair| is_changed(&pair))
                || !initial_changes.notes.is_empty();
            let changed = pairs.iter().filter(|pair| all || is_changed(pair)).map(|pair| pair[0].name);
            entries = main.into_iter().chain(changed.filter(|&name| Some(name) != main)).collect();
        }
        Ok(WasmPair {
            programs,
            entries,
            unpaired,
            initial_changes,
            options: options.clone(),
            bodies,
            current: None,
            reached: FxHashMap::default(),
        })
    }

    fn load_code(&mut self, side: Side, entry: Sym) -> Result<Rc<Code>, Error> {
        self.programs
            .get_code(side, self.bodies[&entry][side as usize])
            .map_err(|stop| convert_load_error(side, *stop))
    }
}

/// Converts `stop`, which prevented a program from loading, to an error.
pub(super) fn convert_load_error(side: Side, stop: Stop) -> Error {
    match stop {
        Stop::Invalid(error) => Error::Invalid(side, error),
        other => Error::Usage(format!("while it is being loaded, the module {other}")),
    }
}

impl<P: Programs> ProgramPair for WasmPair<P> {
    fn get_entries(&self) -> Vec<Sym> {
        self.entries.clone()
    }

    fn collect_unchecked(&mut self) -> Vec<(Sym, String)> {
        self.unpaired.iter().map(|&name| (name, "AFTER has no function of that name".into())).collect()
    }

    fn collect_notes(&self, _proved: &[Sym]) -> Vec<String> {
        self.initial_changes.notes.clone()
    }

    fn run_pair(&mut self, entry: Sym, choices: &mut Choices, steps: u64) -> Result<RunResult, Error> {
        if self.current.as_ref().is_none_or(|(function, _)| function.codes[0].name != entry) {
            let codes = [self.load_code(Side::Before, entry)?, self.load_code(Side::After, entry)?];
            self.current = Some((EntryFunction::new(codes), CoverageFeedback::default()));
        }
        let (function, feedback) = self.current.as_mut().expect("it has just been set");
        if let Some(difference) =
            function.compare_types(&self.programs).or_else(|| self.initial_changes.difference.clone())
        {
            return Ok(RunResult {
                verdict: RunVerdict::Differs(Box::new(difference)),
                has_new_coverage: false,
                steps: 0,
            });
        }
        let steps = function.get_step_limit(steps);
        let reached = self.reached.entry(entry).or_default();
        let mut run = |side: Side, choices: &mut Choices, steps: u64| {
            let name = function.codes[side as usize].name;
            let mut stubs = Stubs::new(
                choices,
                &self.options,
                &function.constants,
                name,
                &mut reached[side as usize],
                steps,
            );
            let taken = self.programs.run_entry(side, function, &mut stubs, steps);
            match stubs.trace.events.last().map(|event| &event.action) {
                Some(Action::Stop(Stop::Invalid(error))) => Err(Error::Invalid(side, error.clone())),
                _ => Ok(Run {
                    trace: stubs.trace,
                    branch_trace: stubs.branch_trace,
                    has_new_coverage: stubs.found_new_block,
                    steps: taken,
                }),
            }
        };
        let before = run(Side::Before, choices, steps)?;
        let is_new = feedback.record_run(&before.branch_trace, choices);
        // AFTER may be slower than BEFORE, but only by a bounded factor.
        let has_reached_limit = before.trace.has_reached_limit();
        let step_limit = if has_reached_limit {
            before.steps
        } else {
            let calls = before.trace.events.len() as u64 * STEPS_PER_CALL;
            before.steps.saturating_add(calls).saturating_mul(MAX_SLOWDOWN).saturating_add(100_000)
        };
        let after = run(Side::After, choices, step_limit)?;
        if has_reached_limit {
            function.timeout_count += 1;
        } else {
            function.max_steps_taken = function.max_steps_taken.max(Some(before.steps));
        }
        let verdict = compare_traces(entry, &before.trace, &after.trace, &self.programs);
        Ok(RunResult { verdict, has_new_coverage: is_new || after.has_new_coverage, steps: before.steps })
    }

    fn suggest_choices(&mut self, entry: Sym) -> Option<Choices> {
        let (function, feedback) = self.current.as_mut()?;
        if function.codes[0].name == entry { feedback.suggest_choices() } else { None }
    }

    fn get_coverage(&mut self, entry: Sym) -> (usize, usize) {
        let blocks = self.load_code(Side::After, entry).map_or(0, |code| code.block_count as usize);
        (
            self.reached.get(&entry).map_or(0, |[_, after]| after.iter().filter(|&&reached| reached).count()),
            blocks,
        )
    }
}

impl EntryFunction {
    fn new(codes: [Rc<Code>; 2]) -> EntryFunction {
        let mut constants: Vec<u64> = codes[0].iter_constants().collect();
        constants.sort_unstable();
        constants.dedup();
        EntryFunction { codes, constants, max_steps_taken: None, timeout_count: 0 }
    }

    fn compare_types(&self, formatter: &dyn ValueFormatter) -> Option<Difference> {
        let [old, new] = &self.codes;
        let (old_params, old_results) = old.ty.signature();
        let (new_params, new_results) = new.ty.signature();
        // A `mir` function that never returns need not declare its result types.
        let has_other_results =
            old_results != new_results && !old_results.is_empty() && !new_results.is_empty();
        let kind = if old_params != new_params {
            DifferenceKind::ParameterTypes { function: formatter.format_symbol(old.name) }
        } else if has_other_results {
            DifferenceKind::ResultTypes { function: formatter.format_symbol(old.name) }
        } else {
            return None;
        };
        let [before, after] =
            [old, new].map(|code| format!("has the type {}", get_wat_dialect().format_type(code.ty)));
        let mut difference = Difference::new(kind, before, after);
        difference.error.backtrace.push(new.get_location(0));
        Some(difference)
    }

    /// Returns the step limit of a run, at most `offered`. Generated memory often causes an infinite loop,
    /// and such runs would exhaust the budget, so after two timeouts the limit is a small multiple of the
    /// longest run.
    fn get_step_limit(&self, offered: u64) -> u64 {
        let (Some(max_steps), 2..) = (self.max_steps_taken, self.timeout_count) else { return offered };
        let limit = max_steps.saturating_mul(4).max(20 * self.codes[0].ops.len() as u64);
        limit.clamp(offered / 50, offered)
    }
}
