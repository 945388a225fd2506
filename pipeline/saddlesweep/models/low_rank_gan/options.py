"""The keys beside `model:`, those of the simulations, and what they allow of a grid."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo

from saddlesweep import InputError, Settings
from saddlesweep.losses.pair_setting import LossSetting
from saddlesweep.models.low_rank_gan.data.covariance import Covariance, Finite, Spiked
from saddlesweep.models.low_rank_gan.data.setting import find_data
from saddlesweep.models.low_rank_gan.finite import sampling
from saddlesweep.numerics.arrays import Points
from saddlesweep.numerics.sizes import sample_counts
from saddlesweep.settings import Count, Number, Switch

_MAX_SAMPLES = 1e18
_MAX_DATA = 5e8  # numbers that training holds: 4 GB


def _data(setting: Any, info: ValidationInfo) -> Covariance:
    return find_data(setting, (info.context or {}).get("folder") or Path())


class ModelSettings(LossSetting):
    data: Annotated[Any, PlainValidator(_data), PlainSerializer(lambda data: data.label)] = Field(
        {"spikes": [4, 3, 2], "bulk": [1]},
        validate_default=True,
        description="`{spikes, bulk, weights}`, `{eigenvalues}`, a `.npy` or CSV file, or an array",
    )


class SimulateOptions(Settings):
    starts: Count = Field(8, ge=2, le=256, description="of the solver's local search")
    tol: Number = Field(
        1e-3, gt=0, lt=1, description="largest `truncation_error` of a solved trial"
    )
    vectors: Switch = Field(
        False, description="for a file or an array: keep `mode_vector` and `data_vector`"
    )


def check_rank(axes: Points) -> None:
    data, rank = axes.data, int(np.max(axes.rank))
    if isinstance(data, Finite) and rank > data.modes:
        raise InputError(
            f"rank {rank} is above the {data.modes} modes that are followed. `modes` in `data` "
            "raises that, up to d − 1",
            "rank",
        )


def check_gaussians(axes: Points) -> None:
    _check_game(axes)
    sizes = np.ravel(axes.d)
    whole = sizes[~sampling.is_lazy(axes.data, sizes)].max(initial=0)
    if whole > sampling.MAX_WHOLE:
        raise InputError(
            f"d = {whole} needs a lazy draw, and so spikes above a bulk of at most "
            f"{sampling.MAX_LEVELS} levels. A whole draw ends at d = {sampling.MAX_WHOLE:,}",
            "d",
        )


def check_rows(axes: Points) -> None:
    if not axes.data.sample:
        raise InputError("`on_rows` needs `data` to be a file or an array; use `simulate`")
    _check_game(axes)


def check_training(axes: Points) -> None:
    _check_sizes(axes)
    alpha, r, d = (np.max(axes[name]) for name in ("alpha", "r", "d"))
    if (numbers := sum(sample_counts(alpha, r, d)) * d) > _MAX_DATA:
        raise InputError(
            f"alpha = {alpha:g}, r = {r:g} and d = {d} give {numbers:.2g} numbers; training holds "
            f"at most {_MAX_DATA:g}",
            "d",
        )


def _check_game(axes: Points) -> None:
    if not axes.loss.is_quadratic:
        raise InputError(f"this game is solved only for `loss: quadratic`; train {axes.loss.name}")
    if axes.vectors and not axes.data.sample:
        raise InputError("this needs `data` to be a file or an array", "vectors")
    _check_sizes(axes)


def _check_sizes(axes: Points) -> None:
    check_rank(axes)
    rank, data = int(np.max(axes.rank)), axes.data
    least = max(rank + 1, data.modes + len(data.levels) if isinstance(data, Spiked) else 0)
    if np.min(axes.d) < least:
        raise InputError(f"the rank, the spikes and the bulk need d = {least} or more", "d")
    for end in (np.min, np.max):
        alpha, r, d = (end(axes[name]) for name in ("alpha", "r", "d"))
        n, n_fake = sample_counts(alpha, r, d)
        if n < 1 or n_fake < rank or max(n, n_fake) > _MAX_SAMPLES:
            raise InputError(
                f"alpha = {alpha:g}, r = {r:g} and d = {d} give {n:g} real and {n_fake:g} fake "
                f"samples; a game needs a real one, {rank} fakes, and at most {_MAX_SAMPLES:g}",
                "d",
            )
