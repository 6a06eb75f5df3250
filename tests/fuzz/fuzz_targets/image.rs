#![no_main]

use std::collections::BTreeSet;

use ounce_image::Image;
use ounce_image::check::{Rules, departures, hazards};
use ounce_image::references::References;
use ounce_image::stack::Stacks;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(image) = Image::parse(bytes.to_vec()) else { return };
    let owned: u64 = image.ownership("").pieces.iter().map(|piece| piece.bytes).sum();
    assert_eq!(owned, image.sections.iter().map(|section| section.bytes).sum::<u64>());
    assert_eq!(
        image.flash_bytes(),
        image.regions.iter().map(|region| region.flash_bytes).sum::<u64>()
    );

    let stacks = Stacks::new(&image);
    for entry in image.entry_points() {
        assert_eq!(stacks.path(entry)[0], entry);
    }
    let last = Vec::from_iter(image.symbol_ids().last());
    assert_eq!(References::new(&image).why(&last).is_some(), !last.is_empty());
    drop(image.runtime_code());
    let rules = Rules {
        stack_growth: Some(0),
        stack_limits: &[],
        was_inlined: &|_| true,
        replaced: &BTreeSet::new(),
        has_other_options: true,
    };
    drop(hazards(&image, &image, &rules));
    assert_eq!(departures(&image, &image, &|_| true), []);
});
