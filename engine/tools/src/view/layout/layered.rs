//! Sugiyama's layered layout: reverse the back edges, rank the nodes, add a dummy vertex in every layer that a long
//! edge crosses, order each layer by the barycentre heuristic, and then align neighbours.

use std::fmt::Write;

use super::super::graph::Graph;
use super::{Layout, MARGIN, Rect, Route};

const GAP_BETWEEN_LAYERS: f64 = 38.0;
const GAP_IN_LAYER: f64 = 20.0;
const SWEEP_COUNT: usize = 12;

/// A node, or a dummy vertex on an edge. The nodes have the lowest indices.
#[derive(Default)]
struct Vertex {
    rect: Rect,
    layer: usize,
    /// The neighbours in the layer above and in the layer below.
    neighbours: [Vec<Neighbour>; 2],
}

#[derive(Clone, Copy)]
struct Neighbour {
    vertex: usize,
    edge: usize,
}

/// The vertical extent of a layer.
struct Band {
    top: f64,
    bottom: f64,
}

const ABOVE: usize = 0;
const BELOW: usize = 1;

pub(super) fn lay_out(graph: &Graph) -> Layout {
    let ranks = compute_ranks(graph);
    let nodes = graph.nodes.iter().zip(&ranks);
    let mut vertices: Vec<Vertex> = nodes
        .map(|(node, &layer)| Vertex { rect: Rect::from_node(node), layer, ..Vertex::default() })
        .collect();
    // Each edge's vertices, from the top down.
    let mut chains = Vec::new();
    for (index, edge) in graph.edges.iter().enumerate() {
        let (top, bottom) =
            if ranks[edge.from] <= ranks[edge.to] { (edge.from, edge.to) } else { (edge.to, edge.from) };
        let mut chain = vec![top];
        for layer in ranks[top] + 1..ranks[bottom] {
            chain.push(vertices.len());
            vertices.push(Vertex { layer, ..Vertex::default() });
        }
        if top != bottom {
            chain.push(bottom);
        }
        for pair in chain.windows(2) {
            vertices[pair[0]].neighbours[BELOW].push(Neighbour { vertex: pair[1], edge: index });
            vertices[pair[1]].neighbours[ABOVE].push(Neighbour { vertex: pair[0], edge: index });
        }
        chains.push(chain);
    }
    let mut layers = vec![Vec::new(); ranks.iter().max().map_or(0, |last| last + 1)];
    for (index, vertex) in vertices.iter().enumerate() {
        layers[vertex.layer].push(index);
    }
    position_vertices(&mut vertices, &mut layers);

    let left = vertices.iter().map(|vertex| vertex.rect.x).fold(f64::INFINITY, f64::min);
    let mut bands = Vec::new();
    let mut y = MARGIN;
    for layer in &layers {
        let height = layer.iter().map(|&vertex| vertices[vertex].rect.height).fold(0.0, f64::max);
        for &vertex in layer {
            let rect = &mut vertices[vertex].rect;
            rect.x = (rect.x - left + MARGIN).round();
            rect.y = y;
        }
        bands.push(Band { top: y, bottom: y + height });
        y += height + GAP_BETWEEN_LAYERS;
    }
    let routes = chains.iter().zip(&graph.edges).enumerate();
    Layout {
        width: vertices.iter().map(|vertex| vertex.rect.right()).fold(0.0, f64::max) + GAP_IN_LAYER + MARGIN,
        height: y - GAP_BETWEEN_LAYERS + MARGIN,
        routes: routes
            .map(|(index, (chain, edge))| route_edge(&vertices, &bands, index, chain, chain[0] != edge.from))
            .collect(),
        nodes: vertices[..graph.nodes.len()].iter().map(|vertex| vertex.rect).collect(),
        scopes: Vec::new(),
    }
}

/// Returns the length of the longest path to each node, ignoring the back edges of a depth-first search.
fn compute_ranks(graph: &Graph) -> Vec<usize> {
    let count = graph.nodes.len();
    let mut successors = vec![Vec::new(); count];
    for edge in &graph.edges {
        successors[edge.from].push(edge.to);
    }
    let mut seen = vec![false; count];
    let mut postorder = Vec::new();
    for root in 0..count {
        if std::mem::replace(&mut seen[root], true) {
            continue;
        }
        let mut path = vec![(root, successors[root].iter())];
        while let Some((node, rest)) = path.last_mut() {
            match rest.next() {
                Some(&next) if !std::mem::replace(&mut seen[next], true) => {
                    path.push((next, successors[next].iter()))
                }
                Some(_) => {}
                None => {
                    postorder.push(*node);
                    path.pop();
                }
            }
        }
    }
    let mut ranks = vec![0; count];
    let mut is_ranked = vec![false; count];
    for &node in postorder.iter().rev() {
        is_ranked[node] = true;
        for &next in successors[node].iter().filter(|&&next| !is_ranked[next]) {
            ranks[next] = ranks[next].max(ranks[node] + 1);
        }
    }
    ranks
}

