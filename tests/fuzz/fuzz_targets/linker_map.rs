#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| ounce_build::fuzzing::linker_map(text));
