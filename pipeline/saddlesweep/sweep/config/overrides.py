"""`--set sweeps.phases.grid.r=0.5`: settings that replace the file's."""

from collections.abc import Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from saddlesweep.errors import SaddlesweepError


def apply_overrides(
    content: Any, overrides: Sequence[str], option: str = "--set "
) -> tuple[Any, dict[tuple, str]]:
    """The new content, and the override that set each path of keys."""
    origins = {}
    for override in overrides:
        path, equals, text = override.partition("=")
        if not equals or not path:
            raise SaddlesweepError(f"{option}{override}: expected KEY=VALUE, such as seed=1")
        try:
            value = YAML(typ="safe", pure=True).load(text)
        except YAMLError:
            raise SaddlesweepError(f"{option}{override}: the value is not valid YAML") from None
        content, keys = _set(content, path.strip(), value)
        origins[keys] = f"{option}{override}"
    return content, origins


def _set(content: Any, path: str, value: Any) -> tuple[dict[Any, Any], tuple[str, ...]]:
    # A copy, because a YAML alias makes one mapping appear in two places.
    content = dict(content) if isinstance(content, dict) else {}
    # A sweep's name may hold a dot, so the longest existing key wins.
    existing = [key for key in map(str, content) if f"{path}.".startswith(f"{key}.")]
    key = max(existing, key=len, default=path.partition(".")[0])
    if key == path:
        content[key] = value
        return content, (key,)
    content[key], keys = _set(content.get(key), path.removeprefix(f"{key}."), value)
    return content, (key, *keys)
