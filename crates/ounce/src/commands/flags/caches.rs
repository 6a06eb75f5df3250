//! Flags that make a configured build follow edits to the files that its settings name, and that
//! still let two checkouts share what ccache stores.
//!
//! All that differs between checkouts is in a file that ccache does not read: the options that name
//! the user's files, and their entries for the dependency file. The command line has only what
//! ccache must hash.

use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use anyhow::Result;
use ounce_build::command_line::own_flags::{CONFIG_FILE, WATCHER};
use ounce_build::process::run;
use ounce_build::toolchain::HostProgram;
use ounce_formats::file::write_atomically;

use crate::arguments::SettingsArguments;
use crate::instructions::is_plain;
use crate::store::{self, Files, Installed};

const NESTED_FILE: &str = "checkout.cfg";
/// From this version on, ccache hashes a watched file's path relative to its `base_dir`.
const CCACHE_REWRITES_PATHS: [u32; 2] = [4, 13];

/// `linked` is the folder of this checkout.
pub fn compiler_flags(
    host: &HostProgram,
    typed: &SettingsArguments,
    linked: &Installed,
) -> Result<Vec<String>> {
    if linked.files.is_empty() {
        return Ok(vec![host.kind.load_flag(&linked.plugin)]);
    }
    let plugin = store::install(host, &typed.settings()?, Files::Copied)?.plugin;
    let config = linked.plugin.with_file_name(CONFIG_FILE);
    let mut flags =
        vec![host.kind.load_flag(&plugin), "--config".into(), config.display().to_string()];
    // clang 19 knows a plugin's options only if it is loaded this early.
    let mut hidden = vec!["-load".to_owned(), plugin.display().to_string()];
    let named = [
        ("decisions", &typed.decisions),
        ("model", &typed.model),
        ("size-model", &typed.size_model),
        ("pass-model", &typed.pass_model),
    ];
    let mut followed = Vec::new();
    for (option, typed) in
        named.into_iter().filter_map(|(option, path)| Some((option, path.as_ref()?)))
    {
        let file = std::path::absolute(typed)?;
        hidden.extend(["-mllvm".into(), format!("-ounce-{option}={}", file.display())]);
        followed.push(typed.clone());
        if option != "decisions" {
            let weights = ounce_formats::load_model(typed)?.data_files.into_keys();
            followed.extend(weights.map(|name| typed.with_file_name(name)));
        }
    }
    for typed in &followed {
        let file = std::path::absolute(typed)?;
        hidden.push(format!("-fdepfile-entry={}", file.display()));
        let is_usable = |path: &&Path| is_plain(&path.to_string_lossy());
        let link =
            linked.files.iter().find(|link| link.read_link().is_ok_and(|target| target == file));
        let mut watched =
            Some(&*file).filter(is_usable).or(link.map(|link| &**link)).unwrap_or(&file);
        if typed.is_relative() && is_usable(&&**typed) && ccache_needs_relative(&file) {
            eprintln!(
                "note: your ccache shares entries between checkouts only through the relative path \
                 '{}', so it will cache only the compiles that run in this folder. For others, give \
                 an absolute path, or use ccache 4.13 or later.",
                typed.display()
            );
            watched = typed;
        }
        flags.extend([WATCHER[0].into(), format!("{}{}", WATCHER[1], watched.display())]);
    }
    if !config.exists() {
        let words = hidden.iter().flat_map(|word| ["-Xclang", word]);
        write_atomically(&config.with_file_name(NESTED_FILE), shlex::try_join(words)?.as_bytes())?;
        write_atomically(&config, format!("@{NESTED_FILE}\n").as_bytes())?;
        // Before 4.12, ccache knows this file by its size and its time.
        fs_err::File::open(&config)?.file().set_modified(SystemTime::UNIX_EPOCH)?;
    }
    Ok(flags)
}

/// Whether the user has asked ccache to share entries for `file`'s tree, and it is too old to.
fn ccache_needs_relative(file: &Path) -> bool {
    let ask = |words: &[&str]| {
        run(Command::new("ccache").args(words)).map(|said| said.stdout).unwrap_or_default()
    };
    let base = ask(&["--get-config", "base_dir"]);
    let is_old = || {
        let version = ask(&["--version"]);
        let numbers = version.split(['.', ' ', '\n']).filter_map(|word| word.parse::<u32>().ok());
        numbers.take(2).lt(CCACHE_REWRITES_PATHS)
    };
    base.starts_with('/') && file.starts_with(base.trim_end()) && is_old()
}
