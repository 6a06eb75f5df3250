import os

# A plugin that falls back to LLVM's advice would pass most tests, so it must fail the compile.
os.environ["OUNCE_STRICT"] = "1"
