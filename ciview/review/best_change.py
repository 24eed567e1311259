"""The one change of policy that would have won the most builds, in words."""

from __future__ import annotations

from datetime import datetime
from typing import Any

import polars as pl

from ciview.text.figures import count, figure
from ciview.text.sentences import Sentence, given, joined
from ciview.timing.replay.chances import ENOUGH_RETRIES


def best_change(replay: pl.DataFrame, since: datetime | None = None) -> Sentence:
    """Of the rows of `replay`, the first that surely wins more builds than it hides real failures. Empty with none."""
    winning = replay.filter(pl.col("builds_won_low") > pl.col("real_failures_hidden"))
    if winning.is_empty():
        return Sentence()
    best = winning.row(0, named=True)
    gain = Sentence(
        f"The change that would win the most builds is to {{}}. It would have won {{}}{_interval(best, 'builds_won')} "
        f"of {count(best['builds_lost'], 'lost build')}{{}}{{}}.",
        best["policy"],
        best["builds_won"],
        given(" since {}", since),
        _price(best["hours_added"]),
    )
    return joined([gain, _basis(best), _risk(best)])


def _price(hours: float | None) -> Sentence:
    if hours is None:
        return Sentence("; its machine time is not measured")
    if not round(hours, 1):
        return Sentence(", for the same machine time")
    words = ", for {} more machine time" if hours > 0 else ", and saved {} of machine time"
    return Sentence(words, figure(abs(hours), "hours"))


def _basis(best: dict[str, Any]) -> Sentence:
    if not best["retry_jobs"] or best["retries_seen"] >= ENOUGH_RETRIES:
        return Sentence()
    few = "few" if best["retries_seen"] else "no"
    return Sentence(f"With {few} retries to go by, that rests on how each failed job's next run went.")


def _risk(best: dict[str, Any]) -> Sentence:
    if best["real_failures_hidden_high"]:
        hidden = count(best["real_failures_hidden"], "build")
        return Sentence(
            f"It would have hidden a real failure in {{}}{_interval(best, 'real_failures_hidden')}.", hidden
        )
    if best["retry_tests"] or best["retry_jobs"]:
        return Sentence("A retry hides no failure that repeats, but it does hide bugs that come and go.")
    return Sentence("It would have hidden no real failure.")


def _interval(row: dict[str, Any], name: str) -> str:
    low, high = row[f"{name}_low"], row[f"{name}_high"]
    return f" ({low:,} to {high:,})" if low < high else ""
