//! Computes the positions of the nodes, scopes and edges of a graph. Units are pixels, and `y` increases downwards.

mod layered;
mod nested;

use super::graph::{Graph, Node, Text};

/// `nodes`, `scopes` and `routes` have the same indices as the graph's nodes, scopes and edges.
pub(super) struct Layout {
    pub width: f64,
    pub height: f64,
    pub nodes: Vec<Rect>,
    pub scopes: Vec<Rect>,
    pub routes: Vec<Route>,
}

#[derive(Clone, Copy, Default, Debug)]
pub(super) struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

pub(super) struct Route {
    /// The SVG path data.
    pub path: String,
    /// The position of a short label near the start of the edge.
    pub label: (f64, f64),
}

pub(super) const MAX_COLUMNS: usize = 52;
pub(super) const LINE_HEIGHT: f64 = 15.0;
pub(super) const PADDING: f64 = 5.0;
/// The width of a character, which the SVG enforces with `textLength`.
pub(super) const CHARACTER_WIDTH: f64 = 6.6;
const MARGIN: f64 = 12.0;

impl Layout {
    /// Lays out structured code in program order, so that its scopes are nested boxes, and other code in layers.
    pub fn from_graph(graph: &Graph) -> Layout {
        if graph.scopes.is_empty() { layered::lay_out(graph) } else { nested::lay_out(graph) }
    }
}

impl Rect {
    pub fn right(self) -> f64 {
        self.x + self.width
    }

    pub fn bottom(self) -> f64 {
        self.y + self.height
    }

    fn from_node(node: &Node) -> Rect {
        let texts = || node.title.iter().chain(&node.lines);
        let height = texts().count().max(1) as f64 * LINE_HEIGHT + 2.0 * PADDING;
        Rect { width: texts().map(measure_text).fold(60.0, f64::max), height, ..Rect::default() }
    }
}

/// Returns the width of `text`, including its diff sign and padding.
fn measure_text(text: &Text) -> f64 {
    (text.text.chars().count().min(MAX_COLUMNS) + 3) as f64 * CHARACTER_WIDTH + 2.0 * PADDING
}

#[cfg(test)]
mod tests {
    use super::super::graph::{Edge, EdgeKind};
    use super::*;

    #[test]
    fn nodes_of_random_graphs_are_disjoint_and_in_bounds() {
        let mut state = 1u64;
        let mut random_below = |bound: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % bound
        };
        for _ in 0..300 {
            let count = 1 + random_below(25);
            let edges = (0..random_below(3 * count)).map(|_| Edge {
                from: random_below(count),
                to: random_below(count),
                kind: EdgeKind::Plain,
            });
            let graph = Graph {
                edges: edges.collect(),
                nodes: (0..count).map(|_| Node::default()).collect(),
                scopes: Vec::new(),
            };
            for layout in [layered::lay_out(&graph), nested::lay_out(&graph)] {
                assert_eq!(layout.routes.len(), graph.edges.len());
                for (index, a) in layout.nodes.iter().enumerate() {
                    assert!(
                        a.x >= 0.0 && a.y >= 0.0 && a.right() <= layout.width && a.bottom() <= layout.height
                    );
                    for b in &layout.nodes[..index] {
                        assert!(
                            a.right() < b.x || b.right() < a.x || a.bottom() < b.y || b.bottom() < a.y,
                            "{a:?} {b:?}"
                        );
                    }
                }
            }
        }
    }
}
