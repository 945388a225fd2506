"""Colours and labels, shared by all figures. Only a `symbol` is TeX; all other text stays text."""

import textwrap
from collections.abc import Hashable, Iterable
from functools import cache
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.mathtext import MathTextParser
from matplotlib.ticker import LogFormatterSciNotation

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PURPLE = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
VERMILION, SKY, YELLOW, BLACK = "#D55E00", "#56B4E9", "#F0E442", "#000000"
LINE_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, VERMILION, SKY, BLACK, "#999933")
_LABEL_WIDTH = 40  # letters that fit beside a panel

Look = dict[str, Any]  # keywords for an artist


def axis_label(values: xr.DataArray) -> str:
    """For a parameter or a variable: its symbol or name, and its meaning."""
    name = str(values.name)
    meaning = str(values.attrs.get("long_name", name))
    if meaning == name:
        return symbol(values)
    return f"{symbol(values)}, {plain(wrapped(meaning))}"


def symbol(values: xr.DataArray) -> str:
    tex = values.attrs.get("symbol", "")
    return f"${tex}$" if _is_tex(tex) else plain(str(values.name))


def value_label(coordinate: xr.DataArray, value: Any) -> str:
    """`value` is a number, the name of a choice, or the formula that the parameter follows."""
    if isinstance(value, str | bool):
        is_formula = coordinate.dtype.kind in "iuf"
        start = f"{symbol(coordinate)} = " if is_formula else plain(f"{coordinate.name}: ")
        return start + plain(wrapped(str(value)))
    tex = coordinate.attrs.get("symbol", "")
    if _is_tex(tex):
        return f"${tex} = {tex_number(value)}$"
    return f"{symbol(coordinate)} = ${tex_number(value)}$"


def point_label(point: xr.Dataset, names: Iterable[Hashable]) -> str:
    return ",  ".join(value_label(point[name], point[name].item()) for name in names)


def method_label(simulation: xr.Dataset) -> str:
    """For a simulation at one size."""
    method = plain(simulation.attrs.get("method", "simulation"))
    return f"{method}, {point_label(simulation, ['d'])}" if "d" in simulation.coords else method


def plain(text: str) -> str:
    """Users' text, which Matplotlib must not read as maths."""
    return text.replace("$", r"\$")


def wrapped(text: str) -> str:
    return textwrap.fill(text, _LABEL_WIDTH, break_on_hyphens=False)


def tex_number(value: float) -> str:
    if np.isinf(value):
        return r"\infty" if value > 0 else r"-\infty"
    mantissa, _, exponent = f"{value:.6g}".partition("e")
    if not exponent:
        return mantissa
    power = f"10^{{{int(exponent)}}}"
    return power if mantissa == "1" else rf"{mantissa}\times {power}"


def use_log_scale(axis: Axis) -> None:
    if isinstance(axis, XAxis):
        axis.axes.set_xscale("log")
        axis.set_minor_formatter(_FewMinorLabels(labelOnlyBase=False))
    else:
        axis.axes.set_yscale("log")


class _FewMinorLabels(LogFormatterSciNotation):
    """Over about a decade Matplotlib labels 2, 3, 4 and 6, which overlap side by side."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        assert self.axis
        decades = np.ptp(np.log10(self.axis.get_view_interval()))
        digit = int(f"{x:.0e}"[0])
        is_shown = decades <= 0.4 or digit in ((3,) if decades > 1 else (2, 3, 6))
        return super().__call__(x, pos) if is_shown else ""


def note(ax: Axes, text: str) -> None:
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color="0.4")


@cache
def _is_tex(tex: str) -> bool:
    """A symbol that Matplotlib cannot set must not cost a run its figures."""
    try:
        return bool(tex) and "$" not in tex and bool(MathTextParser("path").parse(f"${tex}$"))
    except ValueError:
        return False
