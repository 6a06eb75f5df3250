"""A second `ounce tune` loses nothing, and `--check` notices a file that no longer pays."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import CLANG, NEWEST, PROGRAM, ounce, record, run, size, write

# No model chooses the pass that makes a wide table of this, so only a tuned line can.
SWITCH = "(int n) { switch (n) { case 0 ... 19: return 5e9; case 20 ... 39: return 7; } return 0; }"
SOURCE = f"__attribute__((noinline)) static long sum{SWITCH} int main(int n) {{ return sum(n); }}"
COMPILE = f"{CLANG} -Oz -w -c"


def tuned_lines(file: Path) -> set[str]:
    return {line for line in file.read_text().splitlines() if "fingerprint=" in line}


@pytest.fixture(scope="module")
def project(tmp_path_factory: pytest.TempPathFactory, private_home: None) -> Path:
    """Two programs and their file. A tool that `fail` names cannot build a tuned line."""
    folder = tmp_path_factory.mktemp("retuning")
    write(folder, {"a.c": SOURCE, "b.c": SOURCE.replace("sum", "total"), "fail": ""})
    for name, tool in [("clang", CLANG), ("ld.lld", f"ld.lld-{NEWEST}")]:
        has_lines = "grep -qs fingerprint= $TMPDIR/../.tmp*/decisions $TMPDIR/../decisions"
        failure = f"grep -q {name} {folder}/fail && {has_lines} && exit 1"
        write(folder, {f"bin/{name}": f'#!/bin/sh\n{failure}\nexec {tool} "$@"\n'})
        (folder / "bin" / name).chmod(0o755)
    rule = "rule all\n command = bin/clang -Oz -w -c $in && bin/ld.lld -e main $out.o -o $out\n"
    write(folder, {"build.ninja": rule + "build a: all a.c\nbuild b: all b.c\n"})
    ounce("tune", ".", "-o", "tuned", "--trials=40", cwd=folder)
    assert all(any(f"file={n}.c" in line for line in tuned_lines(folder / "tuned")) for n in "ab")
    return folder


@pytest.fixture
def file(project: Path, tmp_path: Path) -> Path:
    write(project, {"a.c": SOURCE, "fail": ""})
    return Path(shutil.copy(project / "tuned", tmp_path))


@pytest.mark.parametrize("tool", ["clang", "ld.lld"])
def test_a_file_that_does_not_build_is_left_as_it_was(project: Path, file: Path, tool: str) -> None:
    write(project, {"fail": tool})
    done = ounce("tune", ".", "-o", file, "--trials=0", cwd=project, status=2)
    assert "is left as it was" in done.stderr
    assert file.read_bytes() == (project / "tuned").read_bytes()


@pytest.mark.parametrize("setting", ["--passes=stock", "--policy=never", "--always-inline=weigh"])
def test_another_setting_loses_no_line(project: Path, file: Path, setting: str) -> None:
    ounce("tune", ".", "-o", file, "--trials=0", setting, cwd=project)
    assert tuned_lines(file) == tuned_lines(project / "tuned")


@pytest.mark.parametrize("part", [[".", "--binary=a"], ["a.c", "--keep=main"]])
def test_lines_for_code_that_is_left_out_stay(project: Path, file: Path, part: list[str]) -> None:
    def files() -> set[str]:
        return set(re.findall(r"file=(\S+)", file.read_text()))

    write(project, {"a.c": SOURCE.replace("return 7", "return 8")})
    done = ounce(
        "tune", *part, "-o", file, "--trials=0", cwd=project, env=os.environ | {"CC": CLANG}
    )
    assert "b.c" in files() and "without a match here" in done.stdout
    stale = {line for line in tuned_lines(project / "tuned") if "file=a.c" in line}
    ounce("tune", ".", "-o", file, "--trials=0", cwd=project)
    assert "b.c" in files() and not stale & tuned_lines(file)


def test_comments_stay(project: Path, file: Path) -> None:
    text = (
        file.read_text().replace("\nllvm", "\n# Pinned.\nllvm")
        + "# In RAM:\nstock z # too\nstock y\n"
    )
    file.write_bytes(("\ufeff" + text).replace("\n", "\r\n").encode())
    ounce("tune", ".", "-o", file, "--trials=0", cwd=project)
    assert file.read_bytes() == text.replace("\n", "\r\n").encode()


def test_a_strict_check_fails_on_another_model(project: Path, file: Path) -> None:
    check = ["tune", ".", "-o", file, "--check", "--json"]
    ounce(*check, "--strict", cwd=project)
    file.write_text(re.sub(r"(?m)^base .*", "base 0123456789ab", file.read_text()))
    ounce(*check, cwd=project)
    report = json.loads(ounce(*check, "--strict", cwd=project, status=1).stdout)
    assert report["failures"] == ["it was tuned on another model"]


def test_a_file_that_loses_to_the_flag_alone_fails_and_is_replaced(program: Path) -> None:
    write(program, {"tuned": "ounce-decisions 2\nbase stock\nkeep gone fingerprint=1\n"})
    arguments = ["tune", "app.c", "-o", "tuned"]
    report = json.loads(ounce(*arguments, "--check", "--json", cwd=program, status=1).stdout)
    assert report["flag_bytes"] < report["ounce_bytes"]
    assert "larger than the flag alone" in report["failures"][0]
    assert "Started from the policy" in ounce(*arguments, "--trials=0", cwd=program).stdout
    ounce(*arguments, "--check", "--strict", cwd=program)


def test_the_printed_link_flags_suit_a_linker_that_is_called_directly(program: Path) -> None:
    build = [f"{COMPILE} -flto app.c", f"ld.lld-{NEWEST} -e main app.o -o app"]
    record(program, "; ".join(build))
    text = ounce("tune", "recorded", "-o", "tuned", "--trials=1", cwd=program).stdout
    for command, flags in zip(build, re.findall(r"with +(\$\(.*)", text), strict=True):
        run("sh", "-c", f"{command} {flags}", cwd=program)
    assert re.search(rf"\napp +[\d,]+ +{size(program / 'app'):,} ", text)


def test_the_next_command_removes_the_folder_of_a_killed_one(tmp_path: Path) -> None:
    write(tmp_path, {"app.c": PROGRAM, "scratch/mine": ""})
    options = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path / "scratch")}}
    command = ["ounce", "tune", "app.c", "-o", "tuned"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, **options) as search:
        search.stderr.readline()
        search.kill()
    assert any((tmp_path / "scratch").glob("ounce-*"))
    ounce("plugin", **options)
    assert not any((tmp_path / "scratch").glob("ounce-*"))
