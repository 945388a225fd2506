import numpy as np
import pytest


@pytest.fixture
def ends(monkeypatch):
    """The data and the last iterate of each run with one point a draw."""
    from saddlesweep.models.linear_gan.training import second_order

    seen, judge = [], second_order.judge

    def recording(game, lanes, end, *rest):
        d, (n, n_fake) = end["u"].shape[-1], map(int, lanes.counts)
        data = {name: np.asarray(array) for name, array in lanes.data.items()}
        real, noise = (data[name].reshape(-1, d) for name in ("real", "noise"))
        data = real[:n], noise[:n_fake], data["latent"].ravel()[:n_fake]
        seen.append((data, end["u"][0, 0], end["p"][0, 0]))
        return judge(game, lanes, end, *rest)

    monkeypatch.setattr(second_order, "judge", recording)
    return seen
