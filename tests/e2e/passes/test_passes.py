"""Pass choices in every host, and the way from labels to a model of one's own."""

import csv
import json
import re

import pytest
from support import CLANG, NEWEST, ROOT, attempt, compile_object, on_each_host, plugin, run, write

RULERS = "void draw(int, int, int, int);\n" + "".join(
    f"void ruler{n}(int from, int to) {{\n"
    f"  for (int i = from; i != to; i++) draw(i * 8 + {n}, i * 4 + 1, i * 2, i * 16);\n}}\n"
    for n in range(6)
)
MAIN = """
int printf(const char *, ...);
void ruler0(int, int), ruler1(int, int);
__attribute__((noinline)) void draw(int a, int b, int c, int d) { printf("%d\\n", a + b * c - d); }
void (*volatile rulers[])(int, int) = {ruler0, ruler1};
int main(int count, char **words) { rulers[0](count, 4), rulers[1](count, 3); }
"""


def text_bytes(path):
    return int(run(f"llvm-size-{NEWEST}", path).stdout.split()[6])


@pytest.fixture
def rulers(tmp_path):
    (tmp_path / "rulers.c").write_text(RULERS)
    return tmp_path / "rulers.c"


@on_each_host
@pytest.mark.parametrize("lto", ["full", "thin"])
def test_measuring_works_inside_a_link(lto, major, rulers, tmp_path):
    (tmp_path / "main.c").write_text(MAIN)
    program = tmp_path / "program"

    def build(passes, threads=1):
        load = f"-Wl,--load-pass-plugin={plugin(f'ld.lld-{major}', '--passes', passes)}"
        link = [f"-flto={lto}", "-fuse-ld=lld", load, f"-Wl,--threads={threads}"]
        run(f"clang-{major}", "-Oz", *link, rulers, tmp_path / "main.c", "-o", program)
        return text_bytes(program), run(program).stdout, program.read_bytes()

    stock, measured = build("stock"), build("measure")
    assert measured[0] < stock[0] and measured[1] == stock[1]
    assert build("measure", threads=4) == measured


def test_rusts_prebuilt_library_gets_choices_only_at_z(tmp_path, monkeypatch):
    monkeypatch.setenv("RUSTC_BOOTSTRAP", "1")
    source, program = tmp_path / "main.rs", tmp_path / "main"
    source.write_text('fn main() { println!("{:?}", std::env::args().count()); }')

    def size(level, passes):
        flags = [f"-Copt-level={level}", "-Clto=fat", "-Cpanic=abort"]
        load = f"-Zllvm-plugins={plugin('rustc', '--passes', passes)}"
        run("rustc", *flags, load, source, "-o", program)
        assert run(program).stdout == "1\n"
        return text_bytes(program)

    # The program's own code is a few hundred bytes.
    assert size("z", "predict") < size("z", "stock") - 5000
    assert size("1", "predict") == size("1", "stock")


def test_a_crate_with_the_name_of_one_of_stds_keeps_its_passes(tmp_path, monkeypatch):
    monkeypatch.setenv("RUSTC_BOOTSTRAP", "1")
    body = "all.iter().map(|x| x / 10).sum()"
    library = f"#[inline(never)] pub fn tenths(all: &[usize]) -> usize {{ {body} }}"
    program = 'fn main() { println!("{}", gimli::tenths(&[std::env::args().count(); 9])); }'
    write(tmp_path, {"gimli.rs": library, "main.rs": program})
    run("rustc", "-Copt-level=3", "--crate-type=rlib", "gimli.rs", cwd=tmp_path)

    def sizes(passes):
        load = f"-Zllvm-plugins={plugin('rustc', '--passes', passes)}"
        flags = ["-Copt-level=z", "-Clto=fat", "--extern=gimli=libgimli.rlib"]
        run("rustc", *flags, load, "main.rs", cwd=tmp_path)
        listing = run(f"llvm-nm-{NEWEST}", "--print-size", tmp_path / "main").stdout
        found = re.findall(r" (\w+) t (\S*5gimli\S*)", listing)
        own = [int(size, 16) for size, name in found if "tenths" in name]
        return own, sum(int(size, 16) for size, _ in found)

    (stock_own, stock_all), (own, everything) = sizes("stock"), sizes("predict")
    assert own and own == stock_own and everything < stock_all


def test_no_remark_claims_a_choice_in_a_link_that_splits_the_module(rulers, tmp_path):
    write(tmp_path, {"main.c": MAIN})

    def remarks(partitions):
        load = f"-Wl,--load-pass-plugin={plugin(f'ld.lld-{NEWEST}')},-mllvm,-pass-remarks=ounce"
        link = ["-flto", "-fuse-ld=lld", load, f"-Wl,--lto-partitions={partitions}"]
        done = run(CLANG, "-Oz", *link, rulers, "main.c", cwd=tmp_path)
        return done.stdout + done.stderr

    assert "skip-lsr" in remarks(1) and "skip-lsr" not in remarks(2)


def test_the_exported_pass_model_gives_release_modes_object(rulers, tmp_path):
    run("ounce", "model", "export", "passes", "-o", tmp_path / "passes.onnx")
    output = tmp_path / "a.o"
    release = compile_object(rulers, output)
    assert release != compile_object(rulers, output, "-ounce-passes=stock")
    assert release == compile_object(
        rulers, output, f"-ounce-pass-model={tmp_path / 'passes.onnx'}"
    )

    run("ounce", "model", "export", "size", "-o", tmp_path / "size.onnx")
    result = attempt("ounce", "plugin", CLANG, "--pass-model", tmp_path / "size.onnx")
    assert (
        result.returncode == 2 and "size.onnx" in result.stderr and "export passes" in result.stderr
    )


def test_labels_are_real_savings_and_a_model_learns_them(rulers, tmp_path):
    labels, model, output = tmp_path / "labels", tmp_path / "own.onnx", tmp_path / "a.o"
    run("ounce", "collect", rulers, "-o", labels, "--labels=passes")
    with (labels / "passes.csv").open() as file:
        saved = sum(int(row["skip-lsr"]) for row in csv.DictReader(file)) / 100

    def size(*options):
        compile_object(rulers, output, "-ounce-policy=stock", *options)
        return text_bytes(output)

    # An object pads its unwind table.
    assert saved > 50 and abs(size() - size("-disable-lsr") - saved) <= 8
    run("ounce-train", "passes", labels, "-o", model)
    assert size(f"-ounce-pass-model={model}") <= size("-disable-lsr")

    rulers.write_text(RULERS.replace("i * 8 + 5", "i * 9"))
    run("ounce", "collect", rulers, "-o", labels, "--trials=0")
    assert len(json.loads((labels / "passes.json").read_text())["functions"]) == 5


def test_explain_names_the_choices_and_who_made_them(rulers):
    text = run("ounce", "explain", rulers, "ruler2", "--passes=measure").stdout
    assert re.search(r"passes: \S*skip-lsr\S*; decided by measurement", text)
    assert "skip-lsr: Strength reduction" in text


def test_the_manual_has_every_choice(tmp_path):
    (tmp_path / "typo").write_text("ounce-decisions 2\npasses f none\n")
    error = attempt("ounce", "plugin", CLANG, "--decisions", tmp_path / "typo").stderr
    choices, page = re.search(r"some of (\S+),", error)[1], (ROOT / "docs/passes.md").read_text()
    assert [name for name in choices.split(",") if f"`{name}`" not in page] == []
