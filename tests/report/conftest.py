"""One small study that has every kind of sweep, for a model whose words try to be markup."""

import pytest

from support import carry_out, plan_for

MODEL = r"""
import numpy as np
from matplotlib.figure import Figure
from saddlesweep import Model, Parameter, Phase, Simulation, Variable

MARKUP = '</script><img src="x" id="injected"> $$\\x$$ &amp;'

def theory(p):
    level = p.x * (1 - 1 / (1 + p.cap)) * {"weak": 1, "strong": 2}[p.drive] + p.shift
    return {
        "phase": np.where(level < 3, "low", "high"),
        "level": level,
        "tiny": np.where(p.x < 40, 1e-60 * p.x, np.nan),
        "course": np.outer(level, [1, 2, 3]),
    }

def simulate(p, d, rng):
    exact = theory(p)
    # A bias that the fit in 1/sqrt(d) removes; and at x = 30 an offset that it does not.
    level = exact["level"] + 3 / d**0.5 + (p.x == 30) + rng.normal() / 100
    status = "stuck" if p.x == 20 and p.cap == 1 else "solved"
    return {"level": level, "course": exact["course"][0] + rng.normal(size=3), "status": status}

def figures(results, analyses):
    figure = Figure(figsize=(3, 2))
    figure.subplots().plot([0, 1])
    figure.set_label(MARKUP)
    yield "line", figure

def made(**more):
    return Model(
        parameters={
            "x": Parameter(0, 100, meaning="=1+1"),
            "cap": Parameter(0.01, 100, also=(np.inf,), meaning=MARKUP),
            "shift": Parameter(0, 9, default=0.5, meaning="$$y$$"),
        },
        settings={"drive": ("weak", "strong")},
        variables={"level": Variable(MARKUP), "course": Variable("in time", dims="time")},
        dimensions={"time": [0.0, 0.5, 1.0]},
        summary=MARKUP,
        figures=figures,
        **more,
    )

phases = [Phase("low", "@SUM(A1)", "#9ecae8"), Phase("high", MARKUP, "#fdf0d0")]
trials = Simulation(simulate, statuses=["stuck"])
model = made(theory=theory, simulate=trials, phases=phases, compared=["level"], plane=("x", "cap"))
untested = made(simulate=trials)
sums = Model(
    parameters={"x": (0, 9)},
    theory=lambda p: {"level": p.x},
    simulate=Simulation(lambda p, d: {"level": p.x + p.x / d}, random=False),
    figures=figures,
)

signs = Model(
    parameters={"verdict": (0, 9)},
    phases=["low", "high"],
    theory=lambda p: {"phase": np.where(p.verdict < 1, "low", "high")},
    simulate=lambda p, d, rng: {"phase": "low" if p.verdict < 1 else "high"},
    figures=figures,
)

def fragile(p, d, rng):
    if p.x == 2:
        raise ValueError(MARKUP)
    return {"level": rng.normal(p.x)}

failing = Model(
    parameters={"x": (0, 9)}, theory=lambda p: {"level": p.x}, simulate=fragile, figures=figures
)
"""
STUDY = """\
sweeps:  # </pre></script><b id="injected">
  plane:
    model: mine.py:model
    drive: [weak, strong]
    grid: {x: {log: [2, 50], num: 12}, cap: [0.25, 0.5, 1, 2, .inf]}
    simulate:
      {d: [100, 400], trials: 6, drive: strong, grid: {x: [0, 5, 20, 30], cap: [0.5, 1, 2, .inf]}}
  line:
    model: mine.py:model
    grid: {x: {linear: [1, 10], num: 40}, cap: 1}
    simulate: {d: 10000, trials: 6, grid: {x: [2, 8]}}
  untested:
    model: mine.py:untested
    grid: {x: [1, 2, 3], cap: [1, 2]}
    simulate: {d: [100, 400], trials: 3}
  sums: {model: "mine.py:sums", grid: {x: [1, 4]}, simulate: {d: [10, 100]}}
  point: {model: "mine.py:model", grid: {x: 8, cap: 1}}
"""


@pytest.fixture(scope="session")
def model_text():
    return MODEL


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The plan of the study, carried out."""
    folder = tmp_path_factory.mktemp("report")
    (folder / "mine.py").write_text(MODEL)
    return carry_out(plan_for(folder, STUDY), figures=True)
