import csv

import jax.numpy as jnp
import numpy as np
import pytest
from scipy import integrate, optimize

from saddlesweep import Loss, linear_gan
from saddlesweep.losses.pair import BUILT_IN
from saddlesweep.losses.pair_setting import find_loss
from saddlesweep.models.linear_gan.general import curves, search, theory
from saddlesweep.models.linear_gan.phases import BRANCHES, OBSERVABLES, ORDER_PARAMETERS, Phase
from saddlesweep.models.linear_gan.quadratic import theory as closed_form
from saddlesweep.numerics.arrays import take
from support import REFERENCE, log_uniform, names, take_row

LOGCOSH = BUILT_IN["logcosh"]
WORKED = {"alpha": 10, "r": 1, "eta": 0.5, "lam": 5, "loss": "logcosh"}
# ψ and ψ′ of the two channels, written apart from the package.
GAINS = {
    "logcosh": [
        (lambda u: np.logaddexp(u, -u) - np.log(2), np.tanh),
        (lambda u: np.log(2) - np.logaddexp(u, -u), lambda u: -np.tanh(u)),
    ],
    "vanilla": [
        (lambda u: -np.logaddexp(0, -u), lambda u: (1 - np.tanh(u / 2)) / 2),
        (lambda u: -np.logaddexp(0, u), lambda u: -(1 + np.tanh(u / 2)) / 2),
    ],
}


def random_rows(seed, count, widen=1):
    rng = np.random.default_rng(seed)
    ranges = {"alpha": (0.2, 1e3), "r": (0.05, 5), "eta": (0.1, 3), "eta_fake": (0.1, 3)}
    ranges |= {"lam": (0.05, 50), "lam_gen": (0.03, 30), "q_max": (0.01, 10)}
    rows = {x: log_uniform(rng, a / widen, b * widen, count) for x, (a, b) in ranges.items()}
    rows["q_max"][rng.random(count) < 0.7] = np.inf
    return rows


def test_reference_values():
    with open(REFERENCE / "general_loss.csv") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 5
    for row in rows:
        point = {name: float(row[name]) for name in ("alpha", "r", "eta", "lam", "lam_gen")}
        found = linear_gan.theory(**point, loss=row["loss"]).sel(branch=row["branch"])
        assert found.branch_stable
        for name in ("q", "norm2", "overlap", "eps"):
            assert found[name].item() == pytest.approx(float(row[name]), abs=1e-8)
        assert found.branch_chi.item() == pytest.approx(float(row["chi"]), abs=1e-8)
        phase = {"signal": "learning", "noise": "noise_fit", "trivial": "no_learning"}
        assert names(found.phase) == phase[row["branch"]]


def test_a_stiff_generator_stays_at_zero_while_the_teacher_is_detected():
    found = linear_gan.theory(**WORKED, lam_gen=10).sel(branch="detected")
    assert found.branch_stable
    values = found.q.item(), (found.branch_m**2 / found.q).item(), found.value.item()
    assert values == pytest.approx((0.946, 0.884, 0.905), abs=5e-4)


def test_a_bound_on_the_discriminator():
    found = linear_gan.theory(**WORKED, q_max=0.08)
    assert (found.q.item(), found.value.item()) == pytest.approx((0.08, 0.2090), abs=5e-5)


@pytest.mark.parametrize("point", [(10, 1, 1, 1), (10, 0.5, 0.5, 5)])
def test_a_low_bulk_does_not_make_a_branch_stable(point):
    found = linear_gan.theory(
        **dict(zip(("alpha", "r", "eta", "lam"), point, strict=True)), loss="logcosh"
    )
    assert (found.branch_edge.sel(branch=["detected", "trivial"]) < found.lam).any()
    assert names(found.phase) == "unstable"
    assert not found.branch_stable.any()
    assert all(found[name].isnull() for name in OBSERVABLES)


