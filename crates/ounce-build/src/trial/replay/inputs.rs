//! Checks what a linker really read against what the trial compiled.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use object::{Object, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use crate::command_line::{LinkStep, Recipe};
use crate::files::{Contents, Member, resolved};
use crate::project::Steps;
use crate::trial::as_found::{AsFound, SourceTree};
use crate::trial::mirror::Mirror;

/// Makes a linker print each file that it loads. GNU ld names archive members only if asked twice.
pub const TRACE_FLAGS: [&str; 2] = ["--trace", "--trace"];

/// The digests of the trial's own objects.
pub fn compiled(steps: &Steps, mirror: &Mirror) -> FxHashSet<u64> {
    digests(steps.compiles.iter().map(|step| &*step.output), mirror)
}

fn digests<'a>(files: impl Iterator<Item = &'a Path>, mirror: &Mirror) -> FxHashSet<u64> {
    files
        .filter_map(|file| Contents::of(&mirror.path(file)))
        .flat_map(|one| one.digests())
        .collect()
}

/// The inputs of one link that hold other code than the trial's. `trace` is what the linker printed.
pub fn as_found(
    steps: &Steps,
    tree: &SourceTree,
    link: &LinkStep,
    trace: &str,
    mirror: &Mirror,
    compiled: &FxHashSet<u64>,
) -> Vec<AsFound> {
    let mut files: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for line in trace.lines() {
        let usual = line.strip_suffix(')').and_then(|rest| rest.rsplit_once('('));
        let older = line.strip_prefix('(').and_then(|rest| rest.rsplit_once(')'));
        let (file, member) = usual.or(older).unwrap_or((line, line));
        files.entry(file).or_default().extend(member.rsplit('/').next());
    }
    // The inputs of a partial link are checked when that link runs.
    let is_partial =
        |it: &&LinkStep| matches!(it.recipe, Recipe::Link { .. }) && !it.makes_binary();
    let partial = steps.links.iter().flatten().filter(is_partial);
    let partial = digests(partial.map(|step| &*step.output), mirror);
    let mut found = Vec::new();
    for (file, taken) in files {
        let path = resolved(&mirror.path(&link.tool.directory).join(file));
        let is_taken_as_found = |member: &Member| {
            let digest = || xxh3_64(&member.bytes);
            taken.contains(&*member.name)
                && ![compiled, &partial].iter().any(|ours| ours.contains(&digest()))
        };
        let original = mirror.original(&path);
        found.extend(tree.judge(&original, &path, &link.tool.directory, is_taken_as_found));
    }
    // Assembly can be a compiler's output that another program has rewritten.
    let assembled = steps.compiles.iter().filter(|step| step.is_assembly());
    for step in assembled {
        let (source, object) = (step.source_path(), mirror.path(&step.output));
        let all = tree.judge(&source, &object, &link.tool.directory, |_| true);
        found.extend(all.into_iter().filter(|one| one.source.is_some()));
    }
    found
}

/// The functions that an object defines weakly, as C++ does with `inline`, and whose definition in
/// `linked` is another. The object's calls reach that one only as long as they are calls.
pub fn overridden(steps: &Steps, mirror: &Mirror, linked: &[u8]) -> BTreeSet<String> {
    fn functions(bytes: &[u8], is_weak: bool) -> Vec<String> {
        let Ok(file) = object::File::parse(bytes) else { return Vec::new() };
        let defined =
            file.symbols().filter(|it| it.kind() == SymbolKind::Text && it.is_definition());
        let wanted = defined.filter(|it| it.is_global() && it.is_weak() == is_weak);
        wanted.filter_map(|symbol| symbol.name().ok().map(str::to_owned)).collect()
    }
    let strong = FxHashSet::from_iter(functions(linked, false));
    let objects = steps.compiles.iter().flat_map(|step| std::fs::read(mirror.path(&step.output)));
    objects.flat_map(|bytes| functions(&bytes, true)).filter(|it| strong.contains(it)).collect()
}
