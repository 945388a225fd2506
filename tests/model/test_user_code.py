"""No stale result: the key covers all of a user's code and data that reach the numbers."""

import decimal
import os
import subprocess
import sys

import cloudpickle
import jax
import numpy as np
import pytest
import xarray as xr

from saddlesweep import Model, SaddlesweepError
from saddlesweep.model.code.fingerprint import fingerprint
from saddlesweep.model.code.parcel import Parcel
from saddlesweep.sweep.execution.isolation import attempt, compute_around_failures
from saddlesweep.sweep.storage.failed import failures
from saddlesweep.sweep.storage.tiles import compute_tile
from support import assert_same, carry_out, names, plan_for

FILES = {
    "mine.py": '''\
from dataclasses import dataclass
from decimal import Decimal, getcontext
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import ndtr

import helper
from saddlesweep import Model
from tools.noise import draw

HERE = Path(__file__).parent
OFFSET = np.loadtxt(HERE / "offset.txt")
getcontext().prec = 5


@dataclass
class Line:
    slope: float = 2.0

    def at(self, x):
        return self.slope * x


@cache
def factorial(n):
    return n * factorial(n - 1) if n else 1


def theory(p):
    """The theory."""
    y = Line().at(p.x) + helper.bend(p.x) + OFFSET + factorial(3) + np.clip(p.x, min=0.5)
    return {"y": y + ndtr(p.x), "third": float(Decimal(1) / 3)}


def simulate(p, d, rng):
    import late

    return {"y": draw(rng) * late.GAIN + np.loadtxt(HERE / "table.txt")}


def plot(ax):
    ax.plot([1, 2])


model = Model(parameters={"x": (0, 9)}, theory=theory, simulate=simulate, data="table.txt")
if __name__ == "__main__":
    print("a script")
''',
    "helper.py": "def bend(x):\n    return x**2\n\n\ndef unused():\n    return 1\n",
    "late.py": "GAIN = 3\n",
    "tools/__init__.py": "",
    "tools/noise.py": "from .scale import WIDTH\ndef draw(rng):\n    return rng.normal(0, WIDTH)",
    "tools/scale.py": "WIDTH = 1.0\n",
    "offset.txt": "7\n",
    "table.txt": "4\n",
}
STUDY = """
sweeps:
  s: {model: mine.py:model, grid: {x: [1, 2]}, simulate: {d: 4, trials: 2}}
"""
BOTH = {"theory", "simulate"}


def write(folder, file=None, old="", new=""):
    for name, text in FILES.items():
        assert name != file or old in text
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.replace(old, new) if name == file else text)


def computed(plan):
    return {tile.request.method.name for tile in plan.tiles.values()}


@pytest.fixture(autouse=True)
def own_decimal_context():
    import decimal

    with decimal.localcontext():
        yield


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user_code")
    write(folder)
    assert computed(carry_out(plan_for(folder, STUDY))) == BOTH
    return folder


@pytest.mark.parametrize(
    ("file", "old", "new", "methods"),
    [
        ("mine.py", "def theory", "# A remark.\n\n\ndef theory", set()),
        ("mine.py", '    """The theory."""\n', "", set()),
        ("mine.py", "[1, 2])", "[1, 3], color='red')", set()),
        ("mine.py", "a script", "another script", set()),
        ("mine.py", "(0, 9)", "(0, 99)", set()),
        ("helper.py", "return 1", "return 2", set()),
        ("helper.py", "x**2", "x**3", {"theory"}),
        ("mine.py", "= 2.0", "= 2.5", {"theory"}),
        ("mine.py", "self.slope * x", "self.slope + x", {"theory"}),
        ("mine.py", "if n else 1", "if n else 2", {"theory"}),
        ("mine.py", "min=0.5", "max=0.5", {"theory"}),
        ("mine.py", "import ndtr", "import erf as ndtr", {"theory"}),
        ("offset.txt", "7", "8", {"theory"}),
        ("late.py", "3", "4", {"simulate"}),
        ("tools/scale.py", "1.0", "2.0", {"simulate"}),
        ("table.txt", "4", "5", BOTH),
        ("mine.py", "prec = 5", "prec = 6", BOTH),
    ],
)
def test_an_edit_recomputes_the_methods_that_it_reaches(done, file, old, new, methods):
    write(done, file, old, new)
    assert computed(plan_for(done, STUDY)) == methods


def test_a_project_can_move_and_a_rerun_calls_nothing(done, tmp_path, monkeypatch):
    write(tmp_path)
    os.symlink(done / "results", tmp_path / "results")
    monkeypatch.setattr(np, "clip", None)
    assert not plan_for(tmp_path, STUDY).stores


