"""What can be measured of whether a figure is legible."""

import itertools

from matplotlib.backends.backend_agg import FigureCanvasAgg


def tick_labels(axis):
    """Those that are drawn: in view, and not empty."""
    axis.get_ticklabels(which="both")  # brings the ticks up to date
    low, high = sorted(axis.get_view_interval())
    slack = 1e-9 * (abs(low) + abs(high))
    ticks = (*axis.get_major_ticks(), *axis.get_minor_ticks())
    in_view = (tick for tick in ticks if low - slack <= tick.get_loc() <= high + slack)
    labels = (label for tick in in_view for label in (tick.label1, tick.label2))
    return [label for label in labels if label.get_visible() and label.get_text()]


def faults(figure, least_inches=0.7):
    """Texts that overlap or are cut off, legends on a panel, tiny panels and lonely ticks."""
    FigureCanvasAgg(figure)
    figure.draw_without_rendering()
    texts, legends, found = list(figure.texts), list(figure.legends), []
    for ax in figure.axes:
        texts += [ax.title, *ax.texts]
        legends += filter(None, [ax.get_legend()])
        for axis in (ax.xaxis, ax.yaxis):
            labels = tick_labels(axis)
            texts += [axis.label, axis.offsetText, *labels]
            if len(labels) == 1 and axis.get_scale() == "log":
                found.append(f"one tick, {labels[0].get_text()}")
        if ax.get_label() != "<colorbar>" and min(ax.bbox.size) < least_inches * figure.dpi:
            found.append(f"a panel of {ax.bbox.size / figure.dpi} inches")
    named = [(text.get_text(), text) for text in texts if text.get_visible() and text.get_text()]
    named += [("a legend", legend) for legend in legends]
    boxes = [(name, artist.get_window_extent().padded(-0.5)) for name, artist in named]
    for (one, box), (other, other_box) in itertools.combinations(boxes, 2):
        if box.overlaps(other_box):
            found.append(f"{one!r} overlaps {other!r}")
    for (name, box), (_, artist) in zip(boxes, named, strict=True):
        if not all(figure.bbox.contains(*corner) for corner in box.get_points()):
            found.append(f"{name!r} is cut off")
        if any(box.overlaps(ax.bbox) and artist not in ax.texts for ax in figure.axes):
            found.append(f"{name!r} covers a panel")
    return found
