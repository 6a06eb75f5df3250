# ruff: noqa: F821 (lit provides `config` and `lit_config`)
"""Run with `lit -D llvm=22 tests/lit`. Tests use fixed policies, so retraining breaks none."""

import os
import subprocess
from pathlib import Path

import lit.formats

major = lit_config.params.get("llvm", "22")
plugin = subprocess.check_output(["ounce", "plugin", f"clang-{major}"], text=True).strip()
tools = subprocess.check_output([f"llvm-config-{major}", "--bindir"], text=True).strip()

config.name = f"ounce-llvm{major}"
config.test_format = lit.formats.ShTest()
config.suffixes = [".ll", ".c", ".cpp"]
config.test_exec_root = str(Path(__file__).resolve().parents[2] / "target" / config.name)
config.environment["PATH"] = tools + os.pathsep + os.environ["PATH"]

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
    ("%advise", f"{opt} -passes=inliner-wrapper"),
    ("%opt", opt),
    ("%clang", clang),
    ("%stock", stock),
]
