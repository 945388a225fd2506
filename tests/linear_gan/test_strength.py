"""The spike's strength ρ: real samples have the covariance η + ρ along the teacher."""

import numpy as np
import pytest
from scipy import optimize, stats

from saddlesweep import InputError, analysis, linear_gan, plots
from saddlesweep.explanation import explain_point
from saddlesweep.models.linear_gan.quadratic import theory
from support import assert_same, carry_out, log_uniform, names, plan_for, take_row

RHO = 2.7
POINT = {"alpha": 10, "r": 0.8, "eta": 0.7, "eta_fake": 0.6, "lam": 12, "lam_gen": 1.3, "rho": RHO}


def by_the_spectrum(alpha, r, eta, eta_fake, lam, lam_gen, q_max, rho):
    """The solution for a spike θ over a bulk η, by the formulas that hold for any spectrum."""

    def a(theta):
        return alpha + eta / (theta - eta)

    def b(theta):
        return r * alpha / (1 + eta_fake / a(theta) / (theta - eta))

    def z(theta):
        return theta * a(theta) - eta_fake * b(theta)

    lowest = optimize.minimize_scalar(lambda x: z(eta + np.exp(x)), (-3, 0), tol=1e-12)
    edge, theta = lowest.fun, eta + rho
    level, top = max(lam, edge), z(theta) if np.log(rho) > lowest.x else edge
    if edge > lam and np.isinf(q_max):
        return {"phase": "unbounded", "edge": edge}
    if top <= level or lam_gen / b(theta) >= q_max:
        value = q_max * (top - lam) / 2 if top > lam else 0
        return {"phase": "no_learning", "edge": edge, "eps": rho, "norm2": 0, "value": value}
    norm2 = (top - level) / b(theta)
    step = 1e-20j
    cos2 = b(theta) / a(theta) * ((z(theta + step) - level) / b(theta + step) / step).real
    return {
        "phase": "learning" if level == lam else "marginal",
        "edge": edge,
        "outlier": top,
        "norm2": norm2,
        "overlap": np.sqrt(norm2 * cos2),
        "eps": rho + norm2 - 2 * np.sqrt(rho * norm2 * cos2),
        "q": lam_gen / b(theta) if level == lam else q_max,
        "value": lam_gen * norm2 / 2 + (q_max * (level - lam) / 2 if level > lam else 0),
    }


def random_rows(count):
    rng = np.random.default_rng(0)
    ranges = {"alpha": (1, 300), "r": (0.2, 3), "eta": (0.1, 3), "eta_fake": (0.1, 3)}
    ranges |= {"lam": (0.3, 100), "lam_gen": (0.1, 10), "q_max": (0.01, 10), "rho": (0.05, 20)}
    rows = {name: log_uniform(rng, *ends, count) for name, ends in ranges.items()}
    rows["q_max"][::2] = np.inf
    return rows


def test_the_closed_form_is_that_of_a_spike_over_any_bulk():
    rows, phases = random_rows(200), set()
    found = theory.solve(dict(rows))
    for index in range(200):
        expected = by_the_spectrum(**take_row(rows, index))
        phases.add(phase := expected.pop("phase"))
        assert found["phase"][index] == theory.Phase[phase]
        for name, value in expected.items():
            assert found[name][index] == pytest.approx(value, rel=1e-7), name
        if phase == "marginal":
            assert found["q"][index] == rows["q_max"][index]
    assert len(phases) == 4


def test_every_branch_is_stationary_in_the_units_of_the_game():
    rows = random_rows(200)
    found, root = theory.solve(dict(rows)), np.sqrt(rows["rho"])
    order = {name.removeprefix("branch_"): x for name, x in found.items() if "branch_" in name}
    q, chi, m, m_hat = (order[name] for name in ("q", "chi", "m", "m_hat"))
    real = rows["alpha"] / (1 - rows["eta"] * chi)
    fake = rows["alpha"] * rows["r"] / (1 + rows["eta_fake"] * chi)
    noise = real**2 * rows["eta"] * (rows["rho"] * m**2 + rows["eta"] * q) / rows["alpha"]
    noise += (fake**2 * rows["eta_fake"] * (order["b"] ** 2 + rows["eta_fake"] * q)) / (
        rows["alpha"] * rows["r"]
    )
    for left, right in [
        (order["q_hat"], fake * rows["eta_fake"] - real * rows["eta"]),
        (1 / chi, order["b_hat"] ** 2 / rows["lam_gen"] + order["q_hat"] + order["level"]),
        (order["chi_hat"], noise),
        (q, chi**2 * (m_hat**2 + order["chi_hat"])),
        (m_hat, real * rows["rho"] * m),
        (m, chi * m_hat),
        (order["b_hat"], -fake * order["b"]),
        (order["eps_norm"], (np.sqrt(order["norm2"]) - root) ** 2),
    ]:
        np.testing.assert_allclose(left, right, rtol=1e-8)
    exists = ~np.isnan(q[0])
    assert exists.any()
    assert (order["level"][0] == rows["lam"])[exists].all()


