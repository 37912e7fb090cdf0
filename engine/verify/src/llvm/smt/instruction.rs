//! Encodes the instructions and intrinsics that have no side effects. `arith` defines each scalar operation.

use rewright_ir::arith::{self, Domain, Flags, IntOp, MathFunction, Operation, Scalar};
use rewright_ir::llvm::semantics::{Intrinsic, Opcode, is_reserved_name};
use rewright_ir::{ConstKind, Inst, InstData, Slot, Sym, Type, Value};

use super::encoder::Encoder;
use super::values::{EncodedValue, Lane, get_lane_types};
use super::{EncodeResult, annotations};
use crate::smt::Term;

impl Encoder<'_, '_> {
    pub(super) fn encode_instruction(&mut self, inst: Inst) -> EncodeResult<EncodedValue> {
        let data = &self.function[inst];
        let opcode = Opcode::of(data);
        let attrs = self.program.expand_attributes(data.attrs);
        let flags = Flags::of(data.attrs);
        let is_call = opcode == Some(Opcode::Call);
        let intrinsic_name = data.callee().filter(|&callee| is_reserved_name(callee));
        if is_call && intrinsic_name.is_none() {
            return Err("calls are not encoded".into());
        }
        let types = get_lane_types(self.program, data.ty)?;
        let mut operands = Vec::new();
        if opcode == Some(Opcode::Phi) {
            operands.push(self.encode_operand(Value::Inst(inst))?);
        } else {
            for (index, &value) in (0..).zip(data.main_operands()).skip(usize::from(is_call)) {
                let used = self.encode_operand(value)?;
                operands.push(self.apply_value_attributes(
                    used,
                    self.function.type_of(value),
                    attrs,
                    Slot::Operand(index),
                )?);
            }
        }
        annotations::check_instruction_attributes(attrs, is_call)?;
        if self.is_after && flags.intersects(Flags::REWRITES) {
            return Err("AFTER has fast-math flags that allow rewrites, which are not encoded".into());
        }
        let lanes = match (opcode, intrinsic_name, &operands[..]) {
            (_, Some(name), _) => self.encode_intrinsic(name, flags, &types, &operands)?,
            (Some(Opcode::Freeze), _, [value]) => return Ok(self.encode_freeze(value.clone())),
            (Some(Opcode::Phi), ..) => self.encode_lanewise(Operation::Identity, flags, &types, &operands)?,
            (Some(Opcode::BitCast), _, [value]) => self.encode_bitcast(&value.lanes, &types),
            (Some(Opcode::ExtractValue), _, [aggregate, ..]) => {
                aggregate.lanes[self.find_member_lane(data, 1)?..].iter().copied().take(types.len()).collect()
            }
            (Some(Opcode::InsertValue), _, [aggregate, part, ..]) => {
                let mut lanes = aggregate.lanes.clone();
                let first = self.find_member_lane(data, 2)?;
                for (lane, new) in lanes[first..].iter_mut().zip(&part.lanes) {
                    *lane = *new;
                }
                lanes
            }
            (Some(Opcode::ExtractElement), _, [vector, index]) => {
                let (matches, is_outside) = self.encode_vector_index(index.lanes[0], vector.lanes.len());
                let lanes = vector.lanes.iter().zip(matches);
                let lane = lanes.fold(vector.lanes[0], |other, (&lane, matches)| {
                    Lane::select(self.terms, matches, lane, other)
                });
                vec![self.poison_if(is_outside, lane)]
            }
            (Some(Opcode::InsertElement), _, [vector, new, index]) => {
                let (matches, is_outside) = self.encode_vector_index(index.lanes[0], vector.lanes.len());
                let lanes = vector.lanes.iter().zip(matches);
                lanes
                    .map(|(&old, matches)| {
                        self.poison_if(is_outside, Lane::select(self.terms, matches, new.lanes[0], old))
                    })
                    .collect()
            }
            (Some(Opcode::ShuffleVector), _, [left, right, mask]) => {
                let sources = [&left.lanes[..], &right.lanes].concat();
                let source = |index: &Lane| {
                    let source = match self.terms.get_constant(index.bits) {
                        Some(position) if self.terms.is_false(index.poison) => {
                            usize::try_from(position).ok().and_then(|position| sources.get(position).copied())
                        }
                        _ => None,
                    };
                    source.unwrap_or(self.poison_if(self.terms.bool_constant(true), sources[0]))
                };
                mask.lanes.iter().map(source).collect()
            }
            _ => {
                let Some(operation) = opcode.and_then(|opcode| Operation::from_opcode(opcode, data.attrs))
                else {
                    return Err(format!("`{}` is not encoded", data.opcode));
                };
                self.encode_lanewise(operation, flags, &types, &operands)?
            }
        };
        if !lanes.iter().map(|lane| lane.ty).eq(types) {
            return Err("an intrinsic is declared with the wrong type".into());
        }
        let undef_variables = operands.into_iter().flat_map(|operand| operand.undef_variables).collect();
        self.apply_value_attributes(EncodedValue { lanes, undef_variables }, data.ty, attrs, Slot::Result)
    }

