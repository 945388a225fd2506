"""How wide a text will be, and how to break it into lines. Lengths are in points."""

import re
from functools import lru_cache

from matplotlib import rcParams
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.textpath import text_to_path

from saddlesweep.plots.parts.style import SEPARATOR

# In font sizes: what Matplotlib is asked for, and what a line with maths then takes.
LINE_SPACING, _LINE_HEIGHT = 1.15, 1.3
_ROOM_FOR_TWO_LINES = 14
# Hinting makes text on a screen a little wider than its outlines.
_SLACK = 1.04
_WORD = re.compile(r"(?:\\\$|\$[^$]*\$|[^\s$]|\$)+")
_RELATIONS = tuple("=≈≠<>≤≥±")
_MATHS = re.compile(r"(?<!\\)\$[^$]*\$")


def font_size(size: float | str | None = None) -> float:
    """For a size such as "small"; by default that of the style."""
    return FontProperties(size=size).get_size_in_points()


def width(text: str, size: float) -> float:
    font = findfont(FontProperties()), rcParams["mathtext.fontset"]
    return _SLACK * size * max(_width_at_size_1(line, font) for line in text.split("\n"))


def height(text: str, size: float) -> float:
    return _LINE_HEIGHT * size * len(text.splitlines())


def fits(text: str, room: float, size: float) -> bool:
    """Measuring maths is slow, and most texts are too short to need it."""
    return 0.8 * size * len(re.sub(r"\\[a-z]+", "xx", text)) <= room or width(text, size) <= room


def wrapped(text: str, room: float, size: float) -> str:
    """Lines break between the values of a title if they can, else between words; never in maths."""
    lines = []
    for paragraph in text.split("\n"):
        if fits(paragraph, room, size):
            lines.append(paragraph)
            continue
        for line in _filled(paragraph.split(SEPARATOR), SEPARATOR, room, size):
            lines += [line] if fits(line, room, size) else _filled(_words(line), " ", room, size)
    return "\n".join(lines)


def axis_text(label: str, room: float, size: float) -> str:
    """A label of the form "symbol, meaning" loses its meaning if that would crowd the panel."""
    text = wrapped(label, room, size)
    comma = _MATHS.sub(lambda maths: "x" * len(maths[0]), label).find(", ")
    is_too_long = text.count("\n") > (room >= _ROOM_FOR_TWO_LINES * size)
    return wrapped(label[:comma], room, size) if is_too_long and comma > 0 else text


def _words(line: str) -> list[str]:
    """A relation stays with both its sides."""
    words: list[str] = []
    for word in _WORD.findall(line):
        if words and (word in _RELATIONS or words[-1].endswith(_RELATIONS)):
            words[-1] += f" {word}"
        else:
            words.append(word)
    return words


def _filled(parts: list[str], joint: str, room: float, size: float) -> list[str]:
    gap = width(f"x{joint}x", size) - width("xx", size)
    lines, used = [parts[0]], width(parts[0], size)
    for part in parts[1:]:
        used += gap + width(part, size)
        if used <= room:
            lines[-1] += joint + part
        else:
            lines[-1] += joint.strip()
            lines.append(part)
            used = width(part, size)
    return lines


@lru_cache(4096)
def _width_at_size_1(line: str, font: tuple[str, str]) -> float:
    """`font` only keys the cache."""
    if not line:
        return 0.0
    is_maths = bool(_MATHS.search(line))
    line = line if is_maths else line.replace(r"\$", "$")
    return text_to_path.get_text_width_height_descent(line, FontProperties(size=1), is_maths)[0]
