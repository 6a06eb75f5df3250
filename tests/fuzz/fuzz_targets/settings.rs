#![no_main]

use ounce_formats::settings::Settings;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let mut settings = Settings::load(file.path()).unwrap_or_default();
    if let Some((name, value)) = String::from_utf8_lossy(bytes).split_once('=') {
        drop(settings.set(name, value.as_ref()));
    }
    settings.save(file.path()).unwrap();
    assert_eq!(Settings::load(file.path()).unwrap().policy, settings.policy);
});
