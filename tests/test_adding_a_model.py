import re
import shutil
import sys

from support import ROOT, command

RUN = """
from pathlib import Path
from saddlesweep import toy
from support import assert_same, carry_out, plan_for

carry_out(plan_for(Path.cwd(), "sweeps: {s: {model: toy, grid: {c: [0, 1]}}}"), figures=True)
assert toy.theory(c=[0, 1]).value.values.tolist() == [-0.5, -0.25]
assert_same("results/s/theory.zarr", toy.theory(c=[0, 1]))
"""


def test_the_files_on_the_page_make_a_whole_model(tmp_path):
    package = tmp_path / "saddlesweep"
    shutil.copytree(ROOT / "pipeline/saddlesweep", package, symlinks=True)
    (package / "models/toy").mkdir()
    page = (ROOT / "docs/adding-a-model.md").read_text()
    for name, code in re.findall(r"^```python\n# (\S+)\n(.*?)^```", page, re.M | re.S):
        (package / "models" / name).write_text(code)
    command(tmp_path, sys.executable, "-c", RUN, env={"PYTHONPATH": str(ROOT / "tests")})
    assert (tmp_path / "results/s/figures/value.png").exists()
