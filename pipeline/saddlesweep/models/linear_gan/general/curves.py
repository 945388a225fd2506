"""Each branch as a curve, along which the fake fields' variance y = q(s² + η̃) rises.

With t = 1/χ and the hats eliminated, the free energy is

    f = q(1 − cos²)t/2 − λq/2 + λ̃s²/2 + α E M[φ](h; η/t) + α̃ E M[−φ̃](h̃; η̃/t).

At a given y, equation (C) of docs/general-theory.md gives q, (B) and (D) give t and cos², and (A)
gives the ridge `level` at which that point is stationary.

Where s², cos² or t would leave its range, it is held at the end of it. So a curve exists at every
y, and a branch that is absent is told apart from a search that failed.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from saddlesweep.losses.channel import Channel, channels
from saddlesweep.losses.pair import Loss
from saddlesweep.models.linear_gan.general.quadrature import Averages, averages, needed_of
from saddlesweep.models.linear_gan.shape import is_quadratic_form, shapes
from saddlesweep.numerics.arrays import Array, Table, put, take

SIGNAL, NOISE, DETECTED, TRIVIAL = range(4)
ROUGH, FINE = 1e-3, 1e-11
_MAX_ITERATIONS = 80
_LONGEST_STEP = 6.0
# A step this short that no longer shrinks is due to rounding errors.
_ROUNDING = 1e-7


@dataclass
class Side:
    """One channel of each point."""

    channel: Channel
    shape: Table
    samples: Array  # α or α̃
    eta: Array

    def averages(self, rows: Array, variance: Array, t: Array, tol: float) -> Averages:
        return averages(self.channel, self.shape_at(rows), variance, self.eta[rows] / t, tol)

    def shape_at(self, rows: Array) -> Table:
        return take(self._for_quadrature, rows)

    @cached_property
    def _for_quadrature(self) -> Table:
        return needed_of(self.channel, self.shape)


class Points:
    """The rows of a grid, as the equations need them."""

    def __init__(self, loss: Loss, rows: Table) -> None:
        alpha = rows["alpha"]
        (real, fake), (real_shape, fake_shape) = channels(loss), shapes(loss, rows)
        self.count = alpha.size
        self.real = Side(real, real_shape, alpha, rows["eta"])
        self.fake = Side(fake, fake_shape, alpha * rows["r"], rows["eta_fake"])
        self.sides = (self.real, self.fake)
        self.lam, self.lam_gen, self.q_max = rows["lam"], rows["lam_gen"], rows["q_max"]
        self.tilted = self.real.shape["tilted"] + self.fake.shape["tilted"] > 0
        self.even = self.real.shape["even"] * self.fake.shape["even"] > 0
        self.quadratic_form = is_quadratic_form(real_shape, fake_shape)

        # V/d at v = 0 and w = 0, and what a value loses to rounding: near u = 0 a loss may have
        # lost its digits to terms of the size of its curved part.
        self.at_zero, self.rounding = np.zeros((2, self.count))
        for side in self.sides:
            gain = side.shape["at_zero"]
            self.at_zero += side.samples * gain
            curved = side.shape["bend"] * side.shape["width"] ** 2
            self.rounding += 1e-14 * side.samples * (curved + np.abs(gain))

        # Above `pole` both maximisers are unique. t stays at least `least_gap` above it.
        self.pole = np.max([side.eta * side.shape["top"] for side in self.sides], axis=0).clip(0)
        self.scale = np.max([side.eta * side.shape["bend"] for side in self.sides], axis=0)
        # With two concave channels (A) gives t ≥ λ.
        concave = np.maximum(self.lam / 2, 1e-14 * self.scale)
        self.least_gap = np.where(self.pole > 0, 1e-6 * self.pole, concave)


def fits(branch: Array) -> Array:
    """Whether s may be positive."""
    return branch <= NOISE


def detects(branch: Array) -> Array:
    """Whether cos may be positive."""
    return (branch == SIGNAL) | (branch == DETECTED)


def guess(points: Points, row: Array, branch: Array, log_y: Array) -> Table:
    """A start for `settle`: (B) with the channels' averages at κ = 0.

    cos² starts high, so that the larger root is found where the teacher's overlap jumps.
    """
    y = np.exp(log_y)
    q = y / points.fake.eta[row]
    log_sin2 = np.where(detects(branch), -2.0, 0.0)
    variances = (q * (points.real.eta[row] - np.expm1(log_sin2)), y)
    noise = sum(
        (side.samples * side.eta)[row] * side.averages(row, variance, np.array(np.inf), ROUGH).g
        for side, variance in zip(points.sides, variances, strict=True)
    )
    gap = np.maximum(np.sqrt(noise / q / np.exp(log_sin2)), points.least_gap[row])
    place = {"row": row, "branch": branch, "log_y": log_y}
    return place | {"log_gap": np.log(gap), "log_sin2": log_sin2}


def settle(points: Points, start: Table, tol: float) -> Table:
    """Newton's method for log(t − pole) and log(1 − cos²). `level` is NaN where it fails."""
    state = {name: start[name] for name in ("row", "branch", "log_y", "log_gap", "log_sin2")}
    count = state["row"].size
    state |= {"limit": np.full(count, _LONGEST_STEP), "size": np.full(count, np.inf)}
    state |= {"gap_step": np.zeros(count), "sin2_step": np.zeros(count)}
    result: Table = {}
    active = np.arange(count)
    for iteration in range(_MAX_ITERATIONS):
        found, gap_step, sin2_step = _newton(points, state, tol)
        size = np.maximum(np.abs(gap_step), np.abs(sin2_step))
        done = (size <= tol) | ((size < _ROUNDING) & (size > state["size"] / 2))
        found["level"][~done] = np.nan
        if iteration:
            put(result, active, found)
        else:
            result = {name: column.copy() for name, column in found.items()}

        # A step that undoes the last one lowers the limit on steps, which ends cycles.
        back = gap_step * state["gap_step"] + sin2_step * state["sin2_step"] < 0
        taken = np.minimum(state["size"], state["limit"])
        limit = np.where(back, taken / 2, np.minimum(1.3 * state["limit"], _LONGEST_STEP))
        share = np.minimum(1, limit / size)
        state |= {"limit": limit, "size": size, "gap_step": gap_step, "sin2_step": sin2_step}
        state["log_gap"] = state["log_gap"] + share * gap_step
        state["log_sin2"] = state["log_sin2"] + share * sin2_step
        going = np.flatnonzero(~done & np.isfinite(size))
        if not going.size:
            break
        state, active = take(state, going), active[going]
    return result


