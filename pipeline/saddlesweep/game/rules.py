"""All that decides a game's numbers. Labels, ranges and costs stay out, and so out of the keys."""

from collections.abc import Mapping
from typing import NamedTuple

from saddlesweep.game.game import Function


class Player(NamedTuple):
    name: str
    project: Function | None
    penalty: Function | None
    prox: Function | None

    @property
    def is_free(self) -> bool:
        return self.project is None and self.prox is None


class Rules(NamedTuple):
    value: Function
    start: Function
    data: Function | None
    observe: Mapping[str, Function]
    shapes: Mapping[str, tuple[int, ...]]  # of the observables
    players: tuple[Player, ...]
    draw: tuple[str, ...]  # the parameters that the data depend on
    whole: tuple[str, ...]  # those that may set shapes, and so are not traced
