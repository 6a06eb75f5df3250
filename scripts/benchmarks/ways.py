"""The ways to build a project. A name joins parts with `+`, as in `weigh+lift=rounding`."""

from dataclasses import dataclass
from pathlib import Path

TWO_FLAGS = ("-disable-lsr", "-disable-machine-licm")
HELP = f"""Each joins any of these with `+`: flag, measure, weigh, tune=BUDGET, inlining (the
    model's, with stock's passes), passes (the model's, with stock's inlining), rule (inlines
    callees with one use), two-flags ({" and ".join(TWO_FLAGS)}), fixed (inlining+two-flags), gcc
    (at -Os), save-restore, lift=GUARD:GUARD, llvm=OPTION, or a setting such as model=FILE"""


@dataclass(frozen=True)
class Way:
    """What one build adds to stock's."""

    # Of `ounce plugin`. With none, the plugin is not loaded.
    settings: tuple[str, ...] | None = None
    llvm_options: tuple[str, ...] = ()
    compiler_flags: tuple[str, ...] = ()
    uses_gcc: bool = False
    tuning_budget: str | None = None

    def __add__(self, other: "Way") -> "Way":
        settings = (*(self.settings or ()), *(other.settings or ()))
        return Way(
            None if self.settings is None and other.settings is None else settings,
            self.llvm_options + other.llvm_options,
            self.compiler_flags + other.compiler_flags,
            self.uses_gcc or other.uses_gcc,
            self.tuning_budget or other.tuning_budget,
        )

    def mllvm(self) -> list[str]:
        return [word for option in self.llvm_options for word in ("-mllvm", option)]

    def named_files(self) -> list[Path]:
        values = (Path(setting.partition("=")[2]) for setting in self.settings or ())
        return [value for value in values if value.is_file()]


PARTS = {
    "stock": Way(),
    "flag": Way(()),
    "measure": Way(("--passes=measure",)),
    "weigh": Way(("--always-inline=weigh",)),
    "inlining": Way(("--passes=stock",)),
    "passes": Way(("--policy=stock", "--passes=predict")),
    "rule": Way(("--policy=single-use",)),
    "two-flags": Way(llvm_options=TWO_FLAGS),
    "fixed": Way(("--passes=stock",), TWO_FLAGS),
    "gcc": Way(uses_gcc=True),
    "save-restore": Way(compiler_flags=("-msave-restore",)),
}


def parse(name: str) -> Way:
    return sum(map(_part, name.split("+")), Way())


def _part(name: str) -> Way:
    match name.split("=", 1):
        case ["tune", budget]:
            return Way((), tuning_budget=budget)
        case ["lift", guards]:
            return Way((), (f"-ounce-lift-guards={guards.replace(':', ',')}",))
        case ["llvm", option]:
            return Way(llvm_options=(option,))
        case [setting, value]:
            return Way(
                (f"--{setting}={Path(value).resolve() if Path(value).is_file() else value}",)
            )
        case _ if name in PARTS:
            return PARTS[name]
    raise SystemExit(f"`{name}` is no way to build. {HELP}.")
