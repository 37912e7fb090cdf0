//! A single-column layout in program order, with scopes as nested boxes. Edges that skip nodes are routed in lanes:
//! forward edges on the right and back edges on the left. Edges with the same kind and target share a lane.

use std::collections::BTreeMap;

use super::super::graph::{Edge, EdgeKind, Graph};
use super::{LINE_HEIGHT, Layout, MARGIN, Rect, Route, measure_text};

const INDENT: f64 = 8.0;
/// Deeper scopes are indented no further.
const MAX_INDENT_DEPTH: usize = 16;
const GAP: f64 = 16.0;
const LANE_WIDTH: f64 = 10.0;

pub(super) fn lay_out(graph: &Graph) -> Layout {
    let left_lanes = assign_lanes(graph, Side::Left);
    let right_lanes = assign_lanes(graph, Side::Right);
    let get_margin = |lanes: &Lanes| {
        MARGIN + lanes.values().max().map_or(0.0, |&last| (last + 1) as f64 * LANE_WIDTH + 6.0)
    };
    let inset = |depth: usize| depth.min(MAX_INDENT_DEPTH) as f64 * INDENT;
    let max_inset = inset(graph.scopes.iter().map(|scope| scope.depth + 1).max().unwrap_or(0));
    let mut nodes: Vec<Rect> = graph.nodes.iter().map(Rect::from_node).collect();
    // Captions leave room on the right for the edges that fall through.
    let captions = graph.scopes.iter().map(|scope| measure_text(&scope.caption) + 24.0);
    let width = nodes.iter().map(|rect| rect.width).chain(captions).fold(160.0, f64::max).round();
    let left = get_margin(&left_lanes);
    let right = get_margin(&left_lanes) + width + 2.0 * max_inset;

    let mut scopes: Vec<Rect> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let mut y = MARGIN;
    for (node, rect) in nodes.iter_mut().enumerate() {
        while let Some(scope) = graph.scopes.get(scopes.len()).filter(|scope| scope.nodes.start == node) {
            let x = left + inset(scope.depth);
            open.push(scopes.len());
            scopes.push(Rect { x, y, width: right - inset(scope.depth) - x, height: 0.0 });
            y += LINE_HEIGHT + 4.0;
        }
        *rect = Rect { x: left + max_inset, y, width, height: rect.height };
        y = rect.bottom();
        while let Some(scope) = open.pop_if(|&mut scope| graph.scopes[scope].nodes.end == node + 1) {
            y += 6.0;
            scopes[scope].height = y - scopes[scope].y;
        }
        y += GAP;
    }

    let route = |edge: &Edge| {
        let from = nodes[edge.from];
        let to = nodes[edge.to];
        let Some(side) = choose_side(edge) else {
            let x = from.right() - 14.0;
            return Route {
                path: format!("M{x} {}V{}", from.bottom(), to.y),
                label: (x - 11.0, from.bottom() + 11.0),
            };
        };
        let offset =
            |lanes: &Lanes| (lanes[&(edge.to, edge.kind == EdgeKind::Unwind)] + 1) as f64 * LANE_WIDTH + 4.0;
        let (x, lane) = match side {
            Side::Left => (from.x, left - offset(&left_lanes)),
            Side::Right => (from.right(), right + offset(&right_lanes)),
        };
        let shift = if edge.kind == EdgeKind::Unwind { 5.0 } else { 0.0 };
        let start = from.bottom() - 4.0 - shift;
        let end = to.y + 5.0 + shift;
        let inward = 4f64.copysign(x - lane);
        let down = 4f64.copysign(end - start);
        let path = format!(
            "M{x} {start}H{0}Q{lane} {start} {lane} {1}V{2}Q{lane} {end} {0} {end}H{x}",
            lane + inward,
            start + down,
            end - down
        );
        Route { path, label: (x + 3.0, start - 3.0) }
    };
    let routes = graph.edges.iter().map(route).collect();
    Layout { width: right + get_margin(&right_lanes), height: y - GAP + MARGIN, nodes, scopes, routes }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Left,
    Right,
}

/// Returns the side of the column on which `edge` is routed, or `None` if it falls through.
fn choose_side(edge: &Edge) -> Option<Side> {
    let falls_through = edge.to == edge.from + 1 && edge.kind != EdgeKind::Unwind;
    (!falls_through).then_some(if edge.to <= edge.from { Side::Left } else { Side::Right })
}

/// Maps (target node, whether the edges unwind) to a lane index.
type Lanes = BTreeMap<(usize, bool), usize>;

/// Assigns lanes to the edges on one side. Shorter edges get the inner lanes.
fn assign_lanes(graph: &Graph, requested_side: Side) -> Lanes {
    let mut extents: BTreeMap<(usize, bool), (usize, usize)> = BTreeMap::new();
    for edge in graph.edges.iter().filter(|edge| choose_side(edge) == Some(requested_side)) {
        let (first, last) =
            extents.entry((edge.to, edge.kind == EdgeKind::Unwind)).or_insert((edge.to, edge.to));
        *first = edge.from.min(*first);
        *last = edge.from.max(*last);
    }
    let mut extents = Vec::from_iter(extents);
    extents.sort_by_key(|(_, (first, last))| last - first);
    let mut lanes = Lanes::new();
    let mut occupied: Vec<Vec<(usize, usize)>> = Vec::new();
    for (key, (first, last)) in extents {
        let is_free = |lane: &Vec<(usize, usize)>| lane.iter().all(|other| other.1 < first || last < other.0);
        let lane = occupied.iter().position(is_free).unwrap_or(occupied.len());
        occupied.resize(occupied.len().max(lane + 1), Vec::new());
        occupied[lane].push((first, last));
        lanes.insert(key, lane);
    }
    lanes
}
