"""Theory against simulation, from `analysis.compare`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from saddlesweep.datasets.described import method_name
from saddlesweep.datasets.flags import flag_codes, flag_counts
from saddlesweep.datasets.grids import is_numeric, parameters
from saddlesweep.datasets.planes import evenly_spaced, is_logarithmic
from saddlesweep.plots.parts import page, style, ticks
from saddlesweep.plots.parts.legends import Label, Legend
from saddlesweep.plots.parts.outcomes import status_colours
from saddlesweep.plots.parts.panels import option_lines
from saddlesweep.plots.parts.pen import USUAL, Pen

_MAX_LINES = 40
_VERDICTS = {
    "agrees": (style.BLUE, "o"),
    "undecided": (style.PURPLE, "D"),
    "off_at_one_d": (style.ORANGE, "s"),
    "disagrees": (style.VERMILION, "X"),
    "too_few_solved": ("0.6", "v"),
}


def agreement_figure(comparison: xr.Dataset) -> Figure:
    figure, axes = page.new_page(len(PANELS), len(PANELS))
    legend: Legend = {}
    for ax, panel in zip(axes, PANELS.values(), strict=True):
        legend |= panel(ax, comparison)
    counts = flag_counts(comparison.verdict)
    method = comparison.attrs["method"]
    fixed = [name for name in parameters(comparison) if comparison[name].size == 1]
    title = page.heading(
        f"Theory against {style.words(method_name(comparison))}, {_observable(comparison)}",
        style.point_label(comparison, fixed),
        *option_lines({method: comparison}),
        "Points: " + page.heading(f"{style.words(name)} {n}" for name, n in counts.items()),
        f"Bars: {style.plain(comparison.error.attrs.get('long_name', 's.e.'))}; "
        "points that share their random draws have correlated errors.",
    )
    return page.finish(
        figure, title, legend, shape=0.85 if len(axes) <= page.most_columns() else 0.6
    )


def z_scores(
    ax: Axes, comparison: xr.Dataset, pen: Pen = USUAL, x: str = "theory", y: str = "z_limit"
) -> Legend:
    """`x` is "theory" or a parameter. `y` is "z" for the largest d, or "z_limit"."""
    # Here, because it brings in SciPy, which no other figure needs.
    from saddlesweep.analysis.extrapolation import Z_LIMIT

    largest = comparison.isel(d=-1)
    z = largest[y].fillna(largest.z)
    reach = max(2 * Z_LIMIT, 1.5 * float(abs(z).where(np.isfinite(z), 0).max()))
    # Without an error z is infinite, and is drawn at the edge.
    z = z.clip(-0.9 * reach, 0.9 * reach)
    ax.axhspan(-Z_LIMIT, Z_LIMIT, color="0.93", zorder=0)
    legend: Legend = {}
    wheres = {
        verdict: (largest.verdict == flag_codes(largest.verdict).get(verdict)) & z.notnull()
        for verdict in _VERDICTS
    }
    for label, look in _looks([v for v, where in wheres.items() if where.any()], pen).items():
        where = wheres[label.key]
        along, score = (each.broadcast_like(where).values[where.values] for each in (largest[x], z))
        look = pen.points(markersize=4, rasterized=score.size > 5000, **look)
        (legend[label],) = ax.plot(along, score, **look)
    if not legend:
        style.note(ax, "no point has numbers from both")
    # Linear within the limit; however far off a point is, it stays in view.
    ax.set_yscale("symlog", linthresh=Z_LIMIT, linscale=2)
    powers = [sign * 10**k for k in range(int(np.log10(reach)), 0, -1) for sign in (-1, 1)]
    ticks.at(ax.yaxis, [0, -Z_LIMIT, Z_LIMIT, *powers, -2, 2])
    ax.set(ylim=(-reach, reach), ylabel="$z$")
    if x == "theory":
        ax.set_xlabel(f"{_observable(comparison)} in theory")
    else:
        ax.set_xlabel(style.axis_label(comparison[x]))
        if is_numeric(comparison[x]) and is_logarithmic(np.sort(np.ravel(comparison[x]))):
            ax.set_xscale("log")
    has_fit = y == "z_limit" and largest.z_limit.notnull().any()
    title = f"after extrapolation in {_power(comparison)}" if has_fit else "at the largest $d$"
    page.set_title(ax, title)
    return legend


def approach(ax: Axes, comparison: xr.Dataset, pen: Pen = USUAL) -> Legend:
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
    verdicts = np.array([names[code] for code in table.verdict.values[chosen]], dtype=object)
    verdicts[~np.isin(verdicts, list(_VERDICTS))] = "too_few_solved"
    table = table.isel(point=chosen).transpose("point", "d")
    pen, legend = replace(pen, has_lines_and_markers=True), Legend()
    for label, look in _looks([each for each in _VERDICTS if each in verdicts], pen).items():
        own = table.isel(point=verdicts == label.key)
        faint = style.Look(color=to_rgba(look["color"], 0.6), linewidth=0.7)
        distance, error = np.ravel(own["mean"] - own.theory), np.ravel(own.error)
        bars = pen.bars(marker=look["marker"], markersize=3, elinewidth=0.7, **faint)
        ax.errorbar(np.tile(x, own.sizes["point"]), distance, error, **bars)
        # One line for all the fits, which NaN keeps apart.
        ends = np.array([0, x.max(), np.nan])
        fits = (own.limit - own.theory).values[:, None] + own.slope.values[:, None] * ends
        ax.plot(np.tile(ends, len(fits)), fits.ravel(), **pen.line(**faint))
        legend[label] = Line2D([], [], **pen.points(markersize=4, **look))
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set(
        xlabel=_power(comparison), ylabel="mean − theory", xlim=(-0.04 * x.max(), 1.08 * x.max())
    )
    if len(chosen) < len(ranked):
        page.set_title(ax, f"{len(chosen)} of {len(ranked)} points, the worst included")
    return legend


def shares(ax: Axes, comparison: xr.Dataset, pen: Pen = USUAL) -> Legend:
    share = comparison.share.mean({*comparison.share.dims} - {"outcome", "d"}).transpose(
        "outcome", "d"
    )
    colours = status_colours(list(share.outcome.values)) | {
        "solved": "#9ecae8",
        "not_computed": "white",
    }
    present = [str(each.outcome.item()) for each in share if each.values.any()]
    colours |= pen.chosen_colours(present)
    if pen.has_one_colour:
        colours["solved"] = pen.color
    look = style.Look(edgecolor="0.3")
    look |= {name: value for name, value in pen.keywords.items() if hasattr(Patch, f"set_{name}")}
    legend: Legend = {}
    places, below = np.arange(share.d.size), np.zeros(share.d.size)
    for order, outcome in enumerate(present):
        heights = share.sel(outcome=outcome).values
        ax.bar(places, heights, bottom=below, color=colours[outcome], **look)
        short = style.words(outcome)
        sample = Patch(facecolor=colours[outcome], edgecolor="0.3", gid=f"1 {order}")
        legend[Label(f"trials: {short}", short, "trials", key=outcome)] = sample
        below = below + heights
    ticks.at(ax.xaxis, places[::-1].tolist(), share.d.values[::-1].tolist())
    ax.set(xlabel="$d$", ylabel="share of all trials", ylim=(0, 1))
    return legend


def _looks(verdicts: list[str], pen: Pen) -> dict[Label, style.Look]:
    colours = pen.colours({verdict: _VERDICTS[verdict][0] for verdict in verdicts})
    return {
        Label(style.words(verdict).replace("one d", "one $d$"), series=True, key=verdict): {
            "color": colours[verdict],
            "marker": marker,
            "gid": f"0 {order}",
        }
        for order, (verdict, (_, marker)) in enumerate(_VERDICTS.items())
        if verdict in verdicts
    }


def _observable(comparison: xr.Dataset) -> str:
    attrs = comparison.attrs
    return style.name_label(attrs["observable"], attrs.get("observable_symbol", ""))


def _power(comparison: xr.Dataset) -> str:
    exponent = comparison.attrs.get("bias_exponent", 0.5)
    return "$d^{-1/2}$" if exponent == 0.5 else f"$d^{{-{exponent:.3g}}}$"


PANELS: dict[str, Callable[..., Legend]] = {"z": z_scores, "approach": approach, "shares": shares}
