#![no_main]

// The first line is the description, and the rest is the command and the bitcode of module `a`.
libfuzzer_sys::fuzz_target!(|text: &str| {
    // A path could name any file of the machine.
    if let Some((description, rest)) = text.split_once('\n').filter(|_| !text.contains(['/', '\\']))
    {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in
            [("corpus_description.json", description), ("a.cmd", rest), ("a.bc", rest)]
        {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        ounce_build::fuzzing::corpus(folder.path());
    }
});
