"""The written pages and the notebooks. They keep their places, so that the links that work on a git host work here.

A link to the folder notebooks/ or networks/ leads to the page of that name, and one to a network's file to its
entry in the gallery.
"""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).parents[1]


def toctree(entries: Iterable[str], **options: str) -> str:
    settings = [f":{name}: {value}".rstrip() for name, value in options.items()]
    return "\n".join(["", "```{toctree}", *settings, "", *entries, "```", ""])


def _home() -> str:
    """The README, with the sidebar: its table of pages gives their order, and Sphinx warns of one that it lacks."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| \[(.+?)\]\((docs/.+?)\.md\)", readme, re.MULTILINE)
    sidebar = {
        "Manual": [f"{title} <{page}>" for title, page in listed],
        "Examples": ["notebooks", "networks"],
        "Reference": ["api", "CHANGELOG", "CONTRIBUTING"],
    }
    return readme + "".join(toctree(entries, caption=caption, hidden="") for caption, entries in sidebar.items())


def write(sources: Path) -> None:
    for folder in ("docs", "notebooks"):
        shutil.copytree(ROOT / folder, sources / folder, ignore=shutil.ignore_patterns(".*"))
    for path in (sources / "docs").glob("*.md"):
        text = re.sub(r"\(\.\./networks/(\w+)\.py\)", r"(../networks.md#\1)", path.read_text(encoding="utf-8"))
        path.write_text(text, encoding="utf-8")
    for page in ("CHANGELOG.md", "CONTRIBUTING.md"):
        shutil.copy(ROOT / page, sources)
    (sources / "index.md").write_text(_home(), encoding="utf-8")
    (sources / "notebooks.md").write_text(
        "# Notebooks\n\nShort lessons, with the outputs that are stored in them. "
        "To run one, open its file in `notebooks/` with Jupyter.\n" + toctree(["notebooks/*"], glob="", maxdepth="1"),
        encoding="utf-8",
    )
