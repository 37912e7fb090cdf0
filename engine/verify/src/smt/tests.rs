//! Differential tests of the two domains: on seeded operands, each operation has the same result on numbers
//! as on terms.

use std::process::Command;
use std::time::{Duration, Instant};

use num_bigint::BigUint;
use rewright_ir::Attrs;
use rewright_ir::arith::{
    ChoiceKind, Comparison, Domain, Flags, FloatOp, Format, IntOp, Number, Numbers, Operation, Scalar, Value,
};
use rewright_ir::llvm::semantics::{Intrinsic, Opcode, Predicate};

use super::{Session, Solver, Term, Terms};
use crate::choices::mix_bits;

const INTRINSICS: &[Intrinsic] = {
    use Intrinsic::*;
    &[
        Smax,
        Smin,
        Umax,
        Umin,
        Abs,
        Ctpop,
        Ctlz,
        Cttz,
        Bitreverse,
        Bswap,
        Fshl,
        Fshr,
        Scmp,
        Ucmp,
        SaddSat,
        UaddSat,
        SsubSat,
        UsubSat,
        SshlSat,
        UshlSat,
        SaddWithOverflow,
        UaddWithOverflow,
        SsubWithOverflow,
        UsubWithOverflow,
        SmulWithOverflow,
        UmulWithOverflow,
        FptosiSat,
        FptouiSat,
        IsFpclass,
        Fabs,
        Copysign,
        Sqrt,
        Floor,
        Ceil,
        Trunc,
        Round,
        Rint,
        Lround,
        Lrint,
        Fma,
        Fmuladd,
        Minnum,
        Maxnum,
        Minimum,
        Maximum,
        Minimumnum,
        Maximumnum,
        Canonicalize,
    ]
};
const OPCODES: &[Opcode] = {
    use Opcode::*;
    &[
        Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor, Select, FNeg, FpExt, ZExt,
        SExt, FpToSi, FpToUi, SiToFp, UiToFp, FAdd, FSub, FMul, FDiv, FRem,
    ]
};
const WIDTHS: [u32; 7] = [1, 5, 8, 25, 32, 64, 80];
const FORMATS: [Format; 5] = [Format::Half, Format::BFloat, Format::Single, Format::Double, Format::Quad];

struct Random(u64);

impl Random {
    fn next_u64(&mut self) -> u64 {
        self.0 = mix_bits(self.0);
        self.0
    }

    fn choose_from<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.next_u64() as usize % items.len()]
    }

    fn generate_type(&mut self) -> Scalar {
        let both = [Scalar::Int(self.choose_from(&WIDTHS)), Scalar::Float(self.choose_from(&FORMATS))];
        self.choose_from(&both)
    }

    /// Most results are at or near a boundary value of `ty`, or of an integer type that they may be converted
    /// to.
    fn generate_number(&mut self, ty: Scalar) -> BigUint {
        let any = u128::from(self.next_u64()) << 64 | u128::from(self.next_u64());
        let small = u128::from(self.next_u64() % 9);
        let boundary = match ty {
            Scalar::Int(bits) => {
                self.choose_from(&[0, small, 1 << (bits - 1), 1 << (any % u128::from(bits)), any])
            }
            Scalar::Float(format) => {
                let power = self.choose_from(&WIDTHS) - self.choose_from(&[0, 1]);
                let power = format.convert_integer(1 << power, false);
                let halves = format.scale_exponent(format.convert_integer(small, false), -1);
                let infinity = format.infinity();
                let quiet = format.infinity() | format.quiet_bit();
                self.choose_from(&[0, power, power, halves, format.min_normal(), infinity, quiet, any])
                    ^ self.choose_from(&[0, format.sign_bit()])
            }
        };
        Number::new(ty.bits(), boundary.wrapping_add(self.choose_from(&[0, 0, 1, u128::MAX])))
    }
}

/// An operation's `(actual, expected)` result terms, and the value of each variable.
struct Sample {
    name: String,
    pairs: Vec<(Term, Term)>,
    inputs: Vec<(Term, Term)>,
}

