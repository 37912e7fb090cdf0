#![no_main]

use std::sync::LazyLock;

use clap::Parser;
use rewright_lit::Source;
use rewright_lit::filecheck::{Options, check};

static OPTIONS: LazyLock<Options> = LazyLock::new(|| Options::parse_from(["FileCheck", "checks"]));

// The text is its own input, so that directives often match.
libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    check(&OPTIONS, Source { name: "checks", text }, Source { name: "input", text });
});
