//! Reads a wasm module. Its code needs no disassembler, so its calls and frames are read here too.

use std::ops::Range;

use rustc_hash::FxHashMap;
use wasmparser::{
    ElementItems, Encoding, ExternalKind, FunctionBody, KnownCustom, Operator, Parser, Payload,
    TypeRef,
};

use super::ReadError;
use crate::code::{Body, Call, Unknown};
use crate::{Architecture, Image, Location, Name, Section, SectionId, Symbol, SymbolId};

pub(crate) const CODE_SECTION: &str = "code";
const SECTION_NAMES: [&str; 14] = [
    "custom",
    "type",
    "import",
    "function",
    "table",
    "memory",
    "global",
    "export",
    "start",
    "element",
    CODE_SECTION,
    "data",
    "data_count",
    "tag",
];
const HEADER_BYTES: usize = 8;
const PAGE_BYTES: u64 = 64 << 10;
/// More than any engine gives a module.
const MAX_PAGES: u64 = 1 << 24;

#[derive(Default)]
struct Module<'a> {
    sections: Vec<Section>,
    imported_functions: u32,
    bodies: Vec<(SectionId, FunctionBody<'a>)>,
    segments: Vec<(SectionId, Range<usize>)>,
    function_names: FxHashMap<u32, &'a str>,
    segment_names: FxHashMap<u32, &'a str>,
    has_names: bool,
    /// The functions that are exported, start the module, or are in a table.
    entered: Vec<u32>,
    pages: u64,
}

pub(super) fn read(file: &[u8]) -> Result<Image, ReadError> {
    let mut module = Module::default();
    module.add_section("header", 0..HEADER_BYTES);
    let mut start = HEADER_BYTES;
    for payload in Parser::new(0).parse_all(file) {
        let payload = payload?;
        // A section's id and length come before its contents, and count with it.
        if let Some((id, contents)) = payload.as_section() {
            if let Some(name) = SECTION_NAMES.get(usize::from(id)).filter(|_| id != 0) {
                module.add_section(name, start..contents.end);
            }
            start = contents.end;
        }
        module.add(payload)?;
    }
    module.into_image()
}

impl<'a> Module<'a> {
    fn add_section(&mut self, name: &str, file_range: Range<usize>) {
        self.sections.push(Section {
            name: name.to_owned(),
            address: file_range.start as u64,
            bytes: file_range.len() as u64,
            load_address: Some(file_range.start as u64),
            is_code: name == CODE_SECTION,
            file_range,
            ..Section::default()
        });
    }

