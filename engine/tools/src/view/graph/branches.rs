//! Computes the control-flow edges of a `wat` function, in which a branch names a construct and usually targets its
//! end.

use rewright_ir::{Effects, Inst, InstData, Value};

use super::{Edge, EdgeKind, Marker, Node, ScopeKind, Text};

/// The source node and kind of an edge whose target is not yet known.
type PendingEdge = (usize, EdgeKind);

#[derive(Default)]
pub(super) struct Branches {
    edges: Vec<Edge>,
    /// The edges that fall through to the next node.
    fallthrough: Vec<PendingEdge>,
    returning: Vec<PendingEdge>,
    open: Vec<Construct>,
}

struct Construct {
    opener: Inst,
    /// The kind of the current clause.
    kind: ScopeKind,
    first_node: usize,
    /// The edges to the end of the construct.
    exits: Vec<PendingEdge>,
    /// The edges to its clauses: the false edge of an `if`, or the unwind edges of the body of a `try`.
    clause_edges: Vec<PendingEdge>,
    /// The unwind edges of its catch clauses, which go to a `finally`.
    rethrown: Vec<PendingEdge>,
    /// The catch targets of a `try_table`.
    catch_targets: Vec<Value>,
}

impl Branches {
    pub fn begin_node(&mut self, node: usize) {
        self.edges.extend(self.fallthrough.drain(..).map(|(from, kind)| Edge { from, to: node, kind }));
        self.fallthrough.push((node, EdgeKind::Plain));
    }

    /// Returns whether the instruction ends its node.
    pub fn visit_instruction(&mut self, node: usize, data: &InstData) -> bool {
        if data.is(Effects::THROWS) {
            self.route_unwind_edges(vec![(node, EdgeKind::Unwind)], self.open.len());
        }
        if data.is(Effects::BARRIER) {
            self.fallthrough.clear();
        }
        let targets = if data.is(Effects::THROWS) { Vec::new() } else { collect_labels(data) };
        for &label in &targets {
            self.add_branch((node, EdgeKind::Plain), label);
        }
        data.is(Effects::BARRIER) || !targets.is_empty()
    }

    /// Updates the open constructs for `marker`. `next` is the index of the node that will follow it.
    pub fn visit_marker(&mut self, inst: Inst, data: &InstData, marker: Marker, next: usize) {
        if let Marker::Open(kind) = marker {
            let mut diverted = Vec::new();
            if kind == ScopeKind::If {
                self.fallthrough = vec![(next - 1, EdgeKind::True)];
                diverted = vec![(next - 1, EdgeKind::False)];
            }
            self.open.push(Construct {
                opener: inst,
                kind,
                first_node: next,
                exits: Vec::new(),
                clause_edges: diverted,
                rethrown: Vec::new(),
                catch_targets: collect_labels(data),
            });
            return;
        }
        let Some(mut construct) = self.open.pop() else { return };
        construct.exits.append(&mut self.fallthrough);
        match marker {
            Marker::Clause(kind) => {
                self.fallthrough.extend(&construct.clause_edges);
                if kind == ScopeKind::Finally {
                    self.fallthrough.append(&mut construct.exits);
                    self.fallthrough.append(&mut construct.rethrown);
                } else if kind == ScopeKind::Else || data.opcode.as_str() == "catch_all" {
                    construct.clause_edges.clear();
                }
                self.open.push(Construct { kind, ..construct });
            }
            _ if construct.kind == ScopeKind::If => {
                self.fallthrough = [construct.exits, construct.clause_edges].concat()
            }
            _ => {
                self.fallthrough = construct.exits;
                for &label in &construct.catch_targets {
                    for &thrown in &construct.clause_edges {
                        self.add_branch(thrown, label);
                    }
                }
                let depth = match collect_labels(data).first() {
                    Some(&label) => self.find_construct(label).map_or(0, |target| target + 1),
                    None => self.open.len(),
                };
                self.route_unwind_edges([construct.clause_edges, construct.rethrown].concat(), depth);
            }
        }
    }

    /// Returns the edges. Appends a node for the end of the function to `nodes` if an edge needs it.
    pub fn finish_edges(mut self, nodes: &mut Vec<Node>) -> Vec<Edge> {
        if nodes.is_empty()
            || !self.returning.is_empty()
            || self.fallthrough.iter().any(|&(from, _)| from + 1 != nodes.len())
        {
            self.fallthrough.append(&mut self.returning);
            self.begin_node(nodes.len());
            nodes.push(Node { title: Some(Text::plain("end of function")), ..Node::default() });
        }
        self.edges
    }

    fn add_branch(&mut self, (from, kind): PendingEdge, label: Value) {
        match self.find_construct(label).map(|target| &mut self.open[target]) {
            Some(target) if target.kind == ScopeKind::Loop => {
                self.edges.push(Edge { from, to: target.first_node, kind })
            }
            Some(target) => target.exits.push((from, kind)),
            None => self.returning.push((from, kind)),
        }
    }

    /// Routes the `thrown` edges to the innermost `try` among the outermost `depth` open constructs.
    fn route_unwind_edges(&mut self, mut thrown: Vec<PendingEdge>, depth: usize) {
        let is_try = |construct: &&mut Construct| matches!(construct.kind, ScopeKind::Try | ScopeKind::Catch);
        if let Some(handler) = self.open[..depth].iter_mut().rfind(is_try) {
            let list = if handler.kind == ScopeKind::Try {
                &mut handler.clause_edges
            } else {
                &mut handler.rethrown
            };
            list.append(&mut thrown);
            list.dedup();
        }
    }

    /// Returns the index in `open` of the construct that `label` names, or `None` for the function's own label.
    fn find_construct(&self, label: Value) -> Option<usize> {
        self.open.iter().rposition(|construct| Value::Inst(construct.opener) == label)
    }
}

fn collect_labels(data: &InstData) -> Vec<Value> {
    data.operands
        .iter()
        .copied()
        .filter(|operand| matches!(operand, Value::Inst(_) | Value::Block(_)))
        .collect()
}
