//! Writes the report as a self-contained HTML page without scripts.

use std::fmt::{Result, Write};

use rewright_base::words::format_count;
use rewright_driver::{Change, FunctionHistory, RuleSite};

use super::comparison::{Comparison, LineStatus, Side};
use super::escape::{escape_html, truncate_text};
use super::graph::Graph;
use super::history::History;
use super::rules::Rules;
use super::{MAX_INSTRUCTIONS, svg};

/// The number of unchanged lines shown before and after a change.
const CONTEXT_LINES: usize = 3;
const MAX_ROWS: usize = 2000;
const MAX_LINE_CHARACTERS: usize = 2000;
const MAX_NODES: usize = 150;
const MAX_EDGES: usize = 600;
/// No further function or stage is written once the page has this many bytes.
const MAX_PAGE_BYTES: usize = 12 << 20;

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"#;

const ARROWHEADS: &str = r#"<svg class="defs" aria-hidden="true">
<marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L8 4L0 8z"/></marker>
<marker id="thrown" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L8 4L0 8z"/></marker>
</svg>"#;

const LEGEND: &str = r#"<p class="legend"><span class="erased">- erased</span> <span class="made">+ made</span> <span class="edited">~ changed</span> <span class="moved">&gt; moved</span> <span class="try">try scope</span> <span class="unwind">- - - unwind edge</span></p>"#;

pub fn render_page(history: &History, input: &str) -> String {
    let mut page = Page { history, rules: Rules::new(history.job), out: String::new() };
    page.write_document(input).expect("writing to a string cannot fail");
    page.out
}

struct Page<'h> {
    history: &'h History<'h>,
    rules: Rules<'h>,
    out: String,
}

