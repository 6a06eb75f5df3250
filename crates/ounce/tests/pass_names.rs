//! The table of pass choices, against what each host on PATH asks its gate.

use std::process::{Command, Stdio};

use ounce_build::SUPPORTED_LLVM;
use ounce_formats::Target;
use ounce_formats::passes::{Action, PassChoices};

const TRIPLES: &str = "x86_64-linux-gnu aarch64-linux-gnu thumbv7em-none-eabi riscv32-none-elf \
                       riscv64-none-elf wasm32-unknown-unknown";
const WITH_LOOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/lit/passes/defaults.c");

/// What a host asks its gate about, with these flags.
fn offered(clang: &str, triple: &str, flags: &[&str]) -> String {
    let compile = ["-target", triple, "-S", WITH_LOOP, "-o-", "-mllvm=-opt-bisect-limit=-1"];
    String::from_utf8(Command::new(clang).args(compile).args(flags).output().unwrap().stderr)
        .unwrap()
}

/// A pass that LLVM also runs at -O0 has work that code cannot do without.
#[test]
fn each_pass_that_may_be_skipped_runs_for_size_and_not_at_o0() {
    let clangs = SUPPORTED_LLVM.iter().map(|major| format!("clang-{major}"));
    let runs = |clang: &String| {
        Command::new(clang).arg("--version").stdout(Stdio::null()).status().is_ok()
    };
    let clangs: Vec<_> = clangs.filter(runs).collect();
    assert!(!clangs.is_empty());
    for (clang, triple) in clangs.iter().flat_map(|it| TRIPLES.split(' ').map(move |to| (it, to))) {
        let for_size = offered(clang, triple, &["-Oz"]);
        let required = offered(clang, triple, &["-O0", "-Xclang", "-disable-O0-optnone"]);
        assert!(required.contains("running pass"), "{clang} for {triple}: {required}");
        for choice in PassChoices::all() {
            let entry = choice.entry();
            if let Action::Skip(names) = entry.action
                && entry.targets.contains(&Target::of_triple(triple))
            {
                let is_in =
                    |said: &str| names.iter().any(|it| said.contains(&format!(") {it} on ")));
                assert!(
                    is_in(&for_size),
                    "{clang} for {triple} has no pass for {choice}:\n{for_size}"
                );
                assert!(!is_in(&required), "{clang} for {triple} needs the pass of {choice}");
            }
        }
    }
}
