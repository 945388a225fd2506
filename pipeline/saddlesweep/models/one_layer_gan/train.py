"""Draw targets and their samples, train on them in batches, and measure the result."""

from typing import NamedTuple

import numpy as np

from saddlesweep.models.one_layer_gan import estimators, recipe, sgda
from saddlesweep.models.one_layer_gan.distances import (
    cov_error,
    gaussian_samples,
    total_variation,
)
from saddlesweep.models.one_layer_gan.status import Status
from saddlesweep.numerics.arrays import Array, Table, groups, powers_of_two, put
from saddlesweep.numerics.devices import computing_on, find_device
from saddlesweep.numerics.streams import stream
from saddlesweep.numerics.threads import one_blas_thread

# Trials in a batch. On a CPU a few share the cost of each operation, and more gain nothing.
_WIDTH = {"cpu": 4}
_ACCELERATOR_WIDTH = 64
_MAX_NUMBERS = 2**25  # of real samples in a batch


class Trial(NamedTuple):
    target: Array
    samples: Array  # before the activation
    usable: Array  # those that the discriminator sees
    key: Array  # seeds the fakes
    rng: np.random.Generator


def solve(rows: Table, relu: bool, seed: int, device: str) -> Table:
    count = rows["d"].size
    names = ("cov_error", "tv", "tv_error", "mle_error", "moment_error", "from_mle")
    result: Table = {name: np.full(count, np.nan) for name in names}
    result |= {"status": np.zeros(count, np.int8), "n_usable": np.zeros(count, np.int64)}
    result["steps"] = recipe.outer_steps(rows["n"], rows["inner_steps"], relu)

    place = find_device(device)
    widest = _WIDTH.get(place.platform, _ACCELERATOR_WIDTH)
    with one_blas_thread(), computing_on(place):
        for members in groups(rows["d"], rows["inner_steps"], rows["n"]):
            d, inner_steps, n = (int(rows[name][members[0]]) for name in ("d", "inner_steps", "n"))
            numbers = d * (n + recipe.CHUNK * inner_steps * recipe.BATCH)
            width = int(np.clip(_MAX_NUMBERS // numbers, 1, widest))
            for batch in (members[part] for part in powers_of_two(members.size, width)):
                trials = [
                    draw(d, n, rows["distance"][i], relu, stream(seed, "train", d, n, trial))
                    for i, trial in zip(batch, rows["trial"][batch], strict=True)
                ]
                covariances = fit(trials, int(result["steps"][batch[0]]), inner_steps, relu)
                for row, trial, cov in zip(batch, trials, covariances, strict=True):
                    put(result, row, measure(trial, cov, relu))
    return result


def draw(d: int, n: int, distance: float, relu: bool, rng: np.random.Generator) -> Trial:
    noise = rng.standard_normal((d, d))
    noise = noise + noise.T
    target = np.eye(d) + distance * noise / np.linalg.norm(noise)
    key = rng.integers(2**32, size=2, dtype=np.uint32)
    samples = gaussian_samples(target, n, rng)
    usable = samples[(samples > 0).all(axis=1)] if relu else samples
    return Trial(target, samples, usable, key, rng)


def fit(trials: list[Trial], steps: int, inner_steps: int, relu: bool) -> Array:
    """The trained generators' covariances."""
    n, d = trials[0].samples.shape
    rates = np.array([recipe.first_rates(d, max(len(t.usable), 1) / n, relu) for t in trials])
    samples, keys = [t.samples for t in trials], np.array([t.key for t in trials])
    return sgda.train(samples, keys, rates, steps, inner_steps, relu)


def measure(trial: Trial, cov: Array, relu: bool) -> dict[str, float]:
    target, samples, usable, _, rng = trial
    if relu:
        mle = estimators.truncated_mle(usable)
        by_moments = estimators.from_relu_moments(np.maximum(samples, 0))
    else:
        mle = by_moments = estimators.second_moments(samples)
    tv, tv_error = total_variation(cov, target, relu, rng)
    return {
        "status": _status(trial, relu),
        "cov_error": cov_error(cov, target),
        "tv": tv,
        "tv_error": tv_error,
        "mle_error": np.nan if mle is None else cov_error(mle, target),
        "moment_error": cov_error(by_moments, target),
        "from_mle": np.nan if mle is None else cov_error(target + cov - mle, target),
        "n_usable": len(usable),
    }


def _status(trial: Trial, relu: bool) -> Status:
    """Decided without a look at the fit, so that a mean over solved trials hides no bad one."""
    if len(trial.usable) < recipe.fewest_samples(len(trial.target), relu):
        return Status.too_few_samples
    # No singular value of W is below the least eigenvalue of its symmetric part. The set's other
    # bounds hold for √Σ* at any distance below 1.
    if np.linalg.eigvalsh(trial.target)[0] < recipe.SPECTRUM[0] ** 2:
        return Status.truth_outside
    return Status.solved
