"""Model text as people paste it: tidy it, cut it into definitions, and point at what is wrong."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import shorten

from ..base.errors import EquationError, InputError

_SIGNS = str.maketrans(
    {
        **dict.fromkeys("−–—‐‑", "-"),
        **dict.fromkeys("×·⋅∗", "*"),
        **dict.fromkeys("÷∕", "/"),
        **dict.fromkeys("\ufeff\u200b\u2060\u00ad", ""),
        "≥": ">=",
        "≤": "<=",
        "≠": "!=",
    }
)
_SUPERSCRIPT = re.compile("⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")


def normal_name(name: str) -> str:
    """Python does the same to keyword arguments, so that µ and μ are one letter."""
    return unicodedata.normalize("NFKC", name)


def lines(text: str, what: str) -> Iterator[str]:
    """The lines that are not blank, without comments, and with typographic signs replaced."""
    if not isinstance(text, str):
        raise InputError(f"{what} must be text, not {text!r}")
    for line in text.splitlines():
        code = _SUPERSCRIPT.sub(lambda found: f"**{found[0]}", line.partition("#")[0])
        if words := normal_name(code).translate(_SIGNS).split():
            yield " ".join(words).removesuffix("\\")


@dataclass(frozen=True)
class Excerpt:
    """A part of a line, which remembers the whole for error messages."""

    where: str
    line: str
    start: int = 0
    stop: int | None = None

    @property
    def text(self) -> str:
        return self.line[self.start : self.stop]

    def part(self, span: tuple[int, int]) -> "Excerpt":
        return Excerpt(self.where, self.line, self.start + span[0], self.start + span[1])

    def error(self, problem: str, column: int = 0, kind: type[InputError] = EquationError) -> InputError:
        if len(self.line) > 300:
            return kind(f"{self.where}: {problem}\n    {shorten(self.line, 300)}")
        return kind(f"{self.where}: {problem}\n    {self.line}\n    {' ' * (self.start + column)}^")


_STARTS_DEFINITION = re.compile(r"(d ?\w+ ?/ ?dt ?=|\w+ ?[=:])(?!=)")
_RARE_OPERATOR = re.compile(r"^(\w+) ?(\*\*|//|%)= ?(.*)")
_UNFINISHED = re.compile(r"[-+*/(,=]$")


def definitions(text: str) -> Iterator[Excerpt]:
    """Each runs up to its unit, over as many lines as it takes."""
    pending: list[str] = []
    for line in lines(text, "equations"):
        if pending and _STARTS_DEFINITION.match(line):
            break
        pending.append(line)
        if ":" in line:
            yield Excerpt("equations", " ".join(pending))
            pending = []
    if pending:
        whole = Excerpt("equations", " ".join(pending))
        raise whole.error("the unit is missing; end the line with ': mV', say, or ': 1' for none", len(whole.line))


def statements(text: str, where: str) -> Iterator[Excerpt]:
    """Each ends at a semicolon or a line's end, unless that leaves it unfinished."""
    pending = ""
    for line in lines(text, where):
        pending = f"{pending} {line}".strip()
        if pending.count("(") <= pending.count(")") and not _UNFINISHED.search(pending):
            yield from (
                Excerpt(where, _RARE_OPERATOR.sub(r"\1 = \1 \2 (\3)", part.strip()))
                for part in pending.split(";")
                if part.strip()
            )
            pending = ""
    if pending:
        yield Excerpt(where, pending)


def expression(text: str, where: str) -> Excerpt:
    return Excerpt(where, " ".join(lines(text, where)))
