"""Every way to name a project, and what happens to one that cannot be used."""

import json
import shlex
from pathlib import Path

import pytest
from support import (
    ALWAYS,
    CLANG,
    PROGRAM,
    compare,
    flags,
    ounce,
    record,
    run,
    size,
    snapshot,
    write,
)

FLAGS = ["-Oz", "-ffunction-sections", "-fdata-sections"]


def sizes(*words, **options):
    report = compare(*ALWAYS, *words, **options)
    return report["stock_bytes"], report["ounce_bytes"]


def test_every_form_without_a_link_gives_the_same_sizes(program):
    expected = sizes("app.c", cwd=program)
    assert expected[1] != expected[0]

    folder, source = program / "mon café", "src/my app.c"
    write(folder, {source: PROGRAM, "flags.rsp": "\ufeff" + "\r\n".join(FLAGS) + "\r\n"})
    words = ["ccache", CLANG, "@flags.rsp", "-MD", "-o", "out/app.o", "-c", source]
    entry = {"directory": str(folder), "file": source}
    entries = [entry | {"command": shlex.join(words)}, entry | {"arguments": words}]
    write(folder, {"compile_commands.json": "\ufeff" + json.dumps(entries, indent=1)})
    before = snapshot(folder)
    assert sizes(folder) == expected
    assert snapshot(folder) == before

    unoptimised = [*FLAGS, "-emit-llvm", "-Xclang", "-disable-llvm-passes", "app.c"]
    run(CLANG, "-S", *unoptimised, cwd=program)
    run(CLANG, "-c", *unoptimised, cwd=program)
    assert sizes("app.ll", cwd=program) == expected

    cc1 = shlex.split(
        run(CLANG, "-###", "-c", *FLAGS, "app.c", cwd=program).stderr.splitlines()[-1]
    )
    description = json.dumps({"modules": ["app"], "has_thinlto": False})
    write(program, {"app.cmd": "\0".join(cc1[1:-1]) + "\0", "corpus_description.json": description})
    assert sizes(program) == expected
    assert not (program / "app.o").exists()


def test_a_shared_library_and_its_user_are_reported_one_by_one(program):
    write(program, {"user.c": "int first(void); int main(void) { return first(); }"})
    record(
        program,
        f"{CLANG} -Oz -fPIC -shared -Dmain=unused app.c -o libapp.so; "
        f"{CLANG} -Oz user.c -L{program} -lapp -Wl,-rpath,{program},-Map,user.map -s -o user; "
        "gcc app.c -o host-tool",
    )
    before = snapshot(program)
    binaries = compare("recorded", *ALWAYS, cwd=program)["binaries"]
    assert snapshot(program) == before
    found = {binary["name"]: binary["stock_bytes"] for binary in binaries}
    assert found == {name: size(program / name) for name in ["libapp.so", "user"]}
    error = ounce("compare", "recorded", "--binary", "nope", cwd=program, status=2).stderr
    assert "libapp.so, user" in error


def test_an_unbuilt_cmake_tree_with_a_precompiled_header(program):
    top = """
    cmake_minimum_required(VERSION 3.21)
    project(app C)
    add_compile_options(-Oz [[-DTEXT="#1 $x"]])
    add_subdirectory(sub)
    add_executable(broken EXCLUDE_FROM_ALL broken.c)
    """
    sub = """
    set(CMAKE_C_ARCHIVE_CREATE "<CMAKE_AR> qcT <TARGET> <OBJECTS>")
    add_library(thin STATIC ../app.c)
    add_executable(app text.c)
    target_link_libraries(app thin)
    target_precompile_headers(app PRIVATE <stdio.h>)
    """
    text = "int show(void) { return puts(TEXT); }"
    write(program, {"CMakeLists.txt": top, "sub/CMakeLists.txt": sub, "sub/text.c": text})
    write(program, {"broken.c": "#error"})
    run("cmake", "-B", "build", "-G", "Unix Makefiles", f"-DCMAKE_C_COMPILER={CLANG}", cwd=program)
    unbuilt = sizes(program / "build")
    run("make", cwd=program / "build")
    assert unbuilt == sizes(program / "build")
    assert unbuilt[0] == size(program / "build/sub/app")


def test_an_overflowing_image_is_measured(program):
    script = "INCLUDE memory.ld\nSECTIONS { .text : { *(.text*) } > ROM .bss : { *(.bss*) } > RAM"
    memory = "MEMORY { ROM (rx) : ORIGIN = 0, LENGTH = 32\n RAM : ORIGIN = 4K, LENGTH = 1K }"
    write(program, {"link.ld": script + " /DISCARD/ : { *(.ARM*) } }", "memory.ld": memory})
    link = f"{CLANG} --target=thumbv7m-none-eabi -Oz -nostdlib -fuse-ld=lld -T link.ld app.c -o app"
    assert "recorded in" in record(program, link, status=2).stderr
    report = compare("recorded", *ALWAYS, cwd=program)
    [image] = report["binaries"]
    assert image["stock_overflows"] == [{"region": "ROM", "bytes": image["stock_bytes"] - 32}]
    assert image["ounce_overflows"] == [{"region": "ROM", "bytes": image["ounce_bytes"] - 32}]
    used = {"stock_bytes": image["stock_bytes"], "ounce_bytes": image["ounce_bytes"]}
    assert image["regions"][0] == {"name": "ROM", "capacity": 32} | used
    assert f"stock overflows by {image['stock_bytes'] - 32} bytes" in report["notes"][-1]


