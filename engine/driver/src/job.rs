//! The description of a job.

use std::ops::Index;

use rewright_base::ErrorKind;
use rewright_ir::{Diagnostic, OutputOptions};
use rewright_rules::Limits;
use rewright_rules::program::Stage;

use crate::database::Db;
use crate::ids::{PassId, StageNumber};
use crate::input::Input;
use crate::options::resolve_options;
use crate::passes::{Pass, PassKey};
use crate::schedule::{FuelCutoff, Pipeline};

/// Passes to run on an input, one after another.
#[derive(Clone)]
#[non_exhaustive]
pub struct Job {
    pub input: Input,
    pub passes: Vec<Pass>,
    /// Names and values, as after `-D`. Each sets the option of that name in every pass that has one.
    pub options: Vec<(String, String)>,
    pub limits: Limits,
    pub output: OutputOptions,
    /// The number of threads; 0 means one for each core. The result does not depend on it.
    pub threads: usize,
    /// Optimization fuel: the maximum number of matches to commit, counted function by function. If a rule edits the
    /// module, they are counted stage by stage.
    pub fuel: Option<u64>,
    /// The maximum number of stages to run, counted over all passes.
    pub stages: Option<usize>,
    /// Whether [`Output::tallies`](crate::Output::tallies) includes timings.
    pub timed: bool,
}

impl Job {
    pub fn new(input: Input, passes: Vec<Pass>) -> Job {
        Job {
            input,
            passes,
            options: Vec::new(),
            limits: Limits::default(),
            output: OutputOptions::default(),
            threads: 0,
            fuel: None,
            stages: None,
            timed: false,
        }
    }

    /// Returns every stage in order, with the index of its pass.
    pub fn all_stages(&self) -> impl Iterator<Item = (usize, &Stage)> {
        let passes = self.passes.iter().enumerate();
        passes.flat_map(|(index, pass)| pass.checked.program.stages.iter().map(move |stage| (index, stage)))
    }

    /// Returns the IDs of `passes`, in order.
    pub fn pass_ids(&self) -> impl Iterator<Item = PassId> + use<> {
        (0..self.passes.len()).map(PassId)
    }

    /// Returns an error if `options` contains an unknown name or an invalid value.
    pub fn check_options(&self) -> Result<(), Diagnostic> {
        let programs = || self.passes.iter().map(|pass| &pass.checked.program);
        let declared =
            || programs().flat_map(|program| program.options.values()).map(|option| option.name.as_str());
        if let Some((name, _)) =
            self.options.iter().find(|(name, _)| !declared().any(|declared| declared == name))
        {
            let error =
                Diagnostic::from_kind(ErrorKind::Usage, format!("no pass here has an option `{name}`"));
            let all = declared().collect::<Vec<_>>().join(", ");
            return Err(if all.is_empty() {
                error
            } else {
                error.help(format!("there is {all}")).did_you_mean(name, declared())
            });
        }
        for program in programs() {
            resolve_options(program, &self.options)?;
        }
        Ok(())
    }

    pub(crate) fn intern_pipeline<'db>(
        &self,
        db: &'db dyn Db,
        barriers: &[StageNumber],
        fuel_cutoff: Option<FuelCutoff>,
    ) -> Pipeline<'db> {
        let passes: Vec<PassKey> = self.passes.iter().map(|pass| pass.key.clone()).collect();
        Pipeline::new(
            db,
            self.input.0,
            passes,
            self.options.clone(),
            self.limits,
            self.stages,
            barriers.to_vec(),
            fuel_cutoff,
            self.timed,
        )
    }
}

impl Index<PassId> for Job {
    type Output = Pass;

    fn index(&self, pass: PassId) -> &Pass {
        &self.passes[pass.0]
    }
}
