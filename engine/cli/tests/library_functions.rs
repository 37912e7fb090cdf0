//! Checks that `std/prototypes` and `LibraryFunction`, which are independent lists, agree on signatures.

use std::io;
use std::path::Path;

use rewright_driver::{Engine, Files, Job};
use rewright_ir::llvm::semantics::{CType, LibraryFunction};

const RULES: &str = r#"
dialect llvm

use "std/prototypes"

rule report_prototypes {
  match call: `call void _()`
  when call.callee is some callee
  when prototype(callee) is (letters, _)
  remark "{callee.name}: {letters}" at call
}
"#;

struct RuleFile;

impl Files for RuleFile {
    fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        if path.ends_with("report.rules") { Ok(RULES.into()) } else { Err(io::ErrorKind::NotFound.into()) }
    }
}

/// Returns whether `letter`, from a signature in `std/prototypes`, describes `ty`.
fn is_described_by(ty: CType, letter: &str) -> bool {
    match ty {
        CType::Void => letter == "v",
        CType::Ptr => letter == "p",
        CType::Int => letter == "i" || letter == "l",
        CType::Size => letter == "z",
        CType::AnyInt => letter == "l",
        CType::Float => letter == "f",
        CType::Varargs => letter == ".",
    }
}

#[test]
fn signatures_agree_with_the_standard_library() {
    let mut declarations = String::new();
    let mut calls = String::new();
    for function in LibraryFunction::ALL {
        assert_eq!(LibraryFunction::from_symbol(function.name()), Some(*function));
        declarations += &format!("declare void @{}()\n", function.name());
        calls += &format!("  call void @{}()\n", function.name());
    }
    let module = format!("{declarations}define void @caller() {{\n{calls}  ret void\n}}\n");
    let engine = Engine::default();
    let pass = engine.pass("report.rules", &mut RuleFile).expect("the rule file is readable");
    let output = engine.run(&Job::new(engine.input("calls.ll", module), vec![pass]));
    for diagnostic in &output.diagnostics {
        let message = &diagnostic.message;
        let parsed = message
            .split_once(": ")
            .and_then(|(name, letters)| Some((LibraryFunction::from_name(name)?, letters)));
        let (function, letters) = parsed.unwrap_or_else(|| panic!("unexpected diagnostic: {message}"));
        let signature = function.signature();
        let types = [&[signature.result], signature.parameters].concat();
        let letters: Vec<&str> = letters.split(' ').collect();
        let agrees = types.len() == letters.len()
            && types.iter().zip(letters).all(|(&ty, letter)| is_described_by(ty, letter));
        assert!(agrees, "`std/prototypes` has `{message}`, but `LibraryFunction` has {types:?}");
    }
    assert!(output.diagnostics.len() >= 100, "only {} functions are in both lists", output.diagnostics.len());
}
