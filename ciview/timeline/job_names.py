"""Takes out of jobs' names what changes while the job stays the same: shards, hashes and callers.

Merging two platforms would make a steady failure on one look like a flake, so a doubtful number stays.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection

CALL = " / "  # GitHub names a job of a reusable workflow CALLER / JOB.

_SHARD_WORD = r"(?:shard|chunk|split|partition|part|slice|batch|bucket)(?:[ _-]?(?:index|id))?"
_NAMED_SHARD = re.compile(
    rf"(?i)[_-]?(?<![a-z0-9]){_SHARD_WORD}[ _:=#-]{{0,2}}\d+(?:(?:/|[ _-]?of[ _-]?)\d+)?(?![\w.])"
)
_FRACTION = re.compile(r"(?i)(?:\bgroup |[_-]|(?<![\w./]))(\d{1,3})(?:/|[ _-]of[ _-])(\d{1,3})(?![\w./])")
_HASH = re.compile(r"(?:[@-]|sha256:|(?<![\w.]))([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{7,64})(?![\w.])")
_VALUE_PAIR = re.compile(r"(?:(?<=[(\[])|(?<=, ))(?=((\d{1,3}), (\d{1,3}))[,)\]])")
_VALUE = re.compile(r"(?:(?<=[(\[])|(?<=, ))(\d{1,3})(?=[,)\]])")
_NUMBER = re.compile(r"([ _-]#?\d{1,3})(?![\w.])")
_PLATFORM = re.compile(
    r"(?i)\d|linux|ubuntu|debian|alpine|musl|bsd|windows|msvc|mingw|mac|darwin|osx|android|wasm|gcc|clang|cuda|rocm"
    r"|\b(?:win|ios|arm|[cg]pu|debug|[atm]san|chrom\w+|firefox|webkit|safari)\b"
)
_LEFTOVERS = (
    (re.compile(r",(?:\s*,)+"), ","),
    (re.compile(r"(?<=[(\[])[\s,]+|[\s,]+(?=[)\]])"), ""),
    (re.compile(r"\(\)|\[\]"), ""),
    (re.compile(r"\s+"), " "),
    (re.compile(r"^[\s,/_-]+|[\s,/_#-]+$|(?<!\w):$"), ""),
)


def without_shards(names: Collection[str], *, in_workflow: bool) -> dict[str, str]:
    """Each of one workflow's names, less its shard number and hashes. The other names are the evidence."""
    cleaned = {name: _FRACTION.sub(_unless_improper, _NAMED_SHARD.sub("", name)) for name in names}

    def strip(pattern: re.Pattern[str], is_noise: Callable[[set[str]], bool]) -> None:
        shorter = _without_varying(set(cleaned.values()), pattern, is_noise)
        cleaned.update({name: shorter[text] for name, text in cleaned.items() if text in shorter})

    hashless = _without_hashes(set(cleaned.values()), in_workflow)
    cleaned.update({name: hashless[text] for name, text in cleaned.items() if text in hashless})
    strip(_VALUE_PAIR, _counts_to_a_total)
    strip(_VALUE, lambda values: _counts_up(values, least=2))
    if in_workflow:
        strip(_NUMBER, lambda values: _counts_up({value.lstrip(" _-#") for value in values}, least=3))
    return {name: name if text == name else tidy(text) or "default" for name, text in cleaned.items()}


def without_callers(name: str) -> str:
    """The name less the callers that add no platform, version or matrix value to it."""
    *callers, own = name.split(CALL)

    def adds_something(caller: str) -> bool:
        _, _, matrix = caller.partition(" (")
        words = re.findall(r"[\w.]+", matrix) + [
            word for word in re.findall(r"[\w.]+", caller) if _PLATFORM.search(word)
        ]
        return not set(words) <= set(re.findall(r"[\w.]+", own))

    return CALL.join([*filter(adds_something, callers), own])


def tidy(name: str) -> str:
    """The name without the punctuation that was around a part taken out of it."""
    for leftover, replacement in _LEFTOVERS:
        name = leftover.sub(replacement, name)
    return name


def _unless_improper(fraction: re.Match[str]) -> str:
    index, total = int(fraction[1]), int(fraction[2])
    return "" if index <= total and (index, total) != (32, 64) else fraction[0]


def _without_hashes(names: set[str], in_workflow: bool) -> dict[str, str]:
    """A short hash may be all digits, like a date, so names that differ only in hashes are judged together."""
    families: dict[str, list[str]] = defaultdict(list)
    for name in names:
        if (rest := _HASH.sub("", name)) != name and rest.strip():
            families[rest].append(name)

    def holds_hashes(family: list[str]) -> bool:
        found = (text for name in family for text in _HASH.findall(name) if not (text.isdigit() or text.isalpha()))
        return any(in_workflow or len(text) >= 12 or len(family) > 2 for text in found)

    return {name: rest for rest, family in families.items() if holds_hashes(family) for name in family}


def _without_varying(names: set[str], pattern: re.Pattern[str], is_noise: Callable[[set[str]], bool]) -> dict[str, str]:
    """Gather the names that differ only in one match of the pattern, and take it out if its values are noise."""
    families: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name in names:
        for found in pattern.finditer(name):
            families[name[: found.start(1)], name[found.end(1) :]][name] = found[1]
    noisy = sorted(around for around, family in families.items() if is_noise(set(family.values())))
    return {name: "".join(around) for around in noisy for name in families[around]}


def _counts_up(values: set[str], least: int) -> bool:
    """1, 2, … or 0, 1, 2, …; a lone 0 and 1 are more often a switch."""
    numbers = sorted({int(value) for value in values})
    return len(numbers) >= least and numbers[0] <= 1 < numbers[-1] == numbers[0] + len(numbers) - 1


def _counts_to_a_total(pairs: set[str]) -> bool:
    """(1, 3), (2, 3), (3, 3): every shard of some total is there, and none exceeds its total."""
    shards: dict[int, set[int]] = defaultdict(set)
    for pair in pairs:
        index, total = map(int, pair.split(", "))
        shards[total].add(index)
    whole = any(len(indexes) == total > 1 for total, indexes in shards.items())
    return whole and all(max(indexes) <= total for total, indexes in shards.items())
