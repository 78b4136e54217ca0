"""Random numbers as pure functions of a key and a counter, so that no result depends on the order of work."""

from fractions import Fraction
from functools import lru_cache
from hashlib import blake2b
from math import factorial, pi, sqrt
from typing import TypeAlias

from ..base.arrays import F32, F64, I32, U32, U64, Type
from .base_two import positive_log2
from .circular import cos
from .exponential import LN2, log
from .expr import Expr, cast, unary
from .floats import FORMATS, polynomial

Words: TypeAlias = tuple[Expr, Expr, Expr, Expr]
Key: TypeAlias = tuple[int, int]
_PI = Fraction(pi)  # Its powers then need no library.


def stream_key(seed: int, *identity: str) -> Key:
    """The key of one stream. It follows from names, so adding an object to a network leaves the others' draws alone."""
    digest = blake2b(ascii((seed, *identity)).encode(), digest_size=8).digest()
    return int.from_bytes(digest[:4], "little"), int.from_bytes(digest[4:], "little")


@lru_cache(maxsize=64)
def philox(counter: Words, key: tuple[Expr, Expr]) -> Words:
    """Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011)."""
    (a, b, c, d), (low_key, high_key) = counter, key
    for _ in range(10):
        first, second = cast(a, U64) * 0xD2511F53, cast(c, U64) * 0xCD9E8D57
        a, c = cast(second >> 32, U32) ^ b ^ low_key, cast(first >> 32, U32) ^ d ^ high_key
        b, d = cast(second, U32), cast(first, U32)
        low_key, high_key = low_key + 0x9E3779B9, high_key + 0xBB67AE85
    return a, b, c, d


def _as_float(word: Expr, bits: int, type: Type) -> Expr:
    return cast(cast(word >> (32 - bits), I32), type)


def uniform(high: Expr, low: Expr, type: Type) -> Expr:
    """Strictly between 0 and 1."""
    if type == F32:
        return (_as_float(high, 23, F32) + 0.5) * 2.0**-23
    return (_as_float(high, 26, F64) * 2.0**26 + (_as_float(low, 26, F64) + 0.5)) * 2.0**-52


#: No normal draw lies further from zero.
NORMAL_REACH = 8.6


def _depth(words: Words, type: Type) -> Expr:
    """What decides the radius. In float32 it takes 31 bits, to reach 6.6 standard deviations."""
    return (_as_float(words[0], 31, F32) + 0.5) * 2.0**-31 if type == F32 else uniform(words[0], words[1], type)


@lru_cache(maxsize=64)
def normal(words: Words, type: Type) -> Expr:
    """Box and Muller's method. Weights and start values are drawn so, and their bits must never change."""
    return unary("sqrt", abs(2 * log(_depth(words, type)))) * cos(pi * uniform(words[2], words[3], type))


@lru_cache(maxsize=64)
def normal_noise(words: Words, type: Type) -> Expr:
    """The same number but for rounding, in a third of the operations: neither function needs its whole range."""
    turn, scale = 0.5 - uniform(words[2], words[3], type), sqrt(2 * LN2)
    series = [
        scale * float((-1) ** n * _PI ** (2 * n + 1) / factorial(2 * n + 1)) for n in range(FORMATS[type].pick(6, 11))
    ]
    return unary("sqrt", abs(positive_log2(_depth(words, type)))) * (turn * polynomial(turn * turn, series, fuses=True))


def drawn(kind: str, words: Words, type: Type) -> Expr:
    """Within a step: uniform for `rand`, and otherwise normal."""
    return uniform(*words[:2], type) if kind == "rand" else normal_noise(words, type)


def below(count: Expr, high: Expr, low: Expr) -> Expr:
    """A whole number from 0 to `count - 1`. Two words keep it unbiased for the largest populations."""
    wide = cast(count, U64)
    return cast((cast(high, U64) * wide + ((cast(low, U64) * wide) >> 32)) >> 32, U32)
