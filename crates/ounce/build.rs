//! Builds one plugin for each supported LLVM that is installed, for the command to embed.
//!
//! `OUNCE_LLVM` narrows the majors, as in `OUNCE_LLVM=22`. `OUNCE_PREBUILT_PLUGINS` names a
//! folder of `libounce-llvmN.so` files to embed instead.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Each major, with the variable in which llvm-sys looks for it.
const MAJORS: [(u32, &str); 2] = [(22, "LLVM_SYS_221_PREFIX"), (19, "LLVM_SYS_191_PREFIX")];

/// Settings of the outer build that are not meant for the plugin.
const OUTER_SETTINGS: [&str; 5] = [
    "RUSTC_WORKSPACE_WRAPPER",
    "CLIPPY_ARGS",
    "CARGO_ENCODED_RUSTFLAGS",
    "RUSTFLAGS",
    "CARGO_BUILD_TARGET",
];

fn setting(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).ok()
}

/// The LLVM's prefix, if its headers are installed.
fn installed(major: u32) -> Option<String> {
    let output = Command::new(format!("llvm-config-{major}")).arg("--prefix").output().ok()?;
    let prefix = String::from_utf8(output.stdout).ok()?.trim().to_owned();
    Path::new(&prefix).join("include/llvm/Analysis/InlineAdvisor.h").exists().then_some(prefix)
}

fn build(
    workspace: &Path,
    out: &Path,
    major: u32,
    prefix: (&str, &str),
) -> Result<PathBuf, Box<dyn Error>> {
    // All profiles and majors share one folder, so tract is compiled once.
    let target = out.ancestors().nth(4).unwrap_or(out).join("plugins");
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(workspace).env(prefix.0, prefix.1);
    cargo.args(["build", "--release", "--locked", "--package", "ounce-plugin", "--features"]);
    cargo.arg(format!("llvm{major}")).arg("--target-dir").arg(&target);
    OUTER_SETTINGS.iter().for_each(|name| _ = cargo.env_remove(name));
    if !cargo.status()?.success() {
        return Err(format!("the plugin for LLVM {major} did not build").into());
    }
    let library = out.join(format!("libounce-llvm{major}.so"));
    fs::copy(target.join("release/libounce_plugin.so"), &library)?;
    Ok(library)
}

fn libraries(workspace: &Path, out: &Path) -> Result<Vec<(u32, PathBuf)>, Box<dyn Error>> {
    let (wanted, prebuilt) = (setting("OUNCE_LLVM"), setting("OUNCE_PREBUILT_PLUGINS"));
    let is_wanted =
        |major: u32| wanted.as_ref().is_none_or(|list| list.contains(&major.to_string()));
    let mut libraries = Vec::new();
    for (major, variable) in MAJORS.into_iter().filter(|&(major, _)| is_wanted(major)) {
        if let Some(folder) = &prebuilt {
            println!("cargo::rerun-if-changed={folder}");
            let library = Path::new(folder).join(format!("libounce-llvm{major}.so"));
            libraries.extend(library.exists().then_some((major, library)));
        } else if let Some(prefix) = installed(major) {
            libraries.push((major, build(workspace, out, major, (variable, &prefix))?));
        }
    }
    if libraries.is_empty() {
        return Err(
            "no supported LLVM has its headers here: install llvm-22-dev or llvm-19-dev".into()
        );
    }
    Ok(libraries)
}

fn main() -> Result<(), Box<dyn Error>> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let sources = [
        "ounce-plugin",
        "ounce-advisor",
        "ounce-formats",
        "ounce-model",
        "../models",
        "../Cargo.lock",
        "../Cargo.toml",
    ];
    for source in sources {
        println!("cargo::rerun-if-changed={}", workspace.join("crates").join(source).display());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // Clippy runs nothing, so it needs no plugin.
    let libraries =
        if setting("CLIPPY_ARGS").is_some() { Vec::new() } else { libraries(&workspace, &out)? };
    let mut list = String::new();
    for (major, path) in libraries {
        let hash = xxhash_rust::xxh3::xxh3_64(&fs::read(&path)?);
        list +=
            &format!("Library {{ llvm: {major}, hash: {hash}, bytes: include_bytes!({path:?}) }},");
    }
    Ok(fs::write(out.join("libraries.rs"), format!("&[{list}]"))?)
}
