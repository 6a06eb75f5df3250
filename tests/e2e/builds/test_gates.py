"""Memory regions, a build's own settings, and what else would shrink it."""

import os
import shlex
import shutil
from pathlib import Path

import pytest
from support import ALWAYS, CLANG, NEWEST, compare, flags, ounce, record, run, size, write

SCRIPT = """ENTRY(main)
MEMORY { FLASH (rx) : ORIGIN = 0, LENGTH = 4K  RAM (rw) : ORIGIN = 1M, LENGTH = 64K }
SECTIONS { .text : { *(.text*) } >FLASH  .ARM.exidx : { *(.ARM.exidx*) } >FLASH
  .bss : { *(.bss*) } >RAM  .heap : { . = . + 0x5000; } >RAM }
"""
TWINS = "volatile int v;\n" + "".join(
    f"int {name}(int x) {{ for (int i = 0; i < v; i++) x = x * 31 + v / (i | 1); return x; }}\n"
    for name in ["one", "two", "unused"]
)
CALLER = "int one(int), two(int); int main(void) { return one(1) + two(2); }"


@pytest.mark.parametrize("link", ["--target=thumbv7m-none-eabi -fuse-ld=lld", "-static"])
def test_a_budget_counts_one_region(program, link):
    write(program, {"link.ld": SCRIPT})
    bare = "-nostdlib -fno-asynchronous-unwind-tables -Wl,--build-id=none"
    record(program, f"{CLANG} -Oz {link} {bare} -T link.ld app.c -o app")
    budgets = ["--max-bytes", "FLASH=4K", "--max-bytes", "RAM=20K"]
    done = ounce("compare", "recorded", *ALWAYS, *budgets, cwd=program, status=1)
    assert done.stderr == "check failed: app in RAM: 20,484 bytes is 4 over the limit of 20,480\n"
    assert "65,536" in done.stdout
    done = ounce("compare", "recorded", *ALWAYS, "--max-bytes=ROM=1", cwd=program, status=2)
    assert "Choose among FLASH, RAM" in done.stderr


def test_a_build_with_ounces_flags_is_measured_as_it_ships(program):
    write(program, {"tuned": "ounce-decisions 1\nbase stock\n", "other.c": "void other(void) {}"})
    own = shlex.join(flags("--decisions", "tuned", cwd=program))
    write(program, {"tuned": "ounce-decisions 1\nbase stock\ninline mix\nkeep gone\nstock isr_*\n"})
    record(program, f"{CLANG} -Oz -c other.c; {CLANG} -Oz {own} app.c other.o -o app")
    report = compare("recorded", cwd=program)
    assert report["stock_bytes"] > report["ounce_bytes"] == size(program / "app")
    assert report["idle"] == [{"reason": "built without ounce's flags", "files": ["other.c"]}]
    assert [line.split()[1] for line in report["unmatched_lines"]] == ["isr_*", "gone"]
    named = compare("recorded", "--policy=stock", "--always-inline=keep", cwd=program)
    assert named["ounce_bytes"] == report["stock_bytes"]


def test_suggestions_have_the_sizes_that_their_flags_give(tmp_path):
    write(tmp_path, {"twins.c": TWINS, "main.c": CALLER})
    link = [CLANG, "-Oz", "-fuse-ld=lld", "twins.c", "main.c", "-o", "app"]
    record(tmp_path, shlex.join(link))
    report = compare("recorded", "--suggest", "--policy=stock", "--html=page", cwd=tmp_path)
    found = {one["name"]: one for one in report["suggestions"]}
    assert {"lto", "gc-sections", "icf", "merge-functions"} <= found.keys() and "weigh" not in found
    totals = [one["bytes"] for one in found.values()]
    assert totals == sorted(totals) and totals[-1] < report["ounce_bytes"]
    for one in [found["icf"], report["all_suggestions"]]:
        run(*link, *one["compile_flags"].split(), *one["link_flags"].split(), cwd=tmp_path)
        assert size(tmp_path / "app") == one["bytes"]
    assert "--icf=all" in (tmp_path / "page").read_text()


def test_bare_metal_gets_driver_code_tried_and_flags_for_its_own_linker(tmp_path: Path) -> None:
    # This compiler drops a function wherever the setting reaches it, whatever the guard would do.
    settings = "$(echo \"$*\" | grep -o '/[^= ]*/libounce' | xargs -r dirname)/ounce-settings.json"
    lifted = f'grep -qs \'"driver_code":"change"\' {settings} && set -- -DLIFTED "$@"'
    source = "void _start(void) {}\n#ifndef LIFTED\nint unused(int x) { return x * 77; }\n#endif\n"
    steps = f"./clang --target=thumbv7m-none-eabi -Oz -c $in && ld.lld-{NEWEST} app.o -o $out"
    files = {
        "clang": f'#!/bin/sh\n{lifted}\nexec {CLANG} "$@"\n',
        "build.ninja": f"rule all\n command = {steps}\nbuild app: all app.c\n",
    }
    write(tmp_path, {"app.c": source, **files})
    (tmp_path / "clang").chmod(0o755)
    found = {one["name"]: one for one in compare(tmp_path, "--suggest")["suggestions"]}
    assert found["driver-code"]["settings"] == "--driver-code change"
    assert found["gc-sections"]["link_flags"] == "--gc-sections"


def test_a_suggestion_that_fails_or_drops_the_program_is_left_out(tmp_path):
    table = '[[gnu::section(".vectors"), gnu::used]] static const int table = 1;'
    write(tmp_path, {"a.c": table + "void _start() {}"})
    record(tmp_path, f"{CLANG} -Oz -nostdlib -static -Wl,--hash-size=31 a.c -o app")
    done = ounce("compare", "recorded", "--suggest", *ALWAYS, cwd=tmp_path)
    assert "'--hash-size=31'. Take that flag out of the link." in done.stdout
    assert "Left out gc-sections: app loses table in .vectors" in done.stdout
    assert "gc-sections: left out\n" in done.stderr


def test_a_plugin_that_falls_back_in_an_extra_build_is_no_result(program):
    wrapper = f"""#!/bin/bash
for word; do
  [[ $word == -fpass-plugin=* ]] && grep -q weigh "$(dirname "${{word#*=}}")"/*.json &&
    echo "warning: ounce: a panic; LLVM's advice stands" >&2
done
exec {shutil.which(CLANG)} "$@"
"""
    write(program, {"clang": wrapper})
    (program / "clang").chmod(0o755)
    env = os.environ | {"CC": f"ccache {program}/clang -g"}
    assert (
        "a panic" in ounce("compare", "app.c", "--suggest", cwd=program, env=env, status=2).stderr
    )
