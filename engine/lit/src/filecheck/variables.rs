//! The declarations and values of string and numeric variables.

use std::collections::{HashMap, HashSet};

use num_bigint::BigInt;

use super::Rule;
use super::numeric::{Block, Format};
use super::pattern::parse_block;
use crate::error::SpannedError;

#[derive(Default)]
pub(super) struct Variables {
    /// The declared string variables. Variables are declared during parsing, in file order.
    strings: HashSet<String>,
    numbers: HashMap<String, NumericVariable>,
    pub values: Values,
}

struct NumericVariable {
    format: Format,
    /// The line of its first definition.
    line: Option<usize>,
}

#[derive(Clone, Default)]
pub(super) struct Values {
    pub strings: HashMap<String, Vec<u8>>,
    pub numbers: HashMap<String, BigInt>,
}

impl Values {
    pub fn clear_locals(&mut self) {
        self.strings.retain(|name, _| name.starts_with('$'));
        self.numbers.retain(|name, _| name.starts_with('$'));
    }
}

impl Variables {
    /// Applies the argument of `-D`.
    pub fn apply_definition(&mut self, definition: &str) -> Result<(), SpannedError> {
        let make_error = |message: String| SpannedError::new(0..definition.len(), message);
        let (name, value) =
            definition.split_once('=').ok_or_else(|| make_error("`-D` needs `NAME=VALUE`".into()))?;
        if name.starts_with('#') {
            let as_block = format!("{name}:{value}");
            let block = Block::parse(parse_block(&as_block)?, None, self)?;
            let (Some(name), Some(expression)) = (block.target, block.expression) else {
                return Err(make_error("`-D#` needs `NAME=EXPRESSION`".into()));
            };
            let value = expression.evaluate(&self.values).map_err(make_error)?;
            self.values.numbers.insert(name, value);
        } else if parse_block(name).is_ok_and(|block| block.as_rule() == Rule::name) {
            self.declare_string(name).map_err(make_error)?;
            self.values.strings.entry(name.into()).or_insert_with(|| value.into());
        } else {
            return Err(make_error(format!("`{name}` is not a valid name for a variable")));
        }
        Ok(())
    }

    pub fn declare_string(&mut self, name: &str) -> Result<(), String> {
        if self.numbers.contains_key(name) {
            return Err(format!("`{name}` is already a numeric variable"));
        }
        self.strings.insert(name.into());
        Ok(())
    }

    pub fn declare_number(&mut self, name: &str, format: Format, line: Option<usize>) -> Result<(), String> {
        if self.strings.contains(name) {
            return Err(format!("`{name}` is already a string variable"));
        }
        match self.numbers.entry(name.into()).or_insert(NumericVariable { format, line }).format {
            earlier if earlier == format => Ok(()),
            earlier => Err(format!("`{name}` has the format `{earlier}`, and cannot change to `{format}`")),
        }
    }

    /// Records a use of the numeric variable `name` on `line`, and returns its format.
    pub fn use_number(&mut self, name: &str, line: Option<usize>) -> Result<Format, String> {
        let number = self
            .numbers
            .entry(name.into())
            .or_insert(NumericVariable { format: Format::default(), line: None });
        if line.is_some() && number.line == line {
            return Err(format!(
                "the numeric variable `{name}` cannot be used in the directive that defines it"
            ));
        }
        Ok(number.format)
    }
}
