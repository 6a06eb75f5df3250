//! Names models by their contents, so that an embedded model keeps its id when it is exported.

use std::path::Path;

use ounce_model::embedded::{MODEL_ID, PASS_MODEL_ID, POLICY_ONNX, SIZE_ONNX};
use ounce_model::file::ModelFile;
use xxhash_rust::xxh3::xxh3_64;

use crate::Resolved;
use crate::decisions::Decisions;
use crate::file::{FileError, Format};
use crate::settings::Settings;

pub static MODEL_FORMAT: Format =
    Format { name: "model", max_bytes: ounce_model::MAX_MODEL_BYTES, remedy: "Name an ONNX file." };

pub fn load_model(path: &Path) -> Result<ModelFile, FileError> {
    ModelFile::load(path).map_err(|error| MODEL_FORMAT.error(path, error))
}

#[derive(Clone, Debug)]
pub struct ModelIds {
    /// A fixed policy's name, or the id of the policy and the size model together.
    pub base: String,
    /// Of an external policy alone, which is what earlier releases stored.
    pub former_base: Option<String>,
    pub size_model: String,
    pub pass_model: String,
}

impl ModelIds {
    pub fn of(settings: &Settings) -> Result<Self, FileError> {
        let read = |path: &Option<_>| path.as_deref().map(contents).transpose();
        let (policy, size) = (read(&settings.model)?, read(&settings.size_model)?);
        let base = match (Resolved::new(settings, &Decisions::default()).policy, &policy, &size) {
            (Some(fixed), ..) => fixed.to_string(),
            (None, None, None) => MODEL_ID.to_owned(),
            _ => {
                let policy = policy.as_deref().unwrap_or(POLICY_ONNX);
                id(&[policy, size.as_deref().unwrap_or(SIZE_ONNX)].concat())
            }
        };
        let pass_model = read(&settings.pass_model)?;
        Ok(Self {
            base,
            former_base: policy.as_deref().map(id),
            size_model: id(size.as_deref().unwrap_or(SIZE_ONNX)),
            pass_model: pass_model.as_deref().map_or(PASS_MODEL_ID.to_owned(), id),
        })
    }

    pub fn is_base(&self, stored: &str) -> bool {
        self.base == stored || self.former_base.as_deref() == Some(stored)
    }
}

fn id(bytes: &[u8]) -> String {
    format!("{:012x}", xxh3_64(bytes) >> 16)
}

/// With the files of weights that it names.
fn contents(path: &Path) -> Result<Vec<u8>, FileError> {
    // A pipe can be read only once, and that read is the evaluator's.
    if path.exists() && !path.is_file() {
        return Err(MODEL_FORMAT.error(path, "it is not a plain file"));
    }
    let mut bytes = MODEL_FORMAT.read(path)?;
    bytes.extend(load_model(path)?.data_files.into_values().flatten());
    Ok(bytes)
}
