//! What the name of an object in a map says about its owner.

use std::sync::LazyLock;

use regex::Regex;

use super::short_path;

/// `libCRATE-HASH.rlib(…)`, or rustc's own `CRATE-HASH.….o`.
static RUST_OBJECT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?:^|[/\\])(?:lib(\w+)(?:-[0-9a-f]{16})?\.rlib\(.*\)|(\w+)[^/\\(]*\.rcgu\.o)$";
    Regex::new(pattern).expect("the pattern is valid")
});

/// What the linker made itself, or what LTO made of many files.
static LINKERS_OWN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^<internal>$|^linker stubs$|^$|lto\.tmp$|\.lto(\.\d+)?\.o$|\.ltrans\d*\.o$";
    Regex::new(pattern).expect("the pattern is valid")
});

/// CMake puts a source's path under the folder of its target, even if that path is absolute.
static CMAKE_OBJECT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"CMakeFiles/([^/]+)\.dir(/.+)$").expect("the pattern is valid"));

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Object {
    /// An archive, or a target of CMake.
    pub library: Option<String>,
    pub file: Option<String>,
    pub rust_crate: Option<String>,
}

pub(super) fn parse(name: &str, folder: &str) -> Object {
    let is_rust = name.ends_with(".rcgu.o") || name.contains(".rlib(");
    if let Some(found) = is_rust.then(|| RUST_OBJECT.captures(name)).flatten() {
        let name = found.get(1).or(found.get(2)).map(|it| it.as_str().to_owned());
        return Object { rust_crate: name, ..Object::default() };
    }
    if LINKERS_OWN.is_match(name) {
        return Object::default();
    }
    match name.strip_suffix(')').and_then(|name| name.rsplit_once('(')) {
        Some((path, member)) => {
            let archive = path.rsplit(['/', '\\']).next().unwrap_or(path).to_owned();
            let file = Some(format!("{archive}({member})"));
            Object { library: Some(archive), file, rust_crate: None }
        }
        None => match CMAKE_OBJECT.captures(name).map(|found| found.extract()) {
            Some((_, [target, source])) => Object {
                library: Some(target.into()),
                file: Some(short_path(&source.replace("/__/", "/"), folder)),
                rust_crate: None,
            },
            None => Object { file: Some(short_path(name, folder)), ..Object::default() },
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn archives_crates_and_the_output_of_lto_are_recognised() {
        let member = parse("/opt/my tools (x86)/libc.a(puts.o)", "");
        assert_eq!(member.library.as_deref(), Some("libc.a"));
        assert_eq!(member.file.as_deref(), Some("libc.a(puts.o)"));
        assert_eq!(parse("/ci/fw/obj/../lib/a.o", "/ci/fw/out").file.as_deref(), Some("lib/a.o"));
        let built = parse("CMakeFiles/app.dir/ci/fw/lib/a.c.obj", "/ci/fw/out");
        assert_eq!([built.library, built.file], ["app", "lib/a.c.obj"].map(|it| Some(it.into())));
        for rust in
            ["/t/libmy_hal-0123456789abcdef.rlib(x.o)", "deps/my_hal-0123.my_hal.ab-cgu.0.rcgu.o"]
        {
            assert_eq!(parse(rust, "").rust_crate.as_deref(), Some("my_hal"), "{rust}");
        }
        for made in ["<internal>", "fw.elf.lto.o", "/tmp/ccA.ltrans0.ltrans.o"] {
            assert_eq!(parse(made, ""), Object::default(), "{made}");
        }
    }
}
