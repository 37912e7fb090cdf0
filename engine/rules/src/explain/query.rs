//! Evaluates a definition for every combination of arguments in one function.

use std::collections::HashSet;

use rewright_base::{ErrorKind, LimitKind};
use rewright_ir::{Const, Sym, Type, Value};

use super::formatter::format_brief;
use crate::context::EvalContext;
use crate::diagnostic::{EvalResult, RuleDiagnostic, SourceLocation};
use crate::eval::Machine;
use crate::program::{Body, DefId, Program, Scan};
use crate::types::Ty;
use crate::value::{Tag, Val, ValKind};

pub struct Row {
    pub text: String,
    /// The location of the first argument that has one.
    pub location: Option<SourceLocation>,
}

/// Returns the calls of `id` that hold or have a value, in layout order. A stack is listed at each instruction.
///
/// A first parameter of function type ranges over the current function and the declarations that it references.
/// `declared` contains the declarations that have been listed already.
pub fn query_definition(
    machine: &mut Machine<'_>,
    id: DefId,
    declared: &mut HashSet<Sym>,
) -> EvalResult<Vec<Row>> {
    let definition = &machine.context.pass.program.definitions[id];
    if matches!(definition.body, Body::Stack { .. }) {
        return query_stack(machine, id);
    }
    let mut domains = Vec::new();
    for (index, (_, ty)) in definition.params.iter().enumerate() {
        domains.push(match ty {
            Ty::Function | Ty::Global if index == 0 => list_local_functions(&mut machine.context, declared),
            _ => enumerate_values(&mut machine.context, ty)?,
        });
    }
    let count = domains.iter().fold(1usize, |count, domain| count.saturating_mul(domain.len()));
    if count > machine.context.pass.limits.facts {
        let message = format!(
            "`{}` can be called in {count} ways in `{}`",
            definition.name, machine.context.current_function
        );
        return Err(RuleDiagnostic::from_kind(ErrorKind::LimitExceeded(LimitKind::Facts), message)
            .with_help("choose a smaller function with `--function`, or raise `--max-facts`"));
    }
    let mut rows = Vec::new();
    for arguments in (0..count).map(|number| get_argument_tuple(&domains, number)) {
        let value = machine.call_definition(id, &arguments);
        let context = &mut machine.context;
        let result = match value {
            Ok(value)
                if matches!(value.kind(), ValKind::Bool(false) | ValKind::None | ValKind::List(_, 0)) =>
            {
                continue;
            }
            Ok(Val::TRUE) => String::new(),
            Ok(value) => format!(" = {}", format_untruncated(context, value)),
            // A function may fail on arguments that no rule passes to it, but an exceeded limit is fatal.
            Err(error) if matches!(error.kind, ErrorKind::LimitExceeded(_)) => {
                return Err(error);
            }
            Err(error) => format!(" is an error: {}", error.message),
        };
        let shown: Vec<String> = arguments.iter().map(|&argument| format_brief(context, argument)).collect();
        let location = arguments.iter().find_map(|&argument| context.get_location(argument));
        rows.push(Row { text: format!("{}({}){result}", definition.name, shown.join(", ")), location });
    }
    Ok(rows)
}

/// Returns the tuple at `index` in the Cartesian product of `domains`. The last element varies fastest.
fn get_argument_tuple(domains: &[Vec<Val>], mut index: usize) -> Vec<Val> {
    let mut choice = vec![Val::NONE; domains.len()];
    for (value, domain) in choice.iter_mut().zip(domains).rev() {
        *value = domain[index % domain.len()];
        index /= domain.len();
    }
    choice
}

/// Whether [`query`] can list the values of a parameter with this type.
pub fn can_enumerate(program: &Program, ty: &Ty) -> bool {
    match ty {
        Ty::Optional(inner) => can_enumerate(program, inner),
        Ty::Enum(..) => program.variants.iter().all(|variant| variant.ty != *ty || variant.fields.is_empty()),
        Ty::Inst | Ty::Block | Ty::Param | Ty::Local | Ty::Use | Ty::Value => true,
        _ => matches!(ty, Ty::Function | Ty::Global | Ty::Bool),
    }
}

