//! Decodes the pure intrinsics. Those that access memory or control flow are in `runtime`.

use rewright_ir::arith::{Flags, MathFunction, Operation};
use rewright_ir::llvm::semantics::Intrinsic;
use rewright_ir::{InstData, Sym, Type, TypeKind, Value};

use super::{DecodeResult, Decoder, as_constant_integer};
use crate::llvm::bytecode::RegIndex;
use crate::llvm::shape::get_lanes;

/// Returns the intrinsic that the symbol `name` refers to, also under its spelling in older LLVM versions.
pub(super) fn find_intrinsic(name: Sym) -> Option<Intrinsic> {
    let text = name.as_str();
    // These would match `llvm.memset` and the scalar `llvm.ptrmask`, and are not supported.
    if text.starts_with("llvm.memset.pattern") || text.starts_with("llvm.ptrmask.v") {
        return None;
    }
    Intrinsic::from_symbol(name).or_else(|| {
        let rest = text.strip_prefix("llvm.experimental.vector.")?.replacen("reduce.v2.", "reduce.", 1);
        Intrinsic::from_symbol(Sym::new(&format!("llvm.vector.{rest}")))
    })
}

/// Returns whether no run can observe a call of `intrinsic`.
fn is_no_op(intrinsic: Intrinsic) -> bool {
    use Intrinsic as I;
    matches!(intrinsic, I::Donothing | I::Sideeffect | I::Prefetch | I::Pseudoprobe | I::FakeUse)
        || matches!(intrinsic, I::CodeviewAnnotation | I::VarAnnotation)
        || matches!(intrinsic, I::ExperimentalNoaliasScopeDecl | I::InvariantEnd)
}

fn returns_first_argument(intrinsic: Intrinsic) -> bool {
    use Intrinsic as I;
    matches!(intrinsic, I::Expect | I::ExpectWithProbability | I::SsaCopy | I::ArithmeticFence)
        || matches!(intrinsic, I::Annotation | I::PtrAnnotation | I::ThreadlocalAddress)
        || matches!(intrinsic, I::LaunderInvariantGroup | I::StripInvariantGroup | I::WasmGetException)
}

/// An intrinsic that only selects elements of vectors.
#[derive(Clone, Copy)]
enum Permutation {
    Reverse,
    Extract,
    Insert,
    Splice,
    Interleave,
}

impl Decoder<'_, '_> {
    /// Decodes a call of the reserved symbol `name`, for which [`find_intrinsic`] returned `intrinsic`.
    pub fn decode_intrinsic(
        &mut self,
        name: Sym,
        intrinsic: Option<Intrinsic>,
        to: RegIndex,
        data: &InstData,
    ) -> DecodeResult<()> {
        use Intrinsic as I;
        if intrinsic.is_some_and(is_no_op) || name.as_str().starts_with("llvm.dbg.") {
            return Ok(());
        }
        let describe = || format!("the intrinsic `@{name}`");
        let arguments = &data.main_operands()[1..];
        let count = self.count_registers(data.ty)?;
        let flags = self.get_flags(data);
        let &first = arguments.first().ok_or_else(describe)?;
        let from = self.get_register(first)?;
        let decoded = match intrinsic {
            Some(intrinsic)
                if returns_first_argument(intrinsic)
                    && count <= self.count_registers(self.type_of(first))? =>
            {
                self.emit_copy(to, from, count);
                Ok(())
            }
            Some(I::WasmGetEhselector) if self.type_of(first) == Type::TOKEN && count == 1 => {
                self.emit_copy(to, from + 1, 1);
                Ok(())
            }
            Some(I::VectorReverse) => self.emit_permutation(Permutation::Reverse, to, data.ty, arguments),
            Some(I::VectorExtract) => self.emit_permutation(Permutation::Extract, to, data.ty, arguments),
            Some(I::VectorInsert) => self.emit_permutation(Permutation::Insert, to, data.ty, arguments),
            Some(I::VectorInterleave2) => {
                self.emit_permutation(Permutation::Interleave, to, data.ty, arguments)
            }
            Some(I::Frexp) => {
                let parts = [MathFunction::Fraction, MathFunction::Exponent];
                self.emit_result_pair(parts.map(|part| Some(Operation::Math(part))), to, data)
            }
            Some(I::Sincos) => {
                self.emit_result_pair([I::Sin, I::Cos].map(Operation::from_intrinsic), to, data)
            }
            Some(intrinsic) if let Some(operation) = Operation::from_reduction(intrinsic) => {
                self.emit_reduction(operation, flags, to, data.ty, arguments)
            }
            Some(intrinsic) => match Operation::from_intrinsic(intrinsic) {
                Some(test @ Operation::Overflows { op, .. }) => {
                    self.emit_result_pair([Some(Operation::Int(op)), Some(test)], to, data)
                }
                Some(operation) => self.emit_per_lane(operation, flags, (to, data.ty), arguments),
                None => reject_intrinsic(),
            },
            // LLVM has since split this intrinsic into `left` and `right`.
            None if name.as_str().contains(".vector.splice.") => {
                self.emit_permutation(Permutation::Splice, to, data.ty, arguments)
            }
            None => reject_intrinsic(),
        };
        decoded.map_err(|_| describe())
    }

