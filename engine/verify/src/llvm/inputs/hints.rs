//! Collects from a function's code the constants and other hints that guide input generation.

use rewright_interp::body::read_verified_function;
use rewright_interp::llvm::{Program, Tag};
use rewright_ir::arith::{Format, Scalar};
use rewright_ir::llvm::semantics::{Attribute, Intrinsic, Opcode};
use rewright_ir::{Const, ConstKind, Function, Slot, Sym, SymbolKind, Value};
use rustc_hash::FxHashMap;

use crate::llvm::changes;
use crate::llvm::globals::{GlobalInfo, Visibility};
use crate::llvm::references::{References, find_reachable, is_exported, read_function};
use crate::{Error, Side};

/// The maximum number of a function's callees that are scanned too.
const MAX_SCANNED_CALLEES: usize = 8;
const MAX_STATE_MUTATORS: usize = 16;

#[derive(Default)]
pub(crate) struct InputHints {
    pub constants: Vec<u64>,
    /// The floating-point constants, each as the bits of a `double`.
    pub floats: Vec<u64>,
    /// The variables that the function uses and that a pointer from the environment may point to.
    pub globals: Vec<Tag>,
    /// The functions that may modify the module's state before the entry function is called.
    pub state_mutators: Vec<Sym>,
    /// The greatest constant length that the function passes to a memory intrinsic.
    pub max_copy_length: u64,
    pub exception_types: Vec<Tag>,
    /// Whether a `longjmp` may pass through the function.
    pub may_jump: bool,
    /// The total size of the static allocas of the functions that it reaches in BEFORE. Inlining may move
    /// these to a frame that a run enters without calling their function.
    pub callee_alloca_bytes: u64,
}

impl InputHints {
    /// `alloca_bytes` caches the total size of each function's static allocas.
    pub fn collect(
        programs: &[Program; 2],
        globals: &[GlobalInfo],
        references: &References,
        alloca_bytes: &mut FxHashMap<Sym, u64>,
        entry: Sym,
    ) -> Result<InputHints, Error> {
        let image = &programs[0].image;
        let is_jump = |name: &str| ["setjmp", "Setjmp", "longjmp"].iter().any(|end| name.ends_with(end));
        let may_jump = image.globals.iter().any(|global| is_jump(global.name.as_str()));
        let mut hints = InputHints {
            may_jump,
            state_mutators: references.find_state_mutators(&programs[0], entry),
            ..InputHints::default()
        };
        hints.state_mutators.retain(|&mutator| {
            is_exported(&programs[1], mutator) && changes::compare_interfaces(programs, mutator).is_none()
        });
        hints.state_mutators.truncate(MAX_STATE_MUTATORS);
        let roots =
            hints.state_mutators.iter().chain([&entry]).flat_map(|&name| references.get_uses(name)).copied();
        for name in find_reachable(roots, |name| references.get_uses(name)) {
            let bytes = *alloca_bytes.entry(name).or_insert_with(|| count_alloca_bytes(&programs[0], name));
            hints.callee_alloca_bytes = hints.callee_alloca_bytes.saturating_add(bytes);
        }
        let used = references.get_uses(entry);
        for &name in used
            .iter()
            .chain(used.iter().take(MAX_SCANNED_CALLEES).flat_map(|&callee| references.get_uses(callee)))
        {
            let symbol = programs[0].module.symbol(name).filter(|symbol| symbol.kind == SymbolKind::Variable);
            let is_writable = symbol.is_some_and(|symbol| !symbol.attrs.has(Attribute::Constant));
            if is_writable
                && let Some(tag) = image.find_tag(name)
                && globals[tag as usize].visibility == Visibility::Public
            {
                hints.globals.push(tag);
            }
        }
        for (program, side) in programs.iter().zip([Side::Before, Side::After]) {
            let callees = used.iter().filter_map(|name| program.bodies.get(name));
            for &body in program.bodies.get(&entry).into_iter().chain(callees.take(MAX_SCANNED_CALLEES)) {
                let function = read_verified_function(program.module, body)
                    .map_err(|error| Error::Invalid(side, error))?;
                hints.scan_function(&function, program);
            }
        }
        hints.constants.sort_unstable();
        hints.constants.dedup();
        hints.floats.sort_unstable();
        hints.floats.dedup();
        hints.exception_types.sort_unstable();
        hints.exception_types.dedup();
        Ok(hints)
    }

    fn scan_function(&mut self, function: &Function, program: &Program) {
        let all = function.insts().map(|inst| &function[inst]);
        for data in all.filter(|data| data.opcode != Opcode::GetElementPtr) {
            let is_catch = matches!(Opcode::of(data), Some(Opcode::LandingPad | Opcode::CatchPad))
                || data.callee().is_some_and(|name| name.as_str().contains("typeid"));
            if Intrinsic::of(data).is_some_and(Intrinsic::is_memory_intrinsic)
                && let Some(Value::Const(length)) = data.operands.get(3)
            {
                self.max_copy_length = self.max_copy_length.max(length.as_i128().unwrap_or(0) as u64);
            }
            if data.attrs.has(Attribute::MdRange)
                && let Some(bounds) =
                    program.get_value_constraints(data.attrs, Slot::Result, data.ty, false).bounds
            {
                // Small integers are generated without hints.
                let ends = bounds.ranges.iter().flatten().flat_map(|&(low, high)| [low, high]);
                self.constants.extend(ends.map(|end| end as u64).filter(|&end| end > 2));
            }
            for operand in data.operands.iter().skip(usize::from(data.callee().is_some())) {
                let Value::Const(constant) = *operand else { continue };
                self.record_constant(constant);
                if is_catch {
                    self.exception_types
                        .extend(constant.as_global().and_then(|name| program.image.find_tag(name)));
                }
            }
        }
    }

    fn record_constant(&mut self, constant: Const) {
        match (constant.kind(), Scalar::of(constant.ty())) {
            (&ConstKind::Float(bits), Some(Scalar::Float(format))) => {
                self.constants.push(bits as u64);
                self.floats.push(format.convert(bits, Format::Double) as u64);
            }
            (&ConstKind::Splat(lane), _) => self.record_constant(lane),
            (ConstKind::Aggregate(parts), _) => {
                for &part in parts.iter().take(16) {
                    self.record_constant(part);
                }
            }
            _ => {
                let limbs =
                    constant.as_i128().into_iter().flat_map(|value| [value as u64, (value >> 64) as u64]);
                self.constants.extend(limbs.take(if constant.ty().bits() > Some(64) { 2 } else { 1 }));
            }
        }
    }
}

/// Returns the total size of the `alloca`s with a constant size in the entry block of the function `name`.
fn count_alloca_bytes(program: &Program, name: Sym) -> u64 {
    let Some(function) = read_function(program, name) else { return 0 };
    let instructions = function.insts_of(function.layout[0]).map(|inst| &function[inst]);
    let sizes = instructions.filter(|data| data.opcode == Opcode::Alloca).filter_map(|data| {
        let count = match data.operands.first() {
            None => 1,
            Some(Value::Const(count)) => u64::try_from(count.as_i128()?).ok()?,
            Some(_) => return None,
        };
        program.shapes.get_layout(data.aux).ok()?.size.checked_mul(count)
    });
    sizes.fold(0, u64::saturating_add)
}
