//! Draws a graph as inline SVG, using the page's style sheet and arrowheads.

use std::fmt::{Result, Write};

use super::comparison::LineStatus;
use super::escape::{escape_html, truncate_text};
use super::graph::{EdgeKind, Graph, Text};
use super::layout::{CHARACTER_WIDTH, LINE_HEIGHT, Layout, MAX_COLUMNS, PADDING, Rect};
use super::rules::Rules;

/// The number of colours that the style sheet defines for distinguishing EH pads.
const PAD_COLOURS: usize = 4;
const MAX_SIDE_BY_SIDE_WIDTH: f64 = 800.0;

pub(super) fn draw_graph(out: &mut String, graph: &Graph, rules: &mut Rules) -> Result {
    let layout = Layout::from_graph(graph);
    let width = layout.width.ceil();
    let height = layout.height.ceil();
    // The graph scales down only while it remains legible, and scrolls below that width.
    let min_width = (width * 0.75).ceil();
    let class = if width > MAX_SIDE_BY_SIDE_WIDTH { "wide" } else { "narrow" };
    writeln!(
        out,
        r#"<svg class="{class}" viewBox="0 0 {width} {height}" style="max-width:{width}px;min-width:{min_width}px">"#
    )?;
    for (scope, &rect) in graph.scopes.iter().zip(&layout.scopes) {
        draw_rectangle(out, rect, &format!("scope {}", scope.kind.css_class()))?;
        draw_text_line(out, &scope.caption, Rect { y: rect.y + 2.0, ..rect }, "caption", rules)?;
    }
    if graph.scopes.is_empty() {
        draw_try_regions(out, graph, &layout)?;
    }
    for (edge, route) in graph.edges.iter().zip(&layout.routes) {
        let class = if edge.kind == EdgeKind::Unwind { "edge unwind" } else { "edge" };
        writeln!(out, r#"<path class="{class}" d="{}"/>"#, route.path)?;
        if let EdgeKind::True | EdgeKind::False = edge.kind {
            let (x, y) = route.label;
            let letter = if edge.kind == EdgeKind::True { 'T' } else { 'F' };
            writeln!(out, r#"<text class="choice" x="{x:.0}" y="{y:.0}">{letter}</text>"#)?;
        }
    }
    for (node, &rect) in graph.nodes.iter().zip(&layout.nodes) {
        draw_rectangle(out, rect, if node.is_pad { "node pad" } else { "node" })?;
        let texts = node
            .title
            .iter()
            .map(|title| (title, "title"))
            .chain(node.lines.iter().map(|text| (text, "code")));
        for (row, (text, class)) in texts.enumerate() {
            draw_text_line(
                out,
                text,
                Rect { y: rect.y + PADDING + row as f64 * LINE_HEIGHT, ..rect },
                class,
                rules,
            )?;
        }
    }
    writeln!(out, "</svg>")
}

/// In code without scope markers, outlines the blocks that unwind to the same EH pad in one colour.
fn draw_try_regions(out: &mut String, graph: &Graph, layout: &Layout) -> Result {
    let mut pads = Vec::new();
    for (rect, pad) in layout.nodes.iter().zip(graph.find_unwind_targets()) {
        let Some(pad) = pad else { continue };
        let number = pads.iter().position(|&other| other == pad).unwrap_or_else(|| {
            pads.push(pad);
            pads.len() - 1
        });
        let colour = number % PAD_COLOURS;
        let outline =
            Rect { x: rect.x - 5.0, y: rect.y - 5.0, width: rect.width + 10.0, height: rect.height + 10.0 };
        draw_rectangle(out, outline, &format!("scope try pad{colour}"))?;
    }
    Ok(())
}

fn draw_rectangle(out: &mut String, Rect { x, y, width, height }: Rect, class: &str) -> Result {
    writeln!(
        out,
        r#"<rect class="{class}" x="{x:.0}" y="{y:.0}" width="{width:.0}" height="{height:.0}" rx="4"/>"#
    )
}

/// Draws one line of `text` at the top of `rect`.
fn draw_text_line(out: &mut String, text: &Text, rect: Rect, class: &str, rules: &mut Rules) -> Result {
    let shown = truncate_text(&text.text, MAX_COLUMNS);
    let link = text.cause.map(|cause| rules.register_link(cause));
    if let Some(link) = &link {
        write!(out, r##"<a href="#{}">"##, link.anchor)?;
    }
    if text.status != LineStatus::Same {
        let status = text.status.css_class();
        let x = rect.x + 1.0;
        let y = rect.y;
        let width = rect.width - 2.0;
        write!(
            out,
            r#"<rect class="{status}" x="{x:.0}" y="{y:.0}" width="{width:.0}" height="{LINE_HEIGHT}"/>"#
        )?;
    }
    // Fonts differ, and `textLength` keeps any of them inside the box.
    let signed = format!("{} {shown}", text.status.diff_sign());
    let x = rect.x + PADDING;
    let y = rect.y + LINE_HEIGHT - 4.0;
    let length = signed.chars().count() as f64 * CHARACTER_WIDTH;
    write!(
        out,
        r#"<text class="{class}" x="{x:.0}" y="{y:.0}" textLength="{length:.0}">{}"#,
        escape_html(&signed)
    )?;
    if shown != text.text || link.is_some() {
        let by = link.as_ref().map_or_else(String::new, |link| format!("\nby {}", link.name));
        write!(out, "<title>{}{}</title>", escape_html(&truncate_text(&text.text, 400)), escape_html(&by))?;
    }
    writeln!(out, "</text>{}", if link.is_some() { "</a>" } else { "" })
}
