//! Spelling correction by edit distance, for "did you mean" suggestions.

/// Returns the candidate with the smallest Damerau-Levenshtein distance from `name`, or `None` if none is close.
pub fn find_nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let lower = name.to_lowercase();
    let distance = |candidate: &str| strsim::damerau_levenshtein(&lower, &candidate.to_lowercase());
    let others = candidates.into_iter().filter(|&other| other != name);
    let (edits, nearest) = others.map(|other| (distance(other), other)).min()?;
    (edits <= name.len().div_ceil(3) && edits < name.len()).then_some(nearest)
}

/// Returns whether `first` and `second` differ by one insertion, deletion, substitution or transposition.
pub fn is_one_edit_apart(first: &str, second: &str) -> bool {
    strsim::osa_distance(first, second) == 1
}

/// Formats `suggestion` as the help text of a diagnostic.
pub fn format_suggestion(suggestion: &str) -> String {
    format!("did you mean `{suggestion}`?")
}
