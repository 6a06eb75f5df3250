//! Runs any ONNX model, through tract. It knows no LLVM, so one copy serves every plugin.
//!
//! tract is many times the plugin's size, so a plugin loads this library only for an external model.

mod binary_coded;
mod classical;
mod evaluator;
#[allow(unsafe_code)]
mod exports;
mod ports;
mod row_operator;
#[cfg(test)]
mod tests;
mod trees;
