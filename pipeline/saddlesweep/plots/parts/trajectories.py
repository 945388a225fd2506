"""Observables during training: a column for each of a few points, and a line for each trial."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from saddlesweep.datasets.flags import flag_codes
from saddlesweep.datasets.grids import parameters
from saddlesweep.datasets.planes import evenly_spaced
from saddlesweep.numerics.arrays import slices
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.panels import Legend, add_legend

PREFIX = "trajectory_"
_MAX_POINTS, _MAX_TRIALS = 4, 16


def trajectories(training: xr.Dataset, title: str) -> Figure:
    """At the largest d. `training` has variables `trajectory_*` along `step`."""
    names = sorted(
        str(name).removeprefix(PREFIX)
        for name, variable in training.items()
        if str(name).startswith(PREFIX) and "trial" in variable.dims
    )
    training = training.isel(d=-1, trial=slice(_MAX_TRIALS), missing_dims="ignore")
    sizes = {dim: size for dim, size in training.status.sizes.items() if dim != "trial"}
    # The points are chosen to span the outcomes.
    ends = training[PREFIX + names[0]].isel(step=-1).max("trial").values.ravel()
    count, chosen = ends.size, sorted(evenly_spaced(np.argsort(ends, kind="stable"), _MAX_POINTS))
    varying = [name for name in sizes if sizes[name] > 1]

    figure = Figure(figsize=(3.2 * len(chosen) + 4, 2.1 * len(names) + 1.3), layout="constrained")
    axes = figure.subplots(len(names), len(chosen), sharex="col", squeeze=False)
    legend: Legend = {}
    for column, index in zip(axes.T, chosen, strict=True):
        place = np.unravel_index(index, tuple(sizes.values()))
        point = training.isel(dict(zip(sizes, place, strict=True))).load()
        for ax, name in zip(column, names, strict=True):
            legend |= _lines(ax, point, name)
        lines = (style.point_label(point, varying[part]) for part in slices(len(varying), 2))
        column[0].set_title("\n".join(lines), fontsize="medium")
        last = point.get("steps", point.step).max().item()
        column[-1].set(xlabel="step", xscale="symlog", xlim=(0, max(10, last)))
    for ax, name in zip(axes[:, 0], names, strict=True):
        ax.set_ylabel(name)
    fixed = style.point_label(
        point,
        [
            n
            for n in (*parameters(point), "d")
            if n in point and not {*training[n].dims} & {*varying}
        ],
    )
    selection = [f"({len(chosen)} of {count} points)"] if count > len(chosen) else []
    figure.suptitle("\n".join([title, fixed, *selection]))
    add_legend(figure, legend)
    return figure


def _lines(ax: Axes, point: xr.Dataset, name: str) -> Legend:
    legend: Legend = {}
    meanings = {code: name for name, code in flag_codes(point.status).items()}
    paths = point[PREFIX + name].transpose("trial", "step").values
    for path, code in zip(paths, point.status.values, strict=True):
        colour = style.LINE_COLOURS[(code - 1) % len(style.LINE_COLOURS)]
        # Swept settings may keep different steps, and then each has gaps at the others'.
        kept = ~np.isnan(path)
        ax.plot(point.step.values[kept], path[kept], color=(colour, 0.8), linewidth=1)
        legend[meanings[code]] = Line2D([], [], color=colour, gid=f"0 {code:03}")
    mean = point.get(f"{PREFIX}{name}_mean")
    if mean is not None and len(paths) > 1:
        kept, error = mean.notnull().values, point[f"{PREFIX}{name}_sem"].values
        steps, middle, error = point.step.values[kept], mean.values[kept], error[kept]
        ax.fill_between(steps, middle - error, middle + error, color="0.2", alpha=0.25, linewidth=0)
        (legend["mean ± s.e. of all trials"],) = ax.plot(steps, middle, color="0.2", gid="0 999")
    theory = point.get(f"theory_{name}")
    if theory is not None and not theory.ndim and theory.notnull():
        look: style.Look = {"color": "black", "linestyle": "--", "linewidth": 1}
        ax.axhline(theory.item(), **look)
        legend[r"theory, $d = \infty$"] = Line2D([], [], gid="1", **look)
    # A run that blows up would flatten all the others.
    if np.fmax.reduce(paths, axis=None) > 1e3 * np.fmax.reduce(paths[:, :2], axis=None) > 0:
        ax.set_yscale("symlog" if (paths < 0).any() else "log")
    return legend
