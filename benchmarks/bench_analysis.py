"""Analyses, plots and exports against what one would write with SciPy, xarray and pandas."""

import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy import optimize

from benchmarks.timing import Row, on_one_core
from saddlesweep import analysis, linear_gan, plots

# Loops over points are timed on this many, and scaled.
SAMPLE = 20


def edge(alpha: float, r: float, eta: float) -> float:
    def z(x: float) -> float:
        return 1 / x + alpha * eta / (1 - eta * x) - r * alpha * eta / (1 + eta * x)

    return optimize.minimize_scalar(z, bounds=(1e-9, 1 / eta - 1e-9), options={"xatol": 1e-9}).fun


def boundary_loop(eta: float) -> None:
    for alpha in np.geomspace(30, 1000, SAMPLE):
        optimize.brentq(lambda r, alpha=alpha: edge(alpha, r, eta) - 1, 0.05, 2.5, xtol=1e-9)


def ratio_loop(eta: float) -> None:
    def error(r: float, alpha: float) -> float:
        return linear_gan.theory(alpha=alpha, r=r, eta=eta, q_max=1).eps.item()

    for alpha in np.geomspace(30, 1000, SAMPLE):
        optimize.minimize_scalar(error, bounds=(0.05, 2.5), args=(alpha,), options={"xatol": 1e-8})


def fit_loop(exact: xr.Dataset) -> None:
    means, errors = (
        exact[name].values.reshape(-1, exact.d.size) for name in ("eps_mean", "eps_sem")
    )
    x = exact.d.values**-0.5
    for mean, error in zip(means, errors, strict=True):
        if (error > 0).all():
            np.polyfit(x, mean, 1, w=1 / error, cov="unscaled")


def drawn(draw) -> None:
    figure = Figure()
    draw(ax=figure.subplots())
    figure.savefig(io.BytesIO(), format="png")


def run(seed: int) -> Iterator[Row]:
    eta = np.random.default_rng(seed).uniform(0.7, 1)
    a_boundary_point = on_one_core(partial(boundary_loop, eta))[0] / SAMPLE
    a_ratio = on_one_core(partial(ratio_loop, eta))[0] / SAMPLE
    for side in (50, 500):
        grid = {"alpha": {"log": [1, 1000], "num": side}, "r": {"linear": [0.05, 2.5], "num": side}}
        theory, size = linear_gan.theory(**grid, eta=eta), f"{side**2:,} points"
        seconds, found = on_one_core(partial(analysis.phase_boundaries, theory), 3)
        yield Row(f"boundaries, {size}", seconds, a_boundary_point * found.sizes["point"])
        seconds, best = on_one_core(partial(analysis.best_ratio, theory), 3)
        yield Row(f"best ratios, {size}", seconds, a_ratio * best.r_best.size)
        ours = on_one_core(partial(drawn, partial(plots.phase_diagram, theory)), 3)[0]
        theirs = on_one_core(partial(drawn, partial(theory.phase.T.plot, xscale="log")), 3)[0]
        yield Row(f"a phase diagram, {size}", ours, theirs)
        with TemporaryDirectory() as folder:
            plain = theory.drop_dims("branch")
            ours = on_one_core(partial(analysis.to_csv, plain, folder))[0]
            theirs = on_one_core(
                lambda plain=plain: plain.to_dataframe().to_csv(Path(folder, "a.csv"))
            )[0]
        yield Row(f"CSV, {size}", ours, theirs)

        lam = {"linear": [5, 9], "num": side**2 // 25}
        exact = linear_gan.exact(alpha=10, r=0.5, eta=0.5, lam=lam, d=[300, 1000, 3000], trials=4)
        ours = on_one_core(partial(analysis.compare, exact), 3)[0]
        yield Row(
            f"`compare`, {side**2 // 25:,} points", ours, on_one_core(partial(fit_loop, exact))[0]
        )
