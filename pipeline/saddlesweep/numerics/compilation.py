"""Compiled JAX programs kept on disk, so that a second run does not compile them again."""

import hashlib
import os
import platform
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import jax
import numpy as np
from jax.experimental.compilation_cache.compilation_cache import reset_cache
from platformdirs import user_cache_path

_MOST_BYTES = 500e6
_lock = threading.Lock()
_blocks: list[object] = []  # that are open, in any thread
_before: dict[str, object] = {}  # JAX's settings when the first of them began


@contextmanager
def kept_on_disk() -> Iterator[None]:
    """Use JAX's persistent cache for what the block compiles. Blocks may nest and overlap.

    A cache that the user has set up is left as it is. Without a folder to write to, there is none.
    """
    with _lock:
        if not jax.config.values["jax_compilation_cache_dir"] and (folder := _folder()):
            settings = {
                "jax_compilation_cache_dir": str(folder),
                "jax_persistent_cache_min_compile_time_secs": 0.0,
            }
            _before.update({name: jax.config.values[name] for name in settings})
            _configure(settings)
        _blocks.append(None)
    try:
        yield
    finally:
        with _lock:
            _blocks.pop()
            if _before and not _blocks:
                _configure(_before)
                _before.clear()


def _configure(settings: Mapping[str, object]) -> None:
    for name, value in settings.items():
        jax.config.update(name, value)
    reset_cache()


@cache
def _trim(cache_folder: Path) -> None:
    """Once in a process, delete the programs that were used longest ago until the rest fit.

    JAX's own limit takes a file lock at each use, which many workers on one home would queue for.
    """
    entries = []
    # Another process may be deleting them too.
    for path in cache_folder.glob("*/*-cache"):
        with suppress(OSError):
            status = path.stat()
            entries.append((max(status.st_atime, status.st_mtime), status.st_size, path))
    kept = 0
    for _, size, path in sorted(entries, reverse=True):
        kept += size
        if kept > _MOST_BYTES:
            with suppress(OSError):
                path.unlink()


def _folder() -> Path | None:
    # A cluster's nodes share a home, but not an instruction set.
    processor = f"{platform.machine()} {np.show_config('dicts').get('SIMD Extensions')}"
    name = hashlib.sha256(processor.encode()).hexdigest()[:12]
    folder = user_cache_path("saddlesweep") / "compiled" / name
    try:
        # Private: whoever can write here can run code as the user.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return None
    _trim(folder.parent)
    return folder if os.access(folder, os.W_OK) else None
