"""A request made ready for the workflow. Its trial calls are made once, and kept by its tiles."""

import json
from dataclasses import asdict, fields, replace
from pathlib import Path

from saddlesweep import atomic
from saddlesweep.compute.data_files import refusing_undeclared_data
from saddlesweep.compute.identity import Identity
from saddlesweep.compute.measurement import Measurement
from saddlesweep.compute.request import Request
from saddlesweep.compute.trying import needs_trying, try_out
from saddlesweep.datasets.stores import read_json
from saddlesweep.sweep.storage.keys import measurement_folder

_FILE = "measured.json"


class Preparer:
    """For one sweep. Its theory stands beside each simulation too, and is tried only once."""

    def __init__(self, sweep: Path) -> None:
        self._sweep = sweep
        self._theories: dict[int, Request] = {}

    def __call__(self, request: Request) -> Request:
        if request.method.size:
            return self._prepared(request)
        if id(request.model) not in self._theories:
            self._theories[id(request.model)] = self._prepared(request)
        known = self._theories[id(request.model)]
        return replace(known, axes=request.axes, followers=request.followers)

    def _prepared(self, request: Request) -> Request:
        # From here on the user's code runs as a worker gets it, which shows that it can travel.
        request = replace(request, identity=Identity.of(request)).as_shipped()
        if not needs_trying(request):
            return request.measured(Measurement({}, []))
        kept = read_json(measurement_folder(request, self._sweep) / _FILE)
        if kept.keys() == {field.name for field in fields(Measurement)}:
            return request.measured(Measurement(**kept))
        with refusing_undeclared_data(request):
            return request.measured(try_out(request, thorough=True))


def keep_measurement(request: Request, sweep: Path) -> None:
    """Timings set the size of the tiles, so a later plan needs the same ones to find them."""
    path, found = measurement_folder(request, sweep) / _FILE, request.measurement
    # Another grid may have a solved trial, and with it further results.
    if found and found.timings and found.solved and not read_json(path):
        with atomic.replacing(path) as draft:
            draft.write_text(json.dumps(asdict(found)))