fn list_operations() -> Vec<Operation> {
    use Predicate::{Eq, Ne, Sge, Sgt, Ule, Ult};
    let named = OPCODES.iter().map(|&opcode| Operation::from_opcode(opcode, Attrs::EMPTY));
    let named = named.chain(INTRINSICS.iter().copied().map(Operation::from_intrinsic));
    let integers = [Eq, Ne, Ult, Ule, Sgt, Sge]
        .map(|predicate| predicate.to_integer_comparison().map(Operation::Compare));
    let floats = (0..16).map(|bits| Comparison::from_bits(bits).map(Operation::CompareFloats));
    named.chain(integers).chain(floats).chain([Some(Operation::Identity)]).map(Option::unwrap).collect()
}

/// Some operands are constants and some repeat a variable, which exercises simplification.
fn generate_sample(terms: &Terms, operation: Operation, max_width: u32, random: &mut Random) -> Sample {
    let (types, result) = loop {
        let pool =
            [random.generate_type(), random.generate_type(), Scalar::Int(random.choose_from(&[1, 32]))];
        let types: Vec<Scalar> = (0..=random.next_u64() % 3).map(|_| random.choose_from(&pool)).collect();
        let result = random.choose_from(&pool);
        if operation.accepts_types(&types, result) && types[0].bits() <= max_width {
            break (types, result);
        }
    };
    let flags = Flags::from_bits_truncate((random.next_u64() & random.next_u64()) as u16);
    let mut numbers = Vec::<Value<_>>::new();
    let mut symbols = Vec::<Value<Terms>>::new();
    let mut inputs = Vec::new();
    for (index, &ty) in types.iter().enumerate() {
        if index > 0 && types[0] == ty && random.next_u64().is_multiple_of(8) {
            numbers.push(Value { bits: BigUint::clone(&numbers[0].bits), poison: numbers[0].poison });
            symbols.push(Value { ..symbols[0] });
            continue;
        }
        let number = random.generate_number(ty);
        let is_poison = random.next_u64().is_multiple_of(16);
        let [bits, poison] =
            [terms.intern_constant(ty.bits(), number.clone()), terms.bool_constant(is_poison)].map(|value| {
                let term = if random.next_u64().is_multiple_of(5) {
                    value
                } else {
                    terms.new_variable(terms.get_width(value))
                };
                inputs.push((term, value));
                term
            });
        numbers.push(Value { bits: number, poison: is_poison });
        symbols.push(Value { bits, poison });
    }
    let choice = random.next_u64().is_multiple_of(2);
    let chooser = |freedom| if freedom == ChoiceKind::Bits { 0 } else { u64::from(choice) };
    let expected =
        operation.evaluate(&Numbers::<BigUint>::with_chooser(&chooser), flags, &types, result, &numbers);
    let actual = operation.evaluate(terms, flags, &types, result, &symbols);
    for variable in terms.choices.take() {
        let bits = terms.get_width(variable);
        inputs.push((variable, terms.intern_constant(bits, (bits == 0 && choice).into())));
    }
    let pairs = [
        (actual.undefined, terms.bool_constant(expected.undefined)),
        (actual.poison, terms.bool_constant(expected.poison)),
        (actual.bits, terms.intern_constant(result.bits(), expected.bits)),
    ];
    let meaningful = if expected.undefined { 1 } else { 3 - usize::from(expected.poison) };
    let operands: Vec<_> = numbers.iter().map(|value| format!("{:#x}", value.bits)).collect();
    let name = format!("{operation:?} {flags:?} of {types:?} {operands:?} to {result:?}");
    Sample { name, pairs: pairs[..meaningful].to_vec(), inputs }
}

fn build_equality(terms: &Terms, a: Term, b: Term) -> Term {
    if terms.get_width(a) == 0 { terms.select(b, a, terms.not(a)) } else { terms.is_equal(&a, &b) }
}

