"""Settings as axes: a list of values gives one set of settings for each."""

import itertools
import math
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from saddlesweep.compute.axes import parse_axis
from saddlesweep.errors import InputError, under
from saddlesweep.model.model import Model
from saddlesweep.model.parameter import Parameter
from saddlesweep.numerics.arrays import Array
from saddlesweep.settings import Settings

MAX_CHOICES = 256


@dataclass(frozen=True)
class Choices:
    axes: dict[str, Array]  # the labels of each swept setting
    each: list[Settings]  # in C order

    @classmethod
    def parse(cls, kind: type[Settings], values: Mapping[str, Any], folder: Path) -> "Choices":
        """From the keys of `kind` in `values`. Numbers are sorted, and names keep their order."""
        own = {key: values[key] for key in kind.model_fields if key in values}
        swept = {key: listed for key, value in own.items() if (listed := _listed(key, value))}
        if math.prod(map(len, swept.values())) > MAX_CHOICES:
            cause = f"the settings have over {MAX_CHOICES} combinations, which is the limit"
            raise InputError(cause, max(swept, key=lambda key: len(swept[key])))
        for key in swept:
            if kind.model_fields[key].exclude:
                raise InputError("this changes no number, so it cannot be swept", key)

        parsed = {
            places: _parse(kind, own, swept, dict(zip(swept, places, strict=True)), folder)
            for places in itertools.product(*(range(len(listed)) for listed in swept.values()))
        }
        axes, kept = {}, []
        for axis, key in enumerate(swept):
            with under(key):
                axes[key], places = _labels(key, {at[axis]: each for at, each in parsed.items()})
            kept.append(places)
        return cls(axes, [parsed[places] for places in itertools.product(*kept)])


@dataclass(frozen=True)
class Variants:
    """A model under each choice of its settings."""

    axes: dict[str, Array]
    models: list[Model]

    @classmethod
    def of(cls, model: Model, values: Mapping[str, Any], folder: Path = Path()) -> "Variants":
        choices = Choices.parse(model.settings_class, values, folder)
        return cls(choices.axes, [model.with_settings(settings) for settings in choices.each])

    @cached_property
    def merged(self) -> Model:
        """With the parameters of all: a setting may bring some of its own."""
        parameters: dict[str, Parameter] = {}
        for parameter in itertools.chain(*(model.parameters for model in self.models)):
            parameters.setdefault(parameter.name, parameter)
        merged = copy(self.models[0])
        merged.parameters = tuple(parameters.values())
        return merged

    def narrowed(self, values: Mapping[str, Any], folder: Path) -> "Variants":
        """To some of the swept values, for a simulation."""
        kind, axes = self.models[0].settings_class, dict(self.axes)
        for key in kind.model_fields.keys() & values.keys():
            wanted = Choices.parse(kind, {key: values[key]}, folder).each
            labels = {str(settings.model_dump()[key]) for settings in wanted}
            had = [str(model.settings.model_dump()[key]) for model in self.models]
            for label in labels - {*had}:
                raise InputError(f"the sweep itself lacks {label}: list it there too", key)
            if key in axes:
                axes[key] = axes[key][[str(label) in labels for label in axes[key].tolist()]]
        models = [
            model
            for model, labels in zip(
                self.models, itertools.product(*self.axes.values()), strict=True
            )
            if all(label in kept for label, kept in zip(labels, axes.values(), strict=True))
        ]
        return Variants(axes, models)


def _listed(key: str, value: Any) -> list[Any]:
    """Empty for a single value."""
    if isinstance(value, Mapping) and "num" in value:
        with under(key):
            return parse_axis(Parameter(-np.inf, np.inf, name=key), value).tolist()
    if getattr(value, "ndim", 0) > 1:
        return []  # a table is one value
    value = np.asarray(value).tolist() if hasattr(value, "__array__") else value
    if not isinstance(value, list | tuple | range):
        return []
    if not value:
        raise InputError("the axis is empty", key)
    return list(value[: MAX_CHOICES + 1])


def _parse(
    kind: type[Settings], own: dict[str, Any], swept: Any, places: dict[str, int], folder: Path
) -> Settings:
    chosen = {key: swept[key][place] for key, place in places.items()}
    try:
        return kind.parse(own | chosen, folder, swept)
    except InputError as error:
        if error.keys and error.keys[0] in places:
            key, *rest = error.keys
            error.keys = (key, places[str(key)], *rest)
        raise


def _labels(key: str, settings: dict[int, Settings]) -> tuple[Array, list[int]]:
    """An axis's distinct labels, and the place of each in the user's list."""
    places: dict[Any, int] = {}
    for place, each in settings.items():
        first = places.setdefault(each.model_dump()[key], place)
        if getattr(settings[first], key) != getattr(each, key):
            raise InputError(f"two different values are called {each.model_dump()[key]!r}")
    if any(isinstance(label, str) for label in places):
        return np.array([str(label) for label in places]), list(places.values())
    return np.array(sorted(places)), [places[label] for label in sorted(places)]
