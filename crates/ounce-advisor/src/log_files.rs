//! Where logs go. A folder gets one file for each module and phase. A single file gets one
//! context for each that this process handles.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use ounce_formats::FileError;
use ounce_formats::file::write_atomically;
use ounce_formats::log::Logger;

pub struct LogFiles {
    path: PathBuf,
    contexts: Mutex<BTreeMap<PathBuf, BTreeMap<String, Vec<u8>>>>,
}

impl LogFiles {
    pub fn new(path: PathBuf) -> Self {
        Self { path, contexts: Mutex::default() }
    }

    pub fn save(&self, logger: &Logger, stem: &str) -> Result<(), FileError> {
        let is_folder = self.path.is_dir();
        let path =
            if is_folder { self.path.join(format!("{stem}.log")) } else { self.path.clone() };
        let mut files = self.contexts.lock().unwrap_or_else(PoisonError::into_inner);
        let contexts = files.entry(path.clone()).or_default();
        // The first context is unnamed, as in LLVM's own logs.
        let name = if contexts.is_empty() { "" } else { stem };
        contexts.entry(name.to_owned()).or_default().extend(logger.context_bytes(name));
        let mut bytes = logger.header_bytes();
        contexts.values().for_each(|context| bytes.extend(context));
        if is_folder {
            files.remove(&path);
        }
        write_atomically(&path, &bytes)
    }
}
