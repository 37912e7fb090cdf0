//! Hash-consed SMT terms, which are simplified on construction.
//!
//! A float is represented by its bits, and a Boolean has the width 0. An operand's index is less than its
//! user's.

use std::cell::{Ref, RefCell};
use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use num_bigint::BigUint;
use rewright_ir::arith::{Domain, FloatOp, Format, IntOp, MathFunction, Number, Numbers, Rounding};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term(pub(super) u32);

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Op {
    Constant(BigUint),
    Variable,
    Not,
    And,
    Or,
    Select,
    /// A `Select` between two values that are both NaNs if the condition holds.
    ReplaceNan(Format),
    Equal,
    Less {
        is_signed: bool,
    },
    Int(IntOp),
    Resize {
        is_signed: bool,
    },
    /// The result has this format.
    Float(Arithmetic, Format),
    /// An uninterpreted function.
    Math(MathFunction, Format),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Binary(FloatOp),
    MultiplyAdd,
    SquareRoot,
    Round(Rounding),
    FromFloat(Format),
    FromInteger { is_signed: bool },
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Node {
    pub op: Op,
    pub bits: u32,
    pub operands: SmallVec<[Term; 3]>,
}

/// `Rounding` does not implement `Hash`, so most operations contribute only their discriminant.
impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (discriminant(&self.op), self.bits, &self.operands).hash(state);
        if let Op::Constant(value) = &self.op {
            value.hash(state);
        }
    }
}

#[derive(Default)]
pub(crate) struct Terms {
    nodes: RefCell<Vec<Node>>,
    interned: RefCell<FxHashMap<Node, Term>>,
    /// The variables that operations have created for nondeterministic results.
    pub choices: RefCell<Vec<Term>>,
}

impl Terms {
    pub fn node_count(&self) -> usize {
        self.nodes.borrow().len()
    }

    pub fn get_width(&self, term: Term) -> u32 {
        self.get_node(term).bits
    }

    pub fn new_variable(&self, bits: u32) -> Term {
        self.push_node(Node { op: Op::Variable, bits, operands: SmallVec::new() })
    }

    /// `value` must fit in `bits` bits.
    pub fn intern_constant(&self, bits: u32, value: BigUint) -> Term {
        self.intern_node(Node { op: Op::Constant(value), bits, operands: SmallVec::new() })
    }

    pub fn get_constant(&self, term: Term) -> Option<BigUint> {
        if let Op::Constant(value) = &self.get_node(term).op { Some(value.clone()) } else { None }
    }

    pub fn is_false(&self, term: Term) -> bool {
        term == self.bool_constant(false)
    }

    /// Returns the variables of `roots`, in order of creation.
    pub fn collect_variables(&self, roots: &[Term]) -> Vec<Term> {
        self.collect_subterms(roots)
            .into_iter()
            .filter(|&subterm| self.get_node(subterm).op == Op::Variable)
            .collect()
    }

    /// Returns `roots` with variables substituted. `replace` is called once for each variable, in order of
    /// creation.
    pub fn substitute_variables(
        &self,
        roots: &[Term],
        mut replace: impl FnMut(Term) -> Option<Term>,
    ) -> Vec<Term> {
        let mut changed = FxHashMap::default();
        for subterm in self.collect_subterms(roots) {
            let Node { op, bits, operands } = self.get_node(subterm).clone();
            let new: SmallVec<[Term; 3]> =
                operands.iter().map(|old| *changed.get(old).unwrap_or(old)).collect();
            if op == Op::Variable {
                if let Some(replacement) = replace(subterm) {
                    changed.insert(subterm, replacement);
                }
            } else if new != operands {
                changed.insert(subterm, self.build_term(op, bits, &new));
            }
        }
        roots.iter().map(|root| *changed.get(root).unwrap_or(root)).collect()
    }

    /// Returns `roots` and all their subterms, operands before users.
    pub(super) fn collect_subterms(&self, roots: &[Term]) -> Vec<Term> {
        let mut seen = FxHashSet::default();
        let mut worklist = roots.to_vec();
        while let Some(term) = worklist.pop() {
            if seen.insert(term) {
                worklist.extend(self.get_node(term).operands.iter());
            }
        }
        let mut subterms = Vec::from_iter(seen);
        subterms.sort_unstable();
        subterms
    }

