//! `--bless`: regenerates a test's CHECK lines from the current output of its commands.
//!
//! A passing test with hand-written CHECK lines is not modified. Otherwise the script runs with FileCheck only
//! recording its inputs, and the directives of the prefixes in use are replaced. That can change line numbers in
//! the output, so it is repeated until the file reaches a fixed point. If the test then fails, the original file is
//! restored.

mod functions;
mod locals;
mod patterns;
mod placement;

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::shell::{CheckCall, Mode};
use crate::test_case::Trial;
use crate::text::unified_diff;
use crate::{Outcome, Source, Verdict};
use patterns::Section;

const MARK: &str = "NOTE: CHECK lines are written by `rewright test --bless`.";
const MOST_ROUNDS: usize = 5;

pub(crate) fn bless(original: Trial) -> Outcome {
    let Trial { runner, test, cancel, .. } = original;
    let before = original.judge();
    let is_marked = placement::is_marked(&original.text);
    if original.script.expects_failure || (before.verdict == Verdict::Pass && !is_marked) {
        return before;
    }
    let reason = match settle(&original) {
        Ok(None) => return before,
        Ok(Some(blessed)) => match blessed.judge() {
            after if after.verdict == Verdict::Pass => {
                let side = |text| Source { name: &test.name, text };
                return Outcome { changes: unified_diff(side(&original.text), side(&blessed.text)), ..after };
            }
            after => format!("it would still fail:\n{}", after.details),
        },
        Err(reason) => reason,
    };
    let mut details = format!("error: the test was not blessed, since {reason}");
    let is_intact = Trial::load(runner, test, cancel).is_ok_and(|now| now.text == original.text);
    if !is_intact && let Err(error) = runner.host.write_file(&test.path, &original.text) {
        details += &format!("error: cannot restore `{}`: {}\n", test.name, crate::cause(&error));
    }
    Outcome { verdict: Verdict::Fail, details, ..before }
}

/// Rewrites the test file until it reaches a fixed point. Returns the reloaded test, or `None` if it did not
/// change.
fn settle<'a>(original: &Trial<'a>) -> Result<Option<Trial<'a>>, String> {
    let Trial { runner, test, cancel, .. } = *original;
    let mut latest = None;
    for _ in 0..MOST_ROUNDS {
        let test_case = latest.as_ref().unwrap_or(original);
        let run = test_case.attempt(Mode::Recording);
        if let Some(failure) = run.failure {
            return Err(format!("a command fails whatever the CHECK lines are:\n{failure}"));
        }
        let calls: Vec<_> = run.trace.checks.iter().filter(|call| call.recorded_input.is_some()).collect();
        if calls.is_empty() {
            return Ok(latest);
        }
        let scratch = run.scratch.as_ref().map(|directory| directory.path());
        let outputs: Vec<_> = calls.iter().map(|call| patterns::sections(call, test, scratch)).collect();
        let text = placement::rewrite(&test_case.text, &calls, &assign_prefixes(&calls, &outputs)?);
        if text == test_case.text {
            return Ok(latest);
        }
        runner
            .host
            .write_file(&test.path, &text)
            .map_err(|error| format!("it cannot be written: {}\n", crate::cause(&error)))?;
        latest = Some(
            Trial::load(runner, test, cancel)
                .map_err(|result| format!("it would be invalid:\n{}", result.details))?,
        );
    }
    Err("its output changes from run to run\n".into())
}

/// A section of directives, and its check prefix.
struct Block<'a> {
    prefix: &'a str,
    section: Section,
}

/// Assigns a prefix to each section of each call. Calls share a prefix if their sections are equal.
fn assign_prefixes<'a>(calls: &[&'a CheckCall], outputs: &[Vec<Section>]) -> Result<Vec<Block<'a>>, String> {
    let users = |prefix: &str| -> Vec<usize> {
        (0..calls.len()).filter(|&call| calls[call].options.prefixes().contains(&prefix)).collect()
    };
    let mut prefixes: Vec<&str> = calls.iter().flat_map(|call| call.options.prefixes()).collect();
    prefixes.sort_by_key(|prefix| Reverse(users(prefix).len()));

    let mut blocks: Vec<Block> = Vec::new();
    let mut seen = HashSet::new();
    let functions = outputs.iter().flatten().map(|section| &section.function);
    for function in functions.filter(|function| seen.insert(*function)) {
        let mut unchecked: Vec<_> = outputs
            .iter()
            .map(|output| output.iter().find(|section| section.function == *function))
            .collect();
        for &prefix in &prefixes {
            let users = users(prefix);
            if let Some(section) =
                unchecked[users[0]].filter(|first| users.iter().all(|&call| unchecked[call] == Some(first)))
            {
                blocks.push(Block { prefix, section: section.clone() });
                for &call in &users {
                    unchecked[call] = None;
                }
            }
        }
        if let Some(call) = unchecked.iter().position(Option::is_some) {
            let prefixes = calls[call].options.prefixes().join("`, `");
            let description = function.as_ref().map_or("their output".into(), |name| format!("`{name}`"));
            return Err(format!(
                "the RUN lines that use `{prefixes}` disagree on {description}; give each a prefix of its own\n"
            ));
        }
    }
    Ok(blocks)
}
