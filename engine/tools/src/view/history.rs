//! The input of a report: the histories of the displayed functions, and the names of the omitted ones.

use std::sync::Arc;

use rewright_base::words::format_count;
use rewright_driver::{Engine, FunctionHistory, Job, Output};
use rewright_ir::{Context, Module, Sym};

use super::escape::truncate_text;
use crate::parse_output;

pub struct History<'j> {
    pub(super) job: &'j Job,
    pub(super) contexts: Contexts,
    pub(super) functions: Vec<FunctionHistory<'j>>,
    /// The names of the changed functions that are omitted.
    pub(super) omitted: &'j [&'j str],
}

pub(super) struct Contexts {
    pub input: Arc<dyn Context>,
    /// The context of the output, which also has the symbols that the passes declared.
    pub output: Option<Arc<dyn Context>>,
}

impl Contexts {
    /// Whether each function is a single block, in which branches name constructs.
    pub(super) fn is_one_block(&self) -> bool {
        self.input.dialect().name() == "wat"
    }
}

impl<'j> History<'j> {
    /// Traces the first `max_functions` of the `changed` functions through `job`, which transformed `input` into
    /// `output`.
    pub fn new(
        engine: &Engine,
        job: &'j Job,
        (input, output): (&dyn Module, &Output),
        changed: &'j [&'j str],
        max_functions: usize,
    ) -> Self {
        let (shown, omitted) = changed.split_at(max_functions.min(changed.len()));
        let shown: Vec<Sym> = shown.iter().map(|name| Sym::new(name)).collect();
        let output = parse_output(input, output).map(|result| result.context().clone());
        let contexts = Contexts { input: input.context().clone(), output };
        History { job, contexts, functions: engine.history(job, &shown), omitted }
    }

    pub(super) fn format_pass_names(&self) -> String {
        self.job.passes.iter().map(|pass| pass.name()).collect::<Vec<_>>().join(", ")
    }

    /// Returns a note that lists `additional` and then the omitted functions, or `None` if both are empty.
    pub(super) fn describe_omitted<'n>(
        &'n self,
        additional: impl Iterator<Item = &'n str>,
    ) -> Option<String> {
        const MAX_NAMES: usize = 20;
        let names: Vec<&str> = additional.chain(self.omitted.iter().copied()).collect();
        if names.is_empty() {
            return None;
        }
        let mut listed: Vec<String> =
            names.iter().take(MAX_NAMES).map(|name| truncate_text(name, 80)).collect();
        if names.len() > MAX_NAMES {
            listed.push("…".into());
        }
        let count = format_count(names.len(), "more changed function");
        Some(format!("Left out: {count} ({}). Choose with --function.", listed.join(", ")))
    }
}
