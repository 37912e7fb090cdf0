#![no_main]

use std::io::{empty, sink};

use rewright_interp::{Io, Limits, run_script};

// The script is run as well, within small limits.
libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let limits = Limits { steps: 10_000, memory: 1 << 20, ..Limits::default() };
    let _ = run_script(text, limits, Io { stdin: &mut empty(), stdout: &mut sink(), stderr: &mut sink() });
});
