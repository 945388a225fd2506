"""Dask's dashboard: loaded when it is first visited, with bars that keep their finished tasks."""

import asyncio
import importlib
from collections import Counter
from typing import Any

from distributed import Scheduler, SchedulerPlugin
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
    """Counts a client's finished tasks in their bars, for as long as that client is there.

    A bar counts only the tasks that the scheduler remembers. It remembers a finished one only while
    a worker holds the result, and would compute it again when that worker's batch job ends.
    """

    def __init__(self, client: str, token: str) -> None:
        """The keys of the client's tasks hold `token`."""
        self.name = f"saddlesweep-bars-{token}"
        self._client, self._token = client, token
        self._finished: set[Any] = set()
        self._counted: Counter[Any] = Counter()

    async def start(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    def transition(self, key: Any, start: str, finish: str, *_: Any, **__: Any) -> None:
        if finish == "memory" and self._token in str(key):
            self._finished.add(key)
        elif finish == "forgotten" and key in self._finished:
            self._finished.remove(key)
            bar = self._scheduler.tasks[key].prefix
            bar.states["released"] += 1
            self._counted[bar] += 1

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._client:
            for bar, count in self._counted.items():
                bar.states["released"] -= count
            scheduler.remove_plugin(self.name)
