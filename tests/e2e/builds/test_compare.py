"""What `compare` and `explain` tell the user."""

import html

from support import ALWAYS, CLANG, OLDEST, compare, ounce, record, write

TEMPLATES = """
volatile int input;
void fill(volatile char *);
template <typename T> struct Box {
  T value;
  bool operator<(const Box &other) const {
    volatile char scratch[24];
    fill(scratch);
    for (int i = 0; i < input; i++) scratch[i] = value * input + other.value / (i + 3);
    return scratch[input] < input;
  }
};
int once(const Box<int> &a) { return a < a; }
int twice(const Box<int> &a, const Box<int> &b) { return (a < b) + (b < a); }
"""

UNGUARDED = "static int next(int x) { return x + 1; } int twice(int x) { return next(next(x)); }"

FORCED = """
volatile int input;
static inline __attribute__((always_inline)) int scramble(int x) {
  for (int i = 0; i < input; i++) x = (x ^ input) * 31 + (x >> 7) / (input | 1);
  return x;
}
int all(int x) { return scramble(x) + scramble(x + 1) + scramble(x + 2) + scramble(x + 3); }
"""


def test_growth_is_reported_and_fails_the_gates(tmp_path):
    write(tmp_path, {"box.cpp": TEMPLATES, "table.c": "const int table[] = {1, 2};"})
    arguments = ["box.cpp", "table.c", "--policy", "always", "--always-inline", "keep"]
    report = compare(*arguments, "--html", "page.html", "--fail-if-larger", cwd=tmp_path, status=1)
    name = "Box<int>::operator<(Box<int> const&) const"
    assert report["binaries"][0]["functions"][0]["name"] == name
    assert "once(Box<int> const&)" in [frame["name"] for frame in report["grown_frames"]]

    page = (tmp_path / "page.html").read_text()
    assert name in html.unescape(page) and "<int>" not in page
    assert "<svg" in page and "<script" not in page and "http" not in page

    limit = report["ounce_bytes"]
    text = ounce("compare", *arguments, "--max-bytes", limit, cwd=tmp_path).stdout
    assert "active in 1 of 2 files; 1 is without a function" in text and "Worst-case stack" in text
    over = ounce("compare", *arguments, "--max-bytes", limit - 1, cwd=tmp_path, status=1)
    assert "1 over the limit" in over.stderr


def test_a_mistake_in_the_source_is_not_put_down_to_ounce(tmp_path):
    write(tmp_path, {"app.c": "int main(void) { return missing; }"})
    done = ounce("compare", "app.c", cwd=tmp_path, status=2)
    assert "'missing'" in done.stderr and "the stock build, without ounce" in done.stderr


def test_a_long_list_is_folded_in_the_text_alone(tmp_path):
    users = "".join(f"int f{n}(const Box<int> &a) {{ return (a < a) + {n}; }}\n" for n in range(9))
    write(tmp_path, {"box.cpp": TEMPLATES + users})
    text = ounce("compare", "box.cpp", *ALWAYS, "--html=page", cwd=tmp_path).stdout
    entries = text.split("Worst-case stack in (all objects):\n")[1].split("\n\n")[0].splitlines()
    assert len(entries) == 6 and entries[-1].endswith("and 6 more")
    page = (tmp_path / "page").read_text().split("Worst-case stack")[1]
    assert page.count('scope="row"') == 11


def test_an_idle_model_and_a_foreign_decisions_file_are_pointed_out(program):
    write(program, {"app.c": UNGUARDED, "other": f"ounce-decisions 1\nllvm {OLDEST}\nkeep gone\n"})
    words = ["app.c", "--decisions=other", "--passes=stock", "--", "--target=msp430"]
    text = ounce("compare", *words, cwd=program).stdout
    assert "active in 0 of 1 file" in text and "not trained" in text
    assert f"with LLVM {OLDEST}" in text and "nothing in this build matches `keep" in text


OTHER_LANGUAGE = """target triple = "x86_64-unknown-linux-gnu"
define i32 @twice(i32 %x) minsize optsize {
  %sum = add i32 %x, %x
  ret i32 %sum
}
define i32 @caller(i32 %x) minsize optsize {
  %result = call i32 @twice(i32 %x)
  ret i32 %result
}
!llvm.ident = !{!0}
!0 = !{!"another front end"}
"""


def test_the_account_covers_the_choice_of_passes(program):
    def summary(*words):
        return compare("--always-inline=keep", *words, cwd=program)["summary"]

    assert summary("app.c") == "ounce is active in 1 of 1 file."
    assert "`--passes stock` is given or implied" in summary("app.c", "--policy=never")
    write(program, {"plain.c": UNGUARDED})
    text = summary("plain.c", "--", "--target=msp430")
    assert "active in 0 of 1" in text and "pass model is not trained" in text
    assert "not trained" not in summary("app.c", "--", "--target=thumbv7m-none-eabi", "-flto")
    write(program, {"other.ll": OTHER_LANGUAGE})
    text = summary("other.ll")
    assert "active in 1 of 1" in text and "inlining model is not trained" in text
    assert "still chooses the functions' passes" in text
    bare = "--target=wasm32 -nostdlib -Wl,--entry=first"
    record(program, f"{CLANG} -Oz -flto {bare} app.c -o app")
    assert "no link runs the plugin" in summary("recorded")


def test_a_line_of_passes_that_matches_nothing_is_named(program):
    write(program, {"by-hand": "ounce-decisions 2\npasses mix skip-lsr\npasses gone skip-lsr\n"})
    settings = ["--decisions=by-hand", "--always-inline=keep", "--policy=never"]
    report = compare("app.c", *settings, cwd=program)
    assert report["unmatched_lines"] == ["passes gone skip-lsr"]


def test_weighing_is_suggested_with_its_saving(tmp_path):
    write(tmp_path, {"forced.c": FORCED})
    assert "weigh_bytes" not in compare("forced.c", "--policy", "stock", cwd=tmp_path)
    report = compare("forced.c", "--policy", "stock", "--suggest", cwd=tmp_path)
    suggested = {one["name"]: one["bytes"] for one in report["suggestions"]}
    assert suggested["weigh"] == report["weigh_bytes"] < report["ounce_bytes"]
    assert "always_inline" in ounce("explain", "forced.c", "scramble", cwd=tmp_path).stdout


def test_explain_names_both_answers_and_who_decided(program):
    text = ounce("explain", "app.c", "mix", "--policy", "always", cwd=program).stdout
    assert "1 call from first in app.c" in text and "bytes in the callee" in text
    assert "LLVM: keep; ounce: inline; decided by a fixed policy" in text

    write(program, {"by-hand": "ounce-decisions 1\ninline mix\n"})
    text = ounce("explain", "app.c", "mix", "--decisions", "by-hand", cwd=program).stdout
    assert "decided by the decisions file" in text
    assert "second" in ounce("explain", "app.c", "seco", cwd=program, status=2).stderr
