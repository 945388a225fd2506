"""Run the `bench_*` modules whose names hold one of the arguments, or all of them."""

import argparse
import importlib
import os
import pkgutil
import secrets

from saddlesweep.sweep.cluster.hardware import ONE_CORE

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("only", nargs="*")
parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
arguments = parser.parse_args()

# Before any library starts its threads.
os.environ.update(ONE_CORE, XLA_PYTHON_CLIENT_PREALLOCATE="false")

print(f"seed {arguments.seed}\n")
print("| case | saddlesweep | baseline | ratio | target | accuracy |")
print("| --- " * 6 + "|")
for module in pkgutil.iter_modules([os.path.dirname(__file__)]):
    if module.name.startswith("bench_") and any(w in module.name for w in arguments.only or [""]):
        for row in importlib.import_module(f"benchmarks.{module.name}").run(arguments.seed):
            print(row, flush=True)
