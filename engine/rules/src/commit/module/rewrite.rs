//! Applies the consequences of module edits to the body of one function.

use cranelift_entity::{EntityRef, PrimaryMap};
use rewright_base::ErrorKind;
use rewright_ir::{
    Attrs, CalleeEffects, Changes, Const, ConstKind, Effects, Function, Inst, Name, Origin, Param, ParamData,
    Sym, Symbol, SymbolKind, Type, TypeKind, Value,
};
use rustc_hash::FxHashMap;

use crate::diagnostic::{EvalResult, RuleDiagnostic, SourceLocation};
use crate::host::PassContext;
use crate::program::{RuleId, Site};

#[derive(Clone, Debug, PartialEq)]
pub struct Rewrite {
    /// The symbol that was edited.
    pub name: Sym,
    pub kind: RewriteKind,
    pub rule: RuleId,
    pub site: Site,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RewriteKind {
    /// The function now has these attributes.
    Header(Attrs),
    /// A property that the symbol's users must agree with has changed, such as its calling convention.
    DeclarationChanged,
    /// `old_indices` maps each new parameter to the index of the old one. If parameters or the result were only erased, each
    /// call is updated too. Otherwise the pass must update the calls itself.
    Signature {
        old: Type,
        new: Type,
        old_indices: Vec<Option<u32>>,
        updates_calls: bool,
    },
    Replace(Const),
    Erased,
    /// These callees of the function have gained side effects.
    InheritSideEffects(CalleeEffects),
}

impl Rewrite {
    /// Returns whether the rewrite applies to the functions that reference its symbol, not only to that function.
    pub fn applies_to_users(&self) -> bool {
        !matches!(self.kind, RewriteKind::Header(_) | RewriteKind::InheritSideEffects(_))
    }

    fn create_error(&self, pass: PassContext<'_>, what: &str, rest: &str) -> Box<RuleDiagnostic> {
        let rule = &pass.program.rules[self.rule].name;
        let name = pass.context.dialect().format_constant(Const::global(self.name));
        RuleDiagnostic::from_kind(ErrorKind::InvalidEdit, format!("rule `{rule}` {what} `{name}`, {rest}"))
            .with_label(SourceLocation::Rule(self.site), "in this edit")
    }
}

/// Returns the instructions that changed, each with the edit responsible, or `None` if `function` is unchanged.
pub(crate) fn apply_rewrites(
    pass: PassContext<'_>,
    function: &mut Function,
    rewrites: &[Rewrite],
) -> EvalResult<Option<Vec<(Inst, Site)>>> {
    let header = (function.ty, function.attrs);
    let mut changed = Vec::new();
    for rewrite in rewrites {
        if let RewriteKind::InheritSideEffects(callees) = &rewrite.kind {
            let (calls, _) = super::inherit_side_effects(pass, function, callees);
            changed.extend(calls.into_iter().map(|call| (call, rewrite.site)));
        }
    }
    for rewrite in rewrites {
        if let RewriteKind::Signature { old, new, old_indices, updates_calls } = &rewrite.kind {
            if rewrite.name == function.name {
                set_params(pass, function, (*new, old_indices), rewrite)?;
            }
            if *updates_calls {
                erase_arguments(pass, function, (*old, *new, old_indices), rewrite, &mut changed)?;
            }
        }
    }
    for rewrite in rewrites.iter().filter(|rewrite| rewrite.name == function.name) {
        if let RewriteKind::Header(attrs) = rewrite.kind {
            function.attrs = attrs;
        }
    }
    replace_symbols(pass, function, rewrites, &mut changed)?;
    for rewrite in rewrites.iter().filter(|rewrite| rewrite.kind == RewriteKind::DeclarationChanged) {
        update_users(pass, function, rewrite, &mut changed)?;
    }
    if rewrites.iter().any(|rewrite| rewrite.kind == RewriteKind::Erased) {
        let mentioned = pass.context.collect_references(function);
        if let Some(erasure) = rewrites
            .iter()
            .find(|rewrite| rewrite.kind == RewriteKind::Erased && mentioned.contains(&rewrite.name))
        {
            let error =
                erasure.create_error(pass, "erases", &format!("which `{}` still references", function.name));
            return Err(error.with_label(find_reference_location(function, erasure.name), "here"));
        }
    }
    Ok((header != (function.ty, function.attrs) || !changed.is_empty()).then_some(changed))
}

/// Updates direct calls to agree with their redeclared callee, and marks the users of a variable for verification.
fn update_users(
    pass: PassContext<'_>,
    function: &mut Function,
    rewrite: &Rewrite,
    changed: &mut Vec<(Inst, Site)>,
) -> EvalResult<()> {
    let is_user =
        |&inst: &Inst| function[inst].operands.iter().any(|operand| references_symbol(operand, rewrite.name));
    let users: Vec<_> = function.insts().filter(is_user).map(|inst| (inst, function[inst].attrs)).collect();
    let calls: Vec<Inst> = users
        .iter()
        .map(|&(inst, _)| inst)
        .filter(|&inst| function[inst].callee() == Some(rewrite.name))
        .collect();
    pass.context
        .fix_up_calls(function, &Changes { retargeted: &calls, ..Changes::default() }, pass.host)
        .map_err(|error| {
            RuleDiagnostic::from_function_diagnostic(
                ErrorKind::InvalidOutput,
                function.name,
                error.to_diagnostic(function),
            )
        })?;
    let is_variable =
        pass.host.symbol(rewrite.name).is_some_and(|symbol| symbol.kind == SymbolKind::Variable);
    for (inst, before) in users {
        if is_variable || function[inst].attrs != before {
            function[inst].origin = Origin::Edited(rewrite.rule.as_u32());
            changed.push((inst, rewrite.site));
        }
    }
    Ok(())
}

fn references_symbol(operand: &Value, name: Sym) -> bool {
    matches!(operand, Value::Const(constant) if constant.collect_symbols().contains(&name))
}

fn find_reference_location(function: &Function, name: Sym) -> SourceLocation {
    let user = function
        .insts()
        .find(|&inst| function[inst].operands.iter().any(|operand| references_symbol(operand, name)));
    SourceLocation::Code(function.name, user.map(|user| function[user].span).unwrap_or_default())
}

fn set_params(
    pass: PassContext<'_>,
    function: &mut Function,
    (ty, old_indices): (Type, &[Option<u32>]),
    rewrite: &Rewrite,
) -> EvalResult<()> {
    let param = |(from, &ty): (&Option<u32>, &Type)| {
        let name = from.map_or(Name::Unnamed, |old| function.params[Param::from_u32(old)].name);
        let is_number =
            function.resolve_name(name).is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_digit()));
        ParamData { name: if is_number { Name::Unnamed } else { name }, ty }
    };
    let params: PrimaryMap<Param, ParamData> = old_indices.iter().zip(ty.signature().0).map(param).collect();
    for inst in function.insts().collect::<Vec<_>>() {
        for index in 0..function[inst].operands.len() {
            let Value::Param(old) = function[inst].operands[index] else { continue };
            function[inst].operands[index] =
                match old_indices.iter().position(|&from| from == Some(old.as_u32())) {
                    Some(new) => Value::Param(Param::new(new)),
                    None if function[inst].is(Effects::DEBUG) => {
                        Value::Const(Const::new(function.params[old].ty, ConstKind::Poison))
                    }
                    // The parameter may be passed as an argument that is erased too.
                    None if function[inst].is(Effects::CALL) => {
                        Value::Const(Const::new(function.params[old].ty, ERASED))
                    }
                    None => return Err(create_still_used_error(pass, function, inst, rewrite)),
                };
        }
    }
    (function.ty, function.params) = (ty, params);
    Ok(())
}

