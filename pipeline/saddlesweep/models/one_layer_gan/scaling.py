"""How fast an error falls with the number of samples."""

from typing import TYPE_CHECKING

import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.numerics.arrays import Array
from saddlesweep.numerics.fits import PowerLaw, power_law
from saddlesweep.settings import unknown

if TYPE_CHECKING:
    import xarray as xr

ERRORS = ("cov_error", "tv", "mle_error", "moment_error")


def fit_slope(result: "xr.Dataset", name: str = "cov_error") -> PowerLaw:
    """Fit the mean of `name` to prefactor·n^slope, over the n at which every trial is solved.

    Args:
        result: From `train` or its store, with one value of every other parameter.
        name: The error to fit.

    Returns:
        (slope, slope_sem, prefactor), all NaN if fewer than two n are left.

    Example:
        >>> from saddlesweep import one_layer_gan
        >>> runs = one_layer_gan.train(activation="identity", d=2, n=[100, 3000], trials=4, seed=0)
        >>> bool(one_layer_gan.fit_slope(runs).slope < 0)
        True
    """
    from saddlesweep.datasets.trials import with_fresh_means

    if name not in ERRORS:
        raise InputError(unknown("error", name, ERRORS), "name")
    result = with_fresh_means(result, "fit_slope", name)
    swept = [str(dim) for dim, size in result.n_solved.sizes.items() if size > 1 and dim != "n"]
    if swept:
        raise InputError(f"choose one value of {' and '.join(swept)} first, with `.sel`")
    n, mean, sem = (result[each].values.ravel() for each in ("n", f"{name}_mean", f"{name}_sem"))
    sound = in_fit(result) & np.isfinite(mean)
    return power_law(n[sound], mean[sound], sem[sound])


def in_fit(result: "xr.Dataset") -> Array:
    """Where some trials are flagged, the rest are no fair sample of the targets."""
    return result.n_solved.values.ravel() == result.sizes["trial"]
