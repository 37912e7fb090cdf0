//! Rule files, and the resolution of their imports.

use std::sync::Arc;

use rewright_base::Diagnostic;
use rewright_grammar::ast;

/// A parsed rule file.
#[derive(Debug)]
pub struct Source {
    /// The file name in diagnostics. Two sources with the same name are the same file.
    pub name: Arc<str>,
    pub text: String,
    pub tree: ast::File,
    pub errors: Vec<Diagnostic>,
    /// Whether the file is known to check without errors or warnings, as a shipped file is.
    pub is_trusted: bool,
}

/// Finds the files that `use` and `include` name.
pub trait Loader {
    /// Loads `path` relative to the file `from`. The error is a message that says why it was not found.
    fn load(&self, from: &Source, path: &str) -> Result<Arc<Source>, String>;
}

impl Source {
    pub fn new(name: Arc<str>, bytes: &[u8]) -> Source {
        let text = rewright_grammar::decode_source(bytes);
        let (tree, errors) = rewright_grammar::parse(&text);
        Source { name, text, tree, errors, is_trusted: false }
    }
}
