"""Theory against simulation, from `analysis.compare`."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from saddlesweep.analysis.extrapolation import Z_LIMIT
from saddlesweep.datasets.flags import flag_codes, flag_counts
from saddlesweep.datasets.planes import evenly_spaced
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.outcomes import status_colours
from saddlesweep.plots.parts.panels import Legend, add_legend

_MAX_LINES = 40
_VERDICTS = {
    "agrees": (style.BLUE, "o"),
    "undecided": (style.PURPLE, "D"),
    "off_at_one_d": (style.ORANGE, "s"),
    "disagrees": (style.VERMILION, "X"),
    "too_few_solved": ("0.6", "v"),
}


def agreement_figure(comparison: xr.Dataset) -> Figure:
    figure = Figure(figsize=(14.5, 4.6), layout="constrained")
    legend: Legend = {}
    for ax, panel in zip(
        figure.subplots(1, 3, width_ratios=(3, 3, 2)), PANELS.values(), strict=True
    ):
        legend |= panel(ax, comparison)
    add_legend(figure, legend)
    tally = ", ".join(f"{name} {count}" for name, count in flag_counts(comparison.verdict).items())
    method, name = comparison.attrs["method"], comparison.attrs["observable"]
    figure.suptitle(f"Theory against {method}, {name}. Points: {tally}", wrap=True)
    figure.supxlabel(
        f"Bars: {style.plain(comparison.error.attrs.get('long_name', 's.e.'))}; "
        "points that share their random draws have correlated errors.",
        size="small",
    )
    return figure


def z_scores(ax: Axes, comparison: xr.Dataset) -> Legend:
    largest = comparison.isel(d=-1)
    z = largest.z_limit.fillna(largest.z)
    reach = max(2 * Z_LIMIT, 1.5 * float(abs(z).where(np.isfinite(z), 0).max()))
    # Without an error z is infinite, and is drawn at the edge.
    z = z.clip(-0.9 * reach, 0.9 * reach)
    ax.axhspan(-Z_LIMIT, Z_LIMIT, color="0.93", zorder=0)
    legend: Legend = {}
    for order, (verdict, (colour, marker)) in enumerate(_VERDICTS.items()):
        where = (largest.verdict == flag_codes(largest.verdict).get(verdict)) & z.notnull()
        if where.any():
            theory, score = (
                values.broadcast_like(where).values[where.values] for values in (largest.theory, z)
            )
            look: style.Look = {"linestyle": "", "color": colour, "marker": marker, "markersize": 4}
            ax.plot(theory, score, rasterized=score.size > 5000, **look)
            legend[verdict] = Line2D([], [], gid=f"0 {order}", **look)
    if not legend:
        style.note(ax, "no point has numbers from both")
    # Linear within the limit; however far off a point is, it stays in view.
    ax.set_yscale("symlog", linthresh=Z_LIMIT, linscale=2)
    ticks = [
        -Z_LIMIT,
        -2,
        0,
        2,
        Z_LIMIT,
        *(s * 10**k for s in (-1, 1) for k in range(1, int(np.log10(reach)) + 1)),
    ]
    ax.set_yticks(ticks, [f"${style.tex_number(tick)}$" for tick in ticks])
    ax.set(ylim=(-reach, reach), xlabel=f"{comparison.attrs['observable']} in theory", ylabel="$z$")
    has_fit = largest.z_limit.notnull().any()
    ax.set_title(
        f"after extrapolation in {_power(comparison)}" if has_fit else "at the largest $d$"
    )
    return legend


def approach(ax: Axes, comparison: xr.Dataset) -> Legend:
    """The distance from the theory against d^−p. The points furthest off are always drawn."""
    table = comparison[["mean", "error", "theory", "limit", "limit_error", "slope", "verdict", "z"]]
    dims = comparison.verdict.dims
    table = table.stack(point=dims, create_index=False) if dims else table.expand_dims("point")
    badness = (
        abs(table.z.isel(d=-1)).values.clip(max=1e8)
        + 1e9 * (table.verdict == flag_codes(comparison.verdict)["disagrees"]).values
    )
    ranked = [index for index in np.argsort(-badness) if np.isfinite(badness[index])]
    chosen = ranked[: _MAX_LINES // 2] + evenly_spaced(ranked[_MAX_LINES // 2 :], _MAX_LINES // 2)
    names = {code: name for name, code in flag_codes(comparison.verdict).items()}
    x = comparison.d.values ** -float(comparison.attrs.get("bias_exponent", 0.5))
    for index in chosen[::-1]:
        point = table.isel(point=index)
        colour, marker = _VERDICTS.get(names[point.verdict.item()], ("0.6", "v"))
        look: style.Look = {"color": (colour, 0.6), "linewidth": 0.7}
        ax.errorbar(
            x,
            point["mean"] - point.theory,
            point.error,
            linestyle="",
            marker=marker,
            markersize=3,
            **look,
        )
        ends = np.array([0, x.max()])
        ax.plot(ends, (point.limit - point.theory).item() + point.slope.item() * ends, **look)
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set(
        xlabel=_power(comparison), ylabel="mean − theory", xlim=(-0.04 * x.max(), 1.08 * x.max())
    )
    ax.set_title(
        f"{len(chosen)} of {len(ranked)} points, the worst included"
        if len(chosen) < len(ranked)
        else ""
    )
    return {}


def shares(ax: Axes, comparison: xr.Dataset) -> Legend:
    share = comparison.share.mean({*comparison.share.dims} - {"outcome", "d"}).transpose(
        "outcome", "d"
    )
    colours = status_colours(list(share.outcome.values)) | {
        "solved": "#9ecae8",
        "not_computed": "white",
    }
    legend: Legend = {}
    places, below = np.arange(share.d.size), np.zeros(share.d.size)
    for order, (outcome, heights) in enumerate(
        zip(share.outcome.values, share.values, strict=True)
    ):
        if heights.any():
            bars = ax.bar(
                places,
                heights,
                bottom=below,
                color=colours[outcome],
                edgecolor="0.3",
                gid=f"1 {order}",
            )
            legend[f"trials: {outcome}"], below = bars[0], below + heights
    shown = evenly_spaced(places, 6)
    ax.set_xticks(shown, [f"${style.tex_number(share.d.values[place])}$" for place in shown])
    ax.set(xlabel="$d$", ylabel="share of all trials", ylim=(0, 1))
    return legend


def _power(comparison: xr.Dataset) -> str:
    exponent = comparison.attrs.get("bias_exponent", 0.5)
    return "$d^{-1/2}$" if exponent == 0.5 else f"$d^{{-{exponent:.3g}}}$"


PANELS = {"z": z_scores, "approach": approach, "shares": shares}
