"""The HTML by which objects show themselves in a notebook. All text is escaped here."""

from collections.abc import Iterable, Sequence
from functools import singledispatch
from html import escape
from itertools import islice

_MOST_ROWS = 20
_CELL = 'style="text-align: left; white-space: pre-wrap; vertical-align: top"'


def table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], count: int | None = None, code: bool = False
) -> str:
    """Makes an HTML table, or no text if there are no rows. Given their `count`, it shows only the first rows."""
    shown = list(rows if count is None else islice(rows, _MOST_ROWS))
    if not shown:
        return ""
    if count is not None and count > len(shown):
        shown.append([f"and {count - len(shown):,} more"])

    def line(tag: str, cells: Sequence[object]) -> str:
        form = "<code>{}</code>" if code and tag == "td" else "{}"
        return "<tr>" + "".join(f"<{tag} {_CELL}>{form.format(escape(str(x)))}</{tag}>" for x in cells) + "</tr>"

    head = f"<thead>{line('th', headings)}</thead>" if headings else ""
    return f"<table>{head}<tbody>{''.join(line('td', row) for row in shown)}</tbody></table>"


def page(title: str, *tables: str) -> str:
    return f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(title)}</b>{"".join(tables)}</div>'


@singledispatch
def as_html(thing: object) -> str:
    """Shows an object by its `repr`, unless `notebook` has registered a fuller form for its class."""
    return page(repr(thing).strip("<>"))


def seeds_text(seed: int, noise_seed: int) -> str:
    return f"seed {seed}" + f", noise seed {noise_seed}" * (noise_seed != seed)
