"""What a figure shows, in a sentence or two of plain text."""

import re
from pathlib import Path

from saddlesweep.model.model import Model
from saddlesweep.sweep.outputs import Outputs

# By the names that the figures of any model get. The first pattern that fits counts.
_USUAL = {
    r"phase_diagram": "The theory's phases, with their boundaries where those were sought. "
    "Markers, if any, show how the simulations ended at their largest size.",
    r"branches": "Every root of the free energy along one line of the grid: "
    "selected, metastable or rejected.",
    r"(\w+_)?trajectories": "The course of each trial, at a few of the simulated points.",
    r"optimum_(?P<name>\w+)": "The optimum of {name} in theory, and where it lies.",
    r"\w+_scaling_(?P<name>\w+)": "Finite-size scaling of {name}: the data at each size d, "
    "and their collapse onto one curve.",
    r"(?P<name>\w+)_agreement": "Simulation against theory for {name}: their distance in units of "
    "the error, the approach to d = ∞, and how the trials ended.",
    r"(?P<name>\w+)_by_size": "How {name} depends on the size d.",
    r"(?P<name>\w+)_map": "A map of {name} over two parameters.",
    r"(?P<name>\w+)_curves": "Curves of {name}. Lines are theory, and markers are simulations, "
    "with error bars where they have trials.",
}


def captions(outputs: Outputs) -> dict[str, str]:
    """For the figures that a sweep has now, by the stem of their files."""
    images = (path for path in outputs.figures.files() if path.suffix == ".png")
    return {path.stem: caption(outputs.model, path) for path in images}


def caption(model: Model, figure: Path) -> str:
    """For the PNG or the PDF of a figure. A figure's own label wins over what its name tells."""
    # `phase_diagram_2` is a further page of `phase_diagram`.
    first = re.sub(r"_\d+$", "", figure.stem)
    is_further = first != figure.stem and figure.with_stem(first).exists()
    stem = first if is_further else figure.stem
    text = _own_caption(figure.with_suffix(".png")) or _usual_caption(model, stem)
    return f"{text} Page {figure.stem.rpartition('_')[2]}." if is_further else text


def _own_caption(png: Path) -> str:
    from PIL import Image

    try:
        with Image.open(png, formats=["PNG"]) as image:
            return str(image.info.get("Description", ""))
    except OSError:  # not drawn yet, or replaced by its user
        return ""


def _usual_caption(model: Model, stem: str) -> str:
    for pattern, text in _USUAL.items():
        if match := re.fullmatch(pattern, stem):
            subject = _subject(model, match["name"]) if "name" in match.groupdict() else "-"
            if subject:
                return text.format(name=subject)
    words = stem.replace("_", " ")
    return f"{words[:1].upper()}{words[1:]}."


def _subject(model: Model, words: str) -> str:
    """From `[method_][max_]variable[_parameter]`, where any of the names may hold underscores."""
    if words in model.methods:
        return f"the method {words}"
    variables = {n: v for method in model.methods.values() for n, v in method.variables.items()}
    variables |= model.variables
    starts = ["", "max_", *(f"{method}_" for method in model.methods)]
    ends = ["", *(f"_{parameter.name}" for parameter in model.parameters)]
    splits = [
        (start, words[len(start) : len(words) - len(end)], end)
        for end in ends
        for start in starts
        if words.startswith(start) and words.endswith(end)
    ]
    # A model need not declare its variables.
    undeclared = ("", words, "") if not model.figures else None
    found = next((split for split in splits if split[1] in variables), undeclared)
    if not found:
        return ""
    start, name, end = found
    meaning = variables[name].meaning if name in variables else name
    text = name if meaning == name else f"{name} ({meaning})"
    text += f" along {end[1:]}" if end else ""
    return text + (f" in the method {start[:-1]}" if start[:-1] in model.methods else "")
