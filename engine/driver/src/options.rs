//! Parses the values of pass options, as given with `-D`.

use cranelift_entity::PrimaryMap;
use rewright_base::{Diagnostic, ErrorKind};
use rewright_ir::Sym;
use rewright_rules::Ty;
use rewright_rules::program::{OptionId, PassOption, Program};
use rewright_rules::value::{OwnedValue, Tag, Val};

/// Returns the value of each option of `program`: the last one in `assignments`, or else its default.
pub(crate) fn resolve_options(
    program: &Program,
    assignments: &[(String, String)],
) -> Result<PrimaryMap<OptionId, OwnedValue>, Diagnostic> {
    let resolve = |option: &PassOption| match assignments.iter().rfind(|(name, _)| *name == option.name) {
        Some((_, text)) => parse_option(program, option, text),
        None => Ok(option.default.clone()),
    };
    program.options.values().map(resolve).collect()
}

fn parse_option(program: &Program, option: &PassOption, text: &str) -> Result<OwnedValue, Diagnostic> {
    let create_error = |expected: &str| {
        let message = format!("option `{}` takes {expected}, not `{text}`", option.name);
        Diagnostic::from_kind(ErrorKind::Usage, message)
    };
    match option.ty {
        Ty::Int => text.parse().map(OwnedValue::Big).map_err(|_| create_error("an integer")),
        Ty::Bool => {
            let value = text.parse::<bool>().map_err(|_| create_error("true or false"))?;
            Ok(OwnedValue::Plain(value.into()))
        }
        Ty::String => Ok(OwnedValue::Plain(Val::string(Sym::new(text)))),
        _ => {
            let variants = program.variants.iter().zip(0..);
            let variants =
                variants.filter(|(variant, _)| variant.ty == option.ty && variant.fields.is_empty());
            let found = variants.clone().find(|(variant, _)| variant.name.eq_ignore_ascii_case(text));
            if let Some((_, tag)) = found {
                return Ok(OwnedValue::Record(Tag::variant(tag), Vec::new()));
            }
            let names: Vec<String> = variants.map(|(variant, _)| variant.name.to_lowercase()).collect();
            Err(create_error(&names.join(" or ")))
        }
    }
}
