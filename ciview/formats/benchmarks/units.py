"""What a unit says: which direction is better, and how it converts to its relatives."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from ciview.formats.numbers import SECONDS_IN


class Scale(NamedTuple):
    """Units of one `dimension` convert by the ratio of their `factor`s."""

    dimension: str
    factor: float


_PREFIXES = {
    prefix: factor
    for factor, prefixes in {
        1e3: "k kilo thousand",
        1e6: "m mega million",  # Nothing that is counted comes in thousandths.
        1e9: "g giga billion",
        1e12: "t tera",
        2.0**10: "ki kibi",
        2.0**20: "mi mebi",
        2.0**30: "gi gibi",
        2.0**40: "ti tebi",
    }.items()
    for prefix in prefixes.split()
}
# What a prefix may be joined to. Before any other word it must stand apart, or `messages` would be millions.
_COUNTED = {
    word: scale
    for scale, words in {
        Scale("B", 1.0): "b byte",
        Scale("B", 1 / 8): "bit",
        Scale("op", 1.0): "op operation it iter iteration call",
        Scale("request", 1.0): "req request",
        Scale("message", 1.0): "msg message",
        Scale("element", 1.0): "elem element",
        Scale("transaction", 1.0): "tx txn transaction",
        Scale("query", 1.0): "query queries",
        Scale("packet", 1.0): "pkt packet",
        Scale("token", 1.0): "tok token",
        Scale("allocation", 1.0): "alloc allocation",
        Scale("instruction", 1.0): "instr instruction",
    }.items()
    for word in words.split()
} | {word: Scale(word, 1.0) for word in ("flop", "io", "item", "row", "frame", "event", "sample", "pixel", "cycle")}
_RATES = {"hz": "op", "qps": "query", "rps": "req", "tps": "txn", "fps": "frame", "pps": "packet"}
_RATES |= {"iops": "io", "flops": "flop", "bps": "bit"}
_COST = re.compile(r"(?<![a-z])(?:alloc|allocation|cycle|instruction|byte)s?(?![a-z])")
_FAULT = re.compile(r"(?<![a-z])(?:miss|misses|errors?|failures?|faults?)(?![a-z])")  # Unwelcome even as a rate.

_PREFIX = "|".join(_PREFIXES)
_RATE = re.compile(rf"((?:{_PREFIX}) ?)?({'|'.join(_RATES)})", re.IGNORECASE)
_PREFIXED = re.compile(rf"({_PREFIX})(?:s? of |[ -]|(?=(?:{'|'.join(_COUNTED)})s?$)|$)(.*)")
_BITS = re.compile(r"[kKMGT]i?b")
_PER = re.compile(r"\s*/\s*|(?:^|[ _-])per[ _-]", re.IGNORECASE)
_REMARK = re.compile(r"(?<=\S) *\(.*\)$")


@lru_cache(maxsize=1024)
def scale_of(unit: str | None) -> Scale:
    """`scale_of("ms/op")` is `Scale("s", 0.001)`. An unfamiliar unit is a dimension of its own."""
    top, *rest = _PER.split((unit or "").strip())
    if rate := _RATE.fullmatch(top):
        top, rest = (rate[1] or "") + ("byte" if rate[2] == "Bps" else _RATES[rate[2].lower()]), ["s", *rest]
    below = list(map(_term, rest))
    if _BITS.fullmatch(top) and any(term.dimension == "s" for term in below):
        top += "it"  # Mb/s is bits, though a size in Mb is usually bytes.
    dimension, factor = _term(top)
    for term in below:
        dimension += "" if term.dimension == "op" else f"/{term.dimension}"
        factor /= term.factor
    return Scale(dimension, factor)


@lru_cache(maxsize=1024)
def higher_is_better(unit: str | None) -> bool | None:
    """True for a rate; False for a time, a size or another cost; None when the unit does not say."""
    top, *below = scale_of(_REMARK.sub("", unit or "")).dimension.split("/")
    if _FAULT.search(top):
        return False
    if "s" in below:
        return None if top == "s" else True
    if top in ("s", "B") or _COST.search(top):
        return False
    return None


def _term(text: str) -> Scale:
    # The capitals of MS/s are megasamples, and a bare m may be metres, minutes or millions.
    word = "msample" if text == "MS" else text.lower()
    joined = re.sub(r"[ -](?=sec)", "", word)
    for name in (joined, joined.removesuffix("s")):
        if name in SECONDS_IN and name != "m":
            return Scale("s", SECONDS_IN[name])
    factor = 1.0
    if text != "m" and (prefixed := _PREFIXED.fullmatch(word)):
        factor, word = _PREFIXES[prefixed[1]], prefixed[2]
    dimension, size = _COUNTED.get(word) or _COUNTED.get(word.removesuffix("s")) or Scale(word, 1.0)
    return Scale(dimension, factor * size)