@pytest.mark.parametrize("widen", [1, 30])
def test_a_users_half_square_gives_the_closed_form(widen):
    rows = random_rows(0, 400, widen)
    rows["lam"][:20] = 0
    found = theory.solve(rows, find_loss(Loss(lambda u: u**2 / 2)))
    expected = closed_form.solve(dict(rows))
    assert np.isfinite(expected["branch_q"]).sum(axis=1).min() > 20
    for name in (*ORDER_PARAMETERS, *OBSERVABLES, "eps_norm", "level"):
        ours, theirs = found[f"branch_{name}"], expected[f"branch_{name}"]
        np.testing.assert_allclose(ours, theirs, rtol=1e-8, atol=1e-8, err_msg=name)

    solved = found["phase"] != Phase.unstable
    for name in ("phase", "edge", "outlier", *OBSERVABLES):
        np.testing.assert_allclose(found[name][solved], expected[name][solved], 1e-8, 1e-8)
    assert {*expected["phase"][~solved]} == {Phase.unbounded, Phase.marginal}


def free_energy(x, point, loss):
    """With all eight order parameters, adaptive quadrature in h and a root finder at each node."""
    q, chi, m, b, q_hat, chi_hat, m_hat, b_hat = x
    ridge = b_hat**2 + point["lam_gen"] * (q_hat + point["level"])
    f = q * q_hat - chi * chi_hat - 2 * m * m_hat - 2 * b * b_hat
    f = (f + point["lam_gen"] * (m_hat**2 + chi_hat) / ridge) / 2
    alpha = point["alpha"]
    sides = [(alpha, point["eta"], m), (alpha * point["r"], point["eta_fake"], b)]
    for (samples, eta, overlap), (gain, slope) in zip(sides, GAINS[loss], strict=True):
        kappa, deviation = eta * chi, np.sqrt(overlap**2 + eta * q)

        def envelope(z, kappa=kappa, deviation=deviation, gain=gain, slope=slope):
            h = deviation * z
            u = optimize.brentq(lambda u: u - h - kappa * slope(u), h - 2 * kappa, h + 2 * kappa)
            return (gain(u) - (u - h) ** 2 / (2 * kappa)) * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)

        f += samples * integrate.quad(envelope, -9, 9, epsabs=1e-12, epsrel=1e-12)[0]
    return f


@pytest.mark.parametrize(
    ("loss", "branch"),
    [*(("logcosh", branch) for branch in BRANCHES), ("vanilla", "noise"), ("vanilla", "trivial")],
)
def test_branches_are_stationary_points_of_the_free_energy(loss, branch):
    rows = random_rows(1, 100)
    rows["alpha"] = np.sqrt(rows["alpha"])
    found = theory.solve(rows, BUILT_IN[loss])
    on = {x[7:]: v[BRANCHES.index(branch)] for x, v in found.items() if x.startswith("branch_")}
    chosen = np.flatnonzero(on["q"] > 0)[:2]
    assert chosen.size == 2
    for index in chosen:
        point = take_row(rows | on, index)
        x = np.array([point[name] for name in ORDER_PARAMETERS])
        lift = point["q"] * (point["level"] - point["lam"]) / 2
        assert free_energy(x, point, loss) + lift == pytest.approx(point["value"], abs=1e-9)
        for step in 1e-5 * np.diag(x)[x != 0]:
            change = free_energy(x + step, point, loss) - free_energy(x - step, point, loss)
            assert abs(change) / 2e-5 < 1e-6 * max(1, point["q"] / point["chi"])


@pytest.mark.parametrize("loss", ["logcosh", "vanilla"])
def test_a_point_depends_on_no_other_and_on_no_lattice(loss, monkeypatch):
    rows = random_rows(2, 200)
    whole = theory.solve(rows, BUILT_IN[loss])
    assert (whole["residual"] < 1e-9)[whole["phase"] != Phase.unstable].all()
    for part in (np.arange(199, 0, -7), np.array([3])):
        for name, column in theory.solve(take(rows, part), BUILT_IN[loss]).items():
            np.testing.assert_allclose(column, whole[name][..., part], 1e-12, 1e-13, err_msg=name)

    monkeypatch.setattr(search, "_SPACING", 0.3)
    finer = theory.solve(rows, BUILT_IN[loss])
    for name in ("phase", *OBSERVABLES):
        np.testing.assert_allclose(finer[name], whole[name], 1e-9, 1e-9, err_msg=name)


def test_a_concave_loss_always_has_a_solution_and_never_learns():
    found = theory.solve(random_rows(3, 300), BUILT_IN["vanilla"])
    assert {*found["phase"]} == {Phase.no_learning, Phase.noise_fit}
    assert (found["branch_stable"].sum(axis=0) == 1).all()


