"""YAML 1.2 text to values, within limits that keep a slip or a wrong file from stalling us."""

from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.nodes import Node

MAX_BYTES = 2**20
MAX_DEPTH = 20
_MAX_KEYS = 1000
_MAX_VALUES = 10**6


class TooMuchError(Exception):
    pass


@dataclass
class _Size:
    """Of a value, with each alias in it written out."""

    values: int = 1
    depth: int = 0
    children: int = 0  # two for each key of a mapping


def parse_yaml(text: str) -> tuple[Any, Node | None]:
    """The content, and its tree of nodes, which know their lines."""
    _check_size(text)
    yaml = YAML(typ="safe", pure=True)
    tree = yaml.compose(text)
    return (None if tree is None else yaml.constructor.construct_document(tree)), tree


def _check_size(text: str) -> None:
    """Reads no further than the first excess."""
    anchors: dict[str, _Size] = {}
    unfinished: list[tuple[events.CollectionStartEvent, _Size]] = []
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, events.CollectionStartEvent):
            unfinished.append((event, _Size()))
            _check_depth(len(unfinished))
            # Until it is finished, an alias of it stands inside itself.
            anchors[event.anchor] = _Size(depth=MAX_DEPTH)
            continue
        if isinstance(event, events.CollectionEndEvent):
            start, size = unfinished.pop()
            anchors[start.anchor] = size
        elif isinstance(event, events.AliasEvent):
            size = anchors.get(event.anchor, _Size())
        elif isinstance(event, events.ScalarEvent):
            size = anchors[event.anchor] = _Size()
        if unfinished:
            _check_depth(len(unfinished) + size.depth)
            _add(size, *unfinished[-1])


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise TooMuchError(f"lists and mappings are nested more than {MAX_DEPTH} deep")


def _add(child: _Size, start: events.CollectionStartEvent, parent: _Size) -> None:
    parent.values += child.values
    parent.depth = max(parent.depth, child.depth + 1)
    parent.children += 1
    if parent.values > _MAX_VALUES:
        raise TooMuchError(f"with its aliases written out, it has over {_MAX_VALUES:,} values")
    if isinstance(start, events.MappingStartEvent) and parent.children > 2 * _MAX_KEYS:
        raise TooMuchError(
            f"the mapping from line {start.start_mark.line + 1} has over {_MAX_KEYS:,} keys, which "
            "is the limit for sweeps too. Make what differs between them an axis of one grid."
        )
