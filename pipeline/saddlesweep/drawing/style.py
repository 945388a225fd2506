"""Colours, labels and files, shared by all figures."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PURPLE = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
VERMILION, SKY, YELLOW, BLACK = "#D55E00", "#56B4E9", "#F0E442", "#000000"
LINE_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, VERMILION, SKY, BLACK, "#999933")

Look = dict[str, Any]  # keywords for an artist


def axis_label(coordinate: xr.DataArray) -> str:
    return f"${coordinate.symbol}$, {coordinate.long_name}"


def value_label(coordinate: xr.DataArray, value: float) -> str:
    return f"${coordinate.symbol} = {tex_number(value)}$"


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


def save(figure: Figure, stem: Path) -> list[Path]:
    paths = [stem.with_name(f"{stem.name}.{suffix}") for suffix in ("png", "pdf")]
    # Lay out once: it takes longer than drawing.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)
    # Journals refuse Type 3 fonts, the default.
    with rc_context({"pdf.fonttype": 42}):
        for path in paths:
            figure.savefig(path, dpi=160)
    return paths
