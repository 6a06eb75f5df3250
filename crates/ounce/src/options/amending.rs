//! Turns options into flags, with all that a switch to lld or to LTO needs besides.

use std::collections::BTreeSet;
use std::path::Path;

use ounce_build::command_line::CompileStep;
use ounce_build::files::resolved;
use ounce_build::project::Amendment;
use ounce_image::Architecture;

use super::facts::LinkProgram;
use super::{BuildOption, Facts};

/// GNU ld finds a place for tables that a script leaves out. lld can put them on top of `.data`'s
/// copy. Nothing reads them in an image without the unwinder, which needs the script to name them.
pub const DISCARD_UNWIND_INDEX: &str = "/DISCARD/ : { *(.ARM.exidx*) }";

/// All that a build needs for some options.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Changes {
    pub amendment: Amendment,
    /// A line for the linker script's `SECTIONS`.
    pub script: Option<&'static str>,
}

impl Changes {
    /// With the script's line in a file of its own.
    pub fn with_script_at(&self, path: &Path) -> Amendment {
        let mut amendment = self.amendment.clone();
        amendment.link.extend(self.script.map(|_| format!("-T{}", path.display())));
        amendment
    }
}

impl Facts<'_> {
    /// `kept` has the symbols that a link would lose. `None` if the options do not go together.
    pub fn changes(&self, options: &[&BuildOption], kept: &BTreeSet<String>) -> Option<Changes> {
        let words = |of: fn(&BuildOption) -> &'static str| {
            let mut lists = Vec::from_iter(options.iter().map(|it| of(it)));
            lists.retain(|list| !list.is_empty());
            lists
        };
        let mut changes = Changes::default();
        let amendment = &mut changes.amendment;
        let (llvm, link) = (words(|it| it.llvm), words(|it| it.link));
        if !self.is_clang() {
            amendment.profile.extend(words(|it| it.profile).into_iter().map(String::from));
            let has_lto = self.has_full_lto() || options.iter().any(|it| it.name == "lto");
            amendment.rustflags.extend(llvm.iter().map(|flag| format!("-Cllvm-args={flag}")));
            let link = self.spelled(&Vec::from_iter(link.into_iter().map(String::from)));
            amendment.rustflags.extend(link.iter().map(|flag| format!("-Clink-arg={flag}")));
            // Without LTO the code of dependencies is not generated in the binary's compile.
            return (has_lto || llvm.is_empty()).then_some(changes);
        }
        for flag in words(|it| it.compile).into_iter().flat_map(|list| list.split(' ')) {
            let has_it = |step: &CompileStep| step.flags.iter().any(|own| own == flag);
            let is_known =
                self.compiles().all(has_it) || amendment.compile.iter().any(|it| it == flag);
            amendment.compile.extend((!is_known || flag == "-Xclang").then(|| flag.to_owned()));
        }
        amendment
            .removed
            .extend(options.iter().flat_map(|it| self.undone_by(it)).map(String::from));
        amendment.link.extend(link.into_iter().map(String::from));
        let adds_lto = amendment.compile.iter().any(|flag| flag == "-flto");
        for option in llvm {
            match adds_lto || self.most_compiles(CompileStep::uses_lto) {
                true => amendment.link.push(for_lto(option)),
                false => amendment.compile.extend(["-mllvm", option].map(String::from)),
            }
        }
        if adds_lto {
            amendment.link.extend(self.flags_that_bitcode_loses());
        }
        amendment.link.extend(kept.iter().map(|name| format!("-Wl,--undefined={name}")));
        if self.link_program == Some(LinkProgram::OtherDriver) {
            // gcc would take it for its own kind, and picks newlib-nano by a file of specs.
            amendment.link.retain(|flag| flag != "-flto");
            if let Some(library) = amendment.link.iter_mut().find(|flag| *flag == "-lc_nano") {
                *library = "--specs=nano.specs".into();
                amendment.removed.retain(|flag| !flag.starts_with("-l"));
            }
        }
        let switches = options.iter().any(|option| self.switches_linker(option));
        if let Some(lld) = self.lld.as_ref().filter(|_| switches) {
            self.switch_to(lld, &mut changes);
        }
        Some(changes)
    }

    /// Link flags as the build's link commands take them.
    pub fn spelled(&self, flags: &[String]) -> Vec<String> {
        let is_direct = self.link_program == Some(LinkProgram::Linker);
        let spell = |flag| if is_direct { Amendment::without_driver(flag) } else { Some(flag) };
        flags.iter().filter_map(|flag| spell(flag)).map(String::from).collect()
    }

    /// Under LTO code is generated in the link, which must hear of what the compiles were told.
    fn flags_that_bitcode_loses(&self) -> Vec<String> {
        let Some(step) = self.typical_compile() else { return Vec::new() };
        let mut options = Vec::new();
        for (at, flag) in step.flags.iter().enumerate() {
            let next = step.flags.get(at + 1).map_or("", String::as_str);
            options.extend(match flag.as_str() {
                "-meabi" => Some(format!("-meabi={next}")),
                "-mllvm" if !next.contains(',') && next != "-Xclang" => Some(next.to_owned()),
                "-mno-outline" => Some("-enable-machine-outliner=never".into()),
                // Assembly outside functions is read for this processor. clang passes it on itself.
                _ if flag.starts_with("-mcpu=")
                    && self.link_program != Some(LinkProgram::Clang) =>
                {
                    flag[1..].split('+').next().map(String::from)
                }
                _ => None,
            });
        }
        options.iter().map(|option| for_lto(option)).collect()
    }

    fn switch_to(&self, lld: &Path, Changes { amendment, script }: &mut Changes) {
        let words = self.links().flat_map(|step| step.words()).map(|word| &word.text);
        let chosen = words.filter(|it| it.starts_with("-fuse-ld=") || it.starts_with("--ld-path="));
        let chosen = BTreeSet::from_iter(chosen.cloned());
        let mut flags = Vec::new();
        match self.link_program {
            Some(LinkProgram::Linker) => amendment.linker = Some(lld.to_owned()),
            Some(LinkProgram::Clang) => {
                flags.push("-fuse-ld=lld".to_owned());
                // That option outranks the other, wherever they stand.
                let has_path = chosen.iter().any(|flag| flag.starts_with("--ld-path="));
                flags.extend(has_path.then(|| format!("--ld-path={}", lld.display())));
            }
            _ => {
                // gcc looks for this very name, which only LLVM's own folder has.
                let folder = resolved(lld).with_file_name("");
                flags.extend([format!("-B{}", folder.display()), "-fuse-ld=lld".into()]);
            }
        }
        amendment.removed.extend(chosen);
        if self.architecture() == Architecture::Arm && self.built.is_bare_metal() {
            let scripts = String::from_iter(self.links().flat_map(|step| step.scripts()));
            if self.may_unwind() {
                // GNU ld's default for bare metal, on which its exception tables count.
                flags.push("-Wl,--target2=rel".into());
            } else if scripts.contains("SECTIONS") && !scripts.contains(".ARM.exidx") {
                *script = Some(DISCARD_UNWIND_INDEX);
            }
        }
        amendment.link.splice(..0, flags);
    }
}

/// lld and LLVM's plugin for GNU ld both take this spelling.
fn for_lto(option: &str) -> String {
    format!("-Wl,-plugin-opt={option}")
}
