//! Derives constraints on generated code from a rule's conditions, so that the rule is likely to match.
//!
//! Each variable of the rule becomes a node of a union-find structure. A pattern constrains the shape of a node,
//! and a repeated name unifies two nodes. One alternative of each disjunction is chosen at random, and calls of the
//! rule file's definitions are expanded to a limited depth. Other conditions, such as arithmetic on constants, are
//! ignored. So a match is likely but not guaranteed, and the generator chooses everything that is unconstrained.

use std::collections::HashMap;

use rewright_ir::llvm::semantics::{Attribute, Opcode, OpcodeClass};
use rewright_ir::{AttrValue, Const, Hole, Slot, Type, TypeKind, Value};
use rewright_rules::Ty;
use rewright_rules::program::{
    Body, Cond, CondKind, Expr, ExprKind, InstPattern, Pat, Program, Rule, Stmt, Var,
};
use rewright_rules::value::ValKind;

use super::dictionary::match_builtin_call;
use super::generate::{Operand, TypeClass, get_cast_classes};
use super::random::Random;

/// Calls of definitions are not expanded beyond this depth or this number of nodes.
const MAX_CALL_DEPTH: usize = 4;
const MAX_NODES: usize = 300;

/// The index of a node, which represents a value, a type, a word or a list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Node(usize);

/// The constraints on a node, and the value that the generator has emitted for it.
#[derive(Default)]
pub(super) struct NodeConstraints {
    /// The parent in the union-find structure.
    parent: Option<Node>,
    /// For a value, the nodes of its properties, indexed by [`Property`].
    properties: [Option<Node>; 4],
    /// The operands, if the value must be an instruction. The list may be incomplete.
    pub operands: Option<Vec<Node>>,
    flags: Vec<Node>,
    pub is_constant: bool,
    pub constant: Option<Const>,
    pub emitted: Option<Operand>,
    /// For a type node, the exact type.
    pub ty: Option<Type>,
    pub kind: Option<TypeClass>,
    /// The text of an opcode, a predicate, a flag or a name. For a name, it may be only a prefix.
    pub word: Option<&'static str>,
    /// The dot-separated components of a name, or the fields of a tuple.
    components: Vec<Node>,
    list_source: Option<ListSource>,
}

#[derive(Clone, Copy)]
pub(super) enum Property {
    Type,
    Opcode,
    Predicate,
    Name,
}

/// The source of the elements of a list node.
#[derive(Clone, Copy)]
enum ListSource {
    /// The operands of an instruction, starting at an index.
    Operands(Node, usize),
    Flags(Node),
    Components(Node),
}

#[derive(Default)]
pub(super) struct PatternConstraints {
    nodes: Vec<NodeConstraints>,
    /// The nodes that patterns were matched against, in the order of the conditions.
    pub roots: Vec<Node>,
}

impl PatternConstraints {
    /// Derives the constraints of `rule`. Each is dropped with a probability of `near_miss_percent`, which produces
    /// near misses.
    pub fn from_rule(
        program: &Program,
        rule: &Rule,
        near_miss_percent: usize,
        random: &mut Random,
    ) -> PatternConstraints {
        let mut collector = ConstraintCollector {
            program,
            random,
            near_miss_percent,
            constraints: PatternConstraints::default(),
            variables: HashMap::new(),
            depth: 0,
        };
        for condition in &rule.conditions {
            collector.visit_condition(condition);
        }
        collector.visit_statements(&rule.edits);
        collector.constraints
    }

    pub fn add_node(&mut self) -> Node {
        self.nodes.push(NodeConstraints::default());
        Node(self.nodes.len() - 1)
    }

    fn find_root(&self, node: Node) -> Node {
        self.nodes[node.0].parent.map_or(node, |other| self.find_root(other))
    }

    pub fn get_constraints(&mut self, node: Node) -> &mut NodeConstraints {
        let Node(index) = self.find_root(node);
        &mut self.nodes[index]
    }

    pub fn get_type_constraints(&mut self, value: Node) -> &mut NodeConstraints {
        let node = self.get_property(value, Property::Type);
        self.get_constraints(node)
    }

