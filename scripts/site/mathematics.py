"""A Sphinx extension that writes formulas as MathML, which browsers draw with no script."""

import re

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.util.logging import getLogger


def write(translator, node):
    is_block = isinstance(node, nodes.math_block)
    mathml = convert(node.astext(), display="block" if is_block else "inline")
    if unknown := re.search(r"\\[A-Za-z]+", mathml):
        getLogger(__name__).warning(f"unknown command {unknown[0]} in a formula", location=node)
    translator.body.append(f'<div class="formula">{mathml}</div>' if is_block else mathml)
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (write, None), (write, None))
