"""The lines that a job prints whether or not they are why it failed, learnt from its other logs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

import polars as pl

from ciview.formats.logs.prefixes import split

LEAST_OTHER_REASONS = 3

_VARYING = r"[0-9A-Za-z]*[1-9][0-9A-Za-z]*|00+"  # A lone 0 stays: "0 errors" is not "3 errors".


def forms(lines: Sequence[str]) -> list[str]:
    """Each line without its prefix, its indentation and its words that hold a number."""
    return split(lines)["line"].str.strip_chars().str.replace_all(_VARYING, "1").to_list()


class OtherLogs:
    """A sample of one job's logs: those that passed, and those that failed, each with its headline.

    A line is ordinary if a passing log has it. Without one, it must stand in most of the failed logs, among them
    logs with three other headlines. Being common is not enough, since a lasting breakage is common too.
    """

    def __init__(self, passed: Sequence[str], failed: Sequence[tuple[str, str]]) -> None:
        self._passed, self._failed = passed, failed
        self._seen: dict[str, bool] = {}

    def ordinary_in(self, log: str, headline: str) -> tuple[str, ...]:
        """The `forms` of the log's ordinary lines, if its headline may be one of them."""
        piece = max(re.split(r"\w*\d\w*|…", headline), key=len).strip()
        if piece not in self._seen:  # A search for plain text spares most jobs the rest.
            holding = [other for text, other in self._failed if piece in text]
            common = 2 * len(holding) > len(self._failed) and len(set(holding)) >= LEAST_OTHER_REASONS
            self._seen[piece] = common or any(piece in text for text in self._passed)
        return tuple(sorted(self._ordinary.intersection(forms(log.split("\n"))))) if self._seen[piece] else ()

    @cached_property
    def _ordinary(self) -> frozenset[str]:
        in_passes = frozenset(form for log in self._passed for form in forms(log.split("\n")))
        if not self._failed:
            return in_passes
        headlines = forms([headline for _, headline in self._failed])
        lines = [list(set(forms(log.split("\n")))) for log, _ in self._failed]
        beside = pl.col("headline").filter(pl.col("headline") != pl.col("form")).n_unique()
        common = (
            pl.DataFrame({"headline": headlines, "form": lines})
            .explode("form")
            .group_by("form")
            .agg(ordinary=(2 * pl.len() > len(self._failed)) & (beside >= LEAST_OTHER_REASONS))
        )
        return in_passes.union(common.filter("ordinary")["form"])
