//! The plugins that this command carries, and the folders that it unpacks them to.
//!
//! A folder is named by the hash of its plugin, its settings and the files that they name. Any
//! change therefore changes the path, which is all that ccache and the ThinLTO cache look at.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use ounce_build::plugin_folder;
use ounce_build::scratch::Scratch;
use ounce_build::toolchain::HostProgram;
use ounce_formats::decisions::{self, Decisions};
use ounce_formats::file::write_atomically;
use ounce_formats::settings::Settings;
use ounce_formats::{MODEL_FORMAT, load_model};
use xxhash_rust::xxh3::Xxh3Default;

use crate::hosts;

struct Library {
    hash: u64,
    length: u64,
    /// Its bytes, deflated.
    packed: &'static [u8],
}

// `PLUGINS` has each LLVM major with its plugin, `ONNX` runs external models for them all, and
// `RUSTC_HOOK` loads a plugin into stable rustc.
include!(concat!(env!("OUT_DIR"), "/libraries.rs"));

impl Library {
    fn unpack(&self, path: &Path) -> Result<()> {
        if !path.metadata().is_ok_and(|found| found.len() == self.length) {
            let bytes = miniz_oxide::inflate::decompress_to_vec(self.packed)
                .map_err(|error| anyhow!("this ounce is damaged ({error}). Install it again."))?;
            write_atomically(path, &bytes)?;
        }
        Ok(())
    }
}

const NOT_WRITABLE: &str = "ounce's folder is not writable; OUNCE_HOME chooses another";

/// How the plugin reaches the files that its settings name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Files {
    /// The folder holds copies, so its path means the same bytes for ever.
    Copied,
    /// The folder holds links, so a configured build sees an edit.
    Linked,
}

pub struct Installed {
    pub plugin: PathBuf,
    /// The copies of the named files, or the links to them.
    pub files: Vec<PathBuf>,
}

/// The LLVM majors that there is a plugin for, newest first.
pub fn majors() -> Vec<u32> {
    PLUGINS.iter().map(|&(llvm, _)| llvm).collect()
}

/// Configured builds hold paths into this folder, so it is data and not cache.
fn home() -> Result<PathBuf> {
    let chosen = std::env::var_os("OUNCE_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    let home = chosen.or_else(|| Some(dirs::data_dir()?.join("ounce")));
    Ok(std::path::absolute(home.context("there is no home folder. Set OUNCE_HOME.")?)?)
}

/// A folder inside ounce's own, made if need be.
pub fn folder(name: &str) -> Result<PathBuf> {
    let folder = home()?.join(name);
    fs_err::create_dir_all(&folder).context(NOT_WRITABLE)?;
    Ok(folder)
}

fn library_for(host: &HostProgram) -> Result<&'static Library> {
    let found = PLUGINS.iter().find_map(|(major, plugin)| (*major == host.llvm).then_some(plugin));
    found.ok_or_else(|| hosts::no_plugin_for(host, &majors()))
}

/// The bare plugin for a project's compiler, without settings.
pub fn library(host: &HostProgram) -> Result<PathBuf> {
    let plugin = unpack(host)?;
    hosts::try_loading_for_build(host, &plugin)?;
    Ok(plugin)
}

/// Writes a host's plugin, with its helper libraries beside it.
fn unpack(host: &HostProgram) -> Result<PathBuf> {
    let library = library_for(host)?;
    // Every major has the same neighbours, so they share a folder.
    let hash =
        PLUGINS.iter().fold(ONNX.hash ^ RUSTC_HOOK.hash, |hash, (_, plugin)| hash ^ plugin.hash);
    let folder = folder(&format!("libraries/{hash:016x}"))?;
    let path = folder.join(format!("libounce-llvm{}.so", host.llvm));
    ONNX.unpack(&folder.join(ounce_model::onnx_library::FILE_NAME))?;
    RUSTC_HOOK.unpack(&folder.join(plugin_folder::RUSTC_HOOK))?;
    library.unpack(&path)?;
    Ok(path)
}

/// A named file, and then a model's files of weights: each with its path in a plugin's folder, its
/// own path and its contents.
fn parts_of(role: &str, path: &Path) -> Result<Vec<(PathBuf, PathBuf, Vec<u8>)>> {
    let (contents, weights) = match role {
        "decisions" => (decisions::FORMAT.read(path)?, Default::default()),
        // A pipe can be read only once, and has no files beside it.
        _ if !path.is_file() => (MODEL_FORMAT.read(path)?, Default::default()),
        _ => (MODEL_FORMAT.read(path)?, load_model(path)?.data_files),
    };
    // A model finds its weights by their names, which two models may share.
    let mut stored = PathBuf::from(role);
    stored.extend(path.file_name().filter(|_| !weights.is_empty()));
    let weights = weights.into_iter().map(|(name, bytes): (PathBuf, _)| {
        (Path::new(role).join(&name), path.with_file_name(&name), bytes)
    });
    Ok([(stored, path.to_owned(), contents)].into_iter().chain(weights).collect())
}

/// Makes sure that a folder for these settings exists, and that the host can load it.
pub fn install(host: &HostProgram, settings: &Settings, files: Files) -> Result<Installed> {
    let library = unpack(host)?;
    settings.decisions.as_deref().map(Decisions::load).transpose()?;
    let (mut stored, mut named) = (settings.clone(), Vec::new());
    let Settings { decisions, model, size_model, pass_model, .. } = &mut stored;
    let roles =
        [("decisions", decisions), ("policy", model), ("size", size_model), ("passes", pass_model)];
    let mut hasher = Xxh3Default::new();
    for (role, path) in roles {
        if let Some(original) = path.take() {
            let parts = parts_of(role, &original)?;
            let link = (files == Files::Linked).then_some(&original);
            parts.iter().for_each(|(.., bytes)| std::hash::Hash::hash(&(bytes, link), &mut hasher));
            *path = Some(link.unwrap_or(&parts[0].0).clone());
            named.extend(parts);
        }
    }
    hasher.update(&(library_for(host)?.hash ^ ONNX.hash ^ RUSTC_HOOK.hash).to_le_bytes());
    hasher.update(&serde_json::to_vec(&stored)?);
    let all = folder("plugins")?;
    let folder = all.join(format!("{:016x}", hasher.digest()));
    let plugin = folder.join(library.file_name().unwrap_or_default());
    if !plugin.exists() {
        let staging = Scratch::inside(&all).context(NOT_WRITABLE)?;
        let staged = staging.path().join("folder");
        plugin_folder::create(&staged, &library, &stored)?;
        for (role, original, contents) in &named {
            fs_err::create_dir_all(staged.join(role).with_file_name(""))?;
            match files {
                Files::Copied => fs_err::write(staged.join(role), contents)?,
                Files::Linked => fs_err::os::unix::fs::symlink(original, staged.join(role))?,
            }
        }
        // Another command may have made the same folder meanwhile.
        fs_err::rename(&staged, &folder)
            .or_else(|error| if plugin.exists() { Ok(()) } else { Err(error) })?;
    }
    plugin_folder::add_libraries(&folder, &library)?;
    hosts::try_loading(host, &plugin).map_err(|error| {
        let message = named.iter().fold(error.to_string(), |message, (role, original, _)| {
            message
                .replace(&folder.join(role).display().to_string(), &original.display().to_string())
        });
        anyhow!(message)
    })?;
    Ok(Installed { plugin, files: named.iter().map(|(role, ..)| folder.join(role)).collect() })
}
