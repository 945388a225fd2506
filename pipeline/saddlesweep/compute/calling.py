"""Calling a model's function on rows: all at once, or one at a time."""

import inspect
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from saddlesweep.compute.generators import trial_generator
from saddlesweep.compute.returned import as_column, as_mapping, check_keys, fault
from saddlesweep.errors import SaddlesweepError
from saddlesweep.model.code.deferred import loaded
from saddlesweep.model.code.files import located, summary
from saddlesweep.model.code.ownership import is_ours
from saddlesweep.model.method import SOLVED, Method
from saddlesweep.numerics.arrays import Array, Points, Table, take
from saddlesweep.numerics.whole_numbers import guarded

# After this long, a part that raises is no longer halved to find its good rows.
_SEARCH_SECONDS = 30
_FLOATS = (float, np.float64)


class Failure(NamedTuple):
    rows: Array  # indices
    cause: str  # one line
    traceback: str

    @classmethod
    def of(cls, rows: Array, error: BaseException) -> "Failure":
        cause = located(error)
        if not cause:
            last = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{summary(error)} ({last.filename.rpartition('/')[2]}:{last.lineno})"
        return cls(rows, cause, "".join(traceback.format_exception(error)))


class Caller:
    """`settings` has the model's settings, the method's options and any seed."""

    def __init__(self, method: Method, settings: Mapping[str, Any]) -> None:
        self._method, self._settings = method, settings
        function = loaded(method.function)
        self._function = partial(function, **_wanted(function, settings))
        self._is_users = not is_ours(str(getattr(self._function.func, "__module__", "")))
        status = method.variables.get("status")
        self._solved = status.codes.get(SOLVED) if status else None

    def columns(self, rows: Table, failures: list[Failure] | None) -> Table:
        """With a list of `failures`, rows that raise are left blank and noted in it."""
        count = len(next(iter(rows.values())))
        if not self._method.vectorised:
            return self._one_at_a_time(rows, count, failures)
        if failures is None:
            return self._at_once(rows, count)
        try:
            return self._at_once(rows, count)
        except (SaddlesweepError, MemoryError):
            raise
        except (Exception, SystemExit):
            return self._around_failures(rows, count, failures)

    def call_on_all(self, rows: Table) -> Mapping[str, Any]:
        # The rows name the results in a tile, so the function must not change them.
        frozen = {name: column.view() for name, column in rows.items()}
        for column in frozen.values():
            column.flags.writeable = False
        if self._is_users:
            frozen = guarded(frozen)
        return as_mapping(self._method, self._function(Points(frozen, self._settings)))

    def calls(self, rows: Table) -> Iterator[Callable[[], Any]]:
        """For each row, the call of a function that takes one at a time."""
        method, settings, names = self._method, self._settings, list(rows)
        parameters = [name for name in names if name not in ("d", "trial")]
        draw = sorted(parameters if method.draw is None else method.draw)
        for values in zip(*(column.tolist() for column in rows.values()), strict=True):
            row = dict(zip(names, values, strict=True))
            arguments = [Points(row, settings)]
            if method.size:
                arguments.append(row["d"])
            if method.random:
                arguments.append(trial_generator(settings["seed"], method.name, row, draw))  # type: ignore[arg-type]
            yield partial(self._function, *arguments)

    def store_one(self, columns: Table, index: int, result: Any) -> None:
        method = self._method
        if method.random:
            result = {"status": SOLVED, **as_mapping(method, result)}
        if type(result) is not dict or result.keys() != columns.keys():
            # A trial that has ended otherwise need not have results.
            optional = columns if as_mapping(method, result).get("status", SOLVED) != SOLVED else ()
            check_keys(method, result, optional)
        for name, value in result.items():
            column = columns[name]
            if type(value) in _FLOATS and column.ndim == 1 and column.dtype.kind == "f":
                column[index] = value
            elif value is SOLVED and name == "status" and self._solved:
                column[index] = self._solved
            else:
                column[..., index] = as_column(method, name, value, None)

    def _at_once(self, rows: Table, count: int) -> Table:
        return self.as_columns(self.call_on_all(rows), count)

    def as_columns(self, result: Mapping[str, Any], count: int) -> Table:
        method = self._method
        if method.random and "status" not in result:
            result = {"status": SOLVED, **result}
        check_keys(method, result)
        return {name: as_column(method, name, result[name], count) for name in method.variables}

    def _one_at_a_time(self, rows: Table, count: int, failures: list[Failure] | None) -> Table:
        columns = self._method.blank(count)
        for index, call in enumerate(self.calls(rows)):
            try:
                result = call()
            except (Exception, SystemExit) as error:
                if failures is None:
                    raise
                failures.append(Failure.of(np.array([index]), error))
                self._method.mark_failed(columns, failures[-1].rows)
            else:
                self.store_one(columns, index, result)
        return columns

    def _around_failures(self, rows: Table, count: int, failures: list[Failure]) -> Table:
        columns, deadline = self._method.blank(count), time.monotonic() + _SEARCH_SECONDS
        waiting = [np.arange(count)]
        while waiting:
            part = waiting.pop()
            try:
                for name, column in self._at_once(take(rows, part), part.size).items():
                    columns[name][..., part] = column
            except SaddlesweepError:
                raise
            except (Exception, SystemExit) as error:
                if part.size > 1 and time.monotonic() < deadline:
                    waiting += np.array_split(part, 2)[::-1]
                else:
                    failures.append(Failure.of(part, error))
                    self._method.mark_failed(columns, part)
        return columns


def check_signature(method: Method, settings: Mapping[str, Any]) -> None:
    names = ["p"]
    if not method.vectorised:
        names += ["d", "rng"][: bool(method.size) + method.random]
    try:
        inspect.signature(method.function).bind(*names, **_wanted(method.function, settings))
    except TypeError as error:
        raise fault(method, f"must take ({', '.join(names)}): {error}") from None
    except ValueError:
        pass  # a compiled function may have no signature


def _wanted(function: Callable[..., Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that the function takes as keywords, after its first argument."""
    try:
        _, *others = inspect.signature(function).parameters.values()
    except ValueError:
        return {}
    if any(each.kind == each.VAR_KEYWORD for each in others):
        return dict(settings)
    return {each.name: settings[each.name] for each in others if each.name in settings}
