//! Verifies everything outside function bodies: headers, global variables, metadata, and references to them.

use rustc_hash::FxHashSet;

use super::context::create_item_parser;
use super::lexer::Kind;
use super::module::{Entry, LlvmModule};
use super::read::{ParseResult, Parser, fail};
use super::split::{Item, ItemKind};
use super::{block_address, quoting, text_search, verify};
use crate::{Diagnostic, Module, Span, SymbolKind, Symbols, TypeKind};

pub(super) fn check_module(module: &LlvmModule) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    errors.extend(module.entries.iter().filter_map(|entry| check_symbol(module, entry).err()));
    let mut nodes = DefinedNodes::default();
    for item in &module.items {
        match item.kind {
            ItemKind::Metadata => errors.extend(nodes.define(module, item).err()),
            ItemKind::Other => errors.extend(check_other(module, item).err()),
            _ => {}
        }
    }
    if errors.is_empty() {
        errors.extend(nodes.check_uses(&module.text).err());
        errors.extend(check_block_addresses(module).err());
    }
    errors.sort_by_key(|error| error.labels[0].span.start);
    errors.into_iter().map(|error| *error).collect()
}

fn check_symbol(module: &LlvmModule, entry: &Entry) -> ParseResult<()> {
    let Some(symbol) = module.symbol(entry.name).filter(|symbol| symbol.kind != SymbolKind::Other) else {
        // A definition's header is parsed again with its body, which reports any error in it.
        if entry.item.kind != ItemKind::Definition {
            module.parse_symbol(entry)?;
        }
        return Ok(());
    };
    // A definition's header is verified with its body.
    if entry.item.kind != ItemKind::Definition {
        verify::verify_symbol(&symbol, &module.context, module)
            .or_else(|message| fail(entry.item.name, message))?;
    }
    if let Some(comdat) = module.get_comdat(&symbol).filter(|comdat| !module.comdats.contains_key(comdat)) {
        return fail(entry.item.name, format!("the comdat `${comdat}` is not defined"));
    }
    let is_function =
        matches!(symbol.ty.kind(), TypeKind::Function { .. }) && symbol.kind == SymbolKind::Function;
    let mut parser = create_item_parser(&module.text, &entry.item, entry.item.name.end, None);
    while !(parser.at(Kind::End) || is_function && parser.at(Kind::OpenBrace)) {
        check_global(module, &parser)?;
        parser.bump();
    }
    Ok(())
}

fn check_global(module: &LlvmModule, parser: &Parser) -> ParseResult<()> {
    if !parser.at(Kind::Global) || module.find_entry(parser.get_name(parser.token)).is_some() {
        return Ok(());
    }
    let error = Diagnostic::error(
        parser.token.span,
        format!("{} is not declared", parser.quote_span(parser.token.span)),
    );
    let names = module.entries.iter().map(|entry| entry.name.as_str());
    Err(error.did_you_mean(parser.get_name(parser.token).as_str(), names).into())
}

fn check_other(module: &LlvmModule, item: &Item) -> ParseResult<()> {
    let mut parser = create_item_parser(&module.text, item, item.name.end, None);
    match parser.text(item.name) {
        b"source_filename" => {
            parser.expect(Kind::Equals, "`=`")?;
            parser.parse_string()?;
        }
        b"module" => {
            parser.expect_word("asm")?;
            parser.parse_string()?;
        }
        [b'$', ..] => {
            parser.bump();
            parser.expect_word("comdat")?;
            parser.expect(Kind::Word, "a kind of comdat, such as `any`")?;
        }
        _ => return Ok(()),
    }
    parser.expect_end()
}

/// The set of defined metadata node numbers.
#[derive(Default)]
struct DefinedNodes(FxHashSet<u64>);

impl DefinedNodes {
    fn define(&mut self, module: &LlvmModule, item: &Item) -> ParseResult<()> {
        let mut parser = create_item_parser(&module.text, item, item.span.start, None);
        while !parser.at(Kind::End) {
            let name = parser.token.span;
            if !parser.eat(Kind::MetadataName) {
                parser.expect(Kind::MetadataNumber, "a metadata node")?;
            }
            if quoting::parse_number(&parser.text(name)[1..]).is_some_and(|number| !self.0.insert(number)) {
                return fail(name, format!("{} is defined twice", parser.quote_span(name)));
            }
            parser.expect(Kind::Equals, "`=`")?;
            parser.eat_word("distinct");
            let kind = parser.token.kind;
            if !matches!(
                (kind, parser.peek().kind),
                (Kind::Bang, Kind::OpenBrace) | (Kind::MetadataName, Kind::OpenParen)
            ) {
                return parser.fail_expected("`!{` or a node such as `!DIFile(`");
            }
            parser.bump();
            let open = parser.bump();
            let mut depth = 1;
            while depth > 0 {
                if matches!(parser.token.kind, Kind::End | Kind::Equals | Kind::Unterminated) {
                    return fail(open.span, format!("this {} is never closed", parser.quote_span(open.span)));
                }
                check_global(module, &parser)?;
                depth += parser.bump().kind.nesting_delta();
            }
        }
        Ok(())
    }

    fn check_uses(&self, text: &[u8]) -> ParseResult<()> {
        for bang in text_search::find_in_code(text, b'!') {
            let end = bang + 1 + text[bang + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            if end > bang + 1
                && !quoting::parse_number(&text[bang + 1..end]).is_some_and(|number| self.0.contains(&number))
            {
                let name = String::from_utf8_lossy(&text[bang..end]);
                return fail(Span::new(bang, end), format!("the metadata `{name}` is not defined"));
            }
        }
        Ok(())
    }
}

fn check_block_addresses(module: &LlvmModule) -> ParseResult<()> {
    let get_texts = |name| Vec::from_iter(module.span_of(name).map(|span| &module.text[span.range()]));
    let dangling =
        block_address::find_first_dangling(block_address::find_block_addresses(&module.text), get_texts);
    dangling.map_or(Ok(()), |(span, message)| fail(span, message))
}
