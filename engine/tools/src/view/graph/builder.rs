//! Partitions a function into nodes and scopes, in program order.

use std::collections::HashMap;
use std::ops::Range;

use rewright_ir::{Block, Effects, Inst, Value};

use super::super::comparison::Side;
use super::branches::Branches;
use super::{Edge, EdgeKind, Graph, Marker, Node, Scope, ScopeKind, Text};

pub(super) fn build_graph(side: &Side, is_one_block: bool) -> Graph {
    let lines = side.listing.lines.iter().enumerate().filter_map(|(index, line)| Some((line.value?, index)));
    let mut builder = Builder {
        side,
        lines: lines.collect(),
        graph: Graph::default(),
        open: Vec::new(),
        title: None,
        is_within_node: false,
        has_tables: side.function.insts().any(|inst| side.function[inst].opcode.as_str() == "TRY_TABLE"),
        branches: is_one_block.then(Branches::default),
    };
    let block_nodes: HashMap<Block, BlockNodes> =
        side.function.layout.iter().map(|&block| (block, builder.add_block(block))).collect();
    while !builder.open.is_empty() {
        builder.close_scope();
    }
    match builder.branches.take() {
        Some(branches) => builder.graph.edges = branches.finish_edges(&mut builder.graph.nodes),
        None => {
            for &block in &side.function.layout {
                builder.add_block_edges(block, &block_nodes);
            }
        }
    }
    builder.graph
}

/// The nodes of a block, and the last of them that may throw.
struct BlockNodes {
    nodes: Range<usize>,
    throwing_node: Option<usize>,
}

struct Builder<'s> {
    side: &'s Side<'s>,
    /// Maps each instruction and block to the index of its line in the listing.
    lines: HashMap<Value, usize>,
    graph: Graph,
    /// The indices of the open scopes, innermost last.
    open: Vec<usize>,
    /// The title of the current block and whether it is an EH pad, until its first node is created.
    title: Option<(Text, bool)>,
    /// Whether the next line belongs to the last node.
    is_within_node: bool,
    branches: Option<Branches>,
    /// Whether the function is Machine IR with a `TRY_TABLE`, in which a catch is not a clause of the enclosing
    /// scope.
    has_tables: bool,
}

