"""The promises of `ounce tune`."""

import json
import os
import re
import signal
import subprocess

import pytest
from support import CLANG, PROGRAM, compare, flags, ounce, record, run, size, tune, write

THUMB = f"{CLANG} --target=thumbv7m-none-eabi -Oz -ffunction-sections -nostdlib -fuse-ld=lld"

POKE = """
int port[4];
static inline void poke(void) { port[1] ^= 0x12345678; }
void erase(void) { poke(); port[0] = port[1]; poke(); }
void a(void) { poke(); } void b(void) { poke(); } void c(void) { poke(); }
"""


def test_trials_are_reproducible_and_a_second_run_resumes(program):
    for name, jobs in [("one", 1), ("two", 4)]:
        tune("app.c", "-o", name, "--trials", 3, "-j", jobs, cwd=program)
    first = (program / "one").read_text()
    assert "inline mix file=app.c saved=" in first and first == (program / "two").read_text()

    write(program, {"one": first + "stock  vendor_*\nkeep   by_hand\n"})
    arguments = ["app.c", "-o", "one", "--policy", "never", "--trials", 0]
    assert "Resumed" in ounce("tune", *arguments, cwd=program).stdout
    lines = (program / "one").read_text().splitlines()
    assert set(lines) == {*first.splitlines(), "stock  vendor_*", "keep   by_hand"}


def test_trials_are_reproducible_under_thin_lto(tmp_path):
    # Files of one name, whose traces only a hash tells apart.
    library = PROGRAM.split("int first")[0].replace("volatile", "extern volatile")
    library += "int first#(void) { return mix(0) * #; } int second#(void) { return mix(1) + #; }"
    parts = {f"{n}/part.c": library.replace("#", n) for n in "357"}
    calls = "".join(
        "int first#(), second#(); input = first#() * second#();".replace("#", n) for n in "357"
    )
    write(tmp_path, parts | {"main.c": f"volatile int input; int main(void) {{ {calls} }}"})
    record(tmp_path, f"{CLANG} -Oz -flto=thin -fuse-ld=lld main.c */part.c -o app")
    for name, jobs in [("one", 1), ("two", 4)]:
        tune("recorded", "-o", name, "--trials", 14, "--jobs", jobs, cwd=tmp_path)
    first = (tmp_path / "one").read_text()
    assert "inline mix" in first and first == (tmp_path / "two").read_text()


def test_one_job_runs_one_compile_at_a_time(program):
    wrapper = f'#!/bin/sh\nexec flock --nonblock "$0" {CLANG} "$@"\n'
    entries = [
        {"directory": str(program), "file": f"{n}.c", "command": f"bin/clang -Oz -c {n}.c"}
        for n in "abcd"
    ]
    write(program, {f"{n}.c": f"int {n}(void) {{ return 1; }}" for n in "abcd"})
    write(program, {"bin/clang": wrapper, "compile_commands.json": json.dumps(entries)})
    (program / "bin/clang").chmod(0o755)
    assert compare(".", "-j1", "--always-inline=keep", cwd=program)["files"] == 4
    assert "1..=1024" in ounce("compare", ".", "-j0", cwd=program, status=2).stderr


def test_passes_are_chosen_and_their_lines_checked(tmp_path):
    # A pass before inlining, which no model chooses, turns this switch into a wide table.
    body = (
        "(int n) { switch (n) { case 0 ... 19: return 5e9; case 20 ... 39: return 7; } return 0; }"
    )
    source = "".join(f"long {name}{body}".replace("5e9", f"{ord(name)}e8") for name in "fgh")
    by_hand = "passes g stock\nstock  h\n"
    write(tmp_path, {"app.c": source, "tuned": "ounce-decisions 2\n" + by_hand})
    arguments = ["tune", "app.c", "-o", "tuned"]
    ounce(*arguments, "--trials=12", cwd=tmp_path)
    lines = (tmp_path / "tuned").read_text().split("\n\n")[1].splitlines()
    [tuned] = set(lines) - set(by_hand.splitlines())
    assert len(lines) == 3 and re.match(r"passes f \S*no-lookup-tables", tuned)
    report = json.loads(ounce(*arguments, "--check", "--json", "--strict", cwd=tmp_path).stdout)
    assert report["ounce_bytes"] < report["stock_bytes"]
    write(tmp_path, {"app.c": source.replace("return 7", "return 8")})
    assert f"has changed: {tuned}" in ounce(*arguments, "--check", cwd=tmp_path, status=1).stdout


def test_check_names_a_stale_line(program):
    tune("app.c", "-o", "tuned", "--trials", 3, cwd=program)
    check = ["tune", "app.c", "-o", "tuned", "--policy=stock", "--check"]
    assert "still pays" in ounce(*check, cwd=program).stdout
    write(program, {"app.c": PROGRAM.replace("* 7", "* input")})
    before = (program / "tuned").read_text()
    assert "has changed: inline mix" in ounce(*check, cwd=program, status=1).stdout
    assert (program / "tuned").read_text() == before