    fn encode_assume(&mut self, operands: &[EncodedValue]) -> EncodeResult<Vec<Lane>> {
        for operand in operands {
            for lane in self.require_defined(operand)?.lanes {
                self.add_undefined_condition(
                    self.terms.is_equal(&lane.bits, &self.terms.constant(lane.ty.bits(), 0)),
                );
            }
        }
        Ok(Vec::new())
    }

    /// Encodes a call of the intrinsic whose full name is `name`.
    fn encode_intrinsic(
        &mut self,
        name: Sym,
        flags: Flags,
        types: &[Scalar],
        operands: &[EncodedValue],
    ) -> EncodeResult<Vec<Lane>> {
        let unsupported = || format!("`@{name}` is not encoded");
        let intrinsic = find_intrinsic(name).ok_or_else(unsupported)?;
        // Other reductions combine the elements in an unspecified order, which can change the result.
        if let Some(operation @ (Operation::Int(_) | Operation::Extremum(_) | Operation::Float(_))) =
            Operation::from_reduction(intrinsic)
            && flags.is_empty()
        {
            let mut lanes = operands.iter().flat_map(|operand| &operand.lanes);
            let mut result = *lanes.next().filter(|first| types == [first.ty]).ok_or_else(unsupported)?;
            for &lane in lanes {
                result = self.encode_operation(operation, flags, types[0], &[result, lane])?;
            }
            return Ok(vec![result]);
        }
        let pair = match (intrinsic, Operation::from_intrinsic(intrinsic)) {
            (Intrinsic::Assume, _) => return self.encode_assume(operands),
            (Intrinsic::Expect | Intrinsic::ExpectWithProbability | Intrinsic::SsaCopy, _)
                if !operands.is_empty() =>
            {
                return self.encode_lanewise(Operation::Identity, flags, types, &operands[..1]);
            }
            (Intrinsic::Frexp, _) if flags.is_empty() => {
                [MathFunction::Fraction, MathFunction::Exponent].map(Operation::Math)
            }
            (_, Some(test @ Operation::Overflows { op, .. })) => [Operation::Int(op), test],
            (_, Some(operation)) => return self.encode_lanewise(operation, flags, types, operands),
            _ => return Err(unsupported()),
        };
        let (first, second) = types.split_at(types.len() / 2);
        Ok([
            self.encode_lanewise(pair[0], flags, first, operands)?,
            self.encode_lanewise(pair[1], flags, second, operands)?,
        ]
        .concat())
    }

    /// Applies `operation` to each lane. An operand with one lane is broadcast.
    fn encode_lanewise(
        &mut self,
        operation: Operation,
        flags: Flags,
        types: &[Scalar],
        operands: &[EncodedValue],
    ) -> EncodeResult<Vec<Lane>> {
        if operands.iter().any(|operand| ![1, types.len()].contains(&operand.lanes.len())) {
            return Err("an operation on vectors of different lengths is not encoded".into());
        }
        let lane = |(index, &ty): (usize, &Scalar)| {
            let lanes: Vec<Lane> =
                operands.iter().map(|operand| operand.lanes[index % operand.lanes.len()]).collect();
            self.encode_operation(operation, flags, ty, &lanes)
        };
        types.iter().enumerate().map(lane).collect()
    }

