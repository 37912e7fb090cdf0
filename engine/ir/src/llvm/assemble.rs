//! Reassembles a module's text. Text that no edit has touched is copied byte for byte.

use std::collections::BTreeSet;
use std::ops::Range;

use bytes::Bytes;
use memchr::{memmem, memrchr};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lexer::find_line_end;
use super::metadata::Numbering;
use super::module::LlvmModule;
use super::split::ItemKind;
use super::{block_address, quoting, references, with_line_endings_of};
use crate::{
    Context, Diagnostic, ItemChanges, Module, PrintedBody, Severity, Span, Sym, Symbol, SymbolKind, Symbols,
};

/// The replacement for a range of the source text.
struct Patch {
    range: Range<usize>,
    text: Bytes,
    /// The function that `text` defines, if any. Its own block addresses are already up to date.
    function: Option<Sym>,
}

struct Assembly<'a> {
    module: &'a LlvmModule,
    items: &'a ItemChanges,
    patches: Vec<Patch>,
}

pub(super) fn assemble_module(
    module: &LlvmModule,
    changed: &[Option<&PrintedBody>],
    items: &ItemChanges,
) -> Result<Vec<Bytes>, Diagnostic> {
    let bodies =
        || module.bodies().iter().zip(changed).filter(|(body, _)| !items.erased.contains(&body.name));
    let printed = || bodies().filter_map(|(body, printed)| Some((body, (*printed)?)));
    let patches = printed().map(|(body, new)| Patch {
        range: body.span.range(),
        text: new.text.clone(),
        function: Some(body.name),
    });
    let mut assembly = Assembly { module, items, patches: patches.collect() };
    let with_new_comdat = printed().filter(|(body, new)| {
        find_comdat_clause(&new.text) != find_comdat_clause(&module.text[body.span.range()])
    });
    assembly.add_comdats(with_new_comdat.map(|(body, new)| (body.name, new)));
    assembly.add_items();
    if !items.has_only_additions() {
        assembly.apply_item_changes();
        assembly.update_metadata_references();
    }
    if !assembly.patches.is_empty() {
        assembly.drop_use_lists(
            bodies().filter(|(_, printed)| printed.is_none()).map(|(body, _)| (body.name, body.span)),
        )?;
    }
    assembly.check_block_addresses()?;
    let relabelled = printed().filter(|(_, new)| !new.relabelled.is_empty());
    Ok(assembly.into_chunks(&relabelled.map(|(body, new)| (body.name, &new.relabelled[..])).collect()))
}

/// Returns the comdat clause in the first line of `function`.
fn find_comdat_clause(function: &[u8]) -> Option<&[u8]> {
    let header = &function[..find_line_end(function, 0)];
    let clause = &header[memmem::rfind(header, b" comdat")? + 1..];
    clause.split(|&byte| byte == b' ').next()
}

