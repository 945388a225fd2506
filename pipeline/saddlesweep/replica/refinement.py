"""Solving again with more nodes, until a root and what is measured at it stay put."""

import numpy as np

from saddlesweep.numerics.arrays import Array, Table, put, take
from saddlesweep.replica.newton import newton
from saddlesweep.replica.program import Program
from saddlesweep.replica.search import repeats

TOLERANCE = 1e-8
_STEPS = 12


def refined_roots(program: Program, values: Array, roots: Array) -> Table:
    """What `measure` gives at each root, with its `point`, `branch`, `hessian` and `settled`."""
    roots, values = roots.copy(), values[roots["point"]]
    table = {
        name: column.copy()
        for name, column in program.measure(roots["u"], values, roots["branch"], 0).items()
    }
    coarse = program.newton(roots["u"], values, roots["branch"], 0)
    table |= {name: coarse[name].copy() for name in ("hessian", "from_pins")}
    table["hessian_error"] = np.zeros_like(table["hessian"])
    table["settled"] = np.zeros(roots.size, dtype=bool)
    rows = np.arange(roots.size)
    # Without averages there is one resolution, and a second pass at it only polishes the root.
    for level in range(1, program.levels) or [0]:
        if not rows.size:
            break
        u, branch = roots["u"][rows], roots["branch"][rows]
        found = newton(
            program, u, values[rows], branch, steps=_STEPS, tolerance=TOLERANCE, level=level
        )
        good = rows[found.converged]
        found = type(found)(*(column[found.converged] for column in found))
        new = program.measure(found.u, values[good], roots["branch"][good], level)
        old = take(table, good)
        slack = TOLERANCE + 10 * (found.noise + roots["noise"][good])
        moved = (np.abs(new["x"] - old["x"]) / found.scale).max(axis=1)
        settled = ((moved < slack) & _agree(old, new, slack)) | (level == 0)
        new |= {"hessian": found.hessian, "hessian_error": np.abs(found.hessian - old["hessian"])}
        put(table, good, new | {"settled": settled})
        roots["u"][good], roots["noise"][good] = found.u, found.noise
        rows = rows[~table["settled"][rows]]
    roots["x"] = table["x"]
    table |= {name: roots[name] for name in ("point", "branch", "noise")}
    return take(table, ~repeats(roots))


def refined_limits(program: Program, values: Array) -> Table:
    """The same for each limit at each point where it exists, or may."""
    table = {name: column.copy() for name, column in program.limits(values, 0).items()}
    count = len(program.energy.limits)
    settled = np.full((len(values), count), program.levels == 1)
    for level in range(1, program.levels):
        rows = np.flatnonzero(~settled.all(axis=1))
        if not rows.size:
            break
        new = program.limits(values[rows], level)
        old = take(table, rows)
        settled[rows] = _agree(old, new, TOLERANCE) | ((old["exists"] < 0) & (new["exists"] < 0))
        put(table, rows, new)
    point, limit = np.nonzero(~(table["exists"] < 0))
    found = {name: column[point, limit] for name, column in table.items()}
    width = len(program.energy.order)
    return found | {
        "f": np.where(np.isnan(found.pop("exists")), np.nan, found["f"]),
        "residual": np.zeros(point.size),
        "conditions": np.ones((point.size, len(program.conditions))),
        "hessian": np.zeros((point.size, width, width)),
        "hessian_error": np.zeros((point.size, width, width)),
        "from_pins": np.full(point.size, np.inf),
        "settled": settled[point, limit],
        "point": point,
        "branch": len(program.energy.branches) + limit,
        "noise": np.zeros(point.size),
    }


def _agree(old: Table, new: Table, slack: Array | float) -> Array:
    before, after = (
        np.concatenate([each["f"][..., None], each["observed"]], axis=-1) for each in (old, new)
    )
    tolerance = np.asarray(slack)[..., None]
    with np.errstate(invalid="ignore"):
        close = np.abs(after - before) <= tolerance * (1 + np.abs(after))
    return (close | (after == before) | (np.isnan(after) & np.isnan(before))).all(axis=-1)
