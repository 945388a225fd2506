"""The figures that every sweep of the linear GAN gets."""

from collections.abc import Callable, Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from saddlesweep.datasets.planes import choose_plane, within_axes
from saddlesweep.models.linear_gan.paper_figure import paper_figures
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.curves import curves, line_colours, size_markers
from saddlesweep.plots.parts.panels import Legend, Results, facet_figures
from saddlesweep.plots.parts.phase_diagram import (
    Outcome,
    PhaseStyle,
    phase_diagram,
)
from saddlesweep.plots.parts.trajectories import trajectories

# For the report's interactive diagram too.
PLANE = ("alpha", "r")
HOVERED = ("eps", "norm2", "overlap", "q", "value")
PHASES = {
    "not_computed": PhaseStyle("white", "missing"),
    "learning": PhaseStyle("#9ecae8", "finds the teacher"),
    "marginal": PhaseStyle("#63c2a4", r"finds it, held by $q_\mathrm{max}$"),
    "no_learning": PhaseStyle("#fdf0d0", "$w = 0$"),
    "unbounded": PhaseStyle("#8c8c8c", "the game has no solution"),
    "noise_fit": PhaseStyle("#e5b3d0", "fits sampling noise"),
    "unstable": PhaseStyle("#bdbdbd", "no replica-symmetric solution"),
    "not_converged": PhaseStyle("#4d0000", "the solver could not tell"),
}
_LEARNED = 0.1
_LEAST_NORM2, _LEAST_COS = 0.05, 0.4


def draw(results: Results, boundaries: xr.Dataset | None = None) -> Iterator[tuple[str, Figure]]:
    results = without_plain_eta_fake(results)
    plane, loss = plane_of(results), style.plain(f"{results['theory'].attrs['loss']} loss")
    shown, left_out = within_axes(results, plane)
    labels = (style.value_label(results["theory"][name], value) for name, value in left_out)
    remark = f" (off the axes: {', '.join(labels)})" if left_out else ""
    phases, errors = phase_panel(shown, boundaries), error_panel(shown)
    yield from facet_figures("phase_diagram", f"Phases, {loss}{remark}", shown, plane, phases)
    title = f"Learning curves, {loss}{remark}\nLines: theory, where the game has a solution"
    yield from facet_figures("learning_curves", title, shown, plane, errors)
    if results["theory"].attrs["loss"] == "quadratic":
        yield from paper_figures(results)
    if "train" in results and "step" in results["train"].dims:
        title = f"Training with {results['train'].optimizer}, {loss}"
        yield "trajectories", trajectories(results["train"], title)


def without_plain_eta_fake(results: Results) -> Results:
    """η̃ is worth a label only where it differs from η."""
    if all(
        "eta_fake" in data.coords and (data.eta_fake == data.eta).all() for data in results.values()
    ):
        return {method: data.drop_vars("eta_fake") for method, data in results.items()}
    return results


def plane_of(results: Results) -> tuple[str, str]:
    return choose_plane(results["theory"], PLANE)


def phase_panel(
    results: Results, boundaries: xr.Dataset | None
) -> Callable[[Axes, Results], Legend]:
    x, y = plane_of(results)
    simulations = [method for method in results if method != "theory"]
    solutions = (
        _solutions if results["theory"].attrs["loss"] == "quadratic" else _solutions_with_noise
    )

    def draw_one(ax: Axes, panel: Results) -> Legend:
        return phase_diagram(ax, panel, x, y, PHASES, solutions, simulations, boundaries)

    return draw_one


def error_panel(results: Results, name: str = "eps") -> Callable[[Axes, Results], Legend]:
    x, y = plane_of(results)
    colours, markers = line_colours(results, y), size_markers(results)

    def draw_one(ax: Axes, panel: Results) -> Legend:
        legend = curves(ax, panel, name, x, y, colours, markers)
        ax.set_ylabel(r"error $\varepsilon = \|w - w^*\|^2/d$" if name == "eps" else name)
        if not any(np.isfinite(line.get_ydata()).any() for line in ax.lines):
            style.note(ax, "no values on these curves:\nsee the phase diagram")
        elif name == "eps":
            ax.set_yscale("log")
        return legend

    return draw_one


def _solutions(simulation: xr.Dataset) -> list[Outcome]:
    learned = simulation.overlap_mean >= _LEARNED
    return [
        Outcome(f"solved, overlap ≥ {_LEARNED}", style.BLUE, learned),
        Outcome(f"solved, overlap < {_LEARNED}", "white", ~learned),
    ]


def _solutions_with_noise(simulation: xr.Dataset) -> list[Outcome]:
    """A long generator that points anywhere has some overlap at finite d, so go by its angle."""
    norm2 = simulation.norm2_mean
    grown, aligned = norm2 >= _LEAST_NORM2, simulation.overlap_mean >= _LEAST_COS * norm2**0.5
    return [
        Outcome(f"solved, cos ≥ {_LEAST_COS}", style.BLUE, grown & aligned),
        Outcome(f"solved, cos < {_LEAST_COS}", "#7b3294", grown & ~aligned),
        Outcome(f"solved, norm2 < {_LEAST_NORM2}", "white", ~grown),
    ]
