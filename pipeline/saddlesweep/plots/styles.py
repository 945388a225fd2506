"""The look and the size of figures."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.style

from saddlesweep.errors import InputError
from saddlesweep.plots.parts import page
from saddlesweep.settings import unknown

COLUMN = 3.375  # inches, in the Physical Review journals
# The least and the greatest of each number.
_RANGES = {"width": (2.5, 30), "font_size": (5, 24), "dpi": (50, 1200)}
_NARROW = 5  # inches, below which text is as small as in a paper

# STIX is a Times with maths to match. It also goes into a PDF in a quarter of the time of DejaVu,
# which stays for the letters that it lacks.
_DEFAULT = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "mathtext.fontset": "stix",
    "font.size": 12,
    "text.hinting": "no_hinting",  # so that a text is as wide in the PNG as in the PDF
    "figure.titlesize": "medium",
    "pdf.fonttype": 42,
    "savefig.dpi": 160,
    # The minor ticks of log axes took a fifth of the time of a figure.
    "xtick.minor.size": 0,
    "ytick.minor.size": 0,
}
_PAPER = _DEFAULT | {
    "font.size": 8,
    "legend.fontsize": 7,
    "lines.linewidth": 1.1,
    "axes.linewidth": 0.6,
    "axes.labelpad": 2,
    "axes.titlepad": 4,
    "savefig.dpi": 400,
    "xtick.major.pad": 5,
    "ytick.major.pad": 2.5,
    "xtick.top": True,
    "ytick.right": True,
}
for _ticks in ("xtick", "ytick"):
    _PAPER |= {f"{_ticks}.direction": "in"}
    _PAPER |= {f"{_ticks}.major.size": 3, f"{_ticks}.major.width": 0.6}
    _PAPER |= {f"{_ticks}.minor.size": 1.6, f"{_ticks}.minor.width": 0.4}
_OURS = {"default": _DEFAULT, "paper": _PAPER}


@contextmanager
def figure_style(
    style: str | Path = "paper",
    width: float | None = None,
    font_size: float | None = None,
    dpi: float | None = None,
    rc: Mapping[str, Any] | None = None,
) -> Iterator[None]:
    """A block in which figures have one style and width. Make them and save them inside it.

    It takes what a config's `figures` takes. A matplotlibrc has no effect inside.

    Args:
        style: "paper", for a journal's column; "default", as a run draws; one of Matplotlib's
            styles; or a .mplstyle file.
        width: In inches. It is 3.375 for "paper", and else as wide as a figure's panels need.
        font_size: In points: 8 for "paper" or a width under 5 inches, and else 12.
        dpi: Of a PNG, and of the coloured areas in a PDF: 400 for "paper", and else 160.
        rc: Further settings of Matplotlib's, such as {"axes.grid": True}.

    Returns:
        A context manager.

    Example:
        >>> from saddlesweep import Model, plots
        >>> model = Model(parameters={"x": (0, 9)}, theory=lambda p: {"square": p.x**2})
        >>> with figure_style("paper"):
        ...     ax = plots.learning_curves(model.theory(x=[1, 2, 3]))
        >>> ax.figure.get_figwidth().item()
        3.375
    """
    with applied(*settings_of(style, width, font_size, dpi, rc)):
        yield


def settings_of(
    style: str | Path | Mapping[str, Any],
    width: float | None,
    font_size: float | None,
    dpi: float | None,
    rc: Mapping[str, Any] | None,
) -> tuple[dict[str, Any], float | None]:
    """Matplotlib's settings, checked, and the width."""
    for name, value in {"width": width, "font_size": font_size, "dpi": dpi}.items():
        low, high = _RANGES[name]
        if value is not None and not (isinstance(value, Real) and low <= float(value) <= high):
            unit = " inches" if name == "width" else ""
            raise InputError(f"expected {low} to {high}{unit}; found {value!r}", name)
    width = width or (COLUMN if style == "paper" else None)
    settings: dict[str, Any] = dict(_DEFAULT)
    if width and width < _NARROW:
        settings["font.size"] = _PAPER["font.size"]
    if style != "default":
        settings |= _checked(style if isinstance(style, Mapping) else read_style(style), "style")
    if width:
        settings["figure.figsize"] = (width, min(0.8 * width, 1.6 * math.sqrt(width)))
    if font_size:
        settings |= {"font.size": font_size, "legend.fontsize": "small"}
    if dpi:
        settings["savefig.dpi"] = dpi
    return settings | _checked(rc or {}, "rc"), width


@contextmanager
def applied(settings: Mapping[str, Any], width: float | None) -> Iterator[None]:
    token = page.WIDTH.set(width)
    try:
        with matplotlib.style.context(["default", dict(settings)]):
            yield
    finally:
        page.WIDTH.reset(token)


def read_style(style: str | Path) -> Any:
    if str(style).endswith(".mplstyle"):
        try:
            return matplotlib.rc_params_from_file(style, True, use_default_template=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {style}: {error}", "style") from None
    known = _OURS | {name: rc for name, rc in matplotlib.style.library.items() if name[0] != "_"}
    if style not in known:
        raise InputError(f"{unknown('style', style, known)} A file ends in .mplstyle.", "style")
    return known[str(style)]


def _checked(settings: Mapping[str, Any], key: str) -> dict[str, Any]:
    checked: Any = matplotlib.RcParams()
    for name, value in settings.items():
        if name not in checked.validate:
            raise InputError(f"Matplotlib has no setting {name!r}", key)
        try:
            checked[name] = value
        except (ValueError, TypeError) as error:
            raise InputError(str(error), key) from None
    if checked.get("text.usetex"):
        cause = "our labels are not written for text.usetex; `mathtext.fontset: cm` looks like TeX"
        raise InputError(cause, key)
    if "font.family" in settings and "mathtext.fontset" not in settings:
        # Maths in Times would not match letters without serifs.
        is_serif = checked["font.family"][0] != "sans-serif"
        checked["mathtext.fontset"] = "stix" if is_serif else "dejavusans"
    return dict(checked)
