//! The rules that the page links to, and their source text.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{Result, Write};
use std::ops::Range;

use rewright_base::text::get_line_number;
use rewright_driver::{Job, RuleSite};
use rewright_grammar::ast::ItemKind;
use rewright_grammar::{TokenKind, tokenize};
use rewright_rules::Source;

use super::escape::escape_html;

pub(super) struct Rules<'j> {
    job: &'j Job,
    links: HashMap<RuleSite, Link>,
    /// The rule files that contain a link target.
    sources: Vec<&'j Source>,
    /// Maps (file index, start offset) to the end offset of each rule or `new` that is a link target.
    items: BTreeMap<(usize, usize), usize>,
}

#[derive(Clone)]
pub(super) struct Link {
    /// The name of the rule or `new` that contains the edit.
    pub name: String,
    /// The HTML id of its line in the page.
    pub anchor: String,
}

impl<'j> Rules<'j> {
    pub fn new(job: &'j Job) -> Rules<'j> {
        Rules { job, links: HashMap::new(), sources: Vec::new(), items: BTreeMap::new() }
    }

    /// Returns the link to the rule site `to`, and adds its definition to the page.
    pub fn register_link(&mut self, to: RuleSite) -> Link {
        let link = self.links.entry(to).or_insert_with(|| {
            let program = &self.job[to.pass].checked().program;
            let location = program.sites[to.site];
            let source = &*program.sources[location.source as usize];
            let offset = location.span.start as usize;
            let file = self.sources.iter().position(|other| other.name == source.name).unwrap_or_else(|| {
                self.sources.push(source);
                self.sources.len() - 1
            });
            let (name, item) = find_enclosing_item(source, offset).unwrap_or(("?", location.span.range()));
            self.items.insert((file, item.start), item.end);
            Link {
                name: name.to_owned(),
                anchor: format!("r{file}-{}", get_line_number(&source.text, offset)),
            }
        });
        link.clone()
    }

    pub fn write_sources(&self, out: &mut String) -> Result {
        let mut current_file = None;
        let mut last_shown = 0;
        for (&(file, start), &end) in &self.items {
            let source = self.sources[file];
            if current_file != Some(file) {
                writeln!(out, "<h3>{}</h3>", escape_html(&source.name))?;
                current_file = Some(file);
                last_shown = 0;
            }
            let lines: Vec<&str> = source.text.lines().collect();
            let first_line = get_line_number(&source.text, start);
            let comments =
                lines[..first_line - 1].iter().rev().take_while(|line| line.trim_start().starts_with("//"));
            // Two items on one line are shown once.
            let first = (first_line - comments.count()).max(last_shown + 1);
            let last = get_line_number(&source.text, end).min(lines.len());
            if first > last {
                continue;
            }
            write!(out, r#"<div class="rule">"#)?;
            for (number, line) in (first..).zip(highlight_syntax(&lines[first - 1..last].join("\n")).lines())
            {
                write!(out, r#"<div id="r{file}-{number}"><i>{number}</i><code>{line}</code></div>"#)?;
            }
            writeln!(out, "</div>")?;
            last_shown = last;
        }
        Ok(())
    }
}

fn find_enclosing_item(source: &Source, offset: usize) -> Option<(&str, Range<usize>)> {
    let item = source.tree.items.iter().find(|item| item.span.range().contains(&offset))?;
    let (name, span) = match &item.kind {
        ItemKind::Rule(rule) => (&rule.name, rule.span),
        ItemKind::Definition(definition) => (&definition.name, item.span),
        ItemKind::Stage(stage) => {
            let rule = stage.rules.iter().find(|rule| rule.span.range().contains(&offset));
            rule.map_or((&stage.name, item.span), |rule| (&rule.name, rule.span))
        }
        _ => return None,
    };
    Some((&name.text, span.range()))
}

/// Returns `text` as syntax-highlighted HTML in which no element spans a line break.
fn highlight_syntax(text: &str) -> String {
    let mut out = String::new();
    let mut consumed = 0;
    for token in tokenize(text) {
        let class = match token.kind {
            TokenKind::Comment => "comment",
            TokenKind::Keyword => "keyword",
            TokenKind::String | TokenKind::Code | TokenKind::Integer => "literal",
            _ => continue,
        };
        let lines = text[token.span.range()]
            .split('\n')
            .map(|line| format!(r#"<span class="{class}">{}</span>"#, escape_html(line)));
        out += &format!(
            "{}{}",
            escape_html(&text[consumed..token.span.start as usize]),
            lines.collect::<Vec<_>>().join("\n")
        );
        consumed = token.span.end as usize;
    }
    out + &escape_html(&text[consumed..]).to_string()
}
