"""Sphinx's settings. Nothing here may load a font, script or style from another host."""

from types import BuiltinMethodType, MethodDescriptorType

from docutils.nodes import Element
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

import spikenet

project = "spikenet"
release = spikenet.__version__

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon", "sphinx_copybutton"]
exclude_patterns = [".*"]
highlight_language = "none"
smartquotes_action = "D"  # Dashes only: the quotes in docstrings are Python's.

myst_heading_anchors = 4
nb_execution_mode = "off"

default_role = "py:obj"
autodoc_inherit_docstrings = False  # Grid refuses the methods that change a dict, but would show their docstrings.
autodoc_member_order = "groupwise"
autodoc_preserve_defaults = True
autodoc_typehints = "none"  # The docstrings say what a parameter takes, with its unit.
autosummary_generate = False
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]  # The built-in style misreads "pre, post : ndarray".
toc_object_entries_show_parents = "hide"

html_theme = "furo"
pygments_dark_style = "github-dark"
html_title = f"spikenet {release}"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False
copybutton_exclude = ".linenos, .gp, .go"


def _keep_first_sentence(app: Sphinx, kind: str, name: str, thing: object, options: object, lines: list[str]) -> None:
    """Napoleon takes what precedes a colon in an attribute's first line for its type, so give it an empty one."""
    if kind in ("attribute", "property") and lines and lines[0]:
        lines[0] = f": {lines[0]}"


def _is_built_in(app: Sphinx, kind: str, name: str, thing: object, skip: bool, options: object) -> bool | None:
    """A class that extends dict or tuple would list all their methods. None leaves the choice to autodoc."""
    return isinstance(thing, BuiltinMethodType | MethodDescriptorType) or None


def _link_public_name(app: Sphinx, env: BuildEnvironment, node: pending_xref, text: Element) -> Element | None:
    """Docstrings of any module write `Result.trace` for `spikenet.Result.trace`."""
    if node.get("refdomain") != "py":
        return None
    target = f"spikenet.{node['reftarget']}"
    return env.domains["py"].resolve_xref(env, node.get("refdoc"), app.builder, "obj", target, node, text)


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", _keep_first_sentence, priority=400)  # Napoleon's is 500.
    app.connect("autodoc-skip-member", _is_built_in)
    app.connect("missing-reference", _link_public_name)
