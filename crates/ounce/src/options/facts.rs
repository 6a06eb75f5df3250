//! What decides whether an option suits a build.

use std::path::PathBuf;

use ounce_build::command_line::{CompileStep, LinkStep};
use ounce_build::files::resolved;
use ounce_build::linked::LinkedBinary;
use ounce_build::process::attempt;
use ounce_build::project::{Build, Project};
use ounce_build::toolchain::{HostKind, HostProgram};
use ounce_build::trial::{Built, Variant};
use ounce_formats::{OUTLINED_PREFIX, Phase};
use ounce_image::Architecture;

/// The flags whose effect bitcode does not carry to the link, which takes its own model.
const RELOCATABLE: [&str; 6] = ["-fropi", "-frwpi", "-fpic", "-fPIC", "-fpie", "-fPIE"];

/// The program that the build's link commands name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LinkProgram {
    Clang,
    /// gcc, as a rule.
    OtherDriver,
    Linker,
}

pub struct Facts<'a> {
    pub project: &'a Project,
    pub stock: &'a Built,
    /// With ounce, and without any of the options.
    pub built: &'a Built,
    pub variant: &'a Variant,
    /// The lld that can take the place of another linker. `None` if the build has it, or cannot.
    pub lld: Option<PathBuf>,
    /// `None` where the binaries differ in it.
    pub link_program: Option<LinkProgram>,
    /// For Cargo, where its configuration would get more flags for rustc.
    pub rustflags_table: Option<&'static str>,
    /// What clang's driver makes of a compile, defaults included.
    front_end: Vec<String>,
}

impl<'a> Facts<'a> {
    pub fn new(
        project: &'a Project,
        stock: &'a Built,
        built: &'a Built,
        variant: &'a Variant,
    ) -> anyhow::Result<Self> {
        let (lld, link_program, rustflags_table, front_end) = Default::default();
        let mut facts =
            Self { project, stock, built, variant, lld, link_program, rustflags_table, front_end };
        if let Build::Cargo(package) = &project.build {
            facts.rustflags_table = package.rustflags_table(facts.rustc_option("--target"));
        }
        if let Some(step) = facts.typical_compile() {
            let said = attempt(step.command().arg("-###").args(step.input()))?.stderr;
            facts.front_end = said.lines().filter_map(shlex::split).flatten().collect();
        }
        facts.link_program = facts.find_link_program();
        if facts.could_switch_linker() {
            // Only an lld of the compiler's own LLVM is sure to read its bitcode.
            let lld = project.host.tool("ld.lld")?;
            let fits = HostProgram::identify(&lld).is_ok_and(|it| it.llvm == project.host.llvm);
            // A name on PATH suits a build file better than LLVM's own folder does.
            let versioned = which::which(format!("ld.lld-{}", project.host.llvm)).ok();
            let same = versioned.filter(|it| resolved(it) == resolved(&lld));
            facts.lld = fits.then(|| same.or(which::which(&lld).ok()).unwrap_or(lld));
        }
        Ok(facts)
    }

    /// A sentence for each major option that cannot be tried.
    pub fn obstacles(&self) -> Vec<String> {
        let lld = (self.could_switch_linker() && self.lld.is_none()).then(|| {
            format!("Left out lld, and what needs it. Install lld-{}.", self.project.host.llvm)
        });
        let lto = (!self.keeps_relocation_model() && !self.has_full_lto()).then(|| {
            "Left out lto: its link would forget that the code is position-independent.".into()
        });
        lld.into_iter().chain(lto).collect()
    }

    fn could_switch_linker(&self) -> bool {
        let lacks_lld = self.binaries().all(|it| !it.has_lld && it.wasm_opt.is_none());
        self.has_own_links() && lacks_lld && self.link_program.is_some()
    }

    /// GNU ld reads bitcode only where clang gives it LLVM's plugin.
    pub(super) fn can_link_bitcode(&self) -> bool {
        self.link_program == Some(LinkProgram::Clang)
            || self.architecture() == Architecture::Wasm
            || self.can_have_lld()
    }

    fn find_link_program(&self) -> Option<LinkProgram> {
        if self.binaries().all(|binary| !binary.has_driver) && self.project.has_links() {
            return Some(LinkProgram::Linker);
        }
        let mut drivers = Vec::from_iter(self.links().map(|step| &step.tool.program));
        drivers.sort();
        drivers.dedup();
        let is_clang =
            |it: &&&PathBuf| HostProgram::identify(it).is_ok_and(|it| it.kind == HostKind::Clang);
        match drivers.iter().filter(is_clang).count() {
            all if all == drivers.len() => Some(LinkProgram::Clang),
            0 if self.binaries().all(|binary| binary.has_driver) => Some(LinkProgram::OtherDriver),
            _ => None,
        }
    }

    fn binaries(&self) -> impl Iterator<Item = &'a LinkedBinary> + use<'a> {
        self.stock.binaries.iter()
    }

