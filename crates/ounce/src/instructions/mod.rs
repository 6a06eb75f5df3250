//! What the user must add to a build to get the sizes that were measured.

mod own_flags;
mod systems;

use ounce_build::project::{Amendment, Build, Package, Project};
pub use own_flags::OwnFlags;
use serde::Serialize;
pub use systems::BuildSystem;

/// Lines that go to one place.
#[derive(Serialize)]
pub struct Addition {
    /// A phrase that leads up to them.
    pub place: String,
    pub lines: Vec<String>,
}

pub struct Instructions<'a> {
    pub project: &'a Project,
    /// Its link flags are as the build's link commands take them.
    pub amendment: Amendment,
    pub rustflags_table: Option<&'static str>,
    /// `None` where the build needs no plugin.
    pub own: Option<OwnFlags>,
}

impl Instructions<'_> {
    /// Everything for the compiles and for the links, as a shell takes it. For Cargo, the first
    /// has the arguments that go after `ounce cargo build`.
    pub fn flags(&self) -> anyhow::Result<[String; 2]> {
        if let Build::Cargo(package) = &self.project.build {
            return Ok([self.cargo_arguments(package), String::new()]);
        }
        let own = self.own.as_ref();
        let compile = own.map(|own| own_flags::output_of(&own.compile)).transpose()?;
        let link = own.and_then(|own| own.links.first()).map(|it| own_flags::output_of(it));
        let parts = [(&self.amendment.compile, compile), (&self.amendment.link, link.transpose()?)];
        Ok(parts.map(|(stock, own)| joined([shell_line(stock), own.unwrap_or_default()])))
    }

    fn cargo_arguments(&self, package: &Package) -> String {
        let profile = self.amendment.profile.iter();
        let profile = profile.map(|line| format!("profile.{}.{line}", package.profile()));
        let rustflags = self.rustflags().map(|(table, line)| format!("{table}.{line}"));
        let lines = profile.chain(rustflags).map(|line| line.replace(' ', ""));
        joined(lines.map(|line| format!("--config \"{line}\"")))
    }

    /// The table of cargo's configuration, and the line for it.
    fn rustflags(&self) -> Option<(&'static str, String)> {
        let flags = Vec::from_iter(self.amendment.rustflags.iter().map(|flag| format!("'{flag}'")));
        let table = self.rustflags_table.filter(|_| !flags.is_empty())?;
        Some((table, format!("rustflags = [{}]", flags.join(", "))))
    }
}

/// The word as a shell takes it, without quotes where it needs none.
pub fn shell_word(word: &str) -> String {
    let is_plain = !word.is_empty() && is_plain(word);
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

pub fn is_plain(word: &str) -> bool {
    word.chars().all(|c| c.is_alphanumeric() || "-_=/.,+:@".contains(c))
}

pub fn shell_line(words: &[String]) -> String {
    joined(words.iter().map(|word| shell_word(word)))
}

/// With spaces between the parts that are not empty.
pub fn joined(parts: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(" ")
}

/// Keeps clang from warning on steps that have no use for the flags, such as `.s` files.
pub fn quietly(flags: impl IntoIterator<Item = String>) -> Vec<String> {
    let [start, end] = ["start", "end"].map(|edge| [format!("--{edge}-no-unused-arguments")]);
    start.into_iter().chain(flags).chain(end).collect()
}
