//! The reference graph of a module's symbols.

use rewright_interp::body::read_verified_function;
use rewright_interp::llvm::Program;
use rewright_ir::llvm::semantics::{Attribute, IntrinsicGlobal, Opcode, is_reserved_name};
use rewright_ir::{Const, ConstKind, Function, Sym, SymbolKind, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::globals::is_local;

#[derive(Default)]
pub(crate) struct References {
    uses: FxHashMap<Sym, Vec<Sym>>,
    users: FxHashMap<Sym, Vec<Sym>>,
}

impl References {
    pub fn from_program(program: &Program) -> References {
        let mut references = References::default();
        for name in program.module.symbol_names() {
            let mut used = Vec::new();
            if let Some(body) = program.bodies.get(&name) {
                used = program
                    .module
                    .context()
                    .dialect()
                    .scan_references(&program.module.text()[body.span.range()]);
                // The first occurrence is in the function's own header.
                if let Some(header_index) = used.iter().position(|&other| other == name) {
                    used.remove(header_index);
                }
            } else if let Some(value) = program.module.symbol(name).and_then(|symbol| symbol.value) {
                collect_globals(value, &mut used);
            }
            let mut seen = FxHashSet::default();
            used.retain(|&other| seen.insert(other));
            for &other in &used {
                references.users.entry(other).or_default().push(name);
            }
            references.uses.insert(name, used);
        }
        references
    }

    pub fn get_uses(&self, name: Sym) -> &[Sym] {
        self.uses.get(&name).map_or(&[], Vec::as_slice)
    }

    pub fn get_users(&self, name: Sym) -> &[Sym] {
        self.users.get(&name).map_or(&[], Vec::as_slice)
    }

    /// Returns the exported functions that reach a mutable internal variable which `entry` also reaches.
    pub fn find_state_mutators(&self, program: &Program, entry: Sym) -> Vec<Sym> {
        let is_state = |name: &Sym| {
            !program.bodies.contains_key(name)
                && program.module.symbol(*name).is_some_and(|symbol| {
                    symbol.kind == SymbolKind::Variable
                        && is_local(&symbol)
                        && !symbol.attrs.has(Attribute::Constant)
                })
        };
        let state = find_reachable([entry], |name| self.get_uses(name)).into_iter().filter(is_state);
        let mut mutators = find_reachable(state, |name| self.get_users(name));
        mutators.retain(|&name| {
            program.bodies.contains_key(&name)
                && is_exported(program, name)
                && Some(name) != program.find_main()
        });
        mutators
    }

    /// Returns whether the function `name` may be called indirectly, except as a global constructor or
    /// destructor.
    pub fn is_address_taken(&self, program: &Program, name: Sym) -> bool {
        self.get_users(name).iter().any(|&user| match read_function(program, user) {
            Some(function) => function.insts().any(|inst| {
                let data = &function[inst];
                let mut named = Vec::new();
                for operand in data.operands.iter().skip(usize::from(data.callee().is_some())) {
                    if let Value::Const(constant) = *operand {
                        collect_globals(constant, &mut named);
                    }
                }
                named.contains(&name)
            }),
            None => user != IntrinsicGlobal::GlobalCtors && user != IntrinsicGlobal::GlobalDtors,
        })
    }

    /// Returns whether, for each parameter of `name`, some caller passes a value that comes from the
    /// environment.
    pub fn has_unconstrained_arguments(&self, program: &Program, name: Sym) -> bool {
        let count = program.module.symbol(name).map_or(0, |symbol| symbol.ty.signature().0.len());
        let mut is_unconstrained = vec![false; count];
        let mut is_called = false;
        for function in self
            .get_users(name)
            .iter()
            .filter(|&&user| user != name)
            .take(8)
            .filter_map(|&user| read_function(program, user))
        {
            let is_unknown = |value: Value| match value {
                Value::Param(_) => is_exported(program, function.name),
                Value::Inst(inst) => {
                    function[inst].opcode == Opcode::Load
                        || function[inst].callee().is_some_and(|callee| {
                            !program.bodies.contains_key(&callee) && !is_reserved_name(callee)
                        })
                }
                _ => false,
            };
            for call in
                function.insts().map(|inst| &function[inst]).filter(|data| data.callee() == Some(name))
            {
                is_called = true;
                for (is_unconstrained, &argument) in
                    is_unconstrained.iter_mut().zip(&call.main_operands()[1..])
                {
                    *is_unconstrained |= is_unknown(argument);
                }
            }
        }
        // A pass that has propagated a function's result to its callers makes the function return poison.
        let returns_undefined = |function: Function| {
            let returns =
                function.insts().map(|inst| &function[inst]).filter(|data| data.opcode == Opcode::Ret);
            returns.filter_map(|data| data.operands.first()).any(|result| match result {
                Value::Const(value) => matches!(value.kind(), ConstKind::Poison | ConstKind::Undef),
                _ => false,
            })
        };
        is_called
            && is_unconstrained.iter().all(|&is_unconstrained| is_unconstrained)
            && !read_function(program, name).is_some_and(returns_undefined)
    }
}

pub(crate) fn is_exported(program: &Program, name: Sym) -> bool {
    program.module.symbol(name).is_some_and(|symbol| symbol.defined && !is_local(&symbol))
}

/// Returns `None` if `name` has no body or an invalid one. An invalid body is reported when it is run.
pub(crate) fn read_function(program: &Program, name: Sym) -> Option<Function> {
    read_verified_function(program.module, *program.bodies.get(&name)?).ok()
}

/// Returns the symbols that are reachable from `start`, in breadth-first order.
pub(crate) fn find_reachable<'a>(
    start: impl IntoIterator<Item = Sym>,
    next: impl Fn(Sym) -> &'a [Sym],
) -> Vec<Sym> {
    let mut seen = FxHashSet::default();
    let mut all: Vec<Sym> = start.into_iter().filter(|&name| seen.insert(name)).collect();
    let mut done = 0;
    while let Some(&name) = all.get(done) {
        all.extend(next(name).iter().filter(|&&other| seen.insert(other)));
        done += 1;
    }
    all
}

pub(crate) fn collect_globals(constant: Const, names: &mut Vec<Sym>) {
    match constant.kind() {
        &ConstKind::Global(name) => names.push(name),
        &ConstKind::Splat(part) => collect_globals(part, names),
        ConstKind::Aggregate(parts) | ConstKind::Expr { operands: parts, .. } => {
            for &part in parts.iter() {
                collect_globals(part, names);
            }
        }
        _ => {}
    }
}
