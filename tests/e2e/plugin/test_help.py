"""What a new user asks the command first."""

import re

from support import MAJORS, ounce, run


def subcommands(*words):
    listing = re.search(r"Commands:\n(.*?)\n\n", ounce(*words, "--help").stdout, re.DOTALL)
    names = re.findall(r"^  (\w+)", listing[1], re.MULTILINE) if listing else []
    return [(*words, name) for name in names if name != "help"]


def test_every_help_has_an_example():
    commands = [(), *subcommands(), *subcommands("model")]
    assert len(commands) > 15
    for words in commands:
        assert "Example" in ounce("help", *words).stdout, words


def test_the_version_names_the_models_and_the_llvm_versions():
    model, majors = "model [0-9a-f]{12}", ", ".join(map(str, MAJORS))
    pattern = rf"ounce [\d.]+ \({model}; LLVM {majors}; pass {model}\)\n"
    assert re.fullmatch(pattern, ounce("--version").stdout)


def test_bash_completes_a_command():
    script = ounce("completions", "bash").stdout
    ask = 'COMP_WORDS=(ounce tu); COMP_CWORD=1; _ounce ounce tu ounce; echo "${COMPREPLY[@]}"'
    assert run("bash", "-c", f"{script}\n{ask}").stdout == "tune\n"
