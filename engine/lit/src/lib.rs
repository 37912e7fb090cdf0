//! A test runner and a FileCheck compatible with LLVM's.
//!
//! [`discover_tests`] finds tests and their suites. A [`Runner`] parses each test's script, runs it in an internal
//! shell and returns a [`TestResult`]; it prints nothing. It accesses `rewright` only through the [`Host`] trait.

mod bless;
mod discovery;
mod error;
pub mod filecheck;
mod files;
mod filter;
mod host;
mod lints;
mod regex;
mod runner;
mod scratch;
mod script;
mod shell;
mod suite;
mod test_case;
mod test_result;
mod text;
mod watch;
mod xunit;

pub use discovery::{Test, discover_tests};
pub use files::describe_io_error;
pub use filter::Filter;
pub use host::{Host, Invocation, InvocationResult};
pub use rewright_base::{Diagnostic, Label, Severity, Source};
pub use runner::{Runner, Settings};
pub use scratch::abort_running_tests;
pub use suite::find_program;
pub use test_result::{TestResult, Verdict};
pub use watch::Watcher;
pub use xunit::format_xunit;

/// Parses the directives and commands of a test. This is the entry point for the fuzz target.
#[doc(hidden)]
pub fn parse_without_running(text: &[u8], test: &Test) {
    for command in script::Script::parse(text, test).map(|script| script.commands).unwrap_or_default() {
        let _ = shell::syntax::parse_line(&command.text);
    }
}
