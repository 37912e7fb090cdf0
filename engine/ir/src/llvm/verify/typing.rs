//! Checks the operand types and the result type of one instruction.

use rustc_hash::FxHashSet;

use super::CheckResult;
use crate::llvm::TypeTable;
use crate::llvm::print::{format_constant, format_type};
use crate::llvm::semantics::{AtomicOrdering, AtomicRmwOperation, Attribute, Opcode, OpcodeClass};
use crate::llvm::shape::{self, get_scalar_type, with_lanes_of};
use crate::{Attr, AttrValue, ConstKind, Function, InstData, Slot, Type, TypeKind, Value};

/// A predicate on types, and its description for diagnostics.
type TypeClass = (fn(Type) -> bool, &'static str);

const INTEGER: TypeClass = (|ty| ty.bits().is_some(), "an integer");
const INTEGERS: TypeClass = (|ty| get_scalar_type(ty).bits().is_some(), "an integer");
const FLOATS: TypeClass =
    (|ty| matches!(get_scalar_type(ty).kind(), TypeKind::Float(_)), "a floating-point number");
const POINTER: TypeClass = (|ty| matches!(ty.kind(), TypeKind::Ptr(_)), "a pointer");
const POINTERS: TypeClass = (|ty| POINTER.0(get_scalar_type(ty)), "a pointer");
const COMPARABLE: TypeClass = (|ty| INTEGERS.0(ty) || POINTERS.0(ty), "an integer or a pointer");
const VECTOR: TypeClass = (|ty| get_scalar_type(ty) != ty, "a vector");

pub(super) struct TypeChecker<'a> {
    pub function: &'a Function,
    pub types: &'a TypeTable,
    pub data: &'a InstData,
}

