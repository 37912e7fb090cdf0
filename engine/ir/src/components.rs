//! Strongly connected components, by Tarjan's algorithm without recursion.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// The strongly connected components of a graph that is explored on demand.
pub struct Components<N> {
    nodes: FxHashMap<N, NodeState<N>>,
}

#[derive(Clone, Copy)]
enum NodeState<N> {
    /// The node is at this index of the stack of nodes that have no component yet.
    Open(usize),
    Done {
        representative: N,
        cyclic: bool,
    },
}

struct Visit<N> {
    height: usize,
    low_link: usize,
    has_cycle: bool,
    remaining_successors: std::vec::IntoIter<N>,
}

impl<N> Default for Components<N> {
    fn default() -> Self {
        Components { nodes: FxHashMap::default() }
    }
}

impl<N: Copy + Eq + Hash> Components<N> {
    /// Returns the representative of the component of `node`, and whether `node` is on a cycle.
    pub fn find_component(&mut self, node: N, mut successors: impl FnMut(N) -> Vec<N>) -> (N, bool) {
        let mut open: Vec<N> = Vec::new();
        let mut visits: Vec<Visit<N>> = Vec::new();
        let mut next = Some(node);
        loop {
            match next.map(|next| (next, self.nodes.get(&next).copied())) {
                Some((next, None)) => {
                    let height = open.len();
                    self.nodes.insert(next, NodeState::Open(height));
                    open.push(next);
                    visits.push(Visit {
                        height,
                        low_link: height,
                        has_cycle: false,
                        remaining_successors: successors(next).into_iter(),
                    });
                }
                Some((_, Some(NodeState::Open(height)))) => {
                    let visit = visits.last_mut().expect("a node is open only during a visit");
                    visit.low_link = visit.low_link.min(height);
                    visit.has_cycle = true;
                }
                Some((_, Some(NodeState::Done { representative, cyclic }))) if visits.is_empty() => {
                    return (representative, cyclic);
                }
                Some(_) => {}
                None => {
                    let visit = visits.pop().expect("only a visit runs out of successors");
                    if visit.low_link == visit.height {
                        let done =
                            NodeState::Done { representative: open[visit.height], cyclic: visit.has_cycle };
                        self.nodes.extend(open.drain(visit.height..).map(|member| (member, done)));
                    } else if let Some(caller) = visits.last_mut() {
                        caller.low_link = caller.low_link.min(visit.low_link);
                        caller.has_cycle = true;
                    }
                }
            }
            next = visits.last_mut().map_or(Some(node), |visit| visit.remaining_successors.next());
        }
    }
}
