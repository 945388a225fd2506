"""A YAML 1.2 file whose errors name their line.

Snakemake's own loader reads `1e-3` as text and `1:10` as 70, and lets a duplicate key win.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode

from saddlesweep.errors import InputError, Key, SaddlesweepError
from saddlesweep.sweep.config.overrides import apply_overrides
from saddlesweep.sweep.config.yaml_text import MAX_BYTES, TooMuchError, parse_yaml


class YamlFile:
    def __init__(self, path: Path, overrides: Sequence[str] = ()) -> None:
        self.path = path
        try:
            self.text = _read(path)
            self.content, self._tree = parse_yaml(self.text)
        except TooMuchError as error:
            raise SaddlesweepError(f"{path}: {error}") from None
        except OSError as error:
            raise SaddlesweepError(f"{path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise SaddlesweepError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
        except MarkedYAMLError as error:
            cause = f"broken YAML: {error.problem}"
            if isinstance(error, DuplicateKeyError):
                cause = error.problem.partition(" with value")[0]
            elif "'\\t'" in error.problem:
                cause = "YAML does not allow a tab here; use spaces"
            elif "\xa0" in self.text:
                cause += " (the file has no-break spaces, as text copied from a page may)"
            elif error.context_mark:
                cause += f" ({error.context}, from line {error.context_mark.line + 1})"
            raise SaddlesweepError(f"{path}:{error.problem_mark.line + 1}: {cause}") from None
        except (YAMLError, ValueError, TypeError, LookupError) as error:
            raise SaddlesweepError(f"{path}: broken YAML: {error}") from None
        self.content, self._origins = apply_overrides(self.content, overrides)

    def described(self) -> str:
        """The text, and the overrides as comments."""
        return "\n".join([self.text, *(f"# {origin}" for origin in self._origins.values())])

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Put the file and the line in front of the block's input errors."""
        try:
            yield
        except InputError as error:
            line, found = self._line(error.keys)
            where = f"{self.path}:{line}"
            for keys, origin in self._origins.items():
                # The override holds the fault, or made the key that does.
                shared = min(len(keys), len(error.keys))
                if keys[:shared] == error.keys[:shared] and (shared == len(keys) or not found):
                    where = origin
            raise SaddlesweepError(f"{where}: {error}") from None

    def _line(self, keys: tuple[Key, ...]) -> tuple[int, bool]:
        """The line of the deepest of `keys` that the file has, and whether it has them all."""
        node, line = self._tree, 0
        for key in keys:
            entries = {}
            if isinstance(node, MappingNode):
                entries = {str(name.value): (name, value) for name, value in node.value}
            elif isinstance(node, SequenceNode):
                entries = {str(index): (value, value) for index, value in enumerate(node.value)}
            if str(key) not in entries:
                return line + 1, False
            start, node = entries[str(key)]
            line = start.start_mark.line
        return line + 1, True


def _read(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise TooMuchError("a config may have 1 MB at most; write a long axis as a range")
    return content.decode("utf-8-sig").replace("\r\n", "\n")
