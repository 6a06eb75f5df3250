//! Writes training logs, for any tensor specs.

use serde_json::json;

use super::{Header, Tensor};

#[derive(Debug, thiserror::Error)]
#[error("the tensors of an observation do not match the log's header")]
pub struct TensorMismatch;

/// Collects the observations of one context.
pub struct Logger {
    header: Header,
    records: Vec<u8>,
    observations: usize,
}

impl Logger {
    pub fn new(header: Header) -> Self {
        Self { header, records: Vec::new(), observations: 0 }
    }

    /// `reward` is given exactly if the header has a score.
    pub fn record(
        &mut self,
        features: &[Tensor<'_>],
        reward: Option<Tensor<'_>>,
    ) -> Result<(), TensorMismatch> {
        let specs = self.header.tensors();
        if features.len() != self.header.features.len()
            || reward.is_some() != self.header.score.is_some()
            || !features.iter().chain(&reward).zip(specs).all(|(tensor, spec)| tensor.fits(spec))
        {
            return Err(TensorMismatch);
        }
        self.append("observation", features);
        if let Some(reward) = reward {
            self.append("outcome", &[reward]);
        }
        self.observations += 1;
        Ok(())
    }

    fn append(&mut self, kind: &str, tensors: &[Tensor<'_>]) {
        let out = &mut self.records;
        out.extend(format!("{}\n", json!({ kind: self.observations })).bytes());
        for tensor in tensors {
            match tensor {
                Tensor::Int32(values) => out.extend(values.iter().flat_map(|v| v.to_le_bytes())),
                Tensor::Int64(values) => out.extend(values.iter().flat_map(|v| v.to_le_bytes())),
                Tensor::Float(values) => out.extend(values.iter().flat_map(|v| v.to_le_bytes())),
            }
        }
        out.push(b'\n');
    }

    /// The start of the file. Any number of contexts may follow it.
    pub fn header_bytes(&self) -> Vec<u8> {
        format!("{}\n", json!(self.header)).into_bytes()
    }

    /// Empty without observations, since LLVM's reader fails on an empty context.
    pub fn context_bytes(&self, name: &str) -> Vec<u8> {
        if self.observations == 0 {
            return Vec::new();
        }
        [format!("{}\n", json!({ "context": name })).as_bytes(), &self.records].concat()
    }
}
