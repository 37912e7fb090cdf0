//! The control-flow graph of one side of a comparison.
//!
//! A node is a basic block, or the part of one between two markers of structured control flow such as `TRY` and
//! `END_TRY`. Nodes are in program order, so a scope is a range of nodes.

mod branches;
mod builder;

use std::ops::Range;

use rewright_base::words::format_count;
use rewright_driver::RuleSite;

use super::comparison::{LineStatus, Side};

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// The scopes in preorder. Each contains at least one node.
    pub scopes: Vec<Scope>,
}

#[derive(Default)]
pub(super) struct Node {
    /// The label of the block. Only the first node of a block has a title.
    pub title: Option<Text>,
    pub lines: Vec<Text>,
    pub is_pad: bool,
}

pub(super) struct Text {
    pub text: String,
    pub status: LineStatus,
    pub cause: Option<RuleSite>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    pub kind: EdgeKind,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum EdgeKind {
    Plain,
    True,
    False,
    Unwind,
}

/// A structured control construct, or one of its clauses.
pub(super) struct Scope {
    pub caption: Text,
    pub kind: ScopeKind,
    pub nodes: Range<usize>,
    /// The number of enclosing scopes.
    pub depth: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ScopeKind {
    Block,
    Loop,
    If,
    Else,
    Try,
    Catch,
    Finally,
}

impl ScopeKind {
    pub fn css_class(self) -> &'static str {
        ["block", "loop", "if", "else", "try", "catch", "finally"][self as usize]
    }
}

/// The effect of an instruction on the nesting of scopes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Marker {
    Open(ScopeKind),
    Clause(ScopeKind),
    End,
    Delegate,
}

/// The maximum number of lines in a node. The last line has priority, then the changed lines, then the earliest.
const MAX_NODE_LINES: usize = 12;

impl Graph {
    /// Builds the graph of `side`. `is_one_block` is set for `wat`, where branches name constructs instead of
    /// blocks.
    pub fn from_side(side: &Side, is_one_block: bool) -> Graph {
        let mut graph = builder::build_graph(side, is_one_block);
        graph.edges.sort_unstable();
        graph.edges.dedup();
        graph.nodes.iter_mut().for_each(Node::elide_lines);
        graph
    }

    /// Returns, for each node, the index of the EH pad that it unwinds to.
    pub fn find_unwind_targets(&self) -> Vec<Option<usize>> {
        let mut handlers = vec![None; self.nodes.len()];
        for edge in self.edges.iter().rev().filter(|edge| edge.kind == EdgeKind::Unwind) {
            handlers[edge.from] = Some(edge.to);
        }
        handlers
    }
}

impl Text {
    fn plain(text: impl Into<String>) -> Text {
        Text { text: text.into(), status: LineStatus::Same, cause: None }
    }
}

impl Node {
    fn elide_lines(&mut self) {
        let count = self.lines.len();
        if count <= MAX_NODE_LINES {
            return;
        }
        let mut kept: Vec<usize> = (0..count).collect();
        kept.sort_by_key(|&index| (index + 1 != count, self.lines[index].status == LineStatus::Same));
        kept.truncate(MAX_NODE_LINES - 1);
        let mut skipped = 0;
        for (index, line) in std::mem::take(&mut self.lines).into_iter().enumerate() {
            if !kept.contains(&index) {
                skipped += 1;
                continue;
            }
            if skipped > 0 {
                self.lines.push(Text::plain(format!(
                    "… {}",
                    format_count(std::mem::take(&mut skipped), "more line")
                )));
            }
            self.lines.push(line);
        }
    }
}