def _newton(points: Points, state: Table, tol: float) -> tuple[Table, Array, Array]:
    """The point that `state` describes, and the steps of its two unknowns."""
    row, log_gap, log_sin2 = state["row"], state["log_gap"], state["log_sin2"]
    alpha, eta = points.real.samples[row], points.real.eta[row]
    alpha_fake, eta_fake = points.fake.samples[row], points.fake.eta[row]
    y, gap, sin2 = np.exp(state["log_y"]), np.exp(log_gap), np.exp(log_sin2)
    t, cos2 = points.pole[row] + gap, np.abs(np.expm1(log_sin2))
    # A suffix _t marks a derivative by log t, and _c one by log(1 − cos²).
    kappa_t, kappa_fake_t = -eta / t, -eta_fake / t

    # Where η̃ ≫ η, a curve with a generator would turn back in y. With this factor the place along
    # the curve follows s² instead, exactly so for a quadratic loss.
    damping = fits(state["branch"]) * kappa_fake_t * points.fake.shape["bottom"][row].clip(max=0)
    y, log_y_t = y * (1 + damping), -damping / (1 + damping)
    fake = points.fake.averages(row, y, t, tol)
    pull = -alpha_fake * fake.gamma / points.lam_gen[row]
    fitting = fits(state["branch"]) & (pull * y > eta_fake)
    q = np.where(fitting, 1 / pull, y / eta_fake)
    gamma_fake_t = fake.gamma_kappa * kappa_fake_t + fake.gamma_variance * log_y_t
    log_q_t = np.where(fitting, -gamma_fake_t / fake.gamma, log_y_t)
    real = points.real.averages(row, q * (cos2 + eta), t, tol)
    log_variance_c = -sin2 / (cos2 + eta)

    noise = alpha * eta * real.g + alpha_fake * eta_fake * fake.g + 1e-300
    noise_t = alpha * eta * (real.g_kappa * kappa_t + real.g_variance * log_q_t)
    noise_t += alpha_fake * eta_fake * (fake.g_kappa * kappa_fake_t + fake.g_variance * log_y_t)
    b = np.log(noise / (t * t * q)) - log_sin2
    b_t = -np.abs(noise_t / noise - 2 - log_q_t) - 1e-12
    b_c = alpha * eta * real.g_variance * log_variance_c / noise - 1

    # asinh, because αγχ is a power of the unknowns where it is large, and may be negative.
    gain = alpha * real.gamma / t
    flatten = 1 / np.hypot(gain, 0.1)
    d = np.arcsinh(10 * gain) - np.arcsinh(10)
    d_t = flatten * (
        alpha * (real.gamma_kappa * kappa_t + real.gamma_variance * log_q_t) / t - gain
    )
    d_c = flatten * alpha * real.gamma_variance * log_variance_c / t

    floor = np.log(points.least_gap[row]) - log_gap
    held = (floor > -1e-9) & (b < 0)
    # cos² climbs towards a maximum of f, whatever the sign of the curvature here.
    through_t = np.where(held, 0, d_t / b_t)
    sin2_step = -(d - through_t * b) / (np.abs(d_c - through_t * b_c) + 1e-300)
    sin2_step = np.where(detects(state["branch"]), sin2_step.clip(-3, np.minimum(3, -log_sin2)), 0)
    relative = -(b + b_c * sin2_step) / b_t * t / gap
    # Linear on the way up and logarithmic on the way down: the shorter step in both cases.
    gap_step = np.maximum(np.where(relative > 0, np.log1p(np.abs(relative)), relative), floor)
    gap_step[held] = 0
    accurate = np.maximum(real.error, fake.error) <= max(tol, _ROUNDING)

    norm2 = np.where(fitting, y / q - eta_fake, 0)
    terms = (t * sin2, alpha * real.gamma * (cos2 + eta), alpha_fake * fake.gamma * y / q)
    found = {name: state[name] for name in ("row", "branch", "log_y", "log_gap", "log_sin2")}
    found |= {
        "t": t,
        "q": q,
        "cos2": cos2,
        "norm2": norm2,
        "held": held,
        "level": np.where(accurate, sum(terms), np.nan),
        "size": sum(map(np.abs, terms)) + points.lam[row],
    }
    return found, gap_step, sin2_step
