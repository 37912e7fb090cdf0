//! Translates a verified `mir` function to bytecode. Registers become locals.
//!
//! Once `isCFGStackified` is set, blocks and successors are ignored: only markers and depths determine control
//! flow. Before that, a block's last instruction that may throw unwinds to the block's first pad successor, an
//! exception that a pad does not catch follows `wasmEHFuncInfo`, and all others unwind to the caller.

use rewright_ir::mir::catch_clauses;
use rewright_ir::{
    Block, ControlFlowGraph, Dominators, Effects, Function, Inst, InstData, Module, Span, Sym, Type, Value,
    sym,
};
use rustc_hash::FxHashMap;

use super::code::{
    Builder, CallSite, Callee, Code, Construct, FunctionId, GlobalId, Handler, Op, Pad, Pc, StorageOp, TagId,
    Target,
};
use super::numeric::{self, IS_ZERO};
use super::values::get_constant_bits;

/// Assigns IDs and addresses to the symbols that code refers to.
pub trait Linker {
    fn get_address(&mut self, symbol: Sym) -> u64;
    fn get_function_id(&mut self, symbol: Sym) -> FunctionId;
    fn get_global_id(&mut self, symbol: Sym) -> GlobalId;
    fn get_tag_id(&mut self, symbol: Sym) -> TagId;
    fn may_throw(&self, callee: Sym) -> bool;
}

/// Translates `function`. `span` is its position in the text of the module.
pub fn translate_function(function: &Function, span: Span, linker: &mut dyn Linker) -> Code {
    let ty = infer_signature(function);
    let first_register = ty.signature().0.len() as u32;
    let out = Builder::new(function.name, ty, first_register as usize + function.locals.len(), span);
    let is_structured = function.attrs.has(sym!("isCFGStackified"));
    let mut translator = Translator {
        function,
        linker,
        builder: out,
        first_register,
        is_structured,
        is_exnref: function.insts().any(|inst| function[inst].opcode == sym!("TRY_TABLE")),
        pads: FxHashMap::default(),
        starts: FxHashMap::default(),
    };
    if !is_structured {
        translator.number_pads();
    }
    for (position, &block) in function.layout.iter().enumerate() {
        translator.builder.span = function.blocks[block].span.shifted(span.start);
        translator.starts.insert(block.as_u32(), translator.builder.next_pc());
        translator.translate_block(block, function.layout.get(position + 1).copied(), span.start);
    }
    translator.finish()
}

pub fn is_64_bit(module: &dyn Module) -> bool {
    module.context().get_property("pointer-bits").as_deref() == Some("64")
}

/// Returns the type of `function`. If it declares none, its `ARGUMENT` and `RETURN` instructions imply one.
fn infer_signature(function: &Function) -> Type {
    const MAX_PARAMETERS: usize = 1000;
    let (params, results) = function.ty.signature();
    let mut params = params.to_vec();
    let mut results = results.to_vec();
    for data in function.insts().map(|inst| &function[inst]) {
        match (data.def_operands(), data.main_operands()) {
            (&[def], &[number]) if data.opcode.as_str().starts_with("ARGUMENT_") => {
                if let Some(number) = as_immediate(number)
                    .map(|number| number as usize)
                    .filter(|&number| number < MAX_PARAMETERS)
                {
                    params.resize(params.len().max(number + 1), Type::I32);
                    params[number] = function.type_of(def);
                }
            }
            (_, values) if data.opcode == sym!("RETURN") && results.is_empty() => {
                results.extend(values.iter().map(|&value| function.type_of(value)))
            }
            _ => {}
        }
    }
    Type::function(&params, &results, false)
}

struct Translator<'a> {
    function: &'a Function,
    linker: &'a mut dyn Linker,
    builder: Builder,
    first_register: u32,
    is_structured: bool,
    /// Whether the function uses `TRY_TABLE`, so that catches are not clauses of a `TRY`.
    is_exnref: bool,
    /// Maps each block to the nearest pad that dominates it. A pad maps to itself.
    pads: FxHashMap<Block, usize>,
    /// The address of each block. Until all are known, a [`Target::At`] holds a block's index.
    starts: FxHashMap<u32, Pc>,
}

