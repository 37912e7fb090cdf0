//! Symbolic execution of a function: all paths at once, merged at join points, with loops unrolled to a
//! bound.

use std::collections::BTreeMap;
use std::rc::Rc;

use rewright_interp::llvm::Program;
use rewright_ir::arith::{Domain, Scalar};
use rewright_ir::llvm::semantics::{Attribute, Opcode, flushes_subnormals};
use rewright_ir::{Attrs, Block, Effects, Function, InstData, Slot, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::values::{EncodedValue, Lane, get_lane_types};
use super::{EncodeResult, annotations};
use crate::smt::{Session, Term, Terms};

/// The maximum number of back edges that one path may take.
pub(super) const MAX_ITERATIONS: u32 = 8;
pub(super) const TOO_LARGE: &str = "it is too large for the solver";
const MAX_TERMS: usize = 100_000;

/// The encoding of every behaviour of a function.
pub(super) struct Behaviour {
    pub undefined: Term,
    pub has_loop: bool,
    /// Whether the path takes more than [`MAX_ITERATIONS`] back edges. If so, the other fields are
    /// meaningless.
    pub exceeds_unroll_bound: Term,
    pub result: EncodedValue,
    /// The variables for the nondeterministic results of operations.
    pub choices: FxHashSet<Term>,
    /// Maps each undef variable to the argument lane that it samples, or to `None` for the constant `undef`.
    pub undef_variables: FxHashMap<Term, Option<Term>>,
    /// The choices and undef variables that have the same value at each use of the result.
    pub use_invariant: FxHashSet<Term>,
    /// For each frozen lane, the condition under which a run must choose its value, and that value.
    pub freezes: Vec<(Term, Term)>,
    /// The bits of each lane that the function computes.
    pub computed: Vec<Term>,
}

type Values = FxHashMap<Value, Rc<EncodedValue>>;

pub(super) struct Encoder<'a, 'm> {
    pub terms: &'a Terms,
    pub program: &'a Program<'m>,
    pub function: &'a Function,
    /// AFTER's behaviours must be over-approximated, whereas BEFORE's may be under-approximated.
    pub is_after: bool,
    pub flushes_subnormals: bool,
    pub behaviour: Behaviour,
    /// The path condition of the current instruction, and the values that are defined there.
    pub path_condition: Term,
    pub values: Values,
    session: &'a Session<'a>,
    header: Attrs,
    /// The reachable blocks in reverse postorder, and the position of each in that order.
    order: Vec<Block>,
    positions: FxHashMap<Block, usize>,
    /// The paths that have reached a block, keyed by their iteration count and the block's position.
    pending_paths: BTreeMap<(u32, usize), (Term, Values)>,
}

impl<'a, 'm> Encoder<'a, 'm> {
    pub fn new(
        terms: &'a Terms,
        program: &'a Program<'m>,
        function: &'a Function,
        is_after: bool,
        session: &'a Session,
    ) -> Self {
        let order = compute_reverse_postorder(function);
        let header = annotations::get_header_attributes(program, function.name);
        let positions: FxHashMap<Block, usize> = order.iter().copied().zip(0..).collect();
        let has_back_edge =
            |block: &Block| function.successors(*block).any(|next| positions[&next] <= positions[block]);

        let undefined = terms.bool_constant(false);
        let exceeds_unroll_bound = terms.bool_constant(false);
        let has_loop = order.iter().any(has_back_edge);
        Encoder {
            behaviour: Behaviour {
                undefined,
                has_loop,
                exceeds_unroll_bound,
                result: EncodedValue::default(),
                choices: FxHashSet::default(),
                undef_variables: FxHashMap::default(),
                use_invariant: FxHashSet::default(),
                freezes: Vec::new(),
                computed: Vec::new(),
            },
            flushes_subnormals: flushes_subnormals(header),
            path_condition: terms.bool_constant(true),
            values: Values::default(),
            pending_paths: BTreeMap::new(),
            terms,
            program,
            function,
            is_after,
            session,
            header,
            order,
            positions,
        }
    }

    pub fn encode_function(mut self, arguments: &[Option<EncodedValue>]) -> EncodeResult<Behaviour> {
        let terms = self.terms;
        let function = self.function;
        let poison =
            |ty: Scalar| Lane { ty, bits: terms.constant(ty.bits(), 0), poison: terms.bool_constant(true) };
        self.behaviour.result.lanes =
            get_lane_types(self.program, self.get_result_type())?.into_iter().map(poison).collect();
        for ((param, data), argument) in function.params.iter().zip(arguments) {
            if let Some(argument) = argument {
                let value = self.apply_value_attributes(
                    argument.clone(),
                    data.ty,
                    self.header,
                    Slot::Operand(param.as_u32()),
                )?;
                self.define_value(Value::Param(param), value);
            }
        }
        self.pending_paths.insert((0, 0), (self.path_condition, std::mem::take(&mut self.values)));
        while let Some(((iterations, position), (path, values))) = self.pending_paths.pop_first() {
            self.path_condition = path;
            self.values = values;
            let block = self.order[position];
            for inst in function.insts_of(block).filter(|&inst| !function[inst].is(Effects::DEBUG)) {
                self.session.get_remaining_time()?;
                self.check_size()?;
                if function[inst].is(Effects::TERMINATOR) {
                    self.encode_terminator(&function[inst], block, iterations)?;
                } else {
                    let value = self.encode_instruction(inst)?;
                    let choices = terms.choices.take();
                    if value.undef_variables.is_empty() {
                        self.behaviour.use_invariant.extend(&choices);
                    }
                    self.behaviour.choices.extend(choices);
                    self.define_value(Value::Inst(inst), value);
                }
            }
        }
        Ok(self.behaviour)
    }

    pub fn add_undefined_condition(&mut self, condition: Term) {
        self.behaviour.undefined =
            self.terms.or(self.behaviour.undefined, self.terms.and(self.path_condition, condition));
    }

    pub fn check_size(&self) -> EncodeResult<()> {
        if self.terms.node_count() > MAX_TERMS { Err(TOO_LARGE.into()) } else { Ok(()) }
    }

    fn define_value(&mut self, name: Value, value: EncodedValue) {
        self.behaviour.computed.extend(value.lanes.iter().map(|lane| lane.bits));
        self.values.insert(name, Rc::new(value));
    }

    fn get_result_type(&self) -> Type {
        self.function.ty.signature().1.first().copied().unwrap_or(Type::VOID)
    }

    fn encode_terminator(&mut self, data: &InstData, block: Block, iterations: u32) -> EncodeResult<()> {
        let terms = self.terms;
        let targets = match (Opcode::of(data), &data.operands[..]) {
            (Some(Opcode::Br), &[target]) => vec![(terms.bool_constant(true), target)],
            (Some(Opcode::Br), &[condition, if_true, if_false]) => {
                let is_false = terms.is_equal(&self.encode_condition(condition)?, &terms.constant(1, 0));
                vec![(terms.not(is_false), if_true), (is_false, if_false)]
            }
            (Some(Opcode::Switch), [value, default, cases @ ..]) => {
                let value = self.encode_condition(*value)?;
                let mut is_default = terms.bool_constant(true);
                let mut targets = Vec::new();
                for case in cases.chunks_exact(2) {
                    let matches = terms.is_equal(&value, &self.encode_condition(case[0])?);
                    is_default = terms.and(is_default, terms.not(matches));
                    targets.push((matches, case[1]));
                }
                targets.into_iter().chain([(is_default, *default)]).collect()
            }
            (Some(Opcode::Unreachable), _) => {
                self.add_undefined_condition(terms.bool_constant(true));
                Vec::new()
            }
            (Some(Opcode::Ret), values) => {
                self.add_undefined_condition(terms.bool_constant(self.header.has(Attribute::NoReturn)));
                for &value in values {
                    let value = self.encode_operand(value)?;
                    let value = self.apply_value_attributes(
                        value,
                        self.get_result_type(),
                        self.header,
                        Slot::Result,
                    )?;
                    self.behaviour.result =
                        merge_values(terms, self.path_condition, &value, &self.behaviour.result);
                }
                Vec::new()
            }
            _ => return Err(format!("`{}` is not encoded", data.opcode)),
        };
        annotations::check_instruction_attributes(self.program.expand_attributes(data.attrs), false)?;
        for (condition, target) in targets {
            self.follow_edge(block, iterations, condition, target)?;
        }
        Ok(())
    }

    /// Returns the bits of `value`, on which a branch depends. Poison or undef there is undefined behaviour.
    fn encode_condition(&mut self, value: Value) -> EncodeResult<Term> {
        let value = self.encode_operand(value)?;
        match self.require_defined(&value)?.lanes[..] {
            [lane] => Ok(lane.bits),
            _ => Err("a condition that is not a scalar is not encoded".into()),
        }
    }

    fn follow_edge(
        &mut self,
        from: Block,
        iterations: u32,
        condition: Term,
        target: Value,
    ) -> EncodeResult<()> {
        let terms = self.terms;
        let function = self.function;
        let path = self.terms.and(self.path_condition, condition);
        let Value::Block(target) = target else { return Err("this branch is not encoded".into()) };
        let position = self.positions[&target];
        let iterations = iterations + u32::from(position <= self.positions[&from]);
        if terms.is_false(path) || iterations > MAX_ITERATIONS {
            self.behaviour.exceeds_unroll_bound = terms.or(self.behaviour.exceeds_unroll_bound, path);
            return Ok(());
        }
        self.session.get_remaining_time()?;
        let mut values = self.values.clone();
        for phi in function.insts_of(target).take_while(|&inst| function[inst].is(Effects::PHI)) {
            let mut entries = function[phi].blocks().zip(function[phi].operands.iter().step_by(2));
            let (_, &value) = entries.find(|&(block, _)| block == from).ok_or("a `phi` lacks an entry")?;
            values.insert(Value::Inst(phi), Rc::new(self.encode_operand(value)?));
        }
        // The definition of a value that only one of the two paths has does not dominate the block.
        let merged = match self.pending_paths.remove(&(iterations, position)) {
            Some((other_path, mut others)) => {
                others.retain(|name, _| values.contains_key(name));
                for (name, other) in
                    others.iter_mut().filter(|(name, other)| !Rc::ptr_eq(&values[name], other))
                {
                    *other = Rc::new(merge_values(terms, path, &values[name], other));
                }
                (terms.or(other_path, path), others)
            }
            None => (path, values),
        };
        self.pending_paths.insert((iterations, position), merged);
        Ok(())
    }
}

fn merge_values(
    terms: &Terms,
    condition: Term,
    if_true: &EncodedValue,
    if_false: &EncodedValue,
) -> EncodedValue {
    let lane = |(if_true, if_false): (&Lane, &Lane)| Lane::select(terms, condition, *if_true, *if_false);
    let mut undef_variables = [&if_true.undef_variables[..], &if_false.undef_variables].concat();
    undef_variables.sort_unstable();
    undef_variables.dedup();
    EncodedValue { lanes: if_true.lanes.iter().zip(&if_false.lanes).map(lane).collect(), undef_variables }
}

fn compute_reverse_postorder(function: &Function) -> Vec<Block> {
    let entry = function.layout[0];
    let mut order = Vec::new();
    let mut seen = FxHashSet::from_iter([entry]);
    let mut stack = vec![(entry, function.successors(entry))];
    while let Some((block, rest)) = stack.last_mut() {
        match rest.find(|&next| seen.insert(next)) {
            Some(next) => stack.push((next, function.successors(next))),
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
