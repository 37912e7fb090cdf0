//! Reassembles a module's text with its current bodies and fields, and encodes it as a binary.

use bytes::Bytes;
use memchr::memmem;
use rewright_base::text::detect_line_ending;

use super::encode::{EncodeError, ErrorLocation, encode_text};
use super::fields::Fields;
use super::items::Space;
use super::lexer::{Kind, Lexer};
use super::literals::{format_escaped_identifier, format_quoted_identifier, parse_identifier};
use super::module::WatModule;
use super::parser::Header;
use super::references::{replace_tokens, scan_references};
use super::renumber::Renumbering;
use super::sections::{CustomSection, reorder_sections};
use crate::{Context, Declaration, Diagnostic, ItemChanges, Module, PrintedBody, Severity, Span};

/// A chunk of the output, with the span of the input that it copies or replaces.
struct Chunk {
    text: Bytes,
    span: Span,
    is_copy: bool,
}

impl WatModule {
    pub(super) fn to_text(
        &self,
        changed: &[Option<&PrintedBody>],
        items: &ItemChanges,
        sections: &[CustomSection],
    ) -> Result<Vec<Bytes>, Diagnostic> {
        if *items != ItemChanges::default()
            || changed.iter().flatten().any(|printed| uses_ref_func(&printed.text))
        {
            self.encode_skeleton_with(changed, items)?;
        }
        let bodies = self
            .bodies
            .iter()
            .zip(changed)
            .filter_map(|(body, printed)| Some((body.span, (*printed)?.text.clone())));
        let (chunks, renumbering) =
            self.apply_patches(bodies.chain(erase_stale_sections(sections)).collect(), items)?;
        Ok(if renumbering.is_needed() {
            vec![renumbering.apply(&concatenate_chunks(&chunks))?.into()]
        } else {
            chunks.into_iter().map(|chunk| chunk.text).collect()
        })
    }

    pub(super) fn to_binary(
        &self,
        changed: &[Option<&PrintedBody>],
        items: &ItemChanges,
        sections: &[CustomSection],
    ) -> Result<Vec<u8>, Diagnostic> {
        let mut bodies: Vec<_> = erase_stale_sections(sections).collect();
        for (number, (body, printed)) in self.bodies.iter().zip(changed).enumerate() {
            if items.erased.contains(&body.name) {
                continue;
            }
            let mut text = printed.map(|printed| printed.text.clone());
            let source = self.text.slice(body.span.range());
            let current = text.as_ref().unwrap_or(&source);
            if uses_finally(current) {
                let head = self.spans.items[Space::Func as usize][self.spans.functions[number].index];
                let error = Diagnostic::error(head, "this function uses `finally`, which has no binary form");
                return Err(error.help("lower it with `-p wasm-finally`"));
            } else if text.is_none() && memmem::find(current, b"try").is_some() {
                // The encoder does not accept a folded `try`.
                let function = self
                    .items
                    .parse_body(body.name, source)
                    .map_err(|error| error.located(&"".into(), body.span.start))?;
                text = Some(self.items.print_body(&function).text);
            }
            bodies.extend(text.map(|text| (body.span, text)));
        }
        if let Some(item) = items.added.iter().find(|item| uses_finally(item.text.as_bytes())) {
            let message = format!("the new `{}` uses `finally`, which has no binary form", item.symbol.name);
            return Err(Diagnostic::unplaced(message).help("lower it with `-p wasm-finally`"));
        }
        Ok(reorder_sections(&self.encode_with(bodies, items)?, self.binary.as_deref(), sections))
    }

    /// Encodes and validates the module with `items` applied and each body replaced by a stub.
    pub(super) fn encode_skeleton_with(
        &self,
        changed: &[Option<&PrintedBody>],
        items: &ItemChanges,
    ) -> Result<Vec<u8>, Diagnostic> {
        let mut items = items.clone();
        for item in items.added.iter_mut().filter(|item| item.symbol.has_body()) {
            let (header, code) = item.text.split_at(Header::parse(item.text.as_bytes())?.rest.offset);
            item.text = format!("{header}{})", create_stub(code.as_bytes()));
        }
        let functions = self.spans.functions.iter().enumerate();
        let kept = functions.filter(|&(number, _)| !items.erased.contains(&self.bodies[number].name));
        let stubs = kept.map(|(number, function)| {
            let code = Span::new(function.code_start, function.span.end as usize - 1);
            let printed = changed.get(number).copied().flatten();
            (code, create_stub(printed.map_or(&self.text[code.range()], |printed| &printed.text)).into())
        });
        self.encode_with(stubs.collect(), &items)
    }

