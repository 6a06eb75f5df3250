#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    std::fs::write(&path, bytes).unwrap();
    std::fs::write(folder.path().join("data"), [1; 64]).unwrap();
    if let Ok(model) = ounce_model::file::ModelFile::load(&path) {
        drop((model.signature(), model.weights()));
    }
});
