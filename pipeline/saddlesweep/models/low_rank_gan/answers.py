"""The formula, the game on Gaussian draws and the game on the rows, side by side."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep import InputError
from saddlesweep.datasets.grids import require
from saddlesweep.datasets.trials import total_error, with_fresh_means
from saddlesweep.models.low_rank_gan.flags import Phase
from saddlesweep.models.low_rank_gan.variables import OBSERVABLES

ANSWERS = {"formula": "formula", "gaussian": "game on Gaussian draws", "rows": "game on the rows"}
_METHODS = ("simulate", "on_rows")


def three_answers(gaussian: xr.Dataset, rows: xr.Dataset) -> xr.Dataset:
    """The three answers for real data, at the points that both simulations have.

    The gap from the formula to the Gaussian game is finite size. The gap from there to the game on
    the rows is what the data have beyond their covariance.

    Args:
        gaussian: The result of `simulate` for a file or an array.
        rows: That of `on_rows`, for the same data.

    Returns:
        Each observable and its `_error` along `answer`: "formula", "gaussian" and "rows". The
        formula is NaN where `formula_applies` is false. The means are over the solved trials,
        which make up `solved_share`.

    Example:
        >>> import numpy as np
        >>> from saddlesweep import analysis, low_rank_gan as gan
        >>> x = np.random.default_rng(0).standard_normal((500, 6)) * [3, 2, 1, 1, 1, 1]
        >>> point = {"data": x, "alpha": 50, "r": 1, "eta_fake": 1, "lam": 80, "rank": 2}
        >>> games = gan.simulate(**point, trials=2), gan.on_rows(**point, trials=2)
        >>> analysis.three_answers(*games).modes_learned.values.tolist()
        [2.0, 2.0, 2.0]
    """
    for dataset, method in zip((gaussian, rows), _METHODS, strict=True):
        require(dataset, "three_answers", "theory_phase", *OBSERVABLES)
        if dataset.attrs.get("method") != method:
            raise InputError("expected the results of `simulate` and of `on_rows`, in turn")
    if cause := _mismatch(gaussian, rows):
        raise InputError(f"the two results have {cause}")
    games = [_summary(each) for each in (gaussian, rows)]
    swept = {dim for game in games for dim in game.dims}
    games = [
        game.expand_dims([x for x in swept - {*game.dims} if x in game.coords]) for game in games
    ]
    games = list(xr.align(*games, join="inner"))
    formula = xr.Dataset({name: games[0][f"theory_{name}"] for name in OBSERVABLES})
    own = [game.drop_vars([x for x in game if str(x).startswith("theory_")]) for game in games]
    joined = xr.concat(
        [formula, *own],
        "answer",
        data_vars="all",
        coords="minimal",
        compat="override",
        join="exact",
    )
    for name, variable in OBSERVABLES.items():
        joined[name].attrs = dict(gaussian[name].attrs)
        joined[f"{name}_error"].attrs = {"long_name": f"standard error: {variable.meaning}"}
    applies = games[0].theory_phase != Phase.no_formula
    joined["formula_applies"] = applies.drop_attrs(deep=False).assign_attrs(
        long_name="whether the formula applies"
    )
    joined = joined.assign_coords(answer=("answer", list(ANSWERS), {"long_name": "answer"}))
    kept = {key: gaussian.attrs[key] for key in ("model", "data", "plane") if key in gaussian.attrs}
    return joined.drop_attrs(deep=False).assign_attrs(kept, method="answers")


def analyses(results: Mapping[str, xr.Dataset], solver: Any) -> Iterator[tuple[str, xr.Dataset]]:
    if all(method in results for method in _METHODS):
        gaussian, rows = (results[method] for method in _METHODS)
        if not _mismatch(gaussian, rows):
            yield "answers", three_answers(gaussian, rows)


def _mismatch(gaussian: xr.Dataset, rows: xr.Dataset) -> str:
    keys = {each.status.attrs.get("data_key") for each in (gaussian, rows)}
    # Swept data sets are matched by their labels.
    if len(keys) > 1 and "data" not in gaussian.dims:
        return "different data"
    for name in (gaussian.coords.keys() & rows.coords.keys()) - {"trial"}:
        if not np.intersect1d(gaussian[name], rows[name]).size:
            return f"no value of {name} in common"
    return ""


def _summary(simulation: xr.Dataset) -> xr.Dataset:
    simulation = with_fresh_means(simulation, "three_answers", *OBSERVABLES)
    share = simulation.n_solved / simulation.sizes["trial"]
    found = {"solved_share": share.assign_attrs(long_name="share of the trials that are solved")}
    found["theory_phase"] = simulation.theory_phase
    for name in OBSERVABLES:
        found[name] = simulation[f"{name}_mean"]
        found[f"{name}_error"] = total_error(simulation, name)
        found[f"theory_{name}"] = simulation[f"theory_{name}"]
    summary = xr.Dataset(found).compute()
    return summary.squeeze("d") if summary.sizes["d"] == 1 else summary
