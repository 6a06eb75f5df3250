"""`try`: builds any projects in any ways, prints the figures, and saves none."""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

from machine_code import frames_past_limit
from ounce_train.corpus import TARGET_FLAGS, Variant
from ounce_train.manifest import Project, read_manifest

from . import ways
from .builds import Subject
from .projects import COSTS, HERE, mean, mean_cost, measure_one, worst
from .table import change, markdown


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", help="projects (default: all but Rust's), or `rust`")
    parser.add_argument("--ways", default="fixed,flag", help=f"between commas. {ways.HELP}")
    parser.add_argument("--projects", type=Path, default=HERE / "projects.toml", metavar="MANIFEST")
    parser.add_argument("--validation", action="store_true", help="only validation projects")
    parser.add_argument("--target", choices=TARGET_FLAGS, default="x86-64")
    parser.add_argument("--lto", choices=["full", "thin"])
    parser.add_argument("--no-rust-lto", action="store_true")
    parser.add_argument("--from-bitcode", action="store_true", help="cache the front end's work")
    parser.add_argument("--costs", action="store_true", help="also compare time and memory")
    parser.add_argument("--frames", action="store_true", help="list those past the stack limit")


def _is_chosen(project: Project, args: argparse.Namespace) -> bool:
    is_in_default = "rust" in args.names if project.is_rust_crate() else not args.names
    is_named = project.name in args.names or is_in_default
    return is_named and (project.validation or not args.validation)


def _list_frames(subjects: Sequence[Subject], names: Sequence[str]) -> bool:
    """Whether all are within the limit."""
    count = 0
    for subject in subjects:
        with tempfile.TemporaryDirectory() as scratch:
            stock, *builds = subject.build([*map(ways.parse, ["stock", *names])], Path(scratch))
        for name, build in zip(names, builds, strict=True):
            pairs = list(zip(stock.codes, build.codes, strict=True))
            shared = sum(len(old.frames.keys() & new.frames.keys()) for old, new in pairs)
            past = sorted({frame for pair in pairs for frame in frames_past_limit(*pair)})
            summary = f"{change(build.bytes / stock.bytes)}; {len(past)} of {shared:,} frames"
            print(f"{subject.project.name}, {name}: {summary}", *past, sep="\n  ", flush=True)
            count += len(past)
    return count == 0


def run(args: argparse.Namespace) -> None:
    variant, names = Variant(args.target, args.lto), args.ways.split(",")
    subjects = [
        Subject(
            project,
            variant,
            from_bitcode=args.from_bitcode,
            reads_frames=args.frames,
            has_rust_lto=not args.no_rust_lto,
        )
        for project in read_manifest(args.projects)
        if _is_chosen(project, args) and variant.suits(project)
    ]
    if not subjects:
        raise SystemExit(f"No project of '{args.projects}' matches, and suits {args.target}.")
    if args.frames:
        raise SystemExit(None if _list_frames(subjects, names) else "Frames are past the limit.")
    figures = {it.project.name: measure_one(it, names, args.costs) for it in subjects}
    rows = [
        [project, f"{row['stock']:,}", *(change(row[way] / row["stock"]) for way in names)]
        for project, row in figures.items()
    ]
    rows.append(["Mean", "", *(change(mean(figures, way)) for way in names)])
    rows.append(["Worst", "", *(change(worst(figures, way)) for way in names)])
    for cost in COSTS if args.costs else ():
        rows.append([cost, "", *(f"{mean_cost(figures, way, cost):.2f}×" for way in names)])
    print(markdown(["Project", "Stock bytes", *names], rows))
