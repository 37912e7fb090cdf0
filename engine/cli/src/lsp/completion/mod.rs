//! Completion. The tokens determine the [`CompletionContext`] at the cursor. For types and scopes, the
//! checker runs on a [draft] that has a placeholder name there.

mod context;
mod draft;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use lsp_types::{
    CompletionItem, CompletionItemKind, CompletionTextEdit, Documentation, MarkupContent, MarkupKind, Range,
    TextEdit,
};
use rewright_grammar::ast::ItemKind;
use rewright_ir::DIALECTS;
use rewright_rules::builtins::{Form, Signature, all_signatures};
use rewright_rules::{ReferenceKind, Ty, Unresolved};

use self::context::{CompletionContext, classify_context};
use super::analysis::{Analysis, Cursor, ROOT};
use super::capabilities::Client;
use super::outline::{self, Kind};
use super::positions::Lines;
use super::workspace::{Drafts, Workspace};

pub(super) fn list_completions(
    workspace: &Workspace,
    Cursor { analysis, offset }: &Cursor,
    client: &Client,
) -> Vec<CompletionItem> {
    let text = &analysis.root().text;
    let (context, word) = classify_context(text, *offset);
    let mut completions = Completions::default();
    match context {
        CompletionContext::Disabled => {}
        CompletionContext::Dialect => {
            for dialect in DIALECTS.iter() {
                completions.add_item(dialect.name(), CompletionItemKind::KEYWORD, "", "");
            }
        }
        CompletionContext::Path => completions.add_paths(&analysis.root().name, &text[word.clone()]),
        CompletionContext::Opcode => {
            for opcode in analysis.checked.program.dialect.iter().flat_map(|dialect| dialect.list_opcodes()) {
                completions.add_item(opcode, CompletionItemKind::OPERATOR, "", "");
            }
        }
        CompletionContext::Library(alias) => completions.add_imported_items(analysis, Some(alias)),
        CompletionContext::Field | CompletionContext::Hole | CompletionContext::Name => {
            let draft = draft::insert_placeholder(text, word.clone());
            let drafts = Drafts::from_iter(draft.map(|draft| (analysis.root().name.to_string(), draft)));
            let drafted = workspace.analyse_file(&analysis.root().name, &drafts);
            let drafted = drafted.as_ref().unwrap_or(analysis);
            let mut unresolved = drafted.checked.unresolved.iter();
            let unresolved_name = unresolved
                .find(|name| name.location.source == ROOT && name.location.span.start as usize == word.start);
            if context == CompletionContext::Field {
                completions.add_members(unresolved_name.and_then(|name| name.receiver.as_ref()));
            } else {
                completions.add_variables(drafted, unresolved_name, word.start);
                completions.add_file_items(drafted, ROOT, |kind| {
                    context == CompletionContext::Name || kind == Kind::Option
                });
            }
            if context == CompletionContext::Name {
                completions.add_imported_items(drafted, None);
                completions.add_predefined_names();
            }
        }
    }
    completions.into_items(Lines::new(text).to_range(word), client)
}

const KEYWORDS: &str = "add after all and any append as at backward before by callees case commuted copy cut \
    declare descending dialect do earliest edit else end enum erase error false fn for forward from function greatest \
    group if in include inlined insert into is join lattice let match merge module move needs new none not of once \
    option or order pipeline pop push rel remark remove repeat replace replacing rule set some speculate stack stage \
    start then to true use uses walking warning when widen wins with yield yields";

/// Completion items by label. The first item with a label wins, and items are sorted in the order of
/// insertion.
#[derive(Default)]
struct Completions(BTreeMap<String, CompletionItem>);

impl Completions {
    fn add_item(&mut self, label: &str, kind: CompletionItemKind, detail: &str, doc: &str) {
        let order = format!("{:05}", self.0.len());
        self.0.entry(label.to_owned()).or_insert_with(|| CompletionItem {
            kind: Some(kind),
            sort_text: Some(order),
            documentation: (!doc.is_empty()).then(|| Documentation::String(doc.into())),
            ..CompletionItem::new_simple(label.into(), detail.into())
        });
    }

    fn into_items(self, replaced: Range, client: &Client) -> Vec<CompletionItem> {
        let items = self.0.into_iter().map(|(label, item)| CompletionItem {
            text_edit: Some(CompletionTextEdit::Edit(TextEdit::new(replaced, label))),
            kind: item.kind.and_then(|kind| client.adapt_completion_kind(kind)),
            documentation: match item.documentation {
                Some(Documentation::String(value)) if client.prefers_markdown_documentation => {
                    Some(Documentation::MarkupContent(MarkupContent { kind: MarkupKind::Markdown, value }))
                }
                plain => plain,
            },
            ..item
        });
        items.collect()
    }

