"""What the scheduler sees of a run, and what becomes of tiles whose workers die."""

import os
import shutil
import sys
import tempfile
import threading
import urllib.request
from collections import Counter
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
import xarray as xr
from distributed import Client, LocalCluster, Worker

from live import until
from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.cluster import connection
from saddlesweep.sweep.cluster.connection import Order, connect
from saddlesweep.sweep.cluster.launch import HOST, Host
from saddlesweep.sweep.cluster.site import parse_site
from saddlesweep.sweep.execution import dispatch, routes
from saddlesweep.sweep.execution.dispatch import Dispatcher
from saddlesweep.sweep.execution.progress import Progress
from saddlesweep.sweep.execution.tasks import run_task, shelve
from saddlesweep.sweep.storage.failed import failures
from saddlesweep.sweep.storage.tiles import Tile
from support import names, plan_for

# In a worker, a trial notes its start, waits for the file `gate`, and is fatal at x = 13.
MODEL = """
import os, time
from saddlesweep import Model, Simulation

def trial(p, d, rng):
    if folder := os.getenv("GATED"):
        log = os.open(folder + "/starts", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(log, b"%d " % p.x)
        os.close(log)
        while not os.access(folder + "/gate", os.F_OK):
            time.sleep(0.01)
        if p.x == 13:
            os._exit(1)
    return {"y": 2 * p.x}

simulate = Simulation(trial, variables={"y": "y"}, cost=1)
model = Model(parameters={"x": (0, 99)}, simulate=simulate)
"""


def gated_plan(folder, tile_seconds=1, **sweeps):
    (folder / "gated.py").write_text(MODEL)
    sweep = "  {}: {{model: 'gated.py:model', grid: {{x: {}}}, simulate: {{d: 1, trials: 1}}}}\n"
    text = "".join(sweep.format(name, list(values)) for name, values in sweeps.items())
    top = f"tile_seconds: {tile_seconds}\ncluster: {{dashboard_port: 0}}"
    return plan_for(folder, f"{top}\nsweeps:\n{text}")


def starts(folder):
    return Counter(map(int, (folder / "starts").read_text().split()))


def bars(client):
    """The numbers behind the dashboard's bars: done, and all."""

    def read(dask_scheduler):
        found = {}
        for name, prefix in dask_scheduler.task_prefixes.items():
            states = prefix.states
            if total := sum(states.values()) - states["forgotten"]:
                found[name] = states["released"] + states["memory"] + states["erred"], total
        return found

    return client.run_on_scheduler(read)


def count_tasks(client):
    """That the scheduler holds, other than the failed ones that stay in their bar."""

    def count(dask_scheduler):
        return sum(task.state != "erred" for task in dask_scheduler.tasks.values())

    return client.run_on_scheduler(count)


def in_this_process(n_workers):
    addresses = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    options = {"threads_per_worker": 1, "processes": False, "protocol": "tcp"}
    return LocalCluster(n_workers=n_workers, host="127.0.0.1", **options, **addresses)


