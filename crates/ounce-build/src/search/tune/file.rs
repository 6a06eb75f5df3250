//! The decisions file that a search writes, and what it held before.

use std::path::{Path, PathBuf};

use ounce_formats::decisions::{self, Base, Decisions};
use ounce_formats::file::write_atomically;
use ounce_formats::settings::{FixedPolicy, Passes};
use ounce_formats::{ModelIds, Resolved};

use crate::trial::{Built, Variant};
use crate::{Error, Result};

#[derive(Clone)]
pub struct TunedFile {
    pub path: PathBuf,
    /// What it held before.
    pub earlier: Option<Decisions>,
    /// The text whose comments and order it keeps.
    layout: String,
    models: ModelIds,
}

impl TunedFile {
    /// A new file is laid out as `given` is.
    pub fn open(path: &Path, given: Option<&Path>, models: ModelIds) -> Result<Self> {
        let has_contents = path.metadata().is_ok_and(|file| file.len() > 0);
        let earlier = has_contents.then(|| Decisions::load(path)).transpose()?;
        let layout = has_contents.then_some(path).or(given.filter(|path| path.is_file()));
        let layout = layout.map(|path| decisions::FORMAT.read_text(path)).transpose()?;
        Ok(Self { path: path.to_owned(), earlier, layout: layout.unwrap_or_default(), models })
    }

    pub fn save(&self, decisions: &Decisions) -> Result<()> {
        Ok(write_atomically(&self.path, decisions.in_layout_of(&self.layout).as_bytes())?)
    }

    /// The policy alone, under the patterns and hand-written lines that the user has.
    pub fn policy_variant(&self, given: &Variant, llvm: u32) -> Variant {
        let Variant { mut settings, decisions: given } = given.clone();
        let earlier = self.earlier.clone().unwrap_or_default();
        let [mut file, earlier] = [given, earlier].map(|it| it.filtered(|line| !line.is_tuned()));
        file.stock.extend(earlier.stock);
        file.forced.extend(earlier.forced);
        file.lines.extend(earlier.lines);
        file.passes.extend(earlier.passes);
        // The settings that a header can hold move there.
        file.always_inline =
            settings.always_inline.take().or(file.always_inline).or(earlier.always_inline);
        file.driver_code = settings.driver_code.take().or(file.driver_code).or(earlier.driver_code);
        file.stack_growth =
            settings.stack_growth.take().or(file.stack_growth).or(earlier.stack_growth);
        file.always_inline = Some(Resolved::new(&settings, &file).always_inline);
        let is_stock = settings.policy == Some(FixedPolicy::Stock);
        file.base =
            Some(if is_stock { Base::Stock } else { Base::Model(self.models.base.clone()) });
        (file.llvm, file.pass_model) = (Some(llvm), None);
        Variant { settings, decisions: file }
    }

    /// Only a build shows the target, which the file records.
    pub fn complete_header(&self, variant: &mut Variant, built: &Built) -> Result<()> {
        let wanted = built.require_trace()?.triple.clone();
        let tuned_for = self.earlier.as_ref().and_then(|earlier| earlier.target.clone());
        if let Some(found) = tuned_for.filter(|found| *found != wanted) {
            return Err(Error::OtherTarget { path: self.path.clone(), found, wanted });
        }
        let predicts = matches!(variant.resolved().passes, Passes::Predict | Passes::Measure);
        variant.decisions.pass_model = predicts.then(|| self.models.pass_model.clone());
        variant.decisions.target = Some(wanted);
        Ok(())
    }
}

impl Variant {
    /// With the lines of a file, and on that file's base.
    pub fn with_lines_of(&self, tuned: &Decisions) -> Self {
        let mut variant = self.clone();
        variant.decisions.lines.extend(tuned.lines.iter().cloned());
        variant.decisions.passes.extend(tuned.passes.iter().cloned());
        if tuned.base == Some(Base::Stock) { variant.on_stock() } else { variant }
    }

    /// The settings for the policy's passes go with the policy.
    pub fn on_stock(mut self) -> Self {
        let settings = &mut self.settings;
        if settings.policy != Some(FixedPolicy::Stock) {
            settings.pass_model = None;
            settings.passes.take_if(|passes| *passes != Passes::Stock);
        }
        self.decisions.base = Some(Base::Stock);
        self
    }
}
