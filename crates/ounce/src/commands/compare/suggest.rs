//! Tries what else would shrink a build, each on its own links and on top of ounce.

use ounce_build::Error;
use ounce_build::command_line::{CompileStep, LinkStep, Recipe};
use ounce_build::linked::LinkedBinary;
use ounce_build::project::{Build, Project};
use ounce_build::trial::{Builder, Built, Purpose, Variant};
use ounce_formats::settings::{AlwaysInline, DriverCode, Passes};

use crate::arguments::builder_for;
use crate::report::{Report, Suggestion};

const ROOMY_STACK_GROWTH: u64 = 256;
/// Under LTO code is made in the link. lld and LLVM's plugin for GNU ld both take this spelling.
const OUTLINER_IN_LINK: &str = "-Wl,-plugin-opt=-enable-machine-outliner=always";

#[derive(Clone, Copy)]
enum Change {
    /// For the compiles, and for the links.
    Flags(&'static str, &'static str),
    /// A line of Cargo's profile.
    Profile(&'static str),
    /// As the command takes it.
    Setting(&'static str, fn(&mut Variant)),
}

#[derive(Clone, Copy)]
struct Idea {
    name: &'static str,
    change: Change,
    catch: &'static str,
}

const WEIGH: Idea = Idea {
    name: "weigh",
    change: Change::Setting("--always-inline weigh", |variant| {
        variant.settings.always_inline = Some(AlwaysInline::Weigh);
    }),
    catch: "hot code can get much slower",
};

const DRIVER_CODE: Idea = Idea {
    name: "driver-code",
    change: Change::Setting("--driver-code change", |variant| {
        variant.settings.driver_code = Some(DriverCode::Change);
    }),
    catch: "code that runs from RAM, or before there is a stack, can gain calls",
};

const IDEAS: [Idea; 12] = [
    Idea {
        name: "lto",
        change: Change::Flags("-flto", "-flto"),
        catch: "lld also needs `ounce flags --link`; a script can no longer place code by file",
    },
    Idea {
        name: "gc-sections",
        change: Change::Flags("-ffunction-sections -fdata-sections", "-Wl,--gc-sections"),
        catch: "what only hardware or a loader reads needs KEEP in the script",
    },
    Idea {
        name: "icf",
        change: Change::Flags("-ffunction-sections", "-Wl,--icf=all"),
        catch: "pointers to different functions can be equal",
    },
    Idea {
        name: "merge-functions",
        change: Change::Flags("-Xclang -fmerge-functions", ""),
        catch: "a debugger shows one name for merged functions",
    },
    Idea {
        name: "outliner",
        change: Change::Flags("-mllvm -enable-machine-outliner=always", ""),
        catch: "more calls at run time",
    },
    Idea { name: "lto", change: Change::Profile("lto=true"), catch: "slower builds" },
    Idea {
        name: "codegen-units",
        change: Change::Profile("codegen-units=1"),
        catch: "slower builds",
    },
    Idea {
        name: "panic-abort",
        change: Change::Profile("panic='abort'"),
        catch: "a panic runs no destructor and cannot be caught",
    },
    Idea {
        name: "passes-measure",
        change: Change::Setting("--passes measure", |variant| {
            variant.settings.passes = Some(Passes::Measure);
        }),
        catch: "compiles take a few times as long",
    },
    Idea {
        name: "stack-growth",
        change: Change::Setting("--stack-growth 256", |variant| {
            let bytes = variant.resolved().stack_growth.max(ROOMY_STACK_GROWTH);
            variant.settings.stack_growth = Some(bytes);
        }),
        catch: "a stack frame may grow by 256 bytes",
    },
    DRIVER_CODE,
    WEIGH,
];

/// The build with ounce, on which ideas are tried.
pub struct Baseline<'a> {
    pub project: &'a Project,
    pub builder: &'a dyn Builder,
    pub variant: &'a Variant,
    pub built: &'a Built,
    pub stock: &'a Built,
}

impl Baseline<'_> {
    /// Whether the idea suits this kind of project, which does not follow it yet.
    fn lacks(&self, idea: &Idea) -> bool {
        let is_cargo = matches!(self.project.build, Build::Cargo(_));
        match idea.change {
            // The link that ounce makes up takes no flags of the user's.
            Change::Flags(_, link) => {
                !is_cargo && (self.project.has_links() || !link.starts_with("-Wl,"))
            }
            Change::Profile(_) => is_cargo,
            // Rust's forced inlining is done before LLVM sees the code.
            Change::Setting(..) if is_cargo && idea.name == WEIGH.name => false,
            Change::Setting(..) if idea.name == DRIVER_CODE.name && !self.built.is_bare_metal() => {
                false
            }
            Change::Setting(..) => {
                self.variant_with(&[*idea]).resolved() != self.variant.resolved()
            }
        }
    }

    fn variant_with(&self, ideas: &[Idea]) -> Variant {
        let mut variant = self.variant.clone();
        for idea in ideas {
            if let Change::Setting(_, apply) = idea.change {
                apply(&mut variant);
            }
        }
        variant
    }