    pub(super) fn get_node(&self, term: Term) -> Ref<'_, Node> {
        Ref::map(self.nodes.borrow(), |nodes| &nodes[term.0 as usize])
    }

    pub(super) fn build_term(&self, op: Op, bits: u32, operands: &[Term]) -> Term {
        let mut node = Node { op, bits, operands: operands.into() };
        if let Op::And
        | Op::Or
        | Op::Equal
        | Op::Int(IntOp::Add | IntOp::Mul | IntOp::And | IntOp::Or | IntOp::Xor)
        | Op::Float(Arithmetic::Binary(FloatOp::Add | FloatOp::Mul), _) = node.op
        {
            node.operands.sort_by_key(|&operand| (self.is_constant(operand), operand));
        }
        self.fold_constants(&node)
            .or_else(|| self.simplify_node(&node))
            .unwrap_or_else(|| self.intern_node(node))
    }

    fn is_constant(&self, term: Term) -> bool {
        matches!(self.get_node(term).op, Op::Constant(_))
    }

    fn intern_node(&self, node: Node) -> Term {
        *self.interned.borrow_mut().entry(node).or_insert_with_key(|node| self.push_node(node.clone()))
    }

    fn push_node(&self, node: Node) -> Term {
        let mut nodes = self.nodes.borrow_mut();
        nodes.push(node);
        Term(nodes.len() as u32 - 1)
    }

    /// Folds a function of `math.h` only where every implementation returns the same result.
    fn fold_constants(&self, &Node { ref op, bits, ref operands }: &Node) -> Option<Term> {
        let x = operands.iter().map(|&operand| self.get_constant(operand)).collect::<Option<Vec<_>>>()?;
        let d = Numbers::<BigUint>::PLAIN;
        let from = self.get_width(operands[0]);
        let value = match *op {
            Op::Not => (x[0] == BigUint::ZERO).into(),
            Op::Equal => (x[0] == x[1]).into(),
            Op::Less { is_signed } => d.is_less(is_signed, from, &x[0], &x[1]).into(),
            Op::Int(op) => d.apply_int_op(op, bits, &x[0], &x[1]),
            Op::Resize { is_signed } => d.resize(is_signed, from, bits, &x[0]),
            Op::Math(function, format)
                if function.is_exact() && x[0].low_bits() & !format.sign_bit() < format.infinity() =>
            {
                d.apply_math(function, format, &x)
            }
            Op::Float(arithmetic, format) => match arithmetic {
                Arithmetic::Binary(op) => d.apply_float_op(op, format, &x[0], &x[1]),
                Arithmetic::MultiplyAdd => d.fused_multiply_add(format, [&x[0], &x[1], &x[2]]),
                Arithmetic::SquareRoot => d.square_root(format, &x[0]),
                Arithmetic::Round(rounding) => d.round(rounding, format, &x[0]),
                Arithmetic::FromFloat(source) => d.convert(source, format, &x[0]),
                Arithmetic::FromInteger { is_signed } => d.integer_to_float(is_signed, from, format, &x[0]),
            },
            _ => return None,
        };
        Some(self.intern_constant(bits, value))
    }

    /// Assumes that a constant is the last operand of a commutative operation.
    fn simplify_node(&self, node: &Node) -> Option<Term> {
        let first = self.get_node(node.operands[0]).clone();
        let false_term = self.bool_constant(false);
        let true_term = self.bool_constant(true);
        Some(match (&node.op, &node.operands[..], &first.op, &first.operands[..]) {
            (Op::Not, _, Op::Not, &[inner]) => inner,
            (Op::And | Op::Or, &[a, b], ..) if a == b => a,
            (Op::And, &[a, b], ..) if a == false_term || b == false_term || b == self.not(a) => false_term,
            (Op::Or, &[a, b], ..) if a == true_term || b == true_term || b == self.not(a) => true_term,
            (Op::And | Op::Or, &[a, b], ..) if self.is_constant(b) => a,
            (Op::Select | Op::ReplaceNan(_), &[condition, a, b], ..) if condition == true_term || a == b => a,
            (Op::Select | Op::ReplaceNan(_), &[condition, _, b], ..) if condition == false_term => b,
            (Op::Select, &[_, a, b], Op::Not, &[inner]) => self.select(inner, b, a),
            (Op::Select, &[condition, a, b], ..) if node.bits == 0 => {
                self.or(self.and(condition, a), self.and(self.not(condition), b))
            }
            (Op::Equal, &[a, b], ..) if a == b => true_term,
            (Op::Less { .. }, &[a, b], ..) if a == b => false_term,
            (Op::Equal, &[_, other], Op::Select, &[condition, a, b])
                if [other, a, b].iter().all(|&term| self.is_constant(term)) =>
            {
                self.select(condition, self.bool_constant(a == other), self.bool_constant(b == other))
            }
            (Op::Resize { .. }, &[a], ..) if first.bits == node.bits => a,
            // Programs test a product for overflow with `n / d < x`, which solvers do not recognise once
            // bit-blasted.
            (Op::Less { is_signed: false }, &[_, x], Op::Int(IntOp::UDiv), &[n, d])
                if self.is_constant(n) && !self.is_constant(x) =>
            {
                let wide = 2 * first.bits;
                let [n, d, x] = [n, d, x].map(|term| self.resize(false, first.bits, wide, &term));
                self.is_less(false, wide, &n, &self.apply_int_op(IntOp::Mul, wide, &d, &x))
            }
            _ => return None,
        })
    }
}
