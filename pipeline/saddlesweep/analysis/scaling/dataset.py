"""Finite-size scaling of a simulation's Dataset."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.analysis.scaling.curves import Curves, Scaling
from saddlesweep.analysis.scaling.estimate import Outcome, estimate
from saddlesweep.compute.questions import MIN_TRIALS, ScalingQuestion, refuse_many_fits
from saddlesweep.datasets.flags import flag_attrs
from saddlesweep.datasets.grids import SOLVED_SHARE, clashes, is_numeric, parameters, require
from saddlesweep.datasets.trials import mean_and_error, solved_trials, total_error
from saddlesweep.errors import InputError
from saddlesweep.numerics.arrays import Array, Table

_PROBABILITIES = np.arange(1, 50) / 50
# Quantiles are interpolated only while the error is about this share of the distribution's width.
_NEAR = 0.1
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
_OWN_NAMES = ("outcome", "probability", *_ON_CURVES)
_QUANTILE = "quantile of {of}·d^(β/ν) over the trials, at the critical point"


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
        >>> import numpy as np
        >>> from saddlesweep import Model, analysis
        >>> def simulate(p, d, rng):
        ...     return {"m": max(0, 1 - p.T + rng.normal() / d**0.5) ** 0.5}
        >>> model = Model(parameters={"T": (0, 2)}, simulate=simulate)
        >>> runs = model.simulate(T=np.linspace(0.8, 1.2, 21), d=[100, 400, 1600], trials=64)
        >>> found = analysis.finite_size_scaling(runs, "m", along="T", beta=0.5, nu=2)
        >>> bool(abs(found.T_c - 1) < 3 * found.T_c_error < 0.05)
        True
    """
    given = {"critical": critical, "beta": beta, "nu": nu, "omega": omega}
    return collapse(simulation, ScalingQuestion.parse({"of": of, "along": along} | given))


def collapse(simulation: xr.Dataset, question: ScalingQuestion) -> xr.Dataset:
    """As `finite_size_scaling`."""
    of, along = question.of, question.along
    require(simulation, "finite_size_scaling", of, swept=(along, "d"))
    if along not in parameters(simulation) or not is_numeric(simulation[along]):
        raise InputError(f"{along} is not a numeric parameter", "along")
    variable = simulation[of]
    is_random = "trial" in simulation.coords
    needed = {along, "d", "trial"} if is_random else {along, "d"}
    if not needed <= {*variable.dims} or "flag_values" in variable.attrs:
        raise InputError(f"{of} is not a number with a value for each {along}, d and trial", "of")
    others = [str(dim) for dim in variable.dims if dim not in (along, "d", "trial")]
    shape = tuple(variable.sizes[dim] for dim in others)
    refuse_many_fits(math.prod(shape))

    simulation = simulation.sortby([along, "d"])
    values, truncation = _trials(simulation, of, (*others, "d", along))
    t, d = simulation[along].values.astype(float), simulation.d.values.astype(float)
    least = MIN_TRIALS if is_random else 1
    rows = [_analyse(t, d, values[at], truncation[at], least, question) for at in np.ndindex(shape)]
    columns = {key: np.array([row[key] for row in rows]) for key in rows[0]}
    columns = {key: each.reshape(shape + each.shape[1:]) for key, each in columns.items()}
    return _labelled(simulation, question, others, columns)


def _trials(simulation: xr.Dataset, of: str, dims: tuple[str, ...]) -> tuple[Array, Array]:
    """The values along `dims` and the trials, NaN where unsolved; and the means' truncation."""
    variable = simulation[of].variable.astype(float).compute()
    if "trial" not in variable.dims:
        values = variable.transpose(*dims).values
        return values[..., None], np.zeros_like(values)
    values = variable.where(solved_trials(simulation, of)).transpose(*dims, "trial").values
    values = np.where(np.isfinite(values), values, np.nan)
    sem = mean_and_error(values, ~np.isnan(values))[1]
    total = total_error(simulation, of).transpose(*dims).values
    # What is left of the total by rounding alone is no truncation.
    return values, np.sqrt(np.fmax(total**2 - (1 + 1e-9) * sem**2, 0))


def _analyse(
    t: Array, d: Array, values: Array, truncation: Array, least_trials: int, known: ScalingQuestion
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
    # A linear interpolation's error grows with the square of the gap, and vanishes at its ends.
    is_near = share * (1 - share) * np.mean(above - below) ** 2 <= _NEAR * std[pair].max() ** 2
    return (1 - share) * below + share * above if is_near else unknown


def _labelled(
    simulation: xr.Dataset, question: ScalingQuestion, others: list[str], columns: Table
) -> xr.Dataset:
    frame = simulation[[question.of]].drop_vars([question.of, "trial"], errors="ignore")
    of, along = question.of, clashes(frame, _OWN_NAMES).get(question.along, question.along)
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

    renamed = clashes(frame, [*data, *_OWN_NAMES])
    coords: dict[Any, Any] = dict(frame.rename(renamed).coords)
    coords["probability"] = ("probability", _PROBABILITIES, {"long_name": "share of the trials"})
    attrs = simulation.attrs | {"method": "scaling", "of": of, "along": along}
    attrs |= {"simulation": simulation.attrs.get("method", "simulation")}
    fixed = question.model_dump(exclude={"of", "along", "method"}, exclude_none=True)
    attrs |= {f"fixed_{key}": value for key, value in fixed.items()}
    variables = {
        name: ([renamed.get(dim, dim) for dim in dims], values, own)
        for name, (dims, values, own) in data.items()
    }
    return xr.Dataset(variables, coords, attrs)
