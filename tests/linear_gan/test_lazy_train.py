"""Training without the data has the paths, the statuses and the law of training on them."""

from copy import deepcopy

import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from scipy import stats

from saddlesweep import InputError, Loss, linear_gan
from saddlesweep.models.linear_gan import costs
from saddlesweep.models.linear_gan.data import draw_data
from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.models.linear_gan.options import DataTrainOptions
from saddlesweep.models.linear_gan.training import lazy
from saddlesweep.models.linear_gan.training.lazy_game import LazyData
from saddlesweep.numerics import columns
from saddlesweep.numerics.lazy_gaussian import LazyGaussian
from support import names

WORKED = {"alpha": 10, "r": 1, "eta": 0.5, "lam": 5, "loss": "logcosh"}
FEW_SAMPLES = {"alpha": 0.2, "r": 0.5, "eta": 0.5, "eta_fake": 1, "lam": 0.3, "loss": "vanilla"}
SWISH = Loss(lambda u: u / (1 + jnp.exp(-u)))
PATHS = ("trajectory_eps", "trajectory_overlap", "trajectory_q")


class Unveiled(LazyGaussian):
    """Takes its directions from a real matrix, instead of drawing them."""

    def __init__(self, matrix, scales, directions, room):
        super().__init__(np, None, matrix.shape[1], scales, room, np.float64)
        self.matrix, self.basis = matrix / scales[:, None], np.empty((0, matrix.shape[1]))
        for direction in directions:
            self._columns.append(scales * self.open(direction)[1])

    def open(self, vector):
        for _ in range(2):
            vector = vector - self.basis @ vector @ self.basis
        length = np.linalg.norm(vector)
        self.basis = np.vstack([self.basis, vector / length])
        return length, self.matrix @ self.basis[-1]

    def _column_along(self, direction):
        return self.open(direction @ self.matrix)

    def draw_column(self):
        self._columns.append(self._scales * self.open(np.sin(np.arange(self._d) * self.rank))[1])

    def forget(self, rank):
        super().forget(rank)
        self.basis = self.basis[: self.rank]


@pytest.fixture
def on_the_dense_matrix(monkeypatch):
    """Lazy runs see the data and the start of `sampler: dense`."""
    made = []

    def unveil(xp, draw, room, dtype):
        data = draw_data(draw)
        start = draw.rng.standard_normal((2, draw.d)) / np.sqrt(draw.d)
        scales = np.repeat(np.sqrt([draw.eta, draw.eta_fake]), [int(draw.n), int(draw.n_fake)])
        matrix = np.vstack([data.real, data.fake_noise])
        made.append(samples := Unveiled(matrix, scales, [data.teacher, *start], room))
        start = [samples.vector(*samples.basis @ each) for each in start]
        return LazyData(samples, data.latent, np.array(start))

    monkeypatch.setattr(LazyData, "of", unveil)
    return made


def both(path_tol, **settings):
    settings = {"d": 150, "trials": 1, "trajectories": True} | settings
    return (linear_gan.train(**settings, sampler=x, path_tol=path_tol) for x in ("lazy", "dense"))


def assert_same_end(found, dense):
    np.testing.assert_array_equal(found.status, dense.status)
    assert abs(found.steps - dense.steps).max() <= 0.02 * dense.steps.max()
    for name in ("norm2", "overlap", "q", "value"):
        np.testing.assert_allclose(found[name], dense[name], atol=1e-7)
    # Both are good to 10⁻³ of a bound of about 20.
    np.testing.assert_allclose(found.curvature, dense.curvature, atol=0.02)


