"""What the workflow assumes of GPUs, with stand-ins for them."""

from types import SimpleNamespace

import pytest

from saddlesweep import InputError, linear_gan
from saddlesweep.numerics.devices import find_device
from saddlesweep.numerics.environment import GPU_WORKER
from saddlesweep.sweep.cluster import site
from saddlesweep.sweep.cluster.hardware import count_gpus
from saddlesweep.sweep.options import plan_as_asked
from support import plan_for

STUDY = """
sweeps:
  gan:
    model: linear_gan
    loss: logcosh
    grid: {alpha: 10, r: 1}
    train: {d: 1500, trials: 64, sampler: dense, device: %s}
"""


def minutes_of_jobs(folder, monkeypatch, gpus, device="auto", queued=True):
    monkeypatch.setattr(site, "count_gpus", lambda: gpus)
    workflow = SimpleNamespace(
        non_local_exec=queued,
        dag_settings=SimpleNamespace(forceall=False),
        dag=SimpleNamespace(forcefiles=(), forcerules=(), targetfiles=(), targetrules=["all"]),
    )
    plan = plan_as_asked(plan_for(folder, STUDY % device), workflow)
    jobs = {job: tiles for job, tiles in plan.jobs.items() if "train" in job}
    return {job: sum(tile.seconds for tile in tiles) / 60 for job, tiles in jobs.items()}


def test_a_gpu_on_the_login_node_does_not_change_an_executors_jobs(tmp_path, monkeypatch):
    without = minutes_of_jobs(tmp_path, monkeypatch, gpus=0)
    assert minutes_of_jobs(tmp_path, monkeypatch, gpus=1) == without
    # Where the work does go to a GPU, it is still sized for one.
    for on_gpu in [{"device": "gpu"}, {"queued": False}]:
        minutes = minutes_of_jobs(tmp_path, monkeypatch, gpus=1, **on_gpu)
        assert max(minutes.values()) < max(without.values()) or len(minutes) < len(without)


@pytest.mark.skipif(count_gpus(), reason="there is a GPU here")
def test_a_gpu_worker_does_not_fall_back_to_the_cpu(monkeypatch):
    assert find_device("auto").platform == "cpu"
    monkeypatch.setenv(GPU_WORKER, "1")
    with pytest.raises(InputError, match=r"a GPU worker on .* finds no GPU"):
        linear_gan.train(alpha=10, r=1, d=8, trials=1, optimizer="adam", max_steps=5)
    assert find_device("cpu").platform == "cpu"