    pub fn get_word(&mut self, value: Node, property: Property) -> &mut Option<&'static str> {
        let node = self.get_property(value, property);
        &mut self.get_constraints(node).word
    }

    pub fn get_flags(&mut self, value: Node) -> Vec<Attribute> {
        let flags = self.get_constraints(value).flags.clone();
        flags.into_iter().filter_map(|flag| Attribute::from_name(self.get_constraints(flag).word?)).collect()
    }

    /// Whether `symbol` may be named `name`, optionally with the suffix of an overloaded intrinsic. Returns `None`
    /// if its name is unconstrained.
    pub fn may_be_named(&mut self, symbol: Node, name: &str) -> Option<bool> {
        let node = self.get_property(symbol, Property::Name);
        let stem = format!("{name}.");
        let constraints = self.get_constraints(symbol);
        if let Some(exact) = constraints.constant.and_then(|constant| constant.as_global()) {
            return Some(format!("{exact}.").starts_with(&stem));
        }
        let start = self.get_constraints(node).word;
        let components = self.get_constraints(node).components.clone();
        let mut matches = start.is_none_or(|start| stem.starts_with(start) || start.starts_with(&stem));
        for (index, &component) in components.iter().enumerate() {
            matches &= self
                .get_constraints(component)
                .word
                .is_none_or(|word| name.split('.').nth(index) == Some(word));
        }
        (start.is_some() || !components.is_empty()).then_some(matches)
    }

    fn get_property(&mut self, value: Node, property: Property) -> Node {
        let existing = self.get_constraints(value).properties[property as usize];
        let node = existing.unwrap_or_else(|| self.add_node());
        *self.get_constraints(value).properties[property as usize].insert(node)
    }

    fn add_list(&mut self, view: ListSource) -> Node {
        let node = self.add_node();
        self.get_constraints(node).list_source = Some(view);
        node
    }

    fn get_element(&mut self, list: Node, index: usize) -> Node {
        match self.get_constraints(list).list_source {
            Some(ListSource::Operands(inst, skipped)) => {
                self.roots.push(inst);
                self.get_or_add_element(inst, skipped + index, |constraints| {
                    constraints.operands.get_or_insert_default()
                })
            }
            Some(ListSource::Components(name)) => {
                self.get_or_add_element(name, index, |constraints| &mut constraints.components)
            }
            Some(ListSource::Flags(inst)) => {
                let count = self.get_constraints(inst).flags.len();
                self.get_or_add_element(inst, count, |constraints| &mut constraints.flags)
            }
            None => self.add_node(),
        }
    }

    fn get_or_add_element(
        &mut self,
        owner: Node,
        index: usize,
        list: fn(&mut NodeConstraints) -> &mut Vec<Node>,
    ) -> Node {
        while list(self.get_constraints(owner)).len() <= index {
            let node = self.add_node();
            list(self.get_constraints(owner)).push(node);
        }
        list(self.get_constraints(owner))[index]
    }

    /// Merges two nodes. If their constraints conflict, those of `first` take precedence.
    fn unify(&mut self, first: Node, second: Node) {
        let first = self.find_root(first);
        let second = self.find_root(second);
        if first == second {
            return;
        }
        let other = std::mem::replace(
            self.get_constraints(second),
            NodeConstraints { parent: Some(first), ..NodeConstraints::default() },
        );
        let kept = self.get_constraints(first);
        let mut pairs = Vec::new();
        for (own, others) in kept.properties.iter_mut().zip(other.properties) {
            if let Some(pair) = own.zip(others) {
                pairs.push(pair);
            }
            *own = own.or(others);
        }
        let operands = other.operands.map(|others| (kept.operands.get_or_insert_default(), others));
        for (own, others) in operands.into_iter().chain([(&mut kept.components, other.components)]) {
            pairs.extend(own.iter().copied().zip(others.iter().copied()));
            own.extend(others.get(own.len()..).unwrap_or_default());
        }
        kept.flags.extend(other.flags);
        kept.is_constant |= other.is_constant;
        kept.constant = kept.constant.or(other.constant);
        kept.list_source = kept.list_source.or(other.list_source);
        kept.ty = kept.ty.or(other.ty);
        kept.kind = kept.kind.or(other.kind);
        kept.word = kept.word.or(other.word);
        for (kept, other) in pairs {
            self.unify(kept, other);
        }
    }
}

struct ConstraintCollector<'a> {
    program: &'a Program,
    random: &'a mut Random,
    near_miss_percent: usize,
    constraints: PatternConstraints,
    /// The node of each variable of the current rule or definition.
    variables: HashMap<Var, Node>,
    depth: usize,
}

