"""A faulty model file is reported with its file and line, while the study is planned."""

import pytest

from saddlesweep import SaddlesweepError
from support import plan_for

FILE = """\
import numpy as np
from saddlesweep import Model, Variable

def theory(p):
    return {"y": p.x, "phase": np.where(p.x < 1, "low", "high")}

def simulate(p, d, rng):
    return {"y": rng.random()}

model = Model(parameters={"x": (0, 9)}, phases=("low", "high"), theory=theory, simulate=simulate)
"""
STUDY = """\
sweeps:
  s:
    model: mine.py:model
    grid: {x: {linear: [0, 9], num: 400}}
    simulate: {d: [4, 16], grid: {x: [1, 2]}}
"""


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("import numpy as np", "import numpyy as np", 1, "No module named 'numpyy'"),
        ("def theory(p):", "def theory(p)", 4, "expected ':'"),
        ("import numpy as np", "import sys; sys.exit(0)", 1, "ends the program"),
        ("(0, 9)", "(9, 0)", 10, "runs backwards"),
        ('"y": p.x,', '"y": p.z,', 5, "p has no 'z'; it has x"),
        ('"y": p.x,', '"y": p.x[1:],', 4, r"does not follow the number of points.*\(points\)"),
        ('"y": p.x,', '"y": p.x[:, None],', 4, 'Variable.dims="time"'),
        ('"y": p.x,', '"y": p.x + 1j,', 4, "complex numbers"),
        ('"y": p.x,', '"y": p.x / p.x.sum(),', 4, "for a point alone"),
        ('"y": p.x,', '"y": p.x[0],', 4, "for a point alone"),
        ('"y": p.x,', '"y": p.x, "x": p.x,', 4, "a parameter uses the name 'x'"),
        (', "phase": np.where(p.x < 1, "low", "high")', "", 4, "did not return 'phase'"),
        ('p.x < 1, "low", "high")}', 'abs(p.x - 5) < 0.1, "lwo", "high")}', 4, "mean 'low'"),
        ('p.x < 1, "low", "high")}', "p.x < 1, 0, 1)}", 4, "expected names"),
        ('phases=("low", "high"), ', "", 4, "declares no `phases`"),
        ("(p, d, rng)", "(p, d)", 7, r"must take \(p, d, rng\)"),
        ('return {"y": rng.random()}', "return rng.random()", 7, "must return a dict"),
        ('return {"y": rng.random()}', "pass", 7, "returned nothing"),
        ("rng.random()}", "rng.random(3)}", 7, r"array of the shape \(3,\)"),
        ("rng.random()}", "None}", 7, "expected real numbers"),
        ("rng.random()}", "1 / 0}", 8, "ZeroDivisionError"),
        ('{"y": rng.random()}', '{"y": 1} if d < 9 else {"z": 1}', 7, "unknown variable 'z'"),
        ('{"y": rng.random()}', '{"y": 1, "z": 1} if d < 9 else {"y": 1}', 7, "not return 'z'"),
        ('{"y": rng.random()}', '{"y": 1, "status": "odd"}', 7, "unknown status 'odd'"),
        ("simulate=simulate", "simulate=simulate, variables={'w': 'mistyped'}", 4, "return 'w'"),
    ],
)
def test_the_fault_is_named_with_its_file_and_line(tmp_path, old, new, line, cause):
    assert old in FILE
    (tmp_path / "mine.py").write_text(FILE.replace(old, new))
    with pytest.raises(SaddlesweepError, match=rf"study\.yaml:\d+: .*mine\.py:{line}: .*{cause}"):
        plan_for(tmp_path, STUDY)
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("mine.py", "as `mine.py:model`"),
        ("mine.py:modle", "Did you mean 'model'"),
        ("mine.py:theory", "is a function, not a saddlesweep.Model"),
        ("none.py:model", "No such file"),
        ("none.module:model", "No module named 'none'"),
    ],
)
def test_a_name_that_leads_to_no_model(tmp_path, reference, cause):
    (tmp_path / "mine.py").write_text(FILE)
    with pytest.raises(SaddlesweepError, match=rf"study\.yaml:4: .*{cause}"):
        plan_for(tmp_path, STUDY.replace("mine.py:model", reference))
