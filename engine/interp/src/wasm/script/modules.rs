//! The modules of a script, given as text, as quoted text or as a quoted binary.

use rewright_ir::wat::{Sexp, WatModule};
use rewright_ir::{Bytes, Diagnostic, Module, Span};

use super::{CommandResult, get_keyword, is_identifier, parse_string};
use crate::body::read_verified_function;

/// The module that the specification's scripts import from. The console implements its functions.
pub(super) const SPECTEST: &str = r#"
    (func (export "print") (import "spectest" "print"))
    (func (export "print_i32") (import "spectest" "print_i32") (param i32))
    (func (export "print_i64") (import "spectest" "print_i64") (param i64))
    (func (export "print_f32") (import "spectest" "print_f32") (param f32))
    (func (export "print_f64") (import "spectest" "print_f64") (param f64))
    (func (export "print_i32_f32") (import "spectest" "print_i32_f32") (param i32 f32))
    (func (export "print_f64_f64") (import "spectest" "print_f64_f64") (param f64 f64))
    (global (export "global_i32") i32 (i32.const 666))
    (global (export "global_i64") i64 (i64.const 666))
    (global (export "global_f32") f32 (f32.const 666.6))
    (global (export "global_f64") f64 (f64.const 666.6))
    (table (export "table") 10 20 funcref)
    (table (export "table64") i64 10 20 funcref)
    (memory (export "memory") 1 2)
    (memory (export "shared_memory") 1 2 shared)"#;

#[derive(Clone)]
pub(super) struct ModuleForm<'a> {
    id: Option<&'a [u8]>,
    pub span: Span,
    source: Bytes,
    encoding: Encoding,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoding {
    /// Offsets in the source equal offsets in the form.
    Text,
    Quote,
    Binary,
}

impl<'a> ModuleForm<'a> {
    /// Accepts `(module ...)` and `(module definition ...)`.
    pub fn new(form: Sexp<'a>) -> CommandResult<ModuleForm<'a>> {
        let items = form.parse_items();
        let mut rest = items.iter().skip(1).peekable();
        let definition = rest.next_if(|item| item.text() == b"definition");
        let id = rest.next_if(|item| is_identifier(item)).map(Sexp::text);
        let (encoding, source) = match rest.next().map(Sexp::text) {
            Some(b"quote") => {
                (Encoding::Quote, rest.map(parse_string).collect::<CommandResult<Vec<_>>>()?.join(&b' '))
            }
            Some(b"binary") => {
                (Encoding::Binary, rest.map(parse_string).collect::<CommandResult<Vec<_>>>()?.concat())
            }
            _ => {
                let mut text = form.text().to_vec();
                if let Some(word) = definition {
                    text[(word.span.start - form.span.start) as usize..][..word.text().len()].fill(b' ');
                }
                (Encoding::Text, text)
            }
        };
        Ok(ModuleForm { id, span: form.span, source: source.into(), encoding })
    }

    /// Treats `script` as the fields of one module.
    pub fn from_script(script: &[u8]) -> ModuleForm<'a> {
        ModuleForm {
            id: None,
            span: Span::new(0, script.len()),
            source: script.to_vec().into(),
            encoding: Encoding::Text,
        }
    }

    pub fn with_id(self, id: Option<&'a [u8]>) -> ModuleForm<'a> {
        ModuleForm { id, ..self }
    }

    /// Returns the module's identifier, and the empty one that refers to the most recent module.
    pub fn iter_names(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.id.into_iter().chain([&b""[..]])
    }

    /// Parses and validates the module.
    pub fn read(&self) -> Result<WatModule, Diagnostic> {
        if (self.encoding == Encoding::Binary) != self.source.starts_with(b"\0asm") {
            return Err(Diagnostic::error(
                self.span,
                "a binary must start with `\\00asm`, and text must not",
            ));
        } else if self.encoding == Encoding::Quote && str::from_utf8(&self.source).is_err() {
            return Err(Diagnostic::error(self.span, "quoted text must be UTF-8"));
        }
        let checked = WatModule::parse(self.source.clone()).and_then(|module| {
            module.encode_skeleton()?;
            for &body in module.bodies().iter() {
                read_verified_function(&module, body)?;
            }
            module.check_standard()?;
            Ok(module)
        });
        checked.map_err(|error| match self.encoding {
            Encoding::Text => error.located(&"".into(), self.span.start),
            _ => Diagnostic::error(self.span, error.message),
        })
    }
}

pub(super) fn is_field(form: Sexp) -> bool {
    let fields = [
        "type", "rec", "import", "func", "table", "memory", "global", "tag", "export", "start", "elem",
        "data",
    ];
    fields.iter().any(|field| field.as_bytes() == get_keyword(form))
}
