"""From the setting `data` to a covariance."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from saddlesweep.errors import InputError, under
from saddlesweep.models.low_rank_gan.data.covariance import (
    MAX_MODES,
    USUAL_MODES,
    Covariance,
    Finite,
    Spiked,
)
from saddlesweep.numerics.arrays import Array
from saddlesweep.settings import describe, number, refuse_unknown

MAX_LEVELS = 100_000
LEAST_VARIANCE, MAX_VARIANCE = 1e-12, 1e12
_LONGEST_LABEL = 120
_SPELLED_OUT = re.compile(r"((spikes|bulk|weights|eigenvalues|modes)(,? \d[\d.e+-]*)+(; )?)+")
_FORMS = "a file's name, an array with a sample in each row, or `{spikes: […], bulk: […]}`"


def find_data(setting: Any, folder: Path = Path()) -> Covariance:
    """A Dataset's label for the data is a setting too, unless it had to be shortened."""
    if isinstance(setting, Covariance):
        return setting
    if isinstance(setting, str) and not os.path.exists(os.path.join(folder, setting)):
        setting = _from_label(setting)
    if isinstance(setting, str | os.PathLike):
        setting = {"file": setting}
    elif getattr(setting, "ndim", 0) > 1:
        setting = {"array": setting}
    if not isinstance(setting, Mapping):
        several = " A list is an axis of several data sets." if np.ndim(setting) < 2 else ""
        raise InputError(f"expected {_FORMS}; found {describe(setting)}.{several}")
    data: Finite | Spiked
    if {"file", "array"} & setting.keys():
        data = _samples(dict(setting), folder)
    else:
        data = _listed(setting) if "eigenvalues" in setting else _spiked(setting)
    if not LEAST_VARIANCE <= data.mean_variance <= MAX_VARIANCE:
        raise InputError(
            f"the mean variance is {data.mean_variance:g}, and must be from {LEAST_VARIANCE:g} to "
            f"{MAX_VARIANCE:g}. Change the units; for samples, `scale: overall` does so"
        )
    return data


def _samples(values: dict[Any, Any], folder: Path) -> Finite:
    # On demand, as it imports SciPy.
    from saddlesweep.models.low_rank_gan.data.samples import Reading, from_array, from_file

    if "array" in values:
        array = values.pop("array")
        return from_array(array, Reading.parse(values))
    file = values.pop("file")
    if not isinstance(file, str | os.PathLike):
        raise InputError(f"expected a file's name; found {describe(file)}", "file")
    name, reading = os.fspath(file), Reading.parse(values)
    given = reading.model_dump(exclude_defaults=True, exclude={"image"})
    label = "; ".join([name, *(_labelled(*each) for each in given.items())])
    return from_file(folder / Path(name).expanduser(), reading, label)


def _spiked(values: Mapping[Any, Any]) -> Spiked:
    refuse_unknown(values, ["spikes", "bulk", "weights", "eigenvalues", "file", "array"])
    spikes, bulk = _numbers(values, "spikes", MAX_MODES), _numbers(values, "bulk", MAX_LEVELS)
    given = {"spikes": spikes, "bulk": bulk}
    weights = np.full(bulk.size, 1 / bulk.size)
    if "weights" in values:
        given["weights"] = weights = _numbers(values, "weights", MAX_LEVELS)
        if weights.size != bulk.size:
            raise InputError(f"expected one for each of the bulk's {bulk.size} levels", "weights")
        if abs(weights.sum() - 1) > 1e-6:
            raise InputError(f"they must sum to 1; found {weights.sum():g}", "weights")
    levels, places = np.unique(-bulk[weights > 0], return_inverse=True)
    levels, weights = 0 - levels, np.bincount(places, weights[weights > 0]) / weights.sum()
    if spikes.min() <= levels[0]:
        raise InputError(
            f"{spikes.min():g} is not above the bulk, which reaches {levels[0]:g}. Spikes are "
            "eigenvalues of the covariance, with the noise included",
            "spikes",
        )
    parts = (np.sort(spikes)[::-1], levels, weights)
    return Spiked(*_label_and_key(given), *(tuple(part.tolist()) for part in parts))


def _listed(values: Mapping[Any, Any]) -> Finite:
    refuse_unknown(values, ["eigenvalues", "modes"])
    sigma = np.sort(_numbers(values, "eigenvalues", MAX_LEVELS))[::-1]
    if sigma.size < 2:
        raise InputError("expected two or more", "eigenvalues")
    with under("modes"):
        modes = number(values.get("modes", USUAL_MODES))
        if not 1 <= modes <= MAX_MODES or modes % 1:
            raise InputError(f"expected a whole number from 1 to {MAX_MODES}; found {modes}")
    given = {"eigenvalues": sigma} | ({"modes": np.array(modes)} if "modes" in values else {})
    return Finite(*_label_and_key(given), min(int(modes), sigma.size - 1), sigma, None)


def _numbers(values: Mapping[Any, Any], key: str, most: int) -> Array:
    if key not in values:
        raise InputError(f"the key {key!r} is missing")
    with under(key):
        value = values[key]
        listed = value if isinstance(value, list | tuple) else np.atleast_1d(value).tolist()
        if not 1 <= len(listed) <= most:
            raise InputError(f"expected from 1 to {most:,} numbers; found {len(listed):,}")
        numbers = np.array([number(each) for each in listed], dtype=float)
        for bad in numbers[(numbers < 0) | (numbers > 1e6 * MAX_VARIANCE)]:
            raise InputError(f"expected numbers from 0 to {1e6 * MAX_VARIANCE:g}; found {bad:g}")
        return numbers


def _labelled(key: str, values: Any) -> str:
    words = (str(each).removesuffix(".0") for each in np.ravel(values).tolist())
    return f"{key} {', '.join(words)}"


def _label_and_key(given: Mapping[str, Array]) -> tuple[str, str]:
    text = "; ".join(_labelled(*each) for each in given.items())
    if len(text) <= _LONGEST_LABEL:
        return text, ""
    key = hashlib.sha256(text.encode()).hexdigest()
    return f"spectrum {key[:8]}", key


def _from_label(text: str) -> Any:
    """The spectrum that a Dataset's label spells out. Any other text is taken for a file's name."""
    if _SPELLED_OUT.fullmatch(text):
        parts = (part.replace(",", "").split() for part in text.split("; "))
        return {key: float(x[0]) if key == "modes" else [*map(float, x)] for key, *x in parts}
    if re.fullmatch(r"(array of .*,|spectrum) \w{8}|.*\.\w+; .*", text):
        raise InputError(f"the Dataset has data of its own, {text}: give them as `data=`")
    return text
