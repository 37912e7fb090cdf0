//! Shell-style brace expansion, for families of opcode names.

/// Returns the words of `pattern`, with `a{b,c}` expanded to `ab` and `ac`. Braces do not nest.
pub(crate) fn expand_braces(pattern: &str) -> Vec<String> {
    let mut names = Vec::new();
    for word in pattern.split_whitespace() {
        let mut stems = vec![String::new()];
        for choices in word.split(['{', '}']) {
            stems = stems
                .iter()
                .flat_map(|stem| choices.split(',').map(move |choice| [stem, choice].concat()))
                .collect();
        }
        names.append(&mut stems);
    }
    names
}
