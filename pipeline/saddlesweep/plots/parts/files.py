"""A figure as a PNG and a PDF."""

from pathlib import Path
from typing import Any

from matplotlib import rc_context, rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from saddlesweep.plots.parts.fitting import lay_out

_DPI = 160


def save(figure: Figure, stem: Path) -> list[Path]:
    """The PNG holds the figure's label, which the report takes for its caption."""
    png, pdf = (stem.with_name(f"{stem.name}.{suffix}") for suffix in ("png", "pdf"))
    dpi = _DPI if rcParams["savefig.dpi"] == "figure" else rcParams["savefig.dpi"]
    # Lay out once, and on the canvas of the PNG, which then need not measure each text again.
    figure.set_dpi(dpi)
    FigureCanvasAgg(figure)
    lay_out(figure)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    # Journals refuse Type 3 fonts, the default.
    own: Any = {
        "pdf.fonttype": 42,
        "figure.constrained_layout.use": False,
        "figure.autolayout": False,
    }
    with rc_context(own):
        figure.set_layout_engine(None)
        figure.savefig(png, dpi=dpi, metadata={"Description": str(figure.get_label()) or None})
        figure.savefig(pdf, dpi=dpi)
    return [png, pdf]