impl Translator<'_> {
    fn is_pad(&self, block: Block) -> bool {
        self.function.blocks[block].attrs.has(sym!("landing-pad"))
    }

    fn number_pads(&mut self) {
        let function = self.function;
        let pads: Vec<Block> = function.layout.iter().copied().filter(|&block| self.is_pad(block)).collect();
        self.pads.extend(pads.iter().copied().zip(0..));
        for &block in &pads {
            // A pad without a catch is a cleanup whose catch-all has not been inserted yet.
            let catch = function.insts_of(block).find(|&inst| function[inst].is(Effects::PAD));
            let tag = catch
                .and_then(|catch| as_symbol(*function[catch].main_operands().first()?))
                .map(|tag| self.linker.get_tag_id(tag));
            let outer = function.blocks[block].unwinds_to.and_then(|outer| self.pads.get(&outer).copied());
            self.builder.code.pads.push(Pad {
                tag,
                start: block.as_u32(),
                local: self.builder.code.locals,
                outer,
            });
            self.builder.code.locals += 1;
        }
        let dominators = Dominators::new(function, &ControlFlowGraph::new(function));
        let mut pending = pads;
        while let Some(block) = pending.pop() {
            let pad = self.pads[&block];
            let first = pending.len();
            pending.extend(dominators.children(block).iter().filter(|&&child| !self.is_pad(child)));
            self.pads.extend(pending[first..].iter().map(|&child| (child, pad)));
        }
    }

    fn translate_block(&mut self, block: Block, next: Option<Block>, offset: u32) {
        let function = self.function;
        let mut is_started = false;
        let mut invoke = None;
        for inst in function.insts_of(block).filter(|&inst| !is_no_op(&function[inst])) {
            let data = &function[inst];
            // Control enters a structured block only after the markers at its top.
            let is_entry = data.is(Effects::PAD)
                || data.opcode.as_str().starts_with("END_")
                || data.opcode == sym!("LOOP");
            if !(is_started || self.is_structured && is_entry) {
                self.builder.start_block();
                is_started = true;
            }
            is_started &= data.opcode != sym!("LOOP");
            self.builder.span = data.span.shifted(offset);
            if self.translate_instruction(inst, block).is_none() {
                self.builder.push(Op::Unsupported(Sym::new(&format!("`{}`", data.opcode))));
            }
            if data.is(Effects::THROWS) && data.callee().is_none_or(|callee| self.linker.may_throw(callee))
                || data.opcode == sym!("CLEANUPRET")
            {
                let throws = |op: &Op| matches!(op, Op::Call(_) | Op::Throw { .. } | Op::ThrowRef);
                invoke = self.builder.code.ops.iter().rposition(throws);
            }
            if data.is(Effects::BARRIER) && !self.is_structured {
                break;
            }
        }
        if !is_started {
            self.builder.start_block();
        }
        if !self.is_structured {
            let pad = function.successors(block).find(|&to| self.is_pad(to)).map(|pad| self.pads[&pad]);
            self.builder.code.invokes.extend(invoke.map(|invoke| invoke as Pc).zip(pad));
            if !function.successors(block).any(|to| Some(to) == next && !self.is_pad(to)) {
                self.builder.push(Op::Undefined("control falls off the end of a block"));
            }
        }
    }

    fn finish(mut self) -> Code {
        let returns_nothing = self.builder.code.ty.signature().1.is_empty();
        self.builder.push(if returns_nothing {
            Op::Return(0)
        } else {
            Op::Undefined("control falls off the end of the function")
        });
        let mut code = self.builder.code;
        let branches = code.ops.iter_mut().filter_map(|op| {
            if let Op::Branch(target) | Op::BranchIf(target) = op { Some(target) } else { None }
        });
        for target in branches.chain(code.tables.iter_mut().flat_map(|table| table.iter_mut())) {
            if let Target::At(block) = target {
                *block = self.starts[block];
            }
        }
        for pad in &mut code.pads {
            pad.start = self.starts[&pad.start];
        }
        code
    }

    /// Returns `None` if `inst` is not supported.
    fn translate_instruction(&mut self, inst: Inst, block: Block) -> Option<()> {
        let data = &self.function[inst];
        let opcode = data.opcode.as_str();
        match (opcode, data.main_operands()) {
            ("BLOCK" | "LOOP" | "TRY" | "IF" | "ELSE" | "DELEGATE" | "TRY_TABLE", _) => {
                self.translate_marker(data)?
            }
            _ if opcode.starts_with("END_")
                || data.is(Effects::PAD) && self.is_structured && !self.is_exnref =>
            {
                self.translate_marker(data)?
            }
            _ if data.is(Effects::PAD) => {
                if self.is_structured {
                    self.builder.push(Op::Caught);
                } else {
                    self.push_caught_exception(Value::Block(block), block);
                }
                let exception = self.builder.get_scratch_local();
                let takes_reference = opcode.ends_with("_REF");
                self.builder.push(Op::Tee(exception));
                self.builder.push(Op::Unpack(u32::from(data.defs).checked_sub(takes_reference.into())?));
                if takes_reference {
                    self.builder.push(Op::Get(exception));
                }
            }
            ("THROW_REF", exception) => {
                self.push_operands(exception)?;
                self.builder.push(Op::ThrowRef);
            }
            ("BR" | "CATCHRET", &[to, ..]) => self.builder.push(Op::Branch(self.get_target(to)?)),
            ("BR_IF" | "BR_UNLESS", &[to, condition]) => {
                self.push_operands(&[condition])?;
                if opcode == "BR_UNLESS" {
                    self.builder.push(Op::Unary(IS_ZERO));
                }
                self.builder.push(Op::BranchIf(self.get_target(to)?));
            }
            ("BR_TABLE_I32" | "BR_TABLE_I64", [index, targets @ ..]) => {
                self.push_operands(&[*index])?;
                self.builder
                    .push_branch_table(targets.iter().map(|&to| self.get_target(to)).collect::<Option<_>>()?);
            }
            ("RETHROW", &[depth]) if self.is_structured => {
                self.builder.push(Op::Rethrow(as_immediate(depth)? as u32))
            }
            ("RETHROW" | "CLEANUPRET", from) => {
                self.push_caught_exception(from.first().copied().unwrap_or(Value::Block(block)), block);
                self.builder.push(Op::ThrowRef);
            }
            ("THROW", [tag, values @ ..]) => {
                self.push_operands(values)?;
                self.builder.push(Op::Throw {
                    tag: self.linker.get_tag_id(as_symbol(*tag)?),
                    values: values.len() as u32,
                });
            }
            ("RETURN" | "FALLTHROUGH_RETURN", values) => {
                self.push_operands(values)?;
                self.builder.push(Op::Return(values.len() as u32));
            }
            ("UNREACHABLE" | "DEBUG_UNREACHABLE", _) => self.builder.push(Op::Trap),
            ("CALL" | "RET_CALL", [callee, arguments @ ..]) => {
                let callee = Callee::Direct(self.linker.get_function_id(as_symbol(*callee)?));
                self.translate_call(data, callee, arguments, &[])?;
            }
            ("CALL_INDIRECT" | "RET_CALL_INDIRECT", [_, _, arguments @ .., pointer]) => {
                self.translate_call(data, Callee::Pointer, arguments, &[*pointer])?
            }
            _ => self.translate_computation(data)?,
        }
        for &def in data.def_operands().iter().rev() {
            self.builder.push(Op::Set(self.get_local(def)?));
        }
        Some(())
    }

    fn translate_marker(&mut self, data: &InstData) -> Option<()> {
        let first = data.main_operands().first().copied();
        match data.opcode.as_str() {
            _ if !self.is_structured || data.effects == Effects::ANYTHING => return None,
            opcode @ ("BLOCK" | "LOOP" | "TRY") => {
                self.builder.begin_construct(
                    Op::Enter,
                    Construct { is_loop: opcode == "LOOP", ..Construct::default() },
                );
            }
            "TRY_TABLE" => {
                let mut handlers = Vec::new();
                for clause in catch_clauses(data)? {
                    let tag = clause.tag.and_then(as_symbol).map(|tag| self.linker.get_tag_id(tag));
                    let target = self.get_target(clause.target)?;
                    handlers.push(Handler { tag, target, takes_values: false, takes_reference: false });
                }
                self.builder.begin_construct(Op::Enter, Construct { handlers, ..Construct::default() });
            }
            "IF" => {
                let condition = self.push_operands(&data.main_operands()[1..]);
                self.builder.begin_construct(Op::If, Construct::default());
                return condition;
            }
            "END_FUNCTION" => {}
            "DELEGATE" => self.builder.end_construct(first.and_then(as_immediate).map(|depth| depth as u32)),
            opcode if opcode.starts_with("END_") => self.builder.end_construct(None),
            opcode => {
                let tag = first.and_then(as_symbol).map(|tag| self.linker.get_tag_id(tag));
                let (construct, start) = self.builder.next_arm();
                if opcode == "ELSE" {
                    construct.else_start = Some(start);
                } else {
                    construct.handlers.push(Handler {
                        tag,
                        target: Target::At(start),
                        takes_values: false,
                        takes_reference: true,
                    });
                    self.builder.push(Op::Unpack(data.defs.into()));
                }
            }
        }
        Some(())
    }

    /// Pushes a reference to the exception that `pad` has caught. If `pad` is a number, the innermost pad of
    /// `block` is used.
    fn push_caught_exception(&mut self, pad: Value, block: Block) {
        let pad = self.pads.get(&if let Value::Block(pad) = pad { pad } else { block });
        self.builder.push(
            pad.map_or(Op::Undefined("there is no exception here, outside every pad"), |&pad| {
                Op::Get(self.builder.code.pads[pad].local)
            }),
        );
    }

    fn translate_call(
        &mut self,
        data: &InstData,
        callee: Callee,
        arguments: &[Value],
        pointer: &[Value],
    ) -> Option<()> {
        self.push_operands(arguments)?;
        self.push_operands(pointer)?;
        let types =
            |values: &[Value]| values.iter().map(|&value| self.function.type_of(value)).collect::<Vec<_>>();
        let is_tail = data.is(Effects::BARRIER);
        let results =
            if is_tail { self.builder.code.ty.signature().1.to_vec() } else { types(data.def_operands()) };
        self.builder.push_call(CallSite {
            callee,
            ty: Type::function(&types(arguments), &results, false),
            is_tail,
        });
        Some(())
    }

    fn translate_computation(&mut self, data: &InstData) -> Option<()> {
        let opcode = data.opcode.as_str();
        let (family, class) =
            opcode.trim_end_matches("_A32").trim_end_matches("_A64").rsplit_once('_').unwrap_or((opcode, ""));
        if data.effects == Effects::ANYTHING || class == "V128" || class.starts_with('v') {
            return None;
        }
        let (inputs, op): (&[Value], _) = match (family, data.main_operands()) {
            ("ARGUMENT", &[number]) => (
                &[],
                Op::Get(as_immediate(number).filter(|&number| number < self.first_register.into())? as u32),
            ),
            ("CONST", &[value]) => {
                let bits = self.get_constant_bits(value)?;
                (&[], Op::Const(if class == "I32" { bits & u64::from(u32::MAX) } else { bits }))
            }
            ("IMPLICIT" | "REF_NULL", _) => (&[], Op::Const(0)),
            ("COPY", source) => return self.push_operands(source),
            ("TEE", &[source]) => return self.push_operands(&[source, source]),
            ("DROP", source) => (source, Op::Drop),
            ("SELECT", inputs) => (inputs, Op::Select),
            ("REF_IS_NULL", source) => (source, Op::Unary(IS_ZERO)),
            ("GLOBAL_GET", &[global]) => (&[], Op::GlobalGet(self.linker.get_global_id(as_symbol(global)?))),
            ("GLOBAL_SET", [global, value @ ..]) => {
                (value, Op::GlobalSet(self.linker.get_global_id(as_symbol(*global)?)))
            }
            ("MEMORY", [_, _, inputs @ ..]) if class == "COPY" => {
                (inputs, Op::Storage(StorageOp::MemoryCopy { to: 0, from: 0 }))
            }
            ("MEMORY", [_, inputs @ ..]) if class == "FILL" => {
                (inputs, Op::Storage(StorageOp::MemoryFill(0)))
            }
            ("MEMORY", [_, inputs @ ..]) if class == "GROW" => {
                (inputs, Op::Storage(StorageOp::MemoryGrow(0)))
            }
            ("MEMORY", _) if class == "SIZE" => (&[], Op::Storage(StorageOp::MemorySize(0))),
            (_, inputs) => match (to_wat_opcode(family, class), inputs) {
                (name, _) if let Some(apply) = numeric::find_binary_op(&name) => (inputs, Op::Binary(apply)),
                (name, _) if let Some(apply) = numeric::find_unary_op(&name) => (inputs, Op::Unary(apply)),
                (name, [_, offset, inputs @ ..]) => (
                    inputs,
                    Op::Access {
                        access: numeric::parse_access(&name)?,
                        memory: 0,
                        offset: self.get_constant_bits(*offset)?,
                    },
                ),
                _ => return None,
            },
        };
        self.push_operands(inputs)?;
        self.builder.push(op);
        Some(())
    }

    fn push_operands(&mut self, operands: &[Value]) -> Option<()> {
        for &operand in operands {
            self.builder.push(Op::Get(self.get_local(operand)?));
        }
        Some(())
    }

    fn get_local(&self, operand: Value) -> Option<u32> {
        if let Value::Local(local) = operand { Some(self.first_register + local.as_u32()) } else { None }
    }

    fn get_target(&self, operand: Value) -> Option<Target> {
        match operand {
            Value::Block(block) if !self.is_structured => Some(Target::At(block.as_u32())),
            _ if !self.is_structured => None,
            _ => {
                let depth = as_immediate(operand)? as u32;
                // A branch out of the function has no operands, so it cannot return results.
                (depth < self.builder.nesting_depth() || self.builder.code.ty.signature().1.is_empty())
                    .then_some(Target::Depth(depth))
            }
        }
    }

    /// Returns the bits of an integer, a float such as `double 1.0`, or an address such as `@g + 4`.
    fn get_constant_bits(&mut self, operand: Value) -> Option<u64> {
        let Value::Word(word) = operand else {
            return as_immediate(operand).or_else(|| Some(self.linker.get_address(as_symbol(operand)?)));
        };
        let word = without_target_flags(word.as_str());
        let read = |dialect: &str, text: &str| rewright_ir::find_dialect(dialect)?.parse_literal(text).ok();
        if word.starts_with(['@', '&']) {
            let (name, offset) = match word.rsplitn(3, ' ').collect::<Vec<_>>()[..] {
                [offset, sign @ ("+" | "-"), name] => (name, format!("{sign}{offset}").parse().ok()?),
                _ => (word, 0),
            };
            return Some(self.linker.get_address(as_symbol(read("mir", name)?)?).wrapping_add_signed(offset));
        }
        match read("llvm", word)? {
            Value::Const(constant) => get_constant_bits(constant),
            _ => None,
        }
    }
}