    pub(super) fn compiles(&self) -> impl Iterator<Item = &'a CompileStep> + use<'a> {
        self.project.compiles().iter().filter(|step| step.takes_plugin())
    }

    /// One with the most common number of flags, so not a file that has some of its own.
    pub(super) fn typical_compile(&self) -> Option<&'a CompileStep> {
        let mut steps = Vec::from_iter(self.compiles());
        steps.sort_by_key(|step| step.flags.len());
        let alike = steps.chunk_by(|left, right| left.flags.len() == right.flags.len());
        alike.max_by_key(|steps| steps.len()).map(|steps| steps[0])
    }

    pub(super) fn links(&self) -> impl Iterator<Item = &'a LinkStep> + use<'a> {
        self.project.links().filter(|step| step.name.is_some())
    }

    pub fn is_clang(&self) -> bool {
        matches!(self.project.build, Build::Clang(_))
    }

    /// The link that ounce makes up takes no flags of the user's.
    pub(super) fn has_own_links(&self) -> bool {
        self.is_clang() && self.project.has_links()
    }

    pub(super) fn architecture(&self) -> Architecture {
        self.binaries().next().map(|binary| binary.image.architecture).unwrap_or_default()
    }

    pub(super) fn most_compiles(&self, holds: impl Fn(&CompileStep) -> bool) -> bool {
        2 * self.compiles().filter(|step| holds(step)).count() > self.compiles().count()
    }

    pub(super) fn any_compile_has(&self, flag: &str) -> bool {
        self.compiles().any(|step| step.flags.iter().any(|own| own == flag))
    }

    /// The flag may be several words. A linker's own goes without `-Wl,`.
    pub(super) fn any_link_has(&self, flag: &str) -> bool {
        let wanted = Vec::from_iter(flag.split(' '));
        // A driver's own -O is not the linker's.
        let counts = |is_for_linker: bool| is_for_linker || !flag.starts_with("-O");
        let mut runs = self.links().flat_map(|step| step.words().windows(wanted.len()));
        runs.any(|run| counts(run[0].is_for_linker) && run.iter().map(|it| &it.text).eq(&wanted))
    }

    pub(super) fn front_end_has(&self, start: &str) -> bool {
        self.front_end.iter().any(|word| word.starts_with(start))
    }

    pub(super) fn rustc_option(&self, name: &str) -> Option<&'a str> {
        self.built.rustc_options.get(name).map(String::as_str)
    }

    fn symbols(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.binaries().flat_map(LinkedBinary::symbols).map(|symbol| symbol.name.as_str())
    }

    pub(super) fn links_symbol(&self, name: &str) -> bool {
        self.symbols().any(|symbol| symbol == name)
    }

    pub(super) fn may_unwind(&self) -> bool {
        !self.built.is_bare_metal() || self.symbols().any(|name| name.contains("_Unwind_"))
    }

    pub(super) fn sets_global_pointer(&self) -> bool {
        self.binaries().all(|binary| binary.image.sets_global_pointer())
    }

    /// Whether its links run lld or could, and take more flags.
    pub(super) fn can_have_lld(&self) -> bool {
        let takes_flags = self.has_own_links() || self.rustflags_table.is_some();
        takes_flags && (self.lld.is_some() || self.binaries().all(|binary| binary.has_lld))
    }

    /// rustc merges equal functions itself.
    pub(super) fn can_fold(&self) -> bool {
        self.is_clang() && self.can_have_lld() && !self.any_link_has("--icf=all")
    }

    pub(super) fn has_full_lto(&self) -> bool {
        let is_full = |step: &CompileStep| step.uses_lto() && step.lto_flag() != Some("-flto=thin");
        match self.is_clang() {
            true => {
                self.most_compiles(is_full) && self.compiles().all(|it| it.lto_flag().is_some())
            }
            false => self.built.inliner_traces().any(|trace| trace.phase == Phase::FullLink),
        }
    }

    /// Firmware that moves is compiled for that, and linked as if it did not.
    pub(super) fn keeps_relocation_model(&self) -> bool {
        !self.built.is_bare_metal()
            || !RELOCATABLE.iter().any(|flag| self.any_compile_has(flag))
            || ["-pie", "-shared"].iter().any(|flag| self.any_link_has(flag))
                && !RELOCATABLE[..2].iter().any(|flag| self.any_compile_has(flag))
    }

    pub(super) fn takes_llvm_options(&self) -> bool {
        self.architecture() != Architecture::Wasm
            && (self.is_clang() || self.rustflags_table.is_some())
    }

    /// Where LLVM outlines by default, it does so in all code at -Oz.
    pub(super) fn outlines(&self) -> bool {
        self.symbols().any(|name| name.starts_with(OUTLINED_PREFIX))
            && self.most_compiles(CompileStep::is_at_oz)
    }

    pub(super) fn merges_globals(&self) -> bool {
        use Architecture::{AArch64, Arm, RiscV};
        matches!(self.architecture(), Arm | AArch64 | RiscV { .. })
    }
}
