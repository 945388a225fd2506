"""When a tile kills its worker or exhausts its memory, find the points at fault."""

from collections.abc import Callable

import numpy as np

from saddlesweep.compute.calling import Failure
from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.execution.tasks import LIVES, TileFailedError
from saddlesweep.sweep.storage.tiles import Tile, compute_tile, record_failures

# Past this many bad points in a tile, the fault is not the points'.
_MAX_NAMED = 10


def attempt(tile: Tile) -> float:
    """Compute a tile here, and return the seconds taken."""
    if not tile.scratch.parents[1].exists():
        raise SaddlesweepError(
            f"a worker cannot see {tile.scratch.parents[1]}: the results must be on a shared disk"
        )
    try:
        return compute_tile(tile)
    except (SaddlesweepError, OSError):
        raise
    except Exception as error:
        raise TileFailedError(Failure.of(np.empty(0), error).cause) from None


def compute_around_failures(tile: Tile, run: Callable[[Tile], float]) -> float:
    """`run` makes one `attempt` somewhere. Failures are recorded in the tile's scratch folder."""
    try:
        return _with_lives(LIVES, tile, run)
    except TileFailedError as failure:
        return narrow_down(tile, failure, run)


def narrow_down(tile: Tile, failure: TileFailedError, run: Callable[[Tile], float]) -> float:
    """Halve a tile that has failed, until the points at fault are found and the others are done."""
    spent, named, failed = 0.0, 0, [(tile, failure.cause)]
    while failed:
        part, cause = failed.pop()
        if part.size == 1 or named >= _MAX_NAMED:
            named += 1
            record_failures(part, [Failure(np.arange(part.size), cause, "")])
            continue
        for half in part.halves():
            try:
                spent += _with_lives(LIVES if half.size == 1 else 1, half, run)
            except TileFailedError as error:
                failed.append((half, error.cause))
    return spent


def _with_lives(lives: int, tile: Tile, run: Callable[[Tile], float]) -> float:
    for _ in range(lives - 1):
        try:
            return run(tile)
        except TileFailedError as failure:
            if not failure.died:
                raise
    return run(tile)
