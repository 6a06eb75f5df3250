"""Each example is tuned, rebuilt by its own build system to the reported size, and run."""

import shlex
import shutil

from support import NEWEST, compare, example, flags, ounce, run, size, snapshot, tune

QEMU = ["qemu-system-arm", "-M", "lm3s6965evb", "-nographic", "-semihosting", "-kernel"]


def build_firmware(folder, *options):
    run("cmake", "-B", "build", "--toolchain", "cortex-m3.cmake", *options, cwd=folder)
    run("cmake", "--build", "build", cwd=folder)
    return {name: folder / "build" / name for name in ["bootloader.elf", "logger.elf"]}


def test_firmware_with_two_images(tmp_path):
    folder, decisions = example("firmware", tmp_path / "mon café"), tmp_path / "firmware.decisions"
    images = build_firmware(folder, "-G", "Ninja")
    outputs = {name: run(*QEMU, image).stdout for name, image in images.items()}
    assert "valid=1" in outputs["bootloader.elf"] and "temperature=" in outputs["logger.elf"]

    before = snapshot(folder)
    reported = tune(folder / "build", "-o", decisions, "--trials", 2)
    assert snapshot(folder) == before
    assert {name: size(image) for name, image in images.items()} == {
        name: stock for name, (stock, _) in reported.items()
    }
    assert all(tuned <= stock for stock, tuned in reported.values())
    assert any(tuned < stock for stock, tuned in reported.values())

    # The file must hold in another checkout.
    moved = example("firmware", tmp_path / "moved")
    shutil.rmtree(folder)
    option = "-DOUNCE_FLAGS=" + shlex.join(flags("--decisions", decisions))
    for name, image in build_firmware(moved, "-G", "Unix Makefiles", option).items():
        assert size(image) == reported[name][1]
        assert run(*QEMU, image).stdout == outputs[name]

    before = snapshot(moved)
    report = compare(moved / "build", "--decisions", decisions, "--binary", "logger")
    assert snapshot(moved) == before
    [logger] = report["binaries"]
    assert (logger["stock_bytes"], logger["ounce_bytes"]) == reported["logger.elf"]
    assert "already has ounce's flags" in report["notes"][0]


def test_plain_makefile(tmp_path):
    folder = example("makefile", tmp_path)
    ounce("record", "-o", "recorded", "--", "make", "-j2", cwd=folder)
    reported = tune("recorded", "-o", "tuned", "--trials", 6, cwd=folder)
    stock, tuned = reported["calculator"]
    assert tuned < stock == size(folder / "calculator")

    run("make", "clean", cwd=folder)
    compiler = shlex.join([f"clang++-{NEWEST}", *flags("--decisions", "tuned", cwd=folder)])
    run("make", f"CXX={compiler}", cwd=folder)
    assert size(folder / "calculator") == tuned
    assert run(folder / "calculator", "2 * (3 + 4) - 1").stdout == "13\n"


def test_cargo_package(tmp_path):
    folder, decisions = example("cargo", tmp_path), tmp_path / "words.decisions"
    binary = folder / "target/release/words"
    run("cargo", "build", "--release", cwd=folder)
    before = snapshot(folder)
    stock, tuned = tune(folder, "-o", decisions, "--trials", 6)["words"]
    assert snapshot(folder) == before
    assert tuned < stock == size(binary)

    ounce("cargo", "--decisions", decisions, "build", "--release", cwd=folder)
    assert size(binary) == tuned
    assert run(binary, "to", "be", "To").stdout == "2 to\n1 be\n6 letters\n"


def test_wasm_program(tmp_path):
    folder = example("wasm", tmp_path)

    def stripped_size():
        run("meson", "compile", "-C", "build", cwd=folder)
        strip = [f"llvm-objcopy-{NEWEST}", "--strip-all", "--remove-section=target_features"]
        run(*strip, "build/life.wasm", "stripped.wasm", cwd=folder)
        return (folder / "stripped.wasm").stat().st_size

    run("meson", "setup", "build", "--cross-file", "wasi.ini", cwd=folder)
    stock, tuned = tune("build", "-o", "tuned", "--trials", 4, cwd=folder)["life.wasm"]
    assert tuned < stock == stripped_size()
    picture = run("node", "run.mjs", "stripped.wasm", cwd=folder).stdout

    option = "-Dc_args=" + shlex.join(flags("--decisions", "tuned", cwd=folder))
    run("meson", "configure", "build", option, cwd=folder)
    assert stripped_size() == tuned
    assert run("node", "run.mjs", "stripped.wasm", cwd=folder).stdout == picture
    assert picture.count("#") == 5
    assert (
        "wasm-opt"
        in ounce("tune", "build", "-o", "tuned", "--policy=stock", "--check", cwd=folder).stdout
    )
