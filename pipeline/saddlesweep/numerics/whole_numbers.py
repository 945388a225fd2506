"""Arrays of integers whose arithmetic cannot overflow unnoticed, as NumPy's does."""

from typing import Any

import numpy as np

from saddlesweep.numerics.arrays import Table

_GROWING = {np.add, np.subtract, np.multiply, np.power, np.square, np.left_shift}


class WholeNumbers(np.ndarray):
    """Arithmetic gives this class again for integers, and plain arrays for all else."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        inputs, out = tuple(map(_plain, inputs)), options.pop("out", None)
        options = {name: _plain(value) for name, value in options.items()}
        # Before the operation itself, which may write over its inputs.
        _refuse_overflow(ufunc, method, inputs, options)
        if out is not None:
            getattr(ufunc, method)(*inputs, out=tuple(map(_plain, out)), **options)
            return out[0] if len(out) == 1 else out
        return _guarded(getattr(ufunc, method)(*inputs, **options))


def guarded(rows: Table) -> Table:
    return {name: _guarded(column) for name, column in rows.items()}


def _refuse_overflow(ufunc: np.ufunc, method: str, inputs: Any, options: dict[str, Any]) -> None:
    if ufunc not in _GROWING or method not in ("__call__", "outer") or options:
        return
    arrays = [np.asarray(each) for each in inputs]
    if any(each.dtype.kind not in "ib" for each in arrays):
        return
    floats = [each.astype(float) for each in arrays]
    with np.errstate(all="ignore"):
        if ufunc is np.left_shift:
            ufunc, floats[1] = np.multiply, 2 ** floats[1]
        size = np.abs(getattr(ufunc, method)(*floats))
    # Zero to a negative power is infinite too, but NumPy has an error of its own for that.
    if (size >= 2.0**63).any() and not (ufunc is np.power and (floats[1] < 0).any()):
        raise OverflowError(
            f"a whole number of about {np.nanmax(size):.3g} does not fit in 64 bits. Compute in "
            "floats, as in `2.0**n` or `n.astype(float) ** 5`"
        )


def _guarded(value: Any) -> Any:
    is_whole = type(value) is np.ndarray and value.dtype == np.int64
    return value.view(WholeNumbers) if is_whole else value


def _plain(value: Any) -> Any:
    return value.view(np.ndarray) if isinstance(value, WholeNumbers) else value
