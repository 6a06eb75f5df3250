//! The feature schema. Models bind to these names, so a name never changes its meaning.

mod function;
mod opcode;
mod shape;
mod site;

pub use function::{FunctionCounts, FunctionFeatures, Histogram};
pub use opcode::{Opcode, OperandKind, TypeClass};
pub use shape::ShapeFeatures;
pub use site::{
    CalleeFeatures, CallerFeatures, ContextFeatures, CostFeatures, GroupFeatures, LlvmFeatures,
    LookAheadFeatures, SiteFeatures, SiteShapeFeatures,
};

#[derive(Clone, Copy, Debug)]
pub struct Feature {
    pub name: &'static str,
    pub meaning: &'static str,
}

/// Declares a group of scalar features once: its struct, its names, its meanings and its order.
/// Whoever builds the struct must give every feature a value.
macro_rules! features {
    ($(#[$meta:meta])* $group:ident { $(#[doc = $meaning:literal] $name:ident,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        #[repr(C)]
        pub struct $group {
            $(#[doc = $meaning] pub $name: i64,)*
        }

        impl $group {
            pub const SCHEMA: &[$crate::features::Feature] = &[$($crate::features::Feature {
                name: stringify!($name),
                meaning: $meaning.trim_ascii(),
            },)*];

            pub fn values(&self) -> [i64; Self::SCHEMA.len()] {
                [$(self.$name,)*]
            }
        }
    };
}
use features;
