"""The `saddlesweep` command. Each subcommand imports what it needs, so that `--help` is quick."""

import argparse
import os
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from saddlesweep.errors import SaddlesweepError, exit_on_error, under
from saddlesweep.sweep.config.invocation import BUNDLED, DEFAULT_CONFIG, config_path, hand_over
from saddlesweep.sweep.surroundings import shield_from_surroundings

if TYPE_CHECKING:
    from saddlesweep.sweep.config.study import Study

_CONFIG = "the study; by default ./config.yaml or, if there is none, the default study"


class _ShowVersion(argparse.Action):
    """Asks git only if the option is given."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from saddlesweep.version import version

        print(version())
        parser.exit()


def main() -> None:
    parser = argparse.ArgumentParser(
        "saddlesweep", description="Phase diagrams of min-max problems."
    )
    parser.add_argument(
        "--version", action=_ShowVersion, nargs=0, help="show the version and commit"
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    added = {}
    for action in (init, run, status, collect, solve, export):
        text = action.__doc__
        command = added[action] = commands.add_parser(
            action.__name__, help=text, description=text, allow_abbrev=False
        )
        command.set_defaults(action=action)
    for action in (run, status, collect):
        added[action].add_argument(
            "--set",
            action="append",
            default=[],
            metavar="KEY=VALUE",
            help="replace a setting, such as sweeps.NAME.grid.PARAMETER=0.5",
        )
    for action in (status, collect):
        added[action].add_argument("config", nargs="?", metavar="CONFIG", help=_CONFIG)
    added[init].add_argument("folder", nargs="?", default=".", type=Path)
    added[solve].add_argument(
        "settings",
        nargs="+",
        metavar="KEY=VALUE",
        help="each parameter, and `model` unless it is that of the default study",
    )
    added[export].add_argument(
        "results", type=Path, help="a study's results folder, or one sweep's: results/phases"
    )
    added[export].add_argument("to", type=Path, help="a new .nc file, or a folder for CSV files")
    added[run].usage = "saddlesweep run [CONFIG] [PATH ...] [--set KEY=VALUE] [Snakemake's options]"
    added[run].epilog = (
        f"CONFIG is {_CONFIG}. A PATH, such as results/phases/theory.zarr, makes only that result "
        "and what it needs. Other options go to Snakemake, such as -n or --cores 4."
    )

    arguments, rest = parser.parse_known_args()
    if rest and arguments.action is not run:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    arguments.rest = rest
    shield_from_surroundings()
    with exit_on_error():
        arguments.action(arguments)


def init(arguments: argparse.Namespace) -> None:
    """Start a study: write a config.yaml and a site.yaml to edit, unless they exist."""
    sources = {DEFAULT_CONFIG: DEFAULT_CONFIG, "site.yaml": "workflow/sites/slurm.yaml"}
    sources = {name: s for name, s in sources.items() if not (arguments.folder / name).exists()}
    if not sources:
        raise SaddlesweepError(f"each file exists in {arguments.folder}; nothing was written")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, source in sources.items():
        shutil.copyfile(BUNDLED / source, arguments.folder / name)
    print(f"Wrote {' and '.join(sources)}. Edit {DEFAULT_CONFIG}, then: saddlesweep run")


def run(arguments: argparse.Namespace) -> None:
    """Compute what a study is missing, and draw it."""
    from saddlesweep.sweep.cluster.hardware import collect_garbage_rarely
    from saddlesweep.sweep.cluster.launch import HOST

    # Before the imports that take long.
    collect_garbage_rarely()
    if not {"-n", "--dry-run", "--dryrun"} & {*arguments.rest}:
        HOST.start_early()
    from snakemake import cli

    # CONFIG may stand anywhere. Snakemake's parser knows which words belong to an option, but an
    # option that takes a list would also swallow a config after its values.
    words = arguments.rest
    last = (
        words[-1:]
        if len(words) > 1
        and not words[-2].startswith("-")
        and words[-1].endswith((".yaml", ".yml"))
        else []
    )
    targets = cli.get_argument_parser().parse_args(words[: len(words) - len(last)]).targets or ()
    files = sorted(filter(_is_config, {*targets, *last}))
    hand_over(files, arguments.set)
    options = [word for word in arguments.rest if word not in files]
    # Our profile has the scheduler too, but a user's own may take its place.
    ours = ["--snakefile", str((BUNDLED / "Snakefile").resolve()), "--scheduler", "greedy"]
    cli.main([*ours, *options])


def _is_config(word: str) -> bool:
    """As against a result to make, which may exist already."""
    path = Path(word)
    is_result = path.suffix == ".html" or path.parent.name in ("figures", "export")
    return path.suffix in (".yaml", ".yml") or (path.is_file() and not is_result)


def status(arguments: argparse.Namespace) -> None:
    """Show a run's progress, and what is done and left."""
    from saddlesweep.sweep.plan import Plan
    from saddlesweep.sweep.storage.run_folder import describe_runs
    from saddlesweep.sweep.summary import summary

    study = _study(arguments)
    print(describe_runs(study.results))
    print(summary(Plan(study)))


def collect(arguments: argparse.Namespace) -> None:
    """Collect and draw what is computed so far, into <results>/partial."""
    from saddlesweep.sweep.partial import collect_partial

    print(f"Open {collect_partial(_study(arguments))}")


def solve(arguments: argparse.Namespace) -> None:
    """Explain one point of a model's theory. Name a model as in model=file.py:name."""
    from saddlesweep.explanation import explain_point
    from saddlesweep.model.loading import find_model
    from saddlesweep.sweep.config.overrides import apply_overrides
    from saddlesweep.sweep.config.yaml_file import YamlFile

    values = apply_overrides({}, arguments.settings, option="")[0]
    if "model" not in values:
        first, *_ = YamlFile(BUNDLED / DEFAULT_CONFIG).content["sweeps"].values()
        values["model"] = first["model"]
    with under("model"):
        model = find_model(values.pop("model"))
    text = explain_point(model, values)
    try:
        print(text, flush=True)
    except BrokenPipeError:
        # A reader such as `head` has seen enough. Python would try to write again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def export(arguments: argparse.Namespace) -> None:
    """Write a study or a sweep as one NetCDF file, or as tidy CSV files."""
    from saddlesweep.analysis import to_csv, to_netcdf

    if arguments.to.suffix.lower() == ".nc":
        print(to_netcdf(arguments.results, arguments.to))
    elif arguments.to.suffix and not arguments.to.is_dir():
        raise SaddlesweepError(
            f"{arguments.to}: give a .nc file, or a folder for the several CSV files"
        )
    else:
        first, *others = to_csv(arguments.results, arguments.to)
        print(f"Wrote {first} and {len(others)} more tables.")


def _study(arguments: argparse.Namespace) -> "Study":
    from saddlesweep.sweep.config.study import load_study

    others = [] if Path(DEFAULT_CONFIG).exists() else sorted(Path().glob("*.y*ml"))
    if others and not arguments.config:
        raise SaddlesweepError(f"name the study's file, such as {others[0]}")
    return load_study(config_path([arguments.config] if arguments.config else []), arguments.set)


if __name__ == "__main__":
    main()