@pytest.mark.parametrize(("path_tol", "error"), [(0, 1e-12), (1e-4, 1e-3), (1e-2, 3e-2)])
def test_the_path_follows_the_dense_one_as_closely_as_asked(on_the_dense_matrix, path_tol, error):
    found, dense = both(path_tol, **WORKED)
    assert dense.n_solved == 1
    assert_same_end(found, dense)
    assert max(abs(found[name] - dense[name]).max() for name in PATHS) < error


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        (WORKED | {"q_max": 0.05}, "solved"),
        (WORKED | {"lam": 30}, "solved"),
        pytest.param(WORKED | {"r": 0.5, "lam": 3}, "not_a_maximum", marks=pytest.mark.slow),
        pytest.param(FEW_SAMPLES, "solved", marks=pytest.mark.slow),
        pytest.param(WORKED | {"optimizer": "optimistic"}, "solved", marks=pytest.mark.slow),
        pytest.param(WORKED | {"optimizer": "simultaneous"}, "solved", marks=pytest.mark.slow),
        pytest.param(WORKED | {"optimizer": "alternating"}, "solved", marks=pytest.mark.slow),
        pytest.param(WORKED | {"optimizer": "nested"}, "solved", marks=pytest.mark.slow),
        pytest.param(
            {"alpha": 6.86, "r": 0.494, "eta": 0.142, "lam": 0.66, "lam_gen": 1.5, "loss": SWISH},
            "beaten",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_run_ends_as_it_does_on_the_same_matrix(on_the_dense_matrix, settings, status):
    found, dense = both(1e-2, **settings)
    assert names(dense.status) == status
    assert_same_end(found, dense)


@pytest.mark.slow
def test_a_rival_that_only_fits_the_noise_is_found_in_directions_not_yet_drawn(on_the_dense_matrix):
    point = {"alpha": 3.131, "r": 0.2588, "eta": 0.1899, "eta_fake": 0.8716, "loss": "logcosh"}
    point |= {"lam": 0.7111, "lam_gen": 0.4159}
    found, dense = both(1e-2, **point, d=600, trials=5, tol=1e-4)
    assert "beaten" in names(dense.status)
    assert min(samples.rank for samples in on_the_dense_matrix) < 300
    np.testing.assert_array_equal(found.status, dense.status)


def test_a_run_goes_on_across_the_switch_to_dense(on_the_dense_matrix):
    found, dense = both(1e-4, **WORKED, d=40, max_steps=100)
    assert on_the_dense_matrix[0].rank == 40
    assert names(found.status) == "not_converged"
    for name in ("gradient_norm", "q_time_average", "eps_time_average"):
        np.testing.assert_allclose(found[name], dense[name], rtol=0.01, equal_nan=False)


def completed(samples, d):
    samples.complete()
    return np.array([samples.times(samples.vector(*row)) for row in np.eye(d)]).T


@pytest.mark.parametrize("settings", [WORKED, WORKED | {"q_max": 0.05}, FEW_SAMPLES])
def test_the_reported_gradient_is_that_on_the_completed_matrix(monkeypatch, settings):
    seen, d = [], 200
    monkeypatch.setattr(lazy, "_judge", lambda *args: seen.append(args) or lazy._unjudged(args[-1]))
    run = linear_gan.train(**settings, d=d, trials=1, tol=1e-6)
    ((_, data, lane, _, end),) = seen
    assert data.samples.rank < d / 2
    # With few samples the run has no room for all the directions.
    data.samples._room = d
    u, p = (np.pad(end[name][0, 0], (0, d))[:d] for name in ("u", "p"))
    samples, n = completed(data.samples, d), round(settings["alpha"] * d)
    samples[n:] += np.outer(data.latent, u)
    scores, is_real = samples @ p, np.arange(len(samples)) < n
    if settings["loss"] == "logcosh":
        slopes = np.where(is_real, 1, -1) * np.tanh(scores)
    else:
        slopes = is_real - 1 / (1 + np.exp(-scores))
    in_u = u + slopes[n:] @ data.latent / d * p
    in_p = slopes @ samples / d - settings["lam"] * p
    sizes = [np.linalg.norm(in_u) / np.linalg.norm(u)]
    if "q_max" in settings:
        # The projection shortens what is left, by less than half.
        across = np.linalg.norm(in_p - p * (in_p @ p) / (p @ p)) / np.linalg.norm(p)
        sizes.append(across / lane["scale"].item())
        assert max(sizes) / 2 < run.gradient_norm <= max(sizes) * (1 + 1e-4)
    else:
        sizes.append(np.linalg.norm(in_p) / (lane["scale"].item() * np.linalg.norm(p)))
        assert run.gradient_norm.item() == pytest.approx(max(sizes), rel=1e-4)


@pytest.mark.parametrize("height", [30, 5])
def test_a_matrix_drawn_along_its_own_iterates_is_standard_normal(height):
    """Its singular values do not depend on the basis, which follows the iterates."""
    rng, d, scales = np.random.default_rng(0), 16, np.linspace(0.5, 2, height)

    def lazily():
        samples = LazyGaussian(np, rng, d, scales, d, np.float64)
        samples.draw_column()
        x = samples.vector(1.0)
        for _ in range(6):
            x = samples.transposed(np.tanh(samples.times(x)))
            x /= np.linalg.norm(x)
        assert samples.rank == min(7, height + 1)
        return completed(samples, d) / scales[:, None]

    found = np.linalg.svd([lazily() for _ in range(400)], compute_uv=False)
    direct = np.linalg.svd(rng.standard_normal((4000, height, d)), compute_uv=False)
    assert stats.kstest((found**2).sum(axis=1), "chi2", [height * d]).pvalue > 1e-3
    for index in (0, 2, -1):
        assert stats.ks_2samp(found[:, index], direct[:, index]).pvalue > 1e-3


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [WORKED | {"alpha": 6, "r": 0.8, "lam": 3.5}, WORKED | {"q_max": 0.05}, FEW_SAMPLES],
    ids=["learning", "q_max", "few samples"],
)
def test_lazy_and_dense_trials_have_one_law(settings):
    """At d = 60 most of these runs pass the switch to dense, in training or in its tests."""
    found, dense = (
        linear_gan.train(**settings, d=60, trials=100, tol=1e-4, sampler=x, seed=seed)
        for seed, x in enumerate(["lazy", "dense"])
    )
    counts = [[run.n_solved.item(), 100 - run.n_solved.item()] for run in (found, dense)]
    assert stats.fisher_exact(counts).pvalue > 1e-3
    for name in ("norm2", "overlap", "q", "value", "curvature", "steps"):
        samples = [run[name].dropna("trial").values[0].round(9) for run in (found, dense)]
        assert stats.ks_2samp(*samples, method="asymp").pvalue > 1e-3, name


