"""The example firmware boots when it is built with nothing but the default plugin."""

from support import CLANG, ROOT, run

FIRMWARE = ROOT / "examples/firmware"
QEMU = ["qemu-system-arm", "-M", "lm3s6965evb", "-nographic", "-semihosting", "-kernel"]


def boot(folder, flags):
    toolchain = ["--toolchain", FIRMWARE / "cortex-m3.cmake", "-G", "Ninja"]
    run("cmake", "-S", FIRMWARE, "-B", folder, *toolchain, f"-DOUNCE_FLAGS={flags}")
    run("cmake", "--build", folder)
    images = [folder / "bootloader.elf", folder / "logger.elf"]
    return [run(*QEMU, image, input="", timeout=60).stdout for image in images]


def test_both_images_print_what_stocks_do(tmp_path):
    bootloader, logger = boot(tmp_path, "")
    assert "valid=1" in bootloader and "temperature=" in logger
    assert boot(tmp_path, run("ounce", "flags", CLANG).stdout.strip()) == [bootloader, logger]
    assert "libounce" in (tmp_path / "build.ninja").read_text()
