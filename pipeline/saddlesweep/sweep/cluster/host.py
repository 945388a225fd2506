"""The process that holds a run's scheduler, and its local workers or batch jobs.

It reads an empty line and then a pickled `Order` from its standard input, and exits when that
closes. So it cannot outlive the run, however the run ends. It prints lines of JSON: its addresses,
and later perhaps an error.

It is started before the study is read, and may get no order. So it imports little until it has one.
"""

import json
import os
import pickle
import select
import shutil
import signal
import sys

from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.cluster import forking
from saddlesweep.sweep.cluster.hardware import collect_garbage_rarely

# Until then the run and the workers' server have the cores. A run with nothing to do needs no more.
_SECONDS_BEFORE_IMPORTS = 2


def main() -> None:
    # The run handles Ctrl-C, and then ends us. The workers inherit this.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Until there is a cluster, which then handles the signal itself.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # Workers inherit the standard output, and a user's loss may print.
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def say(**message: object) -> None:
        print(json.dumps(message), file=pipe, flush=True)

    collect_garbage_rarely()
    order = None
    try:
        forking.prepare_workers(to_draw=True)
        has_heard = select.select([sys.stdin], [], [], _SECONDS_BEFORE_IMPORTS)[0]
        if has_heard and not sys.stdin.buffer.readline():
            return
        from saddlesweep.sweep.cluster.serving import serve

        if not has_heard:
            sys.stdin.buffer.readline()
        order = pickle.load(sys.stdin.buffer)
        serve(order, say)
    except (EOFError, SystemExit):
        pass
    except (SaddlesweepError, OSError, ValueError) as error:
        say(error=str(error))
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        # Workers hold nothing but drafts, so there is no need to wait for them.
        forking.kill_workers()
        if order:
            shutil.rmtree(order.private, ignore_errors=True)


if __name__ == "__main__":
    main()
    os._exit(0)
