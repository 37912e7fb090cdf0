//! Compiles bodies, statements and expressions to bytecode.

use cranelift_entity::PrimaryMap;

use super::{Bytecode, Instruction, Literals, Op, Pc, Reg, RegisterList, get_root_scan, peephole};
use crate::builtins::{BuiltinFn, Role};
use crate::context::heap::Heap;
use crate::program::{
    Body, Cond, CondKind, DefId, Expr, ExprKind, Program, RuleId, Site, Stmt, Strategy, Var, Variables,
};
use crate::value::Val;

pub(super) fn compile_definition(program: &Program, id: DefId) -> Bytecode {
    let definition = &program.definitions[id];
    let mut compiler = Compiler::new(program, &definition.variables, definition.site, Some(id));
    match &definition.body {
        Body::Missing => compiler.emit_op(Op::NoMatchError),
        Body::Function(value) => {
            let value = compiler.compile_expr(value);
            compiler.emit_op(Op::Return { value });
        }
        Body::Relation { condition, .. } => {
            let fail = compiler.create_label();
            compiler.compile_first_solution(condition, fail);
            compiler.emit_return_literal(Val::TRUE);
            compiler.bind_label(fail);
            compiler.emit_return_literal(Val::FALSE);
        }
        Body::Yields(statements) | Body::New(statements) | Body::Edits(statements) => {
            compiler.compile_statements(statements);
            compiler.emit_return_literal(Val::NONE);
        }
        Body::Stack { backward, inst, steps, scan } => {
            let stack = compiler.alloc_register();
            let insts = compiler.alloc_register();
            let done = compiler.create_label();
            compiler.stack = (stack, inst.as_u32());
            compiler.emit_op(Op::NewStack {
                to: stack,
                insts,
                scan: scan.clone().into(),
                backward: *backward,
            });
            let next = compiler.bind_new_label();
            compiler.emit_op(Op::Next { list: insts, to: inst.as_u32(), fail: done });
            compiler.emit_op(Op::RecordStackState { stack, inst: inst.as_u32() });
            compiler.compile_statements(steps);
            compiler.emit_jump(next);
            compiler.bind_label(done);
            compiler.emit_op(Op::EndStack { stack, backward: *backward });
            compiler.emit_op(Op::Return { value: stack });
        }
    }
    compiler.finish()
}

pub(super) fn compile_call_stub(program: &Program, callee: DefId) -> Bytecode {
    let definition = &program.definitions[callee];
    let mut compiler = Compiler::new(program, &definition.variables, definition.site, None);
    let arguments = compiler.add_register_list((0..definition.params.len() as Reg).collect());
    let to = compiler.alloc_register();
    compiler.emit_op(Op::Call { to, callee, arguments });
    compiler.emit_op(Op::Return { value: to });
    compiler.finish()
}

pub(super) fn compile_rule(program: &Program, id: RuleId) -> Bytecode {
    let rule = &program.rules[id];
    let mut compiler = Compiler::new(program, &rule.variables, rule.site, None);
    let done = compiler.create_label();
    // `exits` has, for each condition, the label reached when it has no further solution and the operation there.
    let mut retry = done;
    let mut exits = Vec::new();
    for (index, condition) in rule.conditions.iter().enumerate() {
        if let (0, CondKind::In(pat, _), Some(_)) = (index, &condition.kind, get_root_scan(rule)) {
            compiler.compile_pattern(pat, compiler.bytecode.root, done);
            continue;
        }
        let exhausted = compiler.create_label();
        let can_have_several =
            matches!(condition.kind, CondKind::And(_) | CondKind::Or(_) | CondKind::In(..));
        let solved = can_have_several.then(|| compiler.alloc_register());
        exits.push((exhausted, Op::Exhausted { condition: index as u32, solved, fail: retry }));
        let Some(solved) = solved else {
            compiler.compile_first_solution(condition, exhausted);
            continue;
        };
        compiler.emit_op(Op::Load { to: solved, value: Val::FALSE });
        retry = compiler.compile_condition(condition, exhausted, false);
        compiler.emit_op(Op::Load { to: solved, value: Val::TRUE });
    }
    let bound =
        compiler.add_register_list(rule.bound.iter().map(|&var| compiler.get_register(var)).collect());
    compiler.emit_op(Op::Match { rule: id, bound });
    compiler.compile_statements(&rule.edits);
    compiler.emit_jump(retry);
    for (label, exit) in exits {
        compiler.bind_label(label);
        compiler.emit_op(exit);
    }
    compiler.bind_label(done);
    compiler.emit_return_literal(Val::NONE);
    compiler.finish()
}

