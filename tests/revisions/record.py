"""`make numbers`: after an edit to a kernel, show that its numbers stand, or declare the change."""

import argparse
import json
import subprocess
import sys

import probes

from saddlesweep.model.code.revisions import current_code, ledgers


def record_numbers(changed):
    recorded, files = probes.recorded(), ledgers()
    for name in set(changed) - {name for ledger in files.values() for name in ledger}:
        sys.exit(f"no revisions.json has {name}")
    for ledger in files.values():
        for name, entry in ledger.items():
            if name in recorded and name not in changed and entry["code"] == current_code(entry):
                continue
            numbers = probes.numbers(name)
            if name in changed or name not in recorded:
                entry["revision"] += name in changed
                recorded[name] = {"revision": entry["revision"], "numbers": numbers}
            elif names := probes.differences(recorded[name]["numbers"], numbers):
                sys.exit(
                    f"{name} gives other numbers for {', '.join(names)}. If that is meant, say so "
                    f"in CHANGELOG.md, and run: make numbers CHANGED={name}"
                )
            entry["code"] = current_code(entry)
            print(f"{name}: revision {entry['revision']}")
    for path, ledger in files.items():
        path.write_text(json.dumps(ledger, indent=2) + "\n")
    write(recorded)


def record_keys():
    """Only of new revisions: any other change of a key would cost users their results."""
    recorded = probes.recorded()
    for name, entry in recorded.items():
        entry.setdefault("keys", probes.keys(name))
    write(recorded)


def write(recorded):
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in sorted(recorded.items()))
    probes.RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("changed", nargs="*", help="the kernels whose numbers are meant to change")
    parser.add_argument("--keys", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.keys:
        record_keys()
    else:
        record_numbers(arguments.changed)
        # In a new process, which reads the new revisions.
        subprocess.run([sys.executable, __file__, "--keys"], check=True)
