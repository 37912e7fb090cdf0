//! Checks calls: their attributes, calling conventions and bundles, `musttail`, and the requirements of
//! intrinsics.

use rewright_base::spelling;
use smallvec::SmallVec;

use super::attributes::{self, AttributeOwner, Signature};
use super::{CheckResult, Verifier};
use crate::cache::{Cache, get_or_compute};
use crate::llvm::print::format_type;
use crate::llvm::semantics::annotations::{self, Class, Sites};
use crate::llvm::semantics::{
    Attribute, Intrinsic, Opcode, OpcodeClass, calling_convention, is_convergence_intrinsic,
    is_renamed_intrinsic, is_reserved_name, is_target_intrinsic, iter_bundle_operands,
};
use crate::llvm::shape;
use crate::{
    Annotations, Attr, Attrs, ConstKind, Effects, Inst, Origin, Slot, Sym, SymbolKind, Type, TypeKind, Value,
};

impl Verifier<'_> {
    pub(super) fn check_call(&mut self, inst: Inst) -> CheckResult {
        let function = self.function;
        let data = &self.function[inst];
        let mut params: SmallVec<[Type; 8]> =
            data.main_operands()[1..].iter().map(|&argument| function.type_of(argument)).collect();
        for attr in data.attrs.list().iter().filter(|attr| attr.key == Attribute::Metadata) {
            if let Slot::Operand(index) = attr.slot
                && let Some(wrapped) = params.get_mut((index as usize).wrapping_sub(1))
            {
                *wrapped = Type::METADATA;
            }
        }
        let fixed_count = if data.aux == Type::VOID { params.len() } else { data.aux.signature().0.len() };
        let signature = Signature { result: data.ty, params: &params, fixed_count, first: 1 };
        attributes::check_values(data.attrs, &signature, &self.context.types)?;
        if data.origin != Origin::Source {
            let inlined = self.context.inline_groups(data.attrs);
            attributes::check_placement(inlined, AttributeOwner::Instruction(data.opcode, data.ty))?;
        }
        match data.callee().filter(|&callee| is_reserved_name(callee)) {
            Some(callee) => {
                self.has_convergence_tokens |= is_convergence_intrinsic(callee);
                self.check_intrinsic_call(inst, callee, &params)?
            }
            None if data.ty == Type::TOKEN
                || params.iter().take(fixed_count).any(|&ty| ty == Type::TOKEN || ty == Type::METADATA) =>
            {
                return Err("only an intrinsic can take metadata or a token, or return a token".into());
            }
            None if shape::is_inline_assembly(data.operands[0]) => {
                super::assembly::check_constraints(data, params.len(), self.context)?
            }
            None => {}
        }
        if data.attrs.list().iter().all(|attr| attr.key == Attribute::NoUndef) {
            return Ok(());
        }
        self.check_call_site_attributes(inst, &signature)?;
        self.check_bundles(inst)?;
        if data.attrs.has(Attribute::MustTail) { self.check_musttail(inst, &params) } else { Ok(()) }
    }

    fn check_call_site_attributes(&self, inst: Inst, signature: &Signature<'_>) -> CheckResult {
        let data = &self.function[inst];
        let attrs = self.context.expand_aliases(data.attrs);
        let fixed = if data.aux == Type::VOID { signature.params } else { data.aux.signature().0 };
        attributes::check_function_attributes(attrs, &Signature { params: fixed, ..*signature })?;
        let is_intrinsic = data.callee().is_some_and(is_reserved_name);
        for attr in retain_restricted(attrs).list() {
            let problem = match (attr.attribute(), attr.slot) {
                (Some(Attribute::ImmArg), _) if !is_intrinsic => "belongs only on an intrinsic",
                (Some(Attribute::ElementType), _)
                    if !is_intrinsic && !shape::is_inline_assembly(data.operands[0]) =>
                {
                    "belongs only on an intrinsic or inline assembly"
                }
                (Some(Attribute::Speculatable), _)
                    if !self.callee_has_attribute(inst, Attribute::Speculatable) =>
                {
                    "is allowed on a call only if its callee has it"
                }
                (Some(Attribute::Sret), Slot::Operand(index))
                    if data.aux != Type::VOID && index as usize > data.aux.signature().0.len() =>
                {
                    "is not allowed on a variadic argument"
                }
                (Some(Attribute::InAlloca | Attribute::SwiftError), Slot::Operand(index)) => {
                    match data.operands[index as usize] {
                        Value::Inst(alloca)
                            if self.function[alloca].opcode == Opcode::Alloca
                                && !self.function[alloca].attrs.has(attr.key) =>
                        {
                            "needs an `alloca` with the same attribute"
                        }
                        _ => continue,
                    }
                }
                (_, Slot::Whole) if calling_convention::is_entry_point(attr.key) => {
                    "is the convention of an entry point, which cannot be called"
                }
                _ => continue,
            };
            return Err(format!("`{}` {problem}", attr.key));
        }
        Ok(())
    }

    pub(super) fn callee_has_attribute(&self, call: Inst, key: Attribute) -> bool {
        self.function[call].callee().is_some_and(|callee| {
            let declared = self.symbols.symbol(callee).map_or(Attrs::EMPTY, |symbol| symbol.attrs);
            self.context.get_call_attributes(Attrs::EMPTY, callee, declared, 1).has(key)
        })
    }

    fn check_bundles(&self, inst: Inst) -> CheckResult {
        let data = &self.function[inst];
        let mut seen = Vec::new();
        for (quoted, operands) in iter_bundle_operands(data) {
            let tag = quoted.trim_matches('"');
            let count = operands.len();
            let types: Vec<Type> = operands.iter().map(|&operand| self.function.type_of(operand)).collect();
            let attribute = Attribute::from_bundle_tag(tag);
            let is_pointer = |ty: &Type| matches!(ty.kind(), TypeKind::Ptr(_));
            let is_valid = match (attribute, &types[..]) {
                _ if Intrinsic::of(data) == Some(Intrinsic::Assume) => match (attribute, &types[..]) {
                    (Some(Attribute::Align), [pointer, rest @ ..]) => {
                        is_pointer(pointer)
                            && matches!(rest.len(), 1 | 2)
                            && rest.iter().all(|ty| ty.bits().is_some())
                    }
                    (Some(Attribute::Dereferenceable), [pointer, size]) => {
                        is_pointer(pointer) && size.bits().is_some()
                    }
                    (Some(Attribute::Align | Attribute::Dereferenceable), _) => false,
                    (Some(Attribute::SeparateStorage), _) => count == 2 && types.iter().all(is_pointer),
                    _ => {
                        attribute == Some(Attribute::Ignore)
                            || count <= 2 && !annotations::get_rows(Sym::new(tag)).is_empty()
                    }
                },
                _ if seen.contains(&tag)
                    && attribute != Some(Attribute::DeactivationSymbol)
                    && annotations::find_bundle_row(tag)
                        .is_some_and(|row| matches!(row.class, Class::Abi | Class::Semantic)) =>
                {
                    return Err(format!("a call can have only one {quoted} bundle"));
                }
                (Some(Attribute::Funclet), _) => {
                    matches!(operands, [Value::Inst(pad)] if OpcodeClass::of(self.function[*pad].opcode) == OpcodeClass::FuncletPad)
                }
                (Some(Attribute::Kcfi), _) => matches!(operands, [Value::Const(id)] if id.ty() == Type::I32),
                (Some(Attribute::PtrAuth), _) => {
                    let callee = data.callee().and_then(|callee| self.symbols.symbol(callee));
                    types == [Type::I32, Type::I64]
                        && callee.is_none_or(|symbol| symbol.kind != SymbolKind::Function)
                }
                (
                    Some(Attribute::CfGuardTarget | Attribute::Preallocated | Attribute::ConvergenceCtrl),
                    _,
                ) => count == 1,
                _ => true,
            };
            if !is_valid {
                return Err(format!("the bundle {quoted} is not allowed here with these operands"));
            }
            seen.push(tag);
        }
        Ok(())
    }

    fn check_musttail(&self, call: Inst, params: &[Type]) -> CheckResult {
        let function = self.function;
        let data = &self.function[call];
        let mut rest = std::iter::successors(function.next(call), |&inst| function.next(inst))
            .filter(|&inst| !function[inst].is(Effects::DEBUG))
            .peekable();
        let cast = rest.next_if(|&inst| function[inst].opcode == Opcode::BitCast);
        let is_result = |operand: &Value| match *operand {
            Value::Const(constant) => matches!(constant.kind(), ConstKind::Undef | ConstKind::Poison),
            value => value == Value::Inst(cast.unwrap_or(call)),
        };
        if !rest.next().is_some_and(|ret| {
            function[ret].opcode == Opcode::Ret && function[ret].operands.iter().all(is_result)
        }) {
            return Err("a `musttail` call must be followed immediately by a `ret` of its result".into());
        }
        let TypeKind::Function { params: caller_params, results, variadic } = function.ty.kind() else {
            return Ok(());
        };
        let convention = annotations::get_calling_convention(data.attrs);
        let collect_abi_attributes = |attrs: Attrs| {
            let is_abi = |attr: &&Attr| {
                use Attribute::*;
                let may_differ =
                    matches!(attr.attribute(), Some(SignExt | ZeroExt | NoExt | Nest | ImmArg | ElementType));
                matches!(attr.slot, Slot::Operand(index) if index as usize <= caller_params.len())
                    && !may_differ
                    && annotations::find_row(attr.key, Sites::PARAMETER)
                        .is_some_and(|row| row.class == Class::Abi)
            };
            attrs.list().iter().filter(is_abi).copied().collect::<rustc_hash::FxHashSet<Attr>>()
        };
        let fixed = if data.aux == Type::VOID { params } else { data.aux.signature().0 };
        let difference = if convention != annotations::get_calling_convention(function.attrs) {
            "calling convention"
        } else if data.ty != results.first().copied().unwrap_or(Type::VOID) {
            "result type"
        } else if *variadic != (data.aux != Type::VOID) {
            "`...`"
        } else if calling_convention::guarantees_tail_calls(convention.key) {
            return Ok(());
        } else if fixed != &caller_params[..] && !data.callee().is_some_and(is_reserved_name) {
            "parameter types"
        } else if collect_abi_attributes(data.attrs)
            != collect_abi_attributes(function.attrs.shift_operand_indices(1))
        {
            "ABI attributes"
        } else {
            return Ok(());
        };
        Err(format!("a `musttail` call must have the {difference} of the function that it is in"))
    }

    fn check_intrinsic_call(&self, inst: Inst, callee: Sym, params: &[Type]) -> CheckResult {
        let function = self.function;
        let data = &self.function[inst];
        let ty = if data.aux == Type::VOID { Type::function(params, &[data.ty], false) } else { data.aux };
        // Any other function may be called with another type than its own.
        let declared = self.symbols.symbol(callee).filter(|symbol| symbol.kind == SymbolKind::Function);
        if let Some(declared) = declared.as_ref().filter(|symbol| symbol.ty != ty) {
            return Err(format!(
                "this call does not match `@{callee}`, which is `{}`",
                format_type(declared.ty)
            ));
        }
        let intrinsic = Intrinsic::from_symbol(callee);
        let immediates = match intrinsic {
            Some(intrinsic) => {
                let mask = intrinsic
                    .find_immediate_mask(ty)
                    .or_else(|| intrinsic.find_immediate_mask(self.with_literal_result(ty)));
                mask.ok_or_else(|| {
                    format!(
                        "this call does not match `@llvm.{intrinsic}`, which is `{}`",
                        intrinsic.format_signature()
                    )
                })?
            }
            None if declared.is_some() || data.origin == Origin::Source && is_target_intrinsic(callee) => 0,
            None if is_renamed_intrinsic(callee) => 0,
            None => return Err(format_unknown_intrinsic(callee)),
        };
        let arguments = &data.main_operands()[1..];
        for (number, argument) in arguments.iter().enumerate() {
            let is_immediate = number < 64 && immediates >> number & 1 == 1
                || intrinsic.is_none()
                    && declared.as_ref().is_some_and(|symbol| {
                        symbol.attrs.get(Slot::Operand(number as u32), Attribute::ImmArg).is_some()
                    });
            let is_number = matches!(argument, Value::Const(value) if matches!(value.kind(), ConstKind::Int(_) | ConstKind::Float(_)));
            if is_immediate && !is_number {
                return Err(format!("argument {number} of `@{callee}` must be a constant number"));
            }
        }
        let is_alloca = |value: Value| match value {
            Value::Inst(alloca) => function[alloca].opcode == Opcode::Alloca,
            Value::Const(constant) => *constant.kind() == ConstKind::Poison,
            _ => false,
        };
        let Some(intrinsic) = intrinsic else { return Ok(()) };
        let problem = match (intrinsic, arguments) {
            (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd, &[pointer]) if !is_alloca(pointer) => {
                "requires an `alloca` as its argument"
            }
            (Intrinsic::VaStart, _)
                if !matches!(function.ty.kind(), TypeKind::Function { variadic: true, .. }) =>
            {
                "belongs in a variadic function"
            }
            (Intrinsic::Bswap, _)
                if shape::get_scalar_type(data.ty).bits().is_some_and(|bits| bits % 16 != 0) =>
            {
                "needs an even number of bytes"
            }
            (Intrinsic::Scmp | Intrinsic::Ucmp, _) if shape::get_scalar_type(data.ty) == Type::I1 => {
                "needs a result of at least two bits"
            }
            (Intrinsic::ThreadlocalAddress, &[variable]) if !self.is_thread_local(variable) => {
                "requires a thread-local variable"
            }
            (Intrinsic::Localescape, _) if function.block_of(inst) != Some(function.layout[0]) => {
                "belongs in the entry block"
            }
            (Intrinsic::Gcroot | Intrinsic::Gcread | Intrinsic::Gcwrite, _)
                if !function.attrs.has(Attribute::Gc) =>
            {
                "needs a function with a `gc`"
            }
            _ if data.opcode == Opcode::Invoke && !intrinsic.is_invokable() => "cannot be invoked",
            _ => return Ok(()),
        };
        Err(format!("`@{callee}` {problem}"))
    }

    /// Replaces a named or packed result structure of the function type `ty` by a literal one, as LLVM's upgrade does.
    fn with_literal_result(&self, ty: Type) -> Type {
        let TypeKind::Function { params, results, variadic } = ty.kind() else { return ty };
        match results.first().and_then(|&result| self.context.types.resolve_type(result)).map(Type::kind) {
            Some(TypeKind::Struct { fields, .. }) => {
                let literal = Type::new(TypeKind::Struct { packed: false, fields: fields.clone() });
                Type::function(params, &[literal], *variadic)
            }
            _ => ty,
        }
    }

    fn is_thread_local(&self, value: Value) -> bool {
        let Value::Const(constant) = value else { return false };
        let symbol = constant.as_global().and_then(|name| self.symbols.symbol(name));
        symbol.is_some_and(|symbol| symbol.attrs.has(Attribute::ThreadLocal))
    }
}

/// Returns those of `attrs` that only some calls may have.
fn retain_restricted(attrs: Attrs) -> Attrs {
    use Attribute::*;
    let is_restricted = |attr: &Attr| {
        matches!(attr.attribute(), Some(ImmArg | ElementType | Speculatable | Sret | InAlloca | SwiftError))
            || calling_convention::is_entry_point(attr.key)
    };
    thread_local!(static RESTRICTED: Cache<Attrs, Attrs> = Cache::default());
    get_or_compute(&RESTRICTED, attrs, || attrs.retain(is_restricted))
}

fn format_unknown_intrinsic(callee: Sym) -> String {
    let advice = match Intrinsic::suggest_name(callee) {
        Some(name) if !is_target_intrinsic(callee) => spelling::format_suggestion(&name),
        _ => "if a target has it, declare it".into(),
    };
    format!("`@{callee}` is not a known intrinsic; {advice}")
}