/// Until `finish` resolves the labels, a `Pc` in an operation is a label index.
pub(super) struct Compiler<'a> {
    pub program: &'a Program,
    pub site: Site,
    bytecode: Bytecode,
    labels: Vec<Pc>,
    /// The register of each variable of the body being compiled, which may be an inlined callee's.
    variables: PrimaryMap<Var, Reg>,
    /// Whether an alternative of an `or` is being compiled. All alternatives copy into the variables that they
    /// share.
    pub is_alternative: bool,
    /// The registers of the stack being built and of the current instruction of its traversal.
    stack: (Reg, Reg),
}

impl<'a> Compiler<'a> {
    fn new(program: &'a Program, variables: &Variables, site: Site, definition: Option<DefId>) -> Self {
        let root = variables.len() as u32;
        let bytecode = Bytecode {
            instructions: Vec::new(),
            register_count: root + 1,
            root,
            register_lists: Vec::new(),
            literals: Vec::new(),
            jump_tables: PrimaryMap::new(),
            definition,
        };
        let variables = (0..root).collect();
        Compiler {
            program,
            site,
            bytecode,
            labels: Vec::new(),
            variables,
            is_alternative: false,
            stack: (0, 0),
        }
    }

    fn finish(mut self) -> Bytecode {
        for target in self
            .bytecode
            .instructions
            .iter_mut()
            .filter_map(|instruction| instruction.op.failure_target_mut())
        {
            *target = self.labels[*target as usize];
        }
        peephole::optimize_bytecode(&mut self.bytecode, self.program);
        self.bytecode
    }

    pub fn emit_op(&mut self, op: Op) {
        self.bytecode.instructions.push(Instruction {
            op,
            next: self.bytecode.instructions.len() as Pc + 1,
            site: self.site,
        });
    }

    pub fn create_label(&mut self) -> Pc {
        self.labels.push(Pc::MAX);
        self.labels.len() as Pc - 1
    }

    pub fn bind_label(&mut self, label: Pc) {
        self.labels[label as usize] = self.bytecode.instructions.len() as Pc;
    }

    pub fn bind_new_label(&mut self) -> Pc {
        let label = self.create_label();
        self.bind_label(label);
        label
    }

    pub fn emit_jump(&mut self, fail: Pc) {
        self.emit_op(Op::Jump { fail });
    }

    pub fn alloc_register(&mut self) -> Reg {
        self.alloc_registers(1)
    }

    /// Allocates `count` consecutive registers and returns the first.
    pub fn alloc_registers(&mut self, count: usize) -> Reg {
        self.bytecode.register_count += count as u32;
        self.bytecode.register_count - count as u32
    }

    fn add_register_list(&mut self, registers: Vec<Reg>) -> RegisterList {
        let list =
            RegisterList { start: self.bytecode.register_lists.len() as u32, len: registers.len() as u32 };
        self.bytecode.register_lists.extend(registers);
        list
    }

    pub fn compile_operands(&mut self, exprs: &[Expr]) -> RegisterList {
        let registers = exprs.iter().map(|expr| self.compile_expr(expr)).collect();
        self.add_register_list(registers)
    }

    pub fn add_literals(&mut self, literals: &[Val]) -> Literals {
        let list = Literals { start: self.bytecode.literals.len() as u32, len: literals.len() as u32 };
        self.bytecode.literals.extend(literals);
        list
    }

    pub fn compile_builtin_call(&mut self, implementation: BuiltinFn, arguments: &[Expr], to: Reg) -> Op {
        match arguments {
            [_, _, _] => Op::Ternary { to, implementation, arguments: self.compile_operands(arguments) },
            [receiver, second] if let Some(literal) = second.as_literal() => Op::BuiltinWith {
                to,
                implementation,
                receiver: self.compile_expr(receiver),
                literal: self.add_literals(&[literal]).start,
            },
            _ => {
                let arguments = std::array::from_fn(|index| {
                    arguments.get(index).map_or(0, |argument| self.compile_expr(argument))
                });
                Op::Builtin { to, implementation, arguments }
            }
        }
    }

