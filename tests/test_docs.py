import re
import runpy

import pytest

from support import ROOT, plan_for

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def test_the_reference_is_that_of_the_declarations():
    for path, text in runpy.run_path(str(ROOT / "docs/write_reference.py"))["pages"]().items():
        assert path.read_text() == text, "run `make docs`"


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {})


def test_whole_configs_are_valid(tmp_path):
    studies = [text for page in PAGES for text in blocks(page, "yaml") if "sweeps:" in text]
    assert studies
    for text in studies:
        assert plan_for(tmp_path, re.sub(r"(?m)^results:.*", "", text)).tiles
