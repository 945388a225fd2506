"""Finite-size scaling: a critical point and its exponents, from simulations at several sizes."""
