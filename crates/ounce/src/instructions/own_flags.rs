//! The commands that print ounce's flags for a tuned build.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::Parser;
use ounce_build::command_line::CompileStep;
use ounce_build::project::Project;
use ounce_build::toolchain::HostProgram;
use ounce_build::trial::{Built, LtoLinker, Variant};

use crate::commands::flags::Flags;

/// Each command goes without `ounce flags`.
pub struct OwnFlags {
    pub settings: Vec<String>,
    pub compile: Vec<String>,
    /// One for each kind of link that can load the plugin.
    pub links: BTreeSet<Vec<String>>,
}

impl OwnFlags {
    /// `file` holds the decisions of `variant`, and `built` is a build of `project` with the plugin.
    pub fn new(
        project: &Project,
        file: &Path,
        variant: &Variant,
        built: &Built,
    ) -> anyhow::Result<Self> {
        let (used, has_policy) = (&variant.settings, !variant.resolved().has_stock_base);
        let path = |path: &PathBuf| path.display().to_string();
        let options = [
            ("--decisions", Some(file.display().to_string())),
            ("--model", used.model.as_ref().filter(|_| has_policy).map(path)),
            ("--policy", used.policy.filter(|_| has_policy).map(|one| one.to_string())),
            ("--passes", used.passes.map(|how| how.to_string())),
            ("--pass-model", used.pass_model.as_ref().map(path)),
            ("--size-model", used.size_model.as_ref().map(path)),
        ];
        let named = options.into_iter().filter_map(|(name, value)| Some([name.into(), value?]));
        let settings = Vec::from_iter(named.flatten());
        let command = |host: &Path, option: Option<&str>| {
            let words = [short_name(host)].into_iter().chain(option.map(String::from));
            Vec::from_iter(words.chain(settings.clone()))
        };
        let (clang, mut links) = (&project.host.path, BTreeSet::new());
        if !project.has_links() && project.compiles().iter().any(CompileStep::uses_lto) {
            links.insert(command(clang, Some("--link")));
        }
        // Other linkers cannot load the plugin, and the sizes are those without it.
        for LtoLinker { program, is_driver } in &built.lto_linkers {
            links.insert(match HostProgram::identify(program) {
                _ if !is_driver => command(program, None),
                Ok(_) => command(clang, Some("--link")),
                Err(_) => command(&project.host.tool("ld.lld")?, Some("--through-gcc")),
            });
        }
        Ok(Self { compile: command(clang, None), links, settings })
    }
}

/// Without its folder, if PATH has it.
pub fn short_name(program: &Path) -> String {
    let is_found = |name: &&std::ffi::OsStr| which::which(name).is_ok_and(|found| found == program);
    program.file_name().filter(is_found).unwrap_or(program.as_os_str()).display().to_string()
}

/// What `ounce flags` prints for these arguments.
pub fn output_of(arguments: &[String]) -> anyhow::Result<String> {
    #[derive(Parser)]
    #[command(no_binary_name = true)]
    struct Command {
        #[command(flatten)]
        flags: Flags,
    }
    Command::try_parse_from(arguments)?.flags.line()
}
