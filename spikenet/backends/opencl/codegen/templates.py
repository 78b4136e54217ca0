"""Reads the kernels' .cl files, and fills their $slots."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parents[3] / "kernels"


@cache
def _text(name: str) -> str:
    return (_FOLDER / f"{name}.cl").read_text(encoding="utf-8")


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def fill(name: str, /, **slots: str | Iterable[str]) -> str:
    """A slot that is given lines keeps its indentation for all of them."""

    def replacement(found: re.Match[str]) -> str:
        value, indent = slots[found[2]], found[1]
        return indent + (value if isinstance(value, str) else "\n".join(value)).replace("\n", f"\n{indent}")

    return re.sub(r"( *)\$(\w+)", replacement, _text(name))


def program(definitions: Mapping[str, object], *parts: str) -> str:
    head = "".join(
        f"#define {name} {int(value) if isinstance(value, bool) else value}\n" for name, value in definitions.items()
    )
    return "\n".join([head, _text("prelude"), *parts])
