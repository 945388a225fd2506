"""What the workers' fork server does as it starts. Importing this anywhere else does nothing."""

import gc
import importlib
import os
from contextlib import suppress

MODULES = "SADDLESWEEP_PRELOAD"

if names := os.environ.pop(MODULES, "").split():
    # Collecting garbage would take a quarter of the time, and later unshare the workers' memory.
    gc.disable()
    for name in names:
        # The worker that needs it meets the same error, and can report it.
        with suppress(Exception):
            importlib.import_module(name)
    gc.freeze()
    gc.enable()
