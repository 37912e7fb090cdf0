//! Assigns FileCheck variables to the names of a function's values and blocks.

use std::collections::{HashMap, HashSet};

use rewright_ir::llvm::scanner::{measure_name, strip_comment};

use crate::script::KEYWORDS;

#[derive(Default)]
pub(super) struct Locals {
    /// For each local name, whether it names a block.
    is_block: HashMap<String, bool>,
    /// The regex that matches the name of a value.
    value_regex: &'static str,
    variables: HashMap<String, String>,
    used_variables: HashSet<String>,
}

impl Locals {
    pub fn from_llvm(header: &str, body: &[&str]) -> Locals {
        // A parameter's name is its last token, whereas a type name is followed by more tokens or is inside
        // `byval(..)`.
        let mut is_block = HashMap::new();
        for (offset, _) in header.match_indices(" %") {
            let (name, after) = header[offset + 2..].split_at(measure_name(&header.as_bytes()[offset + 2..]));
            if after.starts_with([',', ')']) {
                is_block.insert(name.to_owned(), false);
            }
        }
        for line in body.iter().map(|line| strip_comment(line)) {
            if let Some((name, _)) =
                line.trim_start().strip_prefix('%').and_then(|line| line.split_once(" = "))
            {
                is_block.insert(name.into(), false);
            }
            if let Some(label) = line.strip_suffix(':') {
                is_block.insert(label.into(), true);
            }
        }
        Locals { is_block, value_regex: "%.*", ..Locals::default() }
    }

    pub fn from_mir(body: &[&str]) -> Locals {
        let names = body
            .iter()
            .flat_map(|line| line.split('%').skip(1))
            .map(|rest| &rest[..measure_name(rest.as_bytes())]);
        let registers = names.filter(|name| name.parse::<u32>().is_ok()).map(|name| (name.into(), false));
        Locals { is_block: registers.collect(), value_regex: "%[0-9]+", ..Locals::default() }
    }

    /// Returns a variable definition for the first occurrence of `name`, and a use for later ones. Returns `None`
    /// if `name` is not a local.
    pub fn format_occurrence(&mut self, name: &str, is_label: bool) -> Option<String> {
        let is_block = *self.is_block.get(name)?;
        let sigil = if is_block && !is_label { "%" } else { "" };
        if let Some(variable) = self.variables.get(name) {
            return Some(format!("{sigil}[[{variable}]]"));
        }
        let mut variable =
            name.trim_matches('"').replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_uppercase();
        if !variable.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            variable.insert_str(0, if is_block { "BB" } else { "TMP" });
        }
        // `[[RUN:` would be read as a command.
        while KEYWORDS.contains(&&*variable) || !self.used_variables.insert(variable.clone()) {
            variable.push('_');
        }
        let definition = format!("{sigil}[[{variable}:{}]]", if is_block { ".*" } else { self.value_regex });
        self.variables.insert(name.into(), variable);
        Some(definition)
    }
}
