//! Emits the instruction for a node of the pattern constraints, and chooses everything that they leave
//! unconstrained.

use rewright_ir::Type;
use rewright_ir::llvm::semantics::Opcode::*;
use rewright_ir::llvm::semantics::{Attribute, Opcode, OpcodeClass, Predicate};

use super::types::{
    TypeClass, format_type, get_bit_width, get_field_types, get_lane_count, get_scalar_type, is_float,
    with_lanes,
};
use super::{Generator, Operand};
use crate::fuzz::constraints::{Node, PatternConstraints, Property};

// Random choices index these lists, so their order determines the functions that a seed generates.
const INTEGER_OPCODES: &[Opcode] = &[
    Add, Add, Sub, Mul, And, Or, Xor, Shl, LShr, AShr, UDiv, SDiv, URem, SRem, Select, Trunc, ZExt, SExt,
    Freeze, Call,
];
const BOOLEAN_OPCODES: &[Opcode] = &[ICmp, ICmp, ICmp, ICmp, ICmp, FCmp, And, Or, Xor, Select, Trunc];
const FLOAT_OPCODES: &[Opcode] =
    &[FAdd, FSub, FMul, FDiv, FRem, FNeg, Select, SiToFp, UiToFp, FpExt, FpTrunc, Call];
const RARE_OPCODES: &[Opcode] =
    &[FpToSi, FpToUi, BitCast, ExtractElement, InsertElement, ShuffleVector, ExtractValue];

const INTEGER_PREDICATES: &[Predicate] = {
    use Predicate::*;
    &[Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge]
};
const FLOAT_PREDICATES: &[Predicate] = {
    use Predicate::*;
    &[Oeq, One, Olt, Ole, Ogt, Oge, Ord, Ueq, Une, Ult, Ule, Ugt, Uge, Uno]
};

/// Emits an instruction. The type class applies if neither the opcode nor the constraints determine the result type.
type Emitter = fn(&mut Generator, &mut InstructionSpec, TypeClass) -> Operand;

/// Returns `None` if `opcode` cannot be emitted on demand, as is the case for `ret`.
fn find_emitter(opcode: Opcode) -> Option<Emitter> {
    use OpcodeClass::*;
    let emitter: Emitter = match opcode.class() {
        IntBinary | Division => |generator, spec, _| generator.emit_arithmetic(spec, TypeClass::Integer),
        FloatBinary | FNeg => |generator, spec, _| generator.emit_arithmetic(spec, TypeClass::Float),
        Freeze => |generator, spec, kind| generator.emit_arithmetic(spec, kind),
        ICmp => |generator, spec, _| generator.emit_compare(spec, TypeClass::Integer),
        FCmp => |generator, spec, _| generator.emit_compare(spec, TypeClass::Float),
        Select => |generator, spec, kind| generator.emit_select(spec, kind),
        Cast if get_cast_classes(opcode).is_some() => |generator, spec, _| generator.emit_cast(spec),
        ExtractElement | InsertElement | ShuffleVector => {
            |generator, spec, _| generator.emit_vector_operation(spec)
        }
        ExtractValue | InsertValue => |generator, spec, _| generator.emit_aggregate_operation(spec),
        Alloca | Load | Store | GetElementPtr => {
            |generator, spec, kind| generator.emit_memory_instruction(spec, kind)
        }
        Call | Invoke => |generator, spec, _| generator.emit_constrained_call(spec),
        Phi => |generator, spec, kind| generator.emit_phi(spec, kind),
        Br | Switch => |generator, spec, _| {
            generator.emit_constrained_branch(spec);
            Operand { ty: Type::VOID, text: String::new() }
        },
        Cast | Fence | CmpXchg | AtomicRmw | VaArg | CallBr | Ret | IndirectBr | Resume | Unreachable
        | LandingPad | CatchSwitch | FuncletPad | CatchRet | CleanupRet | Debug(_) | Unknown => return None,
    };
    Some(emitter)
}

