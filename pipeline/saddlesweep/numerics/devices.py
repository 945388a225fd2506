"""Where JAX computes."""

import jax

from saddlesweep.errors import InputError


def find_device(name: str) -> jax.Device:
    """The device for `auto`, `cpu` or `gpu`. Asking for a GPU never falls back to the CPU."""
    try:
        return jax.devices(None if name == "auto" else name)[0]
    except RuntimeError:
        raise InputError(
            "JAX finds no GPU here. Install JAX with CUDA support, or use `device: auto`."
        ) from None
