//! The same project, built with other options.

use std::path::PathBuf;

use super::{Build, Project};
use crate::command_line::{Recipe, Word};

/// What the user would change in the build's own files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Amendment {
    /// For each C and C++ source. They go first, so that what a file has for itself still counts.
    pub compile: Vec<String>,
    /// For each binary, as a driver takes them.
    pub link: Vec<String>,
    /// In place of a linker that is called directly.
    pub linker: Option<PathBuf>,
    /// The flags that go. A library of `link` takes the place of one of these.
    pub removed: Vec<String>,
    /// Lines of Cargo's profile, such as `lto = true`.
    pub profile: Vec<String>,
    /// They may act only where a binary's code is generated and linked, since trials give them to
    /// no other crate.
    pub rustflags: Vec<String>,
}

impl Amendment {
    /// One of `link` for a linker that is called directly. `None` if only a driver has a use for it.
    pub fn without_driver(flag: &str) -> Option<&str> {
        let is_shared = flag.starts_with("-T") || flag.starts_with("-l");
        flag.strip_prefix("-Wl,").or(is_shared.then_some(flag))
    }

    fn amend_link(&self, words: &mut Vec<Word>, has_driver: bool) {
        let word = |flag: &String| {
            let is_for_linker = !has_driver || flag.starts_with("-Wl,");
            let text = if is_for_linker { Self::without_driver(flag)? } else { flag };
            Some(Word { text: text.to_owned(), is_for_linker })
        };
        let (libraries, flags): (Vec<_>, Vec<_>) =
            self.link.iter().filter_map(word).partition(|it| it.text.starts_with("-l"));
        let mut place = None;
        for removed in self.removed.iter().map(|flag| Vec::from_iter(flag.split(' '))) {
            let is_it = |run: &[Word]| run.iter().map(|it| &*it.text).eq(removed.iter().copied());
            while let Some(at) = words.windows(removed.len()).position(is_it) {
                words.drain(at..at + removed.len());
                place = place.or(removed[0].starts_with("-l").then_some(at));
            }
        }
        let place = place.unwrap_or(usize::MAX).min(words.len());
        words.splice(place..place, libraries);
        words.extend(flags);
    }
}

impl Project {
    pub fn amended(&self, amendment: &Amendment) -> Self {
        let mut project = Self { is_amended: *amendment != Amendment::default(), ..self.clone() };
        match &mut project.build {
            Build::Cargo(package) => {
                amendment.profile.iter().for_each(|line| package.set_in_profile(line));
                package.binary_flags.extend(amendment.rustflags.clone());
            }
            Build::Clang(steps) => {
                for step in steps.compiles.iter_mut().filter(|step| step.takes_plugin()) {
                    step.flags.retain(|flag| !amendment.removed.contains(flag));
                    let first = usize::from(step.is_cc1());
                    step.flags.splice(first..first, amendment.compile.clone());
                }
                for step in steps.links.iter_mut().flatten().filter(|step| step.name.is_some()) {
                    let Recipe::Link { words, has_driver } = &mut step.recipe else { continue };
                    amendment.amend_link(words, *has_driver);
                    if let Some(linker) = amendment.linker.as_ref().filter(|_| !*has_driver) {
                        step.tool.program.clone_from(linker);
                    }
                }
            }
        }
        project
    }

    /// The same project with every file at -Oz.
    pub fn at_oz(&self) -> Self {
        let mut project = self.clone();
        match &mut project.build {
            Build::Cargo(package) => package.set_in_profile("opt-level = 'z'"),
            Build::Clang(steps) => {
                for step in steps.compiles.iter_mut().filter(|step| step.takes_plugin()) {
                    step.drop_precompiled_header(&steps.headers, |_| true);
                    step.flags.push("-Oz".into());
                }
            }
        }
        project
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn amended(line: &str, has_driver: bool) -> String {
        let amendment = Amendment {
            link: ["-flto", "-Wl,-O2", "-lc_nano"].map(String::from).into(),
            removed: ["-lc", "-u _printf_float"].map(String::from).into(),
            ..Amendment::default()
        };
        let word = |text: &str| Word { text: text.into(), is_for_linker: !has_driver };
        let mut words = line.split(' ').map(word).collect();
        amendment.amend_link(&mut words, has_driver);
        Vec::from_iter(words.into_iter().map(|word| word.text)).join(" ")
    }

    #[test]
    fn a_library_takes_the_place_of_another_and_a_linker_gets_only_its_own_flags() {
        let line = "a.o -lc -lgcc -u _printf_float -u main";
        assert_eq!(amended(line, true), "a.o -lc_nano -lgcc -u main -flto -O2");
        assert_eq!(amended("a.o", false), "a.o -lc_nano -O2");
    }
}
