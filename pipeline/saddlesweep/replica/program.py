"""The equations of a free energy, compiled for the CPU and applied to many rows."""

import hashlib
import math
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.numerics.arrays import Array, Table
from saddlesweep.numerics.compilation import kept_on_disk
from saddlesweep.numerics.devices import computing_on, find_device
from saddlesweep.replica.averages import NODES, Resolution, resolution
from saddlesweep.replica.box import Box
from saddlesweep.replica.equations import Equations
from saddlesweep.replica.free_energy import FreeEnergy
from saddlesweep.settings import unknown

# The most rows and nodes that are evaluated side by side.
_BLOCK_ROWS, _BLOCK_NODES = 16, 2**12
_BLOCKS_IN_CALL = 32
_ODD = np.uint64(0x9E3779B97F4A7C15)
_COMPILER_OPTIONS: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
_MOST_NODES = 2**20
_REMEMBERED = 32


@dataclass
class Memory:
    """What a process keeps of a free energy between calls."""

    depth: int  # how deeply its averages nest
    compiled: dict[tuple[str, int], Any] = field(default_factory=dict)
    survey: Any = None


_memories: dict[str, Memory] = {}


class Program:
    """Tracing anew for each Program is what notices an edited function, or a changed global."""

    def __init__(self, energy: FreeEnergy, box: Box, settings: Mapping[str, Any]) -> None:
        self.energy, self.box = energy, box
        self.equations = Equations(energy, box, settings)
        traced = self._trace_everything(0)
        _, observed, conditions, _ = traced.out_info
        self.observed, self.conditions = list(observed), list(conditions)
        for name, given in energy.limits.items():
            known = ("f", "where", *energy.order, *self.observed)
            if strange := [key for key in given if key not in known]:
                raise InputError(unknown("key", strange[0], known), "limits", name)
        self._traced = traced
        self._memory: Memory | None = None

    @property
    def memory(self) -> Memory:
        if self._memory is None:
            energy = self.energy
            with _on_cpu():
                lowered = self._traced.lower()
            names = (list(energy.order), self.observed, self.conditions, energy.phases)
            rules = (energy.levels, energy.branches, energy.max_roots, self.box)
            key = hashlib.sha256(f"{names} {rules} {lowered.as_text()}".encode()).hexdigest()
            self._memory = _memories.pop(key, None) or Memory(self._depth(lowered))
            _memories[key] = self._memory
            for old in list(_memories)[:-_REMEMBERED]:
                _memories.pop(old, None)
        return self._memory

    @property
    def levels(self) -> int:
        """How many resolutions there are to compare."""
        depth = self.memory.depth
        return sum(nodes**depth <= _MOST_NODES for nodes in NODES) if depth else 1

    def newton(self, u: Array, values: Array, branch: Array, level: int) -> Table:
        return self._run("newton", level, u, values, branch)

    def measure(self, u: Array, values: Array, branch: Array, level: int) -> Table:
        return self._run("measure", level, u, values, branch)

    def limits(self, values: Array, level: int) -> Table:
        u = np.zeros((len(values), len(self.energy.order)))
        return self._run("limits", level, u, values, np.zeros(len(values)))

    def _run(self, name: str, level: int, u: Array, values: Array, branch: Array) -> Table:
        if (name, level) not in self.memory.compiled:
            self.memory.compiled[name, level] = self._compile(name, level)
        function, block, layout = self.memory.compiled[name, level]
        sizes = [math.prod(each.shape) for each in layout.values()]
        flat = np.empty((0, sum(sizes)))
        if count := len(u):
            flat = _in_lanes(
                function, np.ascontiguousarray(np.column_stack([u, values, branch])), block
            )
        columns = (
            flat[:, end - size : end] for size, end in zip(sizes, accumulate(sizes), strict=True)
        )
        return {
            key: column.reshape(count, *each.shape).astype(each.dtype, copy=False)
            for (key, each), column in zip(layout.items(), columns, strict=True)
        }

    def _compile(self, name: str, level: int) -> tuple[Callable[..., Any], int, dict[str, Any]]:
        layout: dict[str, Any] = {}

        def packed(row: jax.Array) -> jax.Array:
            # One array each way: every further one adds to the cost of a call.
            u, values, branch = self._unpack(row)
            arguments = (values,) if name == "limits" else (u, values, branch)
            found = getattr(self.equations, name)(*arguments)
            layout.update({key: jax.ShapeDtypeStruct(a.shape, a.dtype) for key, a in found.items()})
            return jnp.concatenate([each.ravel().astype(float) for each in found.values()])

        block = min(_BLOCK_ROWS, max(1, _BLOCK_NODES // NODES[level] ** self.memory.depth))
        one_block = jax.jit(jax.vmap(packed))

        def blocks(rows: jax.Array, used: jax.Array) -> jax.Array:
            shape = one_block.eval_shape(self._rows(block)).shape
            empty = jnp.zeros((_BLOCKS_IN_CALL, *shape))
            return jax.lax.fori_loop(
                0, used, lambda i, out: out.at[i].set(one_block(rows[i])), empty
            )

        with _on_cpu(), _tracing(Resolution(level, skip_gaps=name == "newton")):
            lowered = jax.jit(blocks).lower(self._rows(_BLOCKS_IN_CALL, block), np.int64(0))
        with kept_on_disk():
            return lowered.compile(_COMPILER_OPTIONS), block, layout

    def _trace_everything(self, level: int) -> Any:
        with _on_cpu(), _tracing(Resolution(level)):
            return jax.jit(lambda row: self.equations.everything(*self._unpack(row))).trace(
                self._rows()
            )

    def _depth(self, lowered: Any) -> int:
        """Twice the nodes make 2^depth times the work."""
        with _on_cpu():
            finer = self._trace_everything(1).lower()
        if finer.as_text() == lowered.as_text():
            return 0
        growth = finer.cost_analysis()["flops"] / lowered.cost_analysis()["flops"]
        depth = max(1, math.ceil(math.log2(growth) - 0.2))
        if depth > 2:
            raise InputError(
                f"the averages nest {depth} deep, and at most two can be checked. Do one of them "
                "in closed form."
            )
        return depth

    def _rows(self, *count: int) -> jax.ShapeDtypeStruct:
        width = len(self.energy.order) + len(self.box.sides) + 1
        cpu = jax.sharding.make_single_device_sharding(find_device("cpu"))
        return jax.ShapeDtypeStruct((*count, width), np.float64, sharding=cpu)

    def _unpack(self, row: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        count = len(self.energy.order)
        return row[:count], row[count:-1], row[-1].astype(int)


def observable_names(energy: FreeEnergy, box: Box) -> list[str]:
    """Trace `observe` alone. It needs no device."""
    equations = Equations(energy, box, {})
    names: list[str] = []

    def trace(x: jax.Array, values: jax.Array) -> None:
        names.extend(equations.observables(*equations.named(x, values)))

    with _tracing(Resolution(0)):
        jax.eval_shape(trace, np.zeros(len(energy.order)), np.zeros(len(box.sides)))
    return names


def _in_lanes(function: Callable[..., Any], rows: Array, lanes: int) -> Array:
    """Apply a compiled function to blocks of rows.

    The compiler rounds differently from one lane of a block to another. So a hash of each row
    chooses its lane, and its result does not depend on which other rows there are.
    """
    mixed = np.zeros(len(rows), dtype=np.uint64)
    for bits in rows.view(np.uint64).T:
        mixed = (mixed ^ bits ^ (bits >> 32)) * _ODD
    lane = ((mixed >> 56) % lanes).astype(np.uint8)
    order, filled = np.argsort(lane, kind="stable"), np.bincount(lane, minlength=lanes)
    block = np.empty(len(rows), dtype=int)
    block[order] = np.arange(len(rows)) - (np.cumsum(filled) - filled).repeat(filled)
    place, used = block * lanes + lane, filled.max()

    calls = -(-used // _BLOCKS_IN_CALL)
    source = np.zeros(calls * _BLOCKS_IN_CALL * lanes, dtype=int)
    source[place] = np.arange(len(rows))
    blocks = rows.take(source, axis=0).reshape(calls, _BLOCKS_IN_CALL, lanes, -1)
    counts = (used - _BLOCKS_IN_CALL * np.arange(calls)).clip(max=_BLOCKS_IN_CALL)
    with jax.enable_x64(True):
        parts = [function(*call) for call in zip(blocks, counts, strict=True)]
    return np.concatenate(parts).reshape(source.size, -1).take(place, axis=0)


def _on_cpu() -> AbstractContextManager[None]:
    return computing_on(find_device("cpu"))


@contextmanager
def _tracing(chosen: Resolution) -> Iterator[None]:
    """Run the user's functions, and give their errors a place and a cure."""
    try:
        with jax.enable_x64(True), resolution(chosen):
            yield
    except InputError as error:
        raise InputError(f"{_place(error)}{error.cause}", *error.keys) from None
    except Exception as error:
        summary = str(error).partition("\n")[0].rstrip(".")
        cure = ""
        if isinstance(error, jax.errors.JAXTypeError | jax.errors.JAXIndexError):
            cure = (
                " JAX must trace this: use jax.numpy in place of math, NumPy and SciPy, jnp.where "
                "in place of `if`, & and | in place of `and` and `or`, and gauss for integrals."
            )
        raise InputError(f"{_place(error)}{type(error).__name__}: {summary}.{cure}") from None


def _place(error: Exception) -> str:
    """The last line of the user's own in the traceback."""
    others = (
        sysconfig.get_path("stdlib"),
        sysconfig.get_path("purelib"),
        str(Path(__file__).parent),
    )
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(others)]
    return f"{own[-1].filename}:{own[-1].lineno}: " if own else ""