    fn encode_operation(
        &mut self,
        operation: Operation,
        flags: Flags,
        ty: Scalar,
        lanes: &[Lane],
    ) -> EncodeResult<Lane> {
        use Operation::{CopySign, Identity, IsClass, Magnitude, Negate, Select};
        self.check_size()?;
        let types: Vec<Scalar> = lanes.iter().map(|lane| lane.ty).collect();
        if !operation.accepts_types(&types, ty) {
            return Err("one of its operations is not encoded for these types".into());
        }
        // The definitions allow every flushing mode, which would over-approximate BEFORE.
        let moves_bits = matches!(operation, Select | Identity | Negate | Magnitude | CopySign | IsClass);
        if self.flushes_subnormals && !moves_bits && types.iter().any(|ty| matches!(ty, Scalar::Float(_))) {
            return Err("the flushing of subnormal numbers is not encoded".into());
        }
        let values: Vec<_> =
            lanes.iter().map(|lane| arith::Value { bits: lane.bits, poison: lane.poison }).collect();
        let outcome = operation.evaluate(self.terms, flags, &types, ty, &values);
        self.add_undefined_condition(outcome.undefined);
        Ok(Lane { ty, bits: outcome.bits, poison: outcome.poison })
    }

    /// The first lane has the lowest bits. A result lane is poison if any source lane that it overlaps is.
    fn encode_bitcast(&self, sources: &[Lane], types: &[Scalar]) -> Vec<Lane> {
        let terms = self.terms;
        let lane = |(index, &ty): (u32, &Scalar)| {
            let from = sources[0].ty.bits();
            let to = ty.bits();
            let low = index * to;
            let wide = from.max(to);
            let part = |lane_index: u32| {
                let Lane { bits, poison, .. } = sources[lane_index as usize];
                let op = if lane_index * from < low { IntOp::LShr } else { IntOp::Shl };
                let distance = low.abs_diff(lane_index * from);
                let bits = terms.resize(false, from, wide, &bits);
                let moved = || terms.apply_int_op(op, wide, &bits, &terms.constant(wide, distance.into()));
                Lane {
                    ty,
                    bits: terms.resize(false, wide, to, &if distance == 0 { bits } else { moved() }),
                    poison,
                }
            };
            (low / from + 1..(low + to).div_ceil(from)).map(part).fold(part(low / from), |all, part| Lane {
                ty,
                bits: terms.apply_int_op(IntOp::Or, to, &all.bits, &part.bits),
                poison: terms.or(all.poison, part.poison),
            })
        };
        (0..).zip(types).map(lane).collect()
    }

    /// Returns the first lane of the aggregate member whose indices are the operands of `data` from `skipped`
    /// on.
    fn find_member_lane(&self, data: &InstData, skipped: usize) -> EncodeResult<usize> {
        let shapes = &self.program.shapes;
        let mut first = 0;
        let mut ty: Type = self.function.type_of(data.operands[0]);
        for index in &data.operands[skipped..] {
            let unsupported = "this index is not encoded";
            let Value::Const(index) = index else { return Err(unsupported.into()) };
            let &ConstKind::Int(index) = index.kind() else { return Err(unsupported.into()) };
            for (element, _) in shapes.iter_elements(ty).ok_or(unsupported)?.take(index as usize) {
                first += get_lane_types(self.program, element)?.len();
            }
            ty = shapes.types.get_element_type(ty, index as u64).ok_or(unsupported)?;
        }
        Ok(first)
    }

    /// Returns a condition for `index` being each position below `count`, and one for it being poison or out
    /// of range.
    fn encode_vector_index(&self, index: Lane, count: usize) -> (Vec<Term>, Term) {
        let terms = self.terms;
        let wide = index.ty.bits().max(32);
        let bits = terms.resize(false, index.ty.bits(), wide, &index.bits);
        let is_inside = terms.is_less(false, wide, &bits, &terms.constant(wide, count as u128));
        let matches = (0..count as u128)
            .map(|lane_index| terms.is_equal(&bits, &terms.constant(wide, lane_index)))
            .collect();
        (matches, terms.or(index.poison, terms.not(is_inside)))
    }

    fn poison_if(&self, condition: Term, lane: Lane) -> Lane {
        Lane { poison: self.terms.or(condition, lane.poison), ..lane }
    }
}

/// Returns the intrinsic that `name` is an instance of. A reduction may have its former, `experimental` name.
fn find_intrinsic(name: Sym) -> Option<Intrinsic> {
    match name.as_str().strip_prefix("llvm.experimental.vector.reduce.") {
        Some(suffix) => Intrinsic::from_symbol(Sym::new(&format!("llvm.vector.reduce.{suffix}"))),
        None => Intrinsic::from_symbol(name),
    }
}
