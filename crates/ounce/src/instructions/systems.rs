//! The same additions in the language of each build system.

use std::path::{Path, PathBuf};

use ounce_build::command_line::CompileStep;
use ounce_build::files::{resolved, script_text};
use ounce_build::project::{Build, Package, Project};

use super::own_flags::short_name;
use super::{Addition, Instructions, joined, shell_line, shell_word};

/// Each with the folder from which its files name others, so that a checkout can move.
pub enum BuildSystem {
    /// With the end of the names of its variables for flags, such as `_MINSIZEREL`.
    CMake(Option<PathBuf>, String),
    Meson(Option<PathBuf>),
    Make(Option<PathBuf>),
    /// Commands to type. It is also Cargo's, which needs no flags in its files.
    Shell,
}

impl BuildSystem {
    /// By the files in the folder where it links, or compiles, or in the nearest one above.
    pub fn of(project: &Project) -> Self {
        let linking = project.links().filter(|it| it.name.is_some()).map(|it| &it.tool.directory);
        let folder =
            linking.chain(project.compiles().iter().map(|it| &it.compiler.directory)).next();
        let Some(folder) = folder else { return Self::Shell };
        let has = |name: &str| folder.join(name).exists();
        if has("CMakeFiles") {
            let cache = folder.ancestors().find_map(|it| script_text(&it.join("CMakeCache.txt")));
            let entry = |name: &str| {
                let mut lines = cache.iter().flat_map(|cache| cache.lines());
                lines.find_map(|it| {
                    Some(it.strip_prefix(name)?.strip_prefix(':')?.split_once('=')?.1)
                })
            };
            // Other build types, and the checks of a configure step, then stay as they are.
            let kind =
                entry("CMAKE_BUILD_TYPE").filter(|kind| !kind.is_empty() && super::is_plain(kind));
            let suffix = kind.map(|kind| format!("_{}", kind.to_uppercase())).unwrap_or_default();
            Self::CMake(entry("CMAKE_HOME_DIRECTORY").map(|root| resolved(root.as_ref())), suffix)
        } else if has("meson-info") {
            let root = script_text(&folder.join("meson-info/meson-info.json")).and_then(|text| {
                let info: serde_json::Value = serde_json::from_str(&text).ok()?;
                Some(resolved(info["directories"]["source"].as_str()?.as_ref()))
            });
            Self::Meson(root)
        } else if project.has_links()
            && ["Makefile", "makefile", "GNUmakefile"].into_iter().any(has)
        {
            Self::Make(Some(folder.clone()))
        } else {
            Self::Shell
        }
    }
}

/// For a word that is a path below `root`, or `-T` with one, what precedes the path and the rest of it.
fn below<'a>(root: &Option<PathBuf>, word: &'a str) -> Option<(&'a str, &'a str)> {
    let (option, path) = word.split_at(if word.starts_with("-T") { 2 } else { 0 });
    Some((option, Path::new(path).strip_prefix(root.as_ref()?).ok()?.to_str()?))
}

/// The flags of one kind of step: stock's, and the arguments of `ounce flags` for ounce's.
struct Part<'a> {
    stock: &'a [String],
    own: Option<&'a Vec<String>>,
}

impl Part<'_> {
    fn is_empty(&self) -> bool {
        self.stock.is_empty() && self.own.is_none()
    }
}

