//! Reads training logs, ours or LLVM's.

use ounce_model::{ElementType, TensorSpec};
use serde::{Deserialize, Serialize};

use super::Header;
use crate::file::Format;

pub static FORMAT: Format = Format {
    name: "training log",
    max_bytes: 4 << 30,
    remedy: "Name a file that -ounce-log or LLVM's -training-log wrote.",
};

#[derive(Debug, thiserror::Error)]
#[error("at byte {offset}, {cause}")]
pub struct LogError {
    offset: usize,
    cause: String,
}

/// The values of one tensor. Both widths of integer are read as int64.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Values {
    Integers(Vec<i64>),
    Floats(Vec<f32>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub context: String,
    pub number: u64,
    /// One for each of [`Header::tensors`].
    pub tensors: Vec<Values>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Marker {
    Context(String),
    Observation(u64),
    Outcome(u64),
}

/// Yields the observations in order, and ends after an error.
pub struct Reader<'a> {
    pub header: Header,
    cursor: Cursor<'a>,
    context: String,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self, LogError> {
        let mut cursor = Cursor { bytes, offset: 0 };
        Ok(Self { header: cursor.json("the header")?, cursor, context: String::new() })
    }

    fn read(&mut self) -> Result<Option<Observation>, LogError> {
        let cursor = &mut self.cursor;
        let number = loop {
            if cursor.offset == cursor.bytes.len() {
                return Ok(None);
            }
            match cursor.json("a context or an observation")? {
                Marker::Context(name) => self.context = name,
                Marker::Observation(number) => break number,
                Marker::Outcome(_) => return Err(cursor.error("an outcome has no observation")),
            }
        };
        let mut tensors = cursor.tensors(&self.header.features)?;
        if let Some(score) = &self.header.score {
            if !matches!(cursor.json("an outcome")?, Marker::Outcome(of) if of == number) {
                return Err(cursor.error(format!("observation {number} has no outcome")));
            }
            tensors.extend(cursor.tensors(std::slice::from_ref(score))?);
        }
        Ok(Some(Observation { context: self.context.clone(), number, tensors }))
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<Observation, LogError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().inspect_err(|_| self.cursor.offset = self.cursor.bytes.len()).transpose()
    }
}

struct Cursor<'a> {
    bytes: &'a [u8],
    offset: usize,
}

impl<'a> Cursor<'a> {
    fn error(&self, cause: impl Into<String>) -> LogError {
        LogError { offset: self.offset, cause: cause.into() }
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], LogError> {
        let taken =
            self.bytes[self.offset..].get(..length).ok_or_else(|| self.error("it is cut off"))?;
        self.offset += length;
        Ok(taken)
    }

    fn json<T: Deserialize<'a>>(&mut self, expected: &str) -> Result<T, LogError> {
        let rest = &self.bytes[self.offset..];
        let line = rest.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let value = serde_json::from_slice(line);
        let value = value.map_err(|error| self.error(format!("expected {expected} ({error})")))?;
        self.take(line.len() + 1)?;
        Ok(value)
    }

    fn tensors(&mut self, specs: &[TensorSpec]) -> Result<Vec<Values>, LogError> {
        fn decode<const N: usize, T>(bytes: &[u8], read: fn([u8; N]) -> T) -> Vec<T> {
            bytes.as_chunks().0.iter().copied().map(read).collect()
        }
        let tensor = |spec: &TensorSpec| {
            let bytes = self.take(spec.element_count().saturating_mul(spec.element.bytes()))?;
            Ok(match spec.element {
                ElementType::Int32 => {
                    Values::Integers(decode(bytes, |one| i32::from_le_bytes(one).into()))
                }
                ElementType::Int64 => Values::Integers(decode(bytes, i64::from_le_bytes)),
                ElementType::Float => Values::Floats(decode(bytes, f32::from_le_bytes)),
            })
        };
        let tensors = specs.iter().map(tensor).collect::<Result<_, _>>()?;
        match self.take(1)? {
            b"\n" => Ok(tensors),
            _ => Err(self.error("the tensors are longer than the header says")),
        }
    }
}
