"""From the setting `loss:` to a Loss with a name and a key.

A user's loss is keyed by the program that JAX traces from it. That covers whatever reaches the
numbers (helpers, constants, data read from files, a notebook's globals), and nothing else.
"""

import hashlib
from dataclasses import replace
from pathlib import Path
from types import FunctionType
from typing import Any

from saddlesweep.errors import InputError
from saddlesweep.model.code.files import load_named, summary
from saddlesweep.models.linear_gan.loss import BUILT_IN, Loss
from saddlesweep.settings import describe, unknown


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
    if ":" not in setting:
        raise InputError(f"{unknown('loss', setting, BUILT_IN)} Write your own as `file.py:name`.")
    found = load_named(setting, folder or Path(), lambda x: isinstance(x, Loss | FunctionType))
    return _keyed(found if isinstance(found, Loss) else Loss(found), setting)


def _keyed(loss: Loss, name: str) -> Loss:
    from saddlesweep.models.linear_gan.channel import program

    try:
        text = program(loss)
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
    return replace(loss, name=name, key=hashlib.sha256(text.encode()).hexdigest())
