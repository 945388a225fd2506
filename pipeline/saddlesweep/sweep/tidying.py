"""What a run removes from the results. Only the run that has claimed them may call these."""

from saddlesweep import atomic
from saddlesweep.datasets.stores import attributes, record, write_absent_zeros
from saddlesweep.sweep.plan import Plan
from saddlesweep.sweep.storage.earlier import EARLIER
from saddlesweep.sweep.storage.keys import TILES
from saddlesweep.sweep.storage.tiles import SUFFIX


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
    tilings = [tiling for store in plan.all_stores for tiling in store.theories]
    used = {tile.path for tiling in tilings for _, tile in tiling.boxes}
    for folder in {tiling.folder for tiling in tilings if not tiling.request.is_slow()}:
        for path in set(folder.glob(f"*{SUFFIX}")) - used:
            path.unlink()


def mend_released_stores(plan: Plan) -> None:
    """Make every store of version 0.1.0 safe for zarr-python 2, also outside this study."""
    for folder in ("*", "*/analysis", f"*/{EARLIER}", f"*/analysis/{EARLIER}"):
        for store in plan.study.results.glob(f"{folder}/*.zarr"):
            attrs = attributes(store)
            if "format_version" in attrs and "versions" in attrs and not record(attrs):
                write_absent_zeros(store)
