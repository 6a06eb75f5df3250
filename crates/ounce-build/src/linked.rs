//! One binary of a trial build: its image, and what its link has shown.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ounce_formats::function_sizes::{Function, Symbol};
use ounce_image::{Architecture, Image, Region};

use crate::{Error, Result};

/// A memory region of the linker script that the binary does not fit in.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Overflow {
    pub region: String,
    pub bytes: u64,
}

#[derive(Clone, Debug, Default)]
pub struct LinkedBinary {
    pub name: String,
    /// Of flash.
    pub bytes: u64,
    /// The name and bytes of each section that counts.
    pub sections: Vec<(String, u64)>,
    /// Those that its linker script declares.
    pub regions: Vec<Region>,
    pub overflows: Vec<Overflow>,
    /// Its code. After [`Self::take_code_of`], the sizes above are not this image's.
    pub image: Arc<Image>,
    pub functions: Vec<Function>,
    /// In the link of all objects, each symbol that none defines, with some functions that use it.
    pub unresolved: BTreeMap<String, Vec<String>>,
    /// For stock, the functions that the link takes from elsewhere than the file that calls them.
    pub replaced: BTreeSet<String>,
    /// For wasm, whether the link ran wasm-opt.
    pub wasm_opt: Option<bool>,
    /// Whether its own link ran lld, and whether through a driver.
    pub has_lld: bool,
    pub has_driver: bool,
    /// Where the user's own build writes this binary.
    pub original: Option<PathBuf>,
}

impl LinkedBinary {
    pub fn new(name: &str, image: Image) -> Result<Self> {
        let unreadable = |cause| Error::Image { path: name.into(), cause };
        let stored = image.sections.iter().filter(|section| section.flash_bytes() > 0);
        Ok(Self {
            name: name.to_owned(),
            bytes: image.flash_bytes(),
            sections: stored.map(|section| (section.name.clone(), section.bytes)).collect(),
            regions: image.regions.iter().filter(|it| it.capacity.is_some()).cloned().collect(),
            functions: image.function_sizes().map_err(|error| unreadable(error.to_string()))?,
            wasm_opt: (image.architecture == Architecture::Wasm).then_some(false),
            image: image.into(),
            ..Self::default()
        })
    }

    pub fn read(name: &str, path: &Path) -> Result<Self> {
        Self::new(name, Image::read(path)?)
    }

    /// `named` is nearly the same binary, with the names that both sides of a comparison share.
    pub fn take_code_of(&mut self, named: Self) {
        (self.image, self.functions) = (named.image, named.functions);
    }

    /// The user's own binary, if it has been built.
    pub fn on_disk(&self) -> Option<Image> {
        let mut image = Image::read(self.original.as_ref()?).ok()?;
        image.set_regions(&self.regions);
        Some(image)
    }

    pub fn original_bytes(&self) -> Option<u64> {
        self.on_disk().map(|image| image.flash_bytes())
    }

    pub fn symbols(&self) -> impl Iterator<Item = &Symbol> {
        self.functions.iter().flat_map(|function| &function.symbols)
    }

    /// The bytes of all functions. Unlike the total, it hides no gain in padding.
    pub fn function_bytes(&self) -> u64 {
        self.functions.iter().map(|function| function.bytes).sum()
    }
}