/// Returns the opcode called `name` if the generator can emit it on demand.
pub(super) fn parse_supported_opcode(name: &str) -> Option<Opcode> {
    Opcode::from_name(name).filter(|&opcode| find_emitter(opcode).is_some())
}

/// Returns the type classes of the operand and of the result, or `None` if `opcode` is not a supported cast.
pub(in crate::fuzz) fn get_cast_classes(opcode: Opcode) -> Option<(TypeClass, TypeClass)> {
    Some(match opcode {
        Trunc => (TypeClass::Wide, TypeClass::Integer),
        ZExt | SExt => (TypeClass::Integer, TypeClass::Wide),
        FpTrunc | FpExt => (TypeClass::Float, TypeClass::Float),
        FpToSi | FpToUi => (TypeClass::Float, TypeClass::Integer),
        SiToFp | UiToFp => (TypeClass::Integer, TypeClass::Float),
        PtrToInt => (TypeClass::Pointer, TypeClass::Integer),
        IntToPtr => (TypeClass::Integer, TypeClass::Pointer),
        BitCast => (TypeClass::Any, TypeClass::Any),
        _ => return None,
    })
}

/// Returns the flags that are generated for `opcode`, each with its probability in percent.
fn get_flag_probabilities(opcode: Opcode) -> &'static [(Attribute, usize)] {
    use Attribute::{
        Arcp, Contract, Disjoint, Exact, InBounds, Ninf, Nnan, Nneg, Nsw, Nsz, Nuw, Reassoc, SameSign,
        Volatile,
    };
    match opcode {
        Add | Sub | Mul | Shl | Trunc => &[(Nuw, 20), (Nsw, 20)],
        UDiv | SDiv | LShr | AShr => &[(Exact, 15)],
        Or => &[(Disjoint, 15)],
        ZExt | UiToFp => &[(Nneg, 15)],
        ICmp => &[(SameSign, 6)],
        FAdd | FSub | FMul | FDiv | FRem | FNeg | FCmp | Select => {
            &[(Nnan, 12), (Ninf, 12), (Nsz, 12), (Arcp, 2), (Contract, 2), (Reassoc, 2)]
        }
        GetElementPtr => &[(InBounds, 40), (Nuw, 10)],
        Load | Store => &[(Volatile, 3)],
        _ => &[],
    }
}

/// The constraints on the instruction that is being emitted.
pub(super) struct InstructionSpec<'a> {
    pub constraints: &'a mut PatternConstraints,
    pub node: Node,
    pub opcode: Opcode,
    pub operands: Vec<Node>,
    pub flags: Vec<Attribute>,
}

impl InstructionSpec<'_> {
    pub fn get_operand(&mut self, index: usize) -> Node {
        while self.operands.len() <= index {
            self.operands.push(self.constraints.add_node());
        }
        self.operands[index]
    }

    pub fn get_result_type(&mut self) -> Option<Type> {
        self.constraints.get_type_constraints(self.node).ty
    }

    pub fn get_operand_type(&mut self, index: usize) -> Option<Type> {
        let node = self.get_operand(index);
        self.constraints.get_type_constraints(node).ty
    }
}

