"""Lazy reading that stops once a run has replaced the store, instead of mixing old and new."""

from pathlib import Path
from typing import Any

import xarray as xr
from zarr.storage import LocalStore

from saddlesweep.datasets.flags import with_typed_flags
from saddlesweep.datasets.stores import SMALL_STORE_BYTES, attributes
from saddlesweep.errors import SaddlesweepError


def open_unchanged(path: Path) -> xr.Dataset:
    store = _UnchangedStore(path.absolute(), read_only=True)
    # Dask's arrays refuse some ordinary work, such as `item` and `where(…, drop=True)`.
    dataset = xr.open_zarr(store, chunks=None)
    if dataset.nbytes > SMALL_STORE_BYTES:
        dataset = xr.open_zarr(store)
    # xarray would apply this store's compressor and chunks to any that is saved from it, and fail.
    return with_typed_flags(dataset.drop_encoding())


class _UnchangedStore(LocalStore):
    def __init__(self, root: Path, *, read_only: bool) -> None:
        super().__init__(root, read_only=read_only)
        self.opened = self._identity()

    async def get(self, *args: Any, **options: Any) -> Any:
        content = await super().get(*args, **options)
        if self._identity() != self.opened:
            raise SaddlesweepError(f"{self.root} has changed since it was opened; open it again")
        return content

    def _identity(self) -> tuple[int, str | None] | None:
        try:
            return self.root.stat().st_ino, attributes(self.root).get("content_key")
        except FileNotFoundError:
            return None
