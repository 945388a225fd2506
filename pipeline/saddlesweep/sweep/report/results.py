"""The tables of results: comparisons with the theory, and the values of a store."""

import math

import numpy as np
import pandas as pd
import xarray as xr

from saddlesweep.analysis.extrapolation import Z_LIMIT
from saddlesweep.datasets.described import method_name
from saddlesweep.datasets.flags import flag_counts, flag_names
from saddlesweep.datasets.grids import parameters
from saddlesweep.numerics.arrays import Array
from saddlesweep.sweep.report import words
from saddlesweep.sweep.report.readings import at_largest_size, grid_of, readings
from saddlesweep.sweep.report.tables import MAX_CSV_CELLS, Row, Table
from saddlesweep.sweep.report.verdicts import VERDICTS

_BRACKETS = "0.1162(13) means 0.1162 ± 0.0013"
_MAX_ANSWERS, _MAX_FITS = 12, 100  # rows of an analysis that are worth a table on the page


class _Points:
    """Some of a grid's points, as the rows of a table."""

    def __init__(self, dataset: xr.Dataset, sizes: dict[str, int], chosen: Array) -> None:
        self._dataset, self._sizes, self.chosen = dataset, sizes, chosen
        self._at = dict(zip(sizes, np.unravel_index(chosen, [*sizes.values(), 1]), strict=False))
        self.dims = list(sizes)

    def column(self, variable: xr.Variable) -> Array:
        values = variable.values[tuple(self._at[str(dim)] for dim in variable.dims)]
        return values if variable.dims else np.repeat(values, self.chosen.size)

    def names(self, flags: xr.DataArray) -> Array:
        return self.column(flag_names(flags).variable)

    def labels(self, rows: int) -> list[list[str]]:
        texts = {dim: words.labels(self._dataset[dim].values.tolist()) for dim in self.dims}
        count = min(rows, self.chosen.size)
        return [[texts[dim][self._at[dim][row]] for dim in self.dims] for row in range(count)]

    def where(self) -> dict[str, Array]:
        """With the fixed parameters too, so that a CSV stands by itself."""
        names = dict.fromkeys([*self.dims, *parameters(self._dataset)])
        variables = {name: self._dataset[name].variable for name in names}
        return {n: self.column(v) for n, v in variables.items() if {*v.dims} <= {*self.dims}}

    def terms(self) -> dict[str, str]:
        return {dim: text for dim in self.dims if (text := words.meaning(self._dataset[dim]))}


