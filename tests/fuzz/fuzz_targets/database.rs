#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // An `@` would name a response file, which could be any file of the machine.
    if !bytes.contains(&b'@') {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        ounce_build::fuzzing::compilation_database(file.path());
    }
});
