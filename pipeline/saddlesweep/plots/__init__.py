"""One panel at a time, to restyle. Each function draws on `ax`, or on a new one, and returns it.

Select the other swept axes first, as in `theory.sel(eta=1, lam=1)`.
"""

from saddlesweep.plots.single import (
    agreement,
    best_ratio,
    learning_curves,
    paper_curve,
    phase_diagram,
)

__all__ = ["agreement", "best_ratio", "learning_curves", "paper_curve", "phase_diagram"]
