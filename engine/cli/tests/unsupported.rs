//! The test files that need a program which this machine lacks. datatest-stable cannot ignore a file, so
//! they are listed here, where cargo counts them as ignored.

mod suite;

use libtest_mimic::{Arguments, Trial};

fn main() -> std::process::ExitCode {
    let skipped = suite::TESTS.iter().filter(|test| suite::is_skipped(test));
    let ignore = |test| {
        Trial::test(format_test_name(test), move || Ok(suite::run_test(test)?)).with_ignored_flag(true)
    };
    libtest_mimic::run(&Arguments::from_args(), skipped.map(ignore).collect()).exit_code()
}

fn format_test_name(test: &rewright_lit::Test) -> String {
    format!("lit::{}", test.name)
}
