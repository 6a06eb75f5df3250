//! Turns the programs that a build runs into the compiles and links behind its binaries.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::compilers::find_clang;
use crate::Result;
use crate::command_line::{
    CompileStep, Invocation, LinkStep, Recipe, Role, precompiled_header, steps_of,
};
use crate::error::no_such_binary;
use crate::files::Contents;
use crate::toolchain::HostProgram;

#[derive(Clone, Debug, Default)]
pub struct Steps {
    pub compiles: Vec<CompileStep>,
    /// Each round needs only those before it. Empty where the project describes no link.
    pub links: Vec<Vec<LinkStep>>,
    /// The build's other compiles, which no chosen binary needs.
    pub unselected: Vec<CompileStep>,
    /// The compiles whose objects reach no link by a known way.
    pub unlinked: Vec<CompileStep>,
    /// The binaries behind which no compile by clang is known.
    pub foreign: Vec<LinkStep>,
    /// Whether only the steps that had ounce's flags get the plugin.
    pub follows_own_flags: bool,
    /// The header behind each precompiled one.
    pub(super) headers: BTreeMap<PathBuf, PathBuf>,
}

/// All that a build can make. Where two steps write one file, the later counts.
#[derive(Default)]
pub struct StepGraph {
    pub(super) compiles: BTreeMap<PathBuf, CompileStep>,
    pub(super) links: BTreeMap<PathBuf, LinkStep>,
    /// The compile behind each object whose bytes are known.
    pub(super) by_digest: FxHashMap<u64, CompileStep>,
    pub(super) unlinked: Vec<CompileStep>,
    headers: BTreeMap<PathBuf, PathBuf>,
    foreign: Vec<LinkStep>,
    /// The objects, in the order in which the build names them.
    order: Vec<PathBuf>,
}

impl StepGraph {
    pub fn new(invocations: Vec<Invocation>) -> Result<Self> {
        // A compiler's wrapper can have any name, so it is known by what it is asked to do.
        let compiles_source = |one: &&Invocation| {
            one.arguments.iter().any(|word| word == "-c")
                && CompileStep::all_of(one).iter().any(|step| {
                    step.output.extension().is_some_and(|end| end == "o" || end == "obj")
                })
                && one.arguments.iter().any(|word| word == "-o")
        };
        let unnamed = invocations.iter().filter(|one| one.role().is_none());
        let wrappers: FxHashSet<_> =
            unnamed.filter(compiles_source).map(|one| one.program.clone()).collect();
        let mut graph = Self::default();
        for mut invocation in invocations {
            let wrapper = wrappers.contains(&invocation.program).then_some(Role::Driver);
            let Some(role) = invocation.role().or(wrapper) else { continue };
            invocation.expand_response_files()?;
            graph.add(&invocation, role);
        }
        // Ninja lists its commands in any order.
        for output in graph.order.clone() {
            let step = graph.through_assembly(graph.compiles[&output].clone());
            graph.compiles.insert(output, step);
        }
        graph.adopt_from_disk();
        Ok(graph)
    }

    pub(super) fn add_compile(&mut self, step: CompileStep) {
        self.order.push(step.output.clone());
        self.compiles.insert(step.output.clone(), step);
    }

    fn add(&mut self, invocation: &Invocation, role: Role) {
        let (compiles, link) = steps_of(invocation, role);
        self.headers.extend(precompiled_header(invocation));
        let mut given = invocation.contents.clone();
        for step in compiles {
            let step = self.through_assembly(step);
            // A bare assembler is replayed only as the second half of a compile.
            if role == Role::Assembler && step.compiler.program == invocation.program {
                continue;
            }
            if let Some(Contents::File(digest)) = given.remove(&step.output) {
                self.by_digest.insert(digest, step.clone());
            }
            self.add_compile(step);
        }
        given.iter().for_each(|(path, contents)| self.adopt(path, contents));
        let Some(mut link) = link.filter(|link| !link.inputs.is_empty()) else { return };
        if let (Recipe::Archive { .. }, Some(earlier)) =
            (&link.recipe, self.links.get(&link.output))
        {
            let members: FxHashSet<_> = earlier.inputs.iter().collect();
            let added = link.inputs.iter().filter(|member| !members.contains(member));
            // A member that was there before the build gives way to a new one of its name.
            let names: FxHashSet<_> = added.clone().map(|new| new.file_name()).collect();
            let is_replaced = |old: &Path| {
                names.contains(&old.file_name())
                    && !self.compiles.contains_key(old)
                    && !old.exists()
            };
            let kept = earlier.inputs.iter().filter(|old| !is_replaced(old));
            link.inputs = kept.chain(added).cloned().collect();
        }
        self.links.insert(link.output.clone(), link);
    }