/// Sweeps down and up, moving each vertex towards its neighbours in the previous layer. The later sweeps preserve
/// the order and use both adjacent layers.
fn position_vertices(vertices: &mut [Vertex], layers: &mut [Vec<usize>]) {
    for sweep in 0..2 * SWEEP_COUNT {
        let sides = match sweep % 2 {
            _ if sweep > SWEEP_COUNT => ABOVE..BELOW + 1,
            side => side..side + 1,
        };
        for step in 0..layers.len() {
            let index = if sweep % 2 == 0 { step } else { layers.len() - 1 - step };
            let target = |&vertex: &usize| {
                let neighbours = vertices[vertex].neighbours[sides.clone()].iter().flatten();
                let (sum, count) = neighbours.fold((0.0, 0.0), |(sum, count), other| {
                    (sum + get_centre_x(vertices[other.vertex].rect), count + 1.0)
                });
                (vertex, if count > 0.0 { sum / count } else { get_centre_x(vertices[vertex].rect) })
            };
            let mut targets: Vec<(usize, f64)> = layers[index].iter().map(target).collect();
            if sweep <= SWEEP_COUNT {
                targets.sort_by(|a, b| a.1.total_cmp(&b.1));
                layers[index] = targets.iter().map(|&(vertex, _)| vertex).collect();
            }
            pack_layer(vertices, &targets);
        }
    }
}

/// Positions the vertices of a layer, in order, as close to their target centres as possible. Overlapping vertices
/// are merged into a pool at the mean of their targets (pool adjacent violators).
fn pack_layer(vertices: &mut [Vertex], targets: &[(usize, f64)]) {
    let mut pools: Vec<(f64, usize)> = Vec::new();
    let mut offsets = Vec::new();
    let mut offset = 0.0;
    for &(vertex, target) in targets {
        let width = vertices[vertex].rect.width;
        let mut sum = target - width / 2.0 - offset;
        let mut count = 1;
        while let Some(last) = pools.pop_if(|last| last.0 / last.1 as f64 > sum / count as f64) {
            sum += last.0;
            count += last.1;
        }
        pools.push((sum, count));
        offsets.push(offset);
        offset += width + GAP_IN_LAYER;
    }
    let shifts = pools.iter().flat_map(|&(sum, count)| std::iter::repeat_n(sum / count as f64, count));
    for ((&(vertex, _), offset), shift) in targets.iter().zip(offsets).zip(shifts) {
        vertices[vertex].rect.x = shift + offset;
    }
}

/// Routes `edge` straight through each layer and curves it only in the gaps, so that it crosses no node.
fn route_edge(vertices: &[Vertex], bands: &[Band], edge: usize, chain: &[usize], is_upward: bool) -> Route {
    if let &[node] = chain {
        let rect = vertices[node].rect;
        let x = rect.right();
        let y = rect.y + rect.height / 2.0;
        return Route { path: format!("M{x:.0} {:.0}c22 8 22-22 1-14", y + 7.0), label: (x + 3.0, y + 21.0) };
    }
    // The edges of a node attach side by side, ordered by the position of their other endpoint.
    let port = |vertex: usize, side: usize| {
        let mut others = vertices[vertex].neighbours[side].clone();
        others.sort_by(|a, b| {
            get_centre_x(vertices[a.vertex].rect).total_cmp(&get_centre_x(vertices[b.vertex].rect))
        });
        let index = others.iter().position(|other| other.edge == edge).unwrap_or(0);
        let rect = vertices[vertex].rect;
        rect.x + rect.width * (index + 1) as f64 / (others.len() + 1) as f64
    };
    let mut points = vec![(port(chain[0], BELOW), vertices[chain[0]].rect.bottom())];
    for pair in chain.windows(2) {
        points.push((port(pair[0], BELOW), bands[vertices[pair[0]].layer].bottom));
        points.push((port(pair[1], ABOVE), bands[vertices[pair[1]].layer].top));
    }
    if is_upward {
        points.reverse();
    }
    let (x, y) = points[0];
    let mut path = format!("M{x:.0} {y:.0}");
    for pair in points.windows(2).filter(|pair| pair[0] != pair[1]) {
        let (from_x, from_y) = pair[0];
        let (to_x, to_y) = pair[1];
        // The curve ends early, so that an arrowhead points straight in.
        let middle = (from_y + to_y) / 2.0;
        let near = to_y - (to_y - from_y).clamp(-7.0, 7.0);
        let _ = match from_x == to_x {
            true => write!(path, "V{to_y:.0}"),
            false => write!(
                path,
                "C{from_x:.0} {middle:.0} {to_x:.0} {:.0} {to_x:.0} {near:.0}V{to_y:.0}",
                (from_y + near) / 2.0
            ),
        };
    }
    Route { path, label: (x + 4.0, if is_upward { y - 4.0 } else { y + 11.0 }) }
}

fn get_centre_x(rect: Rect) -> f64 {
    rect.x + rect.width / 2.0
}
