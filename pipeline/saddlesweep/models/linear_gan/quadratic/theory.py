"""The replica solution: every branch, and the one that solves the game."""

from typing import Any

import numpy as np

from saddlesweep.models.linear_gan.phases import BRANCHES, OBSERVABLES, ORDER_PARAMETERS, Phase
from saddlesweep.models.linear_gan.quadratic import spectrum
from saddlesweep.models.linear_gan.quadratic.stationarity import residual
from saddlesweep.models.linear_gan.strength import at_any_strength
from saddlesweep.numerics.allocation import keep_freed_memory
from saddlesweep.numerics.arrays import Array, Table, put, slices, take

# Points a pass: their temporaries stay in the CPU's cache.
_BLOCK = 32768
_ON_BRANCH = (
    *ORDER_PARAMETERS,
    *("eps", "eps_norm", "norm2", "overlap", "value", "level", "residual"),
)


# One number where it is 0 on the whole branch, which saves the work that follows from it.
Share = Any


def solve(rows: Table) -> Table:
    return at_any_strength(_solve, rows)


def _solve(rows: Table) -> Table:
    count = rows["alpha"].size
    keep_freed_memory()
    result = {name: np.empty(count) for name in (*OBSERVABLES, "edge", "outlier", "residual")}
    # One allocation, which is large enough for huge pages.
    on_branches = np.empty((len(_ON_BRANCH), len(BRANCHES), count))
    result |= {f"branch_{name}": part for name, part in zip(_ON_BRANCH, on_branches, strict=True)}
    result["branch_stable"] = np.empty((len(BRANCHES), count), dtype=bool)
    result["phase"] = np.empty(count, dtype=np.int8)
    for block in slices(count, _BLOCK):
        _solve_block(take(rows, block), {name: out[..., block] for name, out in result.items()})
    return result


def _solve_block(point: Table, out: Table) -> None:
    point |= spectrum.coefficients(point)
    alpha, lam, q_max = point["alpha"], point["lam"], point["q_max"]
    t_edge = point["t_edge"] = spectrum.t_edge(point)
    edge = point["edge"] = spectrum.z(point, t_edge)
    outlier = point["outlier"] = np.where(alpha > t_edge, spectrum.z(point, alpha), np.nan)

    bounded, bulk_above, outlier_above = np.isfinite(q_max), edge > lam, outlier > lam
    point["q_signal"] = _generator_q(point, alpha)
    can_learn = outlier_above & (q_max > point["q_signal"])
    phase = np.full(alpha.size, Phase.no_learning, dtype=np.int8)
    phase[can_learn] = Phase.learning
    phase[can_learn & bulk_above] = Phase.marginal
    phase[bulk_above & ~bounded] = Phase.unbounded
    put(out, slice(None), {"phase": phase, "edge": edge, "outlier": outlier})

    has_signal = outlier_above & (_cos2(point, lam) > 0)
    for index, (exists, branch) in enumerate(
        [
            (has_signal, _signal),
            (bulk_above, _noise),
            (outlier_above & bounded, _detected),
            (~bulk_above | bounded, _trivial),
        ]
    ):
        where = np.flatnonzero(exists)
        part = point if where.size == alpha.size else _Subset(point, where)
        found = branch(part) if where.size else dict.fromkeys(_ON_BRANCH, np.nan)
        zero = np.where(exists, 0.0, np.nan)
        for name, values in found.items():
            row = out[f"branch_{name}"][index]
            if np.ndim(values) == 0:
                np.add(zero, values, out=row)
            elif where.size == row.size:
                row[:] = values
            else:
                row.fill(np.nan)
                row[where] = values

    idle = phase == Phase.no_learning
    stable = out["branch_stable"]
    never = np.zeros_like(idle)
    stable[:] = phase == Phase.learning, never, idle & outlier_above, idle & ~outlier_above
    otherwise = np.where(idle, 1.0, np.nan)
    out["residual"][:] = np.fmax.reduce(out["branch_residual"])
    for name, at_zero in {"eps": 1, "norm2": 0, "overlap": 0}.items():
        out[name][:] = np.where(stable[0], out[f"branch_{name}"][0], otherwise * at_zero)
    for name in ("q", "value"):
        signal, _, detected, trivial = out[f"branch_{name}"]
        out[name][:] = np.where(
            stable[0], signal, np.where(outlier_above, detected, trivial) * otherwise
        )

    where = np.flatnonzero(phase == Phase.marginal)
    if where.size:
        marginal = _signal(_Subset(point, where), edge[where])
        # The rest of ‖v‖² condenses on the edge of the bulk.
        marginal["q"] = q_max[where]
        put(out, where, {name: marginal[name] for name in OBSERVABLES})
        out["residual"][where] = np.maximum(out["residual"][where], marginal["residual"])


class _Subset(dict[str, Array]):
    """Some rows of a table. A column is copied when it is first read: a branch reads only half."""

    def __init__(self, table: Table, rows: Array) -> None:
        self._table, self._rows = table, rows

    def __missing__(self, name: str) -> Array:
        column = self._table[name]
        if column.strides == (0,):
            # A parameter that is not swept has one value in memory.
            return self.setdefault(name, column[: self._rows.size])
        return self.setdefault(name, column.take(self._rows, mode="clip"))