def test_a_binary_that_is_out_of_date_is_pointed_out(program):
    record(program, f"{CLANG} -Oz app.c -o app")
    write(program, {"app.c": PROGRAM + "int third(void) { return input * 9; }"})
    assert "differs from" in ounce("compare", "recorded", *ALWAYS, cwd=program).stdout


def test_os_is_refused_and_oz_shows_three_figures(program):
    record(program, f"{CLANG} -Oz -Os app.c -o app && {CLANG} -Oz app.c -o ../{program.name}.oz")
    arguments = ["recorded", "--binary", "app", *ALWAYS]
    assert "--oz" in ounce("compare", *arguments, cwd=program, status=2).stderr
    report = compare(*arguments, "--oz", cwd=program)
    assert report["as_built_bytes"] == size(program / "app")
    assert report["stock_bytes"] == size(program.with_suffix(".oz")) > report["ounce_bytes"]


def database(*words):
    return json.dumps([{"directory": ".", "file": "app.c", "arguments": [*words, "-c", "app.c"]}])


@pytest.mark.parametrize(
    ("name", "text", "remedy"),
    [
        ("compile_commands.json", database("gcc", "-Os"), f"install {CLANG}"),
        ("compile_commands.json", database(CLANG, "-include", "made.h"), "run the build once"),
        ("compile_commands.json", database(CLANG, "@gone.rsp"), "gone.rsp"),
        ("compile_commands.json", database(CLANG).replace("app", "b", 1), "does not name"),
        ("compile_commands.json", "[{", "compile_commands.json"),
        ("compile_commands.json", "[]", "compiles no C"),
        ("ounce-build.json", '{"version": 2, "invocations": []}', "version 2"),
        ("Makefile", "", "ounce record"),
        ("CMakeLists.txt", "", "build folder"),
    ],
    ids=[
        "gcc",
        "header",
        "response",
        "other",
        "truncated",
        "empty",
        "newer",
        "makefile",
        "sources",
    ],
)
def test_an_unusable_project_gets_a_remedy(program, name, text, remedy):
    write(program, {name: text})
    assert remedy in ounce("compare", program, status=2).stderr


def test_recording_a_finished_build_keeps_the_earlier_recording(program):
    write(program, {"recorded/ounce-build.json": "earlier"})
    assert "make clean" in record(program, "true", status=2).stderr
    assert (program / "recorded/ounce-build.json").read_text() == "earlier"


@pytest.mark.parametrize("options", [["-flto"], ["--target=wasm32-wasi"]])
def test_labels_are_collected_from_bitcode(program, options):
    unoptimised = ["-emit-llvm", "-Xclang", "-disable-llvm-passes"]
    run(CLANG, "-Oz", *options, *unoptimised, "-c", "app.c", "-o", "app.bc", cwd=program)
    entry = {
        "directory": ".",
        "file": "app.bc",
        "arguments": [CLANG, "-Oz", *options, "-c", "app.bc"],
    }
    write(program, {"compile_commands.json": json.dumps([entry])})
    ounce("collect", ".", "-o", "labels", "--policy", "stock", cwd=program)
    assert "mix" in (program / "labels/labels.csv").read_text()


def test_a_multi_config_folder_is_measured_in_the_configuration_that_is_built(
    program: Path,
) -> None:
    lists = "cmake_minimum_required(VERSION 3.20)\nproject(app C)\nadd_executable(app app.c)\n"
    write(program, {"CMakeLists.txt": lists})
    options = [f"-DCMAKE_C_COMPILER={CLANG}", "-DCMAKE_C_FLAGS_RELEASE=-Oz"]
    run("cmake", "-GNinja Multi-Config", "-Bbuild", *options, cwd=program)
    assert "build-Release.ninja" in ounce("compare", "build", cwd=program, status=2).stderr
    run("cmake", "--build", "build", "--config", "Release", cwd=program)
    stock = size(program / "build/Release/app")
    assert compare("build", cwd=program)["stock_bytes"] == stock
    run("cmake", "--build", "build", "--config", "Debug", cwd=program)
    assert "more than one" in ounce("compare", "build", cwd=program, status=2).stderr
    assert compare("build/build-Release.ninja", cwd=program)["stock_bytes"] == stock


@pytest.mark.parametrize("has_own_flags", [False, True])
def test_a_recording_keeps_clangs_edits_to_its_arguments(
    program: Path, has_own_flags: bool
) -> None:
    run(CLANG, "-Oz", "app.c", "-o", "stock", cwd=program)
    added = flags("--policy=always") if has_own_flags else []
    edits = " ".join(["Oz", *(f"+{flag}" for flag in added)])
    record(program, f"CCC_OVERRIDE_OPTIONS='{edits}' {CLANG} -O2 app.c -o app")
    report = compare("recorded", "--policy=always", cwd=program)
    assert report["ounce_bytes"] < report["stock_bytes"] == size(program / "stock")


def test_a_build_may_run_a_tool_that_has_addresssanitizer(program: Path) -> None:
    write(program, {"tool.c": "int main(void) {}"})
    run(CLANG, "-fsanitize=address", "tool.c", "-o", "tool", cwd=program)
    record(program, f"./tool; ASAN_OPTIONS=detect_leaks=1 ./tool; {CLANG} -Oz app.c -o app")
    assert (program / "app").exists()