    /// The total with all of `ideas`, or the reason why that is no usable build.
    fn bytes_with(&self, ideas: &[Idea]) -> anyhow::Result<Result<u64, String>> {
        let (variant, [compile, link]) = (self.variant_with(ideas), self.flags(ideas));
        let built = if compile.is_empty() {
            self.builder.build(Some(&variant), Some(self.built))
        } else {
            let project = self.project.with_flags(&compile, &link);
            builder_for(&project, Purpose::Check)?.build(Some(&variant), None)
        };
        match built {
            Ok(built) => {
                let loss = self.built.binaries.iter().zip(&built.binaries).find_map(loss);
                // Other flags change the code in ways that are not ounce's to answer for.
                let loss = loss.or_else(|| compile.is_empty().then(|| self.new_hazard(&built))?);
                Ok(loss.map_or(Ok(built.bytes()), Err))
            }
            Err(ref error @ Error::Failed { ref output, ref status, .. }) if error.is_refusal() => {
                let is_context = |line: &str| {
                    line.starts_with(' ') || line.ends_with(':') || line.contains("warning")
                };
                let mut lines = output.lines().filter(|line| !is_context(line));
                Ok(Err(lines.next().unwrap_or(status).to_owned()))
            }
            Err(error) => Err(error.into()),
        }
    }

    fn new_hazard(&self, built: &Built) -> Option<String> {
        let [known, now] = [self.built, built].map(|it| it.hazards(self.stock, &|_| Vec::new()));
        let is_known = |function: &String| known.iter().any(|(_, old)| old.function == *function);
        let (_, hazard) = now.iter().find(|(_, new)| !is_known(&new.function))?;
        Some(format!("{}.", hazard.describe(crate::names::readable)))
    }

    /// For the compiles, and for the links.
    fn flags(&self, ideas: &[Idea]) -> [Vec<&'static str>; 2] {
        let [mut compile, mut link] = [Vec::new(), Vec::new()];
        for idea in ideas {
            match idea.change {
                Change::Flags(first, second) => {
                    compile.extend(first.split_whitespace());
                    link.extend(second.split_whitespace());
                }
                Change::Profile(line) => compile.push(line),
                Change::Setting(..) => {}
            }
        }
        let has_lto =
            link.contains(&"-flto") || self.project.compiles().iter().any(CompileStep::uses_lto);
        if has_lto && ideas.iter().any(|idea| idea.name == "outliner") {
            link.push(OUTLINER_IN_LINK);
        }
        [compile, link]
    }

    fn suggestion(&self, name: &'static str, ideas: &[Idea], bytes: u64) -> Suggestion {
        let [compile, mut link] = self.flags(ideas);
        let binaries = || self.project.links().filter(|step| step.name.is_some());
        let is_direct =
            |step: &LinkStep| matches!(step.recipe, Recipe::Link { has_driver: false, .. });
        if binaries().next().is_some() && binaries().all(is_direct) {
            link = link.iter().filter_map(|flag| flag.strip_prefix("-Wl,")).collect();
        }
        let settings = ideas.iter().filter_map(|idea| match idea.change {
            Change::Setting(words, _) => Some(words),
            _ => None,
        });
        let is_cargo = matches!(self.project.build, Build::Cargo(_));
        let for_cargo = compile.iter().map(|line| format!("--config \"profile.release.{line}\""));
        let compile_flags =
            if is_cargo { for_cargo.collect::<Vec<_>>().join(" ") } else { compile.join(" ") };
        let settings = settings.collect::<Vec<_>>().join(" ");
        let only_for_link = link.iter().copied().filter(|flag| !compile.contains(flag));
        let all = [&*compile_flags].into_iter().chain(only_for_link).chain([&*settings]);
        Suggestion {
            name,
            flags: all.filter(|words| !words.is_empty()).collect::<Vec<_>>().join(" "),
            bytes,
            compile_flags,
            link_flags: link.join(" "),
            settings,
            catch: if let [idea] = ideas { idea.catch } else { "" },
        }
    }

    pub fn suggest(&self, report: &mut Report, announce: impl Fn(&str)) -> anyhow::Result<()> {
        let mut paying = Vec::new();
        for idea in IDEAS.into_iter().filter(|idea| self.lacks(idea)) {
            announce(idea.name);
            match self.bytes_with(&[idea])? {
                Ok(bytes) => {
                    report.weigh_bytes =
                        report.weigh_bytes.or((idea.name == WEIGH.name).then_some(bytes));
                    paying.extend((bytes < report.ounce_bytes).then_some((idea, bytes)));
                }
                Err(reason) => report.notes.push(format!("Left out {}: {reason}", idea.name)),
            }
        }
        paying.sort_by_key(|&(_, bytes)| bytes);
        let ideas: Vec<_> = paying.iter().map(|&(idea, _)| idea).collect();
        announce("all together");
        let together = match paying[..] {
            [] => None,
            [(_, bytes)] => Some(Ok(bytes)),
            _ => Some(self.bytes_with(&ideas)?),
        };
        match together {
            Some(Ok(bytes)) => report.all_suggestions = Some(self.suggestion("all", &ideas, bytes)),
            Some(Err(reason)) => {
                report.notes.push(format!("Left out all suggestions together: {reason}"))
            }
            None => {}
        }
        let each =
            paying.into_iter().map(|(idea, bytes)| self.suggestion(idea.name, &[idea], bytes));
        report.suggestions = Some(each.collect());
        Ok(())
    }
}

/// A link that knows no roots succeeds, and saves the most, by dropping the program.
fn loss((old, new): (&LinkedBinary, &LinkedBinary)) -> Option<String> {
    let has = |image: &LinkedBinary, name: &str| {
        image.sections.iter().any(|(one, bytes)| one == name && *bytes > 0)
    };
    let mut vital = old
        .sections
        .iter()
        .map(|(name, _)| name)
        .filter(|name| name.contains("vector") || *name == ".text");
    let lost = vital.find(|name| has(old, name) && !has(new, name))?;
    Some(format!("{} loses all of {lost}. Its linker script needs ENTRY and KEEP.", old.name))
}
