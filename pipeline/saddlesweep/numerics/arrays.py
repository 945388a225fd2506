"""Tables as dicts of equally long columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Table = dict[str, Array]


class Points(dict[str, Any]):
    """What a model's function gets as `p`: a table whose columns are attributes too.

    The `settings` are attributes alone, so that the table holds nothing but columns.
    """

    def __init__(self, columns: Any = (), settings: Any = ()) -> None:
        super().__init__(columns)
        self.__dict__.update(self)
        self.__dict__.update(settings)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"p has no {name!r}; it has {', '.join(self.__dict__)}")


def take(table: Mapping[str, Array], rows: Array | slice) -> Table:
    return {name: column[rows] for name, column in table.items()}


def put(table: Table, rows: Array | slice, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        table[name][rows] = value


def join(tables: Sequence[Table]) -> Table:
    """One table after the other. Rows run along the last axis."""
    return {name: np.concatenate([table[name] for table in tables], axis=-1) for name in tables[0]}


def slices(length: int, size: int) -> Iterator[slice]:
    """Cut range(length) into pieces of at most `size`."""
    return (slice(start, min(start + size, length)) for start in range(0, length, size))


def powers_of_two(length: int, most: int) -> Iterator[slice]:
    """Cut range(length) into pieces of few sizes, where each new size is compiled anew."""
    start = 0
    while start < length:
        size = 2 ** (min(most, length - start).bit_length() - 1)
        yield slice(start, start + size)
        start += size


def groups(*columns: Array) -> list[Array]:
    """The indices of each set of rows that agree in all `columns`, in sorted order."""
    order = np.lexsort(columns[::-1])
    changes = np.any([column[order[1:]] != column[order[:-1]] for column in columns], axis=0)
    return np.split(order, np.flatnonzero(changes) + 1)
