import csv
import os
import subprocess
import time

from tools import PROGRAMS, attempt, plugin, run

SOURCE = PROGRAMS / "debug_info.c"
FLAGS = ["-fno-pic"]


def collect(folder, *options, source=SOURCE):
    return ["ounce", "collect", source, "-o", folder, "--policy=stock", *options, "--", *FLAGS]


def labels(folder):
    with (folder / "labels.csv").open() as file:
        return {
            (row["callee"], row["direction"]): int(row["bytes"]) for row in csv.DictReader(file)
        }


def test_labels_read_from_one_link_equal_flips_built_alone(tmp_path):
    source = tmp_path / "pairs.c"
    source.write_text("void work(int);\n" + "".join(
        f"static void callee{n}(int x) {{ {'work(x++);' * (n + 2)} }}\n"
        f"void caller{n}(int x) {{ callee{n}(x); callee{n}(-x); }}\n"
        for n in range(3)
    ))  # fmt: skip
    run(*collect(tmp_path / "labels", "--trials=1", source=source))

    def code_and_unwind_bytes(line):
        (tmp_path / "flip").write_text(f"ounce-decisions 1\nbase stock\n{line}\n")
        options = [f"-fpass-plugin={plugin()}", "-mllvm", f"-ounce-decisions={tmp_path / 'flip'}"]
        run("clang-22", "-Oz", "-c", source, "-o", tmp_path / "a.o", *FLAGS, *options)
        return int(run("llvm-size-22", tmp_path / "a.o").split()[6])

    measured, stock = labels(tmp_path / "labels"), code_and_unwind_bytes("")
    assert len(measured) == 3
    for (callee, direction), change in measured.items():
        # An object pads its unwind table to eight bytes.
        assert abs(code_and_unwind_bytes(f"{direction} {callee}") - stock - change) <= 4


def test_collection_resumes_after_a_kill(tmp_path):
    run(*collect(tmp_path / "whole"))
    words = [str(word) for word in collect(tmp_path / "killed")]
    with subprocess.Popen(words, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        while not (tmp_path / "killed/labels.csv").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert 0 < len(labels(tmp_path / "killed")) < len(labels(tmp_path / "whole"))
    run(*collect(tmp_path / "killed"))
    assert labels(tmp_path / "killed") == labels(tmp_path / "whole")


def test_labels_of_another_policy_are_not_mixed_in(tmp_path):
    run(*collect(tmp_path, "--trials=1"))
    before = labels(tmp_path)
    result = attempt("ounce", "collect", SOURCE, "-o", tmp_path, "--policy=never")
    assert result.returncode == 2 and "another folder" in result.stderr
    assert labels(tmp_path) == before
