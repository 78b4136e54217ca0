import os
import re
from pathlib import Path

import pytest

import spikenet as sn
from manual.other_hosts import loaded_from_other_hosts

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
# The code blocks of released manuals, which must go on running. They are never edited.
RELEASED = sorted((ROOT / "tests").glob("manual-*/*.md"))


def code_of(page):
    return "".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))


def is_run_already(released):
    """A page's blocks build on each other, so they count only if a page of today begins with them all."""
    return any(code_of(page).startswith(code_of(released)) for page in PAGES)


RUNNABLE = [page for page in PAGES if code_of(page)] + [page for page in RELEASED if not is_run_already(page)]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_code_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    try:
        exec(compile(code_of(page), page.name, "exec"), names)
    except sn.MissingExtraError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    assert "sn" in names


def test_the_released_manual_is_kept():
    assert len([page for page in RELEASED if page.parent.name == "manual-0.1.0" and code_of(page)]) == 8


@pytest.mark.parametrize("notebook", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name)
def test_notebooks_run_and_show_their_pictures(notebook, tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.delenv("MPLBACKEND")

    def pictures(book):
        return [
            "image/png" in output.get("data", ()) for cell in book.cells for output in cell.get("outputs", ())
        ].count(True)

    book = nbformat.read(notebook, 4)
    stored = pictures(book)
    nbclient.NotebookClient(book, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    assert pictures(book) == stored > 0
    assert notebook.stat().st_size < 250_000


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_site_may_link_to_other_hosts_but_not_load_from_them(tmp_path):
    (tmp_path / "fine.html").write_text('<a href="https://example.org/paper">A paper</a><img src="_images/coba.png">')
    (tmp_path / "page.html").write_text(
        '<script defer src="https://example.org/math.js"></script><link rel="stylesheet" href="//example.org/a.css">'
    )
    (tmp_path / "style.css").write_text("@font-face { src: url(https://example.org/font.woff2) }")
    assert loaded_from_other_hosts(tmp_path) == [
        "page.html loads https://example.org/math.js",
        "page.html loads //example.org/a.css",
        "style.css loads https://example.org/font.woff2",
    ]


def test_the_api_reference_cannot_leave_out_a_public_name(tmp_path, monkeypatch):
    pytest.importorskip("sphinx")
    from manual import api

    monkeypatch.setattr(sn, "__all__", [*sn.__all__, "Ring"])
    with pytest.raises(SystemExit, match="lacks Ring:"):
        api.write(tmp_path)
