"""Keys that change when a result would, and only then."""

from pathlib import Path
from typing import Any

import numpy as np

from saddlesweep.compute.identity import Identity
from saddlesweep.compute.request import Request
from saddlesweep.model.code.our_code import digest

TILES = ".tiles"


def identity_of(request: Request) -> Identity:
    assert request.identity, "only a study's requests have keys"
    return request.identity


def key_parts(request: Request) -> dict[str, Any]:
    """The parts of the science key, which stores record so that a plan can say what changed."""
    identity = identity_of(request)
    return {
        "settings": request.settings,
        "user_code": identity.user_code,
        "saddlesweep": identity.revisions,
    }


def science_key(request: Request) -> str:
    """All that a row's numbers depend on, besides the row."""
    return digest(key_parts(request), identity_of(request).arguments)


def tile_folder(request: Request, sweep: Path) -> Path:
    """Tiles hold names as codes. Which variables a method has is known only once it is tried."""
    folder = measurement_folder(request, sweep)
    encodings = {
        name: (np.dtype(variable.dtype).str, variable.codes)
        for name, variable in request.method.variables.items()
        if variable.dtype != np.float64
    }
    return folder.with_name(f"{folder.name}-{digest(encodings)[:8]}") if encodings else folder


def measurement_folder(request: Request, sweep: Path) -> Path:
    return sweep / TILES / f"{request.method.name}-{science_key(request)}"
