"""Colours and labels, shared by all figures."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PURPLE = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
VERMILION, SKY, YELLOW, BLACK = "#D55E00", "#56B4E9", "#F0E442", "#000000"
LINE_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, VERMILION, SKY, BLACK, "#999933")

Look = dict[str, Any]  # keywords for an artist


def axis_label(coordinate: xr.DataArray) -> str:
    return f"${coordinate.symbol}$, {coordinate.long_name}"


def value_label(coordinate: xr.DataArray, value: float) -> str:
    return f"${coordinate.symbol} = {tex_number(value)}$"


def point_label(point: xr.Dataset, names: Iterable[Hashable]) -> str:
    return ",  ".join(value_label(point[name], point[name].item()) for name in names)


def plain(text: str) -> str:
    """Users' text, which Matplotlib must not read as maths."""
    return text.replace("$", r"\$")


def tex_number(value: float) -> str:
    if np.isinf(value):
        return r"\infty" if value > 0 else r"-\infty"
    mantissa, _, exponent = f"{value:.6g}".partition("e")
    if not exponent:
        return mantissa
    power = f"10^{{{int(exponent)}}}"
    return power if mantissa == "1" else rf"{mantissa}\times {power}"


def note(ax: Axes, text: str) -> None:
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color="0.4")
