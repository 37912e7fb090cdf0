//! The document outline: the items that a file defines, from its syntax tree.

use lsp_types::{DocumentSymbol, DocumentSymbolResponse, Location, SymbolInformation, SymbolKind, Url};
use rewright_grammar::ast::{self, Body, ItemKind, Name, Span};
use rewright_rules::Source;

use super::capabilities::Client;
use super::positions::Lines;

pub(super) struct Entry<'s> {
    pub name: &'s Name,
    pub kind: Kind,
    /// Such as `rel is_needed(inst: Inst)`.
    pub header: String,
    pub doc: &'s str,
    pub span: Span,
    children: Vec<Entry<'s>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Stage,
    Rule,
    Definition,
    /// A `needs`, which importers supply and cannot refer to.
    Need,
    Option,
    Enum,
    Variant,
}

/// Returns every named item of `source`, including the rules of stages and the variants of enums.
pub(super) fn list_entries(source: &Source) -> Vec<Entry<'_>> {
    let mut all = Vec::new();
    for mut entry in build_entry_tree(source) {
        all.append(&mut entry.children);
        all.push(entry);
    }
    all
}

/// The symbols of `source`, whose URI is `uri`: a tree if `client` supports one, and otherwise a list.
pub(super) fn list_symbols(source: &Source, uri: &Url, client: &Client) -> DocumentSymbolResponse {
    let lines = Lines::new(&source.text);
    let symbols: Vec<_> =
        build_entry_tree(source).map(|entry| convert_entry(&entry, &lines, client)).collect();
    if client.supports_hierarchical_symbols {
        return symbols.into();
    }
    let mut list = Vec::new();
    flatten_symbols(&symbols, None, uri, &mut list);
    list.into()
}

fn convert_entry(entry: &Entry, lines: &Lines, client: &Client) -> DocumentSymbol {
    DocumentSymbol {
        name: entry.name.text.clone(),
        detail: Some(entry.header.clone()),
        kind: client.adapt_symbol_kind(match entry.kind {
            Kind::Stage => SymbolKind::NAMESPACE,
            Kind::Rule => SymbolKind::METHOD,
            Kind::Definition => SymbolKind::FUNCTION,
            Kind::Need => SymbolKind::INTERFACE,
            Kind::Option => SymbolKind::CONSTANT,
            Kind::Enum => SymbolKind::ENUM,
            Kind::Variant => SymbolKind::ENUM_MEMBER,
        }),
        tags: None,
        #[expect(deprecated, reason = "the field must be named")]
        deprecated: None,
        range: lines.to_range(entry.span.range()),
        selection_range: lines.to_range(entry.name.span.range()),
        children: Some(entry.children.iter().map(|child| convert_entry(child, lines, client)).collect()),
    }
}

fn flatten_symbols(
    symbols: &[DocumentSymbol],
    container: Option<&str>,
    uri: &Url,
    list: &mut Vec<SymbolInformation>,
) {
    for symbol in symbols {
        list.push(SymbolInformation {
            name: symbol.name.clone(),
            kind: symbol.kind,
            tags: None,
            #[expect(deprecated, reason = "the field must be named")]
            deprecated: None,
            location: Location::new(uri.clone(), symbol.range),
            container_name: container.map(String::from),
        });
        flatten_symbols(symbol.children.as_deref().unwrap_or_default(), Some(&symbol.name), uri, list);
    }
}

fn build_entry_tree(source: &Source) -> impl Iterator<Item = Entry<'_>> {
    let written = |span: Span| &source.text[span.range()];
    source.tree.items.iter().filter_map(move |item| {
        let (name, kind, header, children) = match &item.kind {
            ItemKind::Rule(top_level) => {
                return Some(Entry { doc: &item.doc, ..create_rule_entry(top_level) });
            }
            ItemKind::Stage(stage) => {
                let header =
                    format!("stage {}{}", stage.name.text, if stage.repeat { " repeat" } else { "" });
                (&stage.name, Kind::Stage, header, stage.rules.iter().map(create_rule_entry).collect())
            }
            ItemKind::Pipeline(ast::Pipeline { name, .. }) => {
                (name, Kind::Stage, format!("pipeline {}", name.text), Vec::new())
            }
            ItemKind::Definition(definition) => {
                let kind =
                    if matches!(definition.body, Body::Needed) { Kind::Need } else { Kind::Definition };
                (&definition.name, kind, format_header(definition, &source.text), Vec::new())
            }
            ItemKind::Option { name, ty, default } => {
                let header =
                    format!("option {}: {} = {}", name.text, written(ty.span), written(default.span));
                (name, Kind::Option, header, Vec::new())
            }
            ItemKind::Enum { name, variants } => {
                let variants = variants.iter().map(|(variant, fields)| {
                    let fields: Vec<&str> = fields.iter().map(|field| written(field.span)).collect();
                    let fields =
                        if fields.is_empty() { String::new() } else { format!("({})", fields.join(", ")) };
                    let header = format!("{}{fields}: {}", variant.text, name.text);
                    Entry {
                        name: variant,
                        kind: Kind::Variant,
                        header,
                        doc: &item.doc,
                        span: variant.span,
                        children: Vec::new(),
                    }
                });
                (name, Kind::Enum, format!("enum {}", name.text), variants.collect())
            }
            _ => return None,
        };
        Some(Entry { name, kind, header, doc: &item.doc, span: item.span, children })
    })
}

fn create_rule_entry(rule: &ast::Rule) -> Entry<'_> {
    let header = format!("{}rule {}", if rule.is_module_rule { "module " } else { "" }, rule.name.text);
    Entry {
        name: &rule.name,
        kind: Kind::Rule,
        header,
        doc: &rule.doc,
        span: rule.span,
        children: Vec::new(),
    }
}

fn format_header(definition: &ast::Definition, text: &str) -> String {
    let written = |ty: &ast::Ty| &text[ty.span.range()];
    let (keyword, before_type) = match definition.body {
        Body::Needed => ("needs", " -> "),
        Body::Function(_) => ("fn", " -> "),
        Body::Lattice(_) => ("lattice fn", " -> "),
        Body::Relation { greatest: true, .. } => ("greatest rel", ""),
        Body::Relation { .. } | Body::Yields { .. } => ("rel", " yields "),
        Body::New(_) | Body::NewLocal(_) => ("new", ": "),
        Body::Stack { .. } => ("stack", ": "),
        Body::Edits(_) => ("edit", ""),
    };
    let params: Vec<String> =
        definition.params.iter().map(|(name, ty)| format!("{}: {}", name.text, written(ty))).collect();
    let params = if keyword == "stack" { String::new() } else { format!("({})", params.join(", ")) };
    let ty = definition.ty.as_ref().map_or_else(String::new, |ty| format!("{before_type}{}", written(ty)));
    format!("{keyword} {}{params}{ty}", definition.name.text)
}
