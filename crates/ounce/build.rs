//! Builds the libraries that the command embeds: one plugin for each supported LLVM that is
//! installed, the library that runs external models, and the hook for rustc.
//!
//! `OUNCE_LLVM` lists the majors to embed, and each must be there. `OUNCE_PREBUILT_PLUGINS` names a
//! folder of `libounce-llvmN.so` and `libounce-onnx.so` files to embed instead.

#[path = "../ounce-plugin/installed_llvm.rs"]
mod installed_llvm;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use installed_llvm::{MAJORS, prefix_of};
use object::NativeFile;
use object::elf::STB_WEAK;
use object::read::elf::Sym;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Settings of the outer build that are not meant for the plugin.
const OUTER_SETTINGS: [&str; 5] = [
    "RUSTC_WORKSPACE_WRAPPER",
    "CLIPPY_ARGS",
    "CARGO_ENCODED_RUSTFLAGS",
    "RUSTFLAGS",
    "CARGO_BUILD_TARGET",
];

/// Of deflate. A higher level takes seconds more in each build, and saves little.
const COMPRESSION_LEVEL: u8 = 2;

fn setting(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).ok()
}

/// Built together, the two packages get the same features every time, and tract is compiled once.
fn build(workspace: &Path, target: &Path, major: u32, prefix: &Path) -> Result<()> {
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(workspace).env(format!("LLVM_SYS_{major}1_PREFIX"), prefix);
    cargo.args([
        "build",
        "--release",
        "--locked",
        "--package=ounce-plugin",
        "--package=ounce-onnx",
    ]);
    cargo.arg(format!("--features=ounce-plugin/llvm{major}")).arg("--target-dir").arg(target);
    OUTER_SETTINGS.iter().for_each(|name| _ = cargo.env_remove(name));
    if !cargo.status()?.success() {
        return Err(format!("the plugin for LLVM {major} did not build").into());
    }
    Ok(())
}

/// Makes each import of LLVM's weak. The loader would refuse the plugin for one that a host lacks,
/// before the plugin could say what is wrong with that host. No linker has an option for this.
fn weaken_imports(library: &mut [u8]) -> Result<()> {
    let file = NativeFile::parse(&*library)?;
    let (endian, table) = (file.endian(), file.elf_dynamic_symbol_table());
    let mut edits = Vec::new();
    for symbol in table.iter().filter(|symbol| symbol.is_undefined(endian)) {
        let name = str::from_utf8(table.symbol_name(endian, symbol)?)?;
        if name.starts_with("LLVM") || name.contains("4llvm") {
            let at = (&raw const symbol.st_info).addr() - library.as_ptr().addr();
            edits.push((at, STB_WEAK << 4 | symbol.st_type()));
        }
    }
    edits.into_iter().for_each(|(at, info)| library[at] = info);
    Ok(())
}

/// Compresses a library into `packed`, and returns the Rust expression that embeds it.
fn embed(library: &Path, packed: &Path) -> Result<String> {
    let mut bytes = fs::read(library).map_err(|error| format!("{}: {error}", library.display()))?;
    weaken_imports(&mut bytes).map_err(|error| format!("{}: {error}", library.display()))?;
    fs::write(packed, miniz_oxide::deflate::compress_to_vec(&bytes, COMPRESSION_LEVEL))?;
    let (hash, length) = (xxhash_rust::xxh3::xxh3_64(&bytes), bytes.len());
    Ok(format!("Library {{ hash: {hash}, length: {length}, packed: include_bytes!({packed:?}) }}"))
}

/// The Rust expressions for the plugins and for the library that runs external models.
fn libraries(workspace: &Path, out: &Path) -> Result<(String, String)> {
    let (wanted, prebuilt) = (setting("OUNCE_LLVM"), setting("OUNCE_PREBUILT_PLUGINS"));
    let is_wanted =
        |major: &u32| wanted.as_ref().is_none_or(|list| list.contains(&major.to_string()));
    if wanted.is_none() && prebuilt.is_none() {
        // An LLVM may have come since the last build, on PATH or from a package.
        println!("cargo::rerun-if-env-changed=PATH\ncargo::rerun-if-changed=/usr/bin");
    }
    // All profiles and majors share one folder.
    let target = out.ancestors().nth(4).unwrap_or(out).join("plugins");
    let mut plugins = String::new();
    for major in MAJORS.iter().copied().filter(is_wanted) {
        let plugin = if let Some(folder) = &prebuilt {
            println!("cargo::rerun-if-changed={folder}");
            Path::new(folder).join(format!("libounce-llvm{major}.so"))
        } else {
            match prefix_of(major) {
                Ok(prefix) => build(workspace, &target, major, &prefix)?,
                Err(missing) if wanted.is_some() => return Err(missing.into()),
                Err(_) => continue,
            }
            target.join("release/libounce_plugin.so")
        };
        if wanted.is_some() || plugin.exists() {
            plugins +=
                &format!("({major}, {}),", embed(&plugin, &out.join(format!("llvm{major}")))?);
        }
    }
    if plugins.is_empty() {
        let packages: Vec<_> = MAJORS.iter().map(|major| format!("llvm-{major}-dev")).collect();
        let packages = packages.join(" or ");
        return Err(format!("no supported LLVM has its headers here: install {packages}").into());
    }
    let onnx = match prebuilt {
        Some(folder) => Path::new(&folder).join("libounce-onnx.so"),
        None => target.join("release/libounce_onnx.so"),
    };
    Ok((plugins, embed(&onnx, &out.join("onnx"))?))
}

/// It needs only a C compiler, so it is never prebuilt.
fn rustc_hook(workspace: &Path, out: &Path) -> Result<String> {
    let (library, mut compiler) =
        (out.join("hook.so"), cc::Build::new().try_get_compiler()?.to_command());
    compiler.arg(workspace.join("crates/ounce-plugin/shim/rustc_hook.c"));
    if !compiler.args(["-shared", "-s", "-ldl", "-o"]).arg(&library).status()?.success() {
        return Err("the hook for rustc did not build".into());
    }
    embed(&library, &out.join("hook"))
}

fn main() -> Result<()> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let sources = [
        "ounce-plugin",
        "ounce-advisor",
        "ounce-formats",
        "ounce-model",
        "ounce-onnx",
        "../models",
        "../Cargo.lock",
        "../Cargo.toml",
        "../llvm-majors.json",
    ];
    for source in sources {
        println!("cargo::rerun-if-changed={}", workspace.join("crates").join(source).display());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let (plugins, onnx) = match setting("CLIPPY_ARGS") {
        // Clippy runs nothing, so it needs no library.
        Some(_) => (String::new(), "Library { hash: 0, length: 0, packed: &[] }".to_owned()),
        None => libraries(&workspace, &out)?,
    };
    let hook = rustc_hook(&workspace, &out)?;
    let statics = format!(
        "static PLUGINS: &[(u32, Library)] = &[{plugins}];\nstatic ONNX: Library = {onnx};\n\
         static RUSTC_HOOK: Library = {hook};"
    );
    Ok(fs::write(out.join("libraries.rs"), statics)?)
}
