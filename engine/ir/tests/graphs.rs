//! Compares dominators and strongly connected components with their definitions, on random graphs.

use cranelift_entity::EntityRef;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rewright_ir::{Block, Components, ControlFlowGraph, Dominators, Function, Sym};

fn generate_graphs() -> impl Strategy<Value = Vec<Vec<usize>>> {
    (1..12usize).prop_flat_map(|n| prop::collection::vec(prop::collection::vec(0..n, 0..4), n))
}

/// Returns, for each node, whether it is reachable from `starts` without passing through `avoided`.
fn find_reachable(graph: &[Vec<usize>], starts: &[usize], avoided: Option<usize>) -> Vec<bool> {
    let mut seen = vec![false; graph.len()];
    let mut pending = starts.to_vec();
    while let Some(node) = pending.pop() {
        if Some(node) != avoided && !std::mem::replace(&mut seen[node], true) {
            pending.extend(&graph[node]);
        }
    }
    seen
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..Default::default() })]

    #[test]
    fn a_dominator_is_on_every_path(graph in generate_graphs()) {
        let mut function = Function::new(Sym::EMPTY, Default::default());
        for successors in &graph {
            let block = function.blocks.push(Default::default());
            function.blocks[block].successors = Some(successors.iter().copied().map(Block::new).collect());
            function.layout.push(block);
        }
        let dominators = Dominators::new(&function, &ControlFlowGraph::new(&function));
        let reachable = find_reachable(&graph, &[0], None);
        for a in 0..graph.len() {
            for (b, without_a) in find_reachable(&graph, &[0], Some(a)).into_iter().enumerate() {
                prop_assert_eq!(dominators.dominates(Block::new(a), Block::new(b)), reachable[b] && !without_a);
            }
        }
    }

    #[test]
    fn members_of_a_component_reach_each_other(graph in generate_graphs()) {
        let mut components = Components::default();
        let found: Vec<_> = (0..graph.len()).map(|node| components.find_component(node, |from| graph[from].clone())).collect();
        let reach: Vec<_> = graph.iter().map(|successors| find_reachable(&graph, successors, None)).collect();
        for a in 0..graph.len() {
            prop_assert_eq!(found[a].1, reach[a][a]);
            for b in 0..a {
                prop_assert_eq!(found[a].0 == found[b].0, reach[a][b] && reach[b][a]);
            }
        }
    }
}