/// Returns the text-format name of an opcode such as `LT_S_I32` or `I64_TRUNC_U_SAT_F32`.
fn to_wat_opcode(family: &str, class: &str) -> String {
    let family = family.to_lowercase();
    let class = class.to_lowercase();
    match family.split('_').collect::<Vec<_>>()[..] {
        ["fp", "to", sign, to] => format!("{to}.trunc_sat_{class}_{}", &sign[..1]),
        [to @ ("i32" | "i64"), "trunc", sign, "sat"] => format!("{to}.trunc_sat_{class}_{sign}"),
        [to @ ("i32" | "i64" | "f32" | "f64"), ref rest @ ..] => match rest {
            [op, sign] if to == class => format!("{to}.{op}_{sign}"),
            [op, sign] => format!("{to}.{op}_{class}_{sign}"),
            _ => format!("{to}.{}_{class}", rest.concat()),
        },
        ["atomic", sized, "u", update] => format!("{class}.atomic.{sized}.{update}_u"),
        ["atomic", "rmw", update] => format!("{class}.atomic.rmw.{update}"),
        ["atomic", ref rest @ ..] => format!("{class}.atomic.{}", rest.join("_")),
        _ => format!("{class}.{family}"),
    }
}

fn is_no_op(data: &InstData) -> bool {
    data.is(Effects::DEBUG)
        || matches!(data.opcode.as_str(), "EH_LABEL" | "NOP" | "COMPILER_FENCE" | "ATOMIC_FENCE" | "FAKE_USE")
}

fn without_target_flags(word: &str) -> &str {
    word.strip_prefix("target-flags(").and_then(|rest| rest.split_once(") ")).map_or(word, |(_, rest)| rest)
}

fn as_immediate(operand: Value) -> Option<u64> {
    if let Value::Const(constant) = operand { get_constant_bits(constant) } else { None }
}

/// Returns the symbol that `operand` refers to. A word such as `target-flags(wasm-got) @g` is a distinct symbol.
fn as_symbol(operand: Value) -> Option<Sym> {
    match operand {
        Value::Const(constant) => constant.as_global(),
        Value::Word(word) => Some(word),
        _ => None,
    }
}
