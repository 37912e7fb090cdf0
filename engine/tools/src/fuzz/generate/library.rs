//! Generates calls of intrinsics and of C library functions.

use std::sync::LazyLock;

use rewright_ir::Type;
use rewright_ir::llvm::semantics::Intrinsic::{self, *};
use rewright_ir::llvm::semantics::LibraryFunction::{self, Calloc, Free, Malloc, Realloc, Strlen};
use rewright_ir::llvm::semantics::{CType, LibrarySignature};

use super::instructions::InstructionSpec;
use super::types::{
    TypeClass, get_field_types, get_lane_count, get_scalar_type, is_float, make_struct_type, mangle_type,
    with_lanes,
};
use super::{Generator, Operand};

/// The type signature of a function.
#[derive(Clone, Copy)]
enum Signature {
    /// The given number of operands, each of the result type.
    Homogeneous(TypeClass, usize),
    /// An integer and a constant `i1`.
    WithFlag,
    /// Takes two integers, and returns an integer and an overflow flag.
    Overflow,
    /// A three-way comparison of two integers, which returns -1, 0 or 1.
    ThreeWayCompare,
    Fixed(Type, &'static [Type]),
}

/// Random choices index this list and `LIBRARY_FUNCTIONS`, so their order determines what a seed generates.
const INTRINSICS: &[(&[Intrinsic], Signature)] = &[
    (&[Abs, Ctlz, Cttz], Signature::WithFlag),
    (&[Ctpop, Bitreverse], Signature::Homogeneous(TypeClass::Integer, 1)),
    (&[Smax, Smin, Umax, Umin, Expect], Signature::Homogeneous(TypeClass::Integer, 2)),
    (&[UaddSat, UsubSat, SaddSat, SsubSat], Signature::Homogeneous(TypeClass::Integer, 2)),
    (&[Fshl, Fshr], Signature::Homogeneous(TypeClass::Integer, 3)),
    (&[Fabs, Floor, Ceil, Sqrt], Signature::Homogeneous(TypeClass::Float, 1)),
    (&[Copysign, Minnum, Maxnum, Minimum, Maximum], Signature::Homogeneous(TypeClass::Float, 2)),
    (&[Fma], Signature::Homogeneous(TypeClass::Float, 3)),
    (&[UaddWithOverflow, UsubWithOverflow, UmulWithOverflow], Signature::Overflow),
    (&[SaddWithOverflow, SsubWithOverflow, SmulWithOverflow], Signature::Overflow),
    (&[Scmp, Ucmp], Signature::ThreeWayCompare),
    (&[Assume], Signature::Fixed(Type::VOID, &[Type::I1])),
    (&[Memset], Signature::Fixed(Type::VOID, &[Type::PTR, Type::I8, Type::I64, Type::I1])),
    (&[Memcpy, Memmove], Signature::Fixed(Type::VOID, &[Type::PTR, Type::PTR, Type::I64, Type::I1])),
];

const LIBRARY_FUNCTIONS: [LibraryFunction; 5] = [Malloc, Calloc, Realloc, Free, Strlen];

/// The symbol name and the signature of each element of `INTRINSICS` and `LIBRARY_FUNCTIONS`.
static CALLEES: LazyLock<Vec<(String, Signature)>> = LazyLock::new(|| {
    let mut callees = Vec::new();
    for &(intrinsics, form) in INTRINSICS {
        callees.extend(intrinsics.iter().map(|&intrinsic| (format_intrinsic_name(intrinsic), form)));
    }
    let to_type = |c_type: CType| c_type.to_lp64_type().expect("the listed functions have fixed types");
    for function in LIBRARY_FUNCTIONS {
        let LibrarySignature { result, parameters } = function.signature();
        let params: Vec<Type> = parameters.iter().copied().map(to_type).collect();
        callees.push((function.name().to_owned(), Signature::Fixed(to_type(result), params.leak())));
    }
    callees
});

/// Returns the symbol name of `intrinsic`. It has a type suffix only if the generator always uses the same types.
pub(super) fn format_intrinsic_name(intrinsic: Intrinsic) -> String {
    let suffix = match intrinsic {
        Memset => ".p0.i64",
        Memcpy | Memmove => ".p0.p0.i64",
        LifetimeStart | LifetimeEnd => ".p0",
        _ => "",
    };
    format!("llvm.{intrinsic}{suffix}")
}

impl Signature {
    fn arity(self) -> usize {
        match self {
            Signature::Homogeneous(_, count) => count,
            Signature::Fixed(_, params) => params.len(),
            _ => 2,
        }
    }

