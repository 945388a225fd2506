"""The setting `data` as a table of samples, with the keys that say how to take it."""

import hashlib
import math
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, StrictBool, StrictInt, StrictStr

from saddlesweep.errors import InputError, under
from saddlesweep.models.low_rank_gan.data import columns, decomposition
from saddlesweep.models.low_rank_gan.data.covariance import MAX_MODES, USUAL_MODES, Finite
from saddlesweep.models.low_rank_gan.data.tables import (
    ArrayTable,
    Chosen,
    File,
    Table,
    refuse_too_large,
)
from saddlesweep.models.low_rank_gan.data.text import column_label
from saddlesweep.settings import Count, Settings

_NAMED = 10  # constant columns in an error


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple | range) else [value]


Columns = Annotated[tuple[StrictInt | StrictStr, ...], BeforeValidator(_listed)]


class Reading(Settings):
    columns: Columns = ()
    skip: Columns = ()
    constant: Literal["refuse", "drop"] = "refuse"
    header: StrictBool | None = None
    decimal: Literal[".", ","] | None = None
    scale: Literal["none", "overall", "columns"] = "none"
    components: Count | None = Field(None, ge=2)
    modes: Count | None = Field(None, ge=1, le=MAX_MODES)
    image: tuple[Count, ...] | None = Field(None, min_length=2, max_length=3)


def from_file(path: Path, reading: Reading, label: str) -> Finite:
    file = File.at(path, reading.header, reading.decimal)
    try:
        return _from_file(file, reading, label)
    except InputError as error:
        raise InputError(f"{path.name}: {error.cause}", *error.keys) from None


@lru_cache(maxsize=8)
def _from_file(file: File, reading: Reading, label: str) -> Finite:
    """A study asks for its data many times."""
    return _decomposed(file, file.open(), reading, label)


def from_array(value: Any, reading: Reading) -> Finite:
    """From an array, or a DataFrame."""
    names = tuple(map(str, getattr(value, "columns", ())))
    if names:
        chosen = _chosen(names, len(names), reading)
        for column in chosen:
            if value.dtypes.iloc[column].kind not in "biuf":
                raise InputError(
                    f"{column_label(column, names)} holds {value.dtypes.iloc[column]}, and no "
                    f"numbers. Leave it out with `skip: [{column + 1}]`"
                )
        frame, value = value, np.zeros(value.shape)
        value[:, chosen] = frame.iloc[:, list(chosen)].to_numpy(float, na_value=np.nan)
    if np.ma.is_masked(value):
        value = value.astype(float).filled(np.nan)
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError("its rows differ in length") from None
    table = ArrayTable(array, names)
    return _decomposed(table, table, reading, "")


def _decomposed(source: File | ArrayTable, table: Table, reading: Reading, label: str) -> Finite:
    chosen = _chosen(table.names, table.width, reading)
    refuse_too_large(table, len(chosen))
    if not reading.columns:
        columns.refuse_names(chosen, table.names)
    rows = Chosen(source, chosen)
    looks, mean, content = decomposition.survey(rows, chosen, table.names)
    varies = looks.low < looks.high
    if varies.sum() < 2:
        raise InputError(f"{varies.sum()} of its columns vary; the game needs two or more")
    if not reading.columns:
        columns.refuse_index_or_label(looks, chosen, table.names)
    if reading.constant == "refuse" and not varies.all():
        constant = [column_label(chosen[index], table.names) for index in np.flatnonzero(~varies)]
        more = f" and {len(constant) - _NAMED} more" if len(constant) > _NAMED else ""
        raise InputError(
            f"there is one value throughout {', '.join(constant[:_NAMED])}{more}. That would "
            "count towards d; leave such columns out with `constant: drop`"
        )

    d = reading.components or int(varies.sum())
    if d > varies.sum():
        raise InputError(f"only {varies.sum()} columns vary", "components")
    modes = min(reading.modes or USUAL_MODES, d - 1)
    image = _image(table, len(chosen), reading)
    values, sample = decomposition.decompose(rows, mean, varies, reading.scale, d, modes, image)
    key = hashlib.sha256(repr((content, reading.scale, d, modes)).encode()).hexdigest()
    return Finite(label or f"array of {sample.size} × {d}, {key[:8]}", key, modes, values, sample)


def _chosen(names: tuple[str, ...], width: int, reading: Reading) -> tuple[int, ...]:
    with under("columns"):
        is_all = reading.columns in ((), ("all",))
        taken = set(range(width)) if is_all else columns.places(reading.columns, names, width)
    with under("skip"):
        taken -= columns.places(reading.skip, names, width)
    if len(taken) < 2:
        raise InputError(f"it has {len(taken)} column to take; the game needs two or more")
    return tuple(sorted(taken))


def _image(table: Table, width: int, reading: Reading) -> tuple[int, ...]:
    if reading.image:
        if math.prod(reading.image) != width or reading.image[2:] not in ((), (1,), (3,)):
            cause = f"expected [height, width] or [height, width, 3] for {width} columns"
            raise InputError(cause, "image")
        return reading.image
    shape = table.array.shape[1:] if isinstance(table, ArrayTable) else ()
    is_picture = len(shape) in (2, 3) and shape[2:] in ((), (1,), (3,))
    return shape if is_picture and table.width == width else ()
