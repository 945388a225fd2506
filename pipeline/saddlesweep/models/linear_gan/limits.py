"""What the kernels can take, beyond the range of each parameter."""

import itertools
from collections.abc import Mapping

import numpy as np

from saddlesweep import InputError
from saddlesweep.models.linear_gan.draws import sample_counts
from saddlesweep.models.linear_gan.loss import BUILT_IN, Loss
from saddlesweep.numerics.arrays import Array

_MAX_SAMPLES = 1e20
_MAX_DATA = 2e9  # 16 GB in float64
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


def check_data(loss: Loss, axes: Mapping[str, Array]) -> None:
    check_samples(axes)
    alpha, r, d = (np.max(axes[name]) for name in ("alpha", "r", "d"))
    numbers = sum(sample_counts(alpha, r, d)) * d
    if numbers > _MAX_DATA:
        raise InputError(
            f"alpha = {alpha:g}, r = {r:g} and d = {d} give data matrices of {numbers:.3g} "
            f"numbers; the limit is {_MAX_DATA:g}",
            "d",
        )
    check_loss(loss, axes)


def check_loss(loss: Loss, axes: Mapping[str, Array]) -> None:
    """Refuse a flawed loss early, from a few values of its parameters. The kernels test all."""
    if loss.key in BUILT_IN:
        return
    from saddlesweep.models.linear_gan.channel import channels
    from saddlesweep.models.linear_gan.shape import inspect

    for channel in channels(loss):
        values = (np.atleast_1d(axes[name]).tolist() for name in channel.parameters)
        ends = itertools.product(*({v[0], v[-1], min(v, key=abs)} for v in values))
        for each in itertools.islice(ends, _EARLY_CHECKS):
            inspect(channel, each)
