#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(reader) = ounce_formats::log::Reader::new(bytes) {
        reader.for_each(drop);
    }
});