def test_no_gap_opens_at_a_boundary():
    """v = 0 gives way to `detected` at the outlier, and that to `signal` where test 3 fails."""
    point = {name: value for name, value in WORKED.items() if name != "lam"}
    outlier = linear_gan.theory(**point, lam=20).outlier.item()
    assert outlier == pytest.approx(linear_gan.theory(alpha=10, r=1, eta=0.5).outlier.item())

    def length(lam):
        found = linear_gan.theory(**point, lam=lam)
        return found.branch_norm2.sel(branch="signal").item()

    # norm2 rises linearly from the boundary: follow it down by secant steps from inside.
    lams = [5.0, 5.5]
    while (gap := length(lams[-1])) > 1e-7:
        lams.append(lams[-1] + 0.9 * gap * (lams[-1] - lams[-2]) / (length(lams[-2]) - gap))
    onset = lams[-1] + gap * (lams[-1] - lams[-2]) / (length(lams[-2]) - gap)

    offsets = np.array([-1e-6, -1e-8, -1e-10, -1e-13, 0, 1e-13, 1e-10, 1e-8, 1e-6])
    for boundary, below, above in [(outlier, "detected", "trivial"), (onset, "signal", "detected")]:
        near = linear_gan.theory(**point, lam=boundary + offsets)
        assert near.branch_stable.any("branch").all()
        assert near.branch_stable.sel(branch=below)[:2].all()
        assert near.branch_stable.sel(branch=above)[-2:].all()
    assert [*names(near.phase)[[1, -2]]] == ["learning", "no_learning"]


def assert_not_converged(found):
    assert names(found.phase) == "not_converged"
    assert all(found[name].isnull() for name in OBSERVABLES)
    assert not found.branch_stable.any()


def test_a_point_where_newton_gives_up_has_no_phase(monkeypatch):
    monkeypatch.setattr(curves, "_MAX_ITERATIONS", 2)
    assert_not_converged(linear_gan.theory(**WORKED))


def test_a_point_that_the_quadrature_cannot_resolve_has_no_phase():
    def hinge(u, width):
        return (u - 1 - jnp.sqrt((u - 1) ** 2 + width**2)) / 2

    loss = Loss(hinge, lambda u, width: -hinge(-u, width))
    found = linear_gan.theory(alpha=1, r=1, loss=loss, width=[1e-5, 0.1])
    assert_not_converged(found.sel(width=1e-5))
    assert found.residual.sel(width=0.1) < 1e-9


def test_a_loss_parameter_that_rescales_the_score_rescales_the_ridge():
    loss = Loss(lambda u, gain: jnp.log(jnp.cosh(gain * u)))
    for gain in (1e-3, 1, 100):
        scaled = linear_gan.theory(**WORKED | {"loss": loss, "lam": 5 * gain**2}, gain=gain)
        plain = linear_gan.theory(**WORKED)
        assert scaled.q.item() * gain**2 == pytest.approx(plain.q.item(), rel=1e-9)
        assert scaled.eps.item() == pytest.approx(plain.eps.item(), rel=1e-9)


def test_a_local_maximum_at_zero_does_not_hide_a_higher_one():
    """With φ″(0) = 0, v = 0 passes every local test. A v along the teacher gains more."""
    loss = Loss(lambda u: jnp.log1p(u**4) / 4)
    found = linear_gan.theory(alpha=30, r=1, eta=0.3, lam=[1, 100], lam_gen=1e3, loss=loss)
    assert found.branch_stable.sel(branch="trivial").values.tolist() == [False, True]
    assert found.branch_stable.sel(branch="detected", lam=1)
    assert found.value.sel(lam=1) > 0


def test_without_a_ridge_no_solution_is_worse_than_w_equal_to_zero():
    """`vanilla` is negative, so w = 0 costs at most 0, though no v may attain that."""
    grid = {"alpha": {"log": [0.1, 10], "num": 8}, "r": [0.4, 1, 2.5]}
    value = linear_gan.theory(**grid, lam=0, loss="vanilla").value
    assert value.notnull().any()
    assert not (value > 0).any()


def test_a_bound_without_a_ridge_is_the_limit_of_small_ridges():
    value = linear_gan.theory(alpha=1, r=0.4, lam=[0, 1e-6], q_max=1, loss="vanilla").value.values
    assert value[1] == pytest.approx(value[0] - 1e-6 / 2, abs=1e-9)
