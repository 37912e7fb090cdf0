//! Searches for arguments and nondeterministic choices of AFTER that no choices of BEFORE can match, by
//! counterexample-guided quantifier instantiation.
//!
//! The solver never sees the quantifier over BEFORE's choices. It is replaced by *instances*, each of which
//! has a term for every choice. If no input fails for all instances, refinement is proved. If one does, the
//! solver is queried for choices that match on that input, and those become the next instance.
//!
//! An `undef` argument represents any set of values. The worst set for BEFORE contains exactly the values
//! that AFTER samples, so each of BEFORE's undef variables must equal one of those.

use rewright_ir::arith::Domain;
use rustc_hash::FxHashMap;

use super::encoder::Behaviour;
use super::{EncodeResult, RefinementQuery};
use crate::smt::{Model, Session, Term};

const MAX_INSTANCES: usize = 32;
const MAX_CANDIDATES: usize = 64;

type Instance = FxHashMap<Term, Term>;

/// A choice or an undef variable of BEFORE.
struct Unknown {
    variable: Term,
    /// The terms that it is likely to equal. If `is_restricted`, it must equal one of them.
    candidates: Vec<Term>,
    is_restricted: bool,
}

impl Behaviour {
    /// Returns those of `variables` that belong to this function, each with the argument lane that it
    /// samples.
    fn filter_own_variables(&self, variables: &[Term]) -> Vec<(Term, Option<Term>)> {
        let own = |&variable: &Term| {
            Some((
                variable,
                self.choices.get(&variable).map(|_| None).or(self.undef_variables.get(&variable).copied())?,
            ))
        };
        variables.iter().filter_map(own).collect()
    }
}

impl RefinementQuery {
    /// Returns whether `undef` arguments can expose a difference that other arguments cannot.
    pub(super) fn depends_on_undef(&self) -> bool {
        let variables = self.terms.collect_variables(&[self.encode_failure()]);
        let mut read: Vec<Term> = self
            .after
            .filter_own_variables(&variables)
            .into_iter()
            .filter_map(|(_, argument)| argument)
            .collect();
        read.sort_unstable();
        let is_use_invariant = |variable| self.before.use_invariant.contains(variable);
        read.windows(2).any(|pair| pair[0] == pair[1])
            || self.result_varies(&variables) && variables.iter().any(is_use_invariant)
    }

    /// Returns whether AFTER's result may differ at each use, considering only `variables`.
    fn result_varies(&self, variables: &[Term]) -> bool {
        self.after.result.undef_variables.iter().any(|read| variables.binary_search(read).is_ok())
    }

    /// Returns `None` if there is no counterexample.
    pub(super) fn find_counterexample(&self, session: &Session) -> EncodeResult<Option<Model>> {
        let terms = &self.terms;
        let failure = self.encode_failure();
        let (mut instance, unknowns) = self.build_first_instance(failure);
        let mut formula = self.precondition;
        for round in 0..MAX_INSTANCES {
            let instance_fails =
                terms.substitute_variables(&[failure], |variable| instance.get(&variable).copied())[0];
            formula = terms.and(formula, instance_fails);
            let Some(model) = session.find_model(terms, formula)? else { return Ok(None) };
            let Some(matching) =
                self.find_matching_choices(session, failure, &model, &instance, &unknowns)?
            else {
                return Ok(Some(model));
            };
            let last = instance.clone();
            for Unknown { variable, candidates, is_restricted } in &unknowns {
                let value = matching.get_value(terms, *variable);
                let values = model.evaluate_terms(terms, candidates);
                let equal_candidates = candidates.iter().zip(values).filter(|&(_, other)| other == value);
                let equal_candidates: Vec<Term> = equal_candidates.map(|(&candidate, _)| candidate).collect();
                if !equal_candidates.contains(&last[variable]) {
                    let other = if *is_restricted { last[variable] } else { value };
                    instance.insert(
                        *variable,
                        *equal_candidates.get(round % equal_candidates.len().max(1)).unwrap_or(&other),
                    );
                }
            }
            // The two models disagree about an uninterpreted function, so only a run can decide.
            if instance == last {
                return Ok(Some(model));
            }
        }
        Err("too many of BEFORE's choices had to be tried".into())
    }