impl Generator<'_> {
    /// Emits an arbitrary instruction of type `ty`, and returns its result.
    pub(super) fn emit_any_instruction(&mut self, ty: Type) -> Operand {
        let mut constraints = PatternConstraints::default();
        let node = constraints.add_node();
        constraints.get_type_constraints(node).ty = Some(ty);
        constraints.get_constraints(node).operands = Some(Vec::new());
        self.emit_node(&mut constraints, node, TypeClass::Any)
    }

    pub(super) fn emit_unconstrained(&mut self, opcode: Opcode) {
        let mut constraints = PatternConstraints::default();
        let node = constraints.add_node();
        *constraints.get_word(node, Property::Opcode) = Some(opcode.name());
        self.emit_node(&mut constraints, node, TypeClass::Any);
    }

    /// Returns the value of `node`, emitting it if necessary. `kind` applies if its type is otherwise
    /// unconstrained.
    pub(super) fn emit_node(
        &mut self,
        constraints: &mut PatternConstraints,
        node: Node,
        kind: TypeClass,
    ) -> Operand {
        if let Some(value) = constraints.get_constraints(node).emitted.clone() {
            return value;
        }
        // Taking the operands terminates the recursion if a pattern contains a cycle.
        let operands = constraints.get_constraints(node).operands.take();
        let opcode = *constraints.get_word(node, Property::Opcode);
        let flags = constraints.get_flags(node);
        constraints.get_constraints(node).emitted = Some(Operand { ty: Type::VOID, text: "poison".into() });
        let value = match opcode {
            Some(name) if let Some(opcode) = parse_supported_opcode(name) => self.emit_instruction(
                InstructionSpec { constraints, node, opcode, operands: operands.unwrap_or_default(), flags },
                kind,
            ),
            None if let Some(operands) = operands => {
                let ty = self.resolve_type(constraints, node, kind);
                let opcode = self.choose_opcode(ty);
                *constraints.get_word(node, Property::Opcode) = Some(opcode.name());
                self.emit_instruction(InstructionSpec { constraints, node, opcode, operands, flags }, kind)
            }
            _ => {
                let ty = self.resolve_type(constraints, node, kind);
                match constraints.get_constraints(node) {
                    node_constraints if let Some(constant) = node_constraints.constant => {
                        self.convert_literal(ty, constant)
                    }
                    node_constraints if node_constraints.is_constant => self.choose_constant(ty),
                    _ => self.choose_operand(ty),
                }
            }
        };
        constraints.get_type_constraints(node).ty.get_or_insert(value.ty);
        constraints.get_constraints(node).emitted.insert(value).clone()
    }

    pub(super) fn resolve_type(
        &mut self,
        constraints: &mut PatternConstraints,
        node: Node,
        kind: TypeClass,
    ) -> Type {
        let node_constraints = constraints.get_type_constraints(node);
        let kind = node_constraints.kind.unwrap_or(kind);
        *node_constraints.ty.get_or_insert_with(|| self.choose_type(kind))
    }

    /// Emits the operand of `spec` at `index`. Its type is `ty` unless the constraints require another.
    pub(super) fn emit_operand(&mut self, spec: &mut InstructionSpec, index: usize, ty: Type) -> Operand {
        let node = spec.get_operand(index);
        spec.constraints.get_type_constraints(node).ty.get_or_insert(ty);
        let value = self.emit_node(spec.constraints, node, TypeClass::Any);
        self.mark_used(value)
    }

    fn choose_opcode(&mut self, ty: Type) -> Opcode {
        let opcodes = match get_scalar_type(ty) {
            Type::PTR => &[GetElementPtr, Select],
            _ if !get_field_types(ty).is_empty() => {
                return self.random.choose_element(&[InsertValue, InsertValue, InsertValue, Select]);
            }
            Type::I1 => BOOLEAN_OPCODES,
            _ if is_float(ty) => FLOAT_OPCODES,
            _ if self.random.next_chance(if get_lane_count(ty).is_some() { 25 } else { 3 }) => RARE_OPCODES,
            _ => INTEGER_OPCODES,
        };
        self.choose_favoured(opcodes, Opcode::name)
    }

    pub(super) fn choose_flags(&mut self, spec: &InstructionSpec) -> String {
        let mut text = String::new();
        let probabilities = get_flag_probabilities(spec.opcode);
        for &(flag, chance) in probabilities {
            let chance = if self.dictionary.contains(flag.name()) { chance * 2 } else { chance };
            if spec.flags.contains(&flag) || self.random.next_chance(chance) {
                text = format!("{text} {flag}");
            }
        }
        let is_fast = spec.flags.contains(&Attribute::Fast)
            && probabilities.iter().any(|&(flag, _)| flag == Attribute::Nsz);
        if is_fast { format!(" {}", Attribute::Fast) } else { text }
    }

    fn emit_instruction(&mut self, mut spec: InstructionSpec, kind: TypeClass) -> Operand {
        let emit = find_emitter(spec.opcode).expect("only supported opcodes are requested");
        emit(self, &mut spec, kind)
    }

    /// Emits a unary or binary operation whose operands have the result type.
    fn emit_arithmetic(&mut self, spec: &mut InstructionSpec, kind: TypeClass) -> Operand {
        let opcode = spec.opcode;
        let ty = self.resolve_type(spec.constraints, spec.node, kind);
        let mut operands = self.emit_operand(spec, 0, ty).to_string();
        if opcode.arity().contains(&2) {
            operands = format!("{operands}, {}", self.emit_second_operand(spec, ty).text);
        }
        let flags = self.choose_flags(spec);
        self.emit_value(ty, format_args!("{opcode}{flags} {operands}"))
    }

    fn emit_select(&mut self, spec: &mut InstructionSpec, kind: TypeClass) -> Operand {
        let ty = self.resolve_type(spec.constraints, spec.node, kind);
        let is_vector_condition = get_lane_count(ty).is_some() && self.random.next_chance(70);
        let condition_type =
            if is_vector_condition { with_lanes(get_lane_count(ty), Type::I1) } else { Type::I1 };
        let condition = self.emit_operand(spec, 0, condition_type);
        let true_value = self.emit_operand(spec, 1, ty);
        let false_value = self.emit_operand(spec, 2, ty);
        let flags = if is_float(ty) { self.choose_flags(spec) } else { String::new() };
        self.emit_value(ty, format_args!("select{flags} {condition}, {true_value}, {false_value}"))
    }

    fn emit_phi(&mut self, spec: &mut InstructionSpec, kind: TypeClass) -> Operand {
        let ty = self.resolve_type(spec.constraints, spec.node, kind);
        self.emit_branch(None, &[ty]).expect("the merge block has a phi of the required type")
    }

    /// Emits the second operand, which is often a constant, as in real code.
    fn emit_second_operand(&mut self, spec: &mut InstructionSpec, ty: Type) -> Operand {
        let node = spec.get_operand(1);
        let node_constraints = spec.constraints.get_constraints(node);
        if node_constraints.operands.is_none()
            && node_constraints.constant.is_none()
            && node_constraints.emitted.is_none()
        {
            let is_shift = spec.opcode.is_shift();
            node_constraints.is_constant |= self.random.next_chance(if is_shift { 65 } else { 35 });
            if is_shift && node_constraints.is_constant {
                node_constraints.emitted = Some(self.choose_shift_amount(ty));
            }
        }
        self.emit_operand(spec, 1, ty)
    }

    fn emit_compare(&mut self, spec: &mut InstructionSpec, kind: TypeClass) -> Operand {
        let first = spec.get_operand(0);
        let own = spec.constraints.get_type_constraints(first).kind.unwrap_or(kind);
        let ty = match (spec.get_operand_type(0), spec.get_result_type()) {
            (Some(ty), _) => ty,
            (None, Some(Type::I1))
                if kind == TypeClass::Integer
                    && self.function.last_access.is_some()
                    && self.random.next_chance(15) =>
            {
                Type::PTR
            }
            (None, Some(result)) => self.choose_type_with_lanes(get_lane_count(result), own),
            (None, None) => self.choose_type(own),
        };
        let left = self.emit_operand(spec, 0, ty);
        let right = self.emit_second_operand(spec, ty);
        let predicates = if kind == TypeClass::Float { FLOAT_PREDICATES } else { INTEGER_PREDICATES };
        let predicate = *spec
            .constraints
            .get_word(spec.node, Property::Predicate)
            .get_or_insert_with(|| self.choose_favoured(predicates, Predicate::name).name());
        let opcode = spec.opcode;
        let flags = self.choose_flags(spec);
        self.emit_value(
            with_lanes(get_lane_count(ty), Type::I1),
            format_args!("{opcode}{flags} {predicate} {left}, {}", right.text),
        )
    }

    fn emit_cast(&mut self, spec: &mut InstructionSpec) -> Operand {
        let mut opcode = spec.opcode;
        let (from, to) = get_cast_classes(opcode).expect("only supported casts are requested");
        let are_widths_valid = move |from: u32, to: u32| match opcode {
            Trunc | FpTrunc => from > to,
            ZExt | SExt | FpExt => from < to,
            BitCast => from == to,
            _ => true,
        };
        let result = match (spec.get_result_type(), spec.get_operand_type(0)) {
            (None, Some(source)) if to != TypeClass::Pointer => {
                self.choose_related_type(source, to, |to| are_widths_valid(get_bit_width(source), to))
            }
            _ => self.resolve_type(spec.constraints, spec.node, to),
        };
        spec.constraints.get_type_constraints(spec.node).ty = Some(result);
        let operand = spec.get_operand(0);
        let from = match spec.constraints.get_type_constraints(operand).kind {
            _ if opcode == BitCast && !is_float(result) && [16, 32, 64].contains(&get_bit_width(result)) => {
                TypeClass::Float
            }
            Some(kind @ (TypeClass::Boolean | TypeClass::Wide)) if from == TypeClass::Integer => kind,
            _ => from,
        };
        let source =
            self.choose_related_type(result, from, |from| are_widths_valid(from, get_bit_width(result)));
        let value = self.emit_operand(spec, 0, source);
        let mut flags = self.choose_flags(spec);
        // There may be no type that is narrower or wider than the result, as the opcode requires.
        if !are_widths_valid(get_bit_width(value.ty), get_bit_width(result)) {
            (opcode, flags) = match opcode {
                _ if get_bit_width(value.ty) == get_bit_width(result) => (BitCast, String::new()),
                Trunc => (ZExt, String::new()),
                FpTrunc => (FpExt, flags),
                FpExt => (FpTrunc, flags),
                _ => (Trunc, String::new()),
            };
        }
        self.emit_value(result, format_args!("{opcode}{flags} {value} to {}", format_type(result)))
    }

    fn emit_vector_operation(&mut self, spec: &mut InstructionSpec) -> Operand {
        let count = self.random.choose_element(&[2, 4]);
        let result_type = spec.get_result_type().unwrap_or_else(|| {
            self.choose_type_with_lanes((spec.opcode != ExtractElement).then_some(count), TypeClass::Any)
        });
        let count = get_lane_count(result_type).unwrap_or(count);
        let vector = self.emit_operand(spec, 0, with_lanes(Some(count), get_scalar_type(result_type)));
        let inserts = spec.opcode == InsertElement;
        let mut index = |generator: &mut Self, operand_index: usize| {
            let node = spec.get_operand(operand_index);
            let lane = generator.random.next_below(count as usize);
            let node_constraints = spec.constraints.get_constraints(node);
            if node_constraints.constant.is_none() && generator.random.next_chance(90) {
                node_constraints.emitted.get_or_insert(Operand { ty: Type::I32, text: lane.to_string() });
            }
            generator.emit_operand(spec, operand_index, Type::I32)
        };
        if get_lane_count(result_type).is_none() {
            let index = index(self, 1);
            return self.emit_value(result_type, format_args!("extractelement {vector}, {index}"));
        }
        if inserts {
            let index = index(self, 2);
            let element = self.emit_operand(spec, 1, get_scalar_type(result_type));
            return self.emit_value(result_type, format_args!("insertelement {vector}, {element}, {index}"));
        }
        let other = self.emit_operand(spec, 1, vector.ty);
        let mask: Vec<String> =
            (0..count).map(|_| format!("i32 {}", self.random.next_below(2 * count as usize))).collect();
        self.emit_value(
            result_type,
            format_args!("shufflevector {vector}, {other}, <{count} x i32> <{}>", mask.join(", ")),
        )
    }
}
