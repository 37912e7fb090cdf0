//! Every test file under `testdata/` that can run on this machine. `unsupported.rs` has the others.

mod suite;

use std::fmt;
use std::path::Path;

datatest_stable::harness! {
    { test = lit, root = suite::ROOT, pattern = runnable() },
}

fn lit(path: &Path) -> datatest_stable::Result<()> {
    let test = suite::TESTS
        .iter()
        .find(|test| Path::new(suite::ROOT).join(&test.name) == path)
        .expect("it was listed");
    Ok(suite::run_test(test).map_err(Verbatim)?)
}

/// A regex for the files that `rewright test` would run.
fn runnable() -> String {
    let escape = |c: char| if c.is_alphanumeric() { c.into() } else { format!("\\x{{{:x}}}", u32::from(c)) };
    let tests = suite::TESTS.iter().filter(|test| !suite::is_skipped(test));
    let names: Vec<String> = tests.map(|test| test.name.chars().map(escape).collect()).collect();
    format!("^({})$", names.join("|"))
}

/// The harness prints errors with `Debug`, which would put a string's lines all on one.
struct Verbatim(String);

impl fmt::Debug for Verbatim {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl fmt::Display for Verbatim {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Verbatim {}
