"""Dask's dashboard: loaded when it is first visited, with bars that count the whole run."""

import asyncio
import importlib
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from dask.utils import key_split
from distributed import Scheduler, SchedulerPlugin
from distributed.scheduler import TaskPrefix
from tornado.web import Application, RequestHandler


def serve_on_first_visit(scheduler: Scheduler) -> None:
    """Bokeh takes half a second to load, and most runs are over before anyone looks."""
    applications = scheduler.http_application.applications

    class FirstVisit(RequestHandler):
        async def get(self) -> None:
            # In a thread, or the workers would wait for their tiles meanwhile.
            pages = await asyncio.to_thread(
                importlib.import_module, "distributed.dashboard.scheduler"
            )
            if stand_in in applications:
                applications.remove(stand_in)
                pages.connect(scheduler.http_application, scheduler.http_server, scheduler)
            self.redirect("/" + self.request.path.lstrip("/\\"))

    stand_in = Application([(".*", FirstVisit)])
    scheduler.http_application.add_application(stand_in)


class LastingBars(SchedulerPlugin):
    """Keeps the whole of a client's run in the bars, for as long as that client is there.

    A bar counts only the tasks that the scheduler remembers. It remembers a finished one only while
    a worker holds the result, and would compute it again when that worker's batch job ends.
    """

    def __init__(self, client: str, token: str, planned: Mapping[str, int]) -> None:
        """The keys of the client's tasks hold `token`. `planned` counts those to come, by name."""
        self.name = f"saddlesweep-bars-{token}"
        self._client, self._token, self._planned = client, token, planned
        self._finished: set[Any] = set()
        self._added: Counter[tuple[str, Any]] = Counter()  # by bar and state

    async def start(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        for name, count in self._planned.items():
            self._add(key_split(name), "waiting", count)

    def update_graph(self, scheduler: Scheduler, *, keys: Iterable[Any], **_: Any) -> None:
        for key in keys:
            if self._token in str(key) and self._added[key_split(key), "waiting"]:
                self._add(key_split(key), "waiting", -1)

    def transition(self, key: Any, start: str, finish: str, *_: Any, **__: Any) -> None:
        if finish == "memory" and self._token in str(key):
            self._finished.add(key)
        elif finish == "forgotten" and key in self._finished:
            self._finished.remove(key)
            self._add(key_split(key), "released", 1)

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._client:
            for (bar, state), count in self._added.items():
                self._add(bar, state, -count)
            scheduler.remove_plugin(self.name)

    def _add(self, bar: str, state: Any, count: int) -> None:
        bars = self._scheduler.task_prefixes
        if bar not in bars:
            bars[bar] = TaskPrefix(bar)
        bars[bar].states[state] += count
        self._added[bar, state] += count
