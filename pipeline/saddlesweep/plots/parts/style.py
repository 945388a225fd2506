"""Colours and labels, shared by all figures. Only a `symbol` is TeX; all other text stays text."""

import re
import unicodedata
from collections.abc import Hashable, Iterable
from functools import cache, partial
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import rcParams, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.textpath import text_to_path

from saddlesweep.datasets.described import method_name
from saddlesweep.datasets.grids import listed, parameters
from saddlesweep.model.parameter import default_symbol, upright

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PURPLE = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
VERMILION, SKY, YELLOW, BLACK = "#D55E00", "#56B4E9", "#F0E442", "#000000"
LINE_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, VERMILION, SKY, BLACK, "#999933")
# Between the values in a title. A long title breaks here.
SEPARATOR = ",  "
BAR = "\N{DIVIDES}"  # around an absolute value
NOTE = "note"  # the gid of a remark inside a panel

Look = dict[str, Any]  # keywords for an artist

# In a meaning: a name with an underscore, or a letter on its own other than the words "a" and "I".
_NAME_IN_TEXT = re.compile(
    r"(?<![\w.'’$\\-])"
    r"(?:[^\W\d_]\w*_[A-Za-z0-9]+|[b-zB-HJ-Z])"
    r"(?![A-Za-z0-9_'’$\u0300-\u036f-]|\.\w|[À-ɏ])"
)


def palette() -> tuple[str, ...]:
    """The colours of lines: those of the user's Matplotlib style first, if it has its own."""
    cycle = rcParams["axes.prop_cycle"]
    if cycle == rcParamsDefault["axes.prop_cycle"]:
        return LINE_COLOURS
    own = map(to_hex, cycle.by_key().get("color", []))
    return tuple(dict.fromkeys([*own, *map(to_hex, LINE_COLOURS)]))[: len(LINE_COLOURS)]


def axis_label(values: xr.DataArray) -> str:
    """For a parameter or a variable: its symbol or name, and its meaning."""
    name = str(values.name)
    meaning = str(values.attrs.get("long_name", name))
    if meaning == name:
        return symbol(values)
    if meaning.startswith(f"{symbol(values)} "):
        return typeset(meaning)  # and not "error, error on fresh samples"
    return f"{symbol(values)}, {typeset(meaning)}"


def symbol(values: xr.DataArray) -> str:
    return name_label(str(values.name), values.attrs.get("symbol", ""))


def name_label(name: str, tex: str = "") -> str:
    """The symbol `tex`, else the one that a name such as `q_hat` spells, else the name in words."""
    if not tex or tex == default_symbol(name):
        stem, _, accent = name.rpartition("_")
        if accent in ("hat", "bar", "tilde") and default_symbol(stem) != upright(stem):
            tex = rf"\{accent}{{{default_symbol(stem)}}}"
        else:
            tex = default_symbol(name)
    if rcParams["mathtext.fontset"] == "stix":
        tex = re.sub(r"(?<!\\)'", r"{\\prime}", tex)  # its prime is raised already
    return f"${tex}$" if tex != upright(name) and _is_tex(tex) else words(name)


def value_label(coordinate: xr.DataArray, value: Any, among: Iterable[Any] = ()) -> str:
    """`value` is a number, the name of a choice, or the formula that the parameter follows.

    A number with many digits is rounded, but not so far that it looks like one of those `among`.
    """
    name = symbol(coordinate)
    if isinstance(value, str | bool):
        if coordinate.dtype.kind in "iuf":
            return f"{name} = {plain(str(value))}"
        return f"{words(str(coordinate.name))}: {words(str(value))}"
    shown = rounded(value, [*among, *np.ravel(coordinate)])
    is_exact = shown == value or abs(shown - value) <= 1e-12 * abs(value)
    if name.startswith("$"):
        equals = "=" if is_exact else r"\approx"
        return f"{name[:-1]} {equals} {tex_number(shown)}$"
    return f"{name} {'=' if is_exact else '≈'} ${tex_number(shown)}$"


