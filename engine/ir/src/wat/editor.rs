//! Edits of the fields of a WebAssembly module.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::fields::Fields;
use super::items::{Items, Space};
use super::lexer::{Lexer, ParseResult};
use super::literals::{format_escaped_identifier, format_number, format_quoted_identifier};
use super::references::{replace_tokens, scan_references};
use super::types::{format_type, parse_value_type};
use crate::{Attrs, Context, Declaration, Function, ItemEditor, Sym, Symbol, SymbolKind, sym};

impl ItemEditor for Items {
    fn can_erase(&self) -> bool {
        true
    }

    fn can_set_attributes(&self) -> bool {
        false
    }

    fn can_parse_added_bodies(&self) -> bool {
        true
    }

    fn is_referenced_by_module(&self, added: &Symbol) -> bool {
        added.attrs.has(sym!("export"))
    }

    /// Only a global's initialiser can have changed.
    fn print_symbol(&self, symbol: &Symbol, old: &[u8]) -> Result<String, String> {
        let fields = Fields::parse_declaration(old).map_err(|error| error.message)?;
        let global = fields.items[Space::Global].first().ok_or("only a global has an initialiser")?;
        if global.is_import() {
            return Err("an imported global has no initialiser".into());
        }
        let ty = format_type(global.ty);
        let number = symbol.value.filter(|value| value.ty() == global.ty).and_then(format_number);
        let number =
            number.ok_or_else(|| format!("a rule can set it only to a number of its own type, `{ty}`"))?;
        let header = &old[..find_global_type_end(old).map_err(|error| error.message)?];
        Ok(format!("{} ({ty}.const {number}))", String::from_utf8_lossy(header)))
    }

    fn copy_function(
        &self,
        function: &Function,
        name: Sym,
        _: &dyn crate::Symbols,
    ) -> Result<Declaration, String> {
        // A declaration refers to an added symbol by its quoted name, and a printed body by its
        // escaped name.
        let added =
            self.collect_references(function).into_iter().filter(|&name| self.locate_symbol(name).is_none());
        let replacements: FxHashMap<_, _> = added
            .map(|name| (format_escaped_identifier(name.as_str()), format_quoted_identifier(name.as_str())))
            .collect();
        let printed = self.print_body(function).text;
        let changes = scan_references(&printed)
            .filter_map(|(_, token)| Some((token, replacements.get(&*token.to_str_lossy())?.clone())));
        let text = replace_tokens(&printed, changes);

        let rest =
            skip_field_names(&text, "func").and_then(Lexer::peek).map_err(|error| error.message)?.start();
        let rest = dedent_function(&String::from_utf8_lossy(&text[rest..]));
        let kind = SymbolKind::Function;
        let ty = function.ty;
        let attrs = Attrs::EMPTY;
        Ok(Declaration {
            symbol: Arc::new(Symbol { name, kind, ty, attrs, defined: true, value: None }),
            text: format!("(func {} {rest}", format_quoted_identifier(name.as_str())),
        })
    }
}

/// Returns a lexer positioned after the keyword, identifier and exports of `field`.
fn skip_field_names<'a>(field: &'a [u8], keyword: &str) -> ParseResult<Lexer<'a>> {
    let mut lexer = Lexer::new(field);
    lexer.eat_open(keyword)?;
    lexer.eat_identifier()?;
    while let Some(open) = lexer.eat_open("export")? {
        lexer.finish_group(open)?;
    }
    Ok(lexer)
}

fn find_global_type_end(field: &[u8]) -> ParseResult<usize> {
    let mut lexer = skip_field_names(field, "global")?;
    match lexer.eat_open("mut")? {
        Some(open) => lexer.finish_group(open)?,
        None => {
            parse_value_type(&mut lexer)?;
        }
    }
    Ok(lexer.offset)
}

/// Reindents the function `text` as if it were outside a module.
fn dedent_function(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_ascii_start().len();
    let extra = text.lines().nth(1).map_or(0, indent).saturating_sub(2);
    text.lines().map(|line| &line[indent(line).min(extra)..]).collect::<Vec<_>>().join("\n")
}
