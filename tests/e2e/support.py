"""Runs the installed `ounce` and the user's tools, and measures what they make."""

import functools
import hashlib
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
PROGRAMS = ROOT / "tests/programs"
# The build embeds those that OUNCE_LLVM lists, or else those that are installed.
MAJORS = [
    major
    for major in json.loads((ROOT / "llvm-majors.json").read_text())
    if shutil.which(f"llvm-config-{major}") and str(major) in os.getenv("OUNCE_LLVM", str(major))
]
DEFAULT_MAJOR = int((ROOT / "llvm-default.json").read_text())
NEWEST, OLDEST = MAJORS[0], MAJORS[-1]
CLANG = f"clang-{NEWEST}"
# scripts/test-hosts runs the tests that have this mark.
on_each_host = pytest.mark.parametrize("major", MAJORS, ids="llvm{}".format)

# LLVM keeps the call to `mix` in `first`. Inlining it pays, as each caller uses only one branch.
PROGRAM = """
volatile int input;
static int mix(int mode) {
  int sum = 0;
  if (mode) for (int i = 0; i < input; i++) sum += (input ^ i) * 7 + (input >> 3);
  else for (int i = input; i > 0; i--) sum ^= (input + i) / 5 - (input << 2);
  return sum;
}
int first(void) { return mix(0) + 1; }
int second(void) { return mix(1) + 2; }
int main(void) { return first() + second() - 3; }
"""
ALWAYS = ["--policy", "always"]


def attempt(*words, **options):
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    return subprocess.run([str(word) for word in words], capture_output=True, text=True, **options)


def run(*words, status=0, **options):
    done = attempt(*words, **options)
    assert done.returncode == status, f"{shlex.join(done.args)}\n{done.stdout}\n{done.stderr}"
    return done


def ounce(*words, **options):
    return run("ounce", *words, **options)


@functools.cache
def plugin(host=CLANG, *settings):
    return run("ounce", "plugin", host, *settings).stdout.strip()


def compile_object(source, output, *options, load=None):
    """Compile at -Oz with plugin options, and return the object's bytes."""
    flags = [word for option in options for word in ("-mllvm", option)]
    load = load or plugin()
    run(CLANG, "-Oz", "-c", source, "-o", output, f"-fpass-plugin={load}", *flags)
    return Path(output).read_bytes()


def read_log(path):
    return [json.loads(line) for line in run("ounce", "log", path).stdout.splitlines()]


def flags(*settings, cwd=None):
    return shlex.split(ounce("flags", CLANG, *settings, cwd=cwd).stdout)


def record(folder, script, status=0):
    return ounce("record", "-o", "recorded", "--", "sh", "-ec", script, cwd=folder, status=status)


def compare(*words, **options):
    return json.loads(ounce("compare", "--json", *words, **options).stdout)


def tune(*words, **options):
    """The stock and the tuned bytes that the command reports for each binary."""
    table = ounce("tune", "--policy", "stock", *words, **options).stdout.split("\n\n")[1]
    rows = [row.replace(",", "").rsplit(None, 4) for row in table.splitlines()[1:]]
    return {name: (int(stock), int(tuned)) for name, stock, tuned, *_ in rows if name != "total"}


def size(binary):
    text, data, *_ = run(f"llvm-size-{NEWEST}", binary).stdout.splitlines()[1].split()
    return int(text) + int(data)


def example(name, folder):
    ignored = shutil.ignore_patterns("build", "target")
    return Path(shutil.copytree(EXAMPLES / name, folder / name, ignore=ignored))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def snapshot(folder):
    """Enough to notice any write in the folder, even of the same bytes."""
    return {
        path: (path.stat().st_mtime_ns, hashlib.sha256(path.read_bytes()).digest())
        if path.is_file()
        else None
        for path in folder.rglob("*")
    }
