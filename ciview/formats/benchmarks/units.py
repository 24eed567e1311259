"""What a unit says: which direction is better, and how it converts to its relatives."""

from __future__ import annotations

import re
from typing import NamedTuple

from ciview.formats.numbers import SECONDS_IN

_BYTES = {"b": 1.0, "byte": 1.0} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("b", 1000.0), ("ib", 1024.0))
}
_OPERATIONS = {"op", "ops", "operation", "it", "iter", "iteration", "call"}
_RATES = {"hz": "op", "qps": "query", "rps": "request", "tps": "transaction", "fps": "frame", "iops": "io"}
_RATES |= {prefix + name: prefix + name[:-1] for prefix in ("", "k", "m", "g", "t") for name in ("flops", "bps")}
_COSTS = {"alloc", "allocation", "cycle", "instruction", "byte", "miss", "misses"}
_PER = re.compile(r"\s*/\s*|[ _]per[ _]", re.IGNORECASE)


class Scale(NamedTuple):
    """Units of one `dimension` convert by the ratio of their `factor`s."""

    dimension: str
    factor: float


def scale_of(unit: str | None) -> Scale:
    """`scale_of("ms/op")` is `Scale("s", 0.001)`. An unfamiliar unit is a dimension of its own."""
    top, *rest = _PER.split((unit or "").strip(), maxsplit=1)
    if not rest and top.lower() in _RATES:
        return Scale(_RATES[top.lower()] + "/s", 1.0)
    above, below = _term(top), _term(rest[0] if rest else "op")
    dimension = above.dimension if below.dimension == "op" else f"{above.dimension}/{below.dimension}"
    return Scale(dimension, above.factor / below.factor)


def higher_is_better(unit: str | None) -> bool | None:
    """True for a rate; False for a time, a size or another cost; None when the unit does not say."""
    top, _, bottom = scale_of(unit).dimension.partition("/")
    if bottom == "s":
        return None if top == "s" else True
    if top in ("s", "B") or _COSTS & {word.removesuffix("s") for word in re.split(r"[-_ ]", top)}:
        return False
    return None


def _term(text: str) -> Scale:
    word = text.lower()
    names = (word, word.removesuffix("s")) if len(word) > 3 else (word,)
    for name in names:
        # The capitals of MS/s are megasamples, and a bare m may be metres or millions.
        if name in SECONDS_IN and name != "m" and text != "MS":
            return Scale("s", SECONDS_IN[name])
        if name in _BYTES:
            return Scale("B", _BYTES[name])
        if name in _OPERATIONS:
            return Scale("op", 1.0)
    return Scale("MS" if text == "MS" else word, 1.0)
