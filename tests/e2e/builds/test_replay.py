"""`compare` rebuilds all the code that reaches a link, or says that it did not."""

import shutil

import pytest
from support import (
    ALWAYS,
    CLANG,
    NEWEST,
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

FILES = {
    "lib.c": PROGRAM.replace("main", "unused") + "int third(int x) { return mix(x) + mix(-x); }",
    "main.c": "int first(void), vendor(void); int main(void) { return first() + vendor(); }",
    "vendor.s": '.globl vendor\nvendor: .zero 16\n.section .note.GNU-stack,"",%progbits\n',
}
CC = f"{CLANG} -Oz"
LIB = f"{CC} -c lib.c"
LINK = f"{CC} -fuse-ld=lld main.c -o app"
BOTH = "lib.o vendor.o"


@pytest.fixture(scope="module")
def sizes(tmp_path_factory):
    """Of the program with stock -Oz and with ounce."""
    folder = tmp_path_factory.mktemp("plain")
    write(folder, FILES)
    found = []
    for more in [[], flags(*ALWAYS)]:
        run(*LINK.split(), *more, "lib.c", "vendor.s", cwd=folder)
        found.append(size(folder / "app"))
    assert found[0] != found[1]
    return found


@pytest.fixture
def tree(tmp_path):
    write(tmp_path, FILES)
    run(CLANG, "-c", "vendor.s", cwd=tmp_path)
    return tmp_path


def measured(project, cwd):
    before = snapshot(cwd)
    report = compare(project, *ALWAYS, "--max-bytes=1M", cwd=cwd)
    assert snapshot(cwd) == before
    assert [binary["name"] for binary in report["binaries"]] == ["app"]
    return [report["stock_bytes"], report["ounce_bytes"]]


WAYS = {
    "ar -M": f"{LIB}; printf 'create b.a\\naddmod vendor.o\\naddmod lib.o\\nsave\\n' | ar -M; "
    f"rm {BOTH}; {LINK} b.a",
    "ar x": f"{LIB}; llvm-ar-{NEWEST} --format gnu rc a.a {BOTH}; mkdir x; (cd x; ar x ../a.a); "
    f"ar rc b.a x/lib.o x/vendor.o; rm -r x; {LINK} b.a",
    "added to": f"{LIB}; ar rc a.a lib.o vendor.o; rm {BOTH}; cp a.a b.a; {CC} -c main.c; "
    f"ar r b.a main.o; {CC} -fuse-ld=lld main.o b.a -o app",
    "renamed": f"{CC} -c lib.c --output=t.o; mv t.o a.o; {CC} -c main.c -o t.o; cp t.o b.o; "
    f"{CC} -fuse-ld=lld b.o a.o vendor.o --output=app; rm a.o b.o",
    "response file": f"{LIB}; echo {BOTH} > objects; {LINK} -Wl,-O1,@objects; rm objects",
    "INPUT": f'{LIB}; echo "INPUT($PWD/lib.o vendor.o)" > in.ld; {LINK} in.ld; rm in.ld',
    "assembled": f"{CC} -S lib.c; {CLANG} -c lib.s; rm lib.s; {LINK} {BOTH}",
    "generated": "mkdir g; cp lib.c g/made.h; echo '#include <made.h>' > made.c; "
    f"{CC} -I$PWD/g -c $PWD/made.c -o lib.o; rm -r g made.c; {LINK} {BOTH}",
    "probes": f"echo no > bad.c; {CC} bad.c -o bad || true; {CC} -c -x c /dev/null -o /dev/null; "
    f"echo 'int main() {{}}' > ok.c; {CC} ok.c -o ok; rm ok ok.c; {LIB}; {LINK} {BOTH}",
    "signals": "bash -c 'trap \"touch got\" RTMIN; kill -RTMIN $$'; test -e got; "
    "sh -c 'kill -STOP $$; rm got' & "
    "sleep 0.2; test -e got; while kill -CONT $! && test -e got; do :; done; "
    f"bash -c 'kill -RTMAX $$' || true; {LIB}; {LINK} {BOTH}",
}


@pytest.mark.parametrize("way", WAYS)
def test_a_recorded_build_is_followed(tree, sizes, way):
    record(tree, WAYS[way])
    assert measured("recorded", tree) == sizes


def test_a_ninja_build_with_a_launcher_a_copy_and_quoted_response_files(tree, sizes):
    rules = f"""
rule cc
  command = ./clang-scan-deps -format=p1689 -- {CLANG} -c $in -o $out > /dev/null && $
    ./timed --log x -- {CC} -c $in -o $out
rule copy
  command = cp $in $out
rule ar
  command = ar rcs $out @"$out.rsp"
  rspfile = $out.rsp
  rspfile_content = $in
rule link
  command = ./timed --log x -- {CC} -fuse-ld=lld -o $out -Wl,@"$out.rsp"
  rspfile = $out.rsp
  rspfile_content = $in --no-undefined
"""
    edges = "include rules\nbuild app: link main.o a.a\nbuild a.a: ar b.o vendor.o\n"
    edges += "build b.o: copy lib.o\nbuild lib.o: cc lib.c\nbuild main.o: cc main.c\n"
    write(tree, {"rules": rules, "build.ninja": edges, "timed": '#!/bin/sh\nshift 3; exec "$@"'})
    (tree / "timed").chmod(0o755)
    (tree / "clang-scan-deps").symlink_to(shutil.which("true"))
    run("ninja", cwd=tree)
    assert measured(".", tree) == sizes


def test_a_module_is_compiled_from_its_module_map(tmp_path):
    source = "export module m;\n" + PROGRAM.replace("int main", "export int all")
    maps = {
        "m.o.modmap": "-x c++-module\n-fmodule-output=m.pcm",
        "a.o.modmap": "-fmodule-file=m=m.pcm",
    }
    write(tmp_path, maps | {"m.ixx": source, "a.cpp": "import m; int main() { return all(); }"})
    rule = f"rule cc\n command = {CC} -std=c++20 @$out.modmap -o $out -c $in\n"
    rule += f"rule link\n command = {CLANG} $in -o $out\n"
    edges = "build m.o: cc m.ixx\nbuild a.o: cc a.cpp | m.o\nbuild app: link a.o m.o\n"
    write(tmp_path, {"build.ninja": rule + edges})
    run("ninja", cwd=tmp_path)
    stock, with_ounce = measured(".", tmp_path)
    assert stock == size(tmp_path / "app") != with_ounce


@pytest.mark.parametrize("use", ["-include-pch all.h.pch", "-include all.h"])
def test_oz_goes_without_a_precompiled_header(program, use):
    write(program, {"all.h": "#define ALL 1\n", "app.c": PROGRAM + "int all = ALL;"})
    record(program, f"{CLANG} -c all.h -o all.h.pch; {CLANG} {use} app.c -o app")
    report = compare("recorded", "--oz", *ALWAYS, cwd=program)
    assert report["stock_bytes"] < report["as_built_bytes"] == size(program / "app")


HIDDEN = {
    "objcopy": ("", f"{LIB}; objcopy -W first lib.o b.o; ar rc b.a b.o; {LINK} b.a vendor.o"),
    "bitcode": ("", f"{LIB} -emit-llvm; {LINK} lib.bc vendor.o"),
    "partial": (LIB, f"{CC} main.c {BOTH} -o app"),
    "rewritten": ("", f"{CC} -S lib.c -o - | sed s/unused/spare/g > b.s; {LINK} b.s vendor.o"),
}


@pytest.mark.parametrize("way", HIDDEN)
def test_code_that_is_not_rebuilt_is_named_and_no_gate_passes(tree, way):
    run("sh", "-c", HIDDEN[way][0], cwd=tree)
    record(tree, HIDDEN[way][1])
    done = ounce("compare", "recorded", *ALWAYS, "--fail-if-larger", cwd=tree, status=2)
    assert "not rebuilt: lib.c in" in done.stdout and "no result" in done.stderr


def test_code_that_is_not_rebuilt_is_neither_tuned_nor_checked(tree):
    record(tree, HIDDEN["objcopy"][1])
    arguments = ["tune", "recorded", "-o", "tuned"]
    assert "b.a" in ounce(*arguments, "--trials=1", cwd=tree, status=2).stderr
    assert not (tree / "tuned").exists()
    write(tree, {"tuned": "ounce-decisions 2\nbase stock\n"})
    assert "not rebuilt" in ounce(*arguments, "--check", cwd=tree, status=2).stderr


def test_a_library_from_a_folder_that_was_not_recorded_fails_the_gates(tree):
    write(
        tree,
        {
            "library/Makefile": "",
            "library/src/lib.c": FILES["lib.c"],
            "app/main.c": FILES["main.c"],
        },
    )
    run("sh", "-c", f"{CC} -c src/lib.c; ar rc libx.a lib.o ../vendor.o", cwd=tree / "library")
    record(tree / "app", f"{LINK} -L../library -lx")
    done = ounce("compare", "recorded", *ALWAYS, "--max-bytes=1M", cwd=tree / "app", status=2)
    assert "libx.a" in done.stderr


def test_a_library_that_ounce_would_not_change_passes_the_gates(tree):
    run("gcc", "-Os", "-c", "lib.c", cwd=tree)
    record(tree, f"{LINK} {BOTH}")
    report = compare("recorded", *ALWAYS, "--fail-if-larger", cwd=tree)
    assert report["not_rebuilt"] == [] and "as found" in report["notes"][0]


@pytest.mark.parametrize("compiler", [CLANG, "./wrapper"])
def test_no_option_writes_in_the_users_tree(program, compiler):
    compile_ = f"""{compiler} -Oz -g -gsplit-dwarf -flto=thin -fmodules -Werror -c app.c -o app.o
        -fmodules-cache-path=cache -Xclang -dependency-file -Xclang deps -Xclang -MT -Xclang app.o
        -Xclang -stats-file={program}/a.stats -serialize-diagnostics a.dia
        -Xclang -opt-record-file -Xclang out/a.yaml"""
    link = f"""{compiler} -Oz -g -gsplit-dwarf -flto=thin -fuse-ld=lld app.o -o app -Wl,@link.rsp
        -Wl,-rpath,{program}/none,-rpath,@loader_path
        -Wl,--plugin-opt=stats-file=link.stats -Wl,--plugin-opt=opt-remarks-filename=out/l.yaml"""
    commands = " && ".join(" ".join(command.split()) for command in [compile_, link])
    write(program, {"app.c": "#include <stddef.h>\n" + PROGRAM, "link.rsp": "-Map=app.map"})
    write(program, {"build.ninja": f"rule all\n command = {commands}\nbuild app: all app.c\n"})
    write(program, {"wrapper": f'#!/bin/sh\nexec {CLANG} "$@"', "out/.keep": ""})
    (program / "wrapper").chmod(0o755)
    run("ninja", cwd=program)
    assert measured(".", program)[0] == size(program / "app")
