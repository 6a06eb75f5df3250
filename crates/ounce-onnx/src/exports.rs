//! The functions of [`ounce_model::onnx_library`], which says what their callers promise.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::slice;

use ounce_model::onnx_library::Reply;
use ounce_model::{ArrayView1, ModelError, ModelEvaluator, read_bounded};

use crate::evaluator::OnnxEvaluator;

/// Sends an error to the caller as text, and keeps a panic from reaching it.
fn attempt<T>(reply: &Reply, work: impl FnOnce() -> Result<T, ModelError>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(ModelError::Unsupported("an internal error".into())))
        .inspect_err(|error| reply.send(&error.to_string()))
        .ok()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ounce_onnx_load(
    path: *const u8,
    length: usize,
    reply: &Reply,
) -> Option<Box<OnnxEvaluator>> {
    // SAFETY: the caller owns `length` bytes until this call returns.
    let path = Path::new(OsStr::from_bytes(unsafe { slice::from_raw_parts(path, length) }));
    attempt(reply, || {
        let model = OnnxEvaluator::from_bytes(&read_bounded(path)?, path.parent())?;
        reply.send(&serde_json::json!(model.signature).to_string());
        Ok(Box::new(model))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ounce_onnx_evaluate(
    model: &OnnxEvaluator,
    inputs: *const i64,
    input_length: usize,
    outputs: *mut f64,
    reply: &Reply,
) -> bool {
    // SAFETY: the caller owns both until this call returns, and has room for every output.
    let (mut inputs, outputs) = unsafe {
        let outputs = slice::from_raw_parts_mut(outputs, model.signature.output_length());
        (slice::from_raw_parts(inputs, input_length), outputs)
    };
    let evaluate = || {
        let tensors = model.inputs().iter().map(|input| {
            let tensor = inputs.split_off(..input.element_count()).map(ArrayView1::from);
            tensor.ok_or_else(|| ModelError::Evaluation(format!("'{}' is too short", input.name)))
        });
        outputs.copy_from_slice(&model.evaluate(&tensors.collect::<Result<Vec<_>, _>>()?)?);
        Ok(())
    };
    attempt(reply, evaluate).is_some()
}

#[unsafe(no_mangle)]
extern "C" fn ounce_onnx_free(model: Box<OnnxEvaluator>) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(model)));
}
