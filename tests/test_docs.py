import re
import runpy

import pytest

from support import ROOT, blocks, plan_for, run_examples, save_files

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# It needs the results of the default study, so test_install.py runs it.
TUTORIAL = ROOT / "docs/tutorial.md"


def test_the_reference_is_that_of_the_declarations():
    for path, text in runpy.run_path(str(ROOT / "docs/write_reference.py"))["pages"]().items():
        assert path.read_text() == text, "run `make docs`"


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python") and p != TUTORIAL], ids=lambda p: p.name
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    run_examples(page)


def test_whole_configs_are_valid(tmp_path):
    studies = [text for page in PAGES for text in blocks(page, "yaml") if "sweeps:" in text]
    assert studies
    for page in PAGES:
        save_files(page, tmp_path)
    for text in studies:
        assert plan_for(tmp_path, re.sub(r"(?m)^results:.*", "", text)).tiles


def test_the_tutorials_model_is_the_example():
    example = (ROOT / "workflow/examples/ridge.py").read_text().split("\n", 2)[2]
    assert f"# ridge.py\n{example}" in blocks(ROOT / "docs/adding-a-model.md", "python")
