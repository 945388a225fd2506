"""The `saddlesweep` command."""

import argparse
import os
import sys
from importlib.metadata import version
from pathlib import Path

from saddlesweep.sweep.invocation import CONFIG_VARIABLE

SNAKEFILE = (Path(__file__).parent / "bundled" / "Snakefile").resolve()


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="saddlesweep", description="Phase diagrams of min-max problems."
    )
    parser.add_argument("--version", action="version", version=version("saddlesweep"))
    commands = parser.add_subparsers(required=True, dest="command")
    commands.add_parser(
        "run",
        help="run a study in this folder",
        usage="saddlesweep run [CONFIG] [Snakemake's options]",
        description="Run the study in CONFIG. Without it, run ./config.yaml or, if there is none, "
        "the default study. Further options go to Snakemake, such as -n or --cores 4.",
        allow_abbrev=False,
    )
    _, rest = parser.parse_known_args()
    _run(rest)


def _run(arguments: list[str]) -> None:
    from snakemake import cli

    # Snakemake's parser knows which words belong to an option, so CONFIG may stand anywhere.
    files = cli.get_argument_parser().parse_args(arguments).targets or ()
    if len(files) > 1:
        sys.exit(f"Error: give one config file, not {' and '.join(sorted(files))}")
    for file in files:
        arguments.remove(file)
        os.environ[CONFIG_VARIABLE] = str(Path(file).absolute())
    cli.main(["--snakefile", str(SNAKEFILE), *arguments])
