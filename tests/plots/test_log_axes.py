"""The labels of a short logarithmic axis."""

import itertools

import pytest
from matplotlib.figure import Figure

from saddlesweep.plots.parts import style


@pytest.mark.parametrize("ends", [(0.3, 5), (0.15, 9), (2e-5, 1.5e-4), (0.1, 10)])
def test_they_do_not_overlap(ends):
    figure = Figure(figsize=(5, 3))
    ax = figure.subplots()
    style.use_log_scale(ax.xaxis)
    ax.set_xlim(ends)
    figure.draw_without_rendering()
    labels = [x for x in ax.get_xticklabels(which="both") if x.get_text()]
    boxes = [x.get_window_extent() for x in labels if ends[0] <= x.get_position()[0] <= ends[1]]
    assert len(boxes) >= 3
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
