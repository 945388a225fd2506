"""A figure as a PNG and a PDF."""

from functools import partial
from pathlib import Path
from unittest.mock import patch

from fontTools import subset
from matplotlib import rc_context
from matplotlib.figure import Figure

# A PDF places each glyph itself. Trimming these tables of a font takes longer than a small figure.
_UNUSED_TABLES = ["GDEF", "GPOS", "GSUB", "MATH", "kern"]


def save(figure: Figure, stem: Path) -> list[Path]:
    paths = [stem.with_name(f"{stem.name}.{suffix}") for suffix in ("png", "pdf")]
    # Lay out once: it takes longer than drawing.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)
    lean = partial(subset.Options, drop_tables=subset.Options().drop_tables + _UNUSED_TABLES)
    # Journals refuse Type 3 fonts, the default.
    with rc_context({"pdf.fonttype": 42}), patch.object(subset, "Options", lean):
        for path in paths:
            figure.savefig(path, dpi=160)
    return paths
