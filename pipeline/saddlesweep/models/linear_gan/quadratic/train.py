"""Extragradient training, in the basis where the game's matrix is diagonal.

The steps are multiples of the gradient and the start is isotropic, so this is training on the data
matrices seen in another basis, at O(d) a step.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from saddlesweep.models.linear_gan.draws import draws
from saddlesweep.models.linear_gan.phases import OBSERVABLES
from saddlesweep.models.linear_gan.quadratic import finite_game
from saddlesweep.models.linear_gan.quadratic.finite_game import Spectra
from saddlesweep.models.linear_gan.quadratic.samplers import whole_game
from saddlesweep.models.status import Status
from saddlesweep.numerics.arrays import Array, Table, put, take
from saddlesweep.numerics.devices import find_device
from saddlesweep.numerics.threads import one_blas_thread

# Each step is this share of the inverse of a bound on its player's curvature at the current
# iterate. Fixed steps blow up when the discriminator overshoots early on.
GENERATOR_STEP, DISCRIMINATOR_STEP = 0.8, 0.9
# The generator's step has halved after this many steps, which damps the cycles seen at small α.
SLOWING_STEPS = 3000
START = 0.1
_BLOW_UP = 1e12


class Game(NamedTuple):
    """V/d = ½ Σ bᵢpᵢ² − ½ ((√a u + y)·p)² + ½ λ̃‖u‖², with ‖p‖² ≤ q_max."""

    b: Array
    y: Array
    a: float
    lam_gen: float
    q_max: float
    scale: float  # a bound on ‖C − λ‖


class _State(NamedTuple):
    u: jax.Array
    p: jax.Array
    steps: jax.Array
    gradient_norm: jax.Array


def solve(rows: Table, seed: int, tol: float, max_steps: int, device: str) -> Table:
    count = rows["d"].size
    names = (*OBSERVABLES, "gradient_norm", "curvature", "exact_eps", "exact_norm2")
    result = {name: np.full(count, np.nan) for name in names}
    result |= {"status": np.zeros(count, dtype=np.int8), "steps": np.zeros(count, dtype=np.int32)}
    with one_blas_thread(), jax.enable_x64(True), jax.default_device(find_device(device)):
        for draw, members in draws(rows, seed, "train"):
            spectra = whole_game(draw)
            start = draw.rng.standard_normal((2, draw.d)) / np.sqrt(draw.d)
            for row in members[:, None]:
                point = take(rows, row)
                put(result, row, train_one(spectra, point, start, tol, max_steps))
    return result


def train_one(
    spectra: Spectra, point: Table, start: Array, tol: float, max_steps: int
) -> dict[str, float]:
    """Train on one game from the two unit-sized vectors `start`, and judge where it ends."""
    beta, y, teacher, a = (field[0] for field in spectra)
    lam, lam_gen, q_max = (point[name] for name in ("lam", "lam_gen", "q_max"))
    b = beta - lam
    game = Game(b, y, a, lam_gen[0], q_max[0], np.abs(b).max() + y @ y)
    u, p, steps, gradient_norm = map(np.asarray, _descend(game, start, tol, max_steps))

    exact = finite_game.solve(spectra, lam, lam_gen, q_max)
    outcome = {
        "steps": int(steps),
        "gradient_norm": float(gradient_norm),
        "exact_eps": exact["eps"][0],
        "exact_norm2": exact["norm2"][0],
    }
    if not np.isfinite(gradient_norm):
        return outcome | {"status": Status.diverged}

    s, q = np.sqrt(a) * u + y, p @ p
    form = b @ p**2 - (s @ p) ** 2
    multiplier = max(form / q, 0) if q >= game.q_max * (1 - 1e-12) else 0
    outcome["curvature"] = finite_game.top_eigenvalue(b[None], s[None])[0] - multiplier
    if gradient_norm > tol:
        return outcome | {"status": Status.not_converged}
    # At a solution p is a null vector of the Hessian, up to the gradient that is left. No rank-one
    # term can hold down a second rising direction.
    if outcome["curvature"] > 2 * tol * game.scale or b[1] > multiplier:
        return outcome | {"status": Status.not_a_maximum}
    norm2, overlap = u @ u, abs(u @ teacher)
    return outcome | {
        "status": Status.solved,
        "eps": 1 + norm2 - 2 * overlap,
        "norm2": norm2,
        "overlap": overlap,
        "q": q,
        "value": (form + game.lam_gen * norm2) / 2,
    }


@jax.jit
def _descend(game: Game, start: Array, tol: float, max_steps: int) -> _State:
    """Projected extragradient, until `gradient_norm` is below `tol` or infinite."""
    b, y, a, lam_gen, q_max, scale = game
    root_a, natural_q = jnp.sqrt(a), lam_gen / a

    def gradients(u: jax.Array, p: jax.Array) -> tuple[jax.Array, jax.Array]:
        s = root_a * u + y
        score = s @ p
        return lam_gen * u - root_a * score * p, b * p - score * s

    def project(p: jax.Array) -> jax.Array:
        return p * jnp.minimum(1, jnp.sqrt(q_max / (p @ p)))

    def advance(state: _State) -> _State:
        u, p, steps, _ = state
        s, norm2, q = root_a * u + y, u @ u, p @ p
        rate_u = GENERATOR_STEP / ((lam_gen + a * q) * (1 + steps / SLOWING_STEPS))
        rate_p = DISCRIMINATOR_STEP / (scale + s @ s)
        grad_u, grad_p = gradients(u, p)
        ahead_u, ahead_p = u - rate_u * grad_u, project(p + rate_p * grad_p)

        # Relative to the iterate, so that a slow escape from the origin is not taken for rest.
        pull = (ahead_p - p) / (rate_p * scale)
        size = jnp.sqrt(jnp.maximum(grad_u @ grad_u / (lam_gen**2 * norm2), pull @ pull / q))
        from_origin = jnp.sqrt(jnp.maximum(norm2, q / jnp.minimum(natural_q, q_max)))
        size = jnp.fmin(size, from_origin)
        size = jnp.where(q < _BLOW_UP * natural_q, size, jnp.inf)

        grad_u, grad_p = gradients(ahead_u, ahead_p)
        goes_on = (size > tol) & (size < jnp.inf) & (steps < max_steps)
        return _State(
            jnp.where(goes_on, u - rate_u * grad_u, u),
            jnp.where(goes_on, project(p + rate_p * grad_p), p),
            steps + 1,
            size,
        )

    def unfinished(state: _State) -> jax.Array:
        size = state.gradient_norm
        return (size > tol) & (size < jnp.inf) & (state.steps <= max_steps)

    u = START * jnp.sqrt(scale / a) * start[0]
    p = START * jnp.sqrt(jnp.minimum(natural_q, q_max)) * start[1]
    end = jax.lax.while_loop(unfinished, advance, _State(u, p, jnp.array(0), jnp.array(_BLOW_UP)))
    # The last pass only measured.
    return end._replace(steps=end.steps - 1)