def test_logcosh_solves_the_equations_of_a_spike_over_any_bulk():
    p = POINT | {"lam": 7}
    found = linear_gan.theory(**p, loss="logcosh").sel(branch="signal")
    assert names(found.phase) == "learning"
    q, norm2, resolvent = found.q.item(), found.norm2.item(), found.branch_chi.item()
    cos2, theta = found.overlap.item() ** 2 / norm2, p["eta"] + RHO
    h, weights = np.polynomial.hermite_e.hermegauss(120)

    def averages(sign, variance, kappa):
        field = np.sqrt(variance) * h
        u = optimize.newton(lambda u: u - sign * kappa * np.tanh(u) - field, field, tol=1e-12)
        bend = sign / np.cosh(u) ** 2
        return np.array([bend / (1 - kappa * bend), np.tanh(u) ** 2]) @ weights / weights.sum()

    alpha, fakes = p["alpha"], p["alpha"] * p["r"]
    gamma, g = averages(1, q * (theta * cos2 + p["eta"] * (1 - cos2)), p["eta"] * resolvent)
    gamma_fake, g_fake = averages(-1, q * (norm2 + p["eta_fake"]), p["eta_fake"] * resolvent)
    ridge = p["lam"] + p["lam_gen"] * norm2 / q - fakes * p["eta_fake"] * gamma_fake
    omega = (alpha * g * p["eta"] + fakes * p["eta_fake"] * g_fake) * resolvent**2 / q
    ones = [
        resolvent * (ridge - alpha * gamma * p["eta"]),
        cos2 + omega,
        -fakes * gamma_fake * q / p["lam_gen"],
        alpha * gamma * theta / ridge,
    ]
    np.testing.assert_allclose(ones, 1, rtol=1e-8)


def shortest_generator(rng, d, p):
    """eps and norm2 of a game on raw samples, from a general solver and no secular equation."""
    n, n_fake = p["alpha"] * d, round(p["alpha"] * p["r"] * d)
    real, latent = np.sqrt(p["eta"]) * rng.normal(size=(n, d)), rng.normal(size=n_fake)
    real[:, 0] += np.sqrt(p["rho"]) * rng.normal(size=n)
    noise = np.sqrt(p["eta_fake"]) * rng.normal(size=(n_fake, d))

    def room(u):
        fakes = noise + np.outer(latent, u)
        return p["lam"] - np.linalg.eigvalsh(real.T @ real - fakes.T @ fakes)[-1] / d

    bound, teacher = {"type": "ineq", "fun": room}, np.eye(d)[0]
    ends = [optimize.minimize(lambda u: u @ u, s * teacher, constraints=bound) for s in (-2, 2)]
    u = min((end for end in ends if end.success), key=lambda end: end.fun).x
    return np.sum((u - np.copysign(np.sqrt(p["rho"]), u[0]) * teacher) ** 2), u @ u


def test_exact_has_the_law_of_games_on_raw_samples():
    rng, d, point = np.random.default_rng(0), 4, POINT | {"alpha": 20, "lam": 25}
    by_hand = np.array([shortest_generator(rng, d, point) for _ in range(80)])
    found = linear_gan.exact(**point, d=d, trials=1000).squeeze()
    assert stats.ks_2samp(by_hand, np.transpose([found.eps, found.norm2])).pvalue.min() > 1e-3


def test_exact_meets_the_theory_in_every_phase_and_on_the_branches():
    grid = POINT | {"rho": [0.05, RHO], "lam": [1, 12, 100], "q_max": 5}
    found = linear_gan.exact(**grid, d=10**10, trials=1, tol=1e-2, stationary=True).squeeze()
    assert {*names(found.theory_phase).ravel()} == {"learning", "marginal", "no_learning"}
    for name in ("eps", "norm2", "value"):
        np.testing.assert_allclose(found[name], found[f"theory_{name}"], rtol=1e-2, atol=1e-3)
    expected = linear_gan.theory(**grid).sel(branch=found.branch)
    for name in ("branch_eps", "branch_eps_norm"):
        np.testing.assert_allclose(found[name], expected[name], rtol=2e-2, atol=1e-3)


