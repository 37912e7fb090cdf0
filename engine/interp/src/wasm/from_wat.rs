//! Translates a verified `wat` function to bytecode.

use rewright_ir::wat::Space;
use rewright_ir::{AttrValue, Effects, Function, Inst, InstData, Slot, Span, Sym, Symbols, Type, Value, sym};
use rustc_hash::FxHashMap;

use super::code::{Builder, CallSite, Callee, Code, Construct, Handler, Op, StorageOp, Target};
use super::instance::Instance;
use super::numeric;
use super::types::{TypeId, Types};
use super::values::get_constant_bits;

/// Translates `function`. `span` is its position in the text of the module.
pub(super) fn translate_function(
    function: &Function,
    span: Span,
    instance: &Instance,
    types: &mut Types,
) -> Code {
    let out = Builder::new(function.name, function.ty, function.locals.len(), span);
    let mut translator = Translator { builder: out, instance, types, levels: FxHashMap::default() };
    translator.builder.span = Span { end: span.start + "(func".len() as u32, ..span };
    translator.builder.start_block();
    for inst in function.insts() {
        let data = &function[inst];
        translator.builder.span = data.span.shifted(span.start);
        translator.builder.code.has_effects |=
            data.is(Effects::WRITES) && !data.opcode.as_str().starts_with("local.");
        if translator.translate_control(inst, data).is_none() {
            let op = translator
                .translate_simple_op(data)
                .unwrap_or_else(|| Op::Unsupported(Sym::new(&format!("`{}`", data.opcode))));
            translator.builder.push(op);
        }
    }
    translator.builder.span = Span { start: span.end - 1, ..span };
    translator.builder.push(Op::Return(function.ty.signature().1.len() as u32));
    translator.builder.code
}

struct Translator<'a> {
    builder: Builder,
    instance: &'a Instance,
    types: &'a mut Types,
    /// Maps each instruction that opens a construct to its nesting depth.
    levels: FxHashMap<Inst, u32>,
}

