"""Small studies whose numbers stand for each revision of a kernel."""

import json
import tempfile
from pathlib import Path

import numpy as np

from saddlesweep import Game, Model
from saddlesweep.sweep.config.study import study_from_mapping
from saddlesweep.sweep.storage.keys import key_parts, science_key

RECORDED = Path(__file__).with_name("recorded.json")
# Rounding can move the step at which an iteration stops, and all that is left over there.
INCIDENTAL = (
    "distance",
    "spread",
    "residual",
    "steps",
    "steps_mean",
    "steps_sem",
    "gradient_norm",
    "curvature",
    "truncation_error",
    "depth",
)

INF = float("inf")
GAN = {"alpha": [3, 30], "r": 1.5, "eta": 0.5, "lam": [1, 6, 60], "q_max": [0.5, INF]}
TRAINED = {"alpha": 10, "r": 1, "eta": 0.5, "lam": [5, 30]}
BILINEAR = {"w_xx": 1, "w_yy": 5, "w_xy": [-1, 4], "b_x": -2, "b_y": -4, "beta_min": [2, INF]}
ADVERSARIAL = {"alpha": 2, "lam": 0.1, "attack": [0, 0.3, 1.2], "label_noise": 0.3}
GAMES = [(2, 1), (INF, 1), (2, INF), (INF, INF)]
LOW_RANK = {"alpha": 20, "r": 1, "lam": [2, 30], "q_max": 1, "rank": 2}
SPIKES = {"spikes": [6, 4, 3], "bulk": [0.3, 1]}
ROWS = np.sin(np.arange(300.0) ** 2).reshape(60, 5) * [3, 2, 1.5, 1, 1]
SPIN_GLASS = f"{Path(__file__).parents[2]}/workflow/examples/sk.py:model"
DICE = Model(parameters={"x": (0, 9)}, simulate=lambda p, d, rng: {"y": rng.random()})
SADDLE = Game(
    lambda w, v, data, p: v @ (data @ w - 1) - p.x * v @ v / 2 + w @ w / 10,
    data=lambda p, d, rng: rng.standard_normal((d, d)),
    start=lambda data, p, d, rng: rng.standard_normal((2, d)),
    project_w=lambda w, p: w.clip(-0.5, 0.5),
    observe={"norm2": lambda w, v, data, p: w @ w},
)


def gan(loss="quadratic", grid=GAN, **sections):
    return {"model": "linear_gan", "loss": loss, "grid": grid, **sections}


def training(loss, **options):
    return gan(loss, TRAINED, train={"d": 16, "trials": 2, **options})


def attacked(**sections):
    return [{"model": "adversarial", "norm": n, "grid": ADVERSARIAL, **sections} for n in (2, INF)]


def games(**sections):
    grids = ({"gamma": 0.5, "beta_min": low, "beta_max": high} for low, high in GAMES)
    return [{"model": "matrix_game", "grid": grid, **sections} for grid in grids]


def low_rank(data=SPIKES, **sections):
    return {"model": "low_rank_gan", "data": data, "grid": LOW_RANK, **sections}


# For each name in a revisions.json: sweeps whose last method runs that kernel.
PROBES = {
    "linear_gan.closed_form": [gan()],
    "linear_gan.general_theory": [gan("logcosh", GAN | {"alpha": 10, "lam": [1, 5, 12]})],
    "linear_gan.exact": [gan(exact={"d": [30, 10**6], "trials": 1, "stationary": True})],
    "linear_gan.train_on_spectrum": [training("quadratic", sampler="spectrum")],
    "linear_gan.train_in_krylov_space": [training("quadratic", d=[16, 300, 10**9])],
    "linear_gan.train_lazily": [training("logcosh", d=[16, 300], trials=1)],
    "linear_gan.train_on_data": [
        training("logcosh", sampler="dense"),
        training("logcosh", optimizer="adam", batch_size=8, max_steps=20),
    ],
    "bilinear.theory": [{"model": "bilinear", "grid": BILINEAR | {"beta_max": [0.5, 20]}}],
    "bilinear.exact": [
        {"model": "bilinear", "grid": BILINEAR | {"beta_max": 3}, "exact": {"d": [5, 200]}}
    ],
    "one_layer_gan.train": [
        {
            "model": "one_layer_gan",
            "activation": "relu",
            "grid": {"n": 900, "inner_steps": 1},
            "train": {"d": 2, "trials": 1},
        }
    ],
    "adversarial.theory": attacked(),
    "adversarial.simulate": attacked(simulate={"d": 20, "trials": 1}),
    "matrix_game.theory": games(),
    # Rounding grows along a chain of samples, so this one is short.
    "matrix_game.simulate": games(simulate={"d": 8, "trials": 1, "steps": 4}),
    "low_rank_gan.theory": [low_rank(), low_rank(ROWS)],
    "low_rank_gan.simulate": [
        low_rank(simulate={"d": [12, 10**6], "trials": 1, "starts": 2}),
        low_rank(ROWS, on_rows={"trials": 1, "starts": 2}),
    ],
    "low_rank_gan.train": [low_rank(train={"d": 6, "trials": 1, "max_steps": 20})],
    "free_energy": [{"model": SPIN_GLASS, "grid": {"T": [0.5, 1.3], "J0": [0.5, 1.5]}}],
    "game": [
        {
            "model": Model(parameters={"x": (-9, 9)}, simulate=SADDLE),
            "grid": {"x": [-1, 1]},
            "simulate": {"d": 4, "trials": 2, "max_steps": steps},
        }
        for steps in (5, 10_000)
    ],
    "trial_generator": [{"model": DICE, "grid": {"x": [1, 2]}, "simulate": {"d": 3, "trials": 2}}],
}


def requests(name):
    sweeps = {f"s{number}": sweep for number, sweep in enumerate(PROBES[name])}
    with tempfile.TemporaryDirectory() as folder:
        study = study_from_mapping({"results": folder, "sweeps": sweeps})
    found = [sweep.families[-1].members[0] for sweep in study.sweeps]
    assert all(name in key_parts(request)["saddlesweep"] for request in found), name
    return found


def keys(name):
    """A user's code is keyed by its bytecode, which depends on the version of Python."""
    return [science_key(each) for each in requests(name) if not key_parts(each)["user_code"]]


def numbers(name):
    return [
        {
            variable: [float(f"{x:.10g}") for x in column.ravel().tolist()]
            for variable, column in request.run(request.rows()).items()
            if not variable.endswith(INCIDENTAL)
        }
        for request in requests(name)
    ]


def differences(old, new):
    """The variables that differ by more than another machine's rounding would make them."""
    if len(old) != len(new):
        return ["the probes"]
    return sorted(
        name
        for before, after in zip(old, new, strict=True)
        for name in before.keys() | after.keys()
        if np.shape(before.get(name)) != np.shape(after.get(name))
        or not np.allclose(before[name], after[name], rtol=1e-6, atol=1e-9, equal_nan=True)
    )


def recorded():
    return json.loads(RECORDED.read_bytes()) if RECORDED.exists() else {}
