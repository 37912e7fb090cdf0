//! Reads a solver's responses, as SMT-LIB 2.6 defines them.

use super::process::Transcript;

const MAX_QUOTED_CHARACTERS: usize = 200;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Answer {
    /// With the response to `get-value`, or an empty string if there is none.
    Sat(String),
    Unsat,
    Unknown,
}

/// The error is the reason why `transcript` has no answer that can be trusted.
pub(super) fn parse_answer(transcript: &Transcript) -> Result<Answer, String> {
    // `:print-success` is true by default in the standard, and false in most solvers.
    let mut responses =
        split_responses(&transcript.stdout).into_iter().filter(|response| response != "success").peekable();
    let answer = match responses.next().as_deref() {
        Some("sat") => {
            let is_model = |response: &String| {
                response.strip_prefix('(').is_some_and(|rest| rest.trim_start().starts_with('('))
            };
            Answer::Sat(responses.next_if(is_model).unwrap_or_default())
        }
        Some("unsat") => Answer::Unsat,
        Some("unknown") => Answer::Unknown,
        Some(other) => return Err(describe_unexpected(other)),
        None if transcript.stderr.trim().is_empty() => {
            return Err("the solver ended without an answer".into());
        }
        None => return Err(describe_unexpected(transcript.stderr.trim())),
    };
    if let Some(response) = responses.next() {
        return Err(describe_unexpected(&response));
    }
    if !transcript.status.success() {
        return Err(format!("the solver exited abnormally, with {}", transcript.status));
    }
    Ok(answer)
}

fn describe_unexpected(response: &str) -> String {
    let first_line = response.lines().next().unwrap_or_default();
    format!("the solver said `{}`", first_line.chars().take(MAX_QUOTED_CHARACTERS).collect::<String>())
}

/// Splits `output` into top-level S-expressions, without comments. The last may be incomplete.
fn split_responses(output: &str) -> Vec<String> {
    let mut responses = Vec::new();
    let mut current = String::new();
    let mut depth = 0_usize;
    // The delimiter of the string literal or quoted symbol that is open. An escaped `""` closes and reopens it.
    let mut quote = None;
    let mut characters = output.chars();
    while let Some(mut character) = characters.next() {
        match character {
            _ if quote == Some(character) => quote = None,
            _ if quote.is_some() => {}
            '"' | '|' => quote = Some(character),
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            ';' => character = characters.find(|&next| next == '\n').unwrap_or('\n'),
            _ => {}
        }
        if depth > 0 || quote.is_some() || !character.is_whitespace() {
            current.push(character);
        } else if !current.is_empty() {
            responses.push(std::mem::take(&mut current));
        }
    }
    if !current.is_empty() {
        responses.push(current);
    }
    responses
}