def point_label(
    point: xr.Dataset, names: Iterable[Hashable], grid: xr.Dataset | None = None
) -> str:
    """`grid` has the other points, from which this one must differ."""
    grid = point if grid is None else grid
    return SEPARATOR.join(value_label(grid[name], point[name].item()) for name in names)


def fixed_labels(dataset: xr.Dataset) -> list[str]:
    """All that has one value in a `described` Dataset: parameters, settings and chosen options."""
    fixed = [name for name in parameters(dataset) if dataset[name].size == 1]
    return [*(point_label(dataset, [name]) for name in fixed), *option_labels(dataset)]


def option_labels(simulation: xr.Dataset) -> list[str]:
    """For the options that are not at their defaults, such as a batch size."""
    values = {name: simulation.attrs[name] for name in listed(simulation, "chosen_options")}
    return [value_label(xr.DataArray(value, name=name), value) for name, value in values.items()]


def method_label(simulation: xr.Dataset) -> str:
    """For a simulation at one size."""
    method = words(method_name(simulation))
    return f"{method}, {point_label(simulation, ['d'])}" if "d" in simulation.coords else method


def plain(text: str) -> str:
    """Users' text, which Matplotlib must not read as maths."""
    return text.replace("$", r"\$")


def words(name: str) -> str:
    """A name from the code, such as that of a phase or a status, for a reader."""
    return plain(name.replace("_", " "))


def typeset(text: str) -> str:
    """Users' text, with the variables that it names set as maths: "held by q_max", "|w|² = 0"."""
    if "$" in text:
        text = plain(text)
    else:
        text = _NAME_IN_TEXT.sub(lambda name: name_label(name[0]), text)
        text = re.sub(r"\$\*(?![\w$*(])", "^*$", text)
    # Times lacks most of these, and its own bar looks like an l.
    for sign, letters in [("_", "₀-₎"), ("^", "⁰¹²³⁴-⁾")]:
        text = re.sub(f"[{letters}]+", partial(_as_script, sign), text)
    return text.replace("|", BAR)


def _as_script(sign: str, letters: re.Match[str]) -> str:
    return f"${sign}{{{unicodedata.normalize('NFKC', letters[0]).replace('−', '-')}}}$"


def rounded(value: float, among: Iterable[Any] = ()) -> float:
    """As it was typed if it has few digits; else to three, or as many as tell it from others."""
    if not np.isfinite(value) or value == round(value):
        return value
    if abs((typed := float(f"{value:.6g}")) - value) <= 1e-12 * abs(value):
        return typed
    others = np.array([x for x in among if isinstance(x, Real) and x != value], dtype=float)
    gap = np.abs(others - value).min(initial=np.inf)
    candidates = (float(f"{value:.{digits}g}") for digits in range(3, 17))
    return next((near for near in candidates if abs(near - value) < gap / 4), value)


def tex_number(value: float) -> str:
    """With a power of ten where that saves a row of zeros."""
    if np.isinf(value):
        return r"\infty" if value > 0 else r"-\infty"
    mantissa, exponent = np.format_float_scientific(value, 14, trim="-").split("e")
    mantissa, power = mantissa.rstrip("."), int(exponent)
    digits = len(mantissa.lstrip("-").replace(".", ""))
    if -4 < power < 4 or (power > 0 and digits > power - 3 and digits > 1):
        return f"{value:.15g}"
    factor = mantissa[:-1] if mantissa in ("1", "-1") else rf"{mantissa}\times "
    return f"{factor}10^{{{power}}}"


def note(ax: Axes, text: str) -> None:
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", c="0.4", gid=NOTE)


@cache
def _is_tex(tex: str) -> bool:
    """A symbol that Matplotlib cannot set must not cost a run its figures."""
    try:
        return "$" not in tex and bool(text_to_path.mathtext_parser.parse(f"${tex}$"))
    except ValueError:
        return False
