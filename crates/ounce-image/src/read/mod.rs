//! Turns a file into an [`Image`].

mod elf;
mod memory;
mod symbols;
pub(crate) mod wasm;

use std::path::Path;

use object::elf::{FileHeader32, FileHeader64};
use object::{Endianness, FileKind};
use ounce_formats::file::{FileError, Format};

pub(crate) use memory::MEMORY_GAP_BYTES;

use crate::Image;

pub static FORMAT: Format = Format {
    name: "image",
    max_bytes: 2 << 30,
    remedy: "Name the whole ELF or wasm file that the linker wrote.",
};

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is neither ELF nor wasm")]
    NoImage,
    #[error("it is an object file or a core dump, and not a linked image")]
    NotLinked,
    #[error("it is a wasm component, and only core modules are supported")]
    Component,
    #[error("it is truncated or damaged ({0})")]
    Damaged(String),
}

impl From<object::Error> for ReadError {
    fn from(error: object::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl From<wasmparser::BinaryReaderError> for ReadError {
    fn from(error: wasmparser::BinaryReaderError) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl Image {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        Self::parse(FORMAT.read(path)?).map_err(|error| FORMAT.error(path, error))
    }

    pub fn parse(file: Vec<u8>) -> Result<Self, ReadError> {
        let mut image = match FileKind::parse(&*file) {
            Ok(FileKind::Elf32) => elf::read::<FileHeader32<Endianness>>(&file)?,
            Ok(FileKind::Elf64) => elf::read::<FileHeader64<Endianness>>(&file)?,
            _ if file.starts_with(b"\0asm") => wasm::read(&file)?,
            _ if file.starts_with(b"\x7fELF") => {
                return Err(ReadError::Damaged("its header is incomplete".into()));
            }
            _ => return Err(ReadError::NoImage),
        };
        image.file = file;
        image.set_regions(&[]);
        Ok(image)
    }
}
