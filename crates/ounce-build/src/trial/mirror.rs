//! A stand-in for the user's folders, in which some files are ours and the rest are links.
//!
//! A linker that runs there finds every input under the name that the user's command, linker
//! script or `-l` gives it, and its outputs land in scratch space.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use crate::Result;
use crate::files::resolved;

const SEARCH_OPTIONS: [&str; 5] = ["-L", "--library-path", "--library-path=", "-I", "-iquote"];

pub struct Mirror {
    root: PathBuf,
    own_files: FxHashSet<PathBuf>,
    folders: FxHashSet<PathBuf>,
}

impl Mirror {
    /// All paths are resolved. The places of `own_files` are left empty for the caller to fill.
    pub fn create<'a>(
        root: &Path,
        own_files: impl IntoIterator<Item = &'a Path>,
        working_folders: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Self> {
        let own_files: FxHashSet<_> = own_files.into_iter().map(Path::to_owned).collect();
        let parents = own_files.iter().filter_map(|file| file.parent());
        let leaves: FxHashSet<&Path> =
            working_folders.into_iter().map(|folder| folder as &Path).chain(parents).collect();
        let folders = leaves.into_iter().flat_map(Path::ancestors).map(Path::to_owned).collect();
        let mirror = Self { root: root.to_owned(), own_files, folders };
        for folder in &mirror.folders {
            fs_err::create_dir_all(mirror.path(folder))?;
            // A folder of an unbuilt tree may not exist, and a parent may not be listable.
            for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
                let path = entry.path();
                if mirror.holds(&path) {
                    continue;
                }
                let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
                let ours = is_link.then(|| resolved(&path)).filter(|target| mirror.holds(target));
                let target = ours.map_or_else(|| path.clone(), |target| mirror.path(&target));
                fs_err::os::unix::fs::symlink(target, mirror.path(&path))?;
            }
        }
        Ok(mirror)
    }

    fn holds(&self, path: &Path) -> bool {
        self.own_files.contains(path) || self.folders.contains(path)
    }

    /// The counterpart of a resolved path.
    pub fn path(&self, original: &Path) -> PathBuf {
        self.root.join(original.strip_prefix("/").unwrap_or(original))
    }

    /// Our file, or the user's if we have none.
    pub fn file(&self, original: &Path) -> PathBuf {
        if self.own_files.contains(original) { self.path(original) } else { original.to_owned() }
    }

    /// The user's path that a resolved one stands for.
    pub fn original(&self, path: &Path) -> PathBuf {
        Path::new("/").join(path.strip_prefix(&self.root).unwrap_or(path))
    }

    /// Points a word of a command here if it is, or its option ends in, the absolute path of one of
    /// our files. So too for a folder, if the word or the one before it asks to search there.
    pub fn word(&self, previous: &str, word: &str) -> String {
        let (option, path) = word.split_at(word.find('/').unwrap_or(0));
        let searches = SEARCH_OPTIONS.contains(&if option.is_empty() { previous } else { option });
        let is_ours = |path: &PathBuf| {
            self.own_files.contains(path) || searches && self.folders.contains(path)
        };
        let is_path =
            path.starts_with('/') && (searches || ["", "-T", "--script="].contains(&option));
        match is_path.then(|| resolved(path.as_ref())).filter(is_ours) {
            Some(path) => format!("{option}{}", self.path(&path).display()),
            None => word.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writing_our_file_leaves_the_users_alone_under_any_of_its_names() {
        let (user, scratch) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let user = resolved(user.path());
        let (library, script) = (user.join("libx.so.1"), user.join("link.ld"));
        for file in [&library, &script] {
            fs_err::write(file, "theirs").unwrap();
        }
        std::os::unix::fs::symlink("libx.so.1", user.join("libx.so")).unwrap();

        let mirror = Mirror::create(scratch.path(), [&*library], []).unwrap();
        fs_err::write(mirror.path(&library), "ours").unwrap();
        let read = |path: PathBuf| fs_err::read_to_string(path).unwrap();
        assert_eq!(read(mirror.path(&user.join("libx.so"))), "ours");
        assert_eq!([read(library), read(mirror.path(&script))], ["theirs"; 2]);
    }
}