def test_a_search_and_its_check_say_why_a_file_is_idle(program):
    write(program, {"table.c": "const int table[] = {1, 2};"})
    for option in ["--trials=0", "--check"]:
        text = ounce("tune", "app.c", "table.c", "-o", "tuned", option, cwd=program).stdout
        assert text.startswith("ounce is active in 1 of 2 files; 1 is without a function")


def test_a_strict_check_fails_on_one_stale_line(program):
    tune("app.c", "-o", "tuned", "--trials", 3, cwd=program)
    stale = "keep   gone fingerprint=00000001"
    write(program, {"tuned": (program / "tuned").read_text() + stale})
    check = ["tune", "app.c", "-o", "tuned", "--policy=stock", "--check", "--json"]
    report = json.loads(ounce(*check, cwd=program).stdout)
    assert report["passes"] and report["ounce_bytes"] < report["stock_bytes"]
    assert report["stale_lines"] == [{"line": stale, "reason": "gone"}]
    report = json.loads(ounce(*check, "--strict", cwd=program, status=1).stdout)
    assert report["failures"] == ["it has 1 stale line"]


def test_a_budget_that_buys_no_trial_gives_no_result(program):
    arguments = ["tune", "app.c", "-o", "tuned", "--policy=stock"]
    done = ounce(*arguments, "--budget=0", cwd=program)
    assert re.search(r"buys no trial. `--budget \d+m` would do", done.stderr)
    assert "No trial ran" in done.stdout and "%" not in done.stdout
    assert "still pays" not in ounce(*arguments, "--check", cwd=program).stdout


def test_the_file_keeps_its_permissions(program):
    (program / "tuned").touch(0o600)
    assert (
        "in 1 trial."
        in ounce("tune", "app.c", "-o", "tuned", "--trials=1", "--policy=stock", cwd=program).stdout
    )
    assert (program / "tuned").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("policy", "limit"), [("stock", 64), ("stock", 0), ("never", 0)])
def test_no_entry_points_stack_grows_past_the_limit(tmp_path, policy, limit):
    # Keeping the calls pays, and makes `erase` save its return address.
    write(tmp_path, {"app.c": POKE})
    target = ["--", "--target=thumbv7m-none-eabi", "-mno-outline"]
    settings = ["--policy", policy, "--stack-growth", limit, "--trials", 3]
    ounce("tune", "app.c", "-o", "tuned", *settings, *target, cwd=tmp_path)
    settings = ["--policy", policy, "--decisions", "tuned", "--always-inline", "keep"]
    report = compare("app.c", *settings, *target, cwd=tmp_path)
    assert bool(report["grown_frames"]) == (limit > 0)
    assert report["ounce_bytes"] < report["stock_bytes"] or (policy, limit) == ("stock", 0)


def test_a_symbol_that_only_the_tuned_side_needs_is_not_free(tmp_path):
    # Out of line, `poke` is called from the library that has its body.
    source = "template <int> struct Device { static void poke() { port[1] = 0x12345678; } };"
    source = (
        f"volatile int port[4]; {source} extern template struct Device<0>;"
        + "".join(f"void use{n}() {{ port[0] = {n}; Device<0>::poke(); }}" for n in range(8))
    )  # fmt: skip
    write(tmp_path, {"app.cpp": source})
    ((stock, tuned),) = tune("app.cpp", "-o", "tuned", "--trials", 2, cwd=tmp_path).values()
    assert tuned == stock


def test_a_policy_that_does_not_link_is_not_the_start(tmp_path):
    script = 'SECTIONS { .poke : { *(.text.poke) } } ASSERT(SIZEOF(.poke) == 0, "no room")'
    write(tmp_path, {"app.c": POKE, "link.ld": script})
    record(tmp_path, f"{THUMB} -w -c app.c; {THUMB} -T link.ld app.o -o app")
    done = ounce("tune", "recorded", "-o", "tuned", "--policy=never", "--trials=1", cwd=tmp_path)
    assert "no room" in done.stderr and "the build with ounce" in done.stderr
    assert "Started from stock" in done.stdout
    write(tmp_path, {"link.ld": script.replace("==", "!=")})
    done = ounce("tune", "recorded", "-o", "tuned", cwd=tmp_path, status=2)
    assert "the stock build" in done.stderr


def test_a_policy_that_loses_is_not_the_start(program):
    write(program, {"app.c": PROGRAM.replace("mix(0)", "mix(input) * mix(input)")})
    arguments = ["app.c", "-o", "tuned", "--policy", "always", "--trials", 0]
    assert "Started from stock" in ounce("tune", *arguments, cwd=program).stdout
    assert "base stock" in (program / "tuned").read_text()


