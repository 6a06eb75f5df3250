import os

import pytest
from support import PROGRAM, write

# A plugin that falls back to LLVM's advice would pass most tests, so it must fail the compile.
os.environ["OUNCE_STRICT"] = "1"


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    os.environ["OUNCE_HOME"] = str(tmp_path_factory.mktemp("ounce-home"))
    for variable in ["RUSTFLAGS", "RUSTC_WRAPPER", "RUSTC_BOOTSTRAP", "CARGO_TARGET_DIR"]:
        os.environ.pop(variable, None)


@pytest.fixture
def program(tmp_path):
    """A folder with `app.c`, in which forcing `mix` in pays."""
    write(tmp_path, {"app.c": PROGRAM})
    return tmp_path
