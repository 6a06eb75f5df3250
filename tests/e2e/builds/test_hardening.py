"""When the machine or a tool fails, the error is clear and nothing is lost or half-written."""

import json
import os
import pty
import shutil
import subprocess
import time

import pytest
from support import CLANG, ounce, run, write

DECISIONS = "ounce-decisions 1\nstock isr_*\n"


def project_with_compiler(folder, in_trials):
    """A database whose clang runs `in_trials` when a trial's decisions name a function."""
    wrapper = f"""#!/bin/bash
for word; do
  [[ $word == -fpass-plugin=* ]] || continue
  settings=$(dirname "${{word#*=}}")/ounce-settings.json
  decisions=$(grep -Po '"decisions":"\\K[^"]+' "$settings") || continue
  grep -q '^inline' "$decisions" && {in_trials}
done
exec {shutil.which(CLANG)} "$@"
"""
    entry = {"directory": str(folder), "file": "app.c", "command": "bin/clang -Oz -c app.c"}
    files = {"bin/clang": wrapper, "compile_commands.json": json.dumps([entry])}
    write(folder, files | {"app.decisions": DECISIONS})
    (folder / "bin/clang").chmod(0o755)
    (folder / "scratch").mkdir()
    return os.environ | {"TMPDIR": str(folder / "scratch")}


@pytest.mark.parametrize(
    ("failure", "words"),
    [("kill -SEGV $$", "SIGSEGV"), ("exec sleep 600", "stopped after 5s")],
    ids=["crash", "hang"],
)
def test_a_compiler_that_fails_in_a_trial_loses_nothing(program, failure, words):
    env = project_with_compiler(program, failure) | {"OUNCE_TOOL_SECONDS": "5"}
    tune = ["tune", ".", "-o", "app.decisions", "--policy=stock"]
    said = ounce(*tune, cwd=program, env=env, status=2).stderr
    assert words in said and "bin/clang" in said
    assert "isr_*" in (program / "app.decisions").read_text()
    assert not list((program / "scratch").iterdir())


def test_one_crashed_trial_is_reported_and_the_search_goes_on(program):
    env = project_with_compiler(program, "mkdir crashed 2>/dev/null && kill -SEGV $$")
    done = ounce("tune", ".", "-o", "app.decisions", "--policy=stock", cwd=program, env=env)
    assert "warning: 1 build failed" in done.stderr and "SIGSEGV" in done.stderr
    assert "inline mix" in (program / "app.decisions").read_text()


@pytest.mark.parametrize("command", [["tune", "-o", "app.decisions"], ["collect", "-o", "labels"]])
def test_a_second_command_on_one_output_is_refused(program, command):
    env = project_with_compiler(program, "touch waiting && until [ -e go ]; do sleep 0.1; done")
    words = ["ounce", *command, ".", "--policy=stock"]
    first = subprocess.Popen(words, cwd=program, env=env, stdout=subprocess.DEVNULL)
    try:
        while not (program / "waiting").exists():
            assert first.poll() is None
            time.sleep(0.05)
        assert "another ounce command" in run(*words, cwd=program, env=env, status=2).stderr
    finally:
        (program / "go").touch()
    assert first.wait() == 0


def test_commands_that_unpack_one_plugin_at_once_agree(tmp_path):
    env = os.environ | {"OUNCE_HOME": str(tmp_path)}
    all_at_once = [
        subprocess.Popen(["ounce", "plugin"], env=env, stdout=subprocess.PIPE) for _ in range(6)
    ]
    assert len({one.communicate()[0] for one in all_at_once}) == 1
    assert {one.returncode for one in all_at_once} == {0}
    assert len(list((tmp_path / "plugins").iterdir())) == 1


def test_a_home_that_cannot_be_written_names_the_remedy(program):
    env = os.environ | {"OUNCE_HOME": str(program / "app.c" / "home")}
    said = ounce("plugin", env=env, status=2).stderr
    assert "OUNCE_HOME chooses another" in said and "app.c/home" in said


def test_a_full_disk_is_an_error_that_names_the_file(program):
    said = ounce("compare", "app.c", "--html", "/dev/full", cwd=program, status=2).stderr
    assert "'/dev/full'" in said and "No space left" in said


@pytest.mark.parametrize("command", ["flags", "plugin"])
def test_a_full_stdout_is_an_error(command):
    assert "No space left" in run("sh", "-c", f"ounce {command} > /dev/full", status=2).stderr


def test_a_missing_temporary_folder_is_named(program):
    env = os.environ | {"TMPDIR": str(program / "gone")}
    assert "set TMPDIR" in ounce("compare", "app.c", cwd=program, env=env, status=2).stderr


def test_response_files_that_multiply_are_refused(program):
    write(program, {f"{n}.rsp": f"@{n + 1}.rsp " * 10 for n in range(12)} | {"12.rsp": "-w"})
    said = ounce("compare", "app.c", "--", "@0.rsp", cwd=program, status=2).stderr
    assert "limit of 256 response files" in said


def on_a_terminal(words, cwd, **variables):
    ours, theirs = pty.openpty()
    env = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    env |= {"TERM": "xterm"} | variables
    shown = b""
    with subprocess.Popen(["ounce", *words], cwd=cwd, env=env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with pytest.raises(OSError, match="Input/output"):
            while True:
                shown += os.read(ours, 1 << 16)
    os.close(ours)
    return shown


@pytest.mark.parametrize("words", [["--help"], ["tune", "app.c", "-o", "d", "--trials=1"]])
def test_escape_codes_need_a_terminal_and_no_no_color(program, words):
    assert b"\x1b" in on_a_terminal(words, program)
    assert b"\x1b" not in on_a_terminal(words, program, NO_COLOR="1")
    piped = ounce(*words, cwd=program)
    assert "\x1b" not in piped.stdout + piped.stderr
