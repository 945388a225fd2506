"""The linear GAN with a sparse teacher, and an L1 penalty on the generator."""

import jax.numpy as jnp
import numpy as np

from saddlesweep import Game, Model, Parameter


def data(p, d, rng):
    n, n_fake, k = round(p.alpha * d), round(p.r * p.alpha * d), max(1, round(p.density * d))
    teacher = (np.arange(d) < k) / np.sqrt(k)
    noise = np.sqrt(p.eta) * rng.standard_normal((n + n_fake, d))
    real = np.outer(rng.standard_normal(n), teacher) + noise[:n]
    return {"teacher": teacher, "real": real, "z": rng.standard_normal(n_fake), "noise": noise[n:]}


def value(w, v, data, p):
    real = data["real"] @ v
    fake = data["z"] * (w @ v) + data["noise"] @ v
    return (real @ real - fake @ fake) / (2 * p.d) + (w @ w - p.lam * v @ v) / 2


def start(data, p, d, rng):
    return 0.1 * rng.standard_normal((2, d)) / np.sqrt(d)


def eps(w, v, data, p):
    return w @ w - 2 * abs(w @ data["teacher"]) + 1


def shrink(w, step, p):
    return jnp.sign(w) * jnp.maximum(abs(w) - step * p.l1 / np.sqrt(p.d), 0)


game = Game(
    value,
    data=data,
    start=start,
    penalty_w=lambda w, p: p.l1 * abs(w).sum() / np.sqrt(p.d),
    prox_w=shrink,
    observe={"eps": eps, "support": lambda w, v, data, p: (w != 0).mean()},
    variables={"eps": "error of w, up to its sign", "support": "share of w that is not 0"},
    draw=("alpha", "r", "eta", "density"),
)
model = Model(
    parameters={
        "alpha": Parameter(1, 100, "log", meaning="real samples per dimension"),
        "r": Parameter(0.1, 10, default=1, meaning="fake samples per real sample"),
        "eta": Parameter(0.01, 10, default=0.5, meaning="variance of the noise"),
        "density": Parameter(0, 1, default=0.1, meaning="share of the teacher that is not 0"),
        "lam": Parameter(0, 100, meaning="ridge on the discriminator"),
        "l1": Parameter(0, 100, meaning="L1 penalty on the generator"),
    },
    simulate=game,
)
