//! Names source files so that a decisions file survives a move of the checkout.

use std::collections::BTreeSet;

use ounce_formats::FunctionKey;
use ounce_formats::decisions::Line;
use rustc_hash::FxHashMap;

use crate::search::Survey;

/// How many of the build's source files end in each run of folders and a name.
pub struct ShortPaths(FxHashMap<String, usize>);

impl ShortPaths {
    pub fn of(survey: &Survey<'_>) -> Self {
        let functions = survey.traces.iter().flat_map(|(trace, _)| &trace.functions);
        Self::new(functions.filter_map(|one| one.key.file.as_deref()).collect())
    }

    fn new(files: BTreeSet<&str>) -> Self {
        let mut counts = FxHashMap::default();
        for suffix in files.into_iter().flat_map(suffixes) {
            *counts.entry(suffix.to_owned()).or_default() += 1;
        }
        Self(counts)
    }

    pub fn shorten(&self, line: Line) -> Line {
        Line { callee: self.shorten_key(line.callee), ..line }
    }

    pub fn shorten_key(&self, key: FunctionKey) -> FunctionKey {
        FunctionKey { file: key.file.map(|file| self.unique_end(&file).to_owned()), ..key }
    }

    fn unique_end<'a>(&self, file: &'a str) -> &'a str {
        suffixes(file).find(|&suffix| self.0.get(suffix) == Some(&1)).unwrap_or(file)
    }
}

/// From the shortest to the whole path.
fn suffixes(file: &str) -> impl Iterator<Item = &str> {
    file.rmatch_indices('/').map(|(slash, _)| &file[slash + 1..]).chain([file])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_keeps_only_the_folders_that_tell_it_apart() {
        let files = ["home/p/boot/main.c", "home/p/app/main.c", "home/p/crc.c", "main.c"];
        let paths = ShortPaths::new(files.into());
        assert_eq!(
            files.map(|file| paths.unique_end(file)),
            ["boot/main.c", "app/main.c", "crc.c", "main.c"]
        );
    }
}
