"""The figures that every sweep of the linear GAN gets."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from saddlesweep.models.linear_gan.paper_figure import paper_figure
from saddlesweep.plots import style
from saddlesweep.plots.curves import curves, line_colours, size_markers
from saddlesweep.plots.panels import Legend, Results, choose_plane, facet_figures
from saddlesweep.plots.phase_diagram import Outcome, PhaseStyle, phase_diagram
from saddlesweep.plots.trajectories import trajectories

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


def draw(results: Results) -> Iterator[tuple[str, Figure]]:
    # η̃ is worth a label only where it differs from η.
    if all((data.eta_fake == data.eta).all() for data in results.values()):
        results = {method: data.drop_vars("eta_fake") for method, data in results.items()}
    theory = results["theory"]
    quadratic = theory.attrs["loss"] == "quadratic"
    x, y = plane = choose_plane(theory, ("alpha", "r"))
    simulations = [method for method in results if method != "theory"]
    colours, markers = line_colours(results, y), size_markers(results)

    def phases(ax: Axes, panel: Results) -> Legend:
        solutions = _solutions if quadratic else _solutions_with_noise
        return phase_diagram(ax, panel, x, y, PHASES, solutions, simulations)

    def errors(ax: Axes, panel: Results) -> Legend:
        legend = curves(ax, panel, "eps", x, y, colours, markers)
        ax.set_ylabel(r"error $\varepsilon = \|w - w^*\|^2/d$")
        if any(np.isfinite(line.get_ydata()).any() for line in ax.lines):
            ax.set_yscale("log")
        else:
            style.note(ax, "no solution on any of these curves")
        return legend

    loss = f"{theory.attrs['loss']} loss".replace("$", r"\$")
    yield from facet_figures("phase_diagram", f"Phases, {loss}", results, plane, phases)
    title = f"Learning curves, {loss}. Lines: theory, where the game has a solution"
    yield from facet_figures("learning_curves", title, results, plane, errors)
    if quadratic and (figure := paper_figure(results)):
        yield "paper_figure_1", figure
    if "train" in results and "step" in results["train"].dims:
        title = f"Training with {results['train'].optimizer}, {loss}"
        yield "trajectories", trajectories(results["train"], title)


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
