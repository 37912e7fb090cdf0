//! The verdict of a comparison, and its coverage.

use rewright_ir::Sym;

use crate::Difference;

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub verdict: Verdict,
    /// The number of entry functions.
    pub functions: usize,
    /// The number of those with a conclusive run.
    pub checked: usize,
    /// The number of those that were tested with every argument list.
    pub exhausted: usize,
    /// The number of runs in which both programs terminated and agreed.
    pub runs: u64,
    /// The number of runs in which BEFORE had undefined behaviour, which allows AFTER to do anything.
    pub undefined: u64,
    /// Each reason for an inconclusive run, with its count, the most frequent first.
    pub inconclusive: Vec<(String, u64)>,
    /// The functions whose refinement a solver has proved.
    pub proved: Vec<Sym>,
    /// The other functions with a conclusive run, each with the reason why it is not proved.
    pub tested: Vec<(Sym, String)>,
    /// The symbols without a conclusive run, each with the reason.
    pub unchecked: Vec<(Sym, String)>,
    /// Descriptions of other changes that no run can check.
    pub notes: Vec<String>,
    /// The first function for which a run suggested a difference without confirming it, and the evidence.
    pub unconfirmed_difference: Option<(Sym, String)>,
    /// The number of basic blocks of AFTER's entry functions that were reached, out of `blocks`.
    pub blocks_covered: usize,
    pub blocks: usize,
}

impl Report {
    /// Whether every change is covered by a proof.
    pub fn is_proved(&self) -> bool {
        matches!(self.verdict, Verdict::Same)
            && self.proved.len() == self.functions
            && self.tested.is_empty()
            && self.unchecked.is_empty()
            && self.notes.is_empty()
    }
}

#[derive(Clone, Debug, Default)]
pub enum Verdict {
    Same,
    Differs(Box<Difference>),
    /// No run was conclusive, or [`Report::unconfirmed_difference`] is set.
    #[default]
    Inconclusive,
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
    /// The next entry function.
    pub function: Sym,
}

/// Why two programs could not be compared.
#[derive(Clone, Debug)]
pub enum Error {
    /// The options do not match the programs.
    Usage(String),
    /// A program is invalid. Spans are relative to the text of its whole module.
    Invalid(Side, rewright_ir::Diagnostic),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}
