"""YAML 1.2 text to values, within limits that keep a slip or a wrong file from stalling us."""

from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

MAX_BYTES = 2**20
MAX_DEPTH = 20
_MAX_VALUES = 10**6
_TOO_DEEP = f"lists and mappings are nested more than {MAX_DEPTH} deep"


class TooMuchError(Exception):
    pass


def parse_yaml(text: str) -> tuple[Any, Node | None]:
    """The content, and its tree of nodes, which know their lines."""
    yaml = YAML(typ="safe", pure=True)
    try:
        tree = yaml.compose(text)
    except RecursionError:
        raise TooMuchError(_TOO_DEEP) from None
    if tree is None:
        return None, None
    _count_values(tree, 0, {})
    return yaml.constructor.construct_document(tree), tree


def _count_values(node: Node, depth: int, counted: dict[tuple[int, int], int]) -> int:
    """With each alias written out. One that contains itself is nested without end."""
    if depth > MAX_DEPTH:
        raise TooMuchError(_TOO_DEEP)
    if (id(node), depth) not in counted:
        children = node.value if isinstance(node, SequenceNode) else []
        if isinstance(node, MappingNode):
            children = [part for pair in node.value for part in pair]
        count = 1 + sum(_count_values(child, depth + 1, counted) for child in children)
        if count > _MAX_VALUES:
            raise TooMuchError(f"with its aliases written out, it has over {_MAX_VALUES:,} values")
        counted[id(node), depth] = count
    return counted[id(node), depth]
