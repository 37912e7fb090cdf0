//! Graphviz output: the control-flow graph of each function before the first stage and after the last.

use std::fmt::{Result, Write};

use super::MAX_INSTRUCTIONS;
use super::comparison::Comparison;
use super::escape::{escape_dot, truncate_text};
use super::graph::{EdgeKind, Graph, ScopeKind, Text};
use super::history::History;
use super::rules::Rules;

const MAX_COLUMNS: usize = 80;
/// Graphviz fails on clusters that are nested much deeper than this.
const MAX_CLUSTER_DEPTH: usize = 100;

pub fn render_dot(history: &History) -> String {
    let mut out = String::new();
    write_document(&mut out, history).expect("writing to a string cannot fail");
    out
}

fn write_document(out: &mut String, history: &History) -> Result {
    writeln!(out, "digraph rewright {{\n  graph [fontname=monospace, fontsize=10, labeljust=l]")?;
    writeln!(
        out,
        "  node [shape=box, fontname=monospace, fontsize=10]\n  edge [fontname=monospace, fontsize=9]"
    )?;
    let mut rules = Rules::new(history.job);
    let mut notes = Vec::from_iter(history.describe_omitted([].into_iter()));
    for (index, changed) in history.functions.iter().enumerate() {
        let change = changed.whole_change();
        let name = truncate_text(changed.function.as_str(), MAX_COLUMNS);
        if change.instructions() > MAX_INSTRUCTIONS {
            notes.push(format!("Left out: {name}, which has more than {MAX_INSTRUCTIONS} instructions."));
            continue;
        }
        let comparison = Comparison::from_change(&change, &history.contexts);
        for (side, when) in [(&comparison.before, "before"), (&comparison.after, "after")] {
            writeln!(out, "  subgraph cluster_{when}{index} {{\n    label=\"{} {when}\"", escape_dot(&name))?;
            let graph = Graph::from_side(side, history.contexts.is_one_block());
            write_graph(out, &graph, &format!("{when}{index}"), &mut rules)?;
            writeln!(out, "  }}")?;
        }
    }
    for (index, note) in notes.iter().enumerate() {
        writeln!(out, "  note{index} [shape=note, label=\"{}\"]", escape_dot(note))?;
    }
    writeln!(out, "}}")
}

fn write_graph(out: &mut String, graph: &Graph, prefix: &str, rules: &mut Rules) -> Result {
    let mut line = |text: &Text| {
        let by =
            text.cause.map_or_else(String::new, |cause| format!("  [{}]", rules.register_link(cause).name));
        format!(
            "{}\\l",
            escape_dot(&format!(
                "{} {}{by}",
                text.status.diff_sign(),
                truncate_text(&text.text, MAX_COLUMNS)
            ))
        )
    };
    let mut scopes =
        graph.scopes.iter().enumerate().filter(|(_, scope)| scope.depth < MAX_CLUSTER_DEPTH).peekable();
    let mut ends = Vec::new();
    for (index, node) in graph.nodes.iter().enumerate() {
        while let Some((number, scope)) = scopes.next_if(|(_, scope)| scope.nodes.start == index) {
            let style = if scope.kind == ScopeKind::Try {
                "style=dashed color=darkorange3"
            } else {
                "style=solid color=gray"
            };
            writeln!(
                out,
                "    subgraph cluster_{prefix}_{number} {{ label=\"{}\" {style}",
                line(&scope.caption)
            )?;
            ends.push(scope.nodes.end);
        }
        let label: String = node.title.iter().chain(&node.lines).map(&mut line).collect();
        writeln!(
            out,
            "    {prefix}_{index} [label=\"{label}\"{}]",
            if node.is_pad { ", color=darkorange3" } else { "" }
        )?;
        while ends.pop_if(|end| *end == index + 1).is_some() {
            writeln!(out, "    }}")?;
        }
    }
    for edge in &graph.edges {
        let style = match edge.kind {
            EdgeKind::Plain => "",
            EdgeKind::True => " [label=T]",
            EdgeKind::False => " [label=F]",
            EdgeKind::Unwind => " [style=dashed, color=darkorange3]",
        };
        writeln!(out, "    {prefix}_{} -> {prefix}_{}{style}", edge.from, edge.to)?;
    }
    Ok(())
}
