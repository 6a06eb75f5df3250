//! A Cargo package or workspace. Cargo runs its steps, so only the way to call it is kept.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::MetadataCommand;

use super::steps::Steps;
use crate::Result;
use crate::command_line::{Invocation, LinkStep, own_flags};
use crate::error::unusable;
use crate::process::run;
use crate::rustc_wrapper::configuration;
use crate::toolchain::HostProgram;

pub const FILE_NAME: &str = "Cargo.toml";

#[derive(Clone, Debug)]
pub struct Package {
    pub folder: PathBuf,
    pub workspace: PathBuf,
    /// The user's own, which is only read.
    pub target_folder: PathBuf,
    /// For `cargo build`.
    pub arguments: Vec<String>,
    pub binaries: Vec<String>,
    /// For rustc, in the compile of each binary alone.
    pub binary_flags: Vec<String>,
    /// The flags with which the user runs wasm-opt after cargo.
    pub wasm_opt: Option<Vec<String>>,
    pub flag_variables: Vec<FlagVariable>,
}

/// A variable such as `CFLAGS`, through which build scripts get ounce's flags for their C code.
#[derive(Clone, Debug)]
pub struct FlagVariable {
    pub name: String,
    pub own_flags: Vec<String>,
    /// The rest of its value.
    pub for_stock: String,
    /// Whether cargo's configuration sets it over the environment.
    pub is_forced: bool,
}

impl Package {
    /// With the rustc that builds it.
    pub fn open(
        folder: &Path,
        flags: &[String],
        binaries: &[String],
    ) -> Result<(HostProgram, Self)> {
        let ask = |program: &Path, arguments: &[&str]| -> Result<String> {
            Ok(run(Command::new(program).current_dir(folder).args(arguments))?.stdout)
        };
        let metadata = ask("cargo".as_ref(), &["metadata", "--no-deps", "--format-version=1"])?;
        let metadata = MetadataCommand::parse(metadata).map_err(|error| {
            unusable(folder, &format!("cargo's metadata is unreadable ({error}). Update cargo."))
        })?;
        let rustc = match std::env::var_os("RUSTC") {
            Some(rustc) => rustc.into(),
            // The folder can pin another toolchain than the current one does.
            None => {
                Path::new(ask("rustc".as_ref(), &["--print=sysroot"])?.trim_end()).join("bin/rustc")
            }
        };
        let (mut arguments, mut target_folder) = (Vec::new(), metadata.target_directory.into());
        let mut words = flags.iter();
        while let Some(word) = words.next() {
            match word.strip_prefix("--target-dir") {
                Some("") => target_folder = folder.join(words.next().map_or("", String::as_str)),
                Some(joined) => target_folder = folder.join(joined.trim_start_matches('=')),
                None => arguments.push(word.clone()),
            }
        }
        let is_profile =
            |word: &String| word.starts_with("--profile") || word == "--release" || word == "-r";
        arguments.extend((!flags.iter().any(is_profile)).then(|| "--release".into()));
        let package = Self {
            folder: folder.to_owned(),
            workspace: metadata.workspace_root.into(),
            target_folder,
            arguments,
            binaries: binaries.to_vec(),
            binary_flags: Vec::new(),
            wasm_opt: None,
            flag_variables: flag_variables(folder)?,
        };
        Ok((HostProgram::identify(&rustc)?, package))
    }

    /// The one that its arguments choose.
    pub fn profile(&self) -> &str {
        let mut words = self.arguments.iter().flat_map(|word| word.splitn(2, '='));
        words.find(|&word| word == "--profile").and(words.next()).unwrap_or("release")
    }

    pub(super) fn set_in_profile(&mut self, line: &str) {
        self.arguments.push(format!("--config=profile.{}.{line}", self.profile()));
    }

    /// The table of cargo's configuration in which more `rustflags` join the user's own, since
    /// cargo reads only the first kind that it finds. `None` if the environment sets them.
    pub fn rustflags_table(&self, target: Option<&str>) -> Option<&'static str> {
        if ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS"].iter().any(|it| std::env::var_os(it).is_some())
        {
            return None;
        }
        let config = configuration(&self.folder).ok()?;
        let used = config.rustflags(target.or_else(|| config.host_triple().ok())?).ok()?;
        Some(if used == config.build.rustflags { "build" } else { "target.'cfg(all())'" })
    }
}

fn flag_variables(folder: &Path) -> Result<Vec<FlagVariable>> {
    let inherited = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, (value, false))));
    let mut all = BTreeMap::from_iter(inherited);
    for (name, set) in configuration(folder)?.env {
        if set.force || !all.contains_key(&name) {
            all.insert(name, (set.value, set.force));
        }
    }
    let variables = all.into_iter().filter_map(|(name, (value, is_forced))| {
        let mut words = value.to_str()?.split_whitespace().map(str::to_owned).collect();
        let own_flags = Some(own_flags::remove(&mut words)).filter(|ours| !ours.is_empty())?;
        Some(FlagVariable { name, own_flags, for_stock: words.join(" "), is_forced })
    });
    Ok(variables.collect())
}

/// The link that rustc would run, as the one step of a build.
pub fn rustc_link(mut link: Invocation, name: &str) -> Result<Steps> {
    link.expand_response_files()?;
    let has_driver = link.arguments.iter().any(|word| word.starts_with("-Wl,"));
    let step = has_driver.then(|| LinkStep::of_driver(&link)).flatten();
    let step = step.unwrap_or_else(|| LinkStep::of_linker(&link));
    let mut steps = Steps::default();
    steps.links.push(vec![LinkStep { name: Some(name.to_owned()), ..step }]);
    Ok(steps)
}
