"""Applying one model's settings of libraries, after taking back those of the model before it."""

import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial
from typing import Any, NamedTuple


class Knob(NamedTuple):
    """One setting of a library."""

    read: Callable[[], Any]
    write: Callable[[Any], Any]


class _Change(NamedTuple):
    knob: Knob
    before: Any
    after: Any


_lock = threading.RLock()
_changes: list[_Change] = []
_blocks: list[object] = []  # that are open, in any thread


@contextmanager
def set_up(setups: Sequence[Any]) -> Iterator[None]:
    """The settings outlast the block, which another thread may share, until the next one begins."""
    with _lock:
        # A user's function may call another model, and must find its own settings afterwards.
        while _changes and not _blocks:
            knob, before, after = _changes.pop()
            # Otherwise the user has set it since, as in a notebook.
            if _is_same(knob.read(), after):
                knob.write(before)
        for setup in setups:
            found = list(_knobs_and_values(setup))
            setup()
            changes = (_Change(knob, value, knob.read()) for knob, value in found)
            _changes.extend(each for each in changes if not _is_same(each.before, each.after))
        _blocks.append(None)
    try:
        yield
    finally:
        with _lock:
            _blocks.pop()


def knob_of_call(setter: Any, first: Any, has_keywords: bool) -> Knob:
    """For a call such as `set_x(…)` beside a `get_x()`, or `update("x", …)` beside `values`."""
    name, holder = setter.__name__, getattr(setter, "__self__", None)
    holder = sys.modules[setter.__module__] if holder is None else holder
    if isinstance(holder, Mapping):
        return Knob(partial(dict, holder), setter)
    if name == "update":
        return Knob(lambda: holder.values[first], partial(setter, first))
    if not name.startswith("set"):
        raise AttributeError(name)
    getter = getattr(holder, "get" + name.removeprefix("set"))
    if has_keywords and isinstance(getter(), Mapping):
        return Knob(lambda: copy(getter()), lambda values: setter(**values))
    return Knob(getter, setter)


def _knobs_and_values(setup: Any) -> Iterator[tuple[Knob, Any]]:
    for find in setup._knobs:
        # A setting that cannot be read cannot be taken back.
        with suppress(AttributeError, KeyError, TypeError):
            found = find()
            knob = Knob(*found) if len(found) == len(Knob._fields) else knob_of_call(*found)
            yield knob, knob.read()


def _is_same(one: Any, other: Any) -> bool:
    with suppress(ValueError):  # as from an array
        return one is other or bool(one == other)
    return False
