//! The arguments that several subcommands share.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ounce_build::process;
use ounce_build::project::{Build, Project, Request};
use ounce_build::toolchain::HostProgram;
use ounce_build::trial::{self, Builder, Purpose, Variant};
use ounce_formats::decisions::Decisions;
use ounce_formats::settings::{AlwaysInline, DriverCode, FILE_NAME, FixedPolicy, Passes, Settings};
use ounce_formats::{MODEL_FORMAT, ModelIds};
use regex::Regex;

use crate::store::{self, Files, Installed};

#[derive(Args)]
#[command(next_help_heading = "Settings")]
pub struct SettingsArguments {
    /// A decisions file, tuned or written by hand
    #[arg(long, value_name = "FILE")]
    pub decisions: Option<PathBuf>,
    /// An ONNX policy in place of the embedded one
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// An ONNX size model in place of the embedded one
    #[arg(long, value_name = "FILE")]
    pub size_model: Option<PathBuf>,
    /// An ONNX pass model in place of the embedded one
    #[arg(long, value_name = "FILE")]
    pub pass_model: Option<PathBuf>,
    /// How each function's optional passes are chosen: predict, measure or stock [default:
    /// predict, or stock under --policy or `base stock`]
    #[arg(long, value_name = "HOW")]
    pub passes: Option<Passes>,
    /// Whether always_inline functions are weighed like any other [default: keep]
    #[arg(long, value_name = "HOW", value_parser = PossibleValuesParser::new(["keep", "weigh"]).try_map(|how| how.parse::<AlwaysInline>()))]
    pub always_inline: Option<AlwaysInline>,
    /// Whether the calls of bare-metal code that touches hardware may change [default: keep]
    #[arg(long, value_name = "HOW", value_parser = PossibleValuesParser::new(["keep", "change"]).try_map(|how| how.parse::<DriverCode>()))]
    pub driver_code: Option<DriverCode>,
    /// A fixed policy in place of a model: stock, always, never, single-use or random:SEED
    #[arg(long, conflicts_with = "model")]
    pub policy: Option<FixedPolicy>,
    /// The bytes by which a stack frame may grow, or a tenth if that is more [default: 64]
    #[arg(long, value_name = "BYTES")]
    pub stack_growth: Option<u64>,
}

impl SettingsArguments {
    /// With absolute paths, since compilers run in other folders.
    pub fn settings(&self) -> Result<Settings> {
        let absolute = |path: &Option<PathBuf>| path.as_ref().map(std::path::absolute).transpose();
        Ok(Settings {
            decisions: absolute(&self.decisions)?,
            model: absolute(&self.model)?,
            size_model: absolute(&self.size_model)?,
            pass_model: absolute(&self.pass_model)?,
            passes: self.passes,
            always_inline: self.always_inline,
            driver_code: self.driver_code,
            policy: self.policy,
            stack_growth: self.stack_growth,
            ..Settings::default()
        })
    }

    pub fn variant(&self) -> Result<Variant> {
        variant_of(self.settings()?)
    }

    pub fn model_ids(&self) -> Result<ModelIds> {
        Ok(ModelIds::of(&self.settings()?)?)
    }

    /// A plugin with these settings, for the user's own build.
    pub fn install(&self, host: &HostProgram, files: Files) -> Result<Installed> {
        let installed = store::install(host, &self.settings()?, files)?;
        // The folder's files can be read again, which a pipe cannot.
        let stored = Settings::load(&installed.plugin.with_file_name(FILE_NAME))?;
        if let Some(decisions) = stored.decisions.as_deref().map(Decisions::load).transpose()? {
            let mismatches =
                decisions.mismatches(None, host.llvm, ModelIds::of(&stored).ok().as_ref());
            mismatches.iter().for_each(|one| eprintln!("warning: {one}"));
        }
        Ok(installed)
    }
}

/// Reads the files that the settings name.
pub fn variant_of(mut settings: Settings) -> Result<Variant> {
    let decisions = settings.decisions.take().as_deref().map(Decisions::load).transpose()?;
    for model in settings.models() {
        MODEL_FORMAT.read(model)?;
    }
    Ok(Variant { settings, decisions: decisions.unwrap_or_default() })
}

#[derive(Args)]
pub struct HostArgument {
    /// A clang, opt, lld or rustc [default: $CC if it is a clang, else clang 22 or the newest supported clang on PATH]
    compiler: Option<PathBuf>,
}

impl HostArgument {
    pub fn host(&self) -> Result<HostProgram> {
        let majors = store::majors();
        match &self.compiler {
            Some(compiler) => Ok(HostProgram::identify(compiler)?),
            None => HostProgram::default_clang(&majors)?.with_context(|| {
                let wanted =
                    majors.iter().map(|major| format!("clang-{major}")).collect::<Vec<_>>();
                format!("no supported clang is on PATH. Install {}.", wanted.join(" or "))
            }),
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Project")]
pub struct ProjectArguments {
    /// A Ninja or CMake build folder, a recorded build, a Cargo package, a compile_commands.json
    /// or its folder, LLVM's corpus folder, or source, .ll and .bc files
    #[arg(required = true, value_name = "PROJECT")]
    pub paths: Vec<PathBuf>,
    /// Measure only this binary; may be repeated
    #[arg(long = "binary", value_name = "NAME")]
    binaries: Vec<String>,
    /// Keep only the global symbols that match, where the project describes no link
    #[arg(long, value_name = "REGEX")]
    keep: Option<Regex>,
    /// For a Cargo package, measure after wasm-opt with these flags
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    wasm_opt: Option<String>,
    /// How many compiles and links run at once [default: the number of cores]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Compiler flags for loose files, or arguments for `cargo build`
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<String>,
}

impl ProjectArguments {
    pub fn open(&self) -> Result<Project> {
        self.open_at(&self.paths)
    }

    pub fn open_at(&self, paths: &[PathBuf]) -> Result<Project> {
        process::stop_on_signals()?;
        self.jobs.inspect(|&jobs| process::limit_jobs(jobs.into()));
        let mut project = Project::open(&Request {
            paths: paths.to_vec(),
            flags: self.flags.clone(),
            majors: store::majors(),
            keep: self.keep.clone(),
            binaries: self.binaries.clone(),
        })?;
        match (&mut project.build, &self.wasm_opt) {
            (Build::Cargo(package), Some(flags)) => {
                package.wasm_opt = Some(flags.split_whitespace().map(String::from).collect());
            }
            (_, Some(_)) => {
                bail!("--wasm-opt is for Cargo, as clang runs wasm-opt by itself. Drop it.")
            }
            (_, None) => {}
        }
        Ok(project)
    }
}

/// The builder for any project, with the plugin that suits its compiler.
pub fn builder_for(project: &Project, purpose: Purpose) -> Result<Box<dyn Builder + '_>> {
    Ok(trial::builder(project, &store::library(&project.host)?, purpose)?)
}
