//! Refuses a host that the plugin would crash in, and says why.
//!
//! The command's build makes every import of LLVM's weak, so that any host gets as far as this.

use std::ffi::CString;
use std::fs::File;

use object::{Object, ReadCache};

use crate::LLVM_MAJOR;
use crate::external_model::own_path;
use crate::ffi::Text;
use crate::process::{fail, without_panic};

const SUPPORTED: &[u32] = &include!("../../../llvm-majors.json");

/// `llvm::errs()`, which every program that is made of LLVM has.
const IN_EVERY_LLVM: &str = "_ZN4llvm4errsEv";
/// `llvm::Twine::str()`, without the tag that libstdc++'s `std::string` adds to its name.
const OF_OTHER_CPP_LIBRARY: &str = "_ZNK4llvm5Twine3strEv";

/// Ends the process unless the host fits. `version` is empty if the host does not tell its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ounce_check_host(version: Text) {
    // SAFETY: the shim owns the text until this call returns.
    let version = String::from_utf8_lossy(unsafe { version.bytes() });
    let objection = || match major_in(&version) {
        Some(major) if major != LLVM_MAJOR => Some(wrong_version(major)),
        _ => lack_of(&missing_imports()?),
    };
    if let Some(message) = without_panic(objection).flatten() {
        fail(message);
    }
}

/// A vendor's name, which may hold numbers too, comes before these words.
fn major_in(version: &str) -> Option<u32> {
    let (_, numbers) = ["version ", "LLD "].iter().find_map(|word| version.split_once(word))?;
    numbers.split('.').next()?.parse().ok()
}

fn wrong_version(host: u32) -> String {
    let (newest, oldest) = (SUPPORTED[0], SUPPORTED[SUPPORTED.len() - 1]);
    let remedy = if SUPPORTED.contains(&host) {
        "Run `ounce plugin COMPILER` for the right one.".to_owned()
    } else {
        let upgrade = if host > newest { "upgrade ounce, or " } else { "" };
        format!("This ounce supports LLVM {oldest} to {newest}: {upgrade}build with one of those.")
    };
    format!(
        "this plugin is for LLVM {LLVM_MAJOR}, but the program that loads it uses LLVM {host}. \
         {remedy}"
    )
}

fn lack_of(missing: &[String]) -> Option<String> {
    let first = missing.first()?;
    let cause = if !is_exported(IN_EVERY_LLVM) {
        "exports none of LLVM's symbols, so it can run no plugin".to_owned()
    } else if is_exported(OF_OTHER_CPP_LIBRARY) {
        "was built with libc++ or an old libstdc++, whose types differ from the plugin's".to_owned()
    } else if missing.iter().any(|name| name.contains("ABIBreakingChecks")) {
        "differs in whether LLVM has assertions, which changes LLVM's types".to_owned()
    } else if missing.iter().all(|name| name.starts_with("LLVM")) {
        "lacks LLVM's C interface, and so does a plugin that was built without libLLVMCore.a. \
         Install LLVM's static libraries, then install ounce again"
            .to_owned()
    } else {
        format!("lacks {first}, as a fork or a snapshot between releases may")
    };
    Some(format!(
        "this plugin is for LLVM {LLVM_MAJOR}, and the program that loads it {cause}. Your \
         distribution's build of LLVM {LLVM_MAJOR} can load it."
    ))
}

/// `None` if the plugin cannot read its own file.
fn missing_imports() -> Option<Vec<String>> {
    let file = ReadCache::new(File::open(own_path()?).ok()?);
    let imports = object::File::parse(&file).ok()?.imports().ok()?;
    let names = imports.iter().filter_map(|import| str::from_utf8(import.name()).ok());
    let of_llvm = names.filter(|name| name.starts_with("LLVM") || name.contains("4llvm"));
    Some(of_llvm.filter(|name| !is_exported(name)).map(str::to_owned).collect())
}

fn is_exported(symbol: &str) -> bool {
    // SAFETY: the name ends in a zero, and the address is not used.
    let find = |name: CString| unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    CString::new(symbol).is_ok_and(|name| !find(name).is_null())
}
