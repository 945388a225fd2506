"""Every model and method from a cold start, through each interface, on a small and a large input.

The baseline is a script that calls the Python function and writes the same store, on one core. The
workflow also starts a cluster, analyses, draws and writes its report.
"""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.commands import SADDLESWEEP, SNAKEMAKE, measure, write_study
from benchmarks.timing import Row

SNAKEFILE = str(Path(__file__).parents[1] / "Snakefile")
SCRIPT = "import saddlesweep; saddlesweep.{0}.{1}(**{2!r}).to_zarr('out.zarr', zarr_format=2)"
Case = tuple[str, str, dict[str, Any], dict[str, Any], dict[str, Any]]


def cases(rng: np.random.Generator, scale: int) -> Iterator[Case]:
    """Model, method, settings, grid and options. `scale` is 1 or 10, and applies to two axes."""

    def axis(kind: str, low: float, high: float, count: int) -> dict[str, Any]:
        return {kind: [low * rng.uniform(0.8, 1.2), high], "num": count * scale}

    # These cross every phase boundary, with α from below 1 to 10⁶, and `marginal` where q_max = 1.
    def plane(count: int, high: float = 1e6) -> dict[str, Any]:
        return {"alpha": axis("log", 0.5, high, count), "r": axis("linear", 0.2, 2.5, count)}

    logcosh = {"loss": "logcosh"}
    yield "linear_gan", "theory", {}, plane(100) | {"q_max": 1}, {}
    yield "linear_gan", "exact", {}, plane(3) | {"q_max": 1}, {"d": 10**6, "trials": 2}
    yield "linear_gan", "train", {}, plane(3), {"d": 200, "trials": 1}
    yield "linear_gan", "theory", logcosh, plane(8, 1000) | {"lam": 5}, {}
    ridges = {"alpha": 10, "r": 1, "eta": 0.5, "lam": axis("linear", 4, 9, 2)}
    yield "linear_gan", "train", logcosh, ridges, {"d": 100, "trials": scale}
    game = {"w_xx": 1, "w_yy": 5, "w_xy": 4, "b_x": -2, "b_y": -4, "kappa": 1}
    for method, count, options in [("theory", 20, {}), ("exact", 3, {"d": 300})]:
        temperatures = {name: axis("log", 0.5, 50, count) for name in ("beta_min", "beta_max")}
        yield "bilinear", method, {}, game | temperatures, options
    samples = {"n": list(range(1000, 1000 + 500 * scale, 500))}
    yield "one_layer_gan", "train", {"activation": "identity"}, samples, {"d": 4, "trials": scale}


def run(seed: int) -> Iterator[Row]:
    for scale, size in [(1, "small"), (10, "100 times larger")]:
        for model, method, settings, grid, options in cases(np.random.default_rng(seed), scale):
            with TemporaryDirectory() as folder:
                script = SCRIPT.format(model, method, settings | grid | options)
                python = measure(folder, sys.executable, "-c", script)
                sweep = {"model": model, **settings, "grid": grid}
                write_study(folder, sweep | ({method: options} if options else {}))
                command = measure(folder, SADDLESWEEP, "run", "--cores", "2")
                shutil.rmtree(Path(folder, "results"))
                snakemake = measure(folder, SNAKEMAKE, "--snakefile", SNAKEFILE, "--cores", "2")
            case = " ".join([f"`{model}.{method}`", *settings.values()])
            peaks = f"peaks {command.peak_bytes / 1e9:.2f} and {python.peak_bytes / 1e9:.2f} GB"
            remark = f"`snakemake` {snakemake.seconds:.1f} s; {peaks}"
            yield Row(f"{case}, {size}", command.seconds, python.seconds, accuracy=remark)
