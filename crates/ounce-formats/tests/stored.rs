//! What users have stored must open in every later release.

use std::path::{Path, PathBuf};

use ounce_formats::dataset::Dataset;
use ounce_formats::passes::PassChoice;
use ounce_formats::settings::{AlwaysInline, DriverCode, Passes, Settings};
use ounce_formats::{Decision, Fingerprint, FunctionKey, Stage};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

#[test]
fn settings_version_1() {
    let expected = Settings {
        model: Some(fixture("policy")),
        decisions: Some("/project/ounce.txt".into()),
        always_inline: Some(AlwaysInline::Weigh),
        stack_growth: Some(32),
        ..Settings::default()
    };
    assert_eq!(Settings::load(&fixture("settings-v1.json")).unwrap(), expected);
}

#[test]
fn settings_version_2() {
    let expected = Settings {
        pass_model: Some(fixture("passes")),
        passes: Some(Passes::Measure),
        ..Settings::default()
    };
    assert_eq!(Settings::load(&fixture("settings-v2.json")).unwrap(), expected);
}

#[test]
fn settings_version_3() {
    let expected = Settings { driver_code: Some(DriverCode::Change), ..Settings::default() };
    assert_eq!(Settings::load(&fixture("settings-v3.json")).unwrap(), expected);
}

#[test]
fn dataset_version_1() {
    let folder = fixture("dataset-v1");
    assert_eq!(Dataset(&folder).description().unwrap().unwrap().base, "single-use");
    let labels = Dataset(&folder).labels().unwrap();
    let [first, second] = &labels[..] else { panic!("expected two labels") };
    assert_eq!(
        (first.flip.stage, first.flip.direction, first.bytes),
        (Some(Stage::Link), Decision::Keep, 31)
    );
    assert_eq!((second.flip.callee.file.as_deref(), second.bytes), (Some("src/a,b.c"), -12));
    assert!(labels.iter().all(|label| label.fits(&[Fingerprint(7)].into())));
    assert_survives_saving(&folder);
}

#[test]
fn dataset_version_2() {
    let folder = fixture("dataset-v2");
    assert_eq!(Dataset(&folder).description().unwrap().unwrap().base, "single-use");
    let labels = Dataset(&folder).labels().unwrap();
    assert!(labels[1].fits(&[Fingerprint(0x12)].into()));
    assert!(!labels[1].fits(&[Fingerprint(7)].into()));
    assert_survives_saving(&folder);
}

fn assert_survives_saving(folder: &Path) {
    let (copy, labels) = (tempfile::tempdir().unwrap(), Dataset(folder).labels().unwrap());
    Dataset(copy.path()).save_labels(&labels).unwrap();
    assert_eq!(Dataset(copy.path()).labels().unwrap(), labels);
}

#[test]
fn pass_labels_of_dataset_version_2() {
    let labels = Dataset(&fixture("dataset-v2")).pass_labels().unwrap();
    let key = (FunctionKey::new("draw", Some("src/a,b.c")), Fingerprint(7));
    let savings = vec![
        (PassChoice::SkipLsr, Some(ounce_formats::Centibytes(650))),
        (PassChoice::SkipCodegenPrepare, None),
    ];
    assert_eq!(labels, [(key, savings)].into());

    let copy = Path::new(env!("CARGO_TARGET_TMPDIR"));
    Dataset(copy).save_pass_labels(&labels).unwrap();
    assert_eq!(Dataset(copy).pass_labels().unwrap(), labels);
}