def test_workers_need_none_of_the_users_modules(tmp_path):
    write(tmp_path)
    plan = plan_for(tmp_path, STUDY)
    for path in [*tmp_path.rglob("*.py"), tmp_path / "offset.txt"]:
        path.unlink()
    script = (
        "import pickle, sys; from saddlesweep.sweep.storage.tiles import compute_tile\n"
        "for tile in pickle.load(sys.stdin.buffer): compute_tile(tile)"
    )
    tiles = cloudpickle.dumps(list(plan.tiles.values()))
    subprocess.run([sys.executable, "-P", "-c", script], input=tiles, check=True)
    for store in plan.stores.values():
        store.collect()
    theory, runs = (
        xr.open_zarr(tmp_path / f"results/s/{name}.zarr") for name in sorted(BOTH)[::-1]
    )
    assert theory.y.sel(x=1) == pytest.approx(2 + 1 + 7 + 6 + 1 + 0.8413447460685429)
    assert (theory.third == 0.33333).all()
    assert (runs.status == 1).all()


def test_a_data_file_must_be_declared_and_must_not_change_during_a_run(tmp_path):
    write(tmp_path, "mine.py", ', data="table.txt"')
    with pytest.raises(SaddlesweepError, match=r"data=\['table.txt'\]"):
        plan_for(tmp_path, STUDY)
    write(tmp_path)
    plan = plan_for(tmp_path, STUDY)
    (tmp_path / "table.txt").write_text("50\n")
    with pytest.raises(SaddlesweepError, match="has changed since the run started"):
        compute_tile(next(iter(plan.tiles.values())))


def test_a_model_in_a_package_and_modules_of_one_name_in_two_folders(tmp_path):
    for folder, value in [("one", 1), ("two", 2)]:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "shared.py").write_text(f"VALUE = {value}")
        (tmp_path / folder / "m.py").write_text(
            "from saddlesweep import Model\n"
            "def theory(p):\n    import shared\n    return {'y': shared.VALUE}\n"
            "model = Model(parameters={'x': (0, 1)}, theory=theory)"
        )
    (tmp_path / "shared.py").write_text("VALUE = 3")
    sweeps = {"a": "one/m.py:model", "b": "two/m.py:model", "c": "one.m:model"}
    lines = (f"  {name}: {{model: '{model}', grid: {{x: 0}}}}" for name, model in sweeps.items())
    carry_out(plan_for(tmp_path, "\n".join(["sweeps:", *lines])))
    found = [xr.open_zarr(tmp_path / f"results/{name}/theory.zarr").y.values for name in sweeps]
    assert found == [1, 2, 3]


def test_points_that_raise_are_isolated_however_many_and_are_tried_again(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import os, numpy as np; from saddlesweep import Model\n"
        "def theory(p):\n"
        "    assert not (os.getenv('BROKEN') and (p.x % 3 == 1).any()), 'a bad point'\n"
        "    return {'y': p.x}\n"
        "def simulate(p, d, rng):\n"
        "    return {'y': 1 / (p.x != 4 or not os.getenv('BROKEN'))}\n"
        "model = Model(parameters={'x': (0, 99)}, theory=theory, simulate=simulate)"
    )
    study = STUDY.replace("[1, 2]", "{linear: [0, 99], num: 100}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BROKEN", "yes")
        plan = plan_for(tmp_path, study)
        with plan.run.claimed():
            for tile in plan.tiles.values():
                compute_around_failures(tile, attempt)
            for store in plan.stores.values():
                store.collect()
            lines = failures(plan.run.path)
    assert [line.partition(":")[0] for line in lines] == [
        "s.simulate at x=4, d=4, trial=0 and 1 more",
        "s.theory at x=1 and 32 more",
    ]
    runs = xr.open_zarr(tmp_path / "results/s/simulate.zarr").load()
    assert runs.theory_y.equals(runs.x.where(runs.x % 3 != 1))
    assert (names(runs.status) == "failed").sum() == 2
    assert 'mine.py", line 6, in simulate' in runs.failures

    again = carry_out(plan_for(tmp_path, study))
    assert sum(tile.size for tile in again.tiles.values() if tile.request.method.size) == 2
    model = again.study.sweeps[0].families[0].model
    assert_same(tmp_path / "results/s/theory.zarr", model.theory(x=range(100)))


def notebook(source, **names):
    exec(source, names := names | {"__name__": "__main__"})
    return names["f"]


@pytest.mark.parametrize(
    "source",
    [
        "f = lambda x: x + 1",
        "def make(a):\n    return lambda x: x + a\nf = make(1)",
        "def f(x, a=1): return x + a",
        "import functools; f = functools.partial(lambda a, x: x + a, 1)",
        "import numpy as np; A = np.full(10**4, 1); f = lambda x: x + A[-3]",
        "import numpy as np; f = np.vectorize(lambda x: x + 1)",
        "import scipy.stats as s; law = s.norm(1); f = lambda x: law.cdf(x)",
        "from scipy.interpolate import CubicSpline; f = CubicSpline([0, 2, 3], [1, 5, 4])",
        "import enum\nclass K(enum.Enum):\n    A = 1\nf = lambda x: x + K.A.value",
        "class C:\n    @property\n    def a(self): return 1\nc = C(); f = lambda x: x + c.a",
        "class C:\n    @staticmethod\n    def g(x): return x + 1\nf = lambda x: C.g(x)",
        "S = {'a', 'b', ('c', 1)}; f = lambda x: x + sum(s[-1] for s in S if len(s) == 2)",
        "import jax; f = jax.jit(jax.grad(lambda x: x**2 * 1))",
        "import jax.numpy as jnp; A = jnp.array([1]); f = lambda x: x + A[0]",
    ],
)
def test_a_notebooks_function_is_keyed_by_what_it_uses_and_travels(source):
    first = notebook(source)
    key = fingerprint(first).digest
    copy, _ = Parcel.of(first).unpack()
    assert copy(0.5) == first(0.5)
    np.random.random()  # scipy.stats holds NumPy's global state
    assert fingerprint(notebook(source)).digest == fingerprint(first).digest == key
    edited = notebook(
        source.replace("1)", "7)")
        .replace(" 1", " 7")
        .replace("[1", "[7")
        .replace("=1", "=7")
        .replace("(1,", "(7,")
    )
    assert edited(0.5) != first(0.5)
    assert fingerprint(edited).digest != key


