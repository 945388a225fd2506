import jax.numpy as jnp


def pseudo_huber(u, width=1.0):
    """u²/2 for scores below `width`, and a straight line beyond."""
    return width * (jnp.sqrt(u**2 + width**2) - width)