@pytest.mark.slow
def test_at_a_large_d_training_meets_the_theory():
    d = 10_000
    run = linear_gan.train(**WORKED, d=d, trials=4, precision="float32").squeeze("d")
    assert run.n_solved == 4
    for name in ("norm2", "overlap", "q"):
        allowed, theory = 4 * run[f"{name}_sem"] + 0.5 / np.sqrt(d), run[f"theory_{name}"]
        assert abs(run[f"{name}_mean"] - theory) < allowed < 0.1 * theory


@pytest.mark.slow
def test_points_share_the_random_numbers_but_not_their_fate():
    settings = WORKED | {"trials": 2, "tol": 1e-4}
    together = linear_gan.train(**settings | {"lam": [5, 5.01]}, d=[30, 200])
    for d, sampler in [(30, "dense"), (200, "lazy")]:
        alone = linear_gan.train(**settings, d=d, sampler=sampler)
        np.testing.assert_allclose(together.norm2.sel(lam=5, d=[d]), alone.norm2, rtol=1e-9)
    norm2 = together.norm2.sel(d=200)
    assert abs(norm2.diff("lam")).max() < 0.2 * abs(norm2.diff("trial")).min()


@pytest.mark.slow
def test_jax_arrays_give_the_numbers_of_numpy(monkeypatch):
    settings = WORKED | {"d": 12, "trials": 1, "sampler": "lazy", "tol": 1e-3}
    expected = linear_gan.train(**settings)
    monkeypatch.setattr(lazy, "namespace", lambda place: jnp)
    xr.testing.assert_allclose(linear_gan.train(**settings), expected, rtol=1e-6)


