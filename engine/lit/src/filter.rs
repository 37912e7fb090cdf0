//! Filters tests by name.

use crate::regex::{self, Item, Regex};

/// A case-insensitive regex that selects names, such as those of tests.
#[derive(Clone, Debug)]
pub struct Filter(Vec<Item>);

impl Filter {
    pub fn matches(&self, name: &str) -> bool {
        Regex::new(&self.0, true).find(name.as_bytes()).is_some()
    }
}

impl std::str::FromStr for Filter {
    type Err = String;

    fn from_str(text: &str) -> Result<Filter, String> {
        regex::parse(text.as_bytes()).map(Filter).map_err(|error| error.message)
    }
}
