//! Parses and verifies a function before it runs. Both interpreters rely on verified code.

use rewright_ir::{Body, Diagnostic, Function, Module};

/// The names that clang gives to C's `main`.
pub const MAIN_NAMES: [&str; 3] = ["main", "__main_argc_argv", "__main_void"];

/// Parses and verifies `body`. The spans of an error are relative to the text of `module`.
pub fn read_verified_function(module: &dyn Module, body: Body) -> Result<Function, Diagnostic> {
    let context = module.context();
    let in_module = |error: Diagnostic| error.located(&"".into(), body.span.start);
    let function =
        context.parse_body(body.name, module.text().slice(body.span.range())).map_err(in_module)?;
    context
        .verify_function(&function, module)
        .map_err(|undef_value| in_module(undef_value.to_diagnostic(&function)))?;
    Ok(function)
}
