"""Simulation against theory, point by point."""

from enum import IntEnum
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.analysis.extrapolation import Z_LIMIT, Fit, Sizes, extrapolate
from saddlesweep.datasets.flags import flag_attrs, flag_codes, phases_in_doubt
from saddlesweep.datasets.grids import SOLVED_SHARE, clashes, require
from saddlesweep.datasets.observables import observables
from saddlesweep.datasets.trials import (
    along_d_and_trial,
    error_meaning,
    mean_and_error,
    mean_truncation,
    on_its_branch,
    status_prefix,
)
from saddlesweep.model.loading import builtin_model_of
from saddlesweep.numerics.arrays import Array

# Numbers that differ by less than this share of their size count as equal.
_ROUNDING = 1e-8
# At a transition the bias falls more slowly than usual, and beside one it may vanish abruptly.
# These multiply the usual exponent.
_SLOWEST, _FASTEST = 0.5, 4
# Trials that straddle a transition are skewed, or gather at two values: their kurtosis is low.
_SKEWED, _TWO_PEAKED = 0.5, 2
# Beside a transition, fewer trials than this may all fall on its far side by chance.
_UNANIMOUS = 15


class Verdict(IntEnum):
    not_computed = 0
    agrees = 1
    disagrees = 2
    # Off at the one usable d, which its bias may or may not explain.
    off_at_one_d = 3
    neither_has_a_solution = 4
    only_theory_has_a_solution = 5
    only_simulation_has_a_solution = 6
    too_few_solved = 7
    # The fit misses the theory, but a transition nearby, or having few trials, may explain that.
    undecided = 8


def compare(simulation: xr.Dataset, name: str | None = None) -> xr.Dataset:
    """Compare an observable of a simulation with the theory, at each point.

    Means at sizes where at least 90% of the trials are solved are fitted to limit + slope·d^−p.
    p is the observable's attribute `bias_exponent`, or ½. Points may share their random draws, so
    do not add up their z-scores as if they were independent.

    Args:
        simulation: A Dataset with trials, and with the theory beside them as `theory_<name>`.
        name: The observable; by default the model's headline. For one such as "branch_q", select
            the branch first.

    Returns:
        A `verdict` for each point, and the `mean`, `error`, `limit` and z-scores behind it.

    Example:
        >>> from saddlesweep import Model, analysis
        >>> trial = lambda p, d, rng: {"m": rng.normal(p.x, size=d).mean()}
        >>> model = Model(parameters={"x": (0, 9)}, theory=lambda p: {"m": p.x}, simulate=trial)
        >>> analysis.flag_names(compare(model.simulate(x=1, d=[10, 100], trials=16)).verdict).item()
        'agrees'
    """
    require(simulation, "compare", "status", "d")
    name = name or _headline(simulation)
    require(simulation, "compare", name, f"theory_{name}")
    observable, declared = name, simulation[name].attrs
    exponent = float(declared.get("bias_exponent", 0.5))
    if renamed := clashes(simulation, (*_meanings(name), "outcome")):
        simulation = simulation.rename(renamed)
    simulation, name = on_its_branch(simulation, name)
    simulation = along_d_and_trial(simulation, "compare")
    if np.any(np.diff(simulation.variables["d"].values) < 0):
        simulation = simulation.sortby("d")
    variables = simulation.variables
    dims = tuple(dim for dim in variables[name].dims if dim not in ("d", "trial"))
    shape = variables[name].sizes

    def laid_out(variable: xr.Variable, *last: str) -> Array:
        # In Fortran's order, sums over a few sizes or trials run along the many points.
        return np.array(variable.set_dims({dim: shape[dim] for dim in (*dims, *last)}), order="F")

    status_name = f"{status_prefix(simulation, name)}status"
    require(simulation, "compare", status_name)
    flags = simulation[status_name]
    codes, status = flag_codes(flags), flags.variable.compute()
    ends, theory = laid_out(status, "d", "trial"), laid_out(variables[f"theory_{name}"])
    values, solved = laid_out(variables[name], "d", "trial"), ends == codes["solved"]
    trials, count = np.where(solved, values, np.nan), solved.sum(axis=-1)
    mean, sem = mean_and_error(values, solved)
    error = np.hypot(sem, laid_out(mean_truncation(simulation, name), "d"))
    usable = (count >= SOLVED_SHARE * shape["trial"]) & (count > 1) & np.isfinite(mean)

    with np.errstate(all="ignore"):
        rounding = _rounding(mean, theory)
        is_constant = sem <= rounding
        if is_constant.any():
            error = np.hypot(error, np.where(is_constant, _unseen(trials, count), 0))
        error = np.hypot(error, rounding)
        # The truncation error and rounding are not estimated from the trials.
        freedom = (count - 1) * (error / sem) ** 4
        sizes = Sizes(variables["d"].values.astype(float), mean, error, freedom, usable)
        fit, verdict = _judge(sizes, theory, trials, is_constant, exponent)
        bounds = declared.get("lower_bound", -np.inf), declared.get("upper_bound", np.inf)
        limit = np.clip(fit.limit, *bounds)
        z, z_limit = _score(mean - theory[..., None], error), _score(limit - theory, fit.error)

    largest = {
        outcome: np.mean(ends[..., -1, :] == code, axis=-1) for outcome, code in codes.items()
    }
    # A trial that gave up says nothing about whether its game has a solution.
    gave_up = largest.get("failed", 0) + largest.get("not_converged", 0)
    none_solved = (largest["solved"] == 0) & (gave_up < 0.5)
    has_no_value = (largest["solved"] > 0) & np.isnan(trials[..., -1, :]).all(axis=-1)
    unknown = (largest["not_computed"] > 0) | (largest.get("failed", 0) == 1)
    # A mask, or an outer join, leaves NaN where there are no trials.
    unknown = unknown | np.isnan(ends[..., -1, :]).all(axis=-1)
    if "theory_phase" in simulation:
        phase = simulation.theory_phase
        unknown = unknown | np.isin(laid_out(phase.variable), phases_in_doubt(phase))
    # Later rows overrule earlier ones.
    for where, code in [
        (np.isnan(theory), Verdict.only_simulation_has_a_solution),
        (~usable[..., -1], Verdict.too_few_solved),
        (none_solved | has_no_value, Verdict.only_theory_has_a_solution),
        ((none_solved | has_no_value) & np.isnan(theory), Verdict.neither_has_a_solution),
        (unknown, Verdict.not_computed),
    ]:
        verdict = np.where(where, code, verdict)

    at_points = {"verdict": verdict.astype(np.int8), "theory": theory, "limit": limit}
    at_points |= {"limit_error": fit.error, "slope": fit.slope, "chi2": fit.chi2}
    found = {key: (dims, each) for key, each in (at_points | {"z_limit": z_limit}).items()}
    for key, each in {"mean": mean, "error": error, "z": z}.items():
        found[key] = (*dims, "d"), each
    found["share"] = _shares(status, codes)
    meanings = _meanings(name, exponent, error_meaning(simulation, name))
    described = {key: {"long_name": meaning} for key, meaning in meanings.items()}
    described["verdict"] |= flag_attrs(Verdict)
    data = {key: (*found[key], attrs) for key, attrs in described.items()}
    coords = _coordinates(simulation, {*dims, "d"}, list(codes))
    attrs = simulation.attrs | {"observable": observable, "bias_exponent": exponent}
    return xr.Dataset(data, coords, attrs)


