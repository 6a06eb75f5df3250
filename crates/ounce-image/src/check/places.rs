//! Where each section runs from, as far as that decides what its code may rely on.

use crate::{Image, SectionId};

/// What the default scripts call their code.
const ORDINARY_CODE: [&str; 6] = [".text", ".init", ".fini", ".plt", ".iplt", ".vector"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Place {
    region: String,
    /// The section's name, if it is an overlay and so not always there.
    overlay: Option<String>,
}

pub struct Places {
    places: Vec<Place>,
    main: Place,
    code: Vec<SectionId>,
}

impl Places {
    pub fn new(image: &Image) -> Self {
        let mut places = vec![Place::default(); image.sections.len()];
        let main_code = image.main_code();
        for region in &image.regions {
            for &id in &region.sections {
                let section = &image[id];
                // Where a script declares no regions, a section of its own is how it sets code apart.
                let is_apart = region.capacity.is_none()
                    && !image.is_hosted
                    && section.is_code
                    && !section.takes_ram
                    && Some(id) != main_code
                    && !ORDINARY_CODE.iter().any(|name| section.name.starts_with(name));
                places[id.0].region.clone_from(if is_apart { &section.name } else { &region.name });
            }
        }
        for (index, pair) in image.sections.windows(2).enumerate() {
            if pair[0].address == pair[1].address && pair.iter().all(|it| !it.is_unaddressed) {
                (index..index + 2)
                    .for_each(|at| places[at].overlay = Some(image.sections[at].name.clone()));
            }
        }
        let mut code: Vec<_> = image.functions().map(|id| image[id].start.section).collect();
        code.dedup();
        let main = main_code.map(|id| places[id.0].clone()).unwrap_or_default();
        Self { places, main, code }
    }

    pub fn has_code_outside_main(&self) -> bool {
        self.code.iter().any(|&section| !self.is_main(section))
    }

    pub fn is_main(&self, section: SectionId) -> bool {
        self.places[section.0] == self.main
    }

    /// Whether `to` may be out of reach while code in `from` runs.
    pub fn is_crossing(&self, from: SectionId, to: SectionId) -> bool {
        let (from, to) = (&self.places[from.0], &self.places[to.0]);
        from.region != to.region || to.overlay.is_some() && to.overlay != from.overlay
    }

    pub fn name(&self, section: SectionId) -> String {
        let place = &self.places[section.0];
        place.overlay.clone().unwrap_or_else(|| place.region.clone())
    }
}
