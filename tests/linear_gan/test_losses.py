import subprocess
import sys

import cloudpickle
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr

from saddlesweep import InputError, Loss, SaddlesweepError, analysis, linear_gan
from saddlesweep.losses.channel import Channel
from saddlesweep.losses.pair_setting import find_loss
from saddlesweep.models.linear_gan.shape import inspect
from saddlesweep.sweep.config.study import load_study
from support import ROOT, SNAKEMAKE, assert_same, carry_out, command, plan_for

POINT = {"alpha": 10, "r": 1, "eta": 0.5, "lam": 5}
FILE = '''
import jax.numpy as jnp

SCALE = 1.0

def phi(u, width=1.0):
    """Pseudo-Huber."""
    return SCALE * width * jnp.sqrt(u**2 + width**2)

def unused(u):
    return u
'''
# Notes, on a worker, the scores' type and the number of threads that JAX computes with.
SPY = """
from pathlib import Path
import distributed

def spy(u):
    if distributed.Worker._instances:
        threads = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
        with open(Path(__file__).with_name("seen.txt"), "a") as file:
            print(u.dtype, sum("XLAEigen" in name for name in threads), file=file)

plain = phi

def phi(u, width=1.0):
    spy(u)
    return plain(u, width)
"""
STUDY = """
sweeps:
  mine:
    model: linear_gan
    loss: mine.py:phi
    grid: {alpha: 10, r: 1, eta: 0.5, lam: 5, width: [1, 2]}
    train: {d: 30, trials: 2}
"""
OTHER = "  other: {model: linear_gan, grid: {alpha: 10, r: 1}}"


@pytest.mark.parametrize(
    ("phi", "reason"),
    [
        (jnp.abs, "a kink at u = 0\\."),
        (lambda u: jnp.maximum(0, 1 - u), "a kink at u = 1\\."),
        (lambda u: u**2 / 2 + 1e-4 * jnp.abs(u - 3.7), "a kink at u = 3.7"),
        (lambda u: jnp.where(u > 2, 1, 0) + jnp.tanh(u), "a jump at u = 2"),
        (lambda u: jnp.where(abs(u) < 1, u**2 / 2, abs(u) - 0.5), "jump in its second derivative"),
        (jnp.log, "NaN or infinite"),
        (lambda u: jnp.sqrt(100 - u), "NaN or infinite at u = 100"),
        (lambda u: jnp.where(u > 50, jnp.nan, u**2), "NaN or infinite at u = 50"),
        (lambda u: u**4, "unbounded second derivative"),
        (lambda u: jnp.cosh(50 * u), "unbounded second derivative"),
        (lambda u: jnp.abs(u - 0.3) ** 1.5, "unbounded.* at u = 0.3"),
        (lambda u: u if u > 0 else 0, "jnp.where in place of `if`"),
        (lambda u: np.tanh(u), "Write it with jax.numpy"),
        (lambda u: jnp.array([u, u]), "one real number"),
        (lambda u, eps=1: u, "uses the name 'eps'"),
        (lambda u, **params: u, "name each parameter"),
        (lambda u, kind=(1, 2): u, "kind.*expected a number"),
        (lambda u, width: u, "'width' is missing"),
    ],
)
def test_a_loss_that_the_theory_cannot_treat_is_refused(phi, reason):
    with pytest.raises(InputError, match=reason):
        linear_gan.theory(**POINT, loss=Loss(phi))


def test_an_exponential_is_refused_for_its_curvature_and_not_for_its_overflow():
    kullback_leibler = Loss(lambda u: u, lambda u: jnp.exp(u - 1))
    with pytest.raises(InputError, match=r"phi_fake\(u\) has an unbounded second derivative"):
        linear_gan.theory(**POINT, loss=kullback_leibler)


def test_the_refusal_names_the_function_and_its_parameters():
    loss = Loss(jax.nn.softplus, lambda u, width: jnp.sqrt(u**2 + width**2))
    with pytest.raises(InputError, match=r"phi_fake\(u, width = 0\)"):
        linear_gan.train(**POINT, d=30, loss=loss, width=[0, 1])


