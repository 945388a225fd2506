"""Where JAX computes, in what precision, and in how many shapes."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import jax

from saddlesweep.errors import InputError
from saddlesweep.numerics.compilation import kept_on_disk
from saddlesweep.numerics.environment import GPU_WORKER


def find_device(name: str) -> jax.Device:
    """The device for `auto`, `cpu` or `gpu`. Asking for a GPU never falls back to the CPU.

    Nor does `auto` on a worker that was started for a GPU, whose tiles are sized for one.
    """
    is_promised = name != "cpu" and GPU_WORKER in os.environ
    try:
        return jax.devices("gpu" if is_promised else None if name == "auto" else name)[0]
    except RuntimeError:
        if is_promised:
            raise InputError(
                f"a GPU worker on {platform.node()} finds no GPU. Check that its job asks for one, "
                "loads the site's modules, and has `saddlesweep[gpu]` installed."
            ) from None
        raise InputError(
            "JAX finds no GPU here. Install `saddlesweep[gpu]`, or use `device: auto`."
        ) from None


@contextmanager
def computing_on(device: jax.Device) -> Iterator[None]:
    """Arrays keep their dtype: float64 is not cut to float32, nor float32 multiplied as TF32.

    Nor does the user's choice of JAX's random-bits layout change any draw. What the block compiles
    is kept for later runs.
    """
    with (
        jax.enable_x64(True),
        jax.default_matmul_precision("highest"),
        jax.threefry_partitionable(True),
        jax.default_device(device),
        kept_on_disk(),
    ):
        yield
