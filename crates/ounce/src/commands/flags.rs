//! `ounce flags`.

use std::process::ExitCode;

use ounce_build::toolchain::HostKind;

use crate::arguments::{HostArgument, SettingsArguments};
use crate::store::{self, Files, Installed};

/// Print flags to compile, or to link with LTO, that are safe with caches and assembly files
#[derive(clap::Args)]
#[command(after_help = "Examples:
  make CC=\"clang-22 $(ounce flags)\"
  clang-22 -Oz -flto $(ounce flags --link) *.o -o app")]
pub struct Flags {
    #[command(flatten)]
    host: HostArgument,
    /// Print the flags for an LTO link with lld
    #[arg(long)]
    link: bool,
    #[command(flatten)]
    settings: SettingsArguments,
}

impl Flags {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let host = self.host.host()?;
        let installed = store::install(&host, &self.settings.settings()?, Files::Linked)?;
        let flags = match host.kind {
            HostKind::Clang if self.link => {
                let passed_on = linker_flags(&installed).map(|flag| format!("-Wl,{flag}"));
                quietly(["-fuse-ld=lld".to_owned()].into_iter().chain(passed_on))
            }
            HostKind::Clang => quietly(compiler_flags(&installed)),
            HostKind::Lld => linker_flags(&installed).to_vec(),
            HostKind::Opt | HostKind::Rustc => vec![host.load_flag(&installed.plugin)],
        };
        // Quotes survive make and CMake but not `$(…)`, so only words that need them get them.
        let is_plain = |c: char| c.is_alphanumeric() || "-_=/.,+:@".contains(c);
        let word = |flag: &String| {
            Ok(if flag.chars().all(is_plain) {
                flag.clone()
            } else {
                shlex::try_quote(flag)?.into_owned()
            })
        };
        println!("{}", flags.iter().map(word).collect::<anyhow::Result<Vec<_>>>()?.join(" "));
        Ok(ExitCode::SUCCESS)
    }
}

/// Keeps clang from warning on steps that have no use for the flags, such as `.s` files.
fn quietly(flags: impl IntoIterator<Item = String>) -> Vec<String> {
    let [start, end] = ["start", "end"].map(|edge| [format!("--{edge}-no-unused-arguments")]);
    start.into_iter().chain(flags).chain(end).collect()
}

fn compiler_flags(installed: &Installed) -> Vec<String> {
    let dependencies = installed.files.iter().map(|file| file.display()).flat_map(|file| {
        // The entry in the dependency file makes make and ninja rebuild after an edit. ccache
        // would answer that rebuild from its cache, but it watches -specs, which clang ignores.
        ["-Xclang".to_owned(), format!("-fdepfile-entry={file}"), format!("-specs={file}")]
    });
    [HostKind::Clang.load_flag(&installed.plugin)].into_iter().chain(dependencies).collect()
}

/// The ThinLTO cache ignores plugins, but its key covers `-mllvm` options.
fn linker_flags(installed: &Installed) -> [String; 2] {
    let plugin = &installed.plugin;
    [HostKind::Lld.load_flag(plugin), format!("-mllvm=-load={}", plugin.display())]
}
