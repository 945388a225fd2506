"""What a run removes from the results. Only the holder of their lock may call these."""

from collections.abc import Iterator

from saddlesweep import atomic
from saddlesweep.sweep.plan import Plan
from saddlesweep.sweep.storage.store import our_attributes, set_aside
from saddlesweep.sweep.storage.tiles import SUFFIX
from saddlesweep.sweep.storage.tiling import TILES


def clear_drafts(plan: Plan) -> None:
    """Remove what a killed run or worker was writing."""
    atomic.clear_leftovers(plan.study.results)
    for sweep in {store.path.parent for store in plan.all_stores}:
        for folder in (
            sweep,
            *(sweep / name for name in ("analysis", "figures", "export")),
            *sweep.glob(f"{TILES}/*"),
        ):
            atomic.clear_leftovers(folder)


def prune_theory_tiles(plan: Plan) -> None:
    """Theory in closed form is bulky and quick to redo, so only this study's tiles are kept."""
    tilings = [store.theory for store in plan.all_stores if store.theory]
    used = {tile.path for tiling in tilings for _, tile in tiling.boxes}
    for folder in {tiling.folder for tiling in tilings if not tiling.request.is_slow()}:
        for path in set(folder.glob(f"*{SUFFIX}")) - used:
            path.unlink()


def set_aside_dropped_stores(plan: Plan) -> Iterator[str]:
    """A method that has left a sweep must not pass for a part of it. Yields what was done."""
    for sweep in plan.study.sweeps:
        dropped = {m.name for m in sweep.model.methods} - {r.method.name for r in sweep.requests}
        for path in (plan.study.results / sweep.name / f"{name}.zarr" for name in sorted(dropped)):
            if our_attributes(path) is not None:
                yield f"{path} is no longer in the study, and has moved to {set_aside(path)}"
