"""Each public function explains its arguments and its result, and has an example that runs."""

import doctest
import importlib
import inspect

import pytest

from saddlesweep import Model

MODULES = ("saddlesweep", "saddlesweep.analysis", "saddlesweep.plots", "saddlesweep.replica")
# Its example starts a whole run.
SLOW = {"saddlesweep.run"}


def public():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, label = getattr(module, name), f"{module.__name__}.{name}"
            if isinstance(value, Model):
                own = (*value.methods, *value.functions)
                yield from ((f"{label}.{each}", getattr(value, each)) for each in own)
            elif not (inspect.isclass(value) and issubclass(value, Exception)):
                yield label, value


PUBLIC = dict(public())


@pytest.mark.parametrize("label", PUBLIC)
def test_the_docstring_has_each_argument_and_the_result(label):
    value = PUBLIC[label]
    text = inspect.getdoc(value)
    assert "Example:" in text
    if not inspect.isclass(value):
        assert "Returns:" in text
        assert [name for name in inspect.signature(value).parameters if name not in text] == []


@pytest.mark.parametrize(
    "label", [pytest.param(x, marks=[pytest.mark.slow] if x in SLOW else []) for x in PUBLIC]
)
def test_the_example_runs(label, tmp_path, monkeypatch):
    from matplotlib import pyplot

    monkeypatch.chdir(tmp_path)
    value = PUBLIC[label]
    names = {"__name__": "__main__", value.__name__: value}
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(value), names, label, None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test)
    pyplot.close("all")
    assert (outcome.failed, outcome.attempted > 0) == (0, True)
