"""The tables of linked sizes of the projects in the manifests."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from common import MAJORS
from ounce_train.corpus import Variant
from ounce_train.manifest import Project

from .builds import Subject
from .projects import Figures, manifest, mean, mean_cost, measure, measure_one, worst, yardstick
from .table import TARGET_NAMES, Groups, Table, change, markdown

MAIN_WAYS = ("fixed", "flag", "measure")
TUNE = "tune=3m"
PARTS = {
    "rule": "Inlining by the rule",
    "inlining": "Inlining by the model",
    "two-flags": "Two fixed flags",
    "passes": "Passes by the model",
    "flag": "Both models",
}
WITH_SAVE_RESTORE = (
    "save-restore",
    "gcc+save-restore",
    "flag+save-restore",
    "measure+save-restore",
)
C_ALONE = "x86-64, C alone"


def by_target(
    projects: Sequence[Project], targets: str, names: Sequence[str], with_costs: bool = False
) -> dict[str, Callable[[], Figures]]:
    return {
        TARGET_NAMES[target]: partial(measure, projects, Variant(target), names, with_costs)
        for target in targets.split()
    }


def with_c_alone(groups: Groups) -> Iterator[tuple[str, Figures]]:
    in_c = [it.name for it in yardstick() if all(glob.endswith(".c") for glob in it.files)]
    for name, figures in groups.items():
        yield name, figures
        if name == "x86-64":
            yield C_ALONE, {project: figures[project] for project in in_c}


def render_sizes(groups: Groups) -> str:
    def row(name: str, figures: Figures) -> list[str]:
        means = [change(mean(figures, way)) for way in MAIN_WAYS]
        worsts = [change(worst(figures, way)) for way in MAIN_WAYS[1:]]
        times = [f"{mean_cost(figures, way, 'seconds'):.2f}×" for way in MAIN_WAYS[1:]]
        memory = max(mean_cost(figures, way, "KiB") for way in MAIN_WAYS)
        return [name, str(len(figures)), *means, *worsts, *times, f"{memory:.2f}×"]

    header = ["Build", "Projects", *MAIN_WAYS]
    header += [f"{what}, {way}" for what in ("Worst", "Time") for way in MAIN_WAYS[1:]]
    return markdown([*header, "Memory"], (row(*group) for group in with_c_alone(groups)))


def render_parts(groups: Groups) -> str:
    rows = (
        [name, *(change(mean(figures, way)) for way in PARTS)]
        for name, figures in with_c_alone(groups)
    )
    return markdown(["Build", *PARTS.values()], rows)


def render_compilers(groups: Groups) -> str:
    def rows() -> Iterator[list[str]]:
        for name, figures in groups.items():
            yield [name, *(change(mean(figures, way)) for way in ("gcc", "flag", "measure"))]
            base, *others = WITH_SAVE_RESTORE
            if all(base in row for row in figures.values()):
                label = (
                    f"{name}, all with `-msave-restore`, which gives {change(mean(figures, base))}"
                )
                yield [label, *(change(mean(figures, way, base)) for way in others)]

    return markdown(["Build", "GCC's `-Os`", "flag", "measure"], rows())


def render_libraries(groups: Groups) -> str:
    def cells(figures: Figures, way: str) -> list[str]:
        grown = sum(row[way] > row["stock"] for row in figures.values())
        return [change(mean(figures, way)), change(worst(figures, way)), str(grown)]

    rows = (
        [name, str(len(figures)), *cells(figures, "flag"), *cells(figures, "measure")]
        for name, figures in groups.items()
    )
    return markdown(
        ["Target", "Libraries", "flag", "Worst", "Grown", "measure", "Worst", "Grown"], rows
    )


def render_projects(names: Sequence[str], groups: Groups) -> str:
    """A row for each project, and a mean for each group."""

    def rows() -> Iterator[list[str]]:
        for group, figures in groups.items():
            for project, row in figures.items():
                changes = (change(row[way] / row["stock"]) for way in names)
                yield [f"{project}, {group}", f"{row['stock']:,}", *changes]
            if len(figures) > 1:
                yield [
                    f"**{group}**",
                    "mean",
                    *(f"**{change(mean(figures, it))}**" for it in names),
                ]

    return markdown(["Project", "Stock bytes", *(it.partition("=")[0] for it in names)], rows())


def measure_host(llvm: int) -> Figures:
    return {
        f"{target} {project.name}": measure_one(Subject(project, Variant(target), llvm), ["flag"])
        for target in ("x86-64", "thumb")
        for project in yardstick(only_portable=True)
    }


def render_hosts(groups: Groups) -> str:
    def gain(figures: Figures, target: str) -> str:
        return change(mean({k: row for k, row in figures.items() if k.startswith(target)}, "flag"))

    rows = (
        [TARGET_NAMES[target], *(gain(figures, target) for figures in groups.values())]
        for target in ("x86-64", "thumb")
    )
    return markdown(["Target", *groups], rows)


def tables() -> list[Table]:
    projects, portable = yardstick(), yardstick(only_portable=True)
    crates = [it for it in manifest("projects") if not it.files]
    with_lto = {
        f"{TARGET_NAMES[target]}, {lto} LTO": partial(
            measure, portable, Variant(target, lto), MAIN_WAYS, True
        )
        for target in ("x86-64", "thumb")
        for lto in ("full", "thin")
    }
    beside_gcc = ["gcc", "flag", "measure"]
    with_tune = ["flag", "measure", TUNE]
    return [
        Table(
            "sizes",
            "size, compile time and memory, by target and kind of LTO",
            by_target(projects, " ".join(TARGET_NAMES), MAIN_WAYS, True) | with_lto,
            render_sizes,
        ),
        Table(
            "parts",
            "what inlining and the pass choices each give, beside their simple alternatives",
            by_target(projects, "x86-64 thumb", list(PARTS)),
            render_parts,
        ),
        Table(
            "compilers",
            "GCC's -Os beside clang, and RISC-V with -msave-restore",
            by_target(portable, "thumb", beside_gcc)
            | by_target(portable, "riscv32", [*beside_gcc, *WITH_SAVE_RESTORE]),
            render_compilers,
        ),
        Table(
            "libraries",
            "small libraries, to find one that grows",
            by_target(manifest("libraries"), "x86-64 thumb riscv32 aarch64", ["flag", "measure"]),
            render_libraries,
        ),
        Table(
            "tuning",
            "`ounce tune` on Thumb",
            by_target(portable, "thumb", with_tune),
            partial(render_projects, with_tune),
        ),
        Table(
            "rust",
            "Rust programs",
            by_target(crates, "x86-64 thumb wasm32", with_tune),
            partial(render_projects, with_tune),
        ),
        Table(
            "hosts",
            "the flag on each version of LLVM",
            {f"LLVM {llvm}": partial(measure_host, llvm) for llvm in sorted(MAJORS)},
            render_hosts,
        ),
        Table(
            "forced",
            "--always-inline weigh",
            by_target(manifest("forced"), "x86-64 thumb", ["flag", "weigh"]),
            partial(render_projects, ["flag", "weigh"]),
        ),
    ]
