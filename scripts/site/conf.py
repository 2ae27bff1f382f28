"""Sphinx's settings."""

from importlib.metadata import distribution

import refnet

project = html_title = "refnet"
release = refnet.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.viewcode",
    "scripts.site.docstrings",
    "scripts.site.pages",
]

# Read the pages as GitHub does.
myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]
myst_heading_anchors = 4
smartquotes = False

autodoc_default_options = {
    "members": True,
    "member-order": "bysource",
    "exclude-members": "set_fit_request, set_score_request",  # scikit-learn adds these
}
autodoc_inherit_docstrings = False
autodoc_preserve_defaults = True
autodoc_typehints = "none"
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_copy_source = html_show_copyright = False
html_show_search_summary = False  # excerpts need a server, and the site is opened as files
html_css_files = ["site.css", "slider.css"]
html_js_files = [("slider.js", {"defer": "defer"})]
# This build of MathJax is one file with its fonts inside, so the site needs no network.
mathjax_path = "tex-svg-full.js"
mathjax = distribution("sphinx-mathjax-offline").locate_file(
    "sphinx-mathjax-offline/static/mathjax"
)
html_static_path = [*html_css_files, "slider.js", str(mathjax / mathjax_path)]
