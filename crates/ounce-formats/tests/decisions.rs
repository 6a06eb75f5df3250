use std::path::Path;

use ounce_formats::decisions::{DecisionIndex, Decisions, Line};
use ounce_formats::{Decision, Fingerprint, FunctionKey, Stage};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const VERSION_1: &str = include_str!("fixtures/decisions-v1.txt");
const VERSION_2: &str = include_str!("fixtures/decisions-v2.txt");

fn error_of(text: &str) -> String {
    text.parse::<Decisions>().unwrap_err().to_string()
}

/// A file is always written in the newest version.
fn renewed(text: &str) -> String {
    format!("ounce-decisions 3\n{}", text.split_once('\n').unwrap().1)
}

#[test]
fn every_version_opens_whole() {
    for text in [VERSION_1, VERSION_2, include_str!("fixtures/decisions-v3.txt")] {
        assert_eq!(text.parse::<Decisions>().unwrap().to_string(), renewed(text));
    }
}

#[test]
fn a_pass_line_applies_to_its_own_body() {
    let decisions: Decisions = VERSION_2.parse().unwrap();
    let (index, key) = (DecisionIndex::new(&decisions), FunctionKey::new("draw", Some("/x/ui.c")));
    let choices = |fingerprint| {
        Some(ounce_formats::passes::spell(index.pass_line(&key, "", fingerprint)?.choices))
    };
    assert_eq!(choices(Fingerprint(7)).as_deref(), Some("skip-lsr,skip-licm"));
    assert_eq!(choices(Fingerprint(8)), None);
}

#[test]
fn a_bad_pass_line_says_why() {
    let error = |lines| error_of(&format!("ounce-decisions 2\n{lines}"));
    assert!(error("passes f skip-isel").ends_with("found 'skip-isel'"));
    insta::assert_snapshot!(error("passes f"), @"line 2: `passes` needs a function's name and its choices");
    insta::assert_snapshot!(error("passes f stock caller=g"), @"line 2: `passes` takes neither caller= nor stage=");
    insta::assert_snapshot!(error("passes f stock\npasses f skip-lsr"), @"line 3: it contradicts line 2");
}

#[test]
fn a_file_saved_another_way_reads_the_same() {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("décisions saved elsewhere.txt");
    let text = VERSION_1.replace('\n', " \t\r\n\r\n# a comment\r\n");
    std::fs::write(&path, format!("\u{feff}\r\n{text}")).unwrap();
    assert_eq!(Decisions::load(&path).unwrap().to_string(), renewed(VERSION_1));
}