    fn emit_return_literal(&mut self, value: Val) {
        self.emit_op(Op::ReturnLiteral { value });
    }

    pub fn get_register(&self, var: Var) -> Reg {
        self.variables[var]
    }

    /// Makes `var`, which has a single binding site, share `register` with its value. The register is only
    /// overwritten on a path that binds `var` again.
    pub fn alias_variable(&mut self, var: Var, register: Reg) {
        self.variables[var] = register;
    }

    /// Returns whether calls of `callee` are inlined, because that is cheaper than a memo lookup.
    pub fn is_inlined(&self, callee: DefId) -> bool {
        let definition = &self.program.definitions[callee];
        definition.strategy == Strategy::Direct && !definition.is_summary
    }

    /// Calls `compile_body` on the body of `callee`, with its parameters bound to the values of `arguments`.
    pub fn inline_call(
        &mut self,
        callee: DefId,
        arguments: &[Expr],
        compile_body: impl FnOnce(&mut Self, &'a Body),
    ) {
        let definition = &self.program.definitions[callee];
        let mut variables: PrimaryMap<Var, Reg> =
            arguments.iter().map(|argument| self.compile_expr(argument)).collect();
        while variables.len() < definition.variables.len() {
            variables.push(self.alloc_register());
        }
        let outer_variables = std::mem::replace(&mut self.variables, variables);
        let was_alternative = std::mem::take(&mut self.is_alternative);
        compile_body(self, &definition.body);
        self.variables = outer_variables;
        self.is_alternative = was_alternative;
    }

    /// Returns the elements of `list` if all are literals, looking through inlined functions without parameters.
    pub fn get_literal_list(&self, list: &Expr) -> Option<Box<[Val]>> {
        match &list.kind {
            ExprKind::List(elements) => elements.iter().map(Expr::as_literal).collect(),
            ExprKind::Call(callee, arguments) if arguments.is_empty() && self.is_inlined(*callee) => {
                let Body::Function(list) = &self.program.definitions[*callee].body else { return None };
                self.get_literal_list(list)
            }
            _ => None,
        }
    }

    pub fn is_in_own_stratum(&self, callee: DefId) -> bool {
        let strategy = self.program.definitions[callee].strategy;
        matches!(strategy, Strategy::Tabled(_))
            && self.bytecode.definition.is_some_and(|own| self.program.definitions[own].strategy == strategy)
    }

    fn compile_statements(&mut self, statements: &[Stmt]) {
        for statement in statements {
            self.compile_statement(statement);
        }
    }

    fn compile_statement(&mut self, statement: &Stmt) {
        let otherwise = self.create_label();
        let end = self.create_label();
        match statement {
            Stmt::If(condition, then, other) => {
                self.compile_first_solution(condition, otherwise);
                self.compile_statements(then);
                if !other.is_empty() {
                    self.emit_jump(end);
                }
                self.bind_label(otherwise);
                self.compile_statements(other);
            }
            Stmt::For(condition, body) => {
                let retry = self.compile_condition(condition, end, true);
                self.compile_statements(body);
                self.emit_jump(retry);
            }
            Stmt::Let(value, pat) => {
                self.compile_is(value, pat, otherwise);
                self.emit_jump(end);
                self.bind_label(otherwise);
                self.site = value.site;
                self.emit_op(Op::NoMatchError);
            }
            Stmt::Yield(value) => {
                let value = self.compile_expr(value);
                self.emit_op(Op::Yield { value });
            }
            Stmt::Push(value, site) => {
                let (stack, inst) = self.stack;
                let value = value.as_ref().map(|value| self.compile_expr(value));
                self.site = *site;
                self.emit_op(
                    value.map_or(Op::PopEntry { stack, inst }, |value| Op::PushEntry { stack, value }),
                );
            }
            Stmt::Edit(kind, arguments, site) => {
                let arguments = self.compile_operands(arguments);
                self.site = *site;
                self.emit_op(Op::Edit { kind: *kind, arguments });
            }
        }
        self.bind_label(end);
    }

    /// Compiles `expr` and returns the register that holds its value.
    pub fn compile_expr(&mut self, expr: &Expr) -> Reg {
        if let ExprKind::Var(var) = expr.kind {
            return self.get_register(var);
        }
        let to = self.alloc_register();
        self.compile_expr_into(expr, to);
        to
    }

    pub fn compile_expr_into(&mut self, expr: &Expr, to: Reg) {
        let op = match &expr.kind {
            ExprKind::Literal(value) => Op::Load { to, value: *value },
            ExprKind::BigInt(value) => Op::LoadBig { to, value: value.clone().into() },
            ExprKind::Var(var) => Op::Copy { to, from: self.get_register(*var) },
            ExprKind::Option(option) => Op::LoadOption { to, option: *option },
            ExprKind::Builtin(builtin, arguments) if builtin.get_builtin().role == Role::Opcode => {
                Op::Opcode { to, inst: self.compile_expr(&arguments[0]) }
            }
            ExprKind::Builtin(builtin, arguments) => {
                self.compile_builtin_call(builtin.get_builtin().implementation, arguments, to)
            }
            ExprKind::Scan(scan) => Op::Scan { to, scan: scan.clone().into() },
            ExprKind::Record(tag, fields) if fields.is_empty() => {
                Op::Load { to, value: Heap::unit_record(*tag) }
            }
            ExprKind::Record(tag, fields) => {
                Op::Record { to, tag: *tag, fields: self.compile_operands(fields) }
            }
            ExprKind::List(_) if let Some(literals) = self.get_literal_list(expr) => {
                Op::LoadList { to, literals: self.add_literals(&literals) }
            }
            ExprKind::List(elements) => Op::List { to, elements: self.compile_operands(elements) },
            &ExprKind::Call(callee, ref arguments) if self.is_inlined(callee) => {
                return self.inline_call(callee, arguments, |compiler, body| match body {
                    Body::Function(value) => compiler.compile_expr_into(value, to),
                    Body::Relation { condition, .. } => compiler.compile_condition_value(condition, to),
                    _ => unreachable!("only functions and conditions are inlined"),
                });
            }
            &ExprKind::Call(callee, ref arguments) => {
                let arguments = self.compile_operands(arguments);
                if self.is_in_own_stratum(callee) {
                    Op::CallInStratum { to, callee, arguments }
                } else {
                    Op::Call { to, callee, arguments }
                }
            }
            ExprKind::Collect { condition, order, key, element } => {
                let from = self.alloc_register();
                let done = self.create_label();
                self.emit_op(Op::BeginCollect { to: from });
                let retry = self.compile_condition(condition, done, false);
                for part in order.iter().chain(key).chain([element]) {
                    let value = self.compile_expr(part);
                    self.emit_op(Op::Push { value });
                }
                self.emit_jump(retry);
                self.bind_label(done);
                Op::EndCollect { to, from, ordered: order.is_some(), grouped: key.is_some() }
            }
            ExprKind::Test(condition) => return self.compile_condition_value(condition, to),
            ExprKind::Choose(arms) => {
                return self.compile_choice(arms, expr.site, |compiler, value| {
                    compiler.compile_expr_into(value, to)
                });
            }
        };
        self.site = expr.site;
        self.emit_op(op);
    }

    /// Compiles a choice of the first of `arms` whose condition has a solution. `compile_value` compiles each arm's
    /// value.
    pub fn compile_choice(
        &mut self,
        arms: &[(Cond, Expr)],
        site: Site,
        mut compile_value: impl FnMut(&mut Self, &Expr),
    ) {
        let end = self.create_label();
        for (condition, value) in arms {
            let next = self.create_label();
            self.compile_first_solution(condition, next);
            compile_value(self, value);
            self.emit_jump(end);
            self.bind_label(next);
        }
        self.site = site;
        self.emit_op(Op::NoMatchError);
        self.bind_label(end);
    }

    fn compile_condition_value(&mut self, condition: &Cond, to: Reg) {
        let end = self.create_label();
        self.emit_op(Op::Load { to, value: Val::FALSE });
        self.compile_first_solution(condition, end);
        self.emit_op(Op::Load { to, value: Val::TRUE });
        self.bind_label(end);
    }
}
