"""Users' JAX code runs in double precision. JAX's own default would round it to single."""

import sys
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext


def double_precision(imports: Collection[str] = ()) -> AbstractContextManager[object]:
    """JAX is imported only if it is among the `imports` to come."""
    if "jax" not in sys.modules and not any(name.partition(".")[0] == "jax" for name in imports):
        return nullcontext()
    import jax

    return jax.enable_x64(True)
