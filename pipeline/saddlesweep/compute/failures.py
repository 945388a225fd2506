"""Failed points in words."""

import re

from saddlesweep.compute.calling import Failure
from saddlesweep.numerics.arrays import Table


def describe_failures(label: str, rows: Table, failures: list[Failure]) -> list[tuple[str, str]]:
    """A line and a traceback for each kind of failure, with the first point that had it."""
    kinds: dict[str, list[Failure]] = {}
    for failure in failures:
        # Messages often differ only in the numbers that they quote.
        place, _, message = failure.cause.partition(" ")
        kinds.setdefault(place + re.sub(r"[-+.\deE]*\d", "", message), []).append(failure)
    notes = []
    for first, *others in kinds.values():
        values = {name: column[first.rows[0]].item() for name, column in rows.items()}
        point = ", ".join(
            f"{name}={value:.12g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in values.items()
        )
        more = sum(each.rows.size for each in (first, *others)) - 1
        rest = f" and {more} more" if more else ""
        notes.append((f"{label} at {point}{rest}: {first.cause}", first.traceback))
    return notes