impl Instructions<'_> {
    pub fn additions(&self, system: &BuildSystem) -> Vec<Addition> {
        let mut all = match (&self.project.build, system) {
            (Build::Cargo(package), _) => self.for_cargo(package),
            (_, BuildSystem::CMake(root, suffix)) => vec![self.for_cmake(root, suffix)],
            (_, BuildSystem::Meson(root)) => vec![self.for_meson(root)],
            (_, BuildSystem::Make(root)) => vec![self.for_make(root)],
            (_, BuildSystem::Shell) => vec![self.for_shell()],
        };
        let lines = self.amendment.removed.clone();
        all.push(Addition { place: "Take out of the build's own flags".into(), lines });
        all.retain(|addition| !addition.lines.is_empty());
        all
    }

    fn parts(&self) -> [Part<'_>; 2] {
        let own = self.own.as_ref();
        [
            Part { stock: &self.amendment.compile, own: own.map(|it| &it.compile) },
            Part { stock: &self.amendment.link, own: own.and_then(|it| it.links.first()) },
        ]
    }

    fn linker(&self) -> Option<String> {
        self.amendment.linker.as_deref().map(short_name)
    }

    /// Those of `names`, for C and for C++, that the project has sources of.
    fn languages(&self, names: [&'static str; 2]) -> Vec<&'static str> {
        let is_c = |step: &CompileStep| {
            step.source.ends_with(".c") && !step.compiler.program.to_string_lossy().contains("++")
        };
        let steps = || self.project.compiles().iter().filter(|step| step.takes_plugin());
        let is_used = [steps().any(is_c), !steps().all(is_c)];
        names.into_iter().zip(is_used).filter_map(|(name, used)| used.then_some(name)).collect()
    }

    fn for_shell(&self) -> Addition {
        let line = |verb: &str, stock: &[String], own: Option<&Vec<String>>| {
            let own = own.map(|arguments| format!("$(ounce flags {})", shell_line(arguments)));
            let flags = joined([shell_line(stock), own.unwrap_or_default()]);
            (!flags.is_empty()).then(|| format!("{verb:14}{flags}"))
        };
        let [compile, link] = self.parts();
        let mut lines = Vec::from_iter(line("compile with", compile.stock, compile.own));
        lines.extend(self.linker().and_then(|linker| line("link by", &[linker], None)));
        lines.extend(line("link with", link.stock, link.own));
        let others = self.own.iter().flat_map(|own| own.links.iter().skip(1));
        lines.extend(others.filter_map(|own| line("link with", link.stock, Some(own))));
        Addition { place: "To get these sizes".into(), lines }
    }

    fn for_make(&self, root: &Option<PathBuf>) -> Addition {
        let line = |words: &[String]| {
            let relative = |word: &String| match below(root, word) {
                Some((option, path)) => shell_word(&format!("{option}./{path}")),
                None => shell_word(word),
            };
            joined(words.iter().map(relative)).replace('$', "$$").replace('#', r"\#")
        };
        let mut lines = Vec::new();
        let mut flags = |part: &Part<'_>, variable: &str| {
            lines.extend(part.own.map(|own| format!("{variable} != ounce flags {}", line(own))));
            joined([
                line(part.stock),
                part.own.map(|_| format!("$({variable})")).unwrap_or_default(),
            ])
        };
        let [compile, link] = self.parts();
        let (compile, link) = (flags(&compile, "OUNCE_FLAGS"), flags(&link, "OUNCE_LINK_FLAGS"));
        // Many Makefiles make one variable of flags from another, so the compiler is the safer place.
        let compilers = self.languages(["CC", "CXX"]).into_iter().filter(|_| !compile.is_empty());
        lines.extend(compilers.map(|variable| format!("override {variable} += {compile}")));
        lines.extend(self.linker().map(|linker| format!("override LD = {}", line(&[linker]))));
        lines.extend((!link.is_empty()).then(|| format!("override LDFLAGS += {link}")));
        Addition { place: "Add to the end of the Makefile".into(), lines }
    }

    fn for_cmake(&self, root: &Option<PathBuf>, suffix: &str) -> Addition {
        let escaped = |text: &str| {
            let special = ['\\', '"', '$', ';'].into_iter();
            special.fold(text.to_owned(), |text, one| text.replace(one, &format!("\\{one}")))
        };
        let word = |word: &String| match below(root, word) {
            Some((option, path)) => format!("\"{option}${{CMAKE_SOURCE_DIR}}/{}\"", escaped(path)),
            None if super::is_plain(word) => word.clone(),
            None => format!("\"{}\"", escaped(word)),
        };
        let mut lines = Vec::new();
        let mut run = |part: &Part<'_>, variable: &str| {
            let arguments = joined(part.own?.iter().map(word));
            lines.push(format!("execute_process(COMMAND ounce flags {arguments}"));
            lines.push(format!(
                "  OUTPUT_VARIABLE {variable} OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)"
            ));
            Some(format!("${{{variable}}}"))
        };
        let [compile, link] = self.parts();
        let (own, own_link) = (run(&compile, "OUNCE_FLAGS"), run(&link, "OUNCE_LINK_FLAGS"));
        // A target can replace the options of its folder, but not these variables.
        let mut append = |kinds: Vec<&str>, stock: &[String], own: Option<String>| {
            let flags = joined([escaped(&shell_line(stock)), own.unwrap_or_default()]);
            let kinds = kinds.into_iter().filter(|_| !flags.is_empty());
            lines.extend(
                kinds.map(|it| format!("string(APPEND CMAKE_{it}_FLAGS{suffix} \" {flags}\")")),
            );
        };
        append(self.languages(["C", "CXX"]), compile.stock, own);
        let (scripts, flags): (Vec<_>, Vec<_>) =
            link.stock.iter().cloned().partition(|flag| flag.starts_with("-T"));
        let mut words = self.project.links().flat_map(|step| step.words());
        let mut kinds = vec!["EXE_LINKER"];
        if words.any(|word| word.text == "-shared") {
            kinds.extend(["SHARED_LINKER", "MODULE_LINKER"]);
        }
        append(kinds, &flags, own_link);
        // Only here does CMake quote a path for the build tool.
        lines.extend(scripts.iter().map(|script| format!("add_link_options({})", word(script))));
        lines.extend(self.linker().map(|linker| format!("set(CMAKE_LINKER {})", word(&linker))));
        let place = "Add to CMakeLists.txt, after project() and any line that sets these flags";
        Addition { place: place.into(), lines }
    }

    fn for_meson(&self, root: &Option<PathBuf>) -> Addition {
        let text = |text: &str| format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"));
        let word = |word: &String| match below(root, word) {
            Some(("", path)) => format!("meson.project_source_root() / {}", text(path)),
            Some((option, path)) => {
                format!("'{option}' + (meson.project_source_root() / {})", text(path))
            }
            None => text(word),
        };
        let languages = self.languages(["'c'", "'cpp'"]).join(", ");
        let names = [
            ("ounce_flags", "add_global_arguments"),
            ("ounce_link_flags", "add_global_link_arguments"),
        ];
        let mut lines = Vec::new();
        for (part, (variable, function)) in self.parts().iter().zip(names) {
            let mut flags = Vec::from_iter(part.stock.iter().map(word));
            if let Some(own) = part.own {
                let arguments = Vec::from_iter(own.iter().map(word)).join(", ");
                lines.push(format!(
                    "{variable} = run_command('ounce', 'flags', {arguments}, check: true).stdout().split()"
                ));
                flags.push(variable.into());
            }
            let call = format!("{function}({}, language: [{languages}])", flags.join(", "));
            lines.extend((!part.is_empty()).then_some(call));
        }
        Addition { place: "Add to meson.build, right after project()".into(), lines }
    }

    fn for_cargo(&self, package: &Package) -> Vec<Addition> {
        let table = |name: &str, lines: &[String]| {
            let heading = (!lines.is_empty()).then(|| format!("[{name}]"));
            Vec::from_iter(heading.into_iter().chain(lines.iter().cloned()))
        };
        let profile = table(&format!("profile.{}", package.profile()), &self.amendment.profile);
        let rustflags = self.rustflags().map(|(name, line)| table(name, &[line]));
        let cargo =
            self.own.as_ref().map(|own| format!("ounce cargo {}", shell_line(&own.settings)));
        let build =
            [cargo.unwrap_or("cargo".into()), "build".into(), shell_line(&package.arguments)];
        let mut commands = vec![joined(build)];
        commands
            .extend(package.wasm_opt.iter().map(|it| format!("then wasm-opt {}", it.join(" "))));
        vec![
            Addition { place: "Set in the workspace's Cargo.toml".into(), lines: profile },
            Addition {
                place: "Add to .cargo/config.toml, beside any flags that it has".into(),
                lines: rustflags.unwrap_or_default(),
            },
            Addition { place: "To get these sizes".into(), lines: commands },
        ]
    }
}
