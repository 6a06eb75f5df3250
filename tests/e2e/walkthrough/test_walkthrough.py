"""Runs the commands of docs/walkthrough.md as they are written."""

import re

from support import ROOT, example, run


def test_the_firmware_comes_to_fit_and_passes_its_gate(tmp_path):
    folder, page = example("firmware", tmp_path), (ROOT / "docs/walkthrough.md").read_text()
    *steps, gate = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    printed = run("bash", "-euc", "".join(steps), cwd=folder).stdout
    assert "flash" in run("bash", "-euc", gate, cwd=folder, status=1).stderr

    lines = re.search(r"Add to CMakeLists.txt.*\n((?:  .*\n)+)", printed)[1]
    build_file = folder / "CMakeLists.txt"
    build_file.write_text(build_file.read_text().replace("C ASM)\n", f"C ASM)\n{lines}"))
    run("bash", "-euc", gate, cwd=folder)
