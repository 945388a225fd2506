"""`--set sweeps.phases.grid.r=0.5`: settings that replace the file's."""

from collections.abc import Sequence
from typing import Any

from ruamel.yaml.error import YAMLError

from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.config.yaml_text import MAX_DEPTH, TooMuchError, parse_yaml

_MAX_SHOWN = 200


def apply_overrides(
    content: Any, overrides: Sequence[str], option: str = "--set "
) -> tuple[Any, dict[tuple, str]]:
    """The new content, and the override that set each path of keys."""
    origins = {}
    for override in overrides:
        path, equals, text = override.partition("=")
        shown = option + (override if len(override) <= _MAX_SHOWN else f"{override[:60]}…")
        if not equals or not path:
            raise SaddlesweepError(f"{shown}: expected KEY=VALUE, such as seed=1")
        if path.count(".") > MAX_DEPTH:
            raise SaddlesweepError(f"{shown}: the key has more than {MAX_DEPTH} parts")
        try:
            value, _ = parse_yaml(text)
        except TooMuchError as error:
            raise SaddlesweepError(f"{shown}: {error}") from None
        except (YAMLError, ValueError, TypeError, LookupError):
            raise SaddlesweepError(f"{shown}: the value is not valid YAML") from None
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
