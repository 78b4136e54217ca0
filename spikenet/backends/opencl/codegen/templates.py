"""Reads the kernels' .cl files, and fills their $slots."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parents[3] / "kernels"


@cache
def _text(name: str) -> str:
    return (_FOLDER / f"{name}.cl").read_text(encoding="utf-8")


@cache
def _pieces(text: str) -> list[str]:
    """Plain text, and then in turn a slot's indentation, its name and more text. A comment line holds no slots."""
    pieces = [""]
    for line in text.splitlines(keepends=True):
        first, *rest = [line] if "$" not in line or line.startswith("//") else re.split(r"( *)\$(\w+)", line)
        pieces[-1] += first
        pieces += rest
    return pieces


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def braced(head: str, lines: Iterable[str]) -> list[str]:
    return [f"{head} {{", *indented(lines), "}"]


def fill(name: str, /, **slots: str | Iterable[str]) -> str:
    """A file's text. A slot that is given lines keeps its indentation for all of them."""
    first, *rest = _pieces(_text(name))
    filled = [first]
    for indent, slot, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        value = slots[slot]
        filled += [indent, (value if isinstance(value, str) else "\n".join(value)).replace("\n", f"\n{indent}"), text]
    return "".join(filled)


def fragment(name: str, /, **slots: str | Iterable[str]) -> str:
    """The same without the opening comment, for a file that goes into another's slot many times."""
    return re.sub(r"\A(//.*\n)+", "", fill(name, **slots))


def program(definitions: Mapping[str, object], *parts: str) -> str:
    """A whole program: the definitions of its types and switches, the prelude, and the parts."""
    head = "".join(
        f"#define {name} {int(value) if isinstance(value, bool) else value}\n" for name, value in definitions.items()
    )
    return "\n".join([head, _text("prelude"), *parts])
