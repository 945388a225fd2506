"""Sphinx's settings for the manual: `make docs`."""

import re

from docutils import nodes
from math_core import LatexError, LatexToMathML
from sphinx.application import Sphinx
from sphinx.util.logging import getLogger
from sphinx.writers.html5 import HTML5Translator

from saddlesweep.version import version as saddlesweep_version

project = html_title = "saddlesweep"
author = project_copyright = "the saddlesweep developers"
release = saddlesweep_version()

extensions = ["myst_parser"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4  # the anchors that a forge gives to headings
smartquotes = False  # it would turn an option's -- into a dash
highlight_language = "text"
nitpicky = True

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_use_index = False
# Browsers typeset MathML themselves, so the pages need neither a script nor a network.
html_math_renderer = "mathml"

_CONVERTER = LatexToMathML(allow_unreliable_rendering=True, fancy_error=False)


def _write_mathml(translator: HTML5Translator, node: nodes.Element) -> None:
    display = isinstance(node, nodes.math_block)
    try:
        mathml = _CONVERTER.convert_with_local_state(node.astext(), displaystyle=display)
    except LatexError as error:
        getLogger(__name__).warning("%s, in: %s", error, node.astext(), location=node)
    else:
        translator.body.append(re.sub("<mo>(?=[′″‴])", '<mo class="prime">', mathml))
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (_write_mathml, None), (_write_mathml, None))
