//! Matches one instruction against one pattern, in any dialect.

use cranelift_entity::EntityRef;
use rewright_ir::{
    Attr, AttrValue, Attrs, Const, ConstKind, Effects, Function, Inst, Name, Slot, Snippet, Sym, Type,
    TypeKind, Value,
};

use super::heap::Heap;
use super::{Dependency, EvalContext};
use crate::program::{InstPattern, OperandTest, OperandTests, TypeTest};
use crate::value::Val;

impl EvalContext<'_> {
    /// Matches `subject` against `pattern`, and stores the value of each named hole in `holes` at the hole's index.
    /// On a mismatch, the error is the opcode of `subject`, or `Val::NONE` if it has none.
    #[inline(always)]
    pub fn match_instruction(
        &mut self,
        pattern: &InstPattern,
        subject: Val,
        holes: &mut [Val],
    ) -> Result<(), Val> {
        let (owner, inst) = subject.as_inst().ok_or(Val::NONE)?;
        let body_index = self.get_body_index(owner, Dependency::Inst(inst)).map_err(|_| Val::NONE)?;
        let data = &self.bodies.functions[body_index].body[inst];
        let opcode = data.opcode;
        let has_opcode = match pattern.opcodes[..] {
            [only] => only == opcode,
            [] => !data.is(Effects::DEBUG),
            ref several => several.contains(&opcode),
        };
        if has_opcode && self.match_operands_and_attributes(pattern, body_index, inst, holes) {
            Ok(())
        } else {
            Err(Val::string(opcode))
        }
    }

    #[inline(never)]
    fn match_operands_and_attributes(
        &mut self,
        pattern: &InstPattern,
        body_index: usize,
        inst: Inst,
        holes: &mut [Val],
    ) -> bool {
        let snippet = &*pattern.snippet;
        let body = &*self.bodies.functions[body_index].body;
        let data = &body[inst];
        let subject = Val::inst(body.name, inst);
        let mut matcher = Matcher { snippet, body, heap: &mut self.heap, holes };
        let get_trailing = || {
            let trailing = data.trailing_operands();
            &trailing[trailing.len().saturating_sub(snippet.code[Inst::new(0)].trailing as usize)..]
        };
        let same_shape = matcher.match_operands(&pattern.main, data.main_operands())
            && pattern
                .defs
                .as_ref()
                .is_none_or(|tests| matcher.match_other_operands(tests, data.def_operands()))
            && pattern
                .trailing
                .as_ref()
                .is_none_or(|tests| matcher.match_other_operands(tests, get_trailing()))
            && matcher.apply_type_test(pattern.types[0], || data.ty)
            && matcher.apply_type_test(pattern.types[1], || data.aux);
        let is_excluded = |attr: &Attr| attr.slot == Slot::Whole && pattern.excluded.contains(&attr.key);
        if !same_shape || data.attrs.list().iter().any(is_excluded) {
            return false;
        }
        if let Some(hole) = pattern.opcode_hole.expand() {
            holes[hole.index()] = Val::string(data.opcode);
        }
        if let Some(hole) = pattern.result_hole.expand() {
            holes[hole.index()] = subject;
        }
        pattern.attrs == Attrs::EMPTY
            || pattern.attrs.list().iter().all(|attr| {
                match (attr.value, self.get_inst_attribute(subject, attr.slot, attr.key)) {
                    (AttrValue::Optional, _) | (AttrValue::Flag, Some(_)) => true,
                    (AttrValue::Hole(hole), Some(actual)) => {
                        holes[hole.index()] = match actual {
                            AttrValue::Int(number) => self.heap.alloc_int(number),
                            other => Val::string(self.format_attribute_value(other)),
                        };
                        true
                    }
                    (expected, actual) => Some(expected) == actual,
                }
            })
    }

    /// Returns the attribute `key` at `slot` of `inst`. A direct call inherits the attributes of its callee.
    pub(crate) fn get_inst_attribute(&mut self, inst: Val, slot: Slot, key: Sym) -> Option<AttrValue> {
        let data = self.get_inst_data(inst).ok()?;
        let attrs = data.attrs;
        let callee = data.callee();
        let first_argument = u32::from(data.defs) + 1;
        let effective = match callee {
            Some(callee)
                if let Some(&cached) = self.caches.effective_call_attributes.get(&(attrs, callee)) =>
            {
                cached
            }
            Some(callee) => {
                let declared = self.get_symbol(callee).map(|symbol| symbol.attrs);
                let effective = self.get_effective_call_attributes(
                    attrs,
                    callee,
                    declared.unwrap_or_default(),
                    first_argument,
                );
                if declared.is_some() {
                    self.caches.effective_call_attributes.insert((attrs, callee), effective);
                }
                effective
            }
            None => self.expand_attributes(attrs),
        };
        self.look_up_attribute(effective, slot, key)
    }

    /// Returns the effective attributes of a call with the attributes `own`, whose callee has the attributes
    /// `declared`.
    fn get_effective_call_attributes(
        &mut self,
        own: Attrs,
        callee: Sym,
        declared: Attrs,
        first_argument: u32,
    ) -> Attrs {
        let key = (own, callee, declared, first_argument);
        if let Some(&cached) = self.caches.cross_function.effective_call_attributes.get(&key) {
            return cached;
        }
        let effective = self.pass.context.get_call_attributes(own, callee, declared, first_argument);
        *self.caches.cross_function.effective_call_attributes.entry(key).or_insert(effective)
    }

    /// Looks up `key` in the expanded attributes `attrs`, including attributes that they imply by default.
    #[inline]
    pub(crate) fn look_up_attribute(&self, attrs: Attrs, slot: Slot, key: Sym) -> Option<AttrValue> {
        let by_default = || slot == Slot::Whole && self.pass.context.is_default_attribute(attrs, key);
        attrs.get(slot, key).or_else(|| by_default().then_some(AttrValue::Flag))
    }

    pub(crate) fn format_attribute_value(&self, value: AttrValue) -> Sym {
        match value {
            AttrValue::Int(number) => Sym::new(&number.to_string()),
            AttrValue::Type(ty) => Sym::new(&self.pass.context.dialect().format_type(ty)),
            AttrValue::Word(word) => word,
            _ => Sym::EMPTY,
        }
    }
}