impl Translator<'_> {
    /// Translates a control instruction. Returns `None` for an instruction that is one simple operation.
    fn translate_control(&mut self, inst: Inst, data: &InstData) -> Option<()> {
        let opcode = data.opcode.as_str();
        let first = data.operands.first().copied();
        match opcode {
            "block" | "loop" | "if" | "try" | "try_table" => {
                self.begin_construct(inst, data);
                if !matches!(opcode, "if" | "loop") {
                    return Some(());
                }
            }
            "else" | "finally" | "catch" | "catch_all" => {
                let tag = first.and_then(|tag| self.get_symbol_id(tag));
                let (construct, start) = self.builder.next_arm();
                match opcode {
                    "else" => construct.else_start = Some(start),
                    "finally" => construct.finally = Some(start),
                    _ => construct.handlers.push(Handler {
                        tag,
                        target: Target::At(start),
                        takes_values: tag.is_some(),
                        takes_reference: false,
                    }),
                }
            }
            "end" => self.builder.end_construct(None),
            "delegate" => self.builder.end_construct(Some(self.get_label_depth(first?) - 1)),
            "br_if" => self.builder.push(Op::BranchIf(Target::Depth(self.get_label_depth(first?)))),
            "br_on_null" | "br_on_non_null" => {
                let branch = Op::BranchIf(Target::Depth(self.get_label_depth(first?)));
                let reference = self.builder.get_scratch_local();
                let ops = if opcode == "br_on_null" {
                    [Op::Tee(reference), Op::Unary(numeric::IS_ZERO), branch, Op::Get(reference)]
                } else {
                    [Op::Tee(reference), Op::Get(reference), branch, Op::Drop]
                };
                for op in ops {
                    self.builder.push(op);
                }
            }
            "br_table" => {
                self.builder.push_branch_table(
                    data.operands.iter().map(|&label| Target::Depth(self.get_label_depth(label))).collect(),
                );
                return Some(());
            }
            _ if let form @ ("call" | "call_indirect" | "call_ref") =
                opcode.trim_start_matches("return_") =>
            {
                return self.translate_call(data, form, form != opcode);
            }
            "nop" | "atomic.fence" => return Some(()),
            _ => return None,
        }
        self.builder.start_block();
        Some(())
    }

    fn begin_construct(&mut self, inst: Inst, data: &InstData) {
        let (params, results) = data.aux.signature();
        let clauses = data.operands.chunk_by(|_, next| !matches!(next, Value::Word(_)));
        let construct = Construct {
            is_loop: data.opcode == sym!("loop"),
            params: params.len() as u32,
            results: results.len() as u32,
            handlers: clauses.filter_map(|clause| self.translate_catch_clause(clause)).collect(),
            ..Construct::default()
        };
        self.levels.insert(inst, self.builder.nesting_depth());
        self.builder.begin_construct(if data.opcode == sym!("if") { Op::If } else { Op::Enter }, construct);
    }

    /// `form` is the opcode without `return_`.
    fn translate_call(&mut self, data: &InstData, form: &str, is_tail: bool) -> Option<()> {
        let (params, results) = data.aux.signature();
        let first = data.operands.first().copied();
        let without_pointer = || Type::function(&params[..params.len() - 1], results, false);
        let (callee, ty) = match form {
            "call" => (Callee::Direct(self.get_symbol_id(first?)?), data.aux),
            "call_ref" => (Callee::Pointer, without_pointer()),
            _ => (
                Callee::Table(
                    self.get_storage_id(Space::Table, first)?,
                    self.get_callee_type(data, without_pointer()),
                ),
                without_pointer(),
            ),
        };
        self.builder.push_call(CallSite { callee, ty, is_tail });
        Some(())
    }

    /// Returns the type that the indirect `call` names, or else the type of `signature`.
    fn get_callee_type(&mut self, call: &InstData, signature: Type) -> TypeId {
        let instance = self.instance;
        let named = |name: &str| {
            instance.types.get(instance.module.resolve_index(Space::Type, name)? as usize).copied()
        };
        match call.attrs.get(Slot::Whole, sym!("type")) {
            Some(AttrValue::Word(name)) if let Some(id) = named(name.as_str()) => id,
            _ => self.types.intern_signature(signature, named),
        }
    }

    fn translate_catch_clause(&self, clause: &[Value]) -> Option<Handler> {
        let [Value::Word(keyword), tag @ .., label] = clause else { return None };
        let tag = tag.first().and_then(|&tag| self.get_symbol_id(tag));
        let target = Target::Depth(self.get_label_depth(*label));
        Some(Handler {
            tag,
            target,
            takes_values: tag.is_some(),
            takes_reference: keyword.as_str().ends_with("_ref"),
        })
    }

    fn translate_simple_op(&self, data: &InstData) -> Option<Op> {
        let opcode = data.opcode.as_str();
        let first = data.operands.first().copied();
        let second = data.operands.get(1).copied();
        Some(match (opcode, first) {
            ("local.get", Some(Value::Local(local))) => Op::Get(local.as_u32()),
            ("local.set", Some(Value::Local(local))) => Op::Set(local.as_u32()),
            ("local.tee", Some(Value::Local(local))) => Op::Tee(local.as_u32()),
            ("i32.const" | "i64.const" | "f32.const" | "f64.const", Some(Value::Const(constant))) => {
                Op::Const(get_constant_bits(constant)?)
            }
            ("global.get", Some(global)) => Op::GlobalGet(self.get_symbol_id(global)?),
            ("global.set", Some(global)) => Op::GlobalSet(self.get_symbol_id(global)?),
            ("ref.func", Some(function)) => Op::Const(u64::from(self.get_symbol_id(function)?) + 1),
            ("ref.null", _) => Op::Const(0),
            ("br", Some(label)) => Op::Branch(Target::Depth(self.get_label_depth(label))),
            ("rethrow", Some(label)) => Op::Rethrow(self.get_label_depth(label)),
            ("throw", Some(tag @ Value::Const(name))) => {
                let values = self.instance.module.symbol(name.as_global()?)?.ty.signature().0.len() as u32;
                Op::Throw { tag: self.get_symbol_id(tag)?, values }
            }
            ("throw_ref", _) => Op::ThrowRef,
            ("return", _) => Op::Return(self.builder.code.ty.signature().1.len() as u32),
            ("unreachable", _) => Op::Trap,
            ("drop", _) => Op::Drop,
            ("select", _) => Op::Select,
            _ if let Some(apply) = numeric::find_binary_op(opcode) => Op::Binary(apply),
            _ if let Some(apply) = numeric::find_unary_op(opcode) => Op::Unary(apply),
            _ if let Some(access) = numeric::parse_access(opcode) => {
                let offset = match data.attrs.get(Slot::Whole, sym!("offset")) {
                    Some(AttrValue::Int(offset)) => offset,
                    _ => 0,
                };
                Op::Access { access, memory: self.get_storage_id(Space::Memory, first)?, offset }
            }
            _ => Op::Storage(self.translate_storage_op(opcode, first, second)?),
        })
    }

    fn translate_storage_op(
        &self,
        opcode: &str,
        first: Option<Value>,
        second: Option<Value>,
    ) -> Option<StorageOp> {
        let memory = |index| self.get_storage_id(Space::Memory, index);
        let table = |index| self.get_storage_id(Space::Table, index);
        // An `init` may leave out its first index.
        let filled = second.and(first);
        let segment = second.or(first);
        Some(match opcode {
            "memory.size" => StorageOp::MemorySize(memory(first)?),
            "memory.grow" => StorageOp::MemoryGrow(memory(first)?),
            "memory.fill" => StorageOp::MemoryFill(memory(first)?),
            "memory.copy" => StorageOp::MemoryCopy { to: memory(first)?, from: memory(second)? },
            "memory.init" => StorageOp::MemoryInit {
                to: memory(filled)?,
                segment: self.get_storage_id(Space::Data, segment)?,
            },
            "data.drop" => StorageOp::DataDrop(self.get_storage_id(Space::Data, first)?),
            "table.get" => StorageOp::TableGet(table(first)?),
            "table.set" => StorageOp::TableSet(table(first)?),
            "table.size" => StorageOp::TableSize(table(first)?),
            "table.grow" => StorageOp::TableGrow(table(first)?),
            "table.fill" => StorageOp::TableFill(table(first)?),
            "table.copy" => StorageOp::TableCopy { to: table(first)?, from: table(second)? },
            "table.init" => StorageOp::TableInit {
                to: table(filled)?,
                segment: self.get_storage_id(Space::Elem, segment)?,
            },
            "elem.drop" => StorageOp::ElemDrop(self.get_storage_id(Space::Elem, first)?),
            _ => return None,
        })
    }

    fn get_label_depth(&self, label: Value) -> u32 {
        match label {
            Value::Inst(opener) => self.builder.nesting_depth() - 1 - self.levels[&opener],
            _ => self.builder.nesting_depth(),
        }
    }

    fn get_symbol_id(&self, operand: Value) -> Option<u32> {
        let Value::Const(constant) = operand else { return None };
        let (space, index) = self.instance.module.locate_symbol(constant.as_global()?)?;
        self.instance.get_id(space, index)
    }

    /// Returns the ID of the item of `space` that `operand` names, or of the first one without an operand.
    fn get_storage_id(&self, space: Space, operand: Option<Value>) -> Option<u32> {
        match operand {
            Some(Value::Word(word)) => {
                self.instance.get_id(space, self.instance.module.resolve_index(space, word.as_str())?)
            }
            _ => self.instance.get_id(space, 0),
        }
    }
}