pub(super) fn enumerate_values(context: &mut EvalContext<'_>, ty: &Ty) -> EvalResult<Vec<Val>> {
    let current_function = context.current_function;
    let body = context.get_body(context.current_function)?;
    let insts = context.scan_instructions(&Scan::default())?;
    let params = body.params.keys().map(Value::Param);
    let locals = body.locals.keys().map(Value::Local);
    let operands: Vec<Value> = match ty {
        Ty::Inst => insts.into_iter().map(Value::Inst).collect(),
        Ty::Block => body.layout.iter().copied().map(Value::Block).collect(),
        Ty::Param => params.collect(),
        Ty::Local => locals.collect(),
        Ty::Value => params
            .chain(locals)
            .chain(insts.into_iter().filter(|&inst| body[inst].ty != Type::VOID).map(Value::Inst))
            .collect(),
        Ty::Function | Ty::Global => context
            .pass
            .host
            .list_functions()
            .into_iter()
            .map(|name| Value::Const(Const::global(name)))
            .collect(),
        Ty::Use => {
            let uses = |inst| {
                (u32::from(body[inst].defs)..body[inst].operands.len() as u32)
                    .map(move |index| Val::from_use(current_function, inst, index))
            };
            return Ok(insts.into_iter().flat_map(uses).collect());
        }
        Ty::Bool => return Ok(vec![false.into(), true.into()]),
        Ty::Optional(inner) => return Ok([vec![Val::NONE], enumerate_values(context, inner)?].concat()),
        _ => {
            let variants =
                context.pass.program.variants.iter().zip(0..).filter(|(variant, _)| variant.ty == *ty);
            return Ok(variants
                .map(|(_, index)| context.heap.intern_record(Tag::variant(index), &[]))
                .collect());
        }
    };
    Ok(operands.into_iter().map(|operand| Val::from_operand(current_function, operand)).collect())
}

fn list_local_functions(context: &mut EvalContext<'_>, declared: &mut HashSet<Sym>) -> Vec<Val> {
    let current_function = context.current_function;
    let pass = context.pass;
    let text = context.get_body(current_function).map(|body| body.source.clone()).unwrap_or_default();
    let mut names = pass.context.scan_canonical_references(&text);
    names.retain(|&name| {
        context.get_symbol(name).is_some_and(|symbol| !symbol.defined)
            && context.is_function(name)
            && declared.insert(name)
    });
    [current_function].into_iter().chain(names).map(|name| Val::constant(Const::global(name))).collect()
}

fn query_stack(machine: &mut Machine<'_>, id: DefId) -> EvalResult<Vec<Row>> {
    let stack = machine.call_definition(id, &[])?;
    let context = &mut machine.context;
    let mut rows = Vec::new();
    let name = &context.pass.program.definitions[id].name;
    for at in enumerate_values(context, &Ty::Inst)? {
        if let (ValKind::Stack(index), ValKind::Inst(_, inst)) = (stack.kind(), at.kind())
            && context.heap.stacks[index as usize].get_height(inst) > 0
        {
            let text = format!(
                "{name}[{}] = {}",
                format_brief(context, at),
                context.format_value(Val::stacked(index, inst))
            );
            rows.push(Row { text, location: context.get_location(at) });
        }
    }
    Ok(rows)
}

/// Formats `value` without truncating lists and groups.
fn format_untruncated(context: &mut EvalContext<'_>, value: Val) -> String {
    match value.kind() {
        ValKind::List(..) => {
            let elements = context.heap.get_items(value).to_vec();
            format!(
                "[{}]",
                elements
                    .into_iter()
                    .map(|element| format_brief(context, element))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        ValKind::Groups(index) => {
            let groups = &context.heap.groups[index as usize];
            let pairs: Vec<_> =
                context.heap.get_items(groups.keys).iter().map(|key| (*key, groups.lists[key])).collect();
            let shown = pairs.into_iter().map(|(key, list)| {
                format!("{} => {}", format_brief(context, key), format_untruncated(context, list))
            });
            format!("{{{}}}", shown.collect::<Vec<_>>().join(", "))
        }
        _ => context.format_value(value),
    }
}
