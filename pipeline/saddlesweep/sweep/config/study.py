"""A study's config file, checked whole before anything is computed."""

import pprint
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from saddlesweep.compute.building import Seed
from saddlesweep.errors import InputError, under
from saddlesweep.model.code.files import at_users_line
from saddlesweep.settings import Number, mapping
from saddlesweep.sweep.cluster.site import Site, parse_site
from saddlesweep.sweep.config.figures import Appearance
from saddlesweep.sweep.config.sweeps import Sweep, parse_sweep
from saddlesweep.sweep.config.yaml_file import YamlFile

REPORT, LOGS, PARTIAL = "report.html", "logs", "partial"


class TopLevel(Seed):
    sweeps: Any = Field(description="sweeps by name; each name is a folder of the results")
    results: str = Field(
        "results", min_length=1, description="output folder, relative to the working directory"
    )
    cluster: Any = Field({}, description="where the tiles are computed")
    export: list[Literal["netcdf", "csv"]] = Field([], description="further copies of each sweep")
    figures: Any = Field({}, description="the style and the width of the figures")
    tile_seconds: Number = Field(2, gt=0, description="about how long one job computes")

    @field_validator("export", mode="before")
    @classmethod
    def _one_needs_no_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value


@dataclass(frozen=True)
class Study:
    source: str  # its file, for messages
    text: str
    results: Path
    site: Site
    tile_seconds: float
    export: tuple[str, ...]
    sweeps: tuple[Sweep, ...]
    figures: Appearance


def load_study(path: Path, overrides: Sequence[str] = ()) -> Study:
    file = YamlFile(path, overrides)
    with file.locating_errors():
        return _study(file.content, path.parent, str(path), file.described())


def study_from_mapping(content: Mapping[str, Any]) -> Study:
    """File names start at the working directory."""
    content = dict(content)
    for key in ("results", "cluster"):
        if isinstance(content.get(key), Path):
            content[key] = str(content[key])
    # A function's address would make the report out of date in each new process.
    text = re.sub(r" at 0x[0-9a-f]+", "", pprint.pformat(content, sort_dicts=False))
    return _study(content, Path(), "the study", text)


def _study(content: Any, folder: Path, source: str, text: str) -> Study:
    top = TopLevel.parse(content)
    with under("cluster"):
        site = _site(top.cluster, folder)
    with under("figures"):
        figures = Appearance.read(top.figures, folder)
    results = Path(top.results).expanduser().absolute()
    if results.exists() and not results.is_dir():
        raise InputError(f"{results} is a file, not a folder", "results")
    with under("sweeps"):
        sweeps = _sweeps(mapping(top.sweeps), top.seed, folder, results)
    formats = tuple(sorted({*top.export}))
    return Study(source, text, results, site, top.tile_seconds, formats, sweeps, figures)


def _site(values: Any, folder: Path) -> Site:
    if not (isinstance(values, str) and values.endswith((".yaml", ".yml"))):
        return parse_site(values)
    file = YamlFile(folder / Path(values).expanduser())
    with file.locating_errors():
        return parse_site(file.content)


def _sweeps(sweeps: dict[Any, Any], seed: int, folder: Path, results: Path) -> tuple[Sweep, ...]:
    if not sweeps:
        raise InputError("there is no sweep")
    parsed, taken = [], {REPORT, LOGS, PARTIAL}
    for name, values in sweeps.items():
        with under(name), at_users_line():
            if not isinstance(name, str) or not re.fullmatch(r"\w[\w.+= -]{0,59}", name):
                raise InputError(
                    "a sweep's name becomes a folder: write it as text, of up to 60 letters, "
                    "digits, spaces and _ . + = -, that starts with a letter or a digit"
                )
            if name.casefold() in taken:
                raise InputError("this name is taken, in upper or lower case, by a sweep or by us")
            taken.add(name.casefold())
            parsed.append(parse_sweep(mapping(values), seed, folder, results / name))
    return tuple(parsed)
