"""Finite-size scaling of a simulation's Dataset."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from pydantic import Field

from saddlesweep.analysis.scaling.curves import Curves, Scaling
from saddlesweep.analysis.scaling.estimate import Outcome, estimate
from saddlesweep.datasets.flags import flag_attrs
from saddlesweep.datasets.grids import SOLVED_SHARE, clashes, parameters, require
from saddlesweep.datasets.trials import mean_and_error, solved_trials, total_error
from saddlesweep.errors import InputError
from saddlesweep.numerics.arrays import Array, Table
from saddlesweep.settings import Number, Settings

# Each takes about a fifth of a second.
MAX_FITS = 1000
# With fewer, the errors of the means are themselves too uncertain.
MIN_TRIALS = 8
_PROBABILITIES = np.arange(1, 50) / 50
_QUANTITIES = {
    "{along}_c": "critical point",
    "beta_exponent": "β, as in {of} ∝ |{along} − {along}_c|^β at d = ∞",
    "nu_exponent": "ν: the transition's width falls as d^(−1/ν)",
    "beta_over_nu": "β/ν: at the critical point, {of} falls as d^(−β/ν)",
}
_ON_CURVES = {
    "mean": "mean of {of} over the solved trials",
    "error": "its error bar",
    "scaled_x": "({along} − {along}_c)·d^(1/ν)",
    "scaled_mean": "mean·d^(β/ν)",
    "scaled_error": "error·d^(β/ν)",
    "scaled_std": "standard deviation of {of} over the trials, times d^(β/ν)",
    "in_window": "whether the fit used this point",
}
_QUANTILE = "quantile of {of}·d^(β/ν) over the trials, at the critical point"


class Assumptions(Settings):
    """What the user knows beforehand."""

    critical: Number | None = Field(None, description="the critical point, if it is known")
    beta: Number | None = Field(None, description="the exponent β, if it is known")
    nu: Number | None = Field(None, gt=0.1, description="the exponent ν, if it is known")
    omega: Number | None = Field(
        None, gt=0, description="corrections to scaling fall as d^−ω; by default ω = 1/ν"
    )


def finite_size_scaling(
    simulation: xr.Dataset,
    of: str,
    along: str,
    *,
    critical: float | None = None,
    beta: float | None = None,
    nu: float | None = None,
    omega: float | None = None,
) -> xr.Dataset:
    """The critical point and the exponents with which a simulation's curves collapse.

    It fits mean(of) = d^(−β/ν)·F((along − critical)·d^(1/ν)) with corrections to scaling, in the
    widest window where that holds. The errors come from resampling whole trials, and from other
    choices of window, corrections and sizes.

    Args:
        simulation: Any model's simulation, with three sizes or more.
        of: The observable. Its β is negative if it diverges, and 0 if its curves cross.
        along: The parameter that crosses the transition.
        critical: The critical point, if it is known.
        beta: The exponent β, if it is known.
        nu: The exponent ν, if it is known. It is defined by d, not by a length.
        omega: Corrections to scaling fall as d^(−omega). By default omega = 1/ν.

    Returns:
        A Dataset over the other axes. `outcome` says whether the data decide; unless it is
        `collapses`, all estimates are NaN. They are `<along>_c`, `beta_exponent`, `nu_exponent`
        and `beta_over_nu`, each with its `_error` and the `_statistical_error` within that. The
        collapse is `scaled_mean` against `scaled_x`. `scaled_std` and `scaled_quantile` describe
        the distribution over the trials.

    Example:
        >>> from saddlesweep import analysis, linear_gan
        >>> lam, sizes = {"linear": [17.6, 19], "num": 36}, [10**4, 10**5, 10**6]
        >>> exact = linear_gan.exact(alpha=30, r=1.5, lam=lam, d=sizes, trials=32)
        >>> found = analysis.finite_size_scaling(exact, "overlap", "lam", beta=0.5, nu=2)
        >>> round(found.lam_c.item(), 1)
        18.4
    """
    known = Assumptions.parse({"critical": critical, "beta": beta, "nu": nu, "omega": omega})
    require(simulation, "finite_size_scaling", of, swept=(along, "d"))
    if along not in parameters(simulation) or simulation[along].dtype.kind not in "iuf":
        raise InputError(f"{along} is not a numeric parameter", "along")
    variable = simulation[of]
    is_random = "trial" in simulation.coords
    needed = {along, "d", "trial"} if is_random else {along, "d"}
    if not needed <= {*variable.dims} or "flag_values" in variable.attrs:
        raise InputError(f"{of} is not a number with a value for each {along}, d and trial", "of")
    others = [str(dim) for dim in variable.dims if dim not in (along, "d", "trial")]
    shape = tuple(variable.sizes[dim] for dim in others)
    check_count(math.prod(shape))

    simulation = simulation.sortby([along, "d"])
    values, bias = _trials(simulation, of, (*others, "d", along))
    t, d = simulation[along].values.astype(float), simulation.d.values.astype(float)
    least = MIN_TRIALS if is_random else 1
    rows = [_analyse(t, d, values[at], bias[at], least, known) for at in np.ndindex(shape)]
    columns = {key: np.array([row[key] for row in rows]) for key in rows[0]}
    columns = {key: each.reshape(shape + each.shape[1:]) for key, each in columns.items()}
    return _labelled(simulation, of, along, others, columns, known)


def check_count(fits: int) -> None:
    if fits > MAX_FITS:
        raise InputError(
            f"finite-size scaling makes one fit at each of the {fits:,} points of the other axes; "
            f"the limit is {MAX_FITS:,}"
        )


def _trials(simulation: xr.Dataset, of: str, dims: tuple[str, ...]) -> tuple[Array, Array]:
    """The values along `dims` and the trials, NaN where unsolved; and the means' truncation."""
    values = simulation[of].variable.astype(float).compute()
    if "trial" not in values.dims:
        values = values.transpose(*dims).values
        return values[..., None], np.zeros_like(values)
    total = total_error(simulation, of).transpose(*dims).values
    values = values.where(solved_trials(simulation, of) & np.isfinite(values))
    values = values.transpose(*dims, "trial").values
    return values, np.sqrt(np.fmax(total**2 - mean_and_error(values, ~np.isnan(values))[1] ** 2, 0))