def comparison_table(name: str, comparison: xr.Dataset, meaning: str, rows: int) -> Table:
    """The points that call for a look come first."""
    largest = at_largest_size(comparison)
    sizes = {str(dim): size for dim, size in largest.verdict.sizes.items()}
    verdicts = flag_names(largest.verdict).values.ravel()
    at_size, at_limit = (
        largest.variables[n].set_dims(sizes).values.ravel() for n in ("z", "z_limit")
    )
    z, is_of_limit = _deciding_scores(verdicts, at_size, at_limit)
    ranks = pd.Index(list(VERDICTS)).get_indexer(verdicts)
    worst = np.lexsort((-np.abs(z), ranks))[: MAX_CSV_CELLS // (len(parameters(largest)) + 12)]
    points, d = _Points(largest, sizes, worst), largest.d.item()
    numbers = ("theory", "mean", "error", "limit", "limit_error")
    columns = {
        "verdict": verdicts[worst],
        "z": z[worst],
        "d used for z": np.where(np.isnan(z), np.nan, np.where(is_of_limit, np.inf, d))[worst],
        "d": np.full(worst.size, d),
        **{each: points.column(largest.variables[each]) for each in numbers},
        "share solved": points.column(largest.share.sel(outcome="solved").variable),
    }
    size, observable = words.label(d), comparison.attrs["observable"]
    has_limits = bool(np.isfinite(columns["limit"]).any())

    def row(place: int, labels: list[str]) -> Row:
        at = {key: column[place] for key, column in columns.items()}
        score = "" if np.isnan(at["z"]) else f"{at['z']:+.{'1f' if abs(at['z']) < 1e4 else '2g'}}"
        if score and has_limits and at["d used for z"] == d:
            score += f" at d = {size}"
        limit = [words.with_error(at["limit"], at["limit_error"])] if has_limits else []
        mean = words.with_error(at["mean"], at["error"])
        cells = [words.spaced(at["verdict"]), score, words.label(at["theory"]), *limit, mean]
        return Row([*labels, *cells, _share(at["share solved"])], VERDICTS[at["verdict"]].tone)

    exponent = comparison.attrs.get("bias_exponent", 0.5)
    score = f"({'extrapolation' if has_limits else 'mean'} − theory)/error"
    if has_limits and d in columns["d used for z"][:rows]:
        score += ", or where a size is named, the same for the mean at that size"
    terms = {
        "z": f"{score}. A point is off if |z| > {Z_LIMIT}. Points that share their random draws "
        "have correlated z",
        "theory": f"{observable} in theory, at d = ∞",
        "extrapolation": f"the means at each size, fitted to a limit + slope·d^(−{exponent:.3g})",
        f"mean at d = {size}": "over the solved trials, with the bias of that size. In brackets: "
        f"{comparison['error'].long_name}; {_BRACKETS}",
        "solved": f"the share of the trials at d = {size} that were solved",
    }
    if not has_limits:
        del terms["extrapolation"]
    counts = flag_counts(comparison.verdict)
    return Table(
        name,
        f"Theory against {method_name(comparison)}: {observable}"
        + (f", {meaning}" if meaning else ""),
        [*points.dims, "verdict", *terms],
        [row(place, labels) for place, labels in enumerate(points.labels(rows))],
        pd.DataFrame(points.where() | columns),
        verdicts.size,
        points.terms() | terms,
        {verdict: counts[verdict] for verdict in VERDICTS if verdict in counts},
    )


def _deciding_scores(verdicts: Array, at_size: Array, at_limit: Array) -> tuple[Array, Array]:
    """The z that each verdict rests on, and whether it is that of the extrapolation."""
    # A limit that was moved to the observable's bound can lie near a theory that the fit misses.
    is_overruled = (verdicts == "disagrees") & (abs(at_limit) <= np.minimum(Z_LIMIT, abs(at_size)))
    is_of_limit = ~np.isnan(at_limit) & ~is_overruled
    is_judged = np.isin(verdicts, ["agrees", "disagrees", "undecided", "off_at_one_d"])
    return np.where(is_judged, np.where(is_of_limit, at_limit, at_size), np.nan), is_of_limit


def _share(share: float) -> str:
    """Never 0% or 100% by rounding."""
    return f"{np.clip(share, 0.01, 0.99) if 0 < share < 1 else share:.0%}"


def value_table(method: str, store: xr.Dataset, rows: int) -> Table:
    """A row for each point and size."""
    sizes = grid_of(store) | ({"d": store.sizes["d"]} if "d" in store.dims else {})
    shown, length = list(readings(store)), math.prod(sizes.values())
    most = MAX_CSV_CELLS // (len(parameters(store)) + 3 * len(shown) + 2)
    points = _Points(store, sizes, np.arange(min(length, most)))
    columns, cells, terms = dict[str, Array](), dict[str, list[str]](), points.terms()

    def add(title: str, values: Array, meaning: str) -> None:
        columns[title], terms[title] = values, meaning
        cells[title] = [words.label(value) for value in values[:rows]]

    if "phase" in store and "trial" not in store.dims:
        add("phase", points.names(store.phase), "")
        cells["phase"] = [words.spaced(name) for name in cells["phase"]]
    if "n_solved" in store:
        trials = store.sizes["trial"]
        add("n_solved", points.column(store.variables["n_solved"]), f"solved trials, of {trials}")
    for reading in shown:
        title, values = reading.title, points.column(reading.value(store))
        add(title, values, "")
        terms[reading.name] = reading.meaning
        if "trial" in store.dims:
            errors = columns[f"error of {title}"] = points.column(reading.error(store))
            cells[title] = list(map(words.with_error, values[:rows], errors))
            terms["(…)"] = f"the error of a mean over the solved trials: {_BRACKETS}"
        if (theory := reading.theory(store)) is not None:
            add(f"theory of {title}", points.column(theory), "")
    lines = zip(points.labels(rows), *cells.values(), strict=False)
    return Table(
        method,
        f"Results of {method}",
        [*points.dims, *cells],
        [Row([*labels, *rest]) for labels, *rest in lines],
        pd.DataFrame(points.where() | columns),
        length,
        {term: text for term, text in sorted(terms.items(), key=lambda t: t[0] == "(…)") if text},
    )


def answer_table(name: str, analysis: xr.Dataset) -> Table | None:
    """An analysis, if it is short. Of a finite-size scaling, the fit without its curves."""
    variables = {str(key): variable for key, variable in analysis.data_vars.items()}
    is_scaling = analysis.attrs.get("method") == "scaling"
    shapes = [analysis.outcome] if is_scaling else variables.values()
    sizes = {str(dim): size for each in shapes for dim, size in each.sizes.items()}
    length = math.prod(sizes.values())
    if not variables or not 0 < length <= (_MAX_FITS if is_scaling else _MAX_ANSWERS):
        return None
    points = _Points(analysis, sizes, np.arange(length))
    # A list of points, such as that of the boundaries, has its parameters along its dimension.
    where = {key: values for key, values in points.where().items() if key in analysis.coords}
    results = {
        key: points.names(each) if "flag_meanings" in each.attrs else points.column(each.variable)
        for key, each in variables.items()
        if {*each.dims} <= {*sizes}
    }
    searched = np.atleast_1d(analysis.attrs.get("plane", [])).tolist()
    varying = {k: v for k, v in where.items() if k in (*sizes, *searched) or len({*v}) > 1}
    texts = {key: words.labels(each.tolist()) for key, each in varying.items()}
    texts |= _fit_texts(results) if is_scaling else _texts(results)
    terms = {key: text for key in texts if (text := words.meaning(analysis[key]))}
    return Table(
        name,
        f"The analysis {name}",
        list(texts),
        [Row(list(cells)) for cells in zip(*texts.values(), strict=True)],
        pd.DataFrame(where | results),
        length,
        terms | ({"(…)": f"the whole error: {_BRACKETS}"} if is_scaling else {}),
    )


def _texts(columns: dict[str, Array]) -> dict[str, list[str]]:
    return {key: [words.label(value) for value in each] for key, each in columns.items()}


def _fit_texts(fit: dict[str, Array]) -> dict[str, list[str]]:
    """Each fitted number with its error."""
    texts = {"outcome": [words.spaced(name) for name in fit["outcome"]]}
    for key in fit:
        if f"{key}_statistical_error" in fit:
            texts[key] = list(map(words.with_error, fit[key], fit[f"{key}_error"]))
    return texts
