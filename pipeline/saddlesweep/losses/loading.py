"""From the setting `loss:` to a function, and from that to a key.

A user's loss is keyed by the program that JAX traces from it. That covers whatever reaches the
numbers (helpers, constants, data read from files, a notebook's globals), and nothing else.
"""

import hashlib
from collections.abc import Collection, Sequence
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any

from saddlesweep.errors import InputError
from saddlesweep.model.code.files import load_named, summary
from saddlesweep.settings import describe, unknown

if TYPE_CHECKING:
    from saddlesweep.losses.curve import Curve


def load_loss(setting: Any, folder: Path | None, built_in: Collection[str], *kinds: type) -> Any:
    """What `file.py:name` names: a function, or an object of one of the model's own `kinds`."""
    if not isinstance(setting, str):
        others = "".join(f" or a {kind.__name__}" for kind in kinds)
        raise InputError(
            f"expected a name, `file.py:name`, a function{others}; found {describe(setting)}"
        )
    if ":" not in setting:
        raise InputError(f"{unknown('loss', setting, built_in)} Write your own as `file.py:name`.")
    return load_named(setting, folder or Path(), lambda x: isinstance(x, (FunctionType, *kinds)))


def key_of(curves: Sequence["Curve"], name: str) -> str:
    from saddlesweep.losses.curve import program

    try:
        text = program(curves)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(
            f"JAX cannot differentiate {name} twice: {summary(error)} Write it with jax.numpy, "
            "with jnp.where in place of `if`."
        ) from None
    # Each of the millions of scores would call back into Python.
    if "python_cpu_callback" in text:
        raise InputError(
            f"{name} calls back into Python, as jax.debug.print does, and would do so for every "
            "score. Remove that call."
        )
    return hashlib.sha256(text.encode()).hexdigest()