def _coordinates(simulation: xr.Dataset, dims: set[Any], outcomes: list[str]) -> xr.Coordinates:
    """Those along `dims`, and `outcome`. Building their indexes again would take longer."""
    own = xr.Coordinates({"outcome": outcomes})
    kept = {
        key: coord.drop_encoding()
        for key, coord in simulation.coords.variables.items()
        if {*coord.dims} <= dims
    }
    indexes = {key: index for key, index in simulation.xindexes.items() if key in kept}
    return xr.Coordinates(kept | {**own.variables}, indexes | {**own.xindexes})


def _shares(status: xr.Variable, codes: dict[str, int]) -> tuple[tuple[Any, ...], Array]:
    """The dimensions and the values of `share`."""
    ends = np.asfortranarray(status.transpose(..., "trial"))
    dims = "outcome", *(dim for dim in status.dims if dim != "trial")
    return dims, np.array([np.mean(ends == code, axis=-1) for code in codes.values()])


def _headline(simulation: xr.Dataset) -> str:
    """Older stores do not name it, but their model does."""
    if headline := simulation.attrs.get("headline"):
        return headline
    model = builtin_model_of(simulation)
    return (model.headline if model else "") or [*observables(simulation), "observable"][0]


def _meanings(name: str, exponent: float = 0.5, error: str = "") -> dict[str, str]:
    return {
        "verdict": f"outcome of the comparison; off means |z| > {Z_LIMIT}",
        "theory": f"{name} in theory",
        "mean": f"{name}, mean over solved trials",
        "error": error,
        "z": "(mean − theory)/error; it includes the bias of finite d",
        "limit": f"{name} extrapolated to d = ∞; NaN without two usable sizes",
        "limit_error": "its error, widened by √chi2 above 1, and by the doubt where undecided",
        "slope": f"coefficient of d^−{exponent:g}",
        "chi2": "χ² of the fit per degree of freedom; NaN without three sizes",
        "z_limit": "(limit − theory)/limit_error",
        "share": "share of the trials with each outcome",
    }


def _rounding(mean: Array, theory: Array) -> Array:
    """The least error of each mean. A theory of 0 has no scale, and borrows the grid's largest."""
    largest = np.max(np.abs(theory), where=np.isfinite(theory), initial=0)
    return _ROUNDING * np.maximum(np.abs(mean), np.where(theory == 0, largest, 0)[..., None])


