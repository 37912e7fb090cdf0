//! Proves with an SMT solver that a function of AFTER refines that of BEFORE on every input.
//!
//! `encoder` translates each function to terms, and rejects whatever it cannot encode exactly.
//! `counterexample` searches for inputs that distinguish them. A counterexample is reported only after the
//! interpreter has confirmed it.

mod annotations;
mod counterexample;
mod encoder;
mod instruction;
mod values;

use rewright_interp::llvm::Program;
use rewright_ir::arith::Domain;
use rewright_ir::{Function, Slot, Sym};

use self::encoder::{Behaviour, Encoder};
use self::values::{EncodedValue, Lane, get_lane_types};
use super::inputs::values::get_argument_keys;
use super::nondeterminism::{get_freeze_key, get_refuted_key};
use super::references::read_function;
use crate::choices::Choices;
use crate::search::ProofResult;
use crate::smt::{Model, Session, Term, Terms};

/// The error explains why there is no proof.
type EncodeResult<T> = Result<T, String>;

/// Each class of arguments is a separate query, because the simpler classes are far easier to solve.
#[derive(Clone, Copy, PartialEq)]
struct Case {
    /// Whether some argument is poison.
    has_poison: bool,
    /// Whether an argument may have a different value at each use, as `undef` does.
    has_undef: bool,
}

const DEFINED_ARGUMENTS: Case = Case { has_poison: false, has_undef: false };

/// The encodings of both functions on the same arguments.
struct RefinementQuery {
    terms: Terms,
    /// `None` for a parameter whose type is not encoded.
    arguments: Vec<Option<EncodedValue>>,
    /// The precondition that the case imposes on the arguments.
    precondition: Term,
    before: Behaviour,
    after: Behaviour,
}

struct Prover<'a, 'm> {
    programs: &'a [Program<'m>; 2],
    functions: [Function; 2],
    session: &'a Session<'a>,
}

pub(super) fn prove_refinement(
    programs: &[Program; 2],
    name: Sym,
    session: &Session,
) -> EncodeResult<ProofResult> {
    let prover = Prover::new(programs, name, session)?;
    let mut has_loop = false;
    for has_undef in [false, true] {
        for has_poison in [false, true] {
            let Some(query) = prover.encode_case(Case { has_poison, has_undef })? else { continue };
            has_loop = query.before.has_loop || query.after.has_loop;
            if has_undef && !query.depends_on_undef() {
                continue;
            }
            let found = query.find_counterexample(session).map_err(|reason| match has_undef {
                true => {
                    format!("it is proved only for arguments that are not `undef`; for the rest, {reason}")
                }
                false => reason,
            })?;
            match found {
                Some(_) if has_undef => {
                    return Err("it may differ if an argument is `undef`, which no run can show".into());
                }
                Some(model) => {
                    return Ok(ProofResult::Refuted(
                        query.convert_model(&model).with_overrides([(get_refuted_key(), 1)]),
                    ));
                }
                None => {}
            }
        }
        if has_loop {
            return Err(format!(
                "it has a loop, which was unrolled for {} iterations",
                encoder::MAX_ITERATIONS
            ));
        }
    }
    Ok(ProofResult::Proved)
}

/// Returns arguments on which BEFORE may have no undefined behaviour.
pub(super) fn find_defined_input(programs: &[Program; 2], name: Sym, session: &Session) -> Option<Choices> {
    let query = Prover::new(programs, name, session).ok()?.encode_case(DEFINED_ARGUMENTS).ok()??;
    let model = session.find_model(&query.terms, query.terms.not(query.before.undefined)).ok()??;
    Some(query.convert_model(&model))
}

