//! Differential tests of the bytecode machine against a reference interpreter, on random control-flow graphs.
//!
//! The reference interpreter is the tree walker with naive fixpoint iteration: it starts from the bottom element,
//! or from the top for a `greatest` relation, and evaluates every call again until no result changes.

mod test_host;

use std::collections::HashMap;
use std::hash::BuildHasher;

use proptest::prelude::{ProptestConfig, any, proptest};
use proptest::test_runner::RngSeed;

use super::query::enumerate_values;
use super::tree_walker::{CallEvaluator, Effect, Environment, TreeWalker};
use crate::context::EvalContext;
use crate::eval::Machine;
use crate::program::{Body, DefId, Stage, Strategy};
use crate::value::{Val, ValKind};
use crate::{EvalResult, Ty};
use test_host::{TestHost, generate_function};

const RELATIONS: &str = include_str!("relations.rules");
const REWRITES: &str = include_str!("rewrites.rules");

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn relations_match_reference_fixpoints(text in generate_function(), shuffle in any::<u64>()) {
        compare_relations(&TestHost::new(RELATIONS, &text), shuffle);
    }

    #[test]
    fn stacks_match_vec_model(text in generate_function()) {
        compare_stacks(&TestHost::new(RELATIONS, &text));
    }

    #[test]
    fn repeat_matches_round_by_round_execution(text in generate_function()) {
        compare_repeats(&TestHost::new(REWRITES, &text));
    }
}

fn compare_relations(host: &TestHost, shuffle: u64) {
    let mut fast = host.create_run();
    let mut slow = host.create_run();
    let mut reference = ReferenceInterpreter {
        machine: slow.machine_mut(),
        solved: HashMap::new(),
        active_strata: Vec::new(),
    };
    let mut calls = enumerate_calls(reference.context_mut());
    // The machine's memo table depends on the order of the calls. Its results must not.
    calls.sort_by_cached_key(|call| rustc_hash::FxBuildHasher.hash_one((shuffle, call)));
    for (id, arguments) in calls {
        let definition = &host.program.definitions[id];
        let machine = fast.machine_mut();
        let actual = machine.call_definition(id, &arguments).unwrap();
        let expected = reference.call_definition(id, &arguments).unwrap();
        let shown = |context: &mut EvalContext<'_>, value| {
            let is_set = matches!(definition.body, Body::Yields(_));
            let values = if is_set { context.heap.get_items(value).to_vec() } else { vec![value] };
            let mut shown: Vec<String> =
                values.into_iter().map(|value| context.format_value(value)).collect();
            shown.sort();
            shown
        };
        let name = &definition.name;
        assert_eq!(
            shown(&mut machine.context, actual),
            shown(reference.context_mut(), expected),
            "{name}{arguments:?}"
        );
        assert!(!name.starts_with("law_") || actual == Val::TRUE, "{name}{arguments:?}");
    }
}

fn enumerate_calls(context: &mut EvalContext<'_>) -> Vec<Call> {
    let mut calls = Vec::new();
    for (id, definition) in &context.pass.program.definitions {
        if matches!(definition.body, Body::Stack { .. }) {
            continue;
        }
        let mut tuples = vec![Vec::new()];
        for (_, ty) in &definition.params {
            let values = enumerate_values(context, ty).unwrap();
            let longer = |tuple: Vec<Val>| values.iter().map(move |&value| [&tuple[..], &[value]].concat());
            tuples = tuples.into_iter().flat_map(longer).collect();
        }
        calls.extend(tuples.into_iter().map(|tuple| (id, tuple)));
    }
    calls
}

fn compare_stacks(host: &TestHost) {
    let mut run = host.create_run();
    let machine = run.machine_mut();
    for (id, definition) in &host.program.definitions {
        let Body::Stack { backward, inst, steps, .. } = &definition.body else { continue };
        let ValKind::Stack(number) = machine.call_definition(id, &[]).unwrap().kind() else {
            panic!("expected a stack")
        };
        let mut insts = enumerate_values(&mut machine.context, &Ty::Inst).unwrap();
        let mut vec = Vec::new();
        if *backward {
            insts.reverse();
        }
        for at in insts {
            let Some((_, here)) = at.as_inst() else { panic!("expected an instruction") };
            let stack = &machine.context.heap.stacks[number as usize];
            assert!(stack.iter_entries(here).eq(vec.iter().rev().copied()));
            assert_eq!(stack.get_height(here) as usize, vec.len());
            for entry in (0..4).map(Val::int) {
                let depth =
                    vec.iter().rev().zip(0..).find(|(element, _)| **element == entry).map(|(_, depth)| depth);
                assert_eq!(stack.find_depth(here, entry), depth);
            }
            let mut walker = TreeWalker { calls: machine, state: Environment::default() };
            walker.state.set(*inst, at);
            let walked = walker.run_statements(steps, &mut |_, effect| {
                match effect {
                    Effect::Push(Some(entry)) => vec.push(entry),
                    _ => assert!(vec.pop().is_some()),
                }
                Ok(())
            });
            walked.unwrap();
        }
    }
}

