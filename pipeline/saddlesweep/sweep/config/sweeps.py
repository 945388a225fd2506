"""One sweep of a study: its model, its grid and its simulations."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from saddlesweep.compute.axes import parse_grid
from saddlesweep.compute.building import build_family, completed, method_keys
from saddlesweep.compute.choices import Variants
from saddlesweep.compute.family import Family
from saddlesweep.compute.questions import Questions
from saddlesweep.compute.returned import fault
from saddlesweep.errors import InputError, under
from saddlesweep.model.loading import BUILT_IN, find_model
from saddlesweep.settings import mapping, refuse_unknown
from saddlesweep.sweep.config import questions
from saddlesweep.sweep.storage.measurements import Preparer


@dataclass(frozen=True)
class Sweep:
    name: str
    families: tuple[Family, ...]  # the theory first
    questions: Questions


def parse_sweep(values: dict[Any, Any], seed: int, folder: Path, results: Path) -> Sweep:
    """File names start at `folder`. `results` is the sweep's own, and has its name."""
    if "model" not in values:
        raise InputError(
            f"the key 'model' is missing; it is `file.py:name` or one of: {', '.join(BUILT_IN)}"
        )
    with under("model"):
        model = find_model(values["model"], folder)
    settings = model.settings_class.model_fields
    sections = [name for name, method in model.methods.items() if method.size]
    refuse_unknown(values, ["model", *settings, "grid", *sections, *questions.KEYS])
    if "grid" not in values:
        raise InputError("the key 'grid' is missing")

    with _also_in_grid(values, settings) as (chosen, grid):
        variants = Variants.of(model, chosen, folder)
    prepare, families = Preparer(results), []
    with under("grid"):
        axes = parse_grid(variants.merged.parameters, grid)
    if all("theory" in each.methods for each in variants.models):
        with under("grid"):
            theory = build_family(variants, "theory", axes, {})
        with under("model"):
            families.append(completed(theory, prepare))
    for name in filter(values.__contains__, sections):
        with under(name):
            section, keys = mapping(values[name]), method_keys(variants.merged.methods[name])
            refuse_unknown(section, ["grid", *keys, *settings])
            with _also_in_grid(section, [*keys, *settings]) as (own, own_grid):
                some = variants.narrowed(own, folder)
                with under("grid"):
                    own_axes = parse_grid(some.merged.parameters, own_grid)
                options = {key: own[key] for key in keys if key in own}
                family = build_family(some, name, axes | own_axes, options, seed, folder)
            families.append(completed(family, prepare))
    if not families:
        raise InputError(f"there is nothing to compute: add one of {', '.join(sections)}")
    if len(families) == len(model.methods):
        _refuse_idle_variables(families)
    return Sweep(results.name, tuple(families), questions.parse_questions(values, families))


@contextmanager
def _also_in_grid(
    values: dict[Any, Any], keys: Collection[str]
) -> Iterator[tuple[dict[Any, Any], dict[Any, Any]]]:
    """Settings may stand beside `grid` or in it. Yields the settings, and the rest of the grid."""
    with under("grid"):
        grid = mapping(values.get("grid", {}))
        inside = {key: grid.pop(key) for key in keys if key in grid}
        for key in inside.keys() & values.keys():
            raise InputError("this is given twice, in `grid` and beside it", key)
    try:
        yield {key: values[key] for key in keys if key in values} | inside, grid
    except InputError as error:
        if error.keys and error.keys[0] in (*inside, *grid):
            error.keys = ("grid", *error.keys)
        raise


def _refuse_idle_variables(families: list[Family]) -> None:
    """A variable that the Model names and no method returns is missing, or mistyped."""
    requests, model = [r for family in families for r in family.members], families[0].model
    if any(request.measurement and not request.measurement.solved for request in requests):
        return
    returned = {name for request in requests for name in request.method.variables}
    for name in sorted(
        {*model.variables, *(model.compared or ()), model.headline} - {*returned, ""}
    ):
        method = families[0].members[0].method
        with under("model"):
            raise fault(method, f"did not return {name!r}, and nor does any other method")
