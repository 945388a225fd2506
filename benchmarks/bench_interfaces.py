"""Every model and method in new processes, against a one-core script with the same outputs.

A small study should take at most 1.5 times the script's time. A large one, which takes the script
about half a minute, should be 1.7 times as fast on two cores. All rows take about nine minutes;
`ROWS=small` in the environment picks the small ones, which take two.
"""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from benchmarks.commands import SADDLESWEEP, SNAKEMAKE, is_wanted, measure, write_study
from benchmarks.timing import Row

SNAKEFILE = str(Path(__file__).parents[1] / "Snakefile")
SCRIPT = str(Path(__file__).with_name("plain_script.py"))
TARGETS = {"small": round(1 / 1.5, 2), "large": 1.7}


class Case(NamedTuple):
    model: str
    method: str
    settings: dict[str, Any]
    grid: dict[str, Any]
    options: dict[str, Any]

    @property
    def simulations(self) -> dict[str, Any]:
        return {self.method: self.options} if self.options else {}


def cases(rng: np.random.Generator, size: str) -> Iterator[Case]:
    def sized(small: Any, large: Any) -> Any:
        return small if size == "small" else large

    def axis(kind: str, low: float, high: float, count: int) -> dict[str, Any]:
        return {kind: [low * rng.uniform(0.8, 1.2), high], "num": count}

    # These cross every phase boundary, with α from below 1 to 10⁶, and `marginal` where q_max = 1.
    def plane(count: int, high: float = 1e6) -> dict[str, Any]:
        return {"alpha": axis("log", 0.5, high, count), "r": axis("linear", 0.2, 2.5, count)}

    gan, logcosh = "linear_gan", {"loss": "logcosh"}
    yield Case(gan, "theory", {}, plane(sized(100, 2500)) | {"q_max": 1}, {})
    yield Case(
        gan, "exact", {}, plane(sized(3, 10)) | {"q_max": 1}, {"d": 10**6, "trials": sized(2, 21)}
    )
    yield Case(gan, "train", {}, plane(sized(3, 10)), {"d": 200, "trials": sized(1, 48)})
    yield Case(gan, "theory", logcosh, plane(sized(8, 300), 1000) | {"lam": 5}, {})
    ridges = {"alpha": 10, "r": 1, "eta": 0.5, "lam": axis("linear", 4, 9, sized(2, 8))}
    yield Case(gan, "train", logcosh, ridges, {"d": sized(100, 400), "trials": sized(1, 38)})

    def game(count: int) -> dict[str, Any]:
        temperatures = {name: axis("log", 0.5, 50, count) for name in ("beta_min", "beta_max")}
        return {"w_xx": 1, "w_yy": 5, "w_xy": 4, "b_x": -2, "b_y": -4, "kappa": 1} | temperatures

    yield Case("bilinear", "theory", {}, game(sized(20, 2200)), {})
    yield Case("bilinear", "exact", {}, game(sized(3, 112)), {"d": sized(300, 10_000)})
    samples = {"n": list(range(1000, sized(1500, 6000), 500))}
    options = {"d": 4, "trials": sized(1, 80)}
    yield Case("one_layer_gan", "train", {"activation": "identity"}, samples, options)


def run(seed: int) -> Iterator[Row]:
    for pair in zip(*(cases(np.random.default_rng(seed), size) for size in TARGETS), strict=True):
        small = pair[0]
        name = " ".join([f"`{small.model}.{small.method}`", *small.settings.values()])
        sized = zip(TARGETS, pair, strict=True)
        wanted = [(size, case) for size, case in sized if is_wanted(f"{name}, {size}")]
        if wanted and (small.method == "train" or small.settings):
            # As for a user who has run such a study before, JAX has its programs on disk.
            with TemporaryDirectory() as folder:
                measure(folder, *_script(small))
        for size, case in wanted:
            with TemporaryDirectory() as folder:
                yield _compare(case, f"{name}, {size}", size, Path(folder))


def _compare(case: Case, name: str, size: str, folder: Path) -> Row:
    sweep = {"model": case.model, **case.settings, "grid": case.grid, **case.simulations}
    write_study(folder, sweep)
    # First, so that it finds none of the programs that the script compiles.
    ours = measure(folder, SADDLESWEEP, "run", "--cores", "2")
    script = measure(folder, *_script(case))
    assert _outputs(folder / "results") == _outputs(folder / "script")

    remark = f"peaks {ours.peak_bytes / 1e9:.2f} and {script.peak_bytes / 1e9:.2f} GB"
    if size == "small":
        shutil.rmtree(folder / "results")
        seconds = measure(folder, SNAKEMAKE, "--snakefile", SNAKEFILE, "--cores", "2").seconds
        remark = f"`snakemake` {seconds:.1f} s; {remark}"
    return Row(name, ours.seconds, script.seconds, TARGETS[size], remark)


def _script(case: Case) -> tuple[str, ...]:
    keywords = case.settings | case.grid
    return sys.executable, SCRIPT, json.dumps([case.model, keywords, case.simulations])


def _outputs(results: Path) -> set[Path]:
    patterns = ("report.html", "bench/*.zarr", "bench/analysis/*.zarr", "bench/figures/[!.]*")
    return {path.relative_to(results) for pattern in patterns for path in results.glob(pattern)}
