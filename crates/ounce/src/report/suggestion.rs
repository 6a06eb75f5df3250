//! One option, or several, with what it saves and what it takes.

use std::path::PathBuf;

use ounce_build::project::Amendment;
use serde::Serialize;

use crate::instructions::{Instructions, joined};
use crate::options::{Attempt, Facts};

#[derive(Clone, Serialize)]
pub struct Suggestion {
    pub name: &'static str,
    /// All of `compile_flags`, `link_flags` and `settings`.
    pub flags: String,
    /// The total with it, and with ounce.
    pub bytes: u64,
    pub saved_bytes: u64,
    pub compile_flags: String,
    pub link_flags: String,
    /// For `ounce flags`.
    pub settings: String,
    /// In place of a linker that the build calls directly.
    pub linker: Option<PathBuf>,
    pub removed_flags: Vec<String>,
    /// A line for the linker script's `SECTIONS`.
    pub script: Option<&'static str>,
    pub catch: String,
}

impl Suggestion {
    /// What `attempt` has beyond `base`, or beyond the build with ounce alone.
    pub fn new(
        facts: &Facts<'_>,
        base: Option<&Attempt>,
        attempt: &Attempt,
    ) -> anyhow::Result<Self> {
        let (earlier, added) = attempt.options.split_at(base.map_or(0, |it| it.options.len()));
        let (old, new) = (base.map(|it| it.changes.clone()).unwrap_or_default(), &attempt.changes);
        let beyond = |list: fn(&Amendment) -> &Vec<String>| {
            let flags = list(&new.amendment).iter();
            Vec::from_iter(flags.filter(|flag| !list(&old.amendment).contains(flag)).cloned())
        };
        let amendment = Amendment {
            compile: beyond(|it| &it.compile),
            link: facts.spelled(&beyond(|it| &it.link)),
            linker: new.amendment.linker.clone().filter(|_| old.amendment.linker.is_none()),
            removed: beyond(|it| &it.removed),
            profile: beyond(|it| &it.profile),
            rustflags: beyond(|it| &it.rustflags),
        };
        let (project, rustflags_table) = (facts.project, facts.rustflags_table);
        let instructions = Instructions { project, amendment, rustflags_table, own: None };
        let [compile_flags, link_flags] = instructions.flags()?;
        let Amendment { compile, link, linker, removed, .. } = instructions.amendment;
        let settings = joined(added.iter().flat_map(|it| &it.setting).map(|it| it.words.into()));
        let only_for_link = link.into_iter().filter(|flag| !compile.contains(flag));
        let flags =
            [compile_flags.clone()].into_iter().chain(only_for_link).chain([settings.clone()]);
        let (before, bytes) =
            (base.map_or(facts.built, |it| &it.state.built), attempt.state.built.bytes());
        let (name, catch) = match added {
            [option] => (option.name, facts.catch_of(option, earlier)),
            _ => ("all", String::new()),
        };
        Ok(Self {
            name,
            flags: joined(flags),
            bytes,
            saved_bytes: before.bytes().saturating_sub(bytes),
            compile_flags,
            link_flags,
            settings,
            linker,
            removed_flags: removed,
            script: new.script.filter(|_| old.script.is_none()),
            catch,
        })
    }
}
