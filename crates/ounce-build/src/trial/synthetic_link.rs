//! The link for a project that describes none: static, with unused sections removed, unresolved
//! symbols allowed and listed, and every strong global symbol as a root.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use object::{Object, ObjectSymbol};
use ounce_image::Image;

use super::{Built, Unit};
use crate::Result;
use crate::linked::LinkedBinary;
use crate::process::{response_file, run};
use crate::project::Project;
use crate::toolchain::HostKind;

const ELF_FLAGS: [&str; 10] = [
    "-static",
    "-e0",
    "--gc-sections",
    "-z",
    "norelro",
    "--warn-unresolved-symbols",
    // Nothing else shows which calls lead to those symbols.
    "--emit-relocs",
    "--no-demangle",
    "--strip-debug",
    "--noinhibit-exec",
];
const WASM_FLAGS: [&str; 4] =
    ["--no-entry", "--allow-undefined", "--no-demangle", "--noinhibit-exec"];

pub struct SyntheticLink<'a> {
    project: &'a Project,
    linker: PathBuf,
    /// Inlining changes no strong symbol, so the first build finds the roots for all.
    roots: OnceLock<Vec<String>>,
}

impl<'a> SyntheticLink<'a> {
    pub fn new(project: &'a Project) -> Result<Self> {
        Ok(Self { project, linker: project.host.tool("ld.lld")?, roots: OnceLock::new() })
    }

    pub fn run(&self, units: &[Arc<Unit>], plugin: Option<&Path>, folder: &Path) -> Result<Built> {
        let objects = units.iter().filter_map(|unit| unit.object.as_ref());
        let objects: Vec<String> = objects.map(|path| path.display().to_string()).collect();
        let roots = match self.roots.get() {
            Some(roots) => roots,
            None => {
                let found = self.find_roots(&objects, folder)?;
                self.roots.get_or_init(|| found)
            }
        };
        let (image, map) = (folder.join("image"), folder.join("image.map"));
        let mut magic = [0; 4];
        fs_err::File::open(&objects[0])?.read_exact(&mut magic)?;
        let is_wasm = &magic == b"\0asm";
        let mut command;
        if is_wasm {
            command = Command::new(self.project.host.tool("wasm-ld")?);
            command.args(WASM_FLAGS);
        } else {
            command = Command::new(&self.linker);
            command.args(ELF_FLAGS).arg("-Map").arg(&map);
            command.args(plugin.map(|plugin| HostKind::Lld.load_flag(plugin)));
        }
        let root_flag = if is_wasm { "--export" } else { "--undefined" };
        let roots = roots.iter().map(|root| format!("{root_flag}={root}"));
        command.arg(response_file(roots.chain(objects), &folder.join("arguments"))?);
        let warnings = run(command.arg("-o").arg(&image))?.stderr;
        let mut image = Image::read(&image)?;
        (!is_wasm).then(|| image.read_map(&map)).transpose()?;
        let unresolved = unresolved(image.file(), &warnings);
        let binary = LinkedBinary { unresolved, ..LinkedBinary::new("(all objects)", image)? };
        Ok(Built { binaries: vec![binary], ..Built::default() })
    }

    fn find_roots(&self, objects: &[String], folder: &Path) -> Result<Vec<String>> {
        let mut list = Command::new(self.project.host.tool("llvm-nm")?);
        list.args(["-gU", "--quiet"])
            .arg(response_file(objects.iter().cloned(), &folder.join("objects"))?);
        let listing = run(&mut list)?.stdout;
        let strong =
            listing.lines().filter_map(|line| match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
                [_, "T" | "D" | "B" | "R", name] => Some(name),
                _ => None,
            });
        let is_kept =
            |name: &&str| self.project.keep.as_ref().is_none_or(|keep| keep.is_match(name));
        Ok(strong.filter(is_kept).map(str::to_owned).collect())
    }
}

/// lld's warning for a symbol names its first few users, each as `OBJECT:(FUNCTION)`.
fn unresolved(image: &[u8], warnings: &str) -> BTreeMap<String, Vec<String>> {
    let warnings: BTreeMap<_, _> =
        warnings.split(" symbol: ").filter_map(|warning| warning.split_once('\n')).collect();
    let users = |symbol| {
        let lines = warnings.get(symbol).into_iter().flat_map(|text| text.lines());
        lines.filter_map(|line| Some(line.strip_suffix(')')?.rsplit_once(":(")?.1.to_owned()))
    };
    let Ok(file) = object::File::parse(image) else { return BTreeMap::new() };
    let needed = file.symbols().filter(|symbol| symbol.is_undefined() && !symbol.is_weak());
    let names = needed.filter_map(|symbol| symbol.name().ok());
    names.map(|name| (name.to_owned(), users(name).collect())).collect()
}
