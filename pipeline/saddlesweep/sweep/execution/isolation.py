"""When a tile kills its worker or exhausts its memory, find the points at fault."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from saddlesweep.compute.calling import Failure
from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.storage.tiles import Tile, compute_tile, record_failures

# A worker can die through no fault of the tile's: a cancelled job, a broken node.
_DEATHS_ALLOWED = 2
# Past this many bad points in a tile, the fault is not the points'.
_MAX_NAMED = 10
_DEATH = "its worker died each time, most likely for lack of memory or of walltime"


class TileFailedError(Exception):
    """The tile raised as a whole, or the process that ran it died."""

    def __init__(self, cause: str, died: bool = False) -> None:
        super().__init__(cause, died)
        self.cause, self.died = cause, died


def death() -> TileFailedError:
    return TileFailedError(_DEATH, died=True)


def attempt(tile: Tile, mark: Path | None = None) -> float:
    """Compute a tile here, and return the seconds taken. `mark` counts the times it began."""
    if not tile.scratch.parents[1].exists():
        raise SaddlesweepError(
            f"a worker cannot see {tile.scratch.parents[1]}: the results must be on a shared disk"
        )
    if mark:
        # Dask restarts a tile for ever if its workers retire, or are stopped at their limit.
        with mark.open("ab") as starts:
            if starts.tell() > _DEATHS_ALLOWED:
                raise TileFailedError(_DEATH)
            starts.write(b".")
    try:
        return compute_tile(tile)
    except (SaddlesweepError, OSError):
        raise
    except Exception as error:
        raise TileFailedError(Failure.of(np.empty(0), error).cause) from None


def compute_around_failures(tile: Tile, run: Callable[[Tile], float]) -> float:
    """`run` makes one `attempt` somewhere. Failures are recorded in the tile's scratch folder."""
    spent, named, waiting = 0.0, 0, [(tile, 0)]
    while waiting:
        part, deaths = waiting.pop()
        try:
            spent += run(part)
        except TileFailedError as failure:
            if failure.died and deaths < _DEATHS_ALLOWED and (part is tile or part.size == 1):
                waiting.append((part, deaths + 1))
            elif part.size > 1 and named < _MAX_NAMED:
                waiting += [(half, 0) for half in part.halves()]
            else:
                named += 1
                record_failures(part, [Failure(np.arange(part.size), failure.cause, "")])
    return spent
