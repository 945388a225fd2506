"""The files inside the page, as many of them as a mail can take."""

import base64
import io
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from PIL import Image

_TYPES = {".csv": "text/csv;charset=utf-8", ".pdf": "application/pdf", ".png": "image/png"}
_MARKUP_BYTES = 300  # around each file
_MAX_MISSES = 3  # files that are made only to find that they do not fit
_PREVIEW_PIXELS, _PIXELS_PER_INCH = 1400, 110


@dataclass
class Attachment:
    name: str  # under which the reader saves it
    read: Callable[[], bytes]
    address: str = ""  # a data URL, once it has been given room


@dataclass
class Figure:
    name: str
    caption: str
    png: Path
    width: int | None  # in the page's pixels
    preview: Attachment
    pdf: Attachment

    @classmethod
    def of(cls, sweep: str, png: Path, caption: str) -> "Figure":
        paths = png, png.with_suffix(".pdf")
        files = (Attachment(f"{sweep}_{path.name}", path.read_bytes) for path in paths)
        return cls(png.stem, caption, png, _width(png), *files)


def attach(
    tables: Sequence[list[Attachment]],
    figures: Sequence[list[Figure]],
    data: Sequence[list[Attachment]],
    room: int,
) -> None:
    """Give files their addresses while there is `room`. Each argument has a list for each sweep.

    The sweeps take turns. The tables on the page come first, then the figures, then further data.
    """
    room -= _fill(_in_turns(tables), room // 4)
    drawn = list(_in_turns(figures))
    paths = [path for each in drawn for path in (each.png, each.png.with_suffix(".pdf"))]
    if sum(_size(path.stat().st_size) for path in paths) > room:
        for figure in drawn:
            figure.preview.read = cache(partial(_smaller, figure.png))
    # Pictures must not take all the room from the PDFs, nor these from the pictures.
    previews = [figure.preview for figure in drawn]
    room -= _fill(previews, room // 3)
    room -= _fill([figure.pdf for figure in drawn], room)
    room -= _fill(previews, room)
    _fill([*_in_turns(tables), *_in_turns(data)], room)


def _in_turns(lists: Sequence[list[Any]]) -> Iterator[Any]:
    return (each for turn in itertools.zip_longest(*lists) for each in turn if each is not None)


def _fill(files: Iterable[Attachment], room: int) -> int:
    """Returns the room that they took."""
    taken, misses = 0, 0
    for file in (file for file in files if not file.address):
        content = file.read()
        if taken + _size(len(content)) <= room:
            kind = _TYPES[Path(file.name).suffix]
            file.address = f"data:{kind};base64,{base64.b64encode(content).decode()}"
            taken += _size(len(content))
        elif (misses := misses + 1) == _MAX_MISSES:
            break
    return taken


def _size(length: int) -> int:
    """On the page, in base64."""
    return (length + 2) // 3 * 4 + _MARKUP_BYTES


def _width(png: Path) -> int | None:
    """At this width a figure's letters are about as large as the page's."""
    try:
        with Image.open(png) as image:
            return round(_PIXELS_PER_INCH * image.width / image.info["dpi"][0])
    except (OSError, KeyError, ZeroDivisionError):  # its user has put something else there
        return None


def _smaller(png: Path) -> bytes:
    """In 256 colours and no wider than the page, a figure takes about a third of its bytes."""
    try:
        with Image.open(png) as opened:
            image = Image.new("RGBA", opened.size, "white")
            image.alpha_composite(opened.convert("RGBA"))
    except OSError:  # its user has put something else there
        return png.read_bytes()
    image = image.convert("RGB")
    image.thumbnail((_PREVIEW_PIXELS, 4 * _PREVIEW_PIXELS))
    saved = io.BytesIO()
    image.quantize(method=Image.Quantize.FASTOCTREE).save(saved, "PNG")
    return saved.getvalue()