def _product(x: Share, y: Share) -> Any:
    return x * y if np.ndim(y) else 0.0


def _signal(point: Table, level: Array | None = None) -> Table:
    """s > 0, cos > 0: χ = 1/(α + η)."""
    level = point["lam"] if level is None else level
    t, q = point["alpha"], point["q_signal"]
    # Where the outlier leaves the bulk, both are 0 but for rounding.
    norm2 = np.maximum(point["outlier"] - level, 0) * q / point["lam_gen"]
    return _branch(point, t, level, q, norm2, np.maximum(_cos2(point, level), 0))


def _noise(point: Table) -> Table:
    """s > 0, cos = 0."""
    t = spectrum.t_noise(point)
    q = _generator_q(point, t)
    norm2 = np.maximum(spectrum.z(point, t) - point["lam"], 0) * q / point["lam_gen"]
    return _branch(point, t, point["lam"], q, norm2, 0.0)


def _detected(point: Table) -> Table:
    """s = 0, cos > 0: v is the outlier's eigenvector, held on the sphere q = q_max."""
    t, level = point["alpha"], point["outlier"]
    cos2 = np.maximum(_cos2(point, level), 0)
    return _branch(point, t, level, point["q_max"], 0.0, cos2)


def _trivial(point: Table) -> Table:
    """s = 0, cos = 0: v = 0, or v on the sphere at the edge where the bulk passes λ."""
    on_sphere = point["edge"] > point["lam"]
    t = point["t_edge"].copy()
    inside = np.flatnonzero(~on_sphere)
    t[inside] = spectrum.t_ridge(_Subset(point, inside))
    level = np.maximum(point["edge"], point["lam"])
    return _branch(point, t, level, np.where(on_sphere, point["q_max"], 0), 0.0, 0.0)


def _generator_q(point: Table, t: Array) -> Array:
    """q = λ̃(1 + η̃χ)/α̃, at which a nonzero w is stationary."""
    return (
        point["lam_gen"] * (t + point["sigma"]) / ((t + point["eta"]) * point["r"] * point["alpha"])
    )


def _cos2(point: Table, level: Array) -> Array:
    """(1 − Γ(χ, s²))/(1 + η/α) at χ = 1/(α + η), with s² eliminated."""
    alpha, eta, sigma = point["alpha"], point["eta"], point["sigma"]
    excess = alpha - eta * sigma + alpha * level * point["eta_fake"] / (alpha + eta) ** 2
    return excess / (alpha + sigma)


def _sin2(point: Table, level: Array) -> Array:
    """1 − `_cos2`, without that subtraction."""
    alpha, eta, sigma = point["alpha"], point["eta"], point["sigma"]
    noise = sigma * (1 + eta) - alpha * level * point["eta_fake"] / (alpha + eta) ** 2
    return noise / (alpha + sigma)


def _branch(point: Table, t: Array, level: Array, q: Array, norm2: Share, cos2: Share) -> Table:
    """The order parameters and observables that follow from (t, q, s², cos²) at ridge `level`."""
    alpha, eta, eta_fake, sigma = point["alpha"], point["eta"], point["eta_fake"], point["sigma"]
    inverse_chi = t + eta
    real_gain, fake_gain = inverse_chi / t, inverse_chi / (t + sigma)
    real, fake = alpha * real_gain, point["r"] * alpha * fake_gain
    norm, cos, length = np.sqrt(norm2), np.sqrt(cos2), np.sqrt(q)
    m, b, overlap = _product(length, cos), _product(length, norm), _product(norm, cos)
    real_noise = real * real_gain * eta * (cos2 + eta)
    fake_noise = fake * fake_gain * eta_fake * (norm2 + eta_fake)
    order = {
        "q": q,
        "chi": 1 / inverse_chi,
        "m": m,
        "b": b,
        "q_hat": fake * eta_fake - real * eta,
        "chi_hat": q * (real_noise + fake_noise),
        "m_hat": _product(real, m),
        "b_hat": _product(-fake, b),
    }
    eps_norm, eps = (norm - 1) ** 2, 1 + norm2
    if np.ndim(overlap):
        # From the angle, because from norm2 and overlap a small error would lose its digits.
        eps = eps_norm + 2 * norm * np.minimum(_sin2(point, level), 1) / (1 + cos)
    value = _product(point["lam_gen"], norm2 / 2)
    if level is not point["lam"]:
        lift = level - point["lam"]
        # Where the ridge is lifted, v is on its bound. The cap keeps 0·∞ out where it is not.
        value = value + np.minimum(point["q_max"], 1e300) * lift / 2
    return order | {
        "norm2": norm2,
        "overlap": overlap,
        "eps": eps,
        "eps_norm": eps_norm,
        "value": value,
        "level": level,
        "residual": residual(point, order, level),
    }
