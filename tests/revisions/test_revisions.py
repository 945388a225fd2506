"""A release recomputes a method if its numbers change, and only then."""

import shutil
import sys

import pytest

from revisions import probes
from saddlesweep.model.code.revisions import current_code, ledgers
from support import ROOT, command

ENTRIES = {name: entry for ledger in ledgers().values() for name, entry in ledger.items()}
EXACT = "linear_gan.exact"


@pytest.mark.parametrize("name", ENTRIES)
def test_each_revision_keeps_its_code_and_its_keys(name):
    entry, recorded = ENTRIES[name], probes.recorded()[name]
    assert (entry["code"], entry["revision"]) == (current_code(entry), recorded["revision"]), (
        "a kernel has been edited: run `make numbers`"
    )
    assert probes.keys(name) == recorded["keys"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ENTRIES)
def test_each_revision_keeps_its_numbers(name):
    assert probes.differences(probes.recorded()[name]["numbers"], probes.numbers(name)) == []


@pytest.fixture
def checkout(tmp_path):
    skip = shutil.ignore_patterns("bundled", "__pycache__")
    shutil.copytree(ROOT / "pipeline/saddlesweep", tmp_path / "saddlesweep", ignore=skip)
    shutil.copytree(ROOT / "tests/revisions", tmp_path / "scripts", ignore=skip)
    return tmp_path


def edit(checkout, file, old, new):
    path = checkout / "saddlesweep" / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def python(checkout, code, succeeds=True):
    path = {"PYTHONPATH": f"{checkout}:{checkout / 'scripts'}"}
    return command(checkout, sys.executable, "-c", code, succeeds=succeeds, env=path)


def keeps_its_key(checkout):
    script = f"import probes; print(probes.keys('{EXACT}') == probes.recorded()['{EXACT}']['keys'])"
    return python(checkout, script).strip() == "True"


def record(checkout, *changed, succeeds=True):
    script = (
        "import record, probes; real = probes.numbers; known = probes.recorded()\n"
        # The other kernels that share the edited file would only make this slow.
        f"probes.numbers = lambda name: real(name) if name == '{EXACT}' "
        "else known[name]['numbers']\n"
        f"record.record_numbers({changed})"
    )
    return python(checkout, script, succeeds)


@pytest.mark.slow
def test_a_release_that_moves_and_rewords_code_keeps_the_key(checkout):
    folder = checkout / "saddlesweep/models/linear_gan"
    (folder / "quadratic/exact.py").rename(folder / "krylov.py")
    edit(checkout, "models/linear_gan/__init__.py", "quadratic.exact", "krylov")
    edit(checkout, "models/linear_gan/revisions.json", "quadratic/exact", "krylov")
    edit(checkout, "numerics/roots.py", "did not converge", "has not converged")
    assert not keeps_its_key(checkout), "an edit in a checkout must not leave stale results"
    record(checkout)
    assert keeps_its_key(checkout)


@pytest.mark.slow
def test_a_change_of_numbers_must_be_declared(checkout):
    edit(checkout, "numerics/streams.py", "[str(seed), ", "[str(seed + 1), ")
    assert f"make numbers CHANGED={EXACT}" in record(checkout, succeeds=False)
    record(checkout, EXACT)
    before = probes.keys(EXACT)
    assert python(checkout, f"import probes; print(probes.keys('{EXACT}'))").strip() != str(before)