    /// Returns the condition that AFTER does not refine BEFORE, for fixed choices of each.
    fn encode_failure(&self) -> Term {
        let RefinementQuery { terms, before, after, .. } = self;
        let differs = before.result.lanes.iter().zip(&after.result.lanes).fold(
            terms.bool_constant(false),
            |any, (old, new)| {
                let is_other = terms.or(new.poison, terms.not(terms.is_equal(&old.bits, &new.bits)));
                terms.or(any, terms.and(terms.not(old.poison), is_other))
            },
        );
        let diverges = terms.or(after.undefined, terms.and(terms.not(after.exceeds_unroll_bound), differs));
        terms.and(terms.not(terms.or(before.undefined, before.exceeds_unroll_bound)), diverges)
    }

    /// Pairs BEFORE's variables with AFTER's in order, and lists those that later instances may change.
    ///
    /// If AFTER's result may differ at each use, one run of BEFORE must produce all those values. BEFORE's
    /// `use_invariant` variables are then the same in every instance.
    fn build_first_instance(&self, failure: Term) -> (Instance, Vec<Unknown>) {
        let RefinementQuery { terms, before, after, .. } = self;
        let variables = terms.collect_variables(&[failure]);
        let after_variables = after.filter_own_variables(&variables);
        let varying = &after.result.undef_variables;
        let result_varies = self.result_varies(&variables);
        let mut instance = Instance::default();
        let mut unknowns = Vec::new();
        let mut counts = FxHashMap::default();
        for (variable, argument) in before.filter_own_variables(&variables) {
            let bits = terms.get_width(variable);
            let is_fixed = result_varies && before.use_invariant.contains(&variable);
            let is_compatible = |&&(other, source): &&(Term, Option<Term>)| {
                source == argument
                    && terms.get_width(other) == bits
                    && !(is_fixed && varying.contains(&other))
            };
            let mut candidates: Vec<Term> =
                after_variables.iter().filter(is_compatible).map(|&(other, _)| other).collect();
            if candidates.is_empty() {
                candidates.push(argument.unwrap_or(terms.intern_constant(bits, Default::default())));
            }
            let count: &mut usize = counts.entry((argument, bits, is_fixed)).or_default();
            instance.insert(variable, candidates[*count % candidates.len()]);
            *count += 1;
            if argument.is_none() {
                // Try the most recently computed values first: the choice most often has to equal the result.
                let results = after.result.lanes.iter().map(|lane| &lane.bits);
                let computed = results.chain(after.computed.iter().rev()).copied();
                candidates = computed
                    .filter(|&term| terms.get_width(term) == bits)
                    .take(MAX_CANDIDATES)
                    .chain(candidates)
                    .collect();
            }
            if !is_fixed {
                unknowns.push(Unknown { variable, candidates, is_restricted: argument.is_some() });
            }
        }
        (instance, unknowns)
    }

    /// Returns values of `unknowns` with which BEFORE matches what AFTER does in `model`.
    fn find_matching_choices(
        &self,
        session: &Session,
        failure: Term,
        model: &Model,
        instance: &Instance,
        unknowns: &[Unknown],
    ) -> EncodeResult<Option<Model>> {
        let terms = &self.terms;
        if unknowns.is_empty() {
            return Ok(None);
        }
        let known = |variable: Term| {
            let is_unknown = unknowns.iter().any(|unknown| unknown.variable == variable);
            (!is_unknown)
                .then(|| model.evaluate_terms(terms, &[*instance.get(&variable).unwrap_or(&variable)])[0])
        };
        let mut formula = terms.not(terms.substitute_variables(&[failure], known)[0]);
        for Unknown { variable, candidates, .. } in unknowns.iter().filter(|unknown| unknown.is_restricted) {
            let values = model.evaluate_terms(terms, candidates);
            let is_one = values.iter().fold(terms.bool_constant(false), |any, value| {
                terms.or(any, terms.is_equal(variable, value))
            });
            formula = terms.and(formula, is_one);
        }
        session.find_model(terms, formula)
    }
}