def test_a_callee_is_inlined_only_in_the_caller_that_gains(tmp_path):
    # Without its call, `busy` saves no registers. The others would each trade a jump for a copy.
    source = """
    volatile int port;
    static void poke(void) { port++, port ^= 5, port--; }
    void (*address)(void) = poke;
    int busy(int a, int b, int c, int d, int e, int f) {
      poke();
      return (port * a + port * b + port * c) ^ (port * d + port * e + port * f);
    }
    """ + "".join(f"void last{n}(void) {{ port = {n}, poke(); }}" for n in range(12))
    write(tmp_path, {"app.c": source})
    ((stock, tuned),) = tune("app.c", "-o", "tuned", "--trials", 4, cwd=tmp_path).values()
    lines = (tmp_path / "tuned").read_text().split("\n\n")[1].splitlines()
    assert tuned < stock and len(lines) == 1 and re.match("inline poke .*caller=busy", lines[0])
    check = ["tune", "app.c", "-o", "tuned", "--check"]
    assert "stale" not in ounce(*check, cwd=tmp_path).stdout
    write(tmp_path, {"app.c": source.replace("busy", "renamed")})
    assert f"is gone: {lines[0]}" in ounce(*check, cwd=tmp_path, status=1).stdout


def test_no_binary_grows_for_the_sake_of_another(tmp_path):
    # Inlining shrinks the image that keeps one small caller, and grows the one that keeps two.
    library = PROGRAM.split("int first")[0] + (
        "int small(void) { return mix(0); }\n"
        "int wide(void) { return mix(1) + 1; }\n"
        "int other(void) { return mix(1) * mix(0); }\n"
    )
    write(tmp_path, {"library.c": library, "force": "ounce-decisions 1\nbase stock\ninline mix\n"})
    link = f"{THUMB} library.o -Wl,--gc-sections"
    record(
        tmp_path,
        f"{THUMB} -w -c library.c; {link} -e small -o a; {link} -e wide -o b; "
        f"{link} -e other -u small -o c",
    )
    drivers = "--driver-code=change"
    forced = compare("recorded", "--decisions", "force", drivers, cwd=tmp_path)
    assert forced["ounce_bytes"] < forced["stock_bytes"]
    assert any(one["ounce_bytes"] > one["stock_bytes"] for one in forced["binaries"])
    reported = tune("recorded", "-o", "tuned", "--trials", 2, drivers, cwd=tmp_path)
    assert all(tuned <= stock for stock, tuned in reported.values())


@pytest.mark.parametrize(("placed", "is_outlined"), [("nothing", True), ("erase", False)])
def test_no_call_is_added_between_output_sections(tmp_path, placed, is_outlined):
    script = f"SECTIONS {{ .ram : {{ app.o(.text.{placed}) }} .text : {{ *(.text*) }} }}"
    write(tmp_path, {"app.c": POKE, "link.ld": script})
    record(tmp_path, f"{THUMB} -w -mno-outline -c app.c; {THUMB} -T link.ld app.o -o app")
    tune("recorded", "-o", "tuned", "--trials", 2, cwd=tmp_path)
    explained = ounce("explain", "recorded", "poke", "--decisions", "tuned", cwd=tmp_path).stdout
    assert re.search(r"from erase .*\n.*ounce: (\w+)", explained)[1] == (
        "keep" if is_outlined else "inline"
    )
    assert compare("recorded", "--decisions", "tuned", cwd=tmp_path)["hazards"] == []


def test_sections_that_the_script_leaves_unplaced_count_as_one(tmp_path):
    write(tmp_path, {"app.c": POKE, "link.ld": "SECTIONS { .text : { *(.text) } }"})
    record(tmp_path, f"{THUMB} -w -mno-outline -c app.c; {THUMB} -T link.ld app.o -o app")
    stock, tuned = tune("recorded", "-o", "tuned", "--trials", 2, cwd=tmp_path)["app"]
    assert tuned < stock


@pytest.mark.parametrize("lto", ["-flto", "-flto=thin"])
def test_lto_gives_the_reported_size(program, lto):
    build = [CLANG, "-Oz", lto, "-fuse-ld=lld", "app.c", "-o", "app"]
    ounce("record", "-o", "recorded", *build, cwd=program)
    stock, tuned = tune("recorded", "-o", "tuned", "--trials", 4, cwd=program)["app"]
    assert tuned < stock == size(program / "app")
    settings = ["--decisions", program / "tuned"]
    run(*build, *flags(*settings), *flags("--link", *settings), cwd=program)
    assert size(program / "app") == tuned
    run(program / "app")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_search_leaves_its_best_file(program, stop):
    scratch = program / "scratch"
    scratch.mkdir()
    command = ["ounce", "tune", "app.c", "-o", "tuned", "--policy", "stock"]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(
        command, cwd=program, env=environment, text=True, stderr=subprocess.PIPE
    ) as search:
        saved = next(filter(None, (int(line.split()[0]) for line in search.stderr)))
        search.send_signal(stop)
    report = compare("app.c", "--decisions", "tuned", "--always-inline", "keep", cwd=program)
    assert report["stock_bytes"] - report["ounce_bytes"] >= saved
    if stop == signal.SIGINT:
        assert search.returncode == 0 and not any(scratch.iterdir())


def test_another_file_is_never_overwritten(program):
    done = ounce("tune", "app.c", "-o", "app.c", cwd=program, status=2)
    assert "expected `ounce-decisions 1` or `ounce-decisions 2`" in done.stderr
    assert (program / "app.c").read_text() == PROGRAM
