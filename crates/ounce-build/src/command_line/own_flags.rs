//! Takes ounce's flags out of a build that already has them, so that its stock side is stock,
//! and tells which settings they stood for.

use std::path::{Path, PathBuf};

use ounce_formats::settings::{FILE_NAME, Settings};

use crate::Result;
use crate::error::unusable;

/// The configuration file that `ounce flags` gives to clang, beside settings that name the user's files.
pub const CONFIG_FILE: &str = "ounce.cfg";
/// ccache hashes the contents of the file that follows these, and clang takes them for an option of
/// a tool that it never runs.
pub const WATCHER: [&str; 2] = ["-Xcuda-fatbinary", "-fsanitize-blacklist="];

/// Options that only forward the next word.
const FORWARDERS: [&str; 5] = ["-Xclang", "-mllvm", "--mllvm", "--config", WATCHER[0]];
const LOADERS: [&str; 4] = ["fpass-plugin=", "fplugin=", "load-pass-plugin=", "load="];
/// LLVM's names for the plugin's options, which a stock clang rejects.
const ALIASES: [&str; 4] = [
    "enable-ml-inliner",
    "ml-inliner-model-under-training",
    "ml-inliner-ir2native-model",
    "training-log",
];
const ALIASED: [&str; 4] = ["mode", "model", "size-model", "log"];

/// Takes a compiler's flags or a linker's. Returns ounce's own, without [`FORWARDERS`].
pub fn remove(flags: &mut Vec<String>) -> Vec<String> {
    if !flags.iter().any(|flag| plugin_folder(bare(flag)).is_some()) {
        return Vec::new();
    }
    let (mut kept, mut ours) = (Vec::<String>::new(), Vec::new());
    for flag in flags.drain(..) {
        let bare = bare(&flag);
        let is_option = ["ounce-"].iter().chain(&ALIASES).any(|name| bare.starts_with(name));
        let watches_ours =
            flag.starts_with(WATCHER[1]) && kept.last().is_some_and(|last| last == WATCHER[0]);
        if flag.starts_with('-') && (is_option || watches_ours || plugin_folder(bare).is_some())
            || Path::new(&flag).ends_with(CONFIG_FILE)
        {
            while kept.pop_if(|last| FORWARDERS.contains(&last.as_str())).is_some() {}
            ours.push(flag);
        } else {
            kept.push(flag);
        }
    }
    *flags = kept;
    ours
}

/// What the flags that [`remove`] returned make the plugin do, or `None` if their folder is gone.
pub fn settings(ours: &[String], directory: &Path) -> Result<Option<Settings>> {
    let config = ours.iter().map(Path::new).find(|path| path.ends_with(CONFIG_FILE));
    let plugin = || ours.iter().find_map(|flag| plugin_folder(bare(flag)));
    let folder = config.map(|file| file.with_file_name("")).or_else(plugin).unwrap_or_default();
    let file = directory.join(folder).join(FILE_NAME);
    if !file.with_file_name("").exists() {
        return Ok(None);
    }
    let mut settings = if file.exists() { Settings::load(&file)? } else { Settings::default() };
    for (name, value) in ours.iter().filter_map(|flag| bare(flag).split_once('=')) {
        let alias = ALIASES.iter().zip(ALIASED).find(|(alias, _)| **alias == name);
        let Some(name) = name.strip_prefix("ounce-").or(alias.map(|(_, ours)| ours)) else {
            continue;
        };
        let is_file = name == "decisions" || name.ends_with("model");
        let value = if is_file { directory.join(value) } else { value.into() };
        settings.set(name, &value).map_err(|error| unusable(directory, &format!("{error}.")))?;
    }
    Ok(Some(Settings { log: None, ..settings }))
}

fn bare(flag: &str) -> &str {
    let flag = flag.trim_start_matches('-');
    flag.strip_prefix("mllvm=").unwrap_or(flag).trim_start_matches('-')
}

/// `None` unless the flag loads ounce's plugin.
fn plugin_folder(bare: &str) -> Option<PathBuf> {
    let plugin = Path::new(LOADERS.iter().find_map(|loader| bare.strip_prefix(loader))?);
    plugin.file_name()?.to_str()?.contains("libounce").then(|| plugin.with_file_name(""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_goes_and_other_plugins_stay() {
        let line = "-Oz -fpass-plugin=/p/libounce-llvm22.so -fpass-plugin=/ounce/other.so \
            -Xclang -mllvm -Xclang -ounce-always-inline=weigh -mllvm -ounce-log=x -mllvm -stats \
            -Xcuda-fatbinary -fsanitize-blacklist=/p/decisions -mllvm=-load=/p/libounce-llvm22.so";
        let mut flags = shlex::split(line).unwrap();
        assert_eq!(remove(&mut flags).len(), 5);
        assert_eq!(flags, ["-Oz", "-fpass-plugin=/ounce/other.so", "-mllvm", "-stats"]);
        assert!(remove(&mut flags).is_empty());
    }
}
