"""The figures that every sweep of the one-layer GAN gets."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from saddlesweep.datasets.described import described
from saddlesweep.datasets.grids import is_numeric, swept
from saddlesweep.datasets.panels import Results
from saddlesweep.datasets.planes import evenly_spaced, is_logarithmic
from saddlesweep.models.one_layer_gan.scaling import fit_slope, in_fit
from saddlesweep.models.one_layer_gan.status import Status
from saddlesweep.numerics.arrays import Array
from saddlesweep.plots.parts import page, style
from saddlesweep.plots.parts.curves import mean_markers
from saddlesweep.plots.parts.legends import Legend
from saddlesweep.plots.parts.panels import Figures, facet_figures

_AXIS_LABELS = {
    "cov_error": r"error $\|\Sigma_*^{-1/2}\Sigma\Sigma_*^{-1/2} - I\|_F$",
    "tv": "total variation",
}
_RIVALS: dict[str, tuple[str, style.Look]] = {
    "mle_error": (
        "maximum likelihood",
        {"linestyle": "--", "marker": "s", "markersize": 8, "fillstyle": "none"},
    ),
    "moment_error": ("moments of all samples", {"linestyle": ":", "marker": "^", "markersize": 4}),
}
_CAPTIONS = {
    "errors": "The error of the learned covariance for each d, beside those of other estimators.",
    "total_variation": "The total variation between the learned and the true distribution.",
    "collapse": "The error of the learned covariance against d(d + 1)/n. "
    "With an invertible activation, all d fall on one curve.",
}
_FLAGGED: style.Look = {"linestyle": "", "marker": "x", "markersize": 3.5, "alpha": 0.4}


def draw(results: Results, analyses: Results) -> Figures:
    results = described(results)
    train = results["train"]
    varying = [name for name in swept(train) if is_numeric(train[name])]
    x = "n" if "n" in varying or not varying else varying[0]
    heading = f"Nested SGDA: mean ± s.e. (trials: {train.sizes['trial']})"
    for file, name in [("errors", "cov_error"), ("total_variation", "tv")]:
        panel = partial(_errors, name=name, x=x)
        yield from facet_figures(file, heading, results, (x,), panel, caption=_CAPTIONS[file])
    caption = _CAPTIONS["collapse"]
    yield from facet_figures("collapse", heading, results, ("n",), _collapse, caption=caption)


def _errors(ax: Axes, panel: Results, name: str, x: str) -> Legend:
    train = panel["train"]
    at = np.atleast_1d(train[x])
    rivals = list(_RIVALS) if name == "cov_error" else []
    if train.activation != "relu":
        rivals = rivals[:1]  # the two are the same
    legend: Legend = {}
    slopes = []
    for runs, colour in _sizes(train):
        legend |= _trials(ax, runs, name, at, colour)
        for rival in rivals:
            label, look = _RIVALS[rival]
            ax.plot(at, runs[f"{rival}_mean"].values.ravel(), color=colour, linewidth=0.8, **look)
            legend[label] = Line2D([], [], color="0.2", linewidth=0.8, gid=f"1 {label}", **look)
        fit = fit_slope(runs, name) if x == "n" else None
        if fit and np.isfinite(fit.slope):
            fitted = at[in_fit(runs)]
            text = f"{fit.slope:.3f}"
            if np.isfinite(fit.slope_sem):
                text += f" ± {fit.slope_sem:.3f}"
            curve = fit.prefactor * fitted**fit.slope
            ax.plot(fitted, curve, color=colour)
            slopes.append(f"{text.replace('-', '−')} at {style.point_label(runs, ['d'])}")
            legend["fit where all trials are solved"] = Line2D([], [], color="0.2", gid="1")
    if slopes:
        ax.set_title(page.heading(["slope " + slopes[0], *slopes[1:]]))
    scale = "log" if x == "n" or is_logarithmic(at) else "linear"
    ax.set(xscale=scale, xlabel=style.axis_label(train[x]), yscale="log", ylabel=_AXIS_LABELS[name])
    return legend


def _collapse(ax: Axes, panel: Results) -> Legend:
    train = panel["train"]
    ratio = train.d * (train.d + 1) / train.n
    legend: Legend = {}
    for runs, colour in _sizes(train):
        legend |= _trials(ax, runs, "cov_error", ratio.sel(d=runs.d).values.ravel(), colour)
    ends = np.array([ratio.min() / 2, ratio.max() * 2])
    (line,) = ax.plot(ends, np.sqrt(ends), color="0.2", linewidth=1, gid="1")
    ax.set(xscale="log", xlabel="$d(d + 1)/n$", yscale="log", ylabel=_AXIS_LABELS["cov_error"])
    return legend | {r"$\sqrt{d(d + 1)/n}$, the law of invertible activations": line}


def _sizes(train: xr.Dataset) -> Iterator[tuple[xr.Dataset, str]]:
    sizes = evenly_spaced(train.d.values, len(style.LINE_COLOURS))
    return zip((train.sel(d=d) for d in sizes), style.palette(), strict=False)


def _trials(ax: Axes, runs: xr.Dataset, name: str, at: Array, colour: str) -> Legend:
    """The means of one d. A flagged trial enters no mean, and is shown on its own."""
    mean, sem, solved = (
        runs[v].values.ravel() for v in (f"{name}_mean", f"{name}_sem", "n_solved")
    )
    legend = mean_markers(ax, at, mean, sem, solved / runs.sizes["trial"], colour, "o")
    label = style.value_label(runs.d, runs.d.item())
    legend[label] = Line2D([], [], linestyle="", marker="o", color=colour, gid=f"0 {runs.d:03}")

    status, values = (runs[v].values.reshape(at.size, -1) for v in ("status", name))
    for flag, marker in [(Status.too_few_samples, "x"), (Status.truth_outside, "+")]:
        point, trial = np.nonzero(status == flag)
        if point.size:
            look: style.Look = _FLAGGED | {"marker": marker}
            ax.plot(at[point], values[point, trial], color=colour, **look)
            legend[f"a trial with {style.words(flag.name)}"] = Line2D(
                [], [], color="k", gid="3", **look
            )
    return legend
