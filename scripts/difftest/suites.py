"""Runs the test suites of real libraries."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from common import crate_folder

from . import SKIPPED
from .execution import TARGETS, Build, settings_for
from .tools import Toolchain


@dataclass(frozen=True)
class Suite:
    """A library's own tests, from the crate that vendors it."""

    crate: str
    root: str
    files: Sequence[str]
    flags: str
    arguments: Sequence[str] = ()
    config: str = ""
    targets: Sequence[str] = tuple(TARGETS)


ONIGURUMA = "regcomp regenc regerror regexec regparse regsyntax regversion st ascii utf8 unicode"
SUITES = {
    "oniguruma": Suite(
        "onig_sys@69.9.3",
        "oniguruma/src",
        ["../test/test_utf8.c", "unicode_*_key.c", *(f"{name}.c" for name in ONIGURUMA.split())],
        "-I. -DHAVE_ALLOCA_H -DHAVE_STDINT_H -DHAVE_INTTYPES_H",
        config="#define SIZEOF_INT 4\n#define SIZEOF_LONG __SIZEOF_LONG__\n"
        "#define SIZEOF_VOIDP __SIZEOF_POINTER__\n",
    ),
    "nghttp2": Suite(
        "libnghttp2-sys@0.1.13+1.68.1",
        "nghttp2",
        [
            "lib/*.c",
            "tests/main.c",
            "tests/nghttp2_*.c",
            "tests/malloc_wrapper.c",
            "tests/munit/munit.c",
        ],
        "-Ilib -Ilib/includes -Itests/munit -DHAVE_ARPA_INET_H -DMUNIT_DISABLE_TIMING",
        ["--seed", "1", "--no-fork"],
        '#define NGHTTP2_VERSION "1"\n#define NGHTTP2_VERSION_NUM 1\n',
        # Its test framework needs POSIX.
        ["native", "aarch64"],
    ),
}
GENERATED_HEADERS = ["config.h", "nghttp2/nghttp2ver.h"]


def check(toolchain: Toolchain, name: str, target: str) -> list[str]:
    suite = SUITES[name]
    folder = crate_folder(suite.crate) / suite.root
    sources = [str(path) for glob in suite.files for path in sorted(folder.glob(glob))]
    with tempfile.TemporaryDirectory() as scratch:
        for header in (Path(scratch) / header for header in GENERATED_HEADERS):
            header.parent.mkdir(exist_ok=True)
            header.write_text(suite.config)
        flags = [*suite.flags.split(), f"-I{scratch}"]
        settings = settings_for(0, weigh=True)
        build = Build(toolchain, folder, sources, flags, target, settings, {name: suite.arguments})
        results = build.check(Path(scratch))
    return [f"{name} ({target}) fails as stock"] if results == [SKIPPED] else results
