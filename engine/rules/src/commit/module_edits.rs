//! Defers the module edits that a function's rules make until the end of the stage.

use rewright_base::ErrorKind;
use rewright_ir::{AttrValue, Slot, Sym};

use crate::context::{EvalContext, ModuleEdit, PendingModuleEdit};
use crate::diagnostic::{EvalResult, RuleDiagnostic, SourceLocation};
use crate::eval::{Edit, Machine};
use crate::program::{Action, DeclarationText};
use crate::value::{Val, ValKind};

/// Returns the symbol whose header contains the attributes of `target`, and their slot in that header.
pub(super) fn find_header_slot(target: Val) -> Option<(Sym, Slot)> {
    match target.kind() {
        ValKind::Param(function, param) => Some((function, Slot::Operand(param.as_u32()))),
        ValKind::Const(symbol) => Some((symbol.as_global()?, Slot::Whole)),
        _ => None,
    }
}

pub(super) fn is_module_edit(machine: &Machine<'_>, edit: &Edit) -> bool {
    match edit.to_action(&machine.arguments) {
        Action::SetAttribute { target, .. } | Action::SetResultAttribute { target, .. } => {
            find_header_slot(target).is_some_and(|(name, _)| name != machine.context.current_function)
        }
        _ => edit.kind.is_module_edit(),
    }
}

/// Returns whether an edit of the function's own header is a module edit too, because it affects the callers or the
/// dialect rejects it.
pub(super) fn affects_module(machine: &Machine<'_>, edit: &Edit) -> bool {
    let ir_context = machine.context.pass.context;
    match edit.to_action(&machine.arguments) {
        Action::SetAttribute { target, key, .. } | Action::SetResultAttribute { target, key, .. } => {
            find_header_slot(target).is_some()
                && (ir_context.must_match_users(key.as_sym()) || !ir_context.can_set_attributes())
        }
        _ => false,
    }
}

/// Adds `edit` to the pending module edits of the current function.
pub(super) fn defer_edit(machine: &mut Machine<'_>, edit: &Edit) -> EvalResult<()> {
    let context = &mut machine.context;
    let rule = machine.matches[edit.match_index].rule;
    let label = if matches!(edit.kind, crate::program::EditKind::Declare(_)) {
        "in this declaration"
    } else {
        "in this edit"
    };
    let edits = create_module_edits(context, edit.to_action(&machine.arguments))
        .map_err(|error| error.with_label(SourceLocation::Rule(edit.site), label))?;
    for module_edit in edits {
        let added = match &module_edit {
            ModuleEdit::Add(declaration) => Some(declaration.symbol.name),
            ModuleEdit::Copy { name, .. } => Some(*name),
            _ => None,
        };
        let object = added.map(|name| context.get_fresh_symbol_key(name)).transpose()?.flatten();
        context.objects.add_module_edit(PendingModuleEdit {
            edit: module_edit,
            rule,
            site: edit.site,
            object,
        });
    }
    Ok(())
}

