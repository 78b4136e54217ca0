"""The site must work offline, and tell no other host of its readers. A formula, for one, would bring in MathJax."""

import re
from pathlib import Path

_LOADED = re.compile(r"""(?:\bsrc=|<link\b[^>]*\bhref=|\burl\(|@import )["']?((?:https?:)?//[^\s"')>]+)""")


def loaded_from_other_hosts(site: Path) -> list[str]:
    """Each address that a page or style sheet loads, with that file. Links that a reader may follow do not count."""
    files = sorted([*site.rglob("*.html"), *site.rglob("*.css")])
    return [
        f"{file.relative_to(site).as_posix()} loads {address}"
        for file in files
        for address in _LOADED.findall(file.read_text(encoding="utf-8"))
    ]