@pytest.mark.parametrize(
    ("phi", "top", "bottom"),
    [
        (lambda u: jnp.log(jnp.cosh(u)), 1, 0),
        (lambda u: jnp.sqrt((u - 5) ** 2 + 1e-6), 1000, 0),
        (lambda u: jnp.maximum(u, 0) + jnp.log1p(jnp.exp(-jnp.abs(u))), 0.25, 0),
        (lambda u: jnp.log1p(u**2) / 2, 1, -1 / 8),
        (jnp.tanh, 4 / 27**0.5, -4 / 27**0.5),
        (lambda u: jnp.exp(-u * u / 2), 2 * np.exp(-1.5), -1),
        (lambda u: 3 * u, 0, 0),
    ],
)
def test_smooth_losses_pass_with_the_bounds_of_their_curvature(phi, top, bottom):
    shape = inspect(Channel(find_loss(Loss(phi)), fake=False), ())
    assert (shape.top, shape.bottom) == pytest.approx((top, bottom), rel=1e-9, abs=1e-11)


def test_a_notebooks_global_is_read_at_each_call():
    settings = {"scale": 1}
    loss = Loss(lambda u: settings["scale"] * u**2 / 2)
    first = find_loss(loss)
    settings["scale"] = 1 + 1e-15
    assert find_loss(loss) != first
    settings["scale"] = 1
    assert find_loss(loss) == first


def test_exact_is_for_the_quadratic_loss():
    with pytest.raises(InputError, match="only for `loss: quadratic`"):
        linear_gan.exact(**POINT, d=100, loss="logcosh")


@pytest.mark.parametrize(
    ("setting", "text", "message"),
    [
        ("logcos", "", "Did you mean 'logcosh'"),
        ("gone.py:phi", "", "cannot read .*gone.py"),
        ("mine.py:phy", FILE, "Did you mean 'phi'"),
        ("mine.py:SCALE", FILE, "made of functions"),
        ("mine.py:phi", "x = 1\ndef phi(u:", "mine.py:2"),
        ("mine.py:phi", "x = 1\n1 / 0", "mine.py:2: ZeroDivisionError"),
        ("mine.py:phi", "import sys\nsys.exit(0)", "mine.py:2: this ends the program"),
        (
            "mine.py:phi",
            "import jax\ndef phi(u):\n    jax.debug.print('{}', u)\n    return u * u",
            "jax.debug.print",
        ),
    ],
)
def test_a_bad_file_is_named_with_the_line_of_the_config(tmp_path, setting, text, message):
    (tmp_path / "mine.py").write_text(text)
    with pytest.raises(SaddlesweepError, match=f"study.yaml:6.*{message}"):
        plan_for(tmp_path, STUDY.replace("mine.py:phi", setting))


def test_a_loss_travels_with_its_data_and_is_keyed_by_them(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from pathlib import Path\n"
        "WEIGHT = float(Path(__file__).with_name('weight.txt').read_text())\n"
        "def phi(u): return WEIGHT * u * u\n"
    )
    losses = []
    for weight in ("2", "3"):
        (tmp_path / "weight.txt").write_text(weight)
        losses.append(find_loss("mine.py:phi", tmp_path))
    assert repr(losses[0]) != repr(losses[1])
    sent = cloudpickle.dumps(losses[0])
    for path in tmp_path.iterdir():
        path.unlink()
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).phi(10))"
    assert subprocess.check_output([sys.executable, "-c", script], input=sent).strip() == b"200.0"


def test_a_loss_may_import_a_module_beside_it_and_is_keyed_by_it(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import gain\ndef phi(u):\n    from shape import square\n    return gain.HALF * square(u)"
    )
    (tmp_path / "shape.py").write_text("def square(u): return u * u")
    study = "sweeps: {s: {model: linear_gan, loss: 'mine.py:phi', grid: {alpha: 100, r: 1.5}}}"
    tiles = []
    for half in ("0.4", "0.5"):
        (tmp_path / "gain.py").write_text(f"HALF = {half}")
        tiles += plan_for(tmp_path, study).tiles.values()
    assert tiles[0].path != tiles[1].path
    for path in tmp_path.glob("*.py"):
        path.unlink()
    script = "import pickle, sys; r = pickle.load(sys.stdin.buffer); print(*r.run(r.rows())['eps'])"
    sent = cloudpickle.dumps(tiles[1].request)
    eps = float(subprocess.check_output([sys.executable, "-P", "-c", script], input=sent))
    assert eps == pytest.approx(linear_gan.theory(alpha=100, r=1.5).eps.item())


