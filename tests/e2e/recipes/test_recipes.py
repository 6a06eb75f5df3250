"""Runs the commands of docs/recipes.md as they are written."""

import re

import pytest
from support import EXAMPLES, example, run, write

PAGE = (EXAMPLES.parent / "docs/recipes.md").read_text()
RECIPES = dict(re.findall(r"^## ([^\n]+)\n.*?```sh\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
BUILD_FILES = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(app C CXX)\n"
    "add_executable(app main.cpp expression.cpp)\n",
    "meson.build": "project('app', 'c', 'cpp')\nexecutable('app', 'main.cpp', 'expression.cpp')\n",
}
# The example that each recipe runs in, and what shows that it worked.
CHECKS = {
    "CMake": ("makefile", "active in 2 of 2 files"),
    "Make": ("makefile", "active in 2 of 2 files"),
    "Meson": ("makefile", "active in 2 of 2 files"),
    "Cargo": ("cargo", "matches your binary"),
    "LTO": ("makefile", "14"),
    "wasm": ("wasm", "active in 1 of 1"),
    "A comment on each pull request": ("makefile", "| `answer` (new) | +4 |"),
    "From LLVM's ML inliner": ("makefile", "inlining_decision"),
}
PULL_REQUEST = """
git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm base
echo '[[gnu::retain]] extern const int answer = 42;' >>main.cpp
BASE_COMMIT=HEAD PULL_REQUEST=1
gh() { cat "${@: -1}"; }
"""
BEFORE = {"A comment on each pull request": PULL_REQUEST}
AFTER = {"LTO": "./app '2 * (3 + 4)'", "From LLVM's ML inliner": "cat main.textproto"}


@pytest.mark.parametrize("name", RECIPES)
def test_the_recipe_works(tmp_path, name):
    source, expected = CHECKS[name]
    folder = example(source, tmp_path)
    if source == "makefile":
        write(folder, BUILD_FILES)
    script = BEFORE.get(name, "") + RECIPES[name] + AFTER.get(name, "")
    assert expected in run("bash", "-euc", script, cwd=folder).stdout
