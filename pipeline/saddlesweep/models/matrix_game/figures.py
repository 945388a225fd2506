"""The figures of a sweep. The game has one phase, so maps take the place of a phase diagram."""

from saddlesweep.datasets.panels import Results
from saddlesweep.plots import default_figures
from saddlesweep.plots.parts.panels import Figures


def draw(results: Results, analyses: Results) -> Figures:
    without_phases = {}
    for method, data in results.items():
        # Some observables exist only at zero temperature.
        absent = [n for n in ("support_x", "support_y", "Q_y") if data[n].isnull().all()]
        without_phases[method] = data.drop_vars(["phase", *absent], errors="ignore")
    return default_figures(without_phases, analyses)
