"""The `ounce-train` command."""

import argparse
import functools
import sys
from importlib.metadata import version
from pathlib import Path

from . import collect
from .corpus import TARGET_FLAGS, Variant
from .datasets import find_datasets, read_functions, read_pass_samples, read_samples
from .errors import TrainError
from .forest import Forest
from .manifest import read_manifest
from .model_files import embedded_model, load_model, save_model
from .own_code import own_pass_model, own_policy, own_size_model
from .quantize import quantize
from .rebuild import Recipe, rebuild
from .study import study

NO_RESULT = 2
FILE_SETTINGS = ["decisions", "model", "size-model"]
OTHER_SETTINGS = ["trials", "labels", "policy", "always-inline", "driver-code"]

report = functools.partial(print, flush=True)


def run_collect(args: argparse.Namespace) -> None:
    projects = read_manifest(args.manifest)
    if unknown := set(args.only) - {project.name for project in projects}:
        raise TrainError(f"'{args.manifest}' has no project {', '.join(sorted(unknown))}.")
    chosen = [project for project in projects if not args.only or project.name in args.only]
    given = {name: vars(args)[name.replace("-", "_")] for name in FILE_SETTINGS + OTHER_SETTINGS}
    options = [f"--{name}={value}" for name, value in given.items() if value is not None]
    jobs = collect.plan(chosen, Variant(args.target, args.lto), args.output, options)
    if args.scheduler:
        # Importing Dask takes a second.
        from .cluster import run_on_cluster

        summaries = run_on_cluster(jobs, args.scheduler)
    else:
        summaries = collect.run_locally(jobs)
    for summary in summaries:
        report(summary)


def run_policy(args: argparse.Namespace) -> None:
    samples, base = read_samples(find_datasets(args.datasets)), None
    if not args.from_scratch:
        try:
            base = Forest.from_onnx(
                load_model(args.base) if args.base else embedded_model("policy")
            )
        except LookupError as error:
            raise TrainError(f"'{args.base}' is not a policy that ounce-train wrote.") from error
    save_model(args.output, own_policy(samples, base, report).to_onnx())


def run_size(args: argparse.Namespace) -> None:
    functions = read_functions(find_datasets(args.datasets))
    save_model(args.output, own_size_model(functions, report).to_onnx())


def run_passes(args: argparse.Namespace) -> None:
    samples = read_pass_samples(find_datasets(args.datasets))
    save_model(args.output, own_pass_model(samples, report).to_onnx())


def run_quantize(args: argparse.Namespace) -> None:
    before = load_model(args.model)
    try:
        after = quantize(before, args.bits)
    except TrainError as error:
        raise TrainError(f"cannot quantize '{args.model}': {error}") from error
    save_model(args.output, after)
    report(f"{before.ByteSize()} bytes before, {after.ByteSize()} after")


def run_rebuild(args: argparse.Namespace) -> None:
    rebuild(Recipe.load(args.training), args.output, not args.reuse_features, args.only, report)


def run_study(args: argparse.Namespace) -> None:
    study(Recipe.load(args.training), args.output, report)


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="ounce-train", description="Train ounce's models.")
    top.add_argument("--version", action="version", version=f"%(prog)s {version('ounce-train')}")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, run: object, does: str, output: str, example: str
    ) -> argparse.ArgumentParser:
        epilog = f"Example: ounce-train {name} {example}"
        sub = commands.add_parser(name, help=does, description=does, epilog=epilog)
        sub.add_argument("-o", "--output", type=Path, required=True, metavar=output)
        sub.set_defaults(run=run)
        return sub

    does = "run `ounce collect` over the projects of a manifest"
    sub = command("collect", run_collect, does, "DIR", "projects.toml -o labels --trials 10")
    sub.add_argument("manifest", type=Path)
    sub.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler (default: run here)")
    sub.add_argument("--only", action="append", default=[], metavar="PROJECT")
    sub.add_argument("--target", choices=TARGET_FLAGS, default="x86-64")
    sub.add_argument("--lto", choices=["full", "thin"])
    passed_on = "as for `ounce collect`"
    for name in FILE_SETTINGS:
        sub.add_argument(
            f"--{name}", type=lambda p: Path(p).resolve(), metavar="FILE", help=passed_on
        )
    for name in OTHER_SETTINGS:
        sub.add_argument(f"--{name}", help=passed_on)

    sub = command("policy", run_policy, "fit a policy to labels", "FILE", "labels -o policy.onnx")
    sub.add_argument("datasets", type=Path, nargs="+", metavar="DIR")
    start = sub.add_mutually_exclusive_group()
    start.add_argument("--base", type=Path, help="the policy to add to (default: the embedded one)")
    start.add_argument("--from-scratch", action="store_true", help="add to no policy")

    sub = command("size", run_size, "fit a size model", "FILE", "labels -o size.onnx")
    sub.add_argument("datasets", type=Path, nargs="+", metavar="DIR")

    sub = command("passes", run_passes, "fit a pass model", "FILE", "labels -o passes.onnx")
    sub.add_argument("datasets", type=Path, nargs="+", metavar="DIR")

    does = "binary-code a model's dense weights"
    sub = command("quantize", run_quantize, does, "FILE", "size.onnx --bits 4 -o small.onnx")
    sub.add_argument("model", type=Path)
    sub.add_argument("--bits", type=int, choices=range(1, 9), required=True, metavar="1..8")

    does = "rebuild the shipped models from the committed labels"
    sub = command("rebuild", run_rebuild, does, "DIR", "training -o models")
    sub.add_argument("training", type=Path, help="the checkout's training folder")
    sub.add_argument("--reuse-features", action="store_true", help="take those of the last run")
    sub.add_argument("--only", choices=["inlining", "passes"], help="the models of one kind")

    does = "after `rebuild`, fit the policies behind the model card's ablations"
    sub = command("study", run_study, does, "DIR", "training -o study")
    sub.add_argument("training", type=Path, help="the checkout's training folder")
    return top


def main() -> int:
    args = parser().parse_args()
    try:
        args.run(args)
    except (TrainError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return NO_RESULT
    return 0
