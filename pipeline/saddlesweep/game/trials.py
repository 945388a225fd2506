"""From rows to trials: their data, their starts, and what is fixed when they are compiled."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.game.game import Function
from saddlesweep.game.options import GameOptions
from saddlesweep.game.rules import Rules
from saddlesweep.numerics.arrays import Array, Points, groups
from saddlesweep.numerics.streams import stream

# v itself and its opposite are the first rivals. The others are drawn.
OWN_RIVALS = 2


class Packing(NamedTuple):
    """How a player's arrays lie in one vector."""

    tree: Any
    shapes: tuple[tuple[int, ...], ...]

    def unpack(self, vector: Any) -> Any:
        ends = np.cumsum([0, *map(np.prod, self.shapes)]).astype(int)
        parts = zip(ends, ends[1:], self.shapes, strict=False)
        return self.tree.unflatten([vector[a:b].reshape(shape) for a, b, shape in parts])

    @classmethod
    def of(cls, player: Any) -> "Packing":
        leaves, tree = jax.tree.flatten(player)
        return cls(tree, tuple(map(np.shape, leaves)))


class Form(NamedTuple):
    """Trials of one form share their compiled code."""

    fixed: tuple[tuple[str, int], ...]  # d, and the whole parameters
    players: tuple[Packing, ...]
    data: Packing


class Trial(NamedTuple):
    """Arrays alone. In a batch, each has the trials along a further first axis."""

    data: Any
    point: dict[str, Any]  # the parameters that are traced
    start: tuple[Any, ...]  # w and v, as vectors
    probes: tuple[Any, ...]  # a random unit vector for each
    rivals: Any  # further starts of v


def model_settings(p: Points) -> dict[str, Any]:
    """Without the options of training, which would each compile the game anew."""
    ours = {*p, *GameOptions.model_fields, "seed"}
    return {name: value for name, value in vars(p).items() if name not in ours}


def trials(rules: Rules, p: Points) -> Iterator[tuple[int, Form, Trial]]:
    """With the index of each one's row. Data are drawn as they are needed, once for their rows."""
    settings = model_settings(p)
    for members in groups(*(p[name] for name in ("d", *rules.draw, "trial"))):
        rows = [{name: column[i].item() for name, column in p.items()} for i in members]
        d, number = rows[0]["d"], rows[0]["trial"]
        # The stream depends on neither the grid nor the tiles.
        label = f"game {[(name, float(rows[0][name])) for name in rules.draw]}"
        data = None
        if rules.data:
            drawn = _numbers(rules, {name: rows[0][name] for name in (*rules.draw, "d")})
            data = rules.data(Points(drawn, settings), d, stream(p.seed, label, d, number))
            data = _as_arrays(rules.data, "data", data)
        on_device = jax.device_put(data)
        for index, row in zip(members.tolist(), rows, strict=True):
            row = _numbers(rules, {name: x for name, x in row.items() if name != "trial"})
            rng = stream(p.seed, f"start of {label}", d, number)
            starts = [_start(rules, data, Points(row, settings), rng)]
            vectors = tuple(map(_vector, starts[0]))
            probes = tuple(_unit(rng.standard_normal(each.size)) for each in vectors)
            for _ in range(p.rivals - OWN_RIVALS):
                starts.append(_start(rules, data, Points(row, settings), rng))
            packings = [tuple(map(Packing.of, each)) for each in starts]
            if len({*packings}) > 1:
                raise fault(rules.start, "start", "must return the same shapes each time")
            rivals = np.reshape([_vector(v) for _, v in starts[1:]], (-1, vectors[1].size))
            fixed = tuple((name, row.pop(name)) for name in ("d", *rules.whole))
            form = Form(fixed, packings[0], Packing.of(data))
            point = {name: np.float64(x) for name, x in row.items()}
            yield index, form, Trial(on_device, point, vectors, probes, rivals)


def fault(function: Function, name: str, cause: str) -> InputError:
    """An error that names the file and line of one of the user's functions."""
    while inner := getattr(function, "func", None) or getattr(function, "__wrapped__", None):
        function = inner
    code = getattr(function, "__code__", None)
    where = f"{code.co_filename}:{code.co_firstlineno}: " if code else ""
    return InputError(f"{where}the game's `{name}` {cause}")


def _numbers(rules: Rules, row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: int(x) if name in ("d", *rules.whole) else x for name, x in row.items()}


def _start(rules: Rules, data: Any, p: Points, rng: np.random.Generator) -> tuple[Any, ...]:
    pair = rules.start(data, p, p.d, rng)
    is_sequence = isinstance(pair, tuple | list) or getattr(pair, "ndim", 0) > 0
    if not is_sequence or len(pair) != 2:
        raise fault(rules.start, "start", "must return the pair (w, v)")
    players = _as_arrays(rules.start, "start", tuple(pair))
    if not all(sum(leaf.size for leaf in jax.tree.leaves(each)) for each in players):
        raise fault(rules.start, "start", "returned a player without any numbers")
    return players


def _as_arrays(function: Function, name: str, tree: Any) -> Any:
    def as_array(leaf: Any) -> Array:
        array = np.asarray(leaf)
        if array.dtype.kind not in "biuf":
            found = "complex numbers" if array.dtype.kind == "c" else f"a {type(leaf).__name__}"
            raise fault(function, name, f"must return arrays of real numbers; found {found}")
        array = (array.astype(float, copy=False) if array.dtype.kind == "f" else array).view()
        # Several points share the data, so `start` must not change them.
        array.flags.writeable = False
        return array

    return jax.tree.map(as_array, tree)


def _vector(player: Any) -> Array:
    return np.concatenate([leaf.ravel() for leaf in jax.tree.leaves(player)], dtype=float)


def _unit(vector: Array) -> Array:
    return vector / np.linalg.norm(vector)
