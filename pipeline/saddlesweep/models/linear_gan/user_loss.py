"""From the setting `loss:` to a Loss with a name and a key.

A user's loss is keyed by the program that JAX traces from it. That covers whatever reaches the
numbers (helpers, constants, data read from files, a notebook's globals), and nothing else.
"""

import ast
import hashlib
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

from saddlesweep.errors import InputError
from saddlesweep.models.linear_gan.loss import BUILT_IN, Loss
from saddlesweep.settings import describe, unknown

# No such module exists, so cloudpickle sends the file's functions and data themselves to workers.
_MODULE = "saddlesweep_user_loss"


def find_loss(setting: Any, folder: Path | None = None) -> Loss:
    if isinstance(setting, Loss):
        if any(setting is loss for loss in BUILT_IN.values()):
            return setting
        return _keyed(setting, setting.name or f"user's {getattr(setting.phi, '__name__', 'own')}")
    if callable(setting):
        return find_loss(Loss(setting), folder)
    if not isinstance(setting, str):
        raise InputError(f"expected a name, `file.py:name` or a Loss; found {describe(setting)}")
    if setting in BUILT_IN:
        return BUILT_IN[setting]
    file, _, name = setting.rpartition(":")
    if not file.endswith(".py"):
        raise InputError(f"{unknown('loss', setting, BUILT_IN)} Write your own as `file.py:name`.")
    return _keyed(_load(Path(folder or "", Path(file).expanduser()), name), setting)


def _load(path: Path, name: str) -> Loss:
    import jax

    try:
        tree = ast.parse(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except SyntaxError as error:
        raise InputError(f"{path}:{error.lineno}: {error.msg}") from None
    _refuse_neighbours(tree, path)

    names: dict[str, Any] = {"__name__": _MODULE, "__file__": str(path)}
    try:
        # Or the file's own JAX constants would be rounded to single precision.
        with jax.enable_x64(True):
            exec(compile(tree, str(path), "exec"), names)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = next((f":{f.lineno}" for f in reversed(frames) if f.filename == str(path)), "")
        raise InputError(f"{path}{line}: {_summary(error)}") from None

    if name not in names:
        own = [
            key
            for key, value in names.items()
            if isinstance(value, Loss) or getattr(value, "__module__", None) == _MODULE
        ]
        raise InputError(f"{path}: {unknown('name', name, own)}")
    return names[name] if isinstance(names[name], Loss) else Loss(names[name])


def _refuse_neighbours(tree: ast.Module, path: Path) -> None:
    for node in ast.walk(tree):
        modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom):
            modules = [node.module or node.names[0].name]
        for top in (module.partition(".")[0] for module in modules):
            beside = (path.parent / f"{top}.py", path.parent / top / "__init__.py")
            if any(file.exists() for file in beside):
                raise InputError(
                    f"{path} imports {top} from its own folder, which workers do not have. "
                    "Move that code into the file, or install it as a package."
                )


def _keyed(loss: Loss, name: str) -> Loss:
    from saddlesweep.models.linear_gan.channel import program

    try:
        text = program(loss)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"JAX cannot differentiate {name} twice: {_summary(error)} Write it with jax.numpy, "
            "with jnp.where in place of `if`."
        ) from None
    return replace(loss, name=name, key=hashlib.sha256(text.encode()).hexdigest())


def _summary(error: Exception) -> str:
    first_line = str(error).partition("\n")[0]
    return f"{type(error).__name__}: {first_line.rstrip('.')}."