    fn emit_result_pair(
        &mut self,
        operations: [Option<Operation>; 2],
        mut to: RegIndex,
        data: &InstData,
    ) -> DecodeResult<()> {
        for (index, operation) in (0..).zip(operations) {
            let (Some(operation), Some(ty)) =
                (operation, self.program.shapes.types.get_element_type(data.ty, index))
            else {
                return reject_intrinsic();
            };
            self.emit_per_lane(operation, Flags::empty(), (to, ty), &data.main_operands()[1..])?;
            to += self.count_registers(ty)?;
        }
        Ok(())
    }

    /// Returns the first register of each element of `arguments`, each of which must be a `ty` or a vector of them.
    fn get_element_registers(&mut self, ty: Type, arguments: &[Value]) -> DecodeResult<Vec<RegIndex>> {
        let mut parts = Vec::new();
        for &argument in arguments {
            let (count, element) = get_lanes(self.type_of(argument));
            if element != ty {
                return reject_intrinsic();
            }
            parts.extend(
                (0..count)
                    .map(|lane| self.get_lane_register(argument, lane))
                    .collect::<DecodeResult<Vec<RegIndex>>>()?,
            );
        }
        Ok(parts)
    }

    fn emit_reduction(
        &mut self,
        operation: Operation,
        flags: Flags,
        to: RegIndex,
        ty: Type,
        arguments: &[Value],
    ) -> DecodeResult<()> {
        let parts = self.get_element_registers(ty, arguments)?;
        let width = self.count_registers(ty)?;
        self.emit_copy(to, parts[0], width);
        for &part in &parts[1..] {
            self.emit_scalar_operation(operation, flags, (to, ty), &[(to, ty), (part, ty)])?;
        }
        Ok(())
    }

    fn emit_permutation(
        &mut self,
        permutation: Permutation,
        to: RegIndex,
        ty: Type,
        arguments: &[Value],
    ) -> DecodeResult<()> {
        let TypeKind::Vector { len, element, .. } = *ty.kind() else { return reject_intrinsic() };
        let position = arguments.last().and_then(|&last| as_constant_integer(last));
        let parts = self.get_element_registers(
            element,
            &arguments[..arguments.len() - usize::from(position.is_some())],
        )?;
        let len = i128::from(len);
        let at = position.unwrap_or(0);
        let width = self.count_registers(element)?;
        for lane in 0..len {
            let source = match permutation {
                Permutation::Reverse => len - 1 - lane,
                Permutation::Extract => at + lane,
                Permutation::Insert if (0..parts.len() as i128 - len).contains(&(lane - at)) => {
                    len + lane - at
                }
                Permutation::Insert => lane,
                Permutation::Splice => at.rem_euclid(len) + lane,
                Permutation::Interleave => lane % 2 * (len / 2) + lane / 2,
            };
            let Some(&from) = parts.get(source as usize) else { return reject_intrinsic() };
            self.emit_copy(to + lane as u32 * width, from, width);
        }
        Ok(())
    }
}

/// Rejects an intrinsic that is unknown, or declared with the wrong types. The caller supplies the message.
fn reject_intrinsic<T>() -> DecodeResult<T> {
    Err(String::new())
}
