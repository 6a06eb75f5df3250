//! The one `Settings`: plugin options override the file beside the plugin, which overrides the
//! defaults.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use crate::file::{FileError, Format, Version, write_json};
use crate::{Guard, GuardSet};

/// The plugin looks for this name in its own folder.
pub const FILE_NAME: &str = "ounce-settings.json";

/// A frame may grow by this many bytes or by a tenth, whichever is more.
pub const DEFAULT_STACK_GROWTH: u64 = 64;

static FORMAT: Format = Format {
    name: "settings file",
    max_bytes: 1 << 20,
    remedy: "Delete its folder and run `ounce plugin` or `ounce flags` again.",
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Mode {
    Release,
    Development,
    Off,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum AlwaysInline {
    #[default]
    Keep,
    Weigh,
}

/// Whether ounce may change the calls of bare-metal code that touches hardware.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DriverCode {
    #[default]
    Keep,
    Change,
}

/// Whether Rust's prebuilt `std`, which is built for speed, gets pass choices in LTO.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum PrebuiltStd {
    Keep,
    Shrink,
}

/// A policy without a model, for tests, baselines and the first round of labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[strum(serialize_all = "kebab-case")]
pub enum FixedPolicy {
    Stock,
    Always,
    Never,
    /// Inlines a discardable callee that has a single use, and else follows LLVM.
    SingleUse,
    #[strum(to_string = "random:{seed}")]
    Random {
        seed: u64,
    },
}

impl FromStr for FixedPolicy {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text, random_seed(text)) {
            ("stock", _) => Ok(Self::Stock),
            ("always", _) => Ok(Self::Always),
            ("never", _) => Ok(Self::Never),
            ("single-use", _) => Ok(Self::SingleUse),
            (_, Some(seed)) => Ok(Self::Random { seed }),
            _ => Err("expected stock, always, never, single-use or random:SEED".into()),
        }
    }
}

/// How each function's optional passes are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[strum(serialize_all = "kebab-case")]
pub enum Passes {
    Predict,
    Measure,
    Stock,
    /// For differential tests.
    #[strum(to_string = "random:{seed}")]
    Random {
        seed: u64,
    },
}

impl FromStr for Passes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text, random_seed(text)) {
            ("predict", _) => Ok(Self::Predict),
            ("measure", _) => Ok(Self::Measure),
            ("stock", _) => Ok(Self::Stock),
            (_, Some(seed)) => Ok(Self::Random { seed }),
            _ => Err("expected predict, measure, stock or random:SEED".into()),
        }
    }
}

fn random_seed(text: &str) -> Option<u64> {
    text.strip_prefix("random:")?.parse().ok()
}

/// Stores a setting as the text that an option gives it.
macro_rules! stored_as_text {
    ($($setting:ty),*) => {$(
        impl TryFrom<String> for $setting {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }

        impl From<$setting> for String {
            fn from(setting: $setting) -> String {
                setting.to_string()
            }
        }
    )*};
}

stored_as_text!(FixedPolicy, Passes);

/// `None` leaves a setting to the next layer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub version: Version<3>,
    pub mode: Option<Mode>,
    pub model: Option<PathBuf>,
    pub size_model: Option<PathBuf>,
    pub pass_model: Option<PathBuf>,
    pub log: Option<PathBuf>,
    pub decisions: Option<PathBuf>,
    pub always_inline: Option<AlwaysInline>,
    pub driver_code: Option<DriverCode>,
    /// It belongs to one compile, so no file holds it. In rustc it follows the `opt-level`.
    #[serde(skip)]
    pub prebuilt_std: Option<PrebuiltStd>,
    /// For tests and benchmarks, which show what a guard prevents and what it costs.
    pub lift_guards: Option<GuardSet>,
    pub policy: Option<FixedPolicy>,
    pub passes: Option<Passes>,
    pub stack_growth: Option<u64>,
    /// The folder for [`crate::trace`] files.
    pub trace: Option<PathBuf>,
    /// Whether traces hold features and the estimates of the emitted functions.
    pub trace_features: Option<bool>,
    /// Whether traces hold what each pass choice saves, which takes a trial for each.
    pub trace_savings: Option<bool>,
}

#[derive(Debug, thiserror::Error)]
#[error("'{value}' is no value for -ounce-{name}: {expected}")]
pub struct OptionError {
    name: String,
    value: String,
    expected: String,
}

impl Settings {
    /// Relative paths in the file count from its folder.
    pub fn load(path: &Path) -> Result<Self, FileError> {
        let mut settings: Self = FORMAT.read_json(path)?;
        let Self { model, size_model, pass_model, log, decisions, trace, .. } = &mut settings;
        for named in [model, size_model, pass_model, log, decisions, trace].into_iter().flatten() {
            *named = path.with_file_name("").join(&*named);
        }
        Ok(settings)
    }

    /// The external models.
    pub fn models(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.model, &self.size_model, &self.pass_model].into_iter().flatten()
    }

    pub fn save(&self, path: &Path) -> Result<(), FileError> {
        write_json(path, self)
    }

    /// Applies the plugin option `-ounce-NAME=VALUE`.
    pub fn set(&mut self, name: &str, value: &Path) -> Result<(), OptionError> {
        let text = value.to_string_lossy();
        let invalid = |expected: &str| OptionError {
            name: name.to_owned(),
            value: text.to_string(),
            expected: expected.to_owned(),
        };
        match name {
            _ if text.is_empty() => return Err(invalid("it is empty")),
            "model" => self.model = Some(value.into()),
            "size-model" => self.size_model = Some(value.into()),
            "pass-model" => self.pass_model = Some(value.into()),
            "log" => self.log = Some(value.into()),
            "decisions" => self.decisions = Some(value.into()),
            "mode" => {
                let expected = "expected release, development or off";
                self.mode = Some(text.parse().map_err(|_| invalid(expected))?);
            }
            "always-inline" => {
                let expected = "expected keep or weigh";
                self.always_inline = Some(text.parse().map_err(|_| invalid(expected))?);
            }
            "driver-code" => {
                let expected = "expected keep or change";
                self.driver_code = Some(text.parse().map_err(|_| invalid(expected))?);
            }
            "prebuilt-std" => {
                let expected = "expected keep or shrink";
                self.prebuilt_std = Some(text.parse().map_err(|_| invalid(expected))?);
            }
            "lift-guards" => {
                let guards: Result<_, _> = text.split(',').map(str::parse::<Guard>).collect();
                self.lift_guards = Some(guards.map_err(|_| invalid("expected names of guards"))?);
            }
            "policy" => self.policy = Some(text.parse().map_err(|why: String| invalid(&why))?),
            "passes" => self.passes = Some(text.parse().map_err(|why: String| invalid(&why))?),
            "stack-growth" => {
                let expected = "expected a number of bytes";
                self.stack_growth = Some(text.parse().map_err(|_| invalid(expected))?);
            }
            _ => return Err(invalid("there is no such option")),
        }
        // A policy that an option names displaces one of the other kind from the file.
        match name {
            "model" => self.policy = None,
            "policy" => self.model = None,
            _ => {}
        }
        Ok(())
    }
}