SLOW = pytest.mark.slow


@pytest.mark.parametrize(
    "options",
    [
        {"sampler": "lazy", "d": 10**6},
        pytest.param({"sampler": "spectrum", "step_w": 0.2, "step_v": 0.01}, marks=SLOW),
        pytest.param({"loss": "logcosh", "sampler": "lazy"}, marks=SLOW),
        pytest.param({"loss": "logcosh", "weights": 30}, marks=SLOW),
        pytest.param({"optimizer": "adam", "batch_size": 50, "max_steps": 40}, marks=SLOW),
    ],
    ids=str,
)
def test_training_takes_the_path_of_the_same_game_in_other_units(options):
    """Samples and w divided by √ρ, and v multiplied by it, give a spike of strength 1."""
    options = {"d": 30, "trials": 1, "trajectories": True} | options
    powers = {"eta": 1, "eta_fake": 1, "lam": 1, "rho": 1, "lam_gen": -1, "step_w": 1, "step_v": -1}
    scaled = {n: x / RHO ** powers[n] if n in powers else x for n, x in (POINT | options).items()}
    found, unit = linear_gan.train(**POINT, **options), linear_gan.train(**scaled)
    assert found.status.item() == unit.status.item()
    assert names(found.status) == ("not_converged" if "optimizer" in options else "solved")
    powers = {"eps": 1, "norm2": 1, "overlap": 0.5, "q": -1, "value": 0, "w": 0.5, "v": -0.5}
    for name, power in powers.items():
        for stored in {name, f"trajectory_{name}", f"exact_{name}", f"{name}_time_average"}:
            if stored in found:
                np.testing.assert_allclose(found[stored], RHO**power * unit[stored], rtol=1e-6)
    if "w" in found:
        errors = [((found.w - sign * RHO**0.5 * found.w_star) ** 2).mean() for sign in (-1, 1)]
        assert min(errors).item() == pytest.approx(found.eps.item())


def test_pca_and_the_best_ratio_follow_the_strength():
    rng, d, alpha, rhos = np.random.default_rng(0), 300, 20, [0.4, RHO]
    found = linear_gan.theory(alpha=alpha, r={"linear": [0.1, 6], "num": 600}, eta=0.5, rho=rhos)
    best = analysis.best_ratio(found).sel(reading="game")
    np.testing.assert_allclose(best.r_best, found.eps.idxmin("r"), atol=0.01)
    for rho in rhos:
        samples = rng.normal(size=(alpha * d, d)) * np.sqrt(0.5 + rho * np.eye(d)[0])
        cos = abs(np.linalg.eigh(samples.T @ samples)[1][0, -1])
        assert best.pca_error.sel(rho=rho) == pytest.approx(rho * (2 - 2 * cos), rel=0.25)
    # An error above 1 may still beat w = 0, and one below 1 may be that of w = 0.
    found = linear_gan.theory(alpha=alpha, r=[2, 3], rho=[0.01, 100])
    error = analysis.best_ratio(found).error.sel(reading="game")
    assert error[0].isnull()
    assert 1 < error[1] < 100


def test_a_dataset_that_has_lost_its_strength_is_refused():
    found = linear_gan.theory(alpha=[10, 100], r=[0.5, 2], rho=[2, 3]).sel(rho=2, drop=True)
    for analyse in (analysis.pca_error, analysis.best_ratio, analysis.phase_boundaries):
        with pytest.raises(InputError, match="needs rho"):
            analyse(found)
    with pytest.raises(InputError, match="rho may not follow r"):
        analysis.best_ratio(linear_gan.theory(alpha=10, r=[0.5, 2], rho="2 * r"))


def test_only_the_papers_strength_gives_the_papers_curve():
    with pytest.raises(InputError, match="paper's setting"):
        plots.paper_curve(linear_gan.theory(alpha=[10, 100], r=[0.5, 2], rho=2))
    assert "eps = 0.01 " in explain_point(linear_gan, {"alpha": 10, "r": 3, "rho": 0.01})


def test_tiles_of_one_strength_never_serve_another(tmp_path):
    study = "sweeps: {{s: {{model: linear_gan, grid: {}, exact: {{d: 20, trials: 2}}}}}}"
    for rho, tiles in [(1, 2), (2, 2), ([1, 2], 2), (1, 0)]:
        grid = {"alpha": 10, "r": 1.5, "rho": rho}
        plan = carry_out(plan_for(tmp_path, study.format(grid)))
        assert len(plan.tiles) == tiles
        assert_same(tmp_path / "results/s/exact.zarr", linear_gan.exact(**grid, d=20, trials=2))
