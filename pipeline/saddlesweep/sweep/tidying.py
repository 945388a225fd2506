"""What a run removes from the results. Only the holder of their lock may call these."""

from saddlesweep.sweep import atomic
from saddlesweep.sweep.plan import Plan
from saddlesweep.sweep.tiles import SUFFIX
from saddlesweep.sweep.tiling import TILES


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
    """Theory is bulky and quick to recompute, so only this study's tiles are kept."""
    stores = plan.all_stores
    used = {tile.path for store in stores if store.theory for _, tile in store.theory.boxes}
    for sweep in {store.path.parent for store in stores}:
        for path in set(sweep.glob(f"{TILES}/theory-*/*{SUFFIX}")) - used:
            path.unlink()
