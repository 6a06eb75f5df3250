//! What both the wrapper around rustc and the plugin inside it read from its command line.

use std::ffi::OsString;

/// Replaces each `@FILE` by its lines, as rustc does.
pub fn expand(words: impl Iterator<Item = OsString>) -> Vec<String> {
    let expand_one = |word: String| match word.strip_prefix('@').and_then(read_argument_file) {
        Some(text) => text.lines().map(str::to_owned).collect(),
        None => vec![word],
    };
    words.map(|word| word.to_string_lossy().into_owned()).flat_map(expand_one).collect()
}

/// The host has emptied a pipe already, and to open it again could block.
fn read_argument_file(path: &str) -> Option<String> {
    std::fs::metadata(path).ok()?.is_file().then(|| std::fs::read_to_string(path).ok())?
}

/// The level that holds, which is the last one given.
pub fn optimization_level<'a>(mut words: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut level = None;
    while let Some(word) = words.next() {
        let option = match word {
            "-O" => Some("opt-level=3"),
            "-C" | "--codegen" => words.next(),
            _ => word.strip_prefix("-C").or_else(|| word.strip_prefix("--codegen=")),
        };
        if let Some(("opt-level" | "opt_level", value)) = option.and_then(|it| it.split_once('=')) {
            level = Some(value);
        }
    }
    level
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_level_holds_in_any_spelling() {
        for (line, expected) in [
            ("main.rs -C opt-level=z", Some("z")),
            ("-Copt-level=3 -Copt_level=z -Clto", Some("z")),
            ("--codegen opt-level=z --codegen=opt-level=s", Some("s")),
            ("-Copt-level=z -O", Some("3")),
            ("-Oz --cfg opt-level=z -C", None),
        ] {
            assert_eq!(optimization_level(line.split(' ')), expected, "{line}");
        }
    }

    #[test]
    fn a_file_gives_one_argument_for_each_line() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("arguments");
        std::fs::write(&path, "-C\nopt-level=z\nmy main.rs\n").unwrap();
        let words = [format!("@{}", path.display()), "@missing".into()].map(OsString::from);
        assert_eq!(expand(words.into_iter()), ["-C", "opt-level=z", "my main.rs", "@missing"]);
    }
}