impl ConstraintCollector<'_> {
    fn visit_statements(&mut self, statements: &[Stmt]) {
        for statement in statements {
            match statement {
                Stmt::If(_, _, otherwise) if self.random.next_chance(50) => self.visit_statements(otherwise),
                Stmt::If(condition, body, _) | Stmt::For(condition, body) => {
                    self.visit_condition(condition);
                    self.visit_statements(body);
                }
                Stmt::Let(value, pattern) => {
                    let node = self.visit_expression(value);
                    self.visit_pattern(pattern, node);
                }
                _ => {}
            }
        }
    }

    fn visit_condition(&mut self, condition: &Cond) {
        match &condition.kind {
            CondKind::Holds(expr) => {
                self.visit_expression(expr);
            }
            CondKind::And(parts) => parts.iter().for_each(|part| self.visit_condition(part)),
            CondKind::Or(parts) => {
                if let Some(part) = self.random.try_choose_element(parts) {
                    self.visit_condition(part);
                }
            }
            CondKind::Not(inner) if self.random.next_chance(self.near_miss_percent) => {
                self.visit_condition(inner)
            }
            CondKind::Not(_) => {}
            CondKind::Once(inner) => self.visit_condition(inner),
            CondKind::All(domain, body) => {
                self.visit_condition(domain);
                self.visit_condition(body);
            }
            CondKind::Is(subject, pattern) => {
                let node = self.visit_expression(subject);
                self.visit_pattern(pattern, node);
            }
            CondKind::In(pattern, list) => {
                let node = self.visit_element(list);
                self.visit_pattern(pattern, node);
            }
        }
    }

    fn visit_element(&mut self, list: &Expr) -> Node {
        match &list.kind {
            ExprKind::List(parts) if let Some(part) = self.random.try_choose_element(parts) => {
                self.visit_expression(part)
            }
            ExprKind::Collect { condition, element, .. } => {
                self.visit_condition(condition);
                self.visit_expression(element)
            }
            ExprKind::Call(..) => self.visit_call(list, Self::visit_element),
            _ => {
                let list = self.visit_expression(list);
                self.constraints.get_element(list, self.random.next_below(2))
            }
        }
    }

    fn visit_expression(&mut self, expr: &Expr) -> Node {
        match &expr.kind {
            ExprKind::Var(variable) => {
                *self.variables.entry(*variable).or_insert_with(|| self.constraints.add_node())
            }
            ExprKind::Literal(literal) => {
                let node = self.constraints.add_node();
                let constraints = self.constraints.get_constraints(node);
                match literal.kind() {
                    ValKind::Str(word) => constraints.word = Some(word.as_str()),
                    ValKind::Type(ty) => constraints.ty = Some(ty),
                    ValKind::Const(constant) => return self.visit_constant(constant, &[]),
                    _ => {}
                }
                node
            }
            ExprKind::Call(..) => self.visit_call(expr, Self::visit_expression),
            ExprKind::Record(_, fields) => {
                let components = fields.iter().map(|field| self.visit_expression(field)).collect();
                let record = self.constraints.add_node();
                *self.constraints.get_constraints(record) = NodeConstraints {
                    components,
                    list_source: Some(ListSource::Components(record)),
                    ..NodeConstraints::default()
                };
                record
            }
            ExprKind::Test(condition) => {
                self.visit_condition(condition);
                self.constraints.add_node()
            }
            ExprKind::Choose(arms) if let Some((condition, value)) = self.random.try_choose_element(arms) => {
                self.visit_condition(condition);
                self.visit_expression(value)
            }
            _ => match match_builtin_call(expr) {
                Some((name, arguments)) => self.visit_builtin(name, arguments),
                None => self.constraints.add_node(),
            },
        }
    }

    /// Visits the body of the called definition. The body of a function is visited with `visit_body`.
    fn visit_call(&mut self, call: &Expr, visit_body: fn(&mut Self, &Expr) -> Node) -> Node {
        let ExprKind::Call(id, arguments) = &call.kind else { unreachable!("`call` is a call expression") };
        let params = (0..)
            .map(Var::from_u32)
            .zip(arguments.iter().map(|argument| self.visit_expression(argument)))
            .collect();
        let mut result = self.constraints.add_node();
        if self.depth == MAX_CALL_DEPTH || self.constraints.nodes.len() > MAX_NODES {
            return result;
        }
        let outer = std::mem::replace(&mut self.variables, params);
        self.depth += 1;
        match &self.program.definitions[*id].body {
            Body::Function(value) => result = visit_body(self, value),
            Body::Relation { condition, .. } => self.visit_condition(condition),
            Body::Yields(statements) => self.visit_statements(statements),
            _ => {}
        }
        self.depth -= 1;
        self.variables = outer;
        result
    }

    fn visit_builtin(&mut self, name: &str, arguments: &[Expr]) -> Node {
        let visit_argument = |(index, argument)| match (name, index) {
            ("in", 1) => self.visit_element(argument),
            _ => self.visit_expression(argument),
        };
        let nodes: Vec<Node> = arguments.iter().enumerate().map(visit_argument).collect();
        let is_enforced = !self.random.next_chance(self.near_miss_percent);
        match (name, &nodes[..]) {
            ("type", &[value]) => return self.constraints.get_property(value, Property::Type),
            ("name", &[value]) => return self.constraints.get_property(value, Property::Name),
            ("opcode", &[value]) => {
                self.constraints.roots.push(value);
                return self.constraints.get_property(value, Property::Opcode);
            }
            ("attribute", &[value, key])
                if self.constraints.get_constraints(key).word == Some(Attribute::Predicate.name()) =>
            {
                return self.constraints.get_property(value, Property::Predicate);
            }
            ("operands", &[inst]) => return self.constraints.add_list(ListSource::Operands(inst, 0)),
            ("arguments" | "callee", &[call]) => {
                self.constraints.get_word(call, Property::Opcode).get_or_insert(Opcode::Call.name());
                let list =
                    self.constraints.add_list(ListSource::Operands(call, usize::from(name == "arguments")));
                return if name == "callee" { self.constraints.get_element(list, 0) } else { list };
            }
            ("flags", &[inst]) => return self.constraints.add_list(ListSource::Flags(inst)),
            ("split", &[text, _]) => return self.constraints.add_list(ListSource::Components(text)),
            ("[]" | "get", &[list, _])
                if let ExprKind::Literal(index) = arguments[1].kind
                    && let Some(index @ 0..4) = index.as_index() =>
            {
                return self.constraints.get_element(list, index);
            }
            ("==" | "in", &[first, second]) if is_enforced => self.constraints.unify(first, second),
            ("starts_with", &[text, start]) if is_enforced => {
                let start = self.constraints.get_constraints(start).word;
                let word = &mut self.constraints.get_constraints(text).word;
                *word = word.iter().copied().chain(start).max_by_key(|word| word.len());
            }
            ("signed" | "unsigned" | "is_null", &[value]) => {
                self.constraints.get_constraints(value).is_constant |= is_enforced
            }
            ("is_float", &[ty]) => self.constraints.get_constraints(ty).kind = Some(TypeClass::Float),
            ("has" | "has_own", &[value, word]) if is_enforced => {
                self.constraints.get_constraints(value).flags.push(word)
            }
            _ => {}
        }
        self.constraints.add_node()
    }

    fn visit_pattern(&mut self, pattern: &Pat, node: Node) {
        match pattern {
            Pat::Bind(variable) => {
                self.variables.insert(*variable, node);
            }
            Pat::Equal(_) if self.random.next_chance(self.near_miss_percent) => {}
            Pat::Equal(value) => {
                let other = self.visit_expression(value);
                self.constraints.unify(other, node);
            }
            Pat::Kind(Ty::Constant) => self.constraints.get_constraints(node).is_constant = true,
            Pat::And(first, second) => {
                self.visit_pattern(first, node);
                self.visit_pattern(second, node);
            }
            Pat::Or(alternatives)
                if let Some((chosen, copies)) = self.random.try_choose_element(alternatives) =>
            {
                self.visit_pattern(chosen, node);
                for &(first, second) in copies {
                    let existing =
                        [first, second].iter().find_map(|variable| self.variables.get(variable).copied());
                    if let Some(node) = existing {
                        self.variables.extend([(first, node), (second, node)]);
                    }
                }
            }
            Pat::List { parts, rest } => {
                for (index, part) in parts[..rest.unwrap_or(parts.len())].iter().enumerate() {
                    let element = self.constraints.get_element(node, index);
                    self.visit_pattern(part, element);
                }
            }
            Pat::Record(_, parts) => {
                for (index, part) in parts.iter().enumerate() {
                    let field = self.constraints.get_element(node, index);
                    self.visit_pattern(part, field);
                }
            }
            Pat::Inst(id, inner) => {
                let holes = self.visit_instruction(&self.program.patterns[*id], node);
                for (hole, pattern) in inner {
                    self.visit_pattern(pattern, get_hole_node(&holes, *hole));
                }
            }
            _ => {}
        }
    }

    /// Constrains `subject` to match `pattern`. Returns the nodes of the pattern's holes.
    fn visit_instruction(&mut self, pattern: &InstPattern, subject: Node) -> Vec<Node> {
        let snippet = &pattern.snippet;
        let holes: Vec<Node> = snippet.holes.keys().map(|_| self.constraints.add_node()).collect();
        let Some(data) = snippet.code.insts().next().map(|inst| &snippet.code[inst]) else { return holes };
        let node = self.constraints.add_node();
        let mut operands = Vec::new();
        self.constrain_type(node, data.ty, &holes);
        for operand in data.main_operands() {
            operands.push(match *operand {
                Value::Hole(hole) if snippet.holes[hole].is_variadic => break,
                Value::Hole(hole) => {
                    let node = get_hole_node(&holes, hole);
                    let ty = snippet.holes[hole].ty;
                    self.constrain_type(node, ty.unwrap_or(Type::VOID), &holes);
                    node
                }
                Value::Const(constant) => self.visit_constant(constant, &holes),
                _ => self.constraints.add_node(),
            });
        }
        for attr in data.attrs.list().iter().filter(|attr| attr.slot == Slot::Whole) {
            match (attr.attribute(), attr.value) {
                _ if self.random.next_chance(self.near_miss_percent) => {}
                (Some(Attribute::Predicate), AttrValue::Hole(hole)) => {
                    self.unify_property(node, Property::Predicate, get_hole_node(&holes, hole))
                }
                (Some(Attribute::Predicate), AttrValue::Word(word)) => {
                    *self.constraints.get_word(node, Property::Predicate) = Some(word.as_str())
                }
                (_, AttrValue::Flag) => {
                    let flags = self.constraints.add_list(ListSource::Flags(node));
                    let word = self.constraints.get_element(flags, 0);
                    self.constraints.get_constraints(word).word = Some(attr.key.as_str());
                }
                _ => {}
            }
        }
        match snippet.opcodes.first() {
            Some(&(_, hole)) => self.unify_property(node, Property::Opcode, get_hole_node(&holes, hole)),
            None => *self.constraints.get_word(node, Property::Opcode) = Some(data.opcode.as_str()),
        }
        if let Some(opcode) = Opcode::of(data) {
            self.infer_types(node, opcode, &operands);
        }
        self.constraints.get_constraints(node).operands = Some(operands);
        for &(_, hole) in &snippet.results {
            self.constraints.unify(node, get_hole_node(&holes, hole));
        }
        // An earlier pattern for the same instruction may also constrain these operands.
        self.constraints.unify(subject, node);
        self.constraints.roots.push(subject);
        holes
    }

    fn unify_property(&mut self, value: Node, property: Property, other: Node) {
        let own = self.constraints.get_property(value, property);
        self.constraints.unify(other, own);
    }

    /// Adds the type constraints that `opcode` implies, so that all are known before a type is chosen.
    fn infer_types(&mut self, node: Node, opcode: Opcode, operands: &[Node]) {
        use OpcodeClass::*;
        let (kind, same_typed) = match opcode.class() {
            IntBinary | Division | Freeze => (None, [&[node], operands].concat()),
            FloatBinary | FNeg => (Some(TypeClass::Float), [&[node], operands].concat()),
            ICmp | FCmp => (Some(TypeClass::Boolean), operands.to_vec()),
            Select => (None, [&[node], operands.get(1..).unwrap_or_default()].concat()),
            Cast if let Some((_, to)) = get_cast_classes(opcode) => (Some(to), Vec::new()),
            _ => return,
        };
        let types: Vec<Node> = same_typed
            .into_iter()
            .map(|value| self.constraints.get_property(value, Property::Type))
            .collect();
        for pair in types.windows(2) {
            self.constraints.unify(pair[0], pair[1]);
        }
        let constraints = self.constraints.get_type_constraints(node);
        constraints.kind =
            constraints.kind.or(kind.filter(|&kind| !matches!(kind, TypeClass::Integer | TypeClass::Any)));
    }

    fn visit_constant(&mut self, constant: Const, holes: &[Node]) -> Node {
        let node = self.constraints.add_node();
        self.constrain_type(node, constant.ty(), holes);
        let is_enforced = !self.random.next_chance(self.near_miss_percent);
        let constraints = self.constraints.get_constraints(node);
        constraints.is_constant = true;
        constraints.constant = is_enforced.then_some(constant);
        node
    }

    fn constrain_type(&mut self, value: Node, ty: Type, holes: &[Node]) {
        match *ty.kind() {
            TypeKind::Hole(hole) => self.unify_property(value, Property::Type, get_hole_node(holes, hole)),
            TypeKind::Vector { element, .. } if matches!(element.kind(), TypeKind::Hole(_)) => {}
            TypeKind::Int(_) | TypeKind::Float(_) | TypeKind::Ptr(_) | TypeKind::Vector { .. } => {
                self.constraints.get_type_constraints(value).ty = Some(ty);
            }
            _ => {}
        }
    }
}

fn get_hole_node(holes: &[Node], hole: Hole) -> Node {
    holes[hole.as_u32() as usize]
}
