"""A generator learns the mean of its data from a discriminator with one hidden layer."""

import jax
import jax.numpy as jnp
import numpy as np

from saddlesweep import Game, Model, Parameter


def data(p, d, rng):
    real, noise = rng.standard_normal((2, round(p.alpha * d), d))
    mean = np.full(d, d**-0.5)
    return {"mean": mean, "real": real + mean, "noise": noise}


def score(v, x):
    return jnp.tanh(x @ v["hidden"]) @ v["out"]


def value(w, v, data, p):
    real, fake = score(v, data["real"]), score(v, data["noise"] + w)
    likelihood = jax.nn.log_sigmoid(real).mean() + jax.nn.log_sigmoid(-fake).mean()
    # The output weights are held near 1, so that a small hidden layer still has a say.
    ridge = (v["hidden"] ** 2).sum() + ((v["out"] - 1) ** 2).sum()
    return likelihood - p.lam * ridge / 2 + p.lam_gen * w @ w / 2


def start(data, p, d, rng):
    hidden = rng.standard_normal((d, p.width)) / np.sqrt(d)
    return rng.standard_normal(d) / np.sqrt(d), {"hidden": 0.1 * hidden, "out": np.ones(p.width)}


game = Game(
    value,
    data=data,
    start=start,
    observe={
        "error": lambda w, v, data, p: ((w - data["mean"]) ** 2).sum(),
        "hidden_norm2": lambda w, v, data, p: (v["hidden"] ** 2).sum(),
    },
    variables={"error": "squared distance of w from the data's mean"},
    draw=("alpha",),
)
model = Model(
    parameters={
        "alpha": Parameter(1, 100, "log", meaning="samples per dimension"),
        "lam": Parameter(0.01, 100, "log", meaning="ridge on the discriminator"),
        "lam_gen": Parameter(0, 10, default=0.05, meaning="ridge on the generator"),
        "width": Parameter(1, 64, default=3, whole=True, meaning="hidden units"),
    },
    simulate=game,
)
