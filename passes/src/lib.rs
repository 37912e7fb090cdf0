//! The passes and the standard library that ship with Rewright.
//!
//! They are parsed when this crate is built, since parsing would take three quarters of a short run.

use rewright_grammar::ast;

pub struct Shipped {
    /// The path without `.rules`. Files at the top level are passes.
    pub path: &'static str,
    pub text: &'static str,
    encoded_tree: &'static [u8],
}

/// The shipped files, sorted by path.
pub static FILES: &[Shipped] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

impl Shipped {
    /// Decodes the syntax tree of `text`.
    pub fn decode_tree(&self) -> ast::File {
        postcard::from_bytes(self.encoded_tree).expect("the build script encoded this type")
    }
}

pub fn get_text(path: &str) -> Option<&'static str> {
    FILES.iter().find(|shipped| shipped.path == path).map(|shipped| shipped.text)
}

pub fn pass_names() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|shipped| shipped.path).filter(|path| !path.contains('/'))
}

#[test]
fn embedded_trees_match_the_parser() {
    for shipped in FILES {
        let parsed = rewright_grammar::parse(shipped.text).0;
        assert_eq!(format!("{:?}", shipped.decode_tree()), format!("{parsed:?}"), "{}", shipped.path);
    }
}
