# ruff: noqa: F821 (lit provides `config` and `lit_config`)
"""Run with `lit -D llvm=N tests/lit`. Tests use fixed policies, so retraining breaks none."""

import os
import subprocess
from pathlib import Path

import lit.formats

root = Path(__file__).resolve().parents[2]
major = int(lit_config.params.get("llvm", (root / "llvm-default.json").read_text()))
plugin = subprocess.check_output(["ounce", "plugin", f"clang-{major}"], text=True).strip()
tools = subprocess.check_output([f"llvm-config-{major}", "--bindir"], text=True).strip()

config.name = f"ounce-llvm{major}"
config.test_format = lit.formats.ShTest()
config.suffixes = [".ll", ".c", ".cpp"]
config.test_exec_root = str(root / "target" / config.name)
# conda-forge keeps FileCheck and `not` in libexec.
folders = [tools, f"{tools}/../libexec/llvm", os.environ["PATH"]]
config.environment["PATH"] = os.pathsep.join(folders)
config.environment["OUNCE_STRICT"] = "1"

stock = "clang --target=x86_64-linux-gnu -Oz"
clang = f"{stock} '-fplugin={plugin}' '-fpass-plugin={plugin}'"
opt = f"opt '-load-pass-plugin={plugin}'"
# Prints a remark for each decision, and nothing else.
remarks = f"{clang} -c -o %t.o -Rpass=inline -Rpass-missed=inline -fno-caret-diagnostics"
config.substitutions += [
    ("%always", f"{remarks} -mllvm -ounce-policy=always"),
    ("%never", f"{remarks} -mllvm -ounce-policy=never"),
    ("%weigh", f"{remarks} -mllvm -ounce-policy=never -mllvm -ounce-always-inline=weigh"),
    ("%remarks", remarks),
    # For the tests of other guards. A name after a comma lifts one more, as a control.
    ("%unplaced", "-mllvm -ounce-lift-guards=replaceable,driver-code"),
    ("%lift=", "-mllvm -ounce-lift-guards="),
    ("%assembly", f"{clang} -S -o - -fno-asynchronous-unwind-tables"),
    ("%cortex", "--target=thumbv7m-none-eabi -mno-outline"),
    ("%choices", f"{clang} -c -o %t.o -Rpass=ounce -Rpass-missed=ounce -fno-caret-diagnostics"),
    ("%plugin", f"'{plugin}'"),
    ("%advise", f"{opt} -passes=inliner-wrapper"),
    # From LLVM 23 only `minsize` asks for size.
    ("%for-size", f"-passes='default<{'O2' if major >= 23 else 'Oz'}>'"),
    ("%opt", opt),
    ("%clang", clang),
    ("%stock", stock),
]
