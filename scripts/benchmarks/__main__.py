"""Measures the tables of the results, saves them in docs/results.json, and writes the docs.

A run skips the groups of rows that were measured on this product, so a stopped one resumes.
"""

import argparse
import sys
from collections.abc import Sequence

from common import fail_on_fallbacks
from ounce_train.files import write_atomically

from . import experiment, pages, results
from .table import Table


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in [*((it.name, it.summary) for it in pages.tables()), ("all", "each table")]:
        command = commands.add_parser(name, help=summary)
        command.add_argument(
            "groups", nargs="*", help="such as Thumb; those named are measured again"
        )
        if name in ("firmware", "all"):
            command.add_argument(
                "--checkout",
                nargs=3,
                action="append",
                metavar=("NAME", "FOLDER", "COMMAND"),
                help="a firmware in a git checkout, with the shell command that compiles all of it "
                "again with clang at -Oz, and links one image; may be repeated",
            )
    commands.add_parser("write", help="only write the docs from the saved figures")
    experiment.add_arguments(commands.add_parser("try", help="any projects in any ways, unsaved"))
    return parser.parse_args()


def write_docs() -> None:
    for path, text in pages.generate(results.load()).items():
        write_atomically(path, text.encode())


def measure(tables: Sequence[Table], groups: Sequence[str]) -> None:
    known = [name for table in tables for name in table.groups]
    if unknown := set(groups) - set(known):
        sys.exit(f"There is no group {min(unknown)!r}. Name any of {known}.")
    origin = results.Origin.here()
    for table in tables:
        for name, measure_group in table.groups.items():
            saved = results.load().get(table.name, {}).get(name)
            is_current = saved is not None and saved.origin.has_product_of(origin)
            if name in groups or not (groups or is_current):
                print(f"Measuring {table.name}: {name}", flush=True)
                group = results.Group(origin, measure_group())
                # Another run may have saved a table meanwhile.
                everything = results.load()
                everything.setdefault(table.name, {})[name] = group
                results.save(everything)
                write_docs()


def main() -> None:
    fail_on_fallbacks()
    args = parse_arguments()
    if args.command == "try":
        experiment.run(args)
    elif args.command == "write":
        write_docs()
    else:
        tables = pages.tables(getattr(args, "checkout", None) or ())
        measure([it for it in tables if args.command in (it.name, "all")], args.groups)


main()