@pytest.mark.slow
def test_a_users_loss_through_the_workflow_and_what_an_edit_redoes(tmp_path):
    folder = tmp_path / "study"
    folder.mkdir()
    (folder / "mine.py").write_text(FILE + SPY)
    plan_for(folder, STUDY)
    run = ["--cores", 1, "--configfile", folder / "study.yaml"]
    command(tmp_path, *SNAKEMAKE, *run, env={"PJRT_NPROC": "2"})
    threads = int(sys.platform == "linux")
    assert set((folder / "seen.txt").read_text().splitlines()) == {f"float64 {threads}"}

    # Single precision on a worker would miss both of these by far.
    same = POINT | {"width": [1, 2], "loss": f"{folder}/mine.py:phi"}
    for name, result, tol in [
        ("theory", linear_gan.theory(**same), 1e-10),
        ("train", linear_gan.train(**same, d=30, trials=2), 1e-9),
    ]:
        assert_same(
            folder / f"results/mine/{name}.zarr", result.assign_attrs(loss="mine.py:phi"), tol
        )
    assert (result.n_solved == 2).all()
    assert (result.norm2.sel(width=1) != result.norm2.sel(width=2)).all()

    carry_out(plan_for(folder, STUDY + OTHER))

    def redone(old, new):
        assert old in FILE
        (folder / "mine.py").write_text(FILE.replace(old, new))
        return sorted({tile.label for tile in plan_for(folder, STUDY + OTHER).tiles.values()})

    assert redone("Pseudo-Huber.", "Other words.") == redone("return u\n", "return -u\n") == []
    assert redone("SCALE = 1.0", "SCALE = 1.1") == ["mine.theory", "mine.train"]


def test_planning_with_a_built_in_loss_does_not_import_jax(tmp_path):
    script = (
        "import sys, pathlib; from saddlesweep import Loss\n"
        "from saddlesweep.sweep import plan\n"
        "from saddlesweep.sweep.config.study import load_study\n"
        "study = load_study(pathlib.Path(sys.argv[1]))\n"
        "print(bool(plan.Plan(study).tiles), 'jax' in sys.modules)"
    )
    study = ROOT / "workflow/examples/logcosh.yaml"
    assert command(tmp_path, sys.executable, "-c", script, study).split() == ["True", "False"]


@pytest.mark.parametrize("name", ["vanilla", "my_loss"])
def test_the_other_examples_are_valid(name):
    (sweep,) = load_study(ROOT / f"workflow/examples/{name}.yaml").sweeps
    assert [request.method.name for request in sweep.families] == ["theory", "train"]


def test_trajectories_reach_the_store(tmp_path):
    text = "sweeps: {s: {model: linear_gan, grid: {alpha: 100, r: [0.5, 1.5]}, train: "
    text += "{d: 200, trials: 2, trajectories: true, max_steps: 500}}}"
    carry_out(plan_for(tmp_path, text))
    expected = linear_gan.train(
        alpha=100, r=[0.5, 1.5], d=200, trials=2, trajectories=True, max_steps=500
    )
    assert_same(tmp_path / "results/s/train.zarr", expected)
    assert xr.open_zarr(tmp_path / "results/s/train.zarr").trajectory_q.dims[0] == "step"


def test_a_periodic_loss_is_refused_and_an_option_is_no_axis():
    with pytest.raises(InputError, match="periodic"):
        linear_gan.theory(alpha=10, r=1, loss=lambda u: 1 - jnp.cos(u))
    assert Loss(lambda u, width=2, approximate=True: u).defaults == {"width": 2}


def test_the_names_of_parameters_do_not_disturb_the_analyses(tmp_path):
    names = ["high", "place", "size", "slope", "error"]
    defaults = ", ".join(f"{name}=1.0" for name in names)
    (tmp_path / "loss.py").write_text(
        f"def phi(u, {defaults}): return {'*'.join(names)} * u * u / 2"
    )
    grid = (
        "{alpha: 10, r: {linear: [0.4, 2], num: 10}, eta: 0.5, lam: 8, slope: [1, 1.1], size: [1]}"
    )
    train = "{d: 20, trials: 2, grid: {r: 0.5}}"
    sweep = f"{{model: linear_gan, loss: 'loss.py:phi', grid: {grid}, train: {train}}}"
    carry_out(plan_for(tmp_path, f"sweeps: {{s: {sweep}}}"), figures=True)

    found = analysis.open_sweep(tmp_path / "results/s")
    closed_form = linear_gan.theory(alpha=10, r=[0.4, 2], eta=0.5, lam=8)
    boundaries = found["boundaries"].load().query(point="slope == 1 and along == 'r'")
    assert boundaries.r.item() == pytest.approx(analysis.phase_boundaries(closed_form).r.item())
    best = analysis.best_ratio(closed_form).error.sel(reading="game").item()
    assert found["best_ratio"].error.sel(reading="game", slope=1).values == pytest.approx(best)
    assert found["train_agreement"].loss_slope.values.tolist() == [1, 1.1]
