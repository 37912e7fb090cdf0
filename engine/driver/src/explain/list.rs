//! Enumerates the values of a relation, a function or a stack over a module.

use std::collections::HashSet;

use rewright_base::ErrorKind;
use rewright_ir::{Diagnostic, Span};
use rewright_rules::program::{Body, DefId};
use rewright_rules::{SourceLocation, explain};

use super::Answer;
use super::names::check_name_exists;
use super::source_map::SourceMap;
use crate::engine::Engine;
use crate::ids::StageNumber;
use crate::job::Job;

impl Engine {
    /// Lists the values of the definition `name` on the input, or on the output of the stage `after`.
    pub fn list(
        &self,
        job: &Job,
        name: &str,
        function: Option<&str>,
        after: Option<&str>,
    ) -> Result<Answer, Diagnostic> {
        let stages: Vec<_> = job.all_stages().collect();
        check_name_exists("stage", after, stages.iter().map(|(_, stage)| stage.name.as_str()))?;
        let last_stage = stages.iter().rposition(|(_, stage)| Some(stage.name.as_str()) == after);
        let stage_count = last_stage.map_or(0, |last| last + 1);
        let last_pass = last_stage.map(|last| stages[last].0);
        let (pass, id) = find_definition(job, name, last_pass.unwrap_or(0))?;
        let program = &job.passes[pass].checked.program;

        // The definition is evaluated by the pass that runs next, so that must be the pass that contains it.
        let mut passes = job.passes[..last_pass.map_or(0, |last| last + 1)].to_vec();
        if last_pass != Some(pass) {
            if stages.get(stage_count).is_some_and(|&(next, _)| Some(next) == last_pass) {
                let message = format!("`{name}` is not part of the pass that this stage is in the middle of");
                return Err(Diagnostic::from_kind(ErrorKind::Usage, message));
            }
            passes.push(job.passes[pass].clone());
        }
        let mut job = Job { passes, ..job.clone() };
        let options: Vec<_> =
            job.passes.iter().flat_map(|pass| pass.checked.program.options.values()).collect();
        job.options.retain(|(name, _)| options.iter().any(|option| option.name == *name));

        let mut answer = Answer { errors: self.collect_errors(&job, Some(stage_count)), ..Answer::default() };
        if !answer.errors.is_empty() {
            return Ok(answer);
        }
        let Some(source_map) = SourceMap::new(self, &job) else { return Ok(answer) };
        let selected = source_map.find_function(function)?;
        let mut declared = HashSet::new();
        self.visit_before_stage(&job, StageNumber(stage_count), false, |unit, runner| {
            let Some(function) = unit.as_function() else { return };
            if selected.is_some_and(|selected| selected != function) || !answer.errors.is_empty() {
                return;
            }
            let header = SourceLocation::Code(function, Span::default());
            match explain::query_definition(runner.machine_mut(), id, &mut declared) {
                Ok(rows) => answer.rows.extend(rows.into_iter().map(|row| {
                    let line = row
                        .location
                        .into_iter()
                        .chain([header])
                        .find_map(|location| source_map.get_line_number(location));
                    format!("{}:{}: {}", source_map.name, line.unwrap_or_default(), row.text)
                })),
                Err(diagnostic) => answer.errors.push(source_map.resolve_diagnostic(&diagnostic, program)),
            }
        });
        Ok(answer)
    }
}

/// Returns the pass index and the ID of the definition `name`. The pass at index `preferred` is searched first.
fn find_definition(job: &Job, name: &str, preferred: usize) -> Result<(usize, DefId), Diagnostic> {
    let mut all = Vec::new();
    for (index, pass) in job.passes.iter().enumerate() {
        let program = &pass.checked.program;
        let is_guard = |id| program.stages.iter().any(|stage| stage.guard == Some(id));
        let listed = program.definitions.iter().filter(|&(id, definition)| {
            !matches!(definition.body, Body::Edits(_) | Body::Missing) && !is_guard(id)
        });
        all.extend(listed.map(|(id, definition)| (index, id, definition)));
    }
    check_name_exists(
        "relation or function",
        Some(name),
        all.iter().map(|(.., definition)| definition.name.as_str()),
    )?;
    let program = |pass: usize| &job.passes[pass].checked.program;
    let (pass, id, definition) = all
        .into_iter()
        .filter(|(.., definition)| definition.name == name)
        .min_by_key(|&(pass, _, definition)| (pass != preferred, program(pass).sites[definition.site].source))
        .expect("it exists");
    match definition.params.iter().find(|(_, ty)| !explain::can_enumerate(program(pass), ty)) {
        None => Ok((pass, id)),
        Some((param, ty)) => {
            let mut error = Diagnostic::from_kind(
                ErrorKind::Usage,
                format!("cannot list `{name}`: `{param}` may be any {ty}"),
            );
            error.labels.push(program(pass).make_label(definition.site, ""));
            Err(error.help("define a function that calls it with the values that you want, and query that"))
        }
    }
}
