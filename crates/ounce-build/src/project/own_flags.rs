//! Takes ounce's flags out of a build that already has them, so that its stock side is stock.

/// Words that only hand the next one on.
const CARRIERS: [&str; 3] = ["-Xclang", "-mllvm", "--mllvm"];
const LOADERS: [&str; 4] = ["fpass-plugin=", "fplugin=", "load-pass-plugin=", "load="];
/// LLVM's names for the plugin's options, which a stock clang rejects.
const ALIASES: [&str; 4] = [
    "enable-ml-inliner",
    "ml-inliner-model-under-training",
    "ml-inliner-ir2native-model",
    "training-log",
];

/// Takes a compiler's flags or a linker's. Returns whether they loaded the plugin.
pub fn remove(flags: &mut Vec<String>) -> bool {
    let has_plugin = flags.iter().any(|flag| loads_plugin(bare(flag)));
    let mut kept: Vec<String> = Vec::new();
    for flag in flags.drain(..) {
        let bare = bare(&flag);
        let is_option = || {
            ["ounce-", "fdepfile-entry="].iter().chain(&ALIASES).any(|name| bare.starts_with(name))
        };
        if has_plugin && flag.starts_with('-') && (loads_plugin(bare) || is_option()) {
            while kept.pop_if(|last| CARRIERS.contains(&last.as_str())).is_some() {}
        } else {
            kept.push(flag);
        }
    }
    *flags = kept;
    has_plugin
}

fn bare(flag: &str) -> &str {
    let flag = flag.trim_start_matches('-');
    flag.strip_prefix("mllvm=").unwrap_or(flag).trim_start_matches('-')
}

fn loads_plugin(bare: &str) -> bool {
    let is_ours = bare.rsplit('/').next().is_some_and(|name| name.contains("libounce"));
    is_ours && LOADERS.iter().any(|loader| bare.starts_with(loader))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_goes_and_other_plugins_stay() {
        let line = "-Oz -fpass-plugin=/p/libounce-llvm22.so -fpass-plugin=/ounce/other.so \
            -Xclang -mllvm -Xclang -ounce-always-inline=weigh -mllvm -ounce-log=x -mllvm -stats \
            -Xclang -fdepfile-entry=/p/decisions -mllvm=-load=/p/libounce-llvm22.so";
        let mut flags = shlex::split(line).unwrap();
        assert!(remove(&mut flags));
        assert_eq!(flags, ["-Oz", "-fpass-plugin=/ounce/other.so", "-mllvm", "-stats"]);
        assert!(!remove(&mut flags));
    }
}
