//! Decodes a verified function into [`Code`].
//!
//! An unsupported instruction becomes an operation that reports the error if it is reached.

mod aggregate;
mod annotations;
mod arithmetic;
mod call;
mod control;
mod intrinsic;
mod memory;

use std::cell::Cell;
use std::rc::Rc;

use rewright_ir::arith::Flags;
use rewright_ir::llvm::semantics::{Attribute, FunctionAttributes, Intrinsic, Opcode, flushes_subnormals};
use rewright_ir::{
    AttrValue, Attrs, Block, Const, Effects, Function, Inst, InstData, Layout, Slot, Span, Type, TypeKind,
    Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::bytecode::{Argument, Code, Op, RegIndex, SlowOp};

use crate::llvm::program::Program;
use crate::llvm::shape::{Leaf, ValueClass, get_lanes};
use crate::llvm::value::Reg;

/// The error describes the unsupported construct.
type DecodeResult<T> = Result<T, String>;

/// The maximum number of registers or operations in a function. An aggregate needs one of each for every element.
const MAX_CODE_SIZE: u32 = 1 << 23;

struct Decoder<'a, 'm> {
    program: &'a mut Program<'m>,
    function: &'a Function,
    code: Code,
    /// The first register of each parameter and instruction.
    registers: FxHashMap<Value, RegIndex>,
    constants: FxHashMap<Const, RegIndex>,
    /// The allocas that have a `llvm.lifetime.start`.
    lifetime_allocas: FxHashSet<Inst>,
    /// The value that each phi takes from each predecessor.
    incoming: FxHashMap<(Inst, Block), Value>,
    /// The number of instructions in each block.
    costs: Vec<u32>,
    /// The flags that the function's attributes add to each operation.
    float_mode: Flags,
    funclets: FxHashSet<Block>,
    /// The current block. `span` is that of the current instruction.
    block: Block,
    span: Span,
}

/// Decodes `function`. `offset` is the position of its text in that of the module.
pub(crate) fn decode_function(program: &mut Program, function: &Function, offset: u32) -> Code {
    let attrs = program.expand_attributes(function.attrs);
    let null_is_valid = attrs.has(Attribute::NullPointerIsValid);
    let result = function.ty.signature().1.first().copied().unwrap_or(Type::VOID);
    let code = Code {
        name: function.name,
        is_variadic: matches!(function.ty.kind(), TypeKind::Function { variadic: true, .. }),
        is_nounwind: attrs.has(Attribute::NoUnwind),
        null_is_valid,
        attributes: decode_function_attributes(program, attrs, function.params.len()),
        result: program.get_value_constraints(attrs, Slot::Result, result, null_is_valid),
        covered: vec![Cell::new(false); function.blocks.len()],
        ops: Vec::new(),
        spans: Vec::new(),
        edges: Vec::new(),
        moves: Vec::new(),
        calls: Vec::new(),
        switches: Vec::new(),
        slow_ops: Vec::new(),
        params: Vec::new(),
        constants: Vec::new(),
        first_constant: 0,
    };
    let (registers, constants, scoped, incoming, costs) = Default::default();
    let block = function.layout[0];
    let span = Span::default();
    let float_mode = if flushes_subnormals(attrs) { Flags::FLUSHES } else { Flags::empty() };
    let funclets = annotations::find_funclet_blocks(function);
    let mut decoder = Decoder {
        float_mode,
        funclets,
        program,
        function,
        code,
        registers,
        constants,
        lifetime_allocas: scoped,
        incoming,
        costs,
        block,
        span,
    };
    decoder.assign_registers(attrs);
    decoder.analyze_function();
    decoder.add_entry_edge();
    let mut starts = vec![0; function.blocks.len()];
    for &block in &function.layout {
        starts[block.as_u32() as usize] = decoder.code.ops.len() as u32;
        decoder.block = block;
        for inst in function.insts_of(block).filter(|&inst| !function[inst].is(Effects::DEBUG)) {
            decoder.span = function[inst].span.shifted(offset);
            if let Err(what) = decoder.decode_instruction(inst) {
                decoder.emit_slow_op(SlowOp::Unsupported(what));
            }
        }
    }
    for edge in &mut decoder.code.edges {
        edge.pc = starts[edge.block as usize];
    }
    decoder.code
}

fn decode_function_attributes(
    program: &Program,
    attrs: Attrs,
    params: usize,
) -> Option<Rc<FunctionAttributes>> {
    program
        .is_open
        .then(|| FunctionAttributes::decode(attrs, params))
        .filter(|attributes| !attributes.is_unconstrained())
        .map(Rc::new)
}

fn describe_unsupported(data: &InstData) -> String {
    format!("the instruction `{}`", data.opcode)
}

fn as_constant_integer(value: Value) -> Option<i128> {
    if let Value::Const(constant) = value { constant.as_i128() } else { None }
}

impl Decoder<'_, '_> {
    fn assign_registers(&mut self, attrs: Attrs) {
        let function = self.function;
        let values = function.params.keys().map(Value::Param).chain(function.insts().map(Value::Inst));
        for value in values {
            self.registers.insert(value, self.code.first_constant);
            let count = self.count_registers(function.type_of(value)).unwrap_or(0);
            self.code.first_constant = (self.code.first_constant + count).min(MAX_CODE_SIZE);
        }
        for (param, data) in &function.params {
            let argument = self.make_argument(
                self.registers[&Value::Param(param)],
                data.ty,
                attrs,
                Slot::Operand(param.as_u32()),
            );
            self.code.params.push(argument);
        }
    }

    /// Collects the block sizes, the incoming values of phis and the allocas with lifetime markers.
    fn analyze_function(&mut self) {
        let function = self.function;
        self.costs = function.blocks.keys().map(|block| function.insts_of(block).count() as u32).collect();
        for inst in function.insts() {
            let data = &function[inst];
            if data.is(Effects::PHI) {
                self.incoming.extend(
                    data.blocks()
                        .zip(data.operands.iter().step_by(2))
                        .map(|(from, &value)| ((inst, from), value)),
                );
            } else if Intrinsic::of(data) == Some(Intrinsic::LifetimeStart)
                && let Some(&Value::Inst(slot)) = data.main_operands().last()
            {
                self.lifetime_allocas.insert(slot);
            }
        }
    }

    fn make_argument(&mut self, first: RegIndex, ty: Type, attrs: Attrs, slot: Slot) -> Argument {
        let align = attrs.get_alignment(slot).unwrap_or(1);
        let copied = match attrs.get(slot, Attribute::ByVal) {
            Some(AttrValue::Type(ty)) => self.program.shapes.get_layout(ty).ok(),
            _ => None,
        };
        let copied = copied.map(|natural| Layout { align: natural.align.max(align), ..natural });
        let has_pointers = self
            .get_leaves(ty)
            .is_ok_and(|leaves| leaves.iter().any(|leaf| leaf.class == ValueClass::Pointer));
        let constraints = self.program.get_value_constraints(attrs, slot, ty, self.code.null_is_valid);
        Argument {
            first,
            count: self.count_registers(ty).unwrap_or(0),
            ty,
            has_pointers,
            constraints,
            byval_layout: copied,
        }
    }

    fn decode_instruction(&mut self, inst: Inst) -> DecodeResult<()> {
        let data = &self.function[inst];
        if self.code.ops.len().max(self.next_register() as usize) >= MAX_CODE_SIZE as usize {
            return Err(format!("a function that takes over {MAX_CODE_SIZE} registers or operations"));
        }
        if data.is(Effects::PHI) && data.attrs == Attrs::EMPTY {
            return Ok(());
        }
        let to = self.get_register(Value::Inst(inst))?;
        let Some(opcode) = Opcode::of(data) else { return Err(describe_unsupported(data)) };
        match opcode {
            Opcode::Alloca => self.decode_alloca(to, inst),
            Opcode::Load | Opcode::Store | Opcode::AtomicRmw | Opcode::CmpXchg => {
                self.decode_memory_access(opcode, to, data)
            }
            Opcode::IntToPtr => {
                self.decode_arithmetic(opcode, to, data).map(|()| self.emit_result_constraints(to, data))
            }
            Opcode::Fence => Ok(()),
            Opcode::Phi => self.emit_fast_math_check(to, data),
            Opcode::GetElementPtr => self.decode_getelementptr(to, data),
            Opcode::ExtractValue | Opcode::InsertValue => self.decode_member_access(to, data),
            Opcode::ExtractElement | Opcode::InsertElement => self.decode_element_access(to, data),
            Opcode::ShuffleVector => self.decode_shuffle(to, data),
            Opcode::Call | Opcode::Invoke | Opcode::VaArg => self.decode_call(to, data),
            _ if data.is(Effects::TERMINATOR | Effects::PAD) => self.decode_control(opcode, to, data),
            _ => self.decode_arithmetic(opcode, to, data),
        }
    }

    fn emit_op(&mut self, op: Op) {
        self.code.ops.push(op);
        self.code.spans.push(self.span);
    }

    fn emit_slow_op(&mut self, rare: SlowOp) {
        self.emit_op(Op::Slow { index: self.code.slow_ops.len() as u32 });
        self.code.slow_ops.push(rare);
    }

    fn emit_copy(&mut self, to: RegIndex, from: RegIndex, count: u32) {
        for index in 0..count {
            self.emit_op(Op::Move { to: to + index, from: from + index });
        }
    }

    fn get_leaves(&mut self, ty: Type) -> DecodeResult<Rc<[Leaf]>> {
        self.program.shapes.get_leaves(ty)
    }

    /// Returns the number of registers that a value of type `ty` occupies.
    fn count_registers(&mut self, ty: Type) -> DecodeResult<u32> {
        Ok(self.get_leaves(ty)?.len() as u32)
    }

    /// Returns the width of the number or pointer type `ty`.
    fn get_bit_width(&self, ty: Type) -> u32 {
        self.program.shapes.types.get_bit_width(ty).unwrap_or(0) as u32
    }

    fn type_of(&self, value: Value) -> Type {
        self.function.type_of(value)
    }

    fn get_register(&mut self, value: Value) -> DecodeResult<RegIndex> {
        self.get_leaves(self.type_of(value))?;
        let Value::Const(constant) = value else {
            return Ok(self.registers.get(&value).copied().unwrap_or(0));
        };
        if let Some(&cached) = self.constants.get(&constant) {
            return Ok(cached);
        }
        let first = self.next_register();
        let regs = self.program.evaluate_constant(constant)?;
        self.code.constants.extend(regs);
        self.constants.insert(constant, first);
        Ok(first)
    }

    /// Returns the register of the integer constant `value`.
    fn get_integer_register(&mut self, bits: u32, value: i128) -> DecodeResult<RegIndex> {
        self.get_register(Value::Const(Const::int(Type::int(bits), value)))
    }

    fn next_register(&self) -> RegIndex {
        self.code.first_constant + self.code.constants.len() as RegIndex
    }

    /// Allocates `count` temporary registers. They are among the constants, and so are 0 on entry.
    fn allocate_registers(&mut self, count: u32) -> RegIndex {
        let first = self.next_register();
        self.code.constants.extend((0..count).map(|_| Reg::ZERO));
        first
    }

    /// Returns the first register of element `lane` of `value`. A scalar is treated as a splat.
    fn get_lane_register(&mut self, value: Value, lane: u32) -> DecodeResult<RegIndex> {
        let (lanes, element) = get_lanes(self.type_of(value));
        Ok(self.get_register(value)? + lane % lanes * self.count_registers(element)?)
    }
}