impl Page<'_> {
    fn write_document(&mut self, input: &str) -> Result {
        let functions = &self.history.functions;
        let mut shown = 0;
        while self.out.len() < MAX_PAGE_BYTES
            && let Some(history) = functions.get(shown)
        {
            writeln!(
                self.out,
                r#"<section id="f{shown}"><h2>{}</h2>"#,
                escape_html(history.function.as_str())
            )?;
            self.write_function(history)?;
            writeln!(self.out, "</section>")?;
            shown += 1;
        }
        let sections = std::mem::take(&mut self.out);

        let out = &mut self.out;
        let title = format!("{} on {input}", self.history.format_pass_names());
        writeln!(
            out,
            "{HEAD}\n<title>{}</title>\n<style>\n{}</style>",
            escape_html(&title),
            include_str!("page.css")
        )?;
        writeln!(out, "{ARROWHEADS}\n<main>\n<h1>{}</h1>", escape_html(&title))?;
        if shown == 0 {
            writeln!(
                out,
                "<p>Nothing changed. <code>rewright explain</code> says why a rule did not fire.</p>"
            )?;
        } else {
            writeln!(
                out,
                "<nav>{} changed:",
                format_count(functions.len() + self.history.omitted.len(), "function")
            )?;
            for (index, name) in functions[..shown].iter().map(|changed| changed.function).enumerate() {
                writeln!(
                    out,
                    r##"<a href="#f{index}">{}</a>"##,
                    escape_html(&truncate_text(name.as_str(), 60))
                )?;
            }
            writeln!(out, "</nav>\n{LEGEND}")?;
        }
        if let Some(omission) =
            self.history.describe_omitted(functions[shown..].iter().map(|changed| changed.function.as_str()))
        {
            write_note(out, &omission)?;
        }
        writeln!(out, "{sections}</main>\n<aside><h2>Rules</h2>")?;
        self.rules.write_sources(out)?;
        writeln!(out, "</aside>\n</html>")
    }

    fn write_function(&mut self, history: &FunctionHistory) -> Result {
        let stages = &history.stages;
        if stages.len() > 1 {
            writeln!(
                self.out,
                "<details open><summary><b>All {} stages together</b></summary>",
                stages.len()
            )?;
            self.write_change(&history.whole_change())?;
            writeln!(self.out, "</details>")?;
        }
        for (index, stage) in stages.iter().enumerate() {
            if index > 0 && self.out.len() >= MAX_PAGE_BYTES {
                let rest = format_count(stages.len() - index, "more stage");
                return write_note(&mut self.out, &format!("Left out: {rest}, since the page is full."));
            }
            let pass = self.history.job[stage.pass].name();
            let open = if stages.len() == 1 { " open" } else { "" };
            write!(
                self.out,
                "<details{open}><summary>{} · <b>{}</b>",
                escape_html(pass),
                escape_html(&stage.stage.name)
            )?;
            for &(rule, count) in &stage.fired {
                self.write_link(self.history.job.site_of(rule))?;
                write!(self.out, "<small>×{count}</small>")?;
            }
            writeln!(self.out, "</summary>")?;
            self.write_change(&stage.change)?;
            writeln!(self.out, "</details>")?;
        }
        Ok(())
    }

    fn write_change(&mut self, change: &Change) -> Result {
        let size = change.instructions();
        if size > MAX_INSTRUCTIONS {
            let reason = format!(
                "Left out: this has {size} instructions, and the page shows up to {MAX_INSTRUCTIONS}."
            );
            return write_note(&mut self.out, &reason);
        }
        let comparison = Comparison::from_change(change, &self.history.contexts);
        self.write_diff(&comparison)?;
        let is_one_block = self.history.contexts.is_one_block();
        let graphs = [&comparison.before, &comparison.after].map(|side| Graph::from_side(side, is_one_block));
        if let Some(large) =
            graphs.iter().find(|graph| graph.nodes.len() > MAX_NODES || graph.edges.len() > MAX_EDGES)
        {
            let nodes = format_count(large.nodes.len(), "block");
            let edges = format_count(large.edges.len(), "edge");
            return write_note(
                &mut self.out,
                &format!("Left out: the graphs, with {nodes} and {edges}. --dot writes them."),
            );
        }
        writeln!(self.out, r#"<div class="graphs">"#)?;
        for (graph, caption) in graphs.iter().zip(["Before", "After"]) {
            writeln!(self.out, "<figure><figcaption>{caption}</figcaption>")?;
            svg::draw_graph(&mut self.out, graph, &mut self.rules)?;
            writeln!(self.out, "</figure>")?;
        }
        writeln!(self.out, "</div>")
    }

    fn write_diff(&mut self, Comparison { before, after, rows }: &Comparison) -> Result {
        let is_changed = |&(old, new): &(Option<usize>, Option<usize>)| {
            old.is_none_or(|old| before.statuses[old] != LineStatus::Same) || new.is_none()
        };
        let is_near = |&row: &usize| {
            rows[row.saturating_sub(CONTEXT_LINES)..rows.len().min(row + CONTEXT_LINES + 1)]
                .iter()
                .any(is_changed)
        };
        // Eliding a single line would save no space.
        let is_between = |&row: &usize| row > 0 && is_near(&(row - 1)) && is_near(&(row + 1));
        let shown: Vec<usize> = (0..rows.len()).filter(|row| is_near(row) || is_between(row)).collect();
        writeln!(self.out, r#"<table><tr><th>Before<th>After<th class="by">Rule"#)?;
        let mut next = 0;
        for &row in shown.iter().take(MAX_ROWS) {
            self.write_gap(row - next)?;
            next = row + 1;
            let (old, new) = rows[row];
            write!(self.out, "<tr>")?;
            self.write_cell(before, old)?;
            self.write_cell(after, new)?;
            write!(self.out, r#"<td class="by">"#)?;
            let causes = new.map(|new| after.get_causes(new)).or(old.map(|old| before.get_causes(old)));
            let mut names = Vec::new();
            for &cause in causes.unwrap_or_default() {
                let name = self.rules.register_link(cause).name;
                if !names.contains(&name) {
                    names.push(name);
                    self.write_link(cause)?;
                }
            }
            writeln!(self.out)?;
        }
        if shown.len() > MAX_ROWS {
            writeln!(self.out, "</table>")?;
            return write_note(
                &mut self.out,
                &format!("Left out: the last {}.", format_count(rows.len() - next, "line")),
            );
        }
        self.write_gap(rows.len() - next)?;
        writeln!(self.out, "</table>")
    }

    fn write_gap(&mut self, lines: usize) -> Result {
        if lines == 0 {
            return Ok(());
        }
        writeln!(self.out, r#"<tr><td class="gap" colspan="3">{}"#, format_count(lines, "unchanged line"))
    }

    fn write_cell(&mut self, side: &Side, line: Option<usize>) -> Result {
        let Some(line) = line else { return write!(self.out, "<td>") };
        let status = side.statuses[line];
        let text = truncate_text(&side.listing.lines[line].text, MAX_LINE_CHARACTERS);
        write!(self.out, r#"<td class="{}">{}"#, status.css_class(), escape_html(&text))
    }

    fn write_link(&mut self, to: RuleSite) -> Result {
        let link = self.rules.register_link(to);
        write!(self.out, r##" <a href="#{}">{}</a>"##, link.anchor, escape_html(&link.name))
    }
}

fn write_note(out: &mut String, text: &str) -> Result {
    writeln!(out, r#"<p class="note">{}</p>"#, escape_html(text))
}