impl Assembly<'_> {
    fn add_patch(&mut self, range: Range<usize>, text: impl Into<Vec<u8>>) {
        self.patches.push(Patch {
            range,
            text: with_line_endings_of(&self.module.text, text.into()),
            function: None,
        });
    }

    /// Returns the end offset, including a trailing comment, of the last retained item whose kind
    /// satisfies `predicate`.
    fn find_end_of_last_item(&self, predicate: impl Fn(ItemKind) -> bool) -> Option<usize> {
        let text = &self.module.text;
        let mut entries = self.module.entries.iter();
        let last =
            entries.rfind(|entry| predicate(entry.item.kind) && !self.items.erased.contains(&entry.name))?;
        let end = last.item.span.end as usize;
        let rest = text[end..find_line_end(text, end)].trim_ascii_end();
        Some(if rest.trim_ascii_start().starts_with(b";") { end + rest.len() } else { end })
    }

    /// Defines each comdat that edits reference and the module lacks, with the selection kind
    /// `any`.
    fn add_comdats<'p>(&mut self, functions: impl Iterator<Item = (Sym, &'p PrintedBody)>) {
        let module = self.module;
        let items = self.items;
        let of_function = |(name, new): (Sym, &PrintedBody)| {
            let attrs = module.context.parse_body(name, new.text.clone()).ok()?.attrs;
            module.get_comdat(&Symbol { attrs, ..Symbol::clone(&*module.symbol(name)?) })
        };
        let declared = items.added.iter().chain(items.rewritten.values());
        let named = declared
            .filter_map(|item| module.get_comdat(&item.symbol))
            .chain(functions.filter_map(of_function));
        let missing: BTreeSet<&str> =
            named.filter(|comdat| !module.comdats.contains_key(comdat)).map(Sym::as_str).collect();
        let offset = self.find_end_of_last_item(|_| true).unwrap_or(module.text.len());
        for comdat in missing {
            let name = super::print::format_constant(crate::Const::global(Sym::new(comdat)));
            self.add_patch(offset..offset, format!("\n\n${} = comdat any", &name[1..]));
        }
    }

    /// Inserts each new variable after the last variable, and any other new item after the last
    /// symbol.
    fn add_items(&mut self) {
        let last_variable = self.find_end_of_last_item(|kind| kind == ItemKind::Global);
        let mut variables = String::new();
        let mut tail = Vec::<(bool, String)>::new();
        for item in &self.items.added {
            let is_variable = item.symbol.kind != SymbolKind::Function;
            if is_variable && last_variable.is_some() {
                variables.extend(["\n", &item.text]);
            } else if is_variable && let Some(last) = tail.iter().rposition(|&(is_variable, _)| is_variable) {
                tail.insert(last + 1, (true, format!("\n{}", item.text)));
            } else {
                tail.push((is_variable, format!("\n\n{}", item.text)));
            }
        }
        let mut tail: String = tail.into_iter().map(|(_, text)| text).collect();
        let intrinsic = "@llvm.dbg.value";
        if self.module.context.debug_intrinsics
            && self.module.find_entry(Sym::new(&intrinsic[1..])).is_none()
            && !tail.contains(intrinsic)
            && self.patches.iter().any(|patch| memmem::find(&patch.text, intrinsic.as_bytes()).is_some())
        {
            tail.extend(["\n\ndeclare void ", intrinsic, "(metadata, metadata, metadata)"]);
        }
        let end = self.find_end_of_last_item(|_| true).unwrap_or(self.module.text.len());
        for (offset, text) in [(last_variable.unwrap_or(end), variables), (end, tail)] {
            if !text.is_empty() {
                self.add_patch(offset..offset, text);
            }
        }
    }

    fn apply_item_changes(&mut self) {
        let module = self.module;
        let items = self.items;
        let comdat_of = |name| module.get_comdat(&*module.symbol(name)?);
        let mut unused: FxHashSet<Sym> = items.erased.iter().filter_map(|&name| comdat_of(name)).collect();
        for entry in &module.entries {
            if items.erased.contains(&entry.name) {
                self.erase_lines(entry.item.span, entry.item.kind != ItemKind::Global);
            } else if let Some(item) = items.rewritten.get(&entry.name) {
                self.add_patch(entry.item.span.range(), item.text.clone());
            }
        }
        if !unused.is_empty() {
            let kept = module.entries.iter().filter(|entry| !items.erased.contains(&entry.name));
            let edited = items
                .added
                .iter()
                .chain(items.rewritten.values())
                .filter_map(|item| module.get_comdat(&item.symbol));
            for comdat in kept.filter_map(|entry| comdat_of(entry.name)).chain(edited) {
                unused.remove(&comdat);
            }
            for item in unused.iter().filter_map(|comdat| module.comdats.get(comdat)) {
                self.erase_lines(item.span, true);
            }
        }
    }

    /// Erases the lines of `span`. With `erase_preamble`, also erases the preceding `; Function
    /// Attrs:` comment and blank line.
    fn erase_lines(&mut self, span: Span, erase_preamble: bool) {
        let text = &self.module.text;
        let line_start = |offset: usize| memrchr(b'\n', &text[..offset]).map_or(0, |newline| newline + 1);
        let mut start = line_start(span.start as usize);
        let end = find_line_end(text, span.end as usize);
        let rest = text[span.end as usize..end].trim_ascii();
        if !text[start..span.start as usize].trim_ascii().is_empty()
            || !rest.is_empty() && !rest.starts_with(b";")
        {
            return self.add_patch(span.range(), "");
        }
        for is_part in [|line: &[u8]| line.starts_with(b"; Function Attrs:"), |line: &[u8]| line.is_empty()] {
            let above = line_start(start.saturating_sub(1));
            if erase_preamble && is_part(text[above..start].trim_ascii()) {
                start = above;
            }
        }
        self.add_patch(start..(end + 1).min(text.len()), "");
    }

    /// Updates symbol references in metadata, which do not keep a symbol alive. A reference follows
    /// a replacement, and becomes `null` if its target is erased.
    fn update_metadata_references(&mut self) {
        let module = self.module;
        let items = self.items;
        let added: FxHashSet<Sym> = items.added.iter().map(|item| item.symbol.name).collect();
        // The node of an `!associated` must contain a pointer, even if it is null.
        let word = |offset: usize| module.text[offset..].split(|byte| b" ,\r\n".contains(byte)).next();
        let key = "!associated ";
        let associated: FxHashSet<&[u8]> =
            memmem::find_iter(&module.text, key).filter_map(|offset| word(offset + key.len())).collect();
        let is_associated = |before: &[u8]| {
            word(memrchr(b'\n', before).map_or(0, |offset| offset + 1))
                .is_some_and(|node| associated.contains(node))
        };
        for section in module.items.iter().filter(|item| item.kind == ItemKind::Metadata) {
            for token in references::scan_global_tokens(&module.text[section.span.range()]) {
                let range = token.shifted(section.span.start).range();
                let own = crate::Const::global(quoting::parse_name(&module.text[range.clone()][1..]));
                let follow = |value: crate::Const, &(old, new)| {
                    if value.as_global() == Some(old) { new } else { value }
                };
                let value = items.replaced.iter().fold(own, follow);
                if value
                    .as_global()
                    .is_some_and(|name| items.erased.contains(&name) && !added.contains(&name))
                {
                    let before = &module.text[..range.start];
                    let operand =
                        before.iter().rposition(|byte| b"{,:".contains(byte)).map_or(0, |offset| offset + 1);
                    let is_whole = before[operand..].trim_ascii() == b"ptr"
                        && module.text[range.end..].first().is_some_and(|next| b",}".contains(next))
                        && !is_associated(&before[..operand]);
                    let start = if is_whole {
                        range.start - before[operand..].trim_ascii_start().len()
                    } else {
                        range.start
                    };
                    self.add_patch(start..range.end, "null");
                } else if value != own {
                    self.add_patch(range, super::print::format_constant(value));
                }
            }
        }
    }

    /// Checks that each `blockaddress` in new text resolves. A rule may reference a label of any
    /// function, which the per-function verifier cannot look up.
    fn check_block_addresses(&self) -> Result<(), Diagnostic> {
        let module = self.module;
        let texts_of = |name| {
            let original = module.find_entry(name).map(|entry| &module.text[entry.item.span.range()]);
            let printed = self.patches.iter().find(|patch| patch.function == Some(name));
            let added = self.items.added.iter().find(|item| item.symbol.name == name);
            let texts =
                [original, printed.map(|patch| &patch.text[..]), added.map(|item| item.text.as_bytes())];
            texts.into_iter().flatten().collect()
        };
        let addresses =
            self.patches.iter().flat_map(|patch| block_address::find_block_addresses(&patch.text));
        match block_address::find_first_dangling(addresses, texts_of) {
            Some((_, reason)) => Err(Diagnostic::new(
                Severity::Error,
                format!("a rule has written a `blockaddress`, but {reason}"),
            )),
            None => Ok(()),
        }
    }

    /// Drops the `uselistorder` directives. They are only hints, and LLVM rejects one that an edit
    /// has made stale.
    fn drop_use_lists(&mut self, untouched: impl Iterator<Item = (Sym, Span)>) -> Result<(), Diagnostic> {
        let module = self.module;
        let finder = memmem::Finder::new("uselistorder");
        for item in module.items.iter().filter(|item| item.kind == ItemKind::Other) {
            if module.text[item.span.range()].starts_with(finder.needle()) {
                self.erase_lines(item.span, false);
            }
        }
        for (name, span) in untouched {
            let text = module.text.slice(span.range());
            // The directives are the last thing in a body, and end in a brace of their own.
            let last_line = text[..text.len() - 1].trim_ascii_end().rsplit(|&byte| byte == b'\n').next();
            if last_line.is_some_and(|line| line.contains(&b'}')) && finder.find(&text).is_some() {
                let function = module
                    .context
                    .parse_body(name, text)
                    .map_err(|error| error.located(&"".into(), span.start))?;
                let text = module.context.print_body(&function).text;
                self.patches.push(Patch { range: span.range(), text, function: Some(name) });
            }
        }
        Ok(())
    }

    fn into_chunks(mut self, relabelled: &FxHashMap<Sym, &[(Sym, Option<Sym>)]>) -> Vec<Bytes> {
        self.patches.sort_by_key(|patch| (patch.range.start, patch.range.end));
        let mut chunks = Vec::new();
        let mut push = |text: Bytes, own: Option<Sym>| {
            let change = |function, label| {
                if Some(function) == own {
                    return None;
                }
                let changes = relabelled.get(&function)?;
                changes.iter().find(|&&(old, _)| old == label).map(|&(_, new)| new)
            };
            if relabelled.is_empty() {
                chunks.push(text)
            } else {
                block_address::update_labels(text, change, &mut chunks)
            }
        };
        let mut copied = 0;
        let mut numbering = Numbering::new(&self.module.metadata);
        for Patch { range, text, function } in self.patches {
            push(self.module.text.slice(copied..range.start.max(copied)), None);
            push(numbering.number_placeholders(text), function);
            copied = range.end;
        }
        push(self.module.text.slice(copied..), None);
        let definitions = numbering.print_definitions();
        if !definitions.is_empty() {
            let separator = if self.module.text.ends_with(b"\n") { "" } else { "\n" };
            chunks.push(with_line_endings_of(&self.module.text, [separator, &definitions].concat().into()));
        }
        chunks
    }
}
