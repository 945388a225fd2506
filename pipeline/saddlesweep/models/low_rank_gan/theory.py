"""The theory at d = ∞ for spikes above a bulk, and its formula for a finite spectrum."""

import numpy as np

from saddlesweep.models.low_rank_gan import resolvent
from saddlesweep.models.low_rank_gan.data.covariance import Finite, Sample, Spiked
from saddlesweep.models.low_rank_gan.filling import admitted, fill
from saddlesweep.models.low_rank_gan.flags import Phase, Standing
from saddlesweep.models.low_rank_gan.resolvent import Mode
from saddlesweep.numerics.arrays import Array, Table, join, slices, take

# z′/a is 1 for an eigenvalue far from all others. Below this, the formula's cos² fails.
LEAST_ISOLATION = 0.8
# A Gaussian's is 3. At 16, on patches of photographs, the rows' level was 13% above the formula's.
MAX_KURTOSIS = 6
# The share of the first unlearned mode's scatter that one row may have, beyond a Gaussian's.
MAX_ROW_SHARE = 0.5
# The share of norm2 that a finite game may be expected to lack.
MAX_SHORTFALL = 0.3
_LEAST_EIGENVALUE = 1e-12  # of the largest: the edge needs a bulk above 0
# Numbers in a pass: its temporaries stay in the CPU's cache.
_BLOCK = 2**14


def solve(rows: Table, data: Spiked | Finite) -> Table:
    parts = (take(rows, block) for block in slices(rows["alpha"].size, _BLOCK // data.modes))
    if isinstance(data, Spiked):
        return join([_with_spikes(point, data) for point in parts])
    with np.errstate(all="ignore"):
        others = _moments_of_the_others(data)
        return join([_with_finite(point, data, others) for point in parts])


def _with_spikes(point: Table, data: Spiked) -> Table:
    levels, weights, rho = np.array(data.levels), np.array(data.weights), point["rho"]
    heights = data.heights(rho[:1] if (rho == rho[0]).all() else rho)
    theta = levels[0] + heights
    modes = resolvent.mode(point, theta, resolvent.moments_above(heights, levels, weights))
    edge, edge_height = resolvent.edge(point, levels, weights)
    is_outlier = heights > edge_height
    found = fill(point, modes, is_outlier, edge)
    return found | {"edge": edge} | _along_modes(point, theta, modes, is_outlier)


def _with_finite(point: Table, data: Finite, others: resolvent.Moments) -> Table:
    """With one mode more than are reported, which sets the level when all columns are used."""
    theta = data.eigenvalues[: data.modes + 1, None]
    modes = resolvent.mode(point, theta, others)
    isolation = modes.z_slope / modes.a
    # Just below another eigenvalue, a and z′ are both negative.
    is_isolated = np.logical_and.accumulate((isolation >= LEAST_ISOLATION) & (modes.a > 0))
    found = fill(point, modes, is_isolated, -np.inf)
    used = admitted(point, modes, is_isolated, -np.inf).sum(axis=0)

    is_close = _reaches_close_modes(point, data, used, is_isolated)
    is_noisy = _has_few_samples(point, data, modes, is_isolated, found)
    status = np.select(
        [is_close, is_noisy], [Standing.close_eigenvalues, Standing.few_samples], Standing.applies
    ).astype(np.int8)
    regardless = fill(point, modes, np.isfinite(modes.z), -np.inf)
    observables = [name for name in found if name != "phase"]
    for name in observables:
        found[f"formula_{name}"] = np.where(is_close, regardless[name], found[name])
    if data.sample:
        tails = _tails(point, data, data.sample, used)
        status[tails.pop("is_heavy")] = Standing.heavy_tails
        found |= tails
    for name in observables:
        found[name][..., status != Standing.applies] = np.nan
    found["phase"][status != Standing.applies] = Phase.no_formula
    found["status"], found["isolation"] = status, isolation
    found |= _along_modes(point, theta, modes, is_isolated)
    return {name: x[: data.modes] if x.ndim > 1 else x for name, x in found.items()}


def _along_modes(point: Table, theta: Array, modes: Mode, is_outlier: Array) -> Table:
    return {
        "eigenvalue": np.broadcast_to(theta, modes.z.shape),
        "outlier": np.where(is_outlier, modes.z, np.nan),
        "mode_q": np.where(is_outlier, point["lam_gen"] / modes.b, np.nan),
    }


def _moments_of_the_others(data: Finite) -> resolvent.Moments:
    sigma = data.eigenvalues
    gaps = sigma[: data.modes + 1] - sigma[:, None]
    np.fill_diagonal(gaps, np.inf)
    found = resolvent.moments(gaps, sigma, np.full(sigma.size, 1 / sigma.size))
    return resolvent.Moments(*(each[:, None] for each in found))


def _reaches_close_modes(point: Table, data: Finite, used: Array, is_isolated: Array) -> Array:
    """The modes that are not isolated form a bulk. They do no harm while its edge is below λ."""
    reaches = used == is_isolated.sum(axis=0)
    sigma = np.maximum(data.eigenvalues, _LEAST_EIGENVALUE * data.eigenvalues[0])
    for first in np.unique(used[reaches]):
        rows = np.flatnonzero(reaches & (used == first))
        weights = np.full(sigma.size - first, 1 / sigma.size)
        edge, _ = resolvent.edge(take(point, rows), sigma[first:], weights)
        reaches[rows] = edge > point["lam"][rows]
    return reaches


def _has_few_samples(
    point: Table, data: Finite, modes: Mode, is_isolated: Array, found: Table
) -> Array:
    """The latents' covariance and Y stray by √(rank/ñ), and the generator makes use of both."""
    n_fake = point["r"] * point["alpha"] * data.eigenvalues.size
    noise = np.sqrt(point["rank"] / n_fake)
    # The level jumps where q_max admits one more mode, and the noise blurs that place.
    fewer, more = (
        admitted(point | {"q_max": point["q_max"] * factor}, modes, is_isolated, -np.inf)
        for factor in (1 / (1 + 2 * noise), 1 + 2 * noise)
    )
    through_y = 2 * noise * np.sqrt(point["eta_fake"] * found["mode_norm2"]).sum(axis=0)
    spare = point["rank"] - found["modes_learned"]
    through_latents = found["norm2"] * np.sqrt(spare / n_fake)
    near_a_jump = (fewer != more).any(axis=0)
    return near_a_jump | (through_y + through_latents > MAX_SHORTFALL * found["norm2"])


def _tails(point: Table, data: Finite, sample: Sample, used: Array) -> Table:
    """For the modes that are learned, and for the next one."""
    sigma, log_rows = data.eigenvalues, np.log(sample.size)
    # What the longest of as many Gaussian rows stays below (Laurent and Massart's bound).
    gaussian = sigma.sum() + 2 * np.sqrt(sigma @ sigma * log_rows) + 2 * sigma[0] * log_rows
    scatter = point["alpha"] * sigma.size * sigma[used]
    kurtosis = np.fmax.accumulate(sample.kurtosis)[used]
    stands_out = sample.largest_norm2 - gaussian > MAX_ROW_SHARE * scatter
    return {
        "largest_row": sample.largest_norm2 / scatter,
        "kurtosis": np.broadcast_to(sample.kurtosis[: data.modes, None], (data.modes, used.size)),
        "is_heavy": stands_out | (kurtosis > MAX_KURTOSIS),
    }