impl TypeChecker<'_> {
    pub fn check(&self, class: OpcodeClass) -> CheckResult {
        use OpcodeClass::*;
        let data = self.data;
        let count = self.data.operands.len();
        if let Some(index) = (0..count).find(|&index| self.operand_type(index) == Type::VOID) {
            return Err(format!("operand {index} of `{}` is an instruction with no result", data.opcode));
        }
        match class {
            Phi | Select if data.ty == Type::TOKEN => {
                return Err(format!("a `{}` cannot return a token", data.opcode));
            }
            LandingPad if data.operands.iter().any(|clause| !matches!(clause, Value::Const(_))) => {
                return Err("each clause of a `landingpad` must be a constant".into());
            }
            IntBinary | Division => {
                self.expect_class(0, INTEGERS)?;
                self.expect_types(0..2, data.ty)?;
            }
            FloatBinary | FNeg => {
                self.expect_class(0, FLOATS)?;
                self.expect_types(0..count, data.ty)?;
            }
            Freeze => self.expect_type(0, data.ty)?,
            ICmp => {
                self.expect_class(0, COMPARABLE)?;
                self.expect_type(1, self.operand_type(0))?;
            }
            FCmp => {
                self.expect_class(0, FLOATS)?;
                self.expect_type(1, self.operand_type(0))?;
            }
            Cast => self.check_cast()?,
            Select if self.operand_type(0) == Type::I1 => self.expect_types(1..3, data.ty)?,
            Select => {
                self.expect_type(0, with_lanes_of(data.ty, Type::I1))?;
                self.expect_types(1..3, data.ty)?;
            }
            Phi => self.expect_types((0..count).step_by(2), data.ty)?,
            Alloca => {
                self.expect_sized(data.aux)?;
                (0..count).try_for_each(|index| self.expect_class(index, INTEGER))?;
            }
            Load => {
                self.expect_class(0, POINTER)?;
                self.check_access(data.ty, AtomicOrdering::Release)?;
            }
            Store => {
                self.expect_class(1, POINTER)?;
                self.check_access(self.operand_type(0), AtomicOrdering::Acquire)?;
            }
            GetElementPtr => self.check_gep()?,
            Fence | CmpXchg | AtomicRmw => self.check_atomic(class)?,
            ExtractElement => {
                self.expect_class(0, VECTOR)?;
                self.expect_class(1, INTEGER)?;
            }
            InsertElement => {
                self.expect_class(0, VECTOR)?;
                self.expect_type(1, get_scalar_type(data.ty))?;
                self.expect_class(2, INTEGER)?;
            }
            ShuffleVector => self.check_shuffle()?,
            InsertValue => self.expect_type(
                1,
                shape::get_member_type(self.operand_type(0), &data.operands[2..], self.types)?,
            )?,
            IndirectBr => self.expect_class(0, POINTER)?,
            Call | Invoke | CallBr => self.check_call()?,
            Ret => self.check_return()?,
            Br if count == 3 => self.expect_type(0, Type::I1)?,
            Switch => self.check_switch()?,
            LandingPad if count == 0 && !data.attrs.has(Attribute::Cleanup) => {
                return Err("a `landingpad` needs a clause or `cleanup`".into());
            }
            CatchSwitch | FuncletPad | CatchRet | CleanupRet => self.expect_type(0, Type::TOKEN)?,
            Br | LandingPad | ExtractValue | VaArg | Resume | Unreachable | Debug(_) | Unknown => {}
        }
        let result = shape::infer_result_type(class, data, self.function, self.types)?;
        if result != data.ty {
            let actual = format_type(result);
            let assumed = format_type(data.ty);
            return Err(format!("this `{}` returns `{actual}`, but is used as `{assumed}`", data.opcode));
        }
        Ok(())
    }

    #[inline]
    fn operand_type(&self, index: usize) -> Type {
        self.function.type_of(self.data.operands[index])
    }

    #[cold]
    fn report_mismatch(&self, index: usize, expected: &str) -> CheckResult {
        let opcode = self.data.opcode;
        let actual = format_type(self.operand_type(index));
        Err(format!("operand {index} of `{opcode}` has type `{actual}`, but must be {expected}"))
    }

    #[inline(always)]
    fn expect_class(&self, index: usize, (test, description): TypeClass) -> CheckResult {
        if test(self.operand_type(index)) { Ok(()) } else { self.report_mismatch(index, description) }
    }

    #[inline(always)]
    fn expect_type(&self, index: usize, ty: Type) -> CheckResult {
        if self.operand_type(index) == ty {
            Ok(())
        } else {
            self.report_mismatch(index, &format!("`{}`", format_type(ty)))
        }
    }

    fn expect_types(&self, mut indices: impl Iterator<Item = usize>, ty: Type) -> CheckResult {
        indices.try_for_each(|index| self.expect_type(index, ty))
    }

    fn expect_sized(&self, ty: Type) -> CheckResult {
        if self.types.is_sized(ty) {
            return Ok(());
        }
        Err(format!("`{}` needs a type with a size, and `{}` has none", self.data.opcode, format_type(ty)))
    }

    fn check_cast(&self) -> CheckResult {
        let from = self.operand_type(0);
        let to = self.data.ty;
        let opcode = self.data.opcode;
        let from_bits = self.types.get_bit_width(from);
        let to_bits = self.types.get_bit_width(to);
        let between = |a: TypeClass, b: TypeClass| {
            a.0(from) && b.0(to) && with_lanes_of(from, get_scalar_type(to)) == to
        };
        let is_valid = match Opcode::from_sym(opcode) {
            Some(Opcode::Trunc) => between(INTEGERS, INTEGERS) && from_bits > to_bits,
            Some(Opcode::ZExt | Opcode::SExt) => between(INTEGERS, INTEGERS) && from_bits < to_bits,
            Some(Opcode::FpTrunc) => between(FLOATS, FLOATS) && from_bits > to_bits,
            Some(Opcode::FpExt) => between(FLOATS, FLOATS) && from_bits < to_bits,
            Some(Opcode::FpToUi | Opcode::FpToSi) => between(FLOATS, INTEGERS),
            Some(Opcode::UiToFp | Opcode::SiToFp) => between(INTEGERS, FLOATS),
            Some(Opcode::PtrToInt | Opcode::PtrToAddr) => between(POINTERS, INTEGERS),
            Some(Opcode::IntToPtr) => between(INTEGERS, POINTERS),
            Some(Opcode::AddrSpaceCast) => between(POINTERS, POINTERS) && from != to,
            _ if from == Type::TOKEN => to == Type::TOKEN,
            _ if [from, to].iter().any(|ty| matches!(ty.kind(), TypeKind::Other(_))) => true,
            _ if POINTERS.0(from) || POINTERS.0(to) => {
                get_scalar_type(from) == get_scalar_type(to) && from_bits == to_bits
            }
            _ => from_bits.is_some() && from_bits == to_bits,
        };
        if is_valid {
            Ok(())
        } else {
            Err(format!("`{opcode}` cannot convert `{}` to `{}`", format_type(from), format_type(to)))
        }
    }

    /// Checks a load or a store of `ty`, whose ordering must be neither `forbidden` nor `acq_rel`.
    fn check_access(&self, ty: Type, forbidden: AtomicOrdering) -> CheckResult {
        self.expect_sized(ty)?;
        let data = self.data;
        let opcode = self.data.opcode;
        if let [] | [Attr { value: AttrValue::Int(_), .. }] = data.attrs.list() {
            return Ok(());
        }
        match (data.attrs.has(Attribute::Atomic), data.attrs.get_word(Attribute::Ordering)) {
            (false, None) => Ok(()),
            (true, None) | (false, Some(_)) => {
                Err(format!("an atomic `{opcode}` needs both `atomic` and an ordering"))
            }
            (_, Some(ordering)) if ordering == forbidden || ordering == AtomicOrdering::AcqRel => {
                Err(format!("a `{opcode}` cannot be `{ordering}`"))
            }
            _ if !data.attrs.has(Attribute::Align) => Err(format!("an atomic `{opcode}` needs an alignment")),
            _ => self.check_atomic_type(ty),
        }
    }

    fn check_atomic_type(&self, ty: Type) -> CheckResult {
        if self.types.get_bit_width(ty).is_some_and(|bits| bits >= 8 && bits.is_power_of_two()) {
            return Ok(());
        }
        Err(format!(
            "an atomic access is to a number or a pointer of 1, 2, 4 or more bytes, not to `{}`",
            format_type(ty)
        ))
    }

    fn check_atomic(&self, class: OpcodeClass) -> CheckResult {
        let opcode = self.data.opcode;
        match self.data.attrs.get_word(Attribute::Ordering) {
            None => return Err(format!("`{opcode}` needs an ordering")),
            Some(weak)
                if weak == AtomicOrdering::Unordered
                    || weak == AtomicOrdering::Monotonic && class == OpcodeClass::Fence =>
            {
                return Err(format!("`{opcode}` cannot be `{weak}`"));
            }
            _ => {}
        }
        match class {
            OpcodeClass::CmpXchg if self.data.attrs.get_word(Attribute::FailureOrdering).is_none() => {
                Err("`cmpxchg` needs a second ordering, for when it fails".into())
            }
            OpcodeClass::CmpXchg
                if let Some(
                    ordering @ (AtomicOrdering::Unordered | AtomicOrdering::Release | AtomicOrdering::AcqRel),
                ) = AtomicOrdering::of_failure(self.data.attrs) =>
            {
                Err(format!("a `cmpxchg` that fails cannot be `{ordering}`"))
            }
            OpcodeClass::CmpXchg if !INTEGER.0(self.operand_type(1)) && !POINTER.0(self.operand_type(1)) => {
                self.report_mismatch(1, COMPARABLE.1)
            }
            OpcodeClass::CmpXchg => self
                .expect_class(0, POINTER)
                .and(self.expect_type(2, self.operand_type(1)))
                .and(self.check_atomic_type(self.operand_type(1))),
            OpcodeClass::AtomicRmw => {
                self.expect_class(0, POINTER)?;
                self.check_atomic_type(self.operand_type(1))?;
                match self.data.attrs.get_word(Attribute::Operation) {
                    None => Err("`atomicrmw` needs an operation".into()),
                    Some(operation) if operation == AtomicRmwOperation::Xchg => {
                        if VECTOR.0(self.operand_type(1)) {
                            self.report_mismatch(1, "a number or a pointer")
                        } else {
                            Ok(())
                        }
                    }
                    // The prefix also classifies the operations of later LLVM versions.
                    Some(operation) => self
                        .expect_class(1, if operation.as_str().starts_with('f') { FLOATS } else { INTEGER }),
                }
            }
            _ => Ok(()),
        }
    }

    fn check_gep(&self) -> CheckResult {
        self.expect_class(0, POINTERS)?;
        if VECTOR.0(self.operand_type(0)) {
            self.expect_type(0, self.data.ty)?;
        }
        let mut ty = self.data.aux;
        for index in 1..self.data.operands.len() {
            self.expect_class(index, INTEGERS)?;
            if VECTOR.0(self.operand_type(index)) {
                self.expect_type(index, with_lanes_of(self.data.ty, self.operand_type(index)))?;
            }
            if index == 1 {
                self.expect_sized(ty)?;
                continue;
            }
            ty = match self.types.resolve_type(ty).map(Type::kind) {
                Some(&TypeKind::Array(_, element) | &TypeKind::Vector { element, .. }) => element,
                Some(TypeKind::Struct { .. }) if VECTOR.0(self.operand_type(index)) => return Ok(()),
                Some(TypeKind::Struct { .. }) => {
                    self.expect_type(index, Type::I32)?;
                    shape::get_member_type(ty, &self.data.operands[index..=index], self.types)?
                }
                _ => {
                    return Err(format!(
                        "operand {index} of `getelementptr` indexes `{}`, which has no elements",
                        format_type(ty)
                    ));
                }
            };
        }
        Ok(())
    }

    fn check_shuffle(&self) -> CheckResult {
        self.expect_class(0, VECTOR)?;
        self.expect_type(1, self.operand_type(0))?;
        let TypeKind::Vector { len, scalable, .. } = *self.operand_type(0).kind() else { return Ok(()) };
        let is_lane = |lane: &crate::Const| match lane.kind() {
            ConstKind::Int(index) => *index < 2 * u128::from(len) && (!scalable || *index == 0),
            kind => matches!(kind, ConstKind::Undef | ConstKind::Poison),
        };
        match self.data.operands[2] {
            Value::Const(mask)
                if VECTOR.0(mask.ty())
                    && get_scalar_type(mask.ty()) == Type::I32
                    && mask.operands().iter().all(is_lane) =>
            {
                Ok(())
            }
            _ => self.report_mismatch(
                2,
                "a constant vector of `i32` that selects elements of the other two operands",
            ),
        }
    }

    fn check_call(&self) -> CheckResult {
        self.expect_class(0, POINTER)?;
        let params = self.data.aux.signature().0;
        let arguments = self.data.main_operands().len() - 1;
        if arguments < params.len() {
            return Err(format!(
                "this call has {arguments} of the {} arguments that its type needs",
                params.len()
            ));
        }
        let is_wrapped =
            |index: usize| self.data.attrs.get(Slot::Operand(index as u32), Attribute::Metadata).is_some();
        (1..)
            .zip(params)
            .filter(|&(index, _)| !is_wrapped(index))
            .try_for_each(|(index, &param)| self.expect_type(index, param))
    }

    fn check_return(&self) -> CheckResult {
        let expected = self.function.ty.signature().1.first().copied().unwrap_or(Type::VOID);
        let actual = if self.data.operands.is_empty() { Type::VOID } else { self.operand_type(0) };
        if actual == expected {
            return Ok(());
        }
        Err(format!(
            "this returns `{}`, but the function returns `{}`",
            format_type(actual),
            format_type(expected)
        ))
    }

    fn check_switch(&self) -> CheckResult {
        self.expect_class(0, INTEGER)?;
        let mut seen = FxHashSet::default();
        for index in (2..self.data.operands.len()).step_by(2) {
            self.expect_type(index, self.operand_type(0))?;
            match self.data.operands[index] {
                Value::Const(case) if matches!(case.kind(), ConstKind::Int(_) | ConstKind::WideInt(_)) => {
                    if !seen.insert(case) {
                        return Err(format!("this `switch` has two cases for {}", format_constant(case)));
                    }
                }
                _ => return Err("each case of a `switch` must be an integer constant".into()),
            }
        }
        Ok(())
    }
}
