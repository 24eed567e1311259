"""Apply rules.toml to lines.

Polars does the matching: its regular expressions take linear time, and a union of hundreds costs little more than one.
"""

from __future__ import annotations

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import polars as pl

from ciview.formats.logs.prefixes import split


@dataclass(frozen=True)
class Rule:
    name: str
    rank: int  # The higher, the better a line explains a failure. Noise has rank 0.
    last: bool = False  # Of several such lines the last is the cause, not the first.

    title: bool = False  # It names what failed, and the reason is on another line.


TELLING_RANK = 20  # Below it are warnings, wrappers and exit statuses.
NOISE = Rule("noise", 0)


def classify(lines: Sequence[str]) -> list[Rule | None]:
    """The first rule that each line matches."""
    rules, chosen = _compiled()
    numbers = split(lines).select(pl.col("line").str.strip_chars_start()).select(chosen).to_series()
    return [None if number is None else rules[number] for number in numbers.to_list()]


@cache
def _listed() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("rules.toml").read_text(encoding="utf-8"))


@cache
def _compiled() -> tuple[list[Rule], pl.Expr]:
    line = pl.col("line")
    rules, matches = [NOISE], [line.str.contains(_union(_listed()["noise"]))]
    for rule in _listed()["rule"]:
        rules.append(Rule(rule["name"], rule["rank"], rule.get("last", False), rule.get("title", False)))
        matched = line.str.contains(_union(rule["patterns"]))
        matches.append(matched & ~line.str.contains(_union(rule["unless"])) if "unless" in rule else matched)
    return rules, pl.coalesce(pl.when(matched).then(number) for number, matched in enumerate(matches))


def _union(patterns: Sequence[str]) -> str:
    # The Unicode forms of these classes make the automaton many times larger and slower.
    union = "|".join(f"(?:{pattern})" for pattern in patterns)
    return union.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[0-9A-Za-z_]").replace(r"\d", "[0-9]")
