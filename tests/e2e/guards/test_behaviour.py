"""What stock -Oz links and runs, ounce must link and run. Each source says what it leans on."""

import pytest
from support import CLANG, NEWEST, ROOT, attempt, plugin, run

SOURCES = ROOT / "tests/behaviour"
POLICIES = [[], ["--policy=always"], ["--policy=never"], ["--policy=random:1"]]
CORTEX_M0 = "--target=thumbv6m-none-eabi"
CORTEX_M4 = ["--target=thumbv7em-none-eabihf", "-mcpu=cortex-m4", "-ffreestanding"]


def objects(source, tmp_path, *flags, weigh=False):
    """Stock's object, and each different one that a policy gives, named after the policy."""
    loads = {"stock": []}
    for policy in POLICIES:
        settings = [*policy, "--always-inline=weigh"] if weigh else policy
        loads["".join(policy).strip("-") or "shipped"] = [
            f"-fpass-plugin={plugin(CLANG, *settings)}"
        ]
    found = {}
    for name, load in loads.items():
        output = tmp_path / f"{name}.o"
        run(CLANG, "-Oz", "-c", SOURCES / source, "-o", output, *flags, *load)
        found.setdefault(output.read_bytes(), output)
    return list(found.values())


def link(main, *others):
    run(CLANG, "-Oz", "-fuse-ld=lld", main, *others, "-o", main.with_suffix(""))
    return main.with_suffix("")


def test_the_function_that_seeds_the_canary_does_not_check_it(tmp_path):
    protected = ["-fstack-protector-strong", "-mstack-protector-guard=global"]
    for one in objects("canary.c", tmp_path, *protected):
        assert (
            run(link(one, SOURCES / "canary_host.c", "-fno-stack-protector")).stdout == "booted\n"
        ), one


def test_a_mask_becomes_no_branch_and_no_address(tmp_path):
    for one in objects("masked_copy.cpp", tmp_path):
        program = link(one, SOURCES / "masked_copy_host.c")
        assert run("valgrind", "--quiet", "--error-exitcode=1", program).stdout == "3\n", one


def test_a_fiber_that_moves_finds_the_new_threads_variable(tmp_path):
    for one in objects("fiber.c", tmp_path):
        assert run(link(one, SOURCES / "fiber_host.c", "-pthread")).stdout == "two records\n", one


def test_a_threaded_interpreter_keeps_its_sibling_calls(tmp_path):
    for one in objects("threaded.c", tmp_path):
        assert run("prlimit", f"--stack={8 << 20}", "--core=0", link(one)).stdout == "0\n", one


def test_the_reset_handler_leaves_the_fpu_alone_until_it_is_on(tmp_path):
    board = [SOURCES / "reset_board.c", "-T", SOURCES / "reset_board.ld", "-nostdlib", *CORTEX_M4]
    qemu = ["qemu-system-arm", "-M", "mps2-an386", "-nographic", "-nic", "none", "-semihosting"]
    for one in objects("reset.cpp", tmp_path, *CORTEX_M4):
        assert attempt(*qemu, "-kernel", link(one, *board), input="", timeout=60).returncode == 0, (
            one
        )


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        ("folded_float.c", [CORTEX_M0]),
        ("folded_division.c", [CORTEX_M0]),
        ("gnu_inline.cpp", []),
        *(
            ("folded_check.c", [target, f"-DCOMPLAINT={complaint}"])
            for target in (CORTEX_M0, "--target=x86_64-linux-gnu")
            for complaint in ('printf("bad pin %d", x)', "R[0] = missing[x]")
        ),
    ],
)
def test_what_stock_folds_away_needs_no_symbol(source, flags, tmp_path):
    assert run(f"llvm-nm-{NEWEST}", "-uAj", *objects(source, tmp_path, *flags)).stdout.split() == []


def test_weighing_keeps_a_system_call_in_place(tmp_path):
    for one in objects("vfork.c", tmp_path, weigh=True):
        assert run(link(one)).stdout == "parent\n", one


def test_weighing_makes_no_call_that_the_target_cannot(tmp_path):
    for one in objects("six_arguments.c", tmp_path, "--target=bpf", weigh=True):
        assert "six" not in run(f"llvm-nm-{NEWEST}", one).stdout.split(), one


def test_a_profile_of_stocks_build_still_matches(tmp_path):
    bitcode, raw, profile = (tmp_path / name for name in ("a.bc", "a.raw", "a.prof"))
    unoptimised = ["-Oz", "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes"]
    run(CLANG, *unoptimised, SOURCES / "profiled.cpp", "-o", bitcode)
    run(link(bitcode, "-fprofile-generate", "-lstdc++"), env={"LLVM_PROFILE_FILE": raw})
    run(f"llvm-profdata-{NEWEST}", "merge", raw, "-o", profile)
    # A function whose profile does not match draws a warning.
    assert objects(bitcode, tmp_path, f"-fprofile-use={profile}", "-Werror")


# In 870 a kept call hides an index from a later one. In 2364 a forced callee absorbs a conversion.
@pytest.mark.parametrize(("first", "count"), [(0, 36), (870, 1), (1137, 1), (2364, 1)])
def test_generated_freestanding_programs(first, count):
    seeds = [f"--first={first}", f"--count={count}"]
    result = attempt(ROOT / "scripts/differential", "--freestanding", *seeds)
    assert result.returncode == 0, result.stdout + result.stderr