def _analyse(
    t: Array, d: Array, values: Array, truncation: Array, least_trials: int, known: Assumptions
) -> Table:
    """One fit. `values` runs along d, t and the trials."""
    solved = np.isfinite(values)
    enough = max(SOLVED_SHARE * values.shape[-1], least_trials)
    usable = (solved.sum(axis=-1) >= enough) & np.isfinite(t) & np.isfinite(truncation)
    t_grid, d_grid = np.meshgrid(t, d)
    curves = Curves.of(t_grid[usable], d_grid[usable], values[usable], truncation[usable])
    fixed = np.array([known.critical, known.beta, known.nu and 1 / known.nu], dtype=float)
    found = estimate(curves, Scaling(*fixed), known.omega)

    scaling = found.best.scaling if found.best else Scaling(np.nan, np.nan, np.nan)
    mean, sem = mean_and_error(values, solved)
    error, std = np.hypot(np.nan_to_num(sem), truncation), sem * np.sqrt(solved.sum(axis=-1))
    mean, error, std = np.where(usable, [mean, error, std], np.nan)
    gain, in_window = scaling.gain(d_grid), np.zeros_like(usable)
    in_window[usable] = found.best.used if found.best else False
    quantiles = [
        _quantiles_at(scaling.critical, t[kept], own[kept], std_of[kept])
        for kept, own, std_of in zip(usable, values, std, strict=True)
    ]
    return {
        "outcome": np.array(found.outcome, dtype=np.int8),
        "values": found.values,
        "_error": found.error,
        "_statistical_error": found.statistical_error,
        "mean": mean,
        "error": error,
        "scaled_x": scaling.x(t_grid, d_grid),
        "scaled_mean": mean * gain,
        "scaled_error": error * gain,
        "scaled_std": std * gain,
        "in_window": in_window,
        "scaled_quantile": np.array(quantiles) * gain[:, :1],
    }


def _quantiles_at(critical: float, t: Array, values: Array, std: Array) -> Array:
    """Between those of the two nearest points. NaN if the distribution moves too far in between."""
    unknown = np.full(_PROBABILITIES.size, np.nan)
    if t.size < 2 or not t[0] <= critical <= t[-1]:
        return unknown
    right = np.searchsorted(t, critical).clip(min=1)
    share = (critical - t[right - 1]) / (t[right] - t[right - 1])
    pair = [right - 1, right]
    below, above = np.nanquantile(values[pair], _PROBABILITIES, axis=1).T
    is_near = min(share, 1 - share) * abs(np.mean(above - below)) <= std[pair].max() / 2
    return (1 - share) * below + share * above if is_near else unknown


def _labelled(
    simulation: xr.Dataset,
    of: str,
    along: str,
    others: list[str],
    columns: Table,
    known: Assumptions,
) -> xr.Dataset:
    names = {"of": of, "along": along}
    data: dict[str, tuple[list[str], Array, Mapping[str, Any]]] = {}

    def add(name: str, dims: list[str], values: Array, meaning: str, **attrs: Any) -> None:
        attrs["long_name"] = meaning.format_map(names)
        data[name.format_map(names)] = ([*others, *dims], values, attrs)

    add("outcome", [], columns["outcome"], "whether the data decide", **flag_attrs(Outcome))
    for index, (name, meaning) in enumerate(_QUANTITIES.items()):
        add(name, [], columns["values"][..., index], meaning)
        for suffix, kind in [("_error", "whole"), ("_statistical_error", "statistical")]:
            add(name + suffix, [], columns[suffix][..., index], f"{kind} error of {name}")
    for name, meaning in _ON_CURVES.items():
        add(name, ["d", along], columns[name], meaning)
    add("scaled_quantile", ["d", "probability"], columns["scaled_quantile"], _QUANTILE)

    frame = simulation[[of]].drop_vars([of, "trial"], errors="ignore")
    renamed = clashes(frame, [*data, "probability"])
    coords: dict[Any, Any] = dict(frame.rename(renamed).coords)
    coords["probability"] = ("probability", _PROBABILITIES, {"long_name": "share of the trials"})
    attrs = simulation.attrs | {"method": "scaling", "of": of, "along": renamed.get(along, along)}
    attrs |= {"simulation": simulation.attrs.get("method", "simulation")}
    attrs |= {f"fixed_{key}": value for key, value in known.model_dump(exclude_none=True).items()}
    variables = {
        name: ([renamed.get(dim, dim) for dim in dims], values, own)
        for name, (dims, values, own) in data.items()
    }
    return xr.Dataset(variables, coords, attrs)