fn compare_repeats(host: &TestHost) {
    for (stage, may_rescan) in host.program.stages.iter().flat_map(|stage| [(stage, false), (stage, true)]) {
        let mut repeated = host.create_run();
        let mut stepped = host.create_run();
        repeated.may_rescan = may_rescan;
        repeated.run_stage(stage).unwrap();
        let once = Stage { repeat: false, ..stage.clone() };
        while stepped.run_stage(&once).unwrap() {}
        assert_eq!(host.print_function(&mut repeated), host.print_function(&mut stepped), "{}", stage.name);
        assert_eq!(repeated.statistics.match_counts, stepped.statistics.match_counts, "{}", stage.name);
    }
}

type Call = (DefId, Vec<Val>);

struct ReferenceInterpreter<'m, 'a> {
    machine: &'m mut Machine<'a>,
    solved: HashMap<Call, Val>,
    /// The strata being solved, each with its calls and their current values.
    active_strata: Vec<(Strategy, Vec<(Call, Val)>)>,
}

impl<'a> CallEvaluator<'a> for ReferenceInterpreter<'_, 'a> {
    fn context_mut(&mut self) -> &mut EvalContext<'a> {
        &mut self.machine.context
    }

    fn call_definition(&mut self, id: DefId, arguments: &[Val]) -> EvalResult<Val> {
        let definition = &self.context_mut().pass.program.definitions[id];
        let call = (id, arguments.to_vec());
        if let Some(&value) = self.solved.get(&call) {
            return Ok(value);
        } else if !matches!(definition.strategy, Strategy::Tabled(_)) {
            return self.evaluate_body(&call);
        }
        let start = match definition.body {
            Body::Relation { greatest, .. } => Val::from(greatest),
            _ => definition
                .lattice
                .as_ref()
                .map_or(Val::EMPTY_LIST, |lattice| self.context_mut().heap.import_value(&lattice.bottom)),
        };
        if let Some((_, table)) =
            self.active_strata.last_mut().filter(|(stratum, _)| *stratum == definition.strategy)
        {
            let existing = table.iter().find(|(existing, _)| *existing == call).map(|&(_, value)| value);
            if existing.is_none() {
                table.push((call, start));
            }
            return Ok(existing.unwrap_or(start));
        }
        let level = self.active_strata.len();
        self.active_strata.push((definition.strategy, vec![(call.clone(), start)]));
        loop {
            let before = self.active_strata[level].1.clone();
            for (index, (call, _)) in before.iter().enumerate() {
                self.active_strata[level].1[index].1 = self.evaluate_body(call)?;
            }
            if self.active_strata[level].1 == before {
                self.active_strata.pop();
                self.solved.extend(before);
                return Ok(self.solved[&call]);
            }
        }
    }
}

impl ReferenceInterpreter<'_, '_> {
    /// Evaluates the body of a call once. Sets are sorted, so that equal sets are the same value.
    fn evaluate_body(&mut self, (id, arguments): &Call) -> EvalResult<Val> {
        let body = &self.context_mut().pass.program.definitions[*id].body;
        let mut walker = TreeWalker { calls: self, state: Environment::from_arguments(arguments) };
        match body {
            Body::Function(value) => walker.eval_expr(value),
            Body::Relation { condition, .. } => walker.has_solution(condition).map(Val::from),
            Body::Yields(statements) => {
                let mut elements = Vec::new();
                walker.run_statements(statements, &mut |_, effect| {
                    if let Effect::Yield(element) = effect {
                        elements.push(element);
                    }
                    Ok(())
                })?;
                let context = self.context_mut();
                context.sort_by_key(&mut elements, |&element| element);
                elements.dedup();
                let list = context.heap.alloc_list(&elements);
                Ok(context.heap.canonicalize(list))
            }
            _ => unreachable!("only functions and relations are called"),
        }
    }
}