#[test]
fn terms_evaluate_as_numbers_do() {
    let mut random = Random(1);
    for operation in list_operations() {
        for _ in 0..150 {
            let terms = Terms::default();
            let Sample { name, pairs, inputs } = generate_sample(&terms, operation, u32::MAX, &mut random);
            let value = |variable| inputs.iter().find(|input| input.0 == variable).map(|input| input.1);
            for (actual, expected) in pairs {
                assert_eq!(
                    terms.get_constant(terms.substitute_variables(&[actual], value)[0]),
                    terms.get_constant(expected),
                    "{name}"
                );
            }
        }
    }
}

#[test]
fn a_quotient_is_compared_as_a_product() {
    let terms = Terms::default();
    let less = |terms: &Terms, a, b| terms.is_less(false, 4, &a, &b);
    let [divisor, other] = [4, 4].map(|bits| terms.new_variable(bits));
    for (n, d, x) in (0..16 * 15 * 16).map(|all| (all % 16, 1 + all / 16 % 15, all / 240)) {
        let quotient = terms.apply_int_op(IntOp::UDiv, 4, &terms.constant(4, n), &divisor);
        let value = |variable| Some(terms.constant(4, if variable == divisor { d } else { x }));
        assert_eq!(
            terms.substitute_variables(&[less(&terms, quotient, other)], value),
            [terms.bool_constant(n / d < x)]
        );
    }
}

/// Solvers bit-blast even an operation on known floats, which is slow for wide ones.
fn get_max_width(operation: Operation) -> u32 {
    use Operation::{Float, MultiplyAdd, Round, RoundToInteger, SquareRoot};
    if matches!(operation, Float(_) | MultiplyAdd { .. } | SquareRoot | Round(_) | RoundToInteger(_)) {
        16
    } else {
        32
    }
}

/// Tests every installed solver. z3 is required if `REWRIGHT_NO_SKIPS` is set.
#[test]
fn solvers_read_terms_as_numbers() {
    let is_installed = |name: &&str| Command::new(name).arg("--version").output().is_ok();
    let may_skip = std::env::var_os("REWRIGHT_NO_SKIPS").is_none_or(|value| value.is_empty() || value == "0");
    assert!(may_skip || is_installed(&"z3"), "z3 is not on PATH");
    for program in Solver::NAMES.into_iter().filter(is_installed) {
        let solver =
            Solver { program: program.into(), time_per_function: Duration::from_secs(600), total_time: None };
        let session = Session { solver: &solver, deadline: Instant::now() + solver.time_per_function };
        let mut random = Random(2);
        let mut operations = list_operations();
        operations.retain(|&operation| operation != Operation::Float(FloatOp::Rem));
        for group in operations.chunks(8) {
            let terms = Terms::default();
            let samples: Vec<Sample> = group
                .iter()
                .flat_map(|&operation| [operation; 4])
                .map(|operation| generate_sample(&terms, operation, get_max_width(operation), &mut random))
                .collect();
            let all = |pairs: &[(Term, Term)]| {
                pairs.iter().fold(terms.bool_constant(true), |all, &(a, b)| {
                    terms.and(all, build_equality(&terms, a, b))
                })
            };
            let inputs_match = samples.iter().fold(terms.bool_constant(true), |inputs_match, sample| {
                terms.and(inputs_match, all(&sample.inputs))
            });
            // Each sample's result is a variable, so that the model identifies the sample that fails.
            let results: Vec<Term> = samples.iter().map(|_| terms.new_variable(0)).collect();
            let checks = samples.iter().zip(&results).map(|(sample, &result)| (all(&sample.pairs), result));
            let formula = terms.and(inputs_match, all(&checks.collect::<Vec<_>>()));
            let model = session.find_model(&terms, formula).unwrap().expect("the inputs are possible");
            for (sample, &result) in samples.iter().zip(&results) {
                assert!(!terms.is_false(model.get_value(&terms, result)), "{program}: {}", sample.name);
            }
        }
    }
}
