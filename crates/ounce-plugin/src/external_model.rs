//! External models, which the library beside the plugin runs. Nothing else loads that library.

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libloading::Library;
use once_cell::sync::OnceCell;
use ounce_model::onnx_library::{Evaluate, FILE_NAME, Free, Load, Reply, Signature};
use ounce_model::{ArrayView1, ModelError, ModelEvaluator, Notes, TensorSpec};

struct Functions {
    load: Load,
    evaluate: Evaluate,
    free: Free,
    _library: Library,
}

static FUNCTIONS: OnceCell<Functions> = OnceCell::new();

/// The plugin's own file.
pub fn own_path() -> Option<PathBuf> {
    // SAFETY: zeroes are a valid `Dl_info`, and the loader owns the name while we are loaded.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(own_path as *const libc::c_void, &mut info) != 0;
        (is_found && !info.dli_fname.is_null()).then(|| CStr::from_ptr(info.dli_fname))?
    };
    Path::new(OsStr::from_bytes(name.to_bytes())).canonicalize().ok()
}

fn open(path: &Path) -> Result<Functions, libloading::Error> {
    // SAFETY: the library is ours, and exports these types. `FUNCTIONS` never unloads it.
    unsafe {
        let library = Library::new(path)?;
        Ok(Functions {
            load: *library.get(b"ounce_onnx_load")?,
            evaluate: *library.get(b"ounce_onnx_evaluate")?,
            free: *library.get(b"ounce_onnx_free")?,
            _library: library,
        })
    }
}

/// Makes a call, and returns its result with what the library replied.
fn with_reply<T>(call: impl FnOnce(&Reply) -> T) -> (T, String) {
    extern "C" fn push(receiver: *mut c_void, byte: u8) {
        // SAFETY: this is `text` below, which nothing else touches during the call.
        unsafe { &mut *receiver.cast::<Vec<u8>>() }.push(byte);
    }
    let mut text = Vec::<u8>::new();
    let result = call(&Reply { receiver: (&raw mut text).cast(), push });
    (result, String::from_utf8_lossy(&text).into_owned())
}

struct ExternalModel {
    functions: &'static Functions,
    handle: *mut c_void,
    signature: Signature,
}

// SAFETY: the handle is a `ModelEvaluator` of the library, and those are `Send` and `Sync`.
unsafe impl Send for ExternalModel {}
// SAFETY: as for `Send`.
unsafe impl Sync for ExternalModel {}

pub fn load(path: &Path) -> Result<Box<dyn ModelEvaluator>, ModelError> {
    let bytes = path.as_os_str().as_bytes();
    let functions = FUNCTIONS.get_or_try_init(|| {
        let plugin = own_path().ok_or("the plugin's own file is gone".to_owned())?;
        open(&plugin.with_file_name(FILE_NAME)).map_err(|error| error.to_string())
    });
    let functions = functions.map_err(ModelError::NoLibrary)?;
    // SAFETY: `bytes` outlives the call.
    let (handle, text) =
        with_reply(|reply| unsafe { (functions.load)(bytes.as_ptr(), bytes.len(), reply) });
    match serde_json::from_str(&text) {
        Ok(signature) if !handle.is_null() => {
            Ok(Box::new(ExternalModel { functions, handle, signature }))
        }
        _ => Err(ModelError::FromLibrary(text)),
    }
}

impl ModelEvaluator for ExternalModel {
    fn inputs(&self) -> &[TensorSpec] {
        &self.signature.inputs
    }

    fn outputs(&self) -> &[TensorSpec] {
        &self.signature.outputs
    }

    fn notes(&self) -> Notes {
        self.signature.notes.clone()
    }

    fn evaluate(&self, inputs: &[ArrayView1<'_, i64>]) -> Result<Vec<f64>, ModelError> {
        let inputs: Vec<i64> = inputs.iter().flatten().copied().collect();
        let mut outputs = vec![0.0; self.signature.output_length()];
        let (evaluate, room) = (self.functions.evaluate, outputs.as_mut_ptr());
        // SAFETY: the handle lives as long as `self`, and `outputs` has room for every output.
        let (succeeded, cause) = with_reply(|reply| unsafe {
            evaluate(self.handle, inputs.as_ptr(), inputs.len(), room, reply)
        });
        if succeeded { Ok(outputs) } else { Err(ModelError::FromLibrary(cause)) }
    }
}

impl Drop for ExternalModel {
    fn drop(&mut self) {
        // SAFETY: the handle came from `load`, and nothing uses it after this.
        unsafe { (self.functions.free)(self.handle) }
    }
}