fn create_module_edits(
    context: &mut EvalContext<'_>,
    action: Action<Val, &[Val]>,
) -> EvalResult<Vec<ModuleEdit>> {
    let constant = |value: Val| match value.kind() {
        ValKind::Const(constant) => constant,
        _ => unreachable!("the type checker guarantees a constant"),
    };
    let name = |symbol: Val| constant(symbol).as_global().unwrap_or(Sym::EMPTY);
    Ok(vec![match action {
        Action::Declare { text, holes } => {
            let text = format_declaration(context, &context.pass.program.declarations[text], holes)?;
            if let Some(cached) = context.caches.cross_function.declarations.get(&text) {
                return Ok(vec![ModuleEdit::Add(cached.clone())]);
            }
            let declaration = context.pass.context.dialect().parse_declaration(&text).map_err(|error| {
                let advice = error.help.map_or_else(String::new, |help| format!("{help} "));
                RuleDiagnostic::from_kind(ErrorKind::InvalidEdit, error.message)
                    .with_help(format!("{advice}its text is `{text}`"))
            })?;
            // Most functions declare the same few symbols.
            if context.caches.cross_function.declarations.len() < 256 {
                context.caches.cross_function.declarations.insert(text, declaration.clone());
            }
            ModuleEdit::Add(declaration)
        }
        Action::CopyFunction { copy, original } => {
            ModuleEdit::Copy { name: name(copy), original: name(original) }
        }
        Action::SetAttribute { target, key, value } | Action::SetResultAttribute { target, key, value } => {
            let (name, slot) = find_header_slot(target).expect("it is an edit of the module");
            let slot = if let Action::SetResultAttribute { .. } = action { Slot::Result } else { slot };
            let (key, value) = context.resolve_attribute_edit(key, value)?;
            ModuleEdit::SetAttribute { name, slot, key, value }
        }
        Action::SetInitializer { variable, value } => {
            ModuleEdit::SetInitializer { name: name(variable), value: constant(value) }
        }
        Action::SetSignature { function, ty } => {
            ModuleEdit::SetSignature { name: name(function), ty: ty.as_type() }
        }
        Action::Append { element, table } => {
            ModuleEdit::Append { table: name(table), element: constant(element) }
        }
        Action::ReplaceSymbol { old, new } => ModuleEdit::Replace { old: name(old), new: constant(new) },
        Action::EraseItem { what } => {
            let erase = |item: Val| match item.kind() {
                ValKind::Param(function, param) => ModuleEdit::EraseParam { function, index: param.as_u32() },
                _ => ModuleEdit::Erase { name: name(item) },
            };
            return Ok(context.heap.flatten_list(what).into_iter().map(erase).collect());
        }
        _ => unreachable!("all other actions edit a function"),
    }])
}

fn format_declaration(
    context: &mut EvalContext<'_>,
    declaration: &DeclarationText,
    values: &[Val],
) -> EvalResult<String> {
    let mut text = String::new();
    for ((before, quoted), &value) in declaration.pieces.iter().zip(values) {
        text.push_str(before);
        if let ValKind::List(..) = value.kind() {
            let items = context.copy_elements(value);
            let shown: Vec<String> = items
                .iter()
                .map(|&item| format_hole_value(context, item, *quoted))
                .collect::<EvalResult<_>>()?;
            let constants: Vec<_> = items.iter().map(|item| item.as_constant()).collect();
            text.push_str(&context.pass.context.dialect().format_list(&constants, &shown));
        } else {
            text.push_str(&format_hole_value(context, value, *quoted)?);
        }
    }
    Ok(text + &declaration.tail)
}

/// Formats `value` for a hole. A string is never parsed as code: if `quoted` it is escaped, and otherwise it must be a
/// single word.
fn format_hole_value(context: &mut EvalContext<'_>, value: Val, quoted: bool) -> EvalResult<String> {
    let text = context.format_for_interpolation(value)?;
    if quoted {
        return Ok(context.pass.context.dialect().escape_string(&text));
    }
    if matches!(value.kind(), ValKind::Str(_))
        && !text.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    {
        return Err(RuleDiagnostic::from_kind(
            ErrorKind::InvalidEdit,
            format!("{text:?} is not a single word, so its hole must be between quotes"),
        ));
    }
    Ok(text)
}

impl EvalContext<'_> {
    /// Returns the key and the value of an attribute edit. The value is `None` if the edit removes the attribute.
    pub(super) fn resolve_attribute_edit(
        &self,
        key: Val,
        value: Val,
    ) -> EvalResult<(Sym, Option<AttrValue>)> {
        let create_error = |error: rewright_ir::Diagnostic| {
            Box::new(RuleDiagnostic {
                help: error.help,
                ..*RuleDiagnostic::from_kind(ErrorKind::InvalidEdit, error.message)
            })
        };
        self.pass.context.dialect().check_attribute(key.as_str()).map_err(create_error)?;
        Ok((key.as_sym(), (value != Val::FALSE).then(|| self.to_attribute_value(value)).transpose()?))
    }

    pub(super) fn to_attribute_value(&self, value: Val) -> EvalResult<AttrValue> {
        let too_large = |_| {
            RuleDiagnostic::from_kind(
                ErrorKind::InvalidEdit,
                "an attribute's number must fit in 64 bits, unsigned",
            )
        };
        Ok(match value.kind() {
            ValKind::Bool(_) => AttrValue::Flag,
            ValKind::Type(ty) => AttrValue::Type(ty),
            ValKind::Str(word) => AttrValue::Word(word),
            _ => AttrValue::Int(u64::try_from(self.heap.get_big_int(value)).map_err(too_large)?),
        })
    }
}
