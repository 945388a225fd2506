"""A study's config file, checked whole before anything is computed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from saddlesweep import models
from saddlesweep.compute.axes import parse_grid
from saddlesweep.compute.request import Request, Seed, build_request, method_keys
from saddlesweep.errors import InputError, under
from saddlesweep.models.spec import Model
from saddlesweep.settings import Number, mapping, refuse_unknown
from saddlesweep.sweep.cluster.site import Site, parse_site
from saddlesweep.sweep.config.yaml_file import YamlFile

REPORT, LOGS, PARTIAL = "report.html", "logs", "partial"


class TopLevel(Seed):
    sweeps: Any = Field(description="sweeps by name; each name is a folder of the results")
    results: str = Field(
        "results", min_length=1, description="output folder, relative to the working directory"
    )
    cluster: Any = Field({}, description="where the tiles are computed")
    export: list[Literal["netcdf", "csv"]] = Field([], description="further copies of each sweep")
    tile_seconds: Number = Field(2, gt=0, description="about how long one job computes")

    @field_validator("export", mode="before")
    @classmethod
    def _one_needs_no_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value


@dataclass(frozen=True)
class Sweep:
    name: str
    model: Model
    requests: tuple[Request, ...]


@dataclass(frozen=True)
class Study:
    path: Path
    text: str
    results: Path
    site: Site
    tile_seconds: float
    export: tuple[str, ...]
    sweeps: tuple[Sweep, ...]


def load_study(path: Path, overrides: Sequence[str] = ()) -> Study:
    file = YamlFile(path, overrides)
    with file.locating_errors():
        top = TopLevel.parse(file.content)
        with under("cluster"):
            site = _site(top.cluster, path.parent)
        with under("sweeps"):
            sweeps = _sweeps(mapping(top.sweeps), top.seed, path.parent)
        results = Path(top.results).expanduser().absolute()
        if results.exists() and not results.is_dir():
            raise InputError(f"{results} is a file, not a folder", "results")
    return Study(
        path,
        file.described(),
        results,
        site,
        top.tile_seconds,
        tuple(sorted({*top.export})),
        sweeps,
    )


def _site(values: Any, folder: Path) -> Site:
    if not (isinstance(values, str) and values.endswith((".yaml", ".yml"))):
        return parse_site(values)
    file = YamlFile(folder / Path(values).expanduser())
    with file.locating_errors():
        return parse_site(file.content)


def _sweeps(sweeps: dict[Any, Any], seed: int, folder: Path) -> tuple[Sweep, ...]:
    if not sweeps:
        raise InputError("there is no sweep")
    parsed, taken = [], {REPORT, LOGS, PARTIAL}
    for name, values in sweeps.items():
        with under(name):
            if not isinstance(name, str) or not re.fullmatch(r"\w[\w.+= -]{0,59}", name):
                raise InputError(
                    "a sweep's name becomes a folder: write it as text, of up to 60 letters, "
                    "digits, spaces and _ . + = -, that starts with a letter or a digit"
                )
            if name.casefold() in taken:
                raise InputError("this name is taken, in upper or lower case, by a sweep or by us")
            taken.add(name.casefold())
            parsed.append(_sweep(name, mapping(values), seed, folder))
    return tuple(parsed)


def _sweep(name: str, values: dict[Any, Any], seed: int, folder: Path) -> Sweep:
    if "model" not in values:
        raise InputError(f"the key 'model' is missing; it is one of: {', '.join(models.NAMES)}")
    package = models.package(values["model"])
    model: Model = package.declare(package.ModelSettings.pick(values, folder))
    sections = [method.name for method in model.methods if method.size]
    refuse_unknown(values, ["model", *package.ModelSettings.model_fields, "grid", *sections])

    if "grid" not in values:
        raise InputError("the key 'grid' is missing")
    requests = []
    with under("grid"):
        axes = parse_grid(model.parameters, values["grid"])
        if theory := model.method("theory"):
            requests.append(build_request(model, theory, axes, {}, seed))
    for method in model.methods:
        if method.name in values:
            with under(method.name):
                section = mapping(values[method.name])
                refuse_unknown(section, ["grid", *method_keys(method)])
                with under("grid"):
                    own_axes = parse_grid(model.parameters, section.pop("grid", {}))
                requests.append(build_request(model, method, axes | own_axes, section, seed))
    if not requests:
        raise InputError(f"there is nothing to compute: add one of {', '.join(sections)}")
    return Sweep(name, model, tuple(requests))