def test_an_object_that_cannot_travel_is_named(tmp_path):
    from saddlesweep.sweep.config.study import study_from_mapping

    theory = notebook("import threading; L = threading.Lock(); f = lambda p: {'y': L.locked()}")
    model = Model(parameters={"x": (0, 1)}, theory=theory)
    assert model.theory(x=0).y == 0
    with pytest.raises(SaddlesweepError, match="a lock, which cannot be sent to workers"):
        study_from_mapping(
            {"results": tmp_path, "sweeps": {"s": {"model": model, "grid": {"x": 0}}}}
        )


def test_a_notebooks_class_still_sees_its_globals_after_it_was_packed():
    function = notebook("A = 1\nclass C:\n    def g(self): return A\nf = lambda: C().g()")
    copy, _ = Parcel.of(function).unpack()
    function.__globals__["A"] = 2
    assert (function(), copy()) == (2, 1)


def test_data_that_a_function_holds_do_not_travel_with_each_tile(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numpy as np; from saddlesweep import Model\n"
        "TABLE = np.arange(10.0**6)\n"
        "model = Model(\n"
        "    parameters={'x': (0, 9)},\n"
        "    settings={'shift': 3, 'side': ('left', 'right')},\n"
        "    simulate=lambda p, d, rng: {'y': TABLE[d + p.shift]},\n"
        ")"
    )
    plan = plan_for(tmp_path, STUDY)
    with plan.run.claimed():
        plan.leave_large_parcels()
        (tile,) = map(cloudpickle.dumps, plan.tiles.values())
        assert len(tile) < 10**4
        script = "import pickle, sys; t = pickle.load(sys.stdin.buffer); r = t.request.run(t.rows)"
        script += "; assert (r['y'] == 7).all()"
        subprocess.run([sys.executable, "-P", "-c", script], input=tile, check=True)


def test_phases_that_change_their_order_keep_their_names(tmp_path):
    for phases in [("hot", "cold"), ("cold", "hot")]:
        (tmp_path / "mine.py").write_text(
            "from saddlesweep import Model\n"
            f"model = Model(parameters={{'x': (0, 9)}}, phases={phases},\n"
            "    theory=lambda p: {'phase': 'hot'}, simulate=lambda p, d, rng: {'phase': 'hot'})"
        )
        carry_out(plan_for(tmp_path, STUDY))
        runs = xr.open_zarr(tmp_path / "results/s/simulate.zarr")
        assert {*names(runs.phase).flat, *names(runs.theory_phase).flat} == {"hot"}


@pytest.mark.parametrize(
    ("statement", "reading"),
    [
        ("decimal.getcontext().prec = 7", "decimal.getcontext().prec"),
        ("decimal.setcontext(decimal.Context(prec=7))", "decimal.getcontext().prec"),
        ("np.seterr(under='print')", "len(np.geterr()['under'])"),
        ("jax.config.update('jax_random_seed_offset', 7)", "jax.config.jax_random_seed_offset"),
    ],
)
def test_a_librarys_setting_does_not_reach_the_next_model_on_a_worker(tmp_path, statement, reading):
    tiles = {}
    for name, top in [("plain", ""), ("tuned", statement)]:
        (tmp_path / f"{name}.py").write_text(
            f"import decimal, jax, numpy as np\nfrom saddlesweep import Model\n{top}\n"
            f"model = Model(parameters={{'x': (0, 1)}}, theory=lambda p: {{'y': {reading} + p.x}})"
        )
    with decimal.localcontext(), np.errstate():
        for name in ("plain", "tuned"):
            plan = plan_for(tmp_path, f"sweeps: {{s: {{model: {name}.py:model, grid: {{x: 0}}}}}}")
            (tiles[name],) = plan.tiles.values()
    # As on a worker, which has not run the files.
    jax.config.update("jax_random_seed_offset", 0)
    order = [tiles[name] for name in ("plain", "tuned", "plain", "tuned", "plain")]
    first, tuned, *rest = (tile.request.run(tile.all_rows())["y"].item() for tile in order)
    assert first != tuned
    assert rest == [first, tuned, first]
