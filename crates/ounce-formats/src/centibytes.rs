//! Hundredths of a byte. Functions share the code that is outlined, so their sizes are not whole.

use derive_more::{Add, AddAssign, Display, Div, FromStr, Mul, Neg, Sub, Sum};
use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Add,
    AddAssign,
    Sub,
    Neg,
    Mul,
    Div,
    Sum,
    Display,
    FromStr,
)]
pub struct Centibytes(pub i64);

impl Centibytes {
    pub fn of_bytes(bytes: i64) -> Self {
        Self(bytes.saturating_mul(100))
    }

    pub fn in_bytes(self) -> f64 {
        self.0 as f64 / 100.0
    }
}
