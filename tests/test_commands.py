"""The commands that the docs show. tests/slurm has those for an executor."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from support import ROOT, SADDLESWEEP, blocks, command, save_files

pytestmark = pytest.mark.slow

STUDY = """\
cluster: {dashboard_port: 0}
sweeps: {phases: {model: linear_gan, grid: {alpha: [10, 100], r: 1.5}}}
"""
PLACEHOLDERS = {"[CONFIG]": "mine.yaml", "[FOLDER]": "new"}
# Prose names these without the arguments that they need.
NAMED_ONLY = {"saddlesweep", "saddlesweep export", "saddlesweep solve"}


def shown():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        yield from re.findall(r"`([^`\n]+)`", page.read_text())
        for block in blocks(page, "sh"):
            yield from (line.partition("#")[0].strip() for line in block.splitlines())
    for example in ROOT.glob("workflow/examples/*.yaml"):
        yield from re.findall(r"Run it with: (.*)", example.read_text())


def test_every_command_runs(tmp_path):
    for name in ("Snakefile", "workflow", "profiles"):
        (tmp_path / name).symlink_to(ROOT / name)
    for example in ROOT.glob("workflow/examples/*.py"):
        (tmp_path / example.name).symlink_to(example)
    for name in ("config.yaml", "mine.yaml"):
        (tmp_path / name).write_text(STUDY)
    lines = {line for line in shown() if re.match(r"(saddlesweep|snakemake)( |$)", line)}
    lines = {line for line in lines - NAMED_ONLY if "--executor" not in line}
    assert len(lines) > 15
    path = {"PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])}
    # `snakemake` comes first, and makes the results that others read.
    for line in sorted(lines, key=lambda line: (line != "snakemake", line)):
        words = [PLACEHOLDERS.get(word, word) for word in shlex.split(line)]
        # The examples take minutes, and a site file would submit jobs, so those are only planned.
        if "examples/" in line or "site.yaml" in line:
            words.append("-n")
        command(tmp_path, *words, env=path)
    assert (tmp_path / "tables/phases/theory.csv").exists()


def to_five_digits(text):
    return re.sub(r"-?\d+\.\d+", lambda number: f"{float(number[0]):.5g}", text)


@pytest.mark.parametrize(
    "page",
    [p for p in sorted(ROOT.glob("docs/*.md")) if blocks(p, "console")],
    ids=lambda p: p.name,
)
def test_commands_print_what_is_shown(page, tmp_path):
    """A line of `...` stands for any lines, and the output may begin and go on unseen."""
    save_files(page, tmp_path)
    for block in blocks(page, "console"):
        line, _, expected = block.partition("\n")
        prompt, program, *words = shlex.split(line)
        assert (prompt, program) == ("$", "saddlesweep")
        printed = to_five_digits(command(tmp_path, *SADDLESWEEP, *words))
        for part in to_five_digits(expected).split("...\n"):
            assert part in printed


def test_every_make_target_exists():
    lines = {line for line in shown() if re.match(r"make( |$)", line)}
    assert len(lines) > 5
    for line in lines:
        words = [word for word in shlex.split(line) if word != "…"]
        command(ROOT, *words, "--dry-run")


def test_solve_is_silent_when_its_reader_has_gone():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as pipe:
        solve = [*SADDLESWEEP, "solve", "alpha=100", "r=1.5"]
        ended = subprocess.run(solve, stdout=pipe, stderr=subprocess.PIPE, text=True, check=False)
    assert (ended.returncode, ended.stderr) == (0, "")