/// The placeholder for an erased parameter until the arguments of calls are erased.
const ERASED: ConstKind = ConstKind::Other(Sym::EMPTY);

fn create_still_used_error(
    pass: PassContext<'_>,
    function: &Function,
    user: Inst,
    rewrite: &Rewrite,
) -> Box<RuleDiagnostic> {
    rewrite
        .create_error(pass, "erases a parameter of", "which is still used")
        .with_label(SourceLocation::Code(function.name, function[user].span), "used here")
}

fn erase_arguments(
    pass: PassContext<'_>,
    function: &mut Function,
    (old, new, old_indices): (Type, Type, &[Option<u32>]),
    rewrite: &Rewrite,
    changed: &mut Vec<(Inst, Site)>,
) -> EvalResult<()> {
    let count = old.signature().0.len() as u32;
    let mut results = FxHashMap::default();
    let map_operand_index = |index: u32| match index.checked_sub(1) {
        Some(argument) if argument < count => {
            Some(old_indices.iter().position(|&from| from == Some(argument))? as u32 + 1)
        }
        Some(_) => Some(index + old_indices.len() as u32 - count),
        None => Some(0),
    };
    for inst in function.insts().collect::<Vec<_>>() {
        let data = &function[inst];
        let is_call = data.callee() == Some(rewrite.name) && get_call_signature(function, inst) == old;
        if !data.is(Effects::DEBUG)
            && data.operands[usize::from(is_call)..]
                .iter()
                .any(|operand| references_symbol(operand, rewrite.name))
        {
            let error = rewrite.create_error(
                pass,
                "changes the signature of",
                "which is used here other than in a call with a matching signature",
            );
            return Err(error.with_label(SourceLocation::Code(function.name, data.span), "here"));
        } else if is_call {
            let data = &mut function[inst];
            data.operands = data
                .operands
                .iter()
                .zip(0..)
                .filter(|&(_, index)| map_operand_index(index).is_some())
                .map(|(&operand, _)| operand)
                .collect();
            data.attrs =
                pass.context.drop_positional_attributes(data.attrs.map_operand_indices(map_operand_index));
            data.aux = if data.aux == Type::VOID { data.aux } else { new };
            data.origin = Origin::Edited(rewrite.rule.as_u32());
            changed.push((inst, rewrite.site));
            if new.signature().1.is_empty() && data.ty != Type::VOID {
                data.attrs = pass.context.drop_result_attributes(data.attrs);
                results.insert(Value::Inst(inst), std::mem::replace(&mut data.ty, Type::VOID));
            }
        }
    }
    if results.is_empty() {
        return Ok(());
    }
    for user in function.insts().collect::<Vec<_>>() {
        for index in 0..function[user].operands.len() {
            let Some(&ty) = results.get(&function[user].operands[index]) else { continue };
            // A `ret` of the result may be about to be rewritten too, so other uses are left to the verifier.
            if function[user].is(Effects::DEBUG) {
                function[user].operands[index] = Value::Const(Const::new(ty, ConstKind::Poison));
            }
        }
    }
    Ok(())
}

