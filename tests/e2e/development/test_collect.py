import csv
import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from support import CLANG, NEWEST, PROGRAMS, attempt, plugin, run

SOURCE = PROGRAMS / "debug_info.c"
FLAGS = ["-fno-pic"]


def collect(folder, *options, source=SOURCE):
    return ["ounce", "collect", source, "-o", folder, "--policy=stock", *options, "--", *FLAGS]


def labels(folder):
    with (folder / "labels.csv").open() as file:
        return {
            (row["callee"], row["direction"]): int(row["bytes"]) for row in csv.DictReader(file)
        }


def pairs(folder):
    source = folder / "pairs.c"
    source.write_text("void work(int);\n" + "".join(
        f"static void callee{n}(int x) {{ {'work(x++);' * (n + 2)} }}\n"
        f"void caller{n}(int x) {{ callee{n}(x); callee{n}(-x); }}\n"
        for n in range(3)
    ))  # fmt: skip
    return source


def test_labels_read_from_one_link_equal_flips_built_alone(tmp_path):
    source = pairs(tmp_path)
    run(*collect(tmp_path / "labels", "--trials=1", source=source))

    def code_and_unwind_bytes(line):
        (tmp_path / "flip").write_text(f"ounce-decisions 1\nbase stock\n{line}\n")
        options = [f"-fpass-plugin={plugin()}", "-mllvm", f"-ounce-decisions={tmp_path / 'flip'}"]
        run(CLANG, "-Oz", "-c", source, "-o", tmp_path / "a.o", *FLAGS, *options)
        return int(run(f"llvm-size-{NEWEST}", tmp_path / "a.o").stdout.split()[6])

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


def test_exported_models_resume_a_dataset_and_match_a_decisions_file(
    tmp_path: Path, program: Path
) -> None:
    models = []
    for kind, option in [("policy", "model"), ("size", "size-model"), ("passes", "pass-model")]:
        run("ounce", "model", "export", kind, "-o", tmp_path / kind)
        models.append(f"--{option}={tmp_path / kind}")
    for settings in [[], models]:
        run("ounce", "collect", SOURCE, "-o", tmp_path / "labels", "--trials=0", *settings)
    tuning = ["ounce", "tune", program / "app.c", "-o", tmp_path / "tuned"]
    run(*tuning, "--trials=0")
    assert "base stock" not in (tmp_path / "tuned").read_text()
    run(*tuning, "--check", "--strict", *models)


def test_a_label_is_not_joined_to_a_function_that_has_changed(tmp_path):
    source, folder = pairs(tmp_path), tmp_path / "labels"
    run(*collect(folder, source=source))
    before = labels(folder)
    source.write_text(source.read_text().replace("work(x++);", "work(x); work(-x); work(~x);", 1))
    assert run(*collect(folder, "--trials=0", source=source)).stdout.startswith("2 measured labels")
    assert "callee0" not in (folder / "samples.csv").read_text()
    assert "1 trial in" in run(*collect(folder, source=source)).stdout
    assert "callee0" in (folder / "samples.csv").read_text()
    assert [callee for (callee, _), _ in labels(folder).items() - before.items()] == ["callee0"]


def test_a_flip_that_breaks_the_link_leaves_the_others_their_labels(tmp_path):
    script = tmp_path / "link.ld"
    script.write_text('ASSERT(DEFINED(callee1), "callee1 must stay")')
    source = pairs(tmp_path)
    text = source.read_text().replace("static void callee1", "inline void callee1")
    (tmp_path / "a.cpp").write_text(f'extern "C" {{ {text} }}')
    link = ["-shared", "-nostdlib", "-fuse-ld=lld", script, "-o", "a.so"]
    run("ounce", "record", "-o", "recorded", CLANG, "-Oz", "a.cpp", *link, cwd=tmp_path)
    words = ["collect", "recorded", "-o", "labels", "--policy=stock", "--trials=1"]
    result = attempt("ounce", *words, cwd=tmp_path)
    assert result.returncode == 0 and "callee1 must stay" in result.stderr
    assert len(labels(tmp_path / "labels")) == 2


@pytest.mark.parametrize(
    "target",
    [
        "--target=thumbv7em-none-eabi",
        "--target=aarch64-linux-gnu",
        "--target=riscv32-unknown-elf",
        "--target=riscv64-unknown-elf -mno-relax",
    ],
)
def test_outlined_code_counts_for_its_callers(tmp_path, target):
    source, flags = tmp_path / "twins.c", [*target.split(), "-fno-unwind-tables"]
    stores = "".join(f"port[{n}] = {n * 77 + 1000};" for n in range(6))
    source.write_text("".join(
        f"void f{n}(volatile int *port) {{ port[9] = {n}; {stores} {'*port = 0;' * (n % 2)} }}\n"
        for n in range(4)
    ))  # fmt: skip
    run(CLANG, "-Oz", "-ffunction-sections", *flags, "-c", source, "-o", tmp_path / "a.o")
    symbols = [
        line.split()
        for line in run(f"llvm-nm-{NEWEST}", "-SU", tmp_path / "a.o").stdout.splitlines()
    ]
    sizes = {name: int(size, 16) for _, size, _, name in symbols}
    outlined = sum(size for name, size in sizes.items() if name.startswith("OUTLINED"))

    report = json.loads(
        run("ounce", "size", source, "--json", "--policy=stock", "--", *flags).stdout
    )
    shares = [one["actual_bytes"] - sizes[one["name"]] for one in report["functions"]]
    assert outlined > 0 and sum(shares) == outlined and min(shares) > 0