    fn add_builtins(&mut self, filter: impl Fn(&Signature) -> bool) {
        for signature in all_signatures().iter().filter(|signature| filter(signature)) {
            let kind = match signature.form {
                Form::Field => CompletionItemKind::FIELD,
                Form::Method => CompletionItemKind::METHOD,
                Form::Function | Form::Operator => CompletionItemKind::FUNCTION,
            };
            self.add_item(signature.name, kind, signature.builtin.signature, signature.builtin.doc);
        }
    }

    /// Adds the fields and methods of `receiver`, or those of every type if it is `None`.
    fn add_members(&mut self, receiver: Option<&Ty>) {
        let receiver = receiver.map_or(&Ty::Never, Ty::without_optional);
        self.add_builtins(|signature| {
            matches!(signature.form, Form::Field | Form::Method) && signature.accepts_receiver(receiver)
        });
    }

    fn add_variables(&mut self, analysis: &Analysis, unresolved_name: Option<&Unresolved>, offset: usize) {
        if let Some(unresolved_name) = unresolved_name {
            for (name, ty) in unresolved_name.variables.iter().rev() {
                self.add_item(name, CompletionItemKind::VARIABLE, &format!("{name}: {ty}"), "");
            }
            return;
        }
        // Any name is valid in a pattern, so the checker reports no unresolved name. Offer the variables that
        // are bound earlier.
        let entries = outline::list_entries(analysis.root());
        let Some(item) = entries.iter().find(|entry| entry.span.range().contains(&offset)) else { return };
        for mention in analysis.list_mentions(ROOT).filter(|mention| mention.kind == ReferenceKind::Variable)
        {
            if (item.span.start as usize..offset).contains(&(mention.location.span.start as usize)) {
                self.add_item(
                    analysis.get_text(mention.location),
                    CompletionItemKind::VARIABLE,
                    &mention.signature,
                    "",
                );
            }
        }
    }

    fn add_file_items(&mut self, analysis: &Analysis, source: u32, filter: impl Fn(Kind) -> bool) {
        for entry in
            outline::list_entries(analysis.get_source(source)).iter().filter(|entry| filter(entry.kind))
        {
            let kind = match entry.kind {
                _ if entry.name.text == draft::PLACEHOLDER => continue,
                Kind::Stage | Kind::Rule => continue,
                Kind::Definition | Kind::Need => CompletionItemKind::FUNCTION,
                Kind::Option => CompletionItemKind::CONSTANT,
                Kind::Enum => CompletionItemKind::CLASS,
                Kind::Variant => CompletionItemKind::ENUM_MEMBER,
            };
            self.add_item(&entry.name.text, kind, &entry.header, entry.doc);
        }
    }

    /// Adds the items of the libraries that are imported as `alias`. If `alias` is `None`, also adds the
    /// aliases.
    fn add_imported_items(&mut self, analysis: &Analysis, alias: Option<&str>) {
        for item in &analysis.root().tree.items {
            let ItemKind::Use(import) = &item.kind else { continue };
            let import_alias = import.alias.as_ref().map(|name| name.text.as_str());
            let found = analysis.list_imports(ROOT).find(|(path, _)| path.start == import.path.span.start);
            match (found, import_alias) {
                (Some((_, source)), _) if import_alias == alias => {
                    self.add_file_items(analysis, source, |kind| kind != Kind::Need)
                }
                (_, Some(import_alias)) if alias.is_none() => {
                    self.add_item(import_alias, CompletionItemKind::MODULE, &import.path.text, "")
                }
                _ => {}
            }
        }
    }

    fn add_predefined_names(&mut self) {
        self.add_builtins(|signature| signature.form == Form::Function);
        for name in Ty::builtin_names() {
            self.add_item(name, CompletionItemKind::CLASS, "", "");
        }
        for keyword in KEYWORDS.split(' ') {
            self.add_item(keyword, CompletionItemKind::KEYWORD, "", "");
        }
    }

    /// Adds the shipped files, and the rule files and directories in the directory of `typed`, which is
    /// relative to `file`.
    fn add_paths(&mut self, file: &str, typed: &str) {
        let directory = &typed[..typed.rfind('/').map_or(0, |slash| slash + 1)];
        let entries = Path::new(file).parent().and_then(|parent| fs::read_dir(parent.join(directory)).ok());
        for entry in entries.into_iter().flatten().flatten().filter(|entry| entry.path() != Path::new(file)) {
            let name = entry.file_name().to_string_lossy().into_owned();
            if let Some(stem) = name.strip_suffix(".rules") {
                self.add_item(&format!("{directory}{stem}"), CompletionItemKind::FILE, "", "");
            } else if !name.starts_with('.') && entry.path().is_dir() {
                self.add_item(&format!("{directory}{name}/"), CompletionItemKind::FOLDER, "", "");
            }
        }
        for rewright_passes::Shipped { path, text, .. } in rewright_passes::FILES {
            let doc = text.lines().map_while(|line| line.strip_prefix("//!")).map(str::trim);
            self.add_item(path, CompletionItemKind::FILE, "shipped", &doc.collect::<Vec<_>>().join("\n"));
        }
    }
}
