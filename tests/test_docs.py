"""The manual's code runs, and its reference is up to date."""

import re
import runpy

import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from ruamel.yaml import YAML

from saddlesweep.sweep.cluster.site import parse_site
from support import ROOT, blocks, plan_for, run_examples, save_files

README = ROOT / "README.md"
# test_docstrings.py runs the examples of docs/reference, and `make docs` checks the anchors.
WRITTEN = [README, *sorted(set(ROOT.glob("docs/*.md")) - {ROOT / "docs/index.md"})]
# It needs the results of the default study, so test_install.py runs it.
TUTORIAL = ROOT / "docs/tutorial.md"
PARSER = MarkdownIt().use(dollarmath_plugin)
COMPILE_FOR_LONG = {"adversarial.md", "free-energy.md"}


def test_the_reference_is_that_of_the_declarations():
    for path, text in runpy.run_path(str(ROOT / "docs/write_reference.py"))["pages"]().items():
        assert path.read_text() == text, "run `make docs`"


def test_links_lead_somewhere():
    for page in WRITTEN:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w-]+\.md)", README.read_text().partition("## Docs")[2]))
    assert listed == {page.name for page in WRITTEN} - {"README.md"}


def test_no_code_escapes_the_tests():
    """Each block is marked as one that is run, here or in test_commands.py, or as plain text."""
    for page in WRITTEN:
        for token in PARSER.parse(page.read_text()):
            if token.type in ("fence", "code_block"):
                is_tested = token.level == 0 and token.info in ("python", "yaml", "sh", "console")
                assert is_tested or token.info == "text", f"{page.name}:{token.map[0] + 1}"


def test_equations_survive_a_forge():
    """GitHub drops the backslash before punctuation, and so would show a thin space as a comma."""
    for page in WRITTEN:
        for block in PARSER.parse(page.read_text()):
            for token in block.children or [block]:
                if token.type.startswith("math"):
                    assert not re.search(r"\\[,;:!{}|]", token.content), (page.name, token.content)


def pages_with(language):
    return [page for page in WRITTEN if blocks(page, language)]


def marked(page):
    starts_a_run = any("saddlesweep.run(" in block for block in blocks(page, "python"))
    is_slow = starts_a_run or page.name in COMPILE_FOR_LONG
    return pytest.param(page, id=page.name, marks=[pytest.mark.slow] if is_slow else [])


@pytest.mark.parametrize(
    "page", [marked(page) for page in pages_with("python") if page != TUTORIAL]
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    run_examples(page)


@pytest.mark.parametrize("page", pages_with("yaml"), ids=lambda page: page.name)
def test_each_yaml_block_is_a_study_or_a_site(page, tmp_path):
    # A page may use the files of another, but its own come first.
    for each in [*WRITTEN, page]:
        save_files(each, tmp_path)
    for text in blocks(page, "yaml"):
        if "sweeps:" in text:
            assert plan_for(tmp_path, re.sub(r"(?m)^results:.*", "", text)).tiles
        else:
            parse_site(YAML(typ="safe").load(text))


def test_the_tutorials_model_is_the_example():
    example = (ROOT / "workflow/examples/ridge.py").read_text().split("\n", 2)[2]
    assert f"# ridge.py\n{example}" in blocks(ROOT / "docs/adding-a-model.md", "python")
