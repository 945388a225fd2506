"""What the training loop needs of a game, and how games are laid out on a device."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax

from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.numerics.arrays import Array, Table
from saddlesweep.numerics.optimisers import Pair

Arrays = dict[str, Any]


class Layout(NamedTuple):
    """How the work is cut up for a device. Results depend on it only through rounding errors."""

    # How many points of one draw may share a pass over its data. Each count is compiled once. As
    # points finish, the rest go on in the smallest count that holds them.
    lanes: tuple[int, ...]
    block_bytes: int | None  # a pass takes the data in pieces that stay in the cache, or whole
    memory: float | None  # bytes for a batch of draws; None takes one draw at a time


class Lane(NamedTuple):
    """One point on one draw."""

    data: Arrays  # the draw, with its `teacher`
    counts: tuple[Any, ...]  # n and ñ, the same throughout a batch
    # `lam_gen`, `q_max` and `rho`; `a`, for which λ̃ + a‖p‖² bounds the curvature in u; `scale`, a
    # bound on the curvature in p at u = 0; `small_q` and `large_q`, the least and the largest of
    # the game's natural sizes of ‖p‖²; and whatever else the game needs.
    point: Arrays


class Game(Protocol):
    """A way to draw and evaluate games. Equal ones share compiled code."""

    @property
    def batch_size(self) -> int | None: ...

    def bytes_of(self, draw: Draw, lanes: int) -> float:
        """The memory that a draw takes in float64, with `lanes` points."""

    def draw(self, draw: Draw, layout: Layout, dtype: type) -> Arrays: ...

    def constants(self, draw: Draw, data: Arrays, rows: Table) -> Table:
        """Columns for `Lane.point`."""

    def gradients(self, lane: Lane, u: jax.Array, p: jax.Array, key: jax.Array | None) -> Pair:
        """Of V/d: on the mini-batch of `key`, or on all the data."""

    def curvature(self, lane: Lane, u: jax.Array) -> jax.Array:
        """A bound on the size of the Hessian in p."""

    def unseen(self, lane: Lane, p: jax.Array) -> jax.Array | float:
        """The size of what `gradients` lacks in p, where only part of the game is drawn."""

    def judge(self, lanes: Lane, end: Table, tol: float) -> Table:
        """For a batch that has stopped at `end`: `value`, `curvature` and `status` if at rest."""


def over_lanes(function: Callable[..., Any], lanes: Lane, *states: Any) -> Any:
    """Map `function(lane, *states)` over the two leading axes, draws and points."""
    over_points = jax.vmap(function, (Lane(None, None, 0), *[0] * len(states)))  # type: ignore[arg-type]
    if lanes.data["teacher"].ndim > 1:
        return jax.vmap(over_points, (Lane(0, None, 0), *[0] * len(states)))(lanes, *states)  # type: ignore[arg-type]
    # A lone draw has no axis of its own: the CPU's batched products are slower, and would copy it.
    point, *states = jax.tree.map(lambda x: x[0], (lanes.point, *states))
    return jax.tree.map(lambda x: x[None], over_points(lanes._replace(point=point), *states))


def on_sphere(q: Array, q_max: Array, dtype: Any) -> Array:
    return q >= q_max * (1 - 100 * jax.numpy.finfo(dtype).eps)