    /// As [`find_clang`]. Binaries that hold none of its code, such as host tools, are dropped.
    pub fn keep_clang_binaries(&mut self) -> Result<Option<HostProgram>> {
        let clang = find_clang(self.compiles.values_mut())?;
        let (ours, others) = std::mem::take(&mut self.compiles)
            .into_iter()
            .partition(|(_, step)| step.takes_plugin());
        self.compiles = ours;
        let mut depths = FxHashMap::default();
        let binaries =
            self.links.values().filter(|link| link.makes_binary()).map(|link| &link.output);
        let foreign: Vec<_> =
            binaries.filter(|one| self.visit(one, &mut depths).is_none()).cloned().collect();
        self.foreign.extend(foreign.iter().filter_map(|output| self.links.remove(output)));
        self.compiles.extend::<BTreeMap<_, _>>(others);
        Ok(clang)
    }

    /// The steps behind the binaries in `wanted`, or behind all that a plain build makes. The
    /// error is its cause.
    pub fn select(mut self, wanted: &[String]) -> std::result::Result<Steps, String> {
        let binaries = self.named_binaries();
        let is_called = |(path, name): &&(PathBuf, String), wanted: &String| {
            name == wanted || path.ends_with(wanted) || path.with_extension("").ends_with(wanted)
        };
        if let Some(unknown) =
            wanted.iter().find(|name| !binaries.iter().any(|one| is_called(&one, name)))
        {
            let names: Vec<_> = binaries.iter().map(|(_, name)| name.as_str()).collect();
            return Err(no_such_binary(unknown, &names));
        }
        let chosen = binaries.iter().filter(|one| match wanted {
            [] => !self.links[&one.0].is_on_demand || one.0.exists(),
            _ => wanted.iter().any(|name| is_called(one, name)),
        });
        let chosen: BTreeMap<_, _> = chosen.cloned().collect();
        let mut depths = FxHashMap::default();
        chosen.keys().for_each(|output| _ = self.visit(output, &mut depths));

        let mut linked = FxHashMap::default();
        binaries.iter().for_each(|(output, _)| _ = self.visit(output, &mut linked));
        let Self { headers, mut unlinked, mut foreign, .. } = self;
        unlinked
            .extend(self.compiles.values().filter(|it| !linked.contains_key(&it.output)).cloned());
        foreign.retain(|link| wanted.is_empty() && link.output.exists());
        let mut steps = Steps { headers, unlinked, foreign, ..Steps::default() };
        for output in self.order.iter().filter(|one| chosen.is_empty() || depths.contains_key(*one))
        {
            steps.compiles.extend(self.compiles.remove(output));
        }
        steps.unselected.extend(self.compiles.into_values());
        for (output, mut link) in self.links {
            let Some(&depth @ 1..) = depths.get(&output) else { continue };
            link.name = chosen.get(&output).cloned();
            steps.links.resize_with(steps.links.len().max(depth), Vec::new);
            steps.links[depth - 1].push(link);
        }
        Ok(steps)
    }

    /// Those that hold some of the build's own code, by their shortest name that is unique.
    fn named_binaries(&self) -> Vec<(PathBuf, String)> {
        let mut depths = FxHashMap::default();
        let binaries = self.links.values().filter(|link| link.makes_binary());
        let outputs = binaries.map(|link| &link.output);
        let outputs: Vec<_> =
            outputs.filter(|one| self.visit(one, &mut depths).is_some()).collect();
        let name = |output: &PathBuf| {
            let parts: Vec<_> = output.iter().collect();
            let suffixes = (0..parts.len()).rev().map(|start| parts[start..].iter().collect());
            let mut unique = suffixes.filter(|end: &PathBuf| {
                outputs.iter().filter(|one| one.ends_with(end)).count() == 1
            });
            unique.next().unwrap_or_else(|| output.clone()).display().to_string()
        };
        outputs.iter().map(|&output| (output.clone(), name(output))).collect()
    }

    /// How many links lie between a file and the furthest compile, if any leads to it.
    fn visit(&self, file: &Path, depths: &mut FxHashMap<PathBuf, usize>) -> Option<usize> {
        if self.compiles.contains_key(file) {
            depths.insert(file.to_owned(), 0);
            return Some(0);
        }
        let link = self.links.get(file)?;
        if !depths.contains_key(file) {
            // The mark ends a cycle, such as a library's own name after -soname.
            depths.insert(file.to_owned(), 0);
            let deepest = link.inputs.iter().filter_map(|input| self.visit(input, depths)).max();
            depths.insert(file.to_owned(), deepest.map_or(0, |depth| depth + 1));
        }
        Some(depths[file]).filter(|&depth| depth > 0)
    }
}
