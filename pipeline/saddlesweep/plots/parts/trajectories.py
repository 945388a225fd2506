"""Observables during training: a column for each of a few points, and a line for each trial."""

import itertools

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from saddlesweep.datasets.flags import flag_codes
from saddlesweep.datasets.grids import parameters
from saddlesweep.datasets.observables import further_dims, observables
from saddlesweep.datasets.planes import evenly_spaced
from saddlesweep.plots.parts import page, style
from saddlesweep.plots.parts.legends import Legend

PREFIX = "trajectory_"
_OF_A_PATH = (PREFIX + "{}", PREFIX + "{}_mean", PREFIX + "{}_sem")
_MAX_POINTS, _MAX_TRIALS, _MAX_ENTRIES = 4, 16, 3
_NARROWEST = 9  # of a panel, in font sizes


def trajectories(training: xr.Dataset, title: str) -> Figure:
    """At the largest d. `training` has variables `trajectory_*` along `step`."""
    training = _with_arrays_split(training)
    names = sorted(
        str(name).removeprefix(PREFIX)
        for name, variable in training.items()
        if str(name).startswith(PREFIX) and "trial" in variable.dims
    )
    training = training.isel(d=-1, trial=slice(_MAX_TRIALS), missing_dims="ignore")
    sizes = {dim: size for dim, size in training.status.sizes.items() if dim != "trial"}
    # The points are chosen to span the outcomes.
    ends = training[PREFIX + names[0]].isel(step=-1).max("trial").values.ravel()
    most = min(_MAX_POINTS, page.most_columns(least=_NARROWEST))
    count, chosen = ends.size, sorted(evenly_spaced(np.argsort(ends, kind="stable"), most))
    varying = [name for name in sizes if sizes[name] > 1]

    figure, axes = page.new_page(len(names) * len(chosen), len(chosen), least=_NARROWEST)
    legend: Legend = {}
    for number, index in enumerate(chosen):
        column = axes[number :: len(chosen)]
        place = np.unravel_index(index, tuple(sizes.values()))
        point = training.isel(dict(zip(sizes, place, strict=True))).load()
        last = point.get("steps", point.step).max().item()
        for ax, name in zip(column, names, strict=True):
            legend |= _lines(ax, point, name)
            ax.set(xlabel="step", xscale="symlog", xlim=(0, max(10, last)))
            if not number:
                ax.set_ylabel(_label(point, name))
        page.set_title(column[0], style.point_label(point, varying, training))
    page.label_outer(axes, y=False)
    fixed = [n for n in (*parameters(point), "d") if n in point]
    fixed = [n for n in fixed if not {*training[n].dims} & {*varying}]
    selection = f"({len(chosen)} of {count} points)" if count > len(chosen) else ""
    settings = style.point_label(point, fixed), style.option_labels(training)
    return page.finish(figure, page.heading(title, *settings, selection), legend, shape=0.5)


def _with_arrays_split(training: xr.Dataset) -> xr.Dataset:
    """An observable that is an array gives way to its first few entries, each with its own name."""
    for name in observables(training):
        dims, path = further_dims(training, name), PREFIX + name
        if not dims or path not in training:
            continue
        forms = [x for x in ("{}", "theory_{}", *_OF_A_PATH) if x.format(name) in training]
        places = np.ndindex(*(training.sizes[dim] for dim in dims))
        for number, place in enumerate(itertools.islice(places, _MAX_ENTRIES)):
            at, own = dict(zip(dims, place, strict=True)), f"{name}_{number}"
            training = training.assign(
                {x.format(own): training[x.format(name)].isel(at, drop=True) for x in forms}
            )
            where = style.point_label(training.isel(at), dims, training)
            training[own].attrs = {"label": f"{style.symbol(training[name])}, {where}"}
        training = training.drop_vars(x.format(name) for x in forms)
    return training


def _label(point: xr.Dataset, name: str) -> str:
    if name not in point:
        return style.words(name)
    return point[name].attrs.get("label") or style.symbol(point[name])


def _lines(ax: Axes, point: xr.Dataset, name: str) -> Legend:
    legend: Legend = {}
    palette = style.palette()
    meanings = {code: style.words(name) for name, code in flag_codes(point.status).items()}
    paths = point[PREFIX + name].transpose("trial", "step").values
    for path, code in zip(paths, point.status.values, strict=True):
        colour = palette[(code - 1) % len(palette)]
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