    fn add(&mut self, payload: Payload<'a>) -> Result<(), ReadError> {
        let section = SectionId(self.sections.len() - 1);
        match payload {
            Payload::Version { encoding: Encoding::Component, .. } => {
                return Err(ReadError::Component);
            }
            Payload::ImportSection(imports) => {
                for import in imports {
                    match import? {
                        wasmparser::Import { ty: TypeRef::Func(_), name, .. } => {
                            self.function_names.insert(self.imported_functions, name);
                            self.imported_functions += 1;
                        }
                        wasmparser::Import { ty: TypeRef::Memory(memory), .. } => {
                            self.pages = self.pages.saturating_add(memory.initial);
                        }
                        _ => {}
                    }
                }
            }
            Payload::MemorySection(memories) => {
                for memory in memories {
                    self.pages = self.pages.saturating_add(memory?.initial);
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    if export.kind == ExternalKind::Func {
                        self.entered.push(export.index);
                        self.function_names.entry(export.index).or_insert(export.name);
                    }
                }
            }
            Payload::StartSection { func, .. } => self.entered.push(func),
            Payload::ElementSection(elements) => {
                for element in elements {
                    if let ElementItems::Functions(functions) = element?.items {
                        self.entered.extend(functions.into_iter().flatten());
                    }
                }
            }
            Payload::CodeSectionEntry(body) => self.bodies.push((section, body)),
            Payload::DataSection(segments) => {
                for segment in segments {
                    self.segments.push((section, segment?.range));
                }
            }
            Payload::CustomSection(custom) => match custom.as_known() {
                KnownCustom::Name(names) => self.add_names(names),
                _ if custom.name() == "linking" && self.entered.is_empty() => {
                    return Err(ReadError::NotLinked);
                }
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    /// Engines ignore a name section that they cannot read.
    fn add_names(&mut self, section: wasmparser::NameSectionReader<'a>) {
        self.has_names = true;
        for part in section.into_iter().map_while(Result::ok) {
            let (names, table) = match part {
                wasmparser::Name::Function(names) => (names, &mut self.function_names),
                wasmparser::Name::Data(names) => (names, &mut self.segment_names),
                _ => continue,
            };
            table.extend(names.into_iter().map_while(Result::ok).map(|it| (it.index, it.name)));
        }
    }

    fn function(&self, index: u32) -> Option<SymbolId> {
        let position = index.checked_sub(self.imported_functions)? as usize;
        (position < self.bodies.len()).then_some(SymbolId(position))
    }

    fn into_image(self) -> Result<Image, ReadError> {
        let symbol = |text: String, section, range: Range<usize>, is_function| Symbol {
            names: vec![Name { text, file: None }],
            start: Location { section, address: range.start as u64 },
            bytes: range.len() as u64,
            is_function,
            has_size: true,
            is_thumb: false,
        };
        let name = |names: &FxHashMap<u32, &str>, kind: &str, index: u32| {
            names.get(&index).map_or_else(|| format!("{kind}[{index}]"), |name| (*name).to_owned())
        };
        let (mut symbols, mut bodies) = (Vec::new(), Vec::new());
        for (index, (section, body)) in (self.imported_functions..).zip(&self.bodies) {
            let text = name(&self.function_names, "function", index);
            symbols.push(symbol(text, *section, body.range(), true));
            bodies.push(self.read_body(body)?);
        }
        for (index, (section, range)) in (0..).zip(&self.segments) {
            symbols.push(symbol(
                name(&self.segment_names, "data", index),
                *section,
                range.clone(),
                false,
            ));
            bodies.push(Body::default());
        }
        if !symbols.is_sorted_by_key(|symbol| symbol.start) || self.pages > MAX_PAGES {
            return Err(ReadError::Damaged("its sections or its memory are not valid".into()));
        }
        let exports = self.entered.iter().filter_map(|&index| self.function(index)).collect();
        let mut sections = self.sections;
        let end = sections.last().map_or(0, |last| last.addresses().end);
        sections.extend((self.pages > 0).then(|| Section {
            name: "linear memory".into(),
            address: end,
            bytes: self.pages * PAGE_BYTES,
            takes_ram: true,
            is_unaddressed: true,
            ..Section::default()
        }));
        let mut image = Image::new(Architecture::Wasm, sections);
        (image.symbols, image.exports, image.bodies) = (symbols, exports, bodies.into());
        image.has_symbol_table = self.has_names;
        Ok(image)
    }

    /// The frame is what the function takes of the stack in linear memory. By the convention of
    /// wasm-ld, the first global points into that.
    fn read_body(&self, code: &FunctionBody<'_>) -> Result<Body, ReadError> {
        use Operator::{GlobalGet, GlobalSet, I32Add, I32Const, I32Sub};
        let (mut body, mut stack_writes) = (Body::default(), 0);
        let mut recent = [Operator::Nop, Operator::Nop];
        for operator in code.get_operators_reader()? {
            let operator = operator?;
            match (&recent, &operator) {
                ([GlobalGet { global_index: 0 }, I32Const { value }], I32Sub | I32Add) => {
                    body.frame_bytes += u64::from(value.unsigned_abs());
                }
                ([_, I32Sub], GlobalSet { global_index: 0 })
                | (
                    [I32Sub | Operator::I32And, Operator::LocalTee { .. }],
                    GlobalSet { global_index: 0 },
                ) => {
                    stack_writes += 1;
                }
                (
                    _,
                    Operator::Call { function_index } | Operator::ReturnCall { function_index },
                ) => {
                    // An import runs on the engine's own stack.
                    let callee = self.function(*function_index);
                    body.calls.extend(callee.map(|callee| Call { callee, depth: 0 }));
                }
                (_, Operator::CallIndirect { .. } | Operator::ReturnCallIndirect { .. }) => {
                    body.add_unknown(Unknown::IndirectCall);
                }
                _ => {}
            }
            recent.swap(0, 1);
            recent[1] = operator;
        }
        if stack_writes > u32::from(body.frame_bytes > 0) {
            body.add_unknown(Unknown::DynamicFrame);
        }
        let depth = body.frame_bytes.cast_signed();
        body.calls.iter_mut().for_each(|call| call.depth = depth);
        Ok(body)
    }
}
