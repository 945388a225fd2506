"""A sweep's folder never holds results of two formulas, wherever a run is interrupted."""

from collections.abc import Sequence
from functools import partial

from saddlesweep.datasets.stores import attributes
from saddlesweep.sweep.outputs import Outputs
from saddlesweep.sweep.report import Report
from saddlesweep.sweep.storage.earlier import set_aside
from saddlesweep.sweep.storage.store import Store, is_ours


def keep_consistent(stores: list[Store], outputs: Outputs, report: Report, force: bool) -> None:
    """Have each store of a sweep, when it is replaced, first remove what would not match it."""

    def clear_way(store: Store, same_numbers: bool) -> None:
        if force or not report.is_current():
            report.path.unlink(missing_ok=True)
        outputs.withdraw(all_of_them=force)
        set_aside_dropped_stores(stores)
        if same_numbers:
            return
        for other in stores:
            if other is not store and is_ours(attributes(other.path)) and other.code_changes():
                set_aside(other.path, "; ".join(other.code_changes()))

    for store in stores:
        store.before_replacing = partial(clear_way, store)


def set_aside_dropped_stores(stores: Sequence[Store]) -> None:
    """A method that has left a sweep must not pass for a part of it."""
    folder, model = stores[0].path.parent, stores[0].family.model
    for path in sorted({*folder.glob("*.zarr")} - {store.path for store in stores}):
        attrs = attributes(path)
        # A user's copy under another name is theirs to keep.
        if is_ours(attrs) and (attrs.get("model"), attrs.get("method")) == (model.name, path.stem):
            set_aside(path, "its method is no longer in the study")