def _unseen(trials: Array, count: Array) -> Array:
    """The error of a mean whose trials are all equal, as counts of rare events often are.

    A count moves in steps, which the other points show. Ten of them may have been missed.
    """
    gaps = np.diff(np.sort(trials, axis=-1), axis=-1)
    is_gap = gaps > _ROUNDING * np.nanmax(np.abs(trials), axis=-1, initial=0, keepdims=True)
    steps = np.zeros(trials.shape[-2])
    for size in range(steps.size):
        found = np.sort(gaps[..., size, :][is_gap[..., size, :]])
        # Between the trials of a continuous observable, no gap comes twice.
        if np.any(np.diff(found) <= _ROUNDING * found[1:]):
            steps[size] = found[0]
    return steps * 10 / Z_LIMIT / count


def _score(distance: Array, error: Array) -> Array:
    return np.where(distance == 0, 0, distance / error)


def _judge(
    sizes: Sizes, theory: Array, trials: Array, is_constant: Array, exponent: float
) -> tuple[Fit, Array]:
    """The fit, and the verdict for points at which both sides have numbers."""
    last_mean, last_error = sizes.mean[..., -1], sizes.error[..., -1]
    # A few trials can all give one value by chance. That size must not pin the fit.
    varies = sizes.usable & ~is_constant
    widest = np.max(sizes.error, axis=-1, where=varies, initial=0, keepdims=True)
    sizes = sizes._replace(error=np.maximum(sizes.error, np.where(is_constant, widest, 0)))
    fit = extrapolate(sizes, exponent)
    has_fit = ~np.isnan(fit.limit)
    # Where the trials no longer vary, the limit is reached, and not by a power of d.
    reached = is_constant[..., -1] & sizes.usable[..., -1] & has_fit
    at_rest: tuple[Any, ...] = (last_mean, last_error, np.nan, np.nan, np.inf, False)
    fit = Fit(*(np.where(reached, *pair) for pair in zip(at_rest, fit, strict=True)))

    last_is_off = np.abs(last_mean - theory) > Z_LIMIT * last_error
    is_off = (np.abs(fit.limit - theory) > Z_LIMIT * fit.error) | (fit.is_poor & last_is_off)
    low, high = np.array(fit.limit), np.array(fit.limit)
    if is_off.any():
        off = Fit(*(each[is_off] for each in fit))
        low[is_off], high[is_off] = _possible_limits(
            sizes.at(is_off), off, trials[is_off], exponent
        )
    # If no size varies or differs from the others, there is no bias whose law could be in doubt.
    is_still = is_constant & (sizes.mean == last_mean[..., None])
    is_still = np.all(is_still, axis=-1, where=sizes.usable)
    low, high = (np.where(is_still, last_mean, end) for end in (low, high))
    in_doubt = (low <= theory) & (theory <= high)
    # Beside a theory that is 0 on the whole grid, nothing tells a solver's residue from a result.
    if not np.any(np.abs(theory) > 0):
        in_doubt |= np.abs(last_mean) < _ROUNDING
    in_doubt |= is_still & (np.isfinite(trials).sum(axis=(-2, -1)) < _UNANIMOUS)
    undecided = is_off & in_doubt
    doubt = (
        np.maximum.reduce([high - fit.limit, fit.limit - low, abs(theory - fit.limit)]) / Z_LIMIT
    )
    verdict = np.select(
        [~has_fit & last_is_off, undecided, is_off],
        [Verdict.off_at_one_d, Verdict.undecided, Verdict.disagrees],
        Verdict.agrees,
    )
    return fit._replace(error=np.where(undecided, doubt, fit.error)), verdict


def _possible_limits(sizes: Sizes, fit: Fit, trials: Array, exponent: float) -> tuple[Array, Array]:
    """The range of limits that the data allow, if a transition may be near.

    `trials` are NaN where they are not solved.
    """
    # The law of the bias may change with d, so the other laws go through the largest two sizes.
    from_the_top = np.cumsum(sizes.usable[..., ::-1], axis=-1)[..., ::-1]
    largest_two = sizes._replace(usable=sizes.usable & (from_the_top <= 2))
    others = [extrapolate(largest_two, exponent * each) for each in (_SLOWEST, _FASTEST)]
    ranges = [(fit.limit, fit.reach()), *((each.limit, Z_LIMIT * each.error) for each in others)]

    # Trials on both sides of a transition have a mean that is off by up to their scatter, and
    # that may stay so over decades of d.
    count, deviations = np.isfinite(trials).sum(axis=-1), trials - sizes.mean[..., None]
    scatter = np.sqrt(np.nansum(deviations**2, axis=-1) / count)
    scores = deviations / scatter[..., None]
    skew, kurtosis = (np.nansum(scores**2 * each, axis=-1) / count for each in (scores, scores**2))
    skewed, two_peaked = np.abs(skew) > _SKEWED, kurtosis < _TWO_PEAKED
    straddles = np.any(skewed | two_peaked, axis=-1, where=largest_two.usable)
    reach = np.where(two_peaked, 2, 1) * scatter + Z_LIMIT * sizes.error
    ranges.append((sizes.mean[..., -1], np.where(straddles, reach[..., -1], 0)))
    return (
        np.fmin.reduce([centre - reach for centre, reach in ranges]),
        np.fmax.reduce([centre + reach for centre, reach in ranges]),
    )
