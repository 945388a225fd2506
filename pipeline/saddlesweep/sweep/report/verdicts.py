"""Whether theory and simulation agree: the verdicts of `analysis.compare`, in words."""

from collections import Counter
from typing import NamedTuple

import xarray as xr

from saddlesweep.datasets.flags import flag_counts
from saddlesweep.datasets.panels import Results
from saddlesweep.sweep.report import words

GOOD, OPEN, BAD = "good", "open", "bad"  # these name styles of the page too


class Verdict(NamedTuple):
    tone: str
    meaning: str


# Those that call for a look come first.
VERDICTS = {
    "disagrees": Verdict(BAD, "the simulation misses the theory by more than its error allows"),
    "only_simulation_has_a_solution": Verdict(
        BAD, "the trials are solved; the theory has no value"
    ),
    "only_theory_has_a_solution": Verdict(BAD, "the theory has a value; no trial gave one"),
    "off_at_one_d": Verdict(OPEN, "off at the one usable size, whose bias may explain that"),
    "undecided": Verdict(
        OPEN,
        "the fit misses, but another law of the bias, as near a transition, or few trials may "
        "explain that. The error is widened by this doubt, so z is small",
    ),
    "too_few_solved": Verdict(OPEN, "too few trials were solved at the largest size to judge"),
    "agrees": Verdict(GOOD, "the simulation meets the theory within its error"),
    "neither_has_a_solution": Verdict(GOOD, "the theory has no value, and no trial gave one"),
    "not_computed": Verdict(OPEN, "trials or the theory are missing"),
}


class Finding(NamedTuple):
    tone: str
    text: str


def comparisons(analyses: Results) -> dict[str, xr.Dataset]:
    return {name: data for name, data in analyses.items() if {"verdict", "z_limit"} <= {*data}}


def tally(analyses: Results) -> Counter[str]:
    """Each point counts once for each observable that was compared at it."""
    counts = (flag_counts(data.verdict) for data in comparisons(analyses).values())
    return sum(map(Counter, counts), Counter())


def finding(counts: Counter[str]) -> Finding:
    """Sums up at least one comparison. The parts that it names add up to the whole."""
    total, agree, neither = counts.total(), counts["agrees"], counts["neither_has_a_solution"]
    bad = sum(number for name, number in counts.items() if VERDICTS[name].tone == BAD)
    of_all = f"of {words.count(total, 'comparison')}"
    agreement = f"agree in {agree + neither:,}"
    if not bad:
        agreement += f" {of_all}"
    if neither:
        agreement += f" ({agree:,} on the numbers, and {neither:,} on there being no solution)"
    if bad:
        tone, start = BAD, f"Theory and simulation disagree in {bad:,} {of_all}."
        start += f" They {agreement}." if agree + neither else ""
    elif agree + neither:
        tone = GOOD if agree and agree + neither == total else OPEN
        start = f"Theory and simulation {agreement}."
    else:
        tone, start = OPEN, "It is open whether theory and simulation agree."
    rest = {
        "The data do not decide in {}.": total - agree - neither - bad - counts["not_computed"],
        "Results are missing in {}.": counts["not_computed"],
    }
    further = (text.format(words.count(n, "comparison")) for text, n in rest.items() if n)
    return Finding(tone, " ".join([start, *further]))
