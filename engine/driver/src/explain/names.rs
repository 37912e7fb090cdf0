//! Validates the names that the user gives.

use rewright_base::{Diagnostic, ErrorKind};

const MAX_LISTED_NAMES: usize = 20;

/// Returns an error if `name` is given and is not among `candidates`. `kind` is the noun for the message.
pub(super) fn check_name_exists<'n>(
    kind: &str,
    name: Option<&str>,
    candidates: impl Iterator<Item = &'n str> + Clone,
) -> Result<(), Diagnostic> {
    let Some(name) = name else { return Ok(()) };
    if candidates.clone().any(|candidate| candidate == name) {
        return Ok(());
    }
    let mut error = Diagnostic::from_kind(ErrorKind::Usage, format!("there is no {kind} `{name}`"));
    let mut listed: Vec<&str> = candidates.clone().take(MAX_LISTED_NAMES + 1).collect();
    if let Some(first_omitted) = listed.get_mut(MAX_LISTED_NAMES) {
        *first_omitted = "...";
    }
    if !listed.is_empty() {
        error = error.help(format!("there is {}", listed.join(", ")));
    }
    Err(error.did_you_mean(name, candidates))
}
