#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use rewright_lit::Test;

/// An arbitrary test, which only provides the values of the substitutions.
static TEST: LazyLock<Test> = LazyLock::new(|| {
    let testdata = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata");
    rewright_lit::discover_tests(&["cli".into()], &testdata).expect("there are tests").remove(0)
});

libfuzzer_sys::fuzz_target!(|text: &[u8]| rewright_lit::parse_without_running(text, &TEST));
