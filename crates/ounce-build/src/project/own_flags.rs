//! Takes ounce's flags out of a build that already has them, so that its stock side is stock.

use std::path::{Path, PathBuf};

/// Words that only hand the next one on.
const CARRIERS: [&str; 3] = ["-Xclang", "-mllvm", "--mllvm"];
const LOADERS: [&str; 4] = ["fpass-plugin=", "fplugin=", "load-pass-plugin=", "load="];
/// `ounce flags` names the files beside the plugin with these.
const WATCHERS: [&str; 2] = ["fdepfile-entry=", "specs="];
/// LLVM's names for the plugin's options, which a stock clang rejects.
const ALIASES: [&str; 4] = [
    "enable-ml-inliner",
    "ml-inliner-model-under-training",
    "ml-inliner-ir2native-model",
    "training-log",
];

/// Takes a compiler's flags or a linker's. Returns whether they loaded the plugin.
pub fn remove(flags: &mut Vec<String>) -> bool {
    let Some(folder) = flags.iter().find_map(|flag| plugin_folder(bare(flag))) else {
        return false;
    };
    let mut kept: Vec<String> = Vec::new();
    for flag in flags.drain(..) {
        let bare = bare(&flag);
        let is_option = ["ounce-"].iter().chain(&ALIASES).any(|name| bare.starts_with(name));
        let mut watched = WATCHERS.iter().filter_map(|name| bare.strip_prefix(name));
        let watches_ours = watched.any(|file| Path::new(file).parent() == Some(&folder));
        if flag.starts_with('-') && (is_option || watches_ours || plugin_folder(bare).is_some()) {
            while kept.pop_if(|last| CARRIERS.contains(&last.as_str())).is_some() {}
        } else {
            kept.push(flag);
        }
    }
    *flags = kept;
    true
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
            -Xclang -fdepfile-entry=/p/decisions -specs=/p/decisions \
            -mllvm=-load=/p/libounce-llvm22.so";
        let mut flags = shlex::split(line).unwrap();
        assert!(remove(&mut flags));
        assert_eq!(flags, ["-Oz", "-fpass-plugin=/ounce/other.so", "-mllvm", "-stats"]);
        assert!(!remove(&mut flags));
    }
}