#[test]
fn comments_keep_their_places_when_the_lines_change() {
    let earlier = "# Ours.\nounce-decisions 1 # don't edit\nllvm 21\t# pinned\n\n# In RAM:\nstock z\n\
        stock \"a #1\" # too\n# Gone.\nkeep f fingerprint=1 # hot\nkeep g saved=1 fingerprint=2 # cold\n# End.";
    let new = "ounce-decisions 3\nllvm 22\nbase stock\nstock \"a #1\"\nstock m\nstock z\n\
        keep g saved=5 fingerprint=3\nkeep h fingerprint=4";
    let new: Decisions = new.parse().unwrap();
    let text = new.in_layout_of(earlier);
    insta::assert_snapshot!(text, @r#"
    # Ours.
    ounce-decisions 3  # don't edit
    llvm 22  # pinned
    base stock

    # In RAM:
    stock z
    stock "a #1" # too
    # Gone.
    # hot

    keep   g saved=5 fingerprint=00000003  # cold
    keep   h fingerprint=00000004
    # End.

    stock  m
    "#);
    assert_eq!(
        (text.parse::<Decisions>().unwrap(), new.in_layout_of(&text)),
        (new.clone(), text.clone())
    );
    assert_eq!(new.in_layout_of(&earlier.replace('\n', "\r\n")), text.replace('\n', "\r\n"));
}

#[test]
fn errors_name_the_line_and_the_cause() {
    insta::assert_snapshot!(error_of(""), @"line 1: expected `ounce-decisions 1` or `ounce-decisions 2` or `ounce-decisions 3`");
    insta::assert_snapshot!(error_of("ounce-decisions 4"), @"line 1: its format is version 4, and this ounce reads up to version 3");
    insta::assert_snapshot!(error_of("ounce-decisions 1\ninline f\n\nkeep f"), @"line 4: it contradicts line 2");
    insta::assert_snapshot!(error_of("ounce-decisions 1\nkeep \"f"), @"line 2: a quote is not closed");
    insta::assert_snapshot!(error_of("ounce-decisions 1\nkeep f saved=x"), @"line 2: expected bytes, found 'x'");
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("huge.txt");
    std::fs::File::create(&path).unwrap().set_len(1 << 40).unwrap();
    let error = Decisions::load(&path).unwrap_err().to_string();
    std::fs::remove_file(path).unwrap();
    assert!(error.contains("huge.txt") && error.contains("limit of 64 MiB"), "{error}");
}

#[test]
fn the_longest_fresh_suffix_wins() {
    let text = "ounce-decisions 1\nkeep f file=a.c fingerprint=1,2\ninline f file=b/a.c fingerprint=1\n\
                inline g stage=link";
    let index = DecisionIndex::new(&text.parse().unwrap());
    let decide = |name, source, fingerprint, stage| {
        let key = FunctionKey::new(name, Some(source));
        index.line_for(&key, source, Fingerprint(fingerprint), stage).map(|line| line.decision)
    };
    assert_eq!(decide("f", "/moved/b/a.c", 1, None), Some(Decision::Inline));
    assert_eq!(decide("f", "/moved/c/a.c", 1, None), Some(Decision::Keep));
    assert_eq!(decide("f", "/moved/b/a.c", 2, None), Some(Decision::Keep));
    assert_eq!(decide("f", "/moved/b/a.c", 3, None), None);
    assert_eq!(decide("f", "/moved/b/data.c", 1, None), None);
    assert_eq!(decide("g", "a.c", 9, Some(Stage::Link)), Some(Decision::Inline));
    assert_eq!(decide("g", "a.c", 9, Some(Stage::Compile)), None);
}

#[test]
fn a_line_for_one_caller_outranks_all_but_a_hand_written_one() {
    let text = "ounce-decisions 1\nkeep f fingerprint=1\ninline f caller=main fingerprint=1\n\
                keep g\ninline g caller=main fingerprint=1\ninline g caller=boot";
    let index = DecisionIndex::new(&text.parse().unwrap());
    let decide = |caller, name| {
        let key = FunctionKey::new(name, None);
        index.line_in(caller, &key, "a.c", Fingerprint(1), None).map(|line| line.decision)
    };
    assert_eq!(decide(Some("main"), "f"), Some(Decision::Inline));
    assert_eq!(decide(Some("other"), "f"), Some(Decision::Keep));
    assert_eq!(decide(None, "f"), Some(Decision::Keep));
    assert_eq!(decide(Some("main"), "g"), Some(Decision::Keep));
    assert_eq!(decide(Some("boot"), "g"), Some(Decision::Inline));
}

/// Found by fuzzing. An unnamed function has the empty name too.
#[test]
fn an_empty_word_survives_writing() {
    let decisions: Decisions = "ounce-decisions 1\ntarget \"\"\ninline \"\"".parse().unwrap();
    assert_eq!(decisions.to_string().parse::<Decisions>().unwrap(), decisions);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_name_survives_writing(name in "\\PC{1,12}", file in proptest::option::of("\\PC{1,12}"), caller in proptest::option::of("\\PC{1,12}")) {
        let callee = FunctionKey { name, file };
        let line = Line { callee, caller, stage: None, fingerprints: [].into(), decision: Decision::Keep, saved_bytes: None };
        let decisions = Decisions { lines: [line].into(), ..Decisions::default() };
        prop_assert_eq!(decisions.to_string().parse::<Decisions>().unwrap(), decisions);
    }
}
