"""A user's loss, as a JAX function of one score: loading it, keying it, and finding its flaws."""
