#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    // An `@` would name a response file, which could be any file of the machine.
    if !text.contains('@') {
        ounce_build::fuzzing::build_lines(text, "/no/such/build".as_ref());
    }
});