fn replace_symbols(
    pass: PassContext<'_>,
    function: &mut Function,
    rewrites: &[Rewrite],
    changed: &mut Vec<(Inst, Site)>,
) -> EvalResult<()> {
    let context = pass.context;
    let own_signature_change = rewrites.iter().find(|rewrite| {
        rewrite.name == function.name && matches!(rewrite.kind, RewriteKind::Signature { .. })
    });
    if let Some(rewrite) = own_signature_change {
        let is_erased =
            |operand: &Value| matches!(operand, Value::Const(constant) if *constant.kind() == ERASED);
        if let Some(user) = function.insts().find(|&inst| function[inst].operands.iter().any(is_erased)) {
            return Err(create_still_used_error(pass, function, user, rewrite));
        }
    }
    let replacement =
        |rewrite: &Rewrite| if let RewriteKind::Replace(new) = rewrite.kind { Some(new) } else { None };
    let replacements: FxHashMap<Sym, (Const, &Rewrite)> = rewrites
        .iter()
        .filter_map(|rewrite| Some((rewrite.name, (replacement(rewrite)?, rewrite))))
        .collect();
    if replacements.is_empty() {
        return Ok(());
    }
    let last = std::cell::Cell::new(None);
    let change = |name| {
        let &(new, rewrite) = replacements.get(&name)?;
        last.set(Some(rewrite));
        Some(new)
    };
    let Function { name, ty, attrs, .. } = *function;
    let header = Symbol { name, kind: SymbolKind::Function, ty, attrs, defined: true, value: None };
    function.attrs = context.replace_in_symbol(&header, &change).attrs;
    let mut retargeted = Vec::new();
    for inst in function.insts().collect::<Vec<_>>() {
        last.set(None);
        let data = &mut function[inst];
        let callee = data.callee();
        for operand in &mut data.operands {
            if let Value::Const(constant) = operand {
                *constant = context.replace_in_constant(*constant, &change);
            }
        }
        if let Some(rewrite) = last.get() {
            data.origin = Origin::Edited(rewrite.rule.as_u32());
            if data.callee() != callee {
                retargeted.push(inst);
            }
            changed.push((inst, rewrite.site));
        }
    }
    let changes = Changes { retargeted: &retargeted, inserted: &retargeted, ..Changes::default() };
    context.fix_up_calls(function, &changes, pass.host).map_err(|error| {
        RuleDiagnostic::from_function_diagnostic(
            ErrorKind::InvalidOutput,
            name,
            error.to_diagnostic(function),
        )
    })
}

fn get_call_signature(function: &Function, call: Inst) -> Type {
    let data = &function[call];
    if let TypeKind::Function { .. } = data.aux.kind() {
        return data.aux;
    }
    let params: Vec<Type> =
        data.main_operands()[1..].iter().map(|&argument| function.type_of(argument)).collect();
    Type::function(&params, &[data.ty], false)
}

/// Verifies, at the end of a pass, that each call matches the signature that the pass has set for its callee.
pub(crate) fn verify_calls(
    pass: PassContext<'_>,
    function: &Function,
    signature_changes: &[Rewrite],
) -> EvalResult<()> {
    for inst in function.insts() {
        let Some(rewrite) =
            signature_changes.iter().rfind(|rewrite| Some(rewrite.name) == function[inst].callee())
        else {
            continue;
        };
        if pass
            .host
            .symbol(rewrite.name)
            .is_some_and(|callee| callee.ty != get_call_signature(function, inst))
        {
            let error =
                rewrite.create_error(pass, "changes the signature of", "and this call does not match it");
            return Err(error
                .with_label(SourceLocation::Code(function.name, function[inst].span), "here")
                .with_help("rewrite its calls in a later stage"));
        }
    }
    Ok(())
}
