"""Training against the general theory, at random points of every branch.

    python -m benchmarks.validate_training [--seed N] [--points N]

One point of each of the four cases takes about two minutes of one core. It prints a table, and
draws the figure that the docs have as images/validation.png.
"""

import argparse
import secrets
from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from saddlesweep import linear_gan
from saddlesweep.plots.parts import style

TRIALS = {1000: 16, 3000: 8, 10_000: 3, 30_000: 2}
# The power of 1/d in the leading correction: a generator at w = 0 has no twin to choose from.
CASES = {
    ("logcosh", "signal"): 0.5,
    ("vanilla", "noise"): 0.5,
    ("logcosh", "detected"): 1.0,
    ("vanilla", "trivial"): 1.0,
}
RANGES = {
    "alpha": (2, 8),
    "r": (0.4, 1.5),
    "eta": (0.25, 1),
    "rho": (0.5, 2),
    "lam": (0.5, 8),
    "lam_gen": (0.03, 30),
}
OBSERVABLES = ("value", "q", "norm2", "overlap")


def points(rng: np.random.Generator, loss: str, branch: str) -> Iterator[tuple[dict, xr.Dataset]]:
    """Log-uniform points whose branch holds within ±20% of λ and λ̃: boundaries need a larger d."""
    while True:
        point = {
            name: float(f"{np.exp(rng.uniform(*np.log(ends))):.3g}")
            for name, ends in RANGES.items()
        }
        around = {name: point[name] * np.array([0.8, 1, 1.2]) for name in ("lam", "lam_gen")}
        theory = linear_gan.theory(**point | around, loss=loss)
        if theory.branch_stable.sel(branch=branch).all():
            yield point, theory.isel(lam=1, lam_gen=1)


def extrapolate(samples: dict[int, np.ndarray], power: float) -> tuple[float, float]:
    """The limit and its standard error. The variance of a trial is pooled, as 1/d."""
    d = np.concatenate([np.full(values.size, d) for d, values in samples.items()])
    fit, covariance = np.polyfit(
        d**-power, np.concatenate([*samples.values()]), 1, w=np.sqrt(d), cov=True
    )
    return fit[1], np.sqrt(covariance[1, 1])


def compare(seed: int, count: int) -> Iterator[tuple[tuple[str, str], str, float, float, float]]:
    rng = np.random.default_rng(seed)
    print(
        "| loss | branch | "
        + " | ".join(RANGES)
        + " | solved | z: "
        + " | ".join(OBSERVABLES)
        + " |"
    )
    for case, power in CASES.items():
        for _, (point, theory) in zip(range(count), points(rng, *case), strict=False):
            runs = {
                d: linear_gan.train(
                    **point, loss=case[0], d=d, trials=n, seed=seed, tol=1e-5, max_steps=2000
                )
                for d, n in TRIALS.items()
            }
            scores = []
            for name in OBSERVABLES:
                if theory[name] == 0:
                    scores.append("")
                    continue
                samples = {d: run[name].dropna("trial").values[0] for d, run in runs.items()}
                limit, error = extrapolate(samples, power)
                scores.append(f"{(limit - theory[name].item()) / error:+.1f}")
                yield case, name, theory[name].item(), limit, error
            solved = "/".join(str(run.n_solved.item()) for run in runs.values())
            print(
                "|",
                " | ".join(map(str, [*case, *point.values(), solved, *scores])),
                "|",
                flush=True,
            )


def draw(rows: list[tuple], seed: int) -> Figure:
    figure = Figure(figsize=(12, 5.6), layout="constrained")
    axes = figure.subplots(2, len(OBSERVABLES), sharex="col", height_ratios=[2, 1])
    for name, (top, bottom) in zip(OBSERVABLES, axes.T, strict=True):
        for case, colour, marker in zip(CASES, style.LINE_COLOURS, "osD^", strict=False):
            if found := [row[2:] for row in rows if row[:2] == (case, name)]:
                theory, limit, error = np.transpose(found)
                look = {"color": colour, "marker": marker, "markersize": 4, "linestyle": ""}
                top.errorbar(theory, limit, error, label=", ".join(case), **look)
                bottom.plot(theory, (limit - theory) / error, **look)
        if name in ("q", "norm2"):
            top.set(xscale="log", yscale="log")
        ends = top.get_xlim()
        top.plot(ends, ends, color="0.5", linewidth=0.8, zorder=0)
        top.set(title=name, xlim=ends)
        bottom.axhspan(-2, 2, color="0.92", zorder=0)
        bottom.set_xlabel("theory")
        bottom.tick_params(which="minor", labelbottom=False)
        bottom.set_ylim(np.array([-1, 1]) * max(4, *np.abs(bottom.get_ylim())))
    axes[0, 0].set_ylabel(r"training, extrapolated to $d = \infty$")
    axes[1, 0].set_ylabel("difference / s.e.")
    axes[0, 0].legend(frameon=False, fontsize="small")
    figure.suptitle(
        f"Training at d = {min(TRIALS)} to {max(TRIALS):,} against the theory (seed {seed})"
    )
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--points", type=int, default=6, help="of each case")
    parser.add_argument("--out", default="validation.png")
    arguments = parser.parse_args()
    seed = arguments.seed
    print(f"seed {seed}\n")
    rows = list(compare(seed, arguments.points))
    z = np.array([(limit - theory) / error for *_, theory, limit, error in rows])
    print(f"{z.size} scores, r.m.s. {np.sqrt(np.mean(z**2)):.2f}, largest {np.abs(z).max():.1f}")
    draw(rows, seed).savefig(arguments.out, dpi=110)
