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
RESAMPLES = 100  # of the baseline's bootstrap
RIDGES = {"log": [0.01, 1e4]}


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


def optimum_scan(grid: dict) -> xr.DataArray:
    """A local minimiser sees only NaN and a plateau here, so the usual way is a fine scan."""
    return linear_gan.theory(**grid, lam=RIDGES | {"num": 20_000}).eps.min("lam")


def collapse_loop(exact: xr.Dataset, seed: int, resamples: int) -> None:
    """A plain collapse with no corrections: Nelder–Mead from the right answer, bootstrapped."""
    values, lam, d = (
        exact.overlap.transpose("d", "lam", "trial").values,
        exact.lam.values,
        exact.d.values,
    )
    rng = np.random.default_rng(seed)

    def quality(numbers: np.ndarray, mean: np.ndarray, sem: np.ndarray) -> float:
        critical, decay, sharpening = numbers
        x, gain = (lam - critical) * d[:, None] ** sharpening, d[:, None] ** decay
        y, error = mean * gain, sem * gain
        misses = [
            (y[i] - np.interp(x[i], x[i - 1], y[i - 1], np.nan, np.nan)) / error[i]
            for i in range(1, d.size)
        ]
        return float(np.nanmean(np.square(misses)))

    for _ in range(resamples):
        picked = values[..., rng.integers(values.shape[-1], size=values.shape[-1])]
        sem = picked.std(axis=-1).mean(axis=-1, keepdims=True) / np.sqrt(values.shape[-1])
        start = [18.40625, 0.25, 0.5]
        optimize.minimize(quality, start, (picked.mean(axis=-1), sem), method="Nelder-Mead")


def searches(seed: int, eta: float) -> Iterator[Row]:
    grid = {"alpha": {"log": [1, 1000], "num": 50}, "r": 0.5, "eta": eta}
    theory = linear_gan.theory(**grid, lam=RIDGES | {"num": 60})
    ours, best = on_one_core(partial(analysis.optimum, theory, "eps", "lam"), 3)
    theirs, scanned = on_one_core(partial(optimum_scan, grid))
    gain = f"the scan's eps is up to {(scanned / best.eps - 1).max().item():.1%} higher"
    yield Row("`optimum` along λ, 50 lines", ours, theirs, accuracy=gain)

    lam, sizes = {"linear": [17.4, 19.2], "num": 91}, [10**3, 10**4, 10**5, 10**6]
    exact = linear_gan.exact(alpha=30, r=1.5, lam=lam, d=sizes, trials=400, seed=seed)
    ours, found = on_one_core(partial(analysis.finite_size_scaling, exact, "overlap", "lam"), 3)
    theirs = on_one_core(partial(collapse_loop, exact, seed, SAMPLE))[0] * RESAMPLES / SAMPLE
    critical = f"λc = {found.lam_c.item():.4f} ± {found.lam_c_error.item():.4f}; exactly 18.40625"
    yield Row("finite-size scaling, 364 points of 400 trials", ours, theirs, accuracy=critical)


def fit_loop(exact: xr.Dataset) -> xr.Dataset:
    """Of the outputs of `compare`: the limit, its error and its score, in a Dataset."""
    means, errors = exact.eps_mean.values, exact.eps_sem.values
    x, (limit, spread) = exact.d.values**-0.5, np.full((2, len(means)), np.nan)
    for index, (mean, error) in enumerate(zip(means, errors, strict=True)):
        if (error > 0).all():
            line, covariance = np.polyfit(x, mean, 1, w=1 / error, cov="unscaled")
            limit[index], spread[index] = line[1], covariance[1, 1] ** 0.5
    found = {"limit": limit, "limit_error": spread, "z": (limit - exact.theory_eps.values) / spread}
    return xr.Dataset({name: ("lam", each) for name, each in found.items()}, exact.lam.coords)


def drawn(draw) -> None:
    figure = Figure(layout="constrained")  # as ours gives itself a layout, both get one
    draw(ax=figure.subplots())
    figure.savefig(io.BytesIO(), format="png")


def run(seed: int) -> Iterator[Row]:
    eta = np.random.default_rng(seed).uniform(0.7, 1)
    a_boundary_point = on_one_core(partial(boundary_loop, eta))[0] / SAMPLE
    a_ratio = on_one_core(partial(ratio_loop, eta))[0] / SAMPLE
    yield from searches(seed, eta)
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
            f"`compare`, {side**2 // 25:,} points",
            ours,
            on_one_core(partial(fit_loop, exact), 3)[0],
        )