def test_the_basis_stays_orthonormal_down_to_a_tight_tolerance(monkeypatch):
    made, make = [], LazyData.of
    monkeypatch.setattr(LazyData, "of", lambda *args: made.append(make(*args)) or made[0])
    run = linear_gan.train(**WORKED | {"alpha": 4, "lam": 2.8}, d=400, trials=1, tol=1e-13)
    basis = made[0].samples._basis
    vectors = np.array([basis.combine(row) for row in np.eye(basis.count)])
    assert run.gradient_norm <= 1e-13
    assert basis.count > 30
    np.testing.assert_allclose(vectors @ vectors.T, np.eye(basis.count), atol=1e-13)


def test_a_run_without_room_ends_not_converged_within_its_declared_memory(monkeypatch):
    made, make = [], LazyData.of
    monkeypatch.setattr(LazyData, "of", lambda *args: made.append(make(*args)) or made[-1])
    tight = {"max_memory": 0.011, "path_tol": 0}
    run = linear_gan.train(**WORKED, d=300, trials=1, trajectories=True, **tight).squeeze()
    assert names(run.status) == "not_converged"
    assert run.eps.isnull() & run.eps_time_average.isnull() & (run.gradient_norm > 1e-9)
    np.testing.assert_array_equal(run.trajectory_q.notnull(), run.step <= run.steps)

    samples, rows = made[0].samples, {"alpha": 10, "r": 1, "d": np.array([300])}
    held = 8 * 6000 * (samples.rank + samples._basis.count)
    assert 0.9 * 0.011e9 < held < costs.bytes_of_lazy(DataTrainOptions(**tight), rows) <= 0.011e9


@pytest.mark.parametrize("blocks", [0, 4, 6])
def test_a_machine_that_runs_short_of_memory_ends_the_run_not_converged(monkeypatch, blocks):
    """Before the first step, during training, and during the test of curvature."""
    free = iter([np.inf] * blocks)
    monkeypatch.setattr(columns, "_MOST_WIDTH", 16)
    monkeypatch.setattr(columns, "_free_bytes", lambda like: next(free, 0))
    run = linear_gan.train(**WORKED, d=300, trials=1)
    assert names(run.status) == "not_converged"
    assert run.eps.isnull()
    assert (run.gradient_norm <= 1e-9) == (blocks == 6)


@pytest.mark.slow
def test_dense_gives_every_optimiser_and_loss_the_same_matrices(ends):
    choices = {"optimizer": ["extragradient", "adam"], "loss": ["quadratic", "logcosh"]}
    linear_gan.train(**WORKED | choices, d=20, trials=1, max_steps=1, sampler="dense")
    assert len(ends) == 4
    for data, _, _ in ends[1:]:
        np.testing.assert_equal(data, ends[0][0])


def test_the_start_has_the_law_of_two_random_vectors():
    draw = Draw(7, 3, 3, 1, 1, np.random.default_rng(0))
    starts = np.array([LazyData.of(np, draw, 6, np.float64).start for _ in range(500)])
    direct = deepcopy(draw.rng).standard_normal((5000, 2, 7)) / np.sqrt(7)
    for read in (
        lambda x: x[:, 1, 0],
        lambda x: np.vecdot(x[:, 0], x[:, 1]),
        lambda x: np.vecdot(x[:, 1], x[:, 1]),
    ):
        assert stats.ks_2samp(read(starts), read(direct)).pvalue > 1e-3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"d": 10**6}, r"need about 34\.6 GB.*max_memory"),
        ({"d": 20_000, "optimizer": "adam"}, "needs a lazy draw"),
        ({"d": 20_000, "loss": "quadratic", "sampler": "spectrum"}, "needs a lazy draw"),
        ({"sampler": "lazy", "batch_size": 5}, "need `sampler: dense`"),
        ({"sampler": "spectrum"}, "only `loss: quadratic`"),
        ({"sampler": "lazy", "d": 3}, "d ≥ 4"),
        ({"loss": "quadratic", "d": 10**10, "precision": "float32"}, "tol must be under 1e-06"),
    ],
)
def test_what_cannot_be_drawn_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        linear_gan.train(**WORKED | {"d": 300} | options)
