"""Giving causes, and the words that evidence is made of."""

from __future__ import annotations

import polars as pl

CAUSES = ("infrastructure", "breakage", "flake", "change", "unknown")
# Of several causes in one job or build, the one that would have failed it by itself.
DECISIVE_FIRST = pl.Enum(["change", "breakage", "infrastructure", "unknown", "flake"])
# Machines do not cause these, however many tests they fail.
_CODE_ERROR = (
    r"(?i)\b(?:Import|ModuleNotFound|Syntax|Name|Attribute|Type|Reference|NoSuchMethod|NoSuchField)Error\b"
    r"|cannot find (?:symbol|module)|undefined (?:reference|symbol)|compil(?:e|ation) (?:error|fail)|build fail"
)
# These prove nothing, but they tip the scale when the shape of the data fits an outage and a bad commit alike.
_NETWORK_ERROR = r"(?i)connection ?(?:error|refused|reset)|\b50[234]\b|service unavailable|bad gateway|read timed out"


def with_error_kinds(cases: pl.DataFrame) -> pl.DataFrame:
    """Adds `code_error` and `network_error`."""

    def says(column: str, pattern: str) -> pl.Expr:
        distinct = cases[column].unique()  # Far fewer than the cases.
        return pl.col(column).is_in(distinct.filter(distinct.str.contains(pattern)).implode())

    return cases.with_columns(code_error=says("title", _CODE_ERROR), network_error=says("headline", _NETWORK_ERROR))


def streak_of(nth_tested: pl.Expr, *within: str) -> pl.Expr:
    """A number that consecutive tested commits share."""
    return nth_tested - nth_tested.rank("dense").over(within)


def decide(
    cases: pl.DataFrame, fits: pl.Expr, cause: str | pl.Expr, evidence: pl.Expr, cites: str | None = None
) -> pl.DataFrame:
    """Give the cause to the cases that it fits, unless an earlier rule gave them one.

    `cites` is the column that holds the address which the evidence quotes.
    """
    takes = pl.col("cause").is_null() & fits.fill_null(False)
    if cites:
        cases = cases.with_columns(evidence_url=pl.when(takes).then(cites).otherwise("evidence_url"))
    return cases.with_columns(
        cause=pl.when(takes).then(pl.lit(cause) if isinstance(cause, str) else cause).otherwise("cause"),
        evidence=pl.when(takes).then(evidence).otherwise("evidence"),
    )


def counted(number: str | pl.Expr, noun: str) -> pl.Expr:
    number = pl.col(number) if isinstance(number, str) else number
    return pl.format("{} {}", number, pl.when(number == 1).then(pl.lit(noun)).otherwise(pl.lit(f"{noun}s")))


def short(commit: str | pl.Expr) -> pl.Expr:
    commit = pl.col(commit) if isinstance(commit, str) else commit
    return commit.str.replace(r"^([0-9a-f]{8})[0-9a-f]{32,56}$", "$1")


def when(time: str) -> pl.Expr:
    return pl.col(time).dt.strftime("%Y-%m-%d %H:%M UTC").fill_null("an unknown time")
