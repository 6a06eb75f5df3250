//! Judges the code that reaches a link without having been compiled again.
//!
//! A vendor's library is the same with and without ounce. The build's own -Oz code is not, so a
//! figure that holds any of it as found is wrong.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use object::{Architecture, File, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use walkdir::WalkDir;

use crate::command_line::{SourceKind, kind_of};
use crate::files::{self, Member};
use crate::project::Steps;

const BUILD_FILES: [&str; 3] = ["CMakeLists.txt", "meson.build", "Makefile"];
/// For x86, clang aligns functions to this many bytes unless it optimises for size.
const FAST_ALIGNMENT: u64 = 16;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct AsFound {
    /// An object or an archive, as the link names it.
    pub input: String,
    /// The file of the project that it was compiled from, if that may have been at -Oz.
    pub source: Option<String>,
}

/// Where a project's files are.
pub struct SourceTree {
    folders: BTreeSet<PathBuf>,
    /// The sources of [`Steps::unlinked`], and whether each is compiled at -Oz.
    unlinked: BTreeMap<String, (String, bool)>,
    /// The names of all sources in `folders`. Like `unlinked`, by stem.
    sources: OnceLock<BTreeMap<String, String>>,
}

impl SourceTree {
    pub fn new(steps: &Steps) -> Self {
        let all = || steps.compiles.iter().chain(&steps.unselected);
        let mut folders: BTreeSet<_> =
            all().map(|it| it.source_path().with_file_name("")).collect();
        folders.extend(Vec::from_iter(folders.iter().flat_map(|folder| roots_above(folder))));
        folders.extend(all().map(|step| step.compiler.directory.clone()));
        folders.remove(Path::new("/"));
        let mut unlinked: BTreeMap<_, (_, _)> = BTreeMap::new();
        for step in steps.unlinked.iter().filter(|step| step.kind == SourceKind::Source) {
            let known = unlinked.entry(stem(&step.source)).or_default();
            *known = (step.source.clone(), known.1 || step.is_at_oz());
        }
        Self { folders, unlinked, sources: OnceLock::new() }
    }

    /// The build's -Oz code that is known to stay as it is, before any link has run.
    pub fn never_rebuilt(&self, steps: &Steps) -> Vec<AsFound> {
        let mut found = Vec::new();
        for step in steps.compiles.iter().filter(|step| step.kind == SourceKind::Ir) {
            // Its input is what another compile optimised, without the plugin.
            let input = step.source_path();
            let first = steps.unselected.iter().find(|it| it.output == input && it.is_at_oz());
            let source = first.map(|first| first.source.clone());
            found.push(AsFound { input: step.source.clone(), source });
        }
        for link in &steps.foreign {
            let judge = |input: &PathBuf| self.judge(input, input, &link.tool.directory, |_| true);
            found.extend(link.inputs.iter().flat_map(judge));
        }
        found.into_iter().filter(|one| one.source.is_some()).collect()
    }

    /// What is worth naming of the input `original` of a step in `directory`, whose bytes are at
    /// `path`. Only what `was_taken` counts. Libraries of the toolchain are not worth naming.
    pub fn judge(
        &self,
        original: &Path,
        path: &Path,
        directory: &Path,
        was_taken: impl Fn(&Member) -> bool,
    ) -> Vec<AsFound> {
        let input = original.strip_prefix(directory).unwrap_or(original).display();
        let whole = || {
            let bytes = files::holds_code(path).then(|| files::read(path))??;
            Some(vec![Member { name: original.file_name()?.to_string_lossy().into(), bytes }])
        };
        let is_inside = self.folders.iter().any(|folder| original.starts_with(folder));
        // A library from elsewhere may come from a part of the build that was not recorded.
        let nearby = LazyCell::new(|| sources_in(&roots_above(original).collect()));
        let find = |name: &str| {
            let sources = if is_inside {
                self.sources.get_or_init(|| sources_in(&self.folders))
            } else {
                &*nearby
            };
            let is_beside = kind_of(name, None) == Some(SourceKind::Source)
                && original.with_file_name(name).exists();
            sources.get(&stem(name)).cloned().or(is_beside.then(|| name.to_owned()))
        };
        let members = files::members(path).or_else(whole).unwrap_or_default();
        let judge = |member: Member| {
            let file = File::parse(&*member.bytes).ok();
            if file.as_ref().is_some_and(|file| file.kind() == object::ObjectKind::Dynamic) {
                return None;
            }
            let name = minsize_source(&member, file.as_ref());
            let source = name.and_then(|name| match self.unlinked.get(&stem(&name)) {
                Some((source, is_at_oz)) => is_at_oz.then(|| source.clone()),
                None if name == "-" => Some("standard input".into()),
                None => find(&name),
            });
            (is_inside || source.is_some()).then(|| AsFound { input: input.to_string(), source })
        };
        members.into_iter().filter(was_taken).filter_map(judge).collect()
    }
}

fn roots_above(file: &Path) -> impl Iterator<Item = PathBuf> {
    let is_root = |folder: &&Path| BUILD_FILES.iter().any(|name| folder.join(name).exists());
    file.ancestors().filter(is_root).map(Path::to_owned)
}

fn sources_in(folders: &BTreeSet<PathBuf>) -> BTreeMap<String, String> {
    let is_top = |one: &&PathBuf| !one.ancestors().skip(1).any(|up| folders.contains(up));
    let entries = folders.iter().filter(is_top).flat_map(WalkDir::new).flatten();
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    let names = files.map(|entry| entry.file_name().to_string_lossy().into_owned());
    let sources = names.filter(|name| kind_of(name, None) == Some(SourceKind::Source));
    sources.map(|name| (stem(&name), name)).collect()
}

/// The name of an object's source, or else its own, unless it cannot hold clang's -Oz code.
fn minsize_source(member: &Member, file: Option<&File<'_>>) -> Option<String> {
    // Bitcode is read only by LLVM.
    let Some(file) = file else { return Some(member.name.clone()) };
    let code = file.sections().filter(|section| section.kind() == SectionKind::Text);
    let is_x86 = matches!(file.architecture(), Architecture::X86_64 | Architecture::I386);
    let producers = [".comment", "producers"].map(|name| file.section_by_name(name)?.data().ok());
    let is_from_clang = |text: &&[u8]| String::from_utf8_lossy(text).contains("clang");
    if !producers.iter().flatten().any(is_from_clang)
        || code
            .max_by_key(ObjectSection::size)
            .is_none_or(|most| most.size() == 0 || is_x86 && most.align() >= FAST_ALIGNMENT)
    {
        return None;
    }
    let symbol = file.symbols().find(|symbol| symbol.kind() == SymbolKind::File);
    Some(symbol.and_then(|symbol| symbol.name().ok()).unwrap_or(&member.name).to_owned())
}

/// `codec` for `src/codec.c` as for `codec.c.o`.
fn stem(name: &str) -> String {
    let file = name.rsplit('/').next().unwrap_or(name);
    file.split('.').next().unwrap_or(file).to_owned()
}
