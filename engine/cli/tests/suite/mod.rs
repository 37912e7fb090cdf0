//! The suite under `testdata/`, for cargo's test harnesses.

use std::env;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use rewright::InProcess;
use rewright_lit::{Runner, Settings, Test};

pub const ROOT: &str = "../../testdata";

/// Each is named by its path from the root.
pub static TESTS: LazyLock<Vec<Test>> = LazyLock::new(|| {
    rewright_lit::discover_tests(&[".".into()], Path::new(ROOT)).unwrap_or_else(|error| panic!("{error}"))
});

static RUNNER: LazyLock<Runner> = LazyLock::new(|| {
    let host = InProcess { shared: Arc::default(), executable: env!("CARGO_BIN_EXE_rewright").into() };
    let settings = Settings {
        filecheck: env::var("REWRIGHT_FILECHECK").ok().filter(|program| !program.is_empty()),
        forbids_skips: env::var_os("REWRIGHT_NO_SKIPS")
            .is_some_and(|value| !value.is_empty() && value != "0"),
        warns_of_no_change: true,
        ..Settings::default()
    };
    Runner { host: Arc::new(host), settings }
});

pub fn is_skipped(test: &Test) -> bool {
    !RUNNER.settings.forbids_skips && test.is_unsupported()
}

/// Runs `test`. A warning counts as a failure.
pub fn run_test(test: &Test) -> Result<(), String> {
    let outcome = RUNNER.run_tests(std::slice::from_ref(test)).remove(0);
    if outcome.verdict.is_failure() || !outcome.warnings.is_empty() {
        return Err(format!(
            "{}: {}\n{}{}",
            outcome.verdict.code(),
            test.name,
            outcome.details,
            outcome.warnings
        ));
    }
    Ok(())
}
