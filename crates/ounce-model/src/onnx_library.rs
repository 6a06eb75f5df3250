//! The C interface between a plugin and the library that runs external models.

use std::ffi::c_void;

use serde::{Deserialize, Serialize};

use crate::{Notes, TensorSpec};

/// The library lies beside the plugin, under this name.
pub const FILE_NAME: &str = "libounce-onnx.so";

/// `ounce_onnx_load` takes the path of an ONNX file. It returns a model and replies with its
/// [`Signature`] as JSON, or returns null and replies with the cause.
pub type Load = unsafe extern "C" fn(*const u8, usize, &Reply) -> *mut c_void;

/// `ounce_onnx_evaluate` takes a model, its inputs laid end to end, and room for its outputs.
/// Threads may share a model. On failure it returns false and replies with the cause.
pub type Evaluate = unsafe extern "C" fn(*mut c_void, *const i64, usize, *mut f64, &Reply) -> bool;

/// `ounce_onnx_free` ends a model's life.
pub type Free = unsafe extern "C" fn(*mut c_void);

#[derive(Serialize, Deserialize)]
pub struct Signature {
    pub inputs: Vec<TensorSpec>,
    pub outputs: Vec<TensorSpec>,
    pub notes: Notes,
}

impl Signature {
    /// How many numbers an evaluation writes.
    pub fn output_length(&self) -> usize {
        self.outputs.iter().map(TensorSpec::element_count).sum()
    }
}

/// Takes text from the library a byte at a time, so that neither side touches the other's memory.
#[repr(C)]
pub struct Reply {
    pub receiver: *mut c_void,
    pub push: extern "C" fn(receiver: *mut c_void, byte: u8),
}

impl Reply {
    pub fn send(&self, text: &str) {
        text.bytes().for_each(|byte| (self.push)(self.receiver, byte));
    }
}