@contextmanager
def dispatching(client, plan, workers=None):
    tiles = list(plan.tiles.values())
    with plan.run.claimed():
        dispatcher = Dispatcher(plan.run.path, Progress(tiles, print))
        dispatcher.start(client, tiles, workers or {"cpu": 640})
        try:
            yield dispatcher
        finally:
            dispatcher.stop("the test has ended")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two workers, whose host began before the environment was as it is."""
    folder = tmp_path_factory.mktemp("cluster")
    process = psutil.Process(HOST.start().pid)
    order = Order(parse_site({"dashboard_port": 0}), "test", folder / "private", cpus=2, gpus=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GATED", str(folder))
        with connect(order, print) as (client, dashboard):
            patch.undo()
            client.wait_for_workers(2)
            yield client, dashboard.split()[2], folder, process


@pytest.fixture
def client(cluster):
    cluster[0].wait_for_workers(2)
    return cluster[0]


@pytest.fixture
def shared(cluster):
    for name in ("gate", "starts"):
        (cluster[2] / name).unlink(missing_ok=True)
    yield cluster[2]
    # Or a test that fails would leave the workers waiting.
    (cluster[2] / "gate").touch()


def test_the_scheduler_sees_the_whole_run_and_its_bars_stay(client, shared, tmp_path):
    plan = gated_plan(tmp_path, first=range(20, 45), second=range(50, 56))
    threads = threading.active_count()
    with dispatching(client, plan) as dispatcher:
        until(lambda: bars(client) == {"first.simulate": (0, 25), "second.simulate": (0, 6)}, 30)
        until(lambda: (shared / "starts").exists() and len(starts(shared)) == 2)
        assert count_tasks(client) == 31
        assert {*starts(shared)} == {20, 21}
        assert threading.active_count() <= threads + 2

        (shared / "gate").touch()
        dispatcher.wait_for(plan.tiles.values())
        until(lambda: count_tasks(client) == 0)
        # As when a batch job ends: a finished tile must not be computed again.
        client.restart_workers(list(client.nthreads())[:1])
        assert dispatcher.map("first.figures", abs, [-1, -2, 3]) == [1, 2, 3]
        full = {"first.simulate": (25, 25), "second.simulate": (6, 6), "first.figures": (3, 3)}
        until(lambda: count_tasks(client) == 0)
        assert bars(client) == full
    assert starts(shared) == Counter([*range(20, 45), *range(50, 56)])


def test_a_deadly_point_is_found_and_costs_no_other_tile(client, shared, tmp_path):
    plan = gated_plan(tmp_path, tile_seconds=2, deadly=range(10, 20))
    (shared / "gate").touch()
    with dispatching(client, plan) as dispatcher:
        dispatcher.wait_for(plan.tiles.values())
        (line,) = failures(plan.run.path)
        plan.stores["sweep0-simulate"].collect()
    assert "x=13" in line
    assert "worker died" in line
    store = xr.open_zarr(tmp_path / "results/deadly/simulate.zarr")
    assert store.x[names(store.status).ravel() != "solved"].values.tolist() == [13]
    # Its tile has three lives, and then each of that tile's points has three of its own.
    assert starts(shared) == Counter(range(10, 20)) + Counter({12: 3, 13: 5})


def test_a_huge_run_is_handed_over_as_room_is_made(client, shared, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "_MOST_WAITING", 8)
    plan = gated_plan(tmp_path, huge=range(20, 50))
    with dispatching(client, plan) as dispatcher:
        until(lambda: count_tasks(client) == 8, 30)
        assert bars(client)["huge.simulate"] == (0, 30)
        (shared / "gate").touch()
        dispatcher.wait_for(plan.tiles.values())
    assert starts(shared) == Counter(range(20, 50))


def test_workers_are_forked_safely_and_the_scheduler_stays_light(cluster, client):
    _, url, _, host = cluster
    if sys.platform == "linux":
        (server,) = (p for p in host.children() if "forkserver" in " ".join(p.cmdline()))
        assert len(server.children()) == 2
        assert server.num_threads() == 1
        assert not any("jaxlib" in part.path for part in server.memory_maps())
    draws = client.run(lambda: np.random.random())
    assert len({*draws.values()}) == 2

    def loaded():
        return {"bokeh", "jax", "xarray"} & {*sys.modules}

    assert client.run_on_scheduler(loaded) == set()
    with urllib.request.urlopen(url) as page:
        assert b"Task Stream" in page.read()
    assert client.run_on_scheduler(loaded) == {"bokeh"}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_a_bar_that_fills_and_stays(cluster, client, shared, tmp_path):
    from playwright.sync_api import sync_playwright

    shows = """text => window.Bokeh && [...Bokeh.documents[0]?.all_models ?? []].some(
        ({data}) => data?.done && data.done[data.name.indexOf("watched.simulate")] === text)"""
    plan = gated_plan(tmp_path, watched=range(20, 51))
    with dispatching(client, plan) as dispatcher, sync_playwright() as playwright:
        only_here = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=only_here
        )
        page = browser.new_page()
        page.goto(cluster[1], timeout=120_000)
        page.wait_for_function(shows, arg="0 / 31", polling=200, timeout=120_000)
        (shared / "gate").touch()
        dispatcher.wait_for(plan.tiles.values())
        until(lambda: count_tasks(client) == 0)
        page.wait_for_function(shows, arg="31 / 31", polling=200, timeout=120_000)
        browser.close()


@pytest.mark.slow
def test_a_long_run_leaves_dasks_report(tmp_path, monkeypatch):
    monkeypatch.setattr(routes, "REPORTED_SECONDS", 0)
    monkeypatch.setattr(connection, "HOST", Host())
    plan = gated_plan(tmp_path, night=range(3))
    with plan.run.claimed():
        dispatcher = Dispatcher(plan.run.path, Progress(plan.tiles.values(), print))
        with routes.through_dask(plan, 1, dispatcher, print):
            dispatcher.wait_for(plan.tiles.values())
    (page,) = tmp_path.glob("results/logs/dask-*.html")
    assert "night.simulate" in page.read_text()


@pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="no early start"
)
def test_a_host_that_gets_no_order_leaves_nothing_behind(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        before, host = {*psutil.Process().children(recursive=True)}, Host()

        def started():
            return {*psutil.Process().children(recursive=True)} - before

        host.start_early()
        # The host, the workers' server, and the process that frees their semaphores.
        family = until(lambda: len(started()) == 3 and started())
        assert os.listdir(folder)
        host.close()
        assert not os.listdir(folder)
    until(lambda: not any(p.is_running() and p.status() != "zombie" for p in family), 10)


def test_a_users_scheduler_is_left_as_it_was(tmp_path):
    plan = gated_plan(tmp_path, theirs=range(5))
    with in_this_process(n_workers=1) as theirs:
        plugins = {*theirs.scheduler.plugins}
        with Client(theirs, set_as_default=False) as client, dispatching(client, plan) as ours:
            ours.wait_for(plan.tiles.values())
            until(lambda: bars(client) == {"theirs.simulate": (5, 5)}, 10)
        until(lambda: {*theirs.scheduler.plugins} == plugins, 10)
        assert not any(theirs.scheduler.task_prefixes["theirs.simulate"].states.values())


def test_each_pool_gets_its_own_tiles_and_few_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(Tile, "wants_gpu", property(lambda tile: tile.label == "card.simulate"))
    plan = gated_plan(tmp_path, card=range(7), core=range(9))
    with in_this_process(n_workers=0) as theirs, Client(theirs, set_as_default=False) as client:
        client.get_task_stream()
        with dispatching(client, plan, {"cpu": 2, "gpu": 1}) as dispatcher:
            until(lambda: count_tasks(client) == 4 + 2, 10)
            assert bars(client) == {"card.simulate": (0, 7), "core.simulate": (0, 9)}
            for pool in ("cpu", "gpu"):
                options = theirs.new_spec["options"] | {"resources": {pool: 1}}
                theirs.worker_spec[pool] = {"cls": Worker, "options": options}
            theirs.scale(2)
            dispatcher.wait_for(plan.tiles.values())
        names = {address: worker.name for address, worker in theirs.scheduler.workers.items()}
        ran = Counter((task["key"][:4], names[task["worker"]]) for task in client.get_task_stream())
    assert ran == {("card", "gpu"): 7, ("core", "cpu"): 9}


def test_a_request_is_shelved_once_for_all_its_tiles(client, shared, tmp_path):
    weights = "import numpy\nWEIGHTS = numpy.arange(100_000.0)\n"
    (tmp_path / "heavy.py").write_text(
        f"{weights}from saddlesweep import Model, Theory\n"
        "theory = Theory(lambda p: {'y': p.x * WEIGHTS[3]}, variables={'y': 'y'}, cost=1)\n"
        "model = Model(parameters={'x': (0, 99)}, theory=theory)\n"
    )
    grid = "{x: {linear: [1, 40], num: 40}}"
    plan = plan_for(tmp_path, f"sweeps: {{heavy: {{model: 'heavy.py:model', grid: {grid}}}}}")
    assert len(plan.tiles) == 20
    with dispatching(client, plan) as dispatcher:
        dispatcher.wait_for(plan.tiles.values())
        assert 8e5 < sum(path.stat().st_size for path in plan.run.path.glob("*.tasks")) < 9e5
        plan.stores["sweep0-theory"].collect()
    store = xr.open_zarr(tmp_path / "results/heavy/theory.zarr")
    assert store.y.values.tolist() == list(range(3, 123, 3))


def test_a_task_refuses_a_file_that_has_changed_or_gone(tmp_path):
    function, argument = shelve(tmp_path, [abs, -5])
    assert run_task(function, argument, lives=1, topic=None) == 5
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-2])
    with pytest.raises(SaddlesweepError, match="has changed"):
        argument.load()
    path.unlink()
    with pytest.raises(SaddlesweepError, match="shared disk"):
        argument.load()


def test_the_terminal_follows_a_long_analysis():
    lines, now = [], [0]
    progress = Progress([], lines.append, clock=lambda: now[0])
    with progress.stage("phases.analysis"):
        progress.tick()
        progress.expect_parts("phases.analysis", 8)
        for now[0] in (4, 5, 8):
            progress.part_finished("phases.analysis")
            progress.tick()
    now[0] = 20
    progress.tick()
    assert lines == [
        "phases.analysis for 0:00:04, 1/8 parts done",
        "phases.analysis for 0:00:08, 3/8 parts done",
    ]


def test_a_large_pool_gets_tiles_enough_for_every_worker(tmp_path):
    (tmp_path / "gated.py").write_text(MODEL)
    sweeps = "sweeps: {s: {model: 'gated.py:model', grid: {x: 1}, simulate: {d: 1, trials: 60000}}}"
    counts = [
        len(plan_for(tmp_path, f"cluster: {{kind: slurm, {pool}}}\n{sweeps}").tiles)
        for pool in ("cores: 4, max_jobs: 2", "cores: 50, max_jobs: 4")
    ]
    assert counts == [400, 2000]
