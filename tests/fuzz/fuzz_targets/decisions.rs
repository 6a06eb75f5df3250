#![no_main]

use ounce_formats::decisions::{DecisionIndex, Decisions};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(decisions) = text.parse::<Decisions>() {
        DecisionIndex::new(&decisions).is_stock("main", "src/main.c");
        let again: Decisions = decisions.to_string().parse().expect("what is written can be read");
        assert_eq!(again, decisions);
    }
});
