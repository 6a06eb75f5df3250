#![no_main]

use ounce_image::Image;
use ounce_image::map::Map;

const IMAGE: &[u8] = include_bytes!("../seeds/image/thumb");

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut image = Image::parse(IMAGE.to_vec()).expect("the seed is an image");
    if Map::parse(text).and_then(|map| image.set_map(map)).is_ok() {
        let owned: u64 = image.ownership("").pieces.iter().map(|piece| piece.bytes).sum();
        assert_eq!(owned, image.sections.iter().map(|section| section.bytes).sum::<u64>());
    }
});
