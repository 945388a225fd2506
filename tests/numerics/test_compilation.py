import os
import sys
from concurrent.futures import ThreadPoolExecutor

import jax

from saddlesweep.numerics import compilation
from saddlesweep.numerics.devices import computing_on, find_device
from support import command

SCRIPT = """
import jax, numpy as np
from saddlesweep.numerics.devices import computing_on, find_device
jax.monitoring.register_event_listener(lambda event, **_: print(event))
with computing_on(find_device("cpu")):
    print(jax.jit(lambda x: 2 * x)(np.ones(3)).sum())
"""


def test_a_second_process_compiles_nothing(tmp_path):
    home = {"XDG_CACHE_HOME": str(tmp_path), "HOME": str(tmp_path)}
    first, second = (command(tmp_path, sys.executable, "-c", SCRIPT, env=home) for _ in range(2))
    assert "cache_misses" in first
    assert "cache_misses" not in second
    assert "cache_hits" in second
    assert first.split()[-1] == second.split()[-1] == "6.0"


def test_threads_share_the_cache_and_leave_jax_as_it_was():
    def folder():
        with computing_on(find_device("cpu")):
            return jax.config.jax_compilation_cache_dir

    before = jax.config.jax_compilation_cache_dir
    with ThreadPoolExecutor(1) as other, computing_on(find_device("cpu")):
        assert other.submit(folder).result(timeout=30) == jax.config.jax_compilation_cache_dir
        assert jax.config.jax_compilation_cache_dir
    assert jax.config.jax_compilation_cache_dir == before


def test_the_programs_that_were_used_longest_ago_make_room(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(compilation, "_MOST_BYTES", 25)
    folder = tmp_path / "saddlesweep/compiled/another_processor"
    folder.mkdir(parents=True)
    for name, read, written in [("old", 2, 2), ("reread", 9, 1), ("new", 5, 5)]:
        (folder / f"{name}-cache").write_text("ten bytes.")
        os.utime(folder / f"{name}-cache", (read, written))
    with compilation.kept_on_disk():
        assert {path.name for path in folder.iterdir()} == {"reread-cache", "new-cache"}
