//! Queries a solver about a formula, with a new process for each query.
//!
//! An answer is trusted only if the solver exits with status 0, and prints no other response than `success`,
//! the result of `check-sat` and the requested model. After an `error` or an `unsupported`, the solver may
//! have answered about another formula.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use super::process::{self, TIMEOUT_MESSAGE};
use super::response::{Answer, parse_answer};
use super::script::{format_name, write_model_request, write_query};
use super::{Term, Terms};

/// A program that reads SMT-LIB on its standard input, and its timeouts.
#[derive(Clone, Debug)]
pub struct Solver {
    pub program: PathBuf,
    pub time_per_function: Duration,
    /// The timeout for all functions together.
    pub total_time: Option<Duration>,
}

impl Solver {
    /// The programs whose options are known, in order of preference.
    pub const NAMES: [&str; 3] = ["z3", "bitwuzla", "cvc5"];

    fn find_known_name(&self) -> Option<&'static str> {
        let file_name = self.program.file_name().unwrap_or_default().to_string_lossy();
        Solver::NAMES.into_iter().find(|known| file_name.starts_with(known))
    }

    /// The solver receives the timeout `limit` too, so that it exits even if this process is killed first.
    fn build_arguments(&self, limit: Duration) -> Vec<String> {
        let seconds = limit.as_secs() + 2;
        match self.find_known_name() {
            Some("z3") => vec!["-in".into(), format!("-T:{seconds}"), "-memory:2048".into()],
            Some("bitwuzla") => vec!["--time-limit".into(), format!("{seconds}000")],
            Some(_) => vec!["--lang=smt2".into(), "--fp-exp".into(), format!("--tlimit={seconds}000")],
            None => Vec::new(),
        }
    }
}

/// The queries about one function. Each error is a reason why the function is not proved.
pub(crate) struct Session<'a> {
    pub solver: &'a Solver,
    pub deadline: Instant,
}

/// An assignment of values to variables. A missing variable is 0.
#[derive(Default)]
pub(crate) struct Model(FxHashMap<Term, BigUint>);

impl Model {
    pub fn get_value(&self, terms: &Terms, variable: Term) -> Term {
        terms.intern_constant(terms.get_width(variable), self.0.get(&variable).cloned().unwrap_or_default())
    }

    /// Substitutes the model into `roots`. Each result is a constant, unless it contains an uninterpreted
    /// function.
    pub fn evaluate_terms(&self, terms: &Terms, roots: &[Term]) -> Vec<Term> {
        terms.substitute_variables(roots, |variable| Some(self.get_value(terms, variable)))
    }
}

impl Session<'_> {
    pub fn get_remaining_time(&self) -> Result<Duration, String> {
        self.deadline.checked_duration_since(Instant::now()).ok_or_else(|| TIMEOUT_MESSAGE.into())
    }

    /// Returns a model of `formula`, or `None` if it is unsatisfiable.
    pub fn find_model(&self, terms: &Terms, formula: Term) -> Result<Option<Model>, String> {
        if let Some(value) = terms.get_constant(formula) {
            return Ok(value.bit(0).then(Model::default));
        }
        let variables = terms.collect_variables(&[formula]);
        let query = write_query(terms, formula);
        let request = if variables.is_empty() { String::new() } else { write_model_request(&variables) };
        // `get-value` is an error unless the result is `sat`. A solver that is not known to respond before the
        // end of its input is therefore run a second time for the model.
        let answer = if self.solver.find_known_name() == Some("z3") {
            self.run_script(query, Some(request))?
        } else {
            match self.run_script(query.clone(), None)? {
                Answer::Sat(_) if !request.is_empty() => match self.run_script(query + &request, None)? {
                    Answer::Unsat => return Err("the solver answered both `sat` and `unsat`".into()),
                    answer => answer,
                },
                answer => answer,
            }
        };
        match answer {
            Answer::Unsat => Ok(None),
            Answer::Sat(values) => {
                parse_model(terms, &variables, &values).map(Some).ok_or("the solver gave no model".into())
            }
            Answer::Unknown => Err("the solver gave up".into()),
        }
    }

    /// `model_request` is sent after `script` if the solver responds to that with `sat`.
    fn run_script(&self, script: String, model_request: Option<String>) -> Result<Answer, String> {
        let mut command = Command::new(&self.solver.program);
        command.args(self.solver.build_arguments(self.get_remaining_time()?));
        parse_answer(&process::run_solver(command, script, model_request, self.deadline)?)
    }
}

/// Reads `((t1 #x2a) (t2 true) (t3 (_ bv5 8)))`.
fn parse_model(terms: &Terms, variables: &[Term], text: &str) -> Option<Model> {
    let is_separator = |character: char| character.is_whitespace() || "()|".contains(character);
    let mut words = text.split(is_separator).filter(|word| !["", "_"].contains(word));
    let mut read = |&variable: &Term| {
        let variable_name = format_name(variable);
        words.find(|&word| word == variable_name)?;
        let value = match words.next()?.as_bytes() {
            b"true" => true.into(),
            b"false" => false.into(),
            [b'#', b'b', digits @ ..] => BigUint::parse_bytes(digits, 2)?,
            [b'#', b'x', digits @ ..] => BigUint::parse_bytes(digits, 16)?,
            other => BigUint::parse_bytes(other.strip_prefix(b"bv")?, 10)?,
        };
        (value.bits() <= terms.get_width(variable).max(1).into()).then_some((variable, value))
    };
    variables.iter().map(&mut read).collect::<Option<_>>().map(Model)
}
