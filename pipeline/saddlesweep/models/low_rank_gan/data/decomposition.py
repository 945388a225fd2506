"""From a table's rows to its covariance's eigenvalues, one block at a time."""

import hashlib
import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas, eigh

from saddlesweep.errors import InputError
from saddlesweep.models.low_rank_gan.data.columns import Looks
from saddlesweep.models.low_rank_gan.data.covariance import Rows, Sample
from saddlesweep.models.low_rank_gan.data.text import column_label
from saddlesweep.numerics.arrays import Array

_SHOW_A_SUM = 8  # rows: among fewer, one could be the sum of the others by chance


def survey(rows: Rows, columns: Sequence[int], names: Sequence[str]) -> tuple[Looks, Array, str]:
    """What the columns look like, their means, and a hash that is the same in any file format."""
    width, digest = len(columns), hashlib.sha256(str(len(columns)).encode())
    low, high, total = np.full(width, np.inf), np.full(width, -np.inf), np.zeros(width)
    is_whole, rises, previous = np.ones(width, bool), np.ones(width, bool), high.copy()
    ends, count = [np.empty((0, 2))], 0
    for stored in rows.blocks():
        # Adding 0 turns −0 into 0.
        block = np.add(stored, 0.0, dtype=float, order="C")
        if not np.isfinite(block).all():
            row, index = np.argwhere(~np.isfinite(block))[0]
            place = f"row {count + row + 1}, {column_label(columns[index], names)}"
            raise InputError(f"{place} holds {block[row, index]}; rows and columns count from 1")
        digest.update(block.data)
        low, high = np.minimum(low, stored.min(axis=0)), np.maximum(high, stored.max(axis=0))
        total += block.sum(axis=0)
        if stored.dtype.kind == "f" and is_whole.any():
            is_whole &= (block == np.rint(block)).all(axis=0)
        if rises.any():
            rises &= (np.diff(block, axis=0, prepend=previous[None]) > 0).all(axis=0)
        previous, count = block[-1].copy(), count + len(block)
        ends.append(block[:, [0, -1]])
    if count < 2:
        raise InputError(f"a covariance needs two rows of numbers or more; it has {count}")
    if count >= _SHOW_A_SUM and total.any() and np.allclose(2 * previous, total, 1e-4, 0):
        raise InputError("its last row is the sum of the others, and no sample. Delete it")
    return (
        Looks(low, high, is_whole, rises, np.concatenate(ends)),
        total / count,
        digest.hexdigest(),
    )


def decompose(
    rows: Rows,
    mean: Array,
    varies: Array,
    scale: str,
    components: int,
    modes: int,
    image: tuple[int, ...],
) -> tuple[Array, Sample]:
    """The top `components` eigenvalues, of the columns that vary. Rows are drawn with replacement,
    so the covariance divides by their number."""
    scatter, count = np.zeros((mean.size,) * 2, order="F"), 0
    for block in rows.blocks():
        scatter = blas.dsyrk(1.0, (block - mean).T, 1.0, scatter, lower=True, overwrite_c=True)
        count += len(block)
    if not np.isfinite(scatter).all():
        raise InputError("its numbers are too large to be squared")
    scatter = scatter[np.ix_(varies, varies)]
    units = np.sqrt(scatter.diagonal() / count) if scale == "columns" else np.ones(len(scatter))
    scatter /= units * count
    scatter /= units[:, None]
    values, turned = eigh(scatter, overwrite_a=True, check_finite=False)
    values, turned = values[::-1][:components].clip(0), turned[:, ::-1][:, :components]

    vectors = np.zeros((mean.size, components))
    vectors[varies] = turned * np.sign(turned[np.abs(turned).argmax(axis=0), range(components)])
    to_modes = vectors
    if scale != "none":
        unit = math.sqrt(values.mean())
        values, to_modes = values / unit**2, vectors / unit
        to_modes[varies] /= units[:, None]

    # With every component, a row's length needs no turn to the eigenbasis.
    is_cut, weights = components < len(scatter), np.vecdot(to_modes, to_modes)
    fourth, largest = np.zeros(modes + 1), 0.0
    for block in rows.blocks():
        centred = block - mean
        scores = centred @ (to_modes if is_cut else to_modes[:, : modes + 1])
        fourth += np.sum(np.square(scores[:, : modes + 1] ** 2), axis=0)
        lengths = np.vecdot(scores, scores) if is_cut else np.square(centred, out=centred) @ weights
        largest = max(largest, lengths.max())
    # Beyond the table's rank there is only rounding.
    is_real = values[: modes + 1] > 1e-12 * values[0]
    kurtosis = fourth / count / np.where(is_real, values[: modes + 1], np.nan) ** 2
    return values, Sample(rows, count, mean, to_modes, vectors, largest, kurtosis, image)