struct Matcher<'a> {
    snippet: &'a Snippet,
    body: &'a Function,
    heap: &'a mut Heap,
    holes: &'a mut [Val],
}

impl Matcher<'_> {
    /// Matches `actual` against `expected`. A variadic hole receives the operands that the other tests leave.
    #[inline(always)]
    fn match_operands(&mut self, expected: &OperandTests, actual: &[Value]) -> bool {
        let (before, variadic_count, hole) =
            match (expected.variadic_hole, actual.len().checked_sub(expected.tests.len())) {
                (Some((before, hole)), Some(variadic_count)) => (before, variadic_count, hole),
                (None, Some(0)) => (0, 0, None),
                _ => return false,
            };
        for (index, &test) in expected.tests.iter().enumerate() {
            let actual = actual[if index < before { index } else { index + variadic_count }];
            let body = self.body;
            let is_match = match test {
                OperandTest::Literal(expected) => self.match_literal_operand(expected, actual),
                OperandTest::Hole(hole, ty) => {
                    if let Some(hole) = hole {
                        self.holes[hole.index()] = Val::from_operand(body.name, actual);
                    }
                    self.apply_type_test(ty, || body.type_of(actual))
                }
            };
            if !is_match {
                return false;
            }
        }
        if let Some(hole) = hole {
            let operands = actual[before..before + variadic_count]
                .iter()
                .map(|&operand| Val::from_operand(self.body.name, operand));
            self.holes[hole.index()] = self.heap.alloc_flat_list(operands);
        }
        true
    }

    #[inline(never)]
    fn match_other_operands(&mut self, expected: &OperandTests, actual: &[Value]) -> bool {
        self.match_operands(expected, actual)
    }

    #[inline(always)]
    fn apply_type_test(&mut self, test: TypeTest, actual: impl Fn() -> Type) -> bool {
        match test {
            TypeTest::Any => true,
            TypeTest::Bind(hole) => {
                self.holes[hole.index()] = Val::from_type(actual());
                true
            }
            TypeTest::Literal(expected) => self.match_type(expected, actual()),
        }
    }

    /// Matches `actual` against `expected`. The first variadic hole receives the remaining types.
    fn match_types(&mut self, expected: &[Type], actual: &[Type]) -> bool {
        let variadic_hole = expected.iter().enumerate().find_map(|(at, ty)| match *ty.kind() {
            TypeKind::Hole(hole) if self.snippet.holes[hole].is_variadic => Some((at, hole)),
            _ => None,
        });
        let Some((before, hole)) = variadic_hole else {
            return expected.len() == actual.len()
                && expected.iter().zip(actual).all(|(&a, &b)| self.match_type(a, b));
        };
        let Some(variadic_count) = (actual.len() + 1).checked_sub(expected.len()) else { return false };
        self.holes[hole.index()] = self
            .heap
            .alloc_flat_list(actual[before..before + variadic_count].iter().copied().map(Val::from_type));
        let get_trailing = expected[before + 1..].iter().zip(&actual[before + variadic_count..]);
        expected[..before].iter().zip(actual).chain(get_trailing).all(|(&a, &b)| self.match_type(a, b))
    }

    fn match_literal_operand(&mut self, expected: Value, actual: Value) -> bool {
        match (expected, actual) {
            (Value::Const(expected), Value::Const(actual)) => {
                expected == actual || self.match_constant(expected.canonicalize(), actual.canonicalize())
            }
            (Value::Local(expected), Value::Local(actual)) => {
                let name = self.snippet.code.locals[expected].name;
                name != Name::Unnamed
                    && self.snippet.code.resolve_name(name)
                        == self.body.resolve_name(self.body.locals[actual].name)
            }
            (Value::Type(expected), Value::Type(actual)) => self.match_type(expected, actual),
            (Value::Word(expected), Value::Word(actual)) => expected == actual,
            _ => false,
        }
    }

    fn match_constant(&mut self, expected: Const, actual: Const) -> bool {
        match (expected.kind(), actual.kind()) {
            (ConstKind::Global(expected), ConstKind::Global(actual)) => expected == actual,
            _ if !self.match_type(expected.ty(), actual.ty()) => false,
            // A scalar literal matches a splat vector.
            (ConstKind::Int(0), ConstKind::Zero) => matches!(actual.ty().kind(), TypeKind::Vector { .. }),
            (ConstKind::Int(_) | ConstKind::Float(_), &ConstKind::Splat(lane)) => {
                self.match_constant(Const::new(lane.ty(), expected.kind().clone()), lane)
                    || expected.as_i128().is_some() && expected.as_i128() == lane.as_i128()
            }
            // The literal may be meant as signed or as unsigned.
            (ConstKind::Int(bits), _) => {
                let literal = expected.as_i128();
                literal == actual.as_i128()
                    || ConstKind::Int(*bits) == *actual.kind()
                    || matches!(actual.kind(), ConstKind::WideInt(_))
                        && literal.map(Into::into) == actual.to_signed()
            }
            (expected, actual) => expected == actual,
        }
    }

    fn match_type(&mut self, expected: Type, actual: Type) -> bool {
        expected == actual
            || match (expected.kind(), actual.kind()) {
                (TypeKind::Hole(hole), _) => {
                    self.holes[hole.index()] = Val::from_type(actual);
                    true
                }
                (TypeKind::Array(n, a), TypeKind::Array(m, b)) => n == m && self.match_type(*a, *b),
                (
                    TypeKind::Vector { len: n, scalable: x, element: a },
                    TypeKind::Vector { len: m, scalable: y, element: b },
                ) => n == m && x == y && self.match_type(*a, *b),
                (TypeKind::Struct { packed: x, fields: a }, TypeKind::Struct { packed: y, fields: b }) => {
                    x == y && self.match_types(a, b)
                }
                (
                    TypeKind::Function { params: a, results: x, .. },
                    TypeKind::Function { params: b, results: y, .. },
                ) => self.match_types(a, b) && self.match_types(x, y),
                _ => false,
            }
    }
}