impl<'a, 'm> Prover<'a, 'm> {
    fn new(programs: &'a [Program<'m>; 2], name: Sym, session: &'a Session) -> EncodeResult<Self> {
        session.get_remaining_time()?;
        let [Some(before), Some(after)] = programs.each_ref().map(|program| read_function(program, name))
        else {
            return Err("only a function with a body can be proved".into());
        };
        // A named type may have a different definition in each module.
        let (params, results) = before.ty.signature();
        let has_same_lanes = |&ty| get_lane_types(&programs[0], ty) == get_lane_types(&programs[1], ty);
        if before.ty != after.ty || !params.iter().chain(results).all(has_same_lanes) {
            return Err("its type has changed".into());
        }
        Ok(Prover { programs, functions: [before, after], session })
    }

    /// Returns `None` if BEFORE has undefined behaviour on all the arguments of `case`.
    fn encode_case(&self, case: Case) -> EncodeResult<Option<RefinementQuery>> {
        let terms = Terms::default();
        let program = &self.programs[0];
        let function = &self.functions[0];
        let mut arguments = Vec::new();
        let mut some_poison = terms.bool_constant(false);
        let mut has_undefined_argument = false;
        for (param, data) in &function.params {
            let slot = Slot::Operand(param.as_u32());
            let may_be_undefined = !program
                .get_value_constraints(
                    annotations::get_header_attributes(program, function.name),
                    slot,
                    data.ty,
                    false,
                )
                .noundef;
            let argument = get_lane_types(program, data.ty).ok().map(|types| {
                let poison = || {
                    if may_be_undefined && case.has_poison {
                        terms.new_variable(0)
                    } else {
                        terms.bool_constant(false)
                    }
                };
                let lanes: Vec<Lane> = types
                    .into_iter()
                    .map(|ty| Lane { ty, bits: terms.new_variable(ty.bits()), poison: poison() })
                    .collect();
                some_poison = lanes.iter().fold(some_poison, |some, lane| terms.or(some, lane.poison));
                has_undefined_argument |= may_be_undefined;
                let undef_variables = if may_be_undefined && case.has_undef {
                    lanes.iter().map(|lane| lane.bits).collect()
                } else {
                    Vec::new()
                };
                EncodedValue { lanes, undef_variables }
            });
            arguments.push(argument);
        }
        if case != DEFINED_ARGUMENTS && !has_undefined_argument {
            return Ok(None);
        }
        let encode = |side: usize| {
            Encoder::new(&terms, &self.programs[side], &self.functions[side], side == 1, self.session)
                .encode_function(&arguments)
        };
        let before = encode(0)?;
        let after = encode(1)?;
        if case == DEFINED_ARGUMENTS {
            annotations::compare_headers(self.programs, function.name, &arguments)?;
        }
        let precondition = if case.has_poison { some_poison } else { terms.bool_constant(true) };
        Ok(Some(RefinementQuery { terms, arguments, precondition, before, after }))
    }
}

impl RefinementQuery {
    /// Returns choices that reproduce `model`: its arguments, and its results of `freeze` in AFTER.
    fn convert_model(&self, model: &Model) -> Choices {
        let terms = &self.terms;
        let limbs = |bits: Term, condition: Term| {
            let values = model.evaluate_terms(terms, &[bits, condition]);
            let mut limbs = terms.get_constant(values[0]).unwrap_or_default().to_u64_digits();
            limbs.resize(terms.get_width(bits).div_ceil(64) as usize, 0);
            limbs.into_iter().map(move |limb| (limb, !terms.is_false(values[1])))
        };
        let mut overrides = Vec::new();
        for (index, argument) in (0..).zip(&self.arguments) {
            let lanes = argument.iter().flat_map(|argument| &argument.lanes);
            for (leaf, (limb, is_poison)) in lanes.flat_map(|lane| limbs(lane.bits, lane.poison)).enumerate()
            {
                let [value, poison] = get_argument_keys(index, leaf);
                overrides.extend([(value, limb), (poison, is_poison.into())]);
            }
        }
        let frozen =
            self.after.freezes.iter().flat_map(|&(may_be_undefined, bits)| limbs(bits, may_be_undefined));
        let chosen = frozen.filter(|&(_, may_be_undefined)| may_be_undefined);
        overrides.extend((1..).zip(chosen).map(|(ordinal, (limb, _))| (get_freeze_key(ordinal), limb)));
        Choices::default().with_overrides(overrides)
    }
}
