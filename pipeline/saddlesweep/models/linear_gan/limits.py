"""What the kernels can take, beyond the range of each parameter."""

import itertools
from collections.abc import Mapping

import numpy as np

from saddlesweep import InputError
from saddlesweep.losses.pair import BUILT_IN, Loss
from saddlesweep.models.linear_gan.options import MAX_WHOLE, TrainOptions
from saddlesweep.models.linear_gan.training.sampling import is_lazy, lazy_bytes, room_for
from saddlesweep.numerics.arrays import Array
from saddlesweep.numerics.sizes import sample_counts

_MAX_SAMPLES = 1e20
_MAX_DATA = 2e9  # 16 GB in float64
_LEAST_DIRECTIONS = 100  # what a lazy run and its tests usually take
_LEAST_LAZY_D = 4
_START_OVERLAP = 0.1  # times d^−½, in the units of `tol`
_EARLY_CHECKS = 27


def check_samples(axes: Mapping[str, Array]) -> None:
    for end in (np.min, np.max):
        alpha, r, d = (end(axes[name]) for name in ("alpha", "r", "d"))
        n, n_fake = sample_counts(alpha, r, d)
        if min(n, n_fake) < 1 or max(n, n_fake) > _MAX_SAMPLES:
            raise InputError(
                f"alpha = {alpha:g}, r = {r:g} and d = {d} give {n:g} real and {n_fake:g} fake "
                f"samples; a simulation needs from 1 to {_MAX_SAMPLES:g} of each",
                "d",
            )


def check_exact(loss: Loss, axes: Mapping[str, Array]) -> None:
    if not loss.is_quadratic:
        raise InputError(
            f"`exact` exists only for `loss: quadratic`, not for {loss.name}. Use `train`, or "
            "among several losses give `exact` a grid with that one."
        )
    check_samples(axes)


def check_training(loss: Loss, options: TrainOptions, axes: Mapping[str, Array]) -> None:
    check_samples(axes)
    if options.sampler == "spectrum" and not loss.is_quadratic:
        raise InputError(f"only `loss: quadratic` has a spectrum, not {loss.name}", "sampler")
    alpha, r, sizes = np.max(axes["alpha"]), np.max(axes["r"]), np.ravel(axes["d"])
    if 0 < options.weights < sizes.max():
        raise InputError(
            f"{options.weights} components cannot hold the weights at d = {sizes.max()}", "weights"
        )
    lazy = is_lazy("dense" if options.is_dense else options.sampler, sizes)
    whole = sizes[~lazy].max(initial=0)
    if whole > MAX_WHOLE:
        raise InputError(
            f"d = {whole} needs a lazy draw: a whole one ends at d = {MAX_WHOLE:,}. Adam, "
            "mini-batches, `weights` and the samplers `dense` and `spectrum` draw whole games.",
            "d",
        )
    if (sizes[lazy] < _LEAST_LAZY_D).any():
        raise InputError(f"a lazy draw needs d ≥ {_LEAST_LAZY_D}", "d")
    if sizes.max() > MAX_WHOLE and options.tol > (loosest := _START_OVERLAP / sizes.max() ** 0.5):
        raise InputError(
            f"at d = {sizes.max()}, tol must be under {loosest:.2g}: the start has so little of "
            "the teacher that a run would seem at rest at the origin",
            "tol",
        )
    if options.is_dense or not loss.is_quadratic:
        _check_data(alpha, r, whole)
        if lazy.any():
            _check_room(options, alpha, r, sizes.max())
    check_loss(loss, axes)


def _check_room(options: TrainOptions, alpha: Array, r: Array, d: Array) -> None:
    samples = np.add(*sample_counts(alpha, r, d))
    size = d, samples, options.precision
    wanted = np.min([_LEAST_DIRECTIONS, d // 2, samples])
    if room_for(*size, options.max_memory) < wanted:
        halving = ", or use `precision: float32`" if options.precision == "float64" else ""
        raise InputError(
            f"alpha = {alpha:g}, r = {r:g} and d = {d} need about "
            f"{lazy_bytes(*size, wanted) / 1e9:.3g} GB for one draw, and `max_memory` is "
            f"{options.max_memory:g}. Raise it{halving}.",
            "d",
        )


def _check_data(alpha: Array, r: Array, d: Array) -> None:
    numbers = sum(sample_counts(alpha, r, d)) * d
    if numbers > _MAX_DATA:
        raise InputError(
            f"alpha = {alpha:g}, r = {r:g} and d = {d} give data matrices of {numbers:.3g} "
            f"numbers; the limit is {_MAX_DATA:g}",
            "d",
        )


def check_loss(loss: Loss, axes: Mapping[str, Array]) -> None:
    """Refuse a flawed loss early, from a few values of its parameters. The kernels test all."""
    if loss.key in BUILT_IN:
        return
    from saddlesweep.losses.channel import channels
    from saddlesweep.models.linear_gan.shape import inspect

    for channel in channels(loss):
        values = (np.atleast_1d(axes[name]).tolist() for name in channel.parameters)
        ends = itertools.product(*({v[0], v[-1], min(v, key=abs)} for v in values))
        for each in itertools.islice(ends, _EARLY_CHECKS):
            inspect(channel, each)