impl Builder<'_> {
    fn add_block(&mut self, block: Block) -> BlockNodes {
        let function = self.side.function;
        let first = self.graph.nodes.len();
        let mut throwing_node = None;
        if self.branches.is_none() {
            let title = Text {
                text: self.side.listing.labels[&block].clone(),
                ..self.make_text(Value::Block(block))
            };
            self.title = Some((title, function.is_pad(block)));
        }
        self.is_within_node = false;
        let is_code = |&inst: &Inst| {
            !function[inst].is(Effects::DEBUG) && !function[inst].opcode.as_str().ends_with("_LABEL")
        };
        for inst in function.insts_of(block).filter(is_code) {
            if let Some(marker) = self.classify_marker(inst) {
                self.apply_marker(inst, marker);
                continue;
            }
            let node = self.get_or_create_node();
            let line = self.make_text(Value::Inst(inst));
            self.graph.nodes[node].lines.push(line);
            if function[inst].is(Effects::THROWS) {
                throwing_node = Some(node);
            }
            if let Some(branches) = &mut self.branches {
                self.is_within_node = !branches.visit_instruction(node, &function[inst]);
            }
        }
        if self.title.is_some() {
            self.get_or_create_node();
        }
        BlockNodes { nodes: first..self.graph.nodes.len(), throwing_node }
    }

    /// Returns the scope marker that `inst` is. Returns `None` for an unbalanced marker, which can occur between
    /// two stages.
    fn classify_marker(&self, inst: Inst) -> Option<Marker> {
        use ScopeKind::*;
        let innermost = self.open.last().map(|&scope| self.graph.scopes[scope].kind);
        let opcode = self.side.function[inst].opcode.as_str().to_ascii_lowercase();
        Some(match (opcode.as_str(), innermost) {
            ("block", _) => Marker::Open(Block),
            ("loop", _) => Marker::Open(Loop),
            ("if", _) => Marker::Open(If),
            ("try" | "try_table", _) => Marker::Open(Try),
            ("else", Some(If)) => Marker::Clause(Else),
            ("finally", Some(Try | Catch)) => Marker::Clause(Finally),
            (clause, Some(Try | Catch)) if clause.split('_').next() == Some("catch") && !self.has_tables => {
                Marker::Clause(Catch)
            }
            ("delegate", Some(Try)) => Marker::Delegate,
            ("end" | "end_block" | "end_loop" | "end_if" | "end_try" | "end_try_table", Some(_)) => {
                Marker::End
            }
            _ => return None,
        })
    }

    fn apply_marker(&mut self, inst: Inst, marker: Marker) {
        let caption = self.make_text(Value::Inst(inst));
        match marker {
            Marker::Open(ScopeKind::If) => {
                self.get_or_create_node();
            }
            Marker::Open(_) => {}
            Marker::Clause(_) | Marker::End => self.close_scope(),
            Marker::Delegate => {
                let node = self.get_or_create_node();
                let line = self.make_text(Value::Inst(inst));
                self.graph.nodes[node].lines.push(line);
                self.close_scope();
            }
        }
        let next = self.graph.nodes.len();
        if let Some(branches) = &mut self.branches {
            branches.visit_marker(inst, &self.side.function[inst], marker, next);
        }
        if let Marker::Open(kind) | Marker::Clause(kind) = marker {
            self.graph.scopes.push(Scope { caption, kind, nodes: next..next, depth: self.open.len() });
            self.open.push(self.graph.scopes.len() - 1);
        }
        self.is_within_node = false;
    }

    fn close_scope(&mut self) {
        let Some(scope) = self.open.pop() else { return };
        if self.graph.scopes[scope].nodes.start == self.graph.nodes.len() {
            // The current block's title belongs to the node after the scope.
            let title = self.title.take();
            self.is_within_node = false;
            self.get_or_create_node();
            self.title = title;
        }
        self.graph.scopes[scope].nodes.end = self.graph.nodes.len();
    }

    /// Returns the index of the node for the next line, creating the node if necessary.
    fn get_or_create_node(&mut self) -> usize {
        if !std::mem::replace(&mut self.is_within_node, true) {
            let (title, is_pad) = self.title.take().unzip();
            if let Some(branches) = &mut self.branches {
                branches.begin_node(self.graph.nodes.len());
            }
            self.graph.nodes.push(Node { title, lines: Vec::new(), is_pad: is_pad == Some(true) });
        }
        self.graph.nodes.len() - 1
    }

    fn make_text(&self, value: Value) -> Text {
        let Some(&line) = self.lines.get(&value) else { return Text::plain("") };
        let written = self.side.listing.lines[line].text.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        Text {
            text: written,
            status: self.side.statuses[line],
            cause: self.side.get_causes(line).last().copied(),
        }
    }

    fn add_block_edges(&mut self, block: Block, block_nodes: &HashMap<Block, BlockNodes>) {
        let function = self.side.function;
        let BlockNodes { nodes, throwing_node } = &block_nodes[&block];
        let last = nodes.end - 1;
        self.graph.edges.extend((nodes.start..last).map(|from| Edge {
            from,
            to: from + 1,
            kind: EdgeKind::Plain,
        }));
        let is_conditional = function.last(block).is_some_and(|last| {
            function[last].opcode.as_str() == "br" && function[last].blocks().count() == 2
        });
        for (index, to) in function.successors(block).chain(function.blocks[block].unwinds_to).enumerate() {
            let (from, kind) = match index {
                _ if function.is_pad(to) => (throwing_node.unwrap_or(last), EdgeKind::Unwind),
                0 if is_conditional => (last, EdgeKind::True),
                _ if is_conditional => (last, EdgeKind::False),
                _ => (last, EdgeKind::Plain),
            };
            let titled =
                |to: &BlockNodes| to.nodes.clone().find(|&node| self.graph.nodes[node].title.is_some());
            if let Some(to) = block_nodes.get(&to).and_then(titled) {
                self.graph.edges.push(Edge { from, to, kind });
            }
        }
    }
}
