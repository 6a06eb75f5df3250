//! The table of pass choices, against what each host on PATH asks its gate.

use std::process::{Command, Stdio};

use ounce_build::SUPPORTED_LLVM;
use ounce_formats::Target;
use ounce_formats::passes::{Action, PassChoices};

const TRIPLES: &str = "x86_64-linux-gnu aarch64-linux-gnu thumbv7em-none-eabi riscv32-none-elf \
                       riscv64-none-elf wasm32-unknown-unknown";
const WITH_LOOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/lit/passes/defaults.c");

#[test]
fn each_host_offers_each_pass_that_may_be_skipped() {
    let clangs = SUPPORTED_LLVM.iter().map(|major| format!("clang-{major}"));
    let runs = |clang: &String| {
        Command::new(clang).arg("--version").stdout(Stdio::null()).status().is_ok()
    };
    let clangs: Vec<_> = clangs.filter(runs).collect();
    assert!(!clangs.is_empty());
    for (clang, triple) in clangs.iter().flat_map(|it| TRIPLES.split(' ').map(move |to| (it, to))) {
        let compile = ["-target", triple, "-Oz", "-S", WITH_LOOP, "-o-"];
        let said = Command::new(clang).args(compile).arg("-mllvm=-opt-bisect-limit=-1").output();
        let said = String::from_utf8(said.unwrap().stderr).unwrap();
        for choice in PassChoices::all() {
            let entry = choice.entry();
            if let Action::Skip(names) = entry.action
                && entry.targets.contains(&Target::of_triple(triple))
            {
                let is_offered = names.iter().any(|name| said.contains(&format!(") {name} on ")));
                assert!(is_offered, "{clang} for {triple} has no pass for {choice}:\n{said}");
            }
        }
    }
}