    fn encode_with(
        &self,
        replacements: Vec<(Span, Bytes)>,
        items: &ItemChanges,
    ) -> Result<Vec<u8>, Diagnostic> {
        let (chunks, renumbering) = self.apply_patches(replacements, items)?;
        let mut text = concatenate_chunks(&chunks);
        if renumbering.is_needed() {
            text = renumbering.apply(&text)?;
        }
        // The encoder requires UTF-8 even in comments, and no byte-order mark. Offsets must not
        // change.
        let mut valid = Lexer::new(&text).offset;
        text[..valid].fill(b' ');
        while let Err(error) = str::from_utf8(&text[valid..]) {
            valid += error.valid_up_to();
            text[valid] = b'?';
        }
        if Lexer::new(&text).peek()?.kind == Kind::End {
            text.extend(b"\n(module)");
        }
        encode_text(&String::from_utf8_lossy(&text))
            .map_err(|encode_error| self.create_diagnostic(encode_error, &chunks, &renumbering))
    }

    /// Returns the chunks of the output, whose numeric references are not renumbered yet.
    fn apply_patches(
        &self,
        mut edits: Vec<(Span, Bytes)>,
        items: &ItemChanges,
    ) -> Result<(Vec<Chunk>, Renumbering<'_>), Diagnostic> {
        let indent = String::from_utf8_lossy(&self.text[self.spans.indent.range()]);
        let newline = format!("{}{indent}", detect_line_ending(&self.text));
        let mut renumbering = Renumbering::new(&self.items, items);
        let mut definitions = Vec::new();
        // An edit may add or remove a signature, which would renumber the implicit types after it.
        for field in &self.items.type_fields[self.items.type_fields.len() - self.items.implicit_type_count..]
        {
            definitions.push((Span::new(self.spans.end, self.spans.end), format!("{newline}{field}").into()));
        }
        for declaration in &items.added {
            let text = self.normalise_identifiers(&declaration.text).replace('\n', &newline);
            let Some(space) = find_imported_space(declaration)? else {
                definitions
                    .push((Span::new(self.spans.end, self.spans.end), format!("{newline}{text}").into()));
                continue;
            };
            if !Space::SYMBOLS.contains(&space) && self.items[space].iter().any(|item| !item.is_import()) {
                let message = format!(
                    "cannot add `{text}`: it would change the index of the module's own {}",
                    space.display_name()
                );
                return Err(Diagnostic::new(Severity::Error, message));
            }
            renumbering.add_import(space);
            edits.push(match self.spans.first_definition {
                Some(offset) => (Span::new(offset, offset), format!("{text}{newline}").into()),
                None => (Span::new(self.spans.end, self.spans.end), format!("{newline}{text}").into()),
            });
        }
        let erased = items.erased.iter().filter_map(|&name| self.span_of(name));
        edits.extend(erased.map(|field| (self.get_erased_span(field, &renumbering), Bytes::new())));
        let rewritten = items.rewritten.iter();
        edits.extend(
            rewritten.filter_map(|(&name, item)| Some((self.span_of(name)?, item.text.clone().into()))),
        );
        edits.append(&mut definitions);
        edits.sort_by_key(|(span, _)| (span.start, span.end));

        let copy = |start: u32, end: u32| Chunk {
            text: self.text.slice(start as usize..end as usize),
            span: Span { start, end },
            is_copy: true,
        };
        let mut chunks = Vec::new();
        let mut copied = 0;
        for (span, text) in edits {
            chunks.extend([copy(copied, span.start), Chunk { text, span, is_copy: false }]);
            copied = span.end;
        }
        chunks.push(copy(copied, self.text.len() as u32));
        Ok((chunks, renumbering))
    }

    /// Rewrites the identifiers of `declaration` to the form that this module's bodies use.
    fn normalise_identifiers(&self, declaration: &str) -> String {
        let tokens = Lexer::new(declaration.as_bytes()).into_tokens();
        let changes = tokens.filter(|token| token.is_identifier()).filter_map(|token| {
            let name = parse_identifier(&token).ok()?;
            let format_identifier = if self.items.has_identifier(name) {
                format_quoted_identifier
            } else {
                format_escaped_identifier
            };
            Some((token, format_identifier(name.as_str())))
        });
        String::from_utf8_lossy(&replace_tokens(declaration.trim_end().as_bytes(), changes)).into_owned()
    }

