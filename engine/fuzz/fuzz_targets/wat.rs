#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| rewright_fuzz::fuzz_dialect("wat", text));