    fn can_return(self, ty: Type) -> bool {
        match self {
            Signature::Homogeneous(TypeClass::Float, _) => is_float(ty),
            Signature::Homogeneous(..) | Signature::WithFlag => get_scalar_type(ty).bits().is_some(),
            Signature::Overflow => {
                matches!(get_field_types(ty)[..], [number, _] if get_scalar_type(number).bits().is_some() && ty == make_overflow_type(number))
            }
            Signature::ThreeWayCompare => get_scalar_type(ty).bits() > Some(1),
            Signature::Fixed(result, _) => result == ty,
        }
    }
}

fn make_overflow_type(number: Type) -> Type {
    make_struct_type(&[number, with_lanes(get_lane_count(number), Type::I1)])
}

impl Generator<'_> {
    /// Emits a call of an intrinsic or library function that satisfies `spec`, whose first operand is the callee.
    /// If only the result type is constrained, the callee is an overloaded intrinsic.
    pub(super) fn emit_builtin_call(&mut self, spec: &mut InstructionSpec) -> Option<Operand> {
        let argument_count = spec.operands.len().saturating_sub(1);
        let callee = spec.get_operand(0);
        let result = spec.get_result_type();
        let may_be_any = if argument_count == 0 { result.is_some() } else { self.random.next_chance(60) };
        let mut candidates = Vec::new();
        for &(ref name, signature) in
            CALLEES.iter().filter(|(_, signature)| result.is_none_or(|ty| signature.can_return(ty)))
        {
            let is_compatible = may_be_any
                && if argument_count == 0 {
                    !matches!(signature, Signature::Fixed(..))
                } else {
                    argument_count == signature.arity()
                };
            if spec.constraints.may_be_named(callee, name).unwrap_or(is_compatible) {
                candidates.push((name.as_str(), signature));
            }
        }
        let is_mentioned = |name: &str| {
            name.split('.').any(|component| component != "llvm" && self.dictionary.contains(component))
        };
        let weights = candidates.iter().map(|(name, _)| if is_mentioned(name) { 5 } else { 1 });
        let (name, signature) = candidates[self.random.choose_weighted(weights)?];
        Some(self.emit_call_of(spec, name, signature))
    }

    fn emit_call_of(&mut self, spec: &mut InstructionSpec, name: &str, signature: Signature) -> Operand {
        let (result, ty) = match signature {
            Signature::Fixed(result, params) => {
                let arguments: Vec<Operand> = (1..)
                    .zip(params)
                    .map(|(index, &ty)| self.emit_library_argument(spec, index, ty))
                    .collect();
                return self.emit_named_call(name, result, &arguments);
            }
            Signature::Homogeneous(kind, _) => {
                [self.resolve_type(spec.constraints, spec.node, kind); 2].into()
            }
            Signature::WithFlag => {
                [self.resolve_type(spec.constraints, spec.node, TypeClass::Integer); 2].into()
            }
            Signature::Overflow => {
                let number = spec
                    .get_result_type()
                    .map_or_else(|| self.choose_type(TypeClass::Integer), |ty| get_field_types(ty)[0]);
                (make_overflow_type(number), number)
            }
            Signature::ThreeWayCompare => {
                let result = self.resolve_type(spec.constraints, spec.node, TypeClass::Wide);
                (result, self.choose_type_with_lanes(get_lane_count(result), TypeClass::Integer))
            }
        };
        let argument = |index| match (signature, index) {
            (Signature::WithFlag, 2) => {
                let node = spec.get_operand(2);
                let flag = self.random.next_below(2) as i128;
                let required =
                    spec.constraints.get_constraints(node).constant.and_then(|constant| constant.as_i128());
                self.make_integer(Type::I1, required.unwrap_or(flag))
            }
            _ => self.emit_operand(spec, index, ty),
        };
        let arguments: Vec<Operand> = (1..=signature.arity()).map(argument).collect();
        let prefix = if matches!(signature, Signature::ThreeWayCompare) {
            mangle_type(result) + "."
        } else {
            String::new()
        };
        self.emit_named_call(&format!("{name}.{prefix}{}", mangle_type(ty)), result, &arguments)
    }

    /// Emits the argument at `index`. An unconstrained integer is a small constant.
    fn emit_library_argument(&mut self, spec: &mut InstructionSpec, index: usize, ty: Type) -> Operand {
        let node = spec.get_operand(index);
        let constraints = spec.constraints.get_constraints(node);
        let is_assumed = ty == Type::I1 && index == 1;
        if ty != Type::PTR && !is_assumed && constraints.constant.is_none() && constraints.operands.is_none()
        {
            constraints.emitted.get_or_insert_with(|| self.choose_size(ty));
        }
        self.emit_operand(spec, index, ty)
    }

    fn choose_size(&mut self, ty: Type) -> Operand {
        let size = match ty {
            Type::I1 => 0,
            Type::I8 => self.random.choose_element(&[0, 0, 1, 0xa5]),
            _ => self.random.choose_element(&[0, 1, 2, 3, 4, 4, 4, 8, 8, 16]),
        };
        self.make_integer(ty, size)
    }

    /// Emits a `memset`, `memcpy` or `memmove`, or a heap allocation that is used and then usually freed.
    pub(super) fn emit_library_statement(&mut self) {
        if self.random.next_chance(50) {
            let intrinsic = self.choose_favoured(&[Memset, Memcpy, Memcpy, Memmove], Intrinsic::name);
            let target = self.choose_pointer();
            let source = if intrinsic == Memset { self.choose_size(Type::I8) } else { self.choose_pointer() };
            let arguments = [target, source, self.choose_size(Type::I64), self.choose_size(Type::I1)];
            self.emit_named_call(&format_intrinsic_name(intrinsic), Type::VOID, &arguments);
            return;
        }
        let (allocator, sizes): (_, &[_]) =
            self.random.choose_element(&[(Malloc, &[16][..]), (Calloc, &[4, 8])]);
        let sizes: Vec<Operand> = sizes.iter().map(|&size| self.make_integer(Type::I64, size)).collect();
        let allocation = self.emit_named_call(allocator.name(), Type::PTR, &sizes);
        let ty = self.choose_type(TypeClass::Any);
        self.function.last_access = Some((self.mark_used(allocation.clone()), ty));
        for _ in 0..self.random.next_below(4).min(self.budget) {
            self.emit_statement();
        }
        if self.random.next_chance(80) {
            self.function.scope.retain(|(value, _)| value.text != allocation.text);
            self.emit_named_call(Free.name(), Type::VOID, &[allocation]);
        }
    }
}