    /// Returns the span to remove when `field` is erased, which includes its line if nothing else
    /// is on it.
    fn get_erased_span(&self, field: Span, renumbering: &Renumbering) -> Span {
        let start = field.start as usize;
        let end = field.end as usize;
        let ends_line = matches!(self.text.get(end), Some(b'\n' | b'\r'));
        let follows_imports = renumbering.adds_imports() && self.spans.first_definition == Some(start);
        if ends_line && !follows_imports {
            Span::new(self.text[..start].trim_ascii_end().len(), end)
        } else {
            field
        }
    }

    fn create_diagnostic(
        &self,
        encode_error: EncodeError,
        chunks: &[Chunk],
        renumbering: &Renumbering,
    ) -> Diagnostic {
        let spans = &self.spans;
        let definition = |space: Space, number: usize| {
            spans.items[space as usize].get(self.items.count_imports(space) + number).copied()
        };
        let span = match encode_error.location {
            _ if renumbering.erases_items() => None,
            ErrorLocation::Text(_) if renumbering.is_needed() => None,
            ErrorLocation::Text(offset) => self.find_input_span(offset, chunks),
            ErrorLocation::Definition(space, number) => definition(space, number),
            ErrorLocation::Code(number, _) => {
                if let Some(error) = self.bodies.get(number).and_then(|body| self.find_first_error(body)) {
                    return error;
                }
                definition(Space::Func, number)
            }
            ErrorLocation::TypeField(number) => spans.type_fields.get(number).copied(),
            ErrorLocation::Import(number) => spans.imports.get(number).copied(),
            ErrorLocation::Export(number) => spans.exports.get(number).copied(),
            ErrorLocation::Start => spans.start,
            ErrorLocation::Unknown => None,
        };
        match span.filter(|span| !span.is_empty()) {
            Some(span) => Diagnostic::error(span, encode_error.message),
            None => Diagnostic::new(
                Severity::Error,
                format!("the module would be invalid: {}", encode_error.message),
            ),
        }
    }

    /// Maps an `offset` in the output to its token in the input, or to the whole span that new text
    /// there replaces.
    fn find_input_span(&self, mut offset: usize, chunks: &[Chunk]) -> Option<Span> {
        for chunk in chunks {
            if offset >= chunk.text.len() {
                offset -= chunk.text.len();
            } else if chunk.is_copy {
                let token = Lexer::starting_at(&self.text, chunk.span.start as usize + offset).peek();
                return Some(token.map_or(chunk.span, |token| token.span));
            } else {
                return Some(chunk.span);
            }
        }
        None
    }

    fn find_first_error(&self, body: &crate::Body) -> Option<Diagnostic> {
        let function = self.items.parse_body(body.name, self.text.slice(body.span.range()));
        let verified = function.and_then(|function| {
            self.items.verify_function(&function, self).map_err(|error| error.to_diagnostic(&function))
        });
        Some(verified.err()?.located(&"".into(), body.span.start))
    }
}

fn find_imported_space(declaration: &Declaration) -> Result<Option<Space>, Diagnostic> {
    if declaration.symbol.has_body() {
        return Ok(None);
    }
    let items = Fields::parse_declaration(declaration.text.as_bytes())?.items;
    Ok(Space::ALL.into_iter().find(|&space| items.count_imports(space) > 0))
}

fn erase_stale_sections(sections: &[CustomSection]) -> impl Iterator<Item = (Span, Bytes)> {
    sections
        .iter()
        .filter(|section| section.is_stale_after_encoding())
        .map(|section| (section.span, Bytes::new()))
}

pub(super) fn uses_finally(code: &[u8]) -> bool {
    memmem::find(code, b"finally").is_some()
        && Lexer::new(code).into_tokens().any(|token| token.text == b"finally")
}

fn uses_ref_func(code: &[u8]) -> bool {
    memmem::find(code, b"ref.func").is_some()
}

/// Returns a stub body that keeps only the `ref.func`s of `code`, whose validity depends on the
/// rest of the module.
fn create_stub(code: &[u8]) -> String {
    let mut stub = String::new();
    if uses_ref_func(code) {
        for (_, function) in scan_references(code) {
            if code[..function.start()].trim_ascii_end().ends_with(b"ref.func") {
                stub += &format!(" ref.func {}", function.to_str_lossy());
            }
        }
    }
    stub + " unreachable"
}

fn concatenate_chunks(chunks: &[Chunk]) -> Vec<u8> {
    chunks.iter().map(|chunk| &chunk.text[..]).collect::<Vec<_>>().concat()
}
