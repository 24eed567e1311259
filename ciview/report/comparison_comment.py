"""One commit's benchmarks against another's, as a pull-request comment: what moved, then all the rest folded away."""

from __future__ import annotations

from collections import Counter
from typing import Any

import polars as pl

from ciview.report.comment_layout import LIMIT_BYTES, commit_name, fitted, folded, paragraphs
from ciview.text.figures import count, number
from ciview.text.markdown import markdown_name, markdown_table, markdown_text
from ciview.text.plain import shorten

_HEADER = ("benchmark", "base", "head", "change", "verdict", "why")
_NUMBERS = ("base", "head", "change")
_MOVED = ("worse", "better")
_WORDS = {"noise": "within noise", "unknown": "undecided"}


def comparison_comment(comparison: pl.DataFrame, base: str, head: str, limit: int = LIMIT_BYTES) -> str:
    verdicts = set(comparison["verdict"])
    icon = "⚠️" if "worse" in verdicts else "❔" if "unknown" in verdicts else "✅"
    suites = comparison.sort("suite", maintain_order=True).partition_by("suite")
    opening = f"Commit {commit_name(head)} against {commit_name(base)}.{_gate(comparison)}"

    def write(most: int) -> str:
        sections = (_suite(suite, most) for suite in suites)
        return paragraphs(f"## {icon} Benchmarks: {_tally(comparison)}", opening, *sections)

    return fitted(write, limit)


def _gate(comparison: pl.DataFrame) -> str:
    decisive = comparison.filter(verdict="worse")["decisive"].drop_nulls()
    if decisive.all():
        return ""
    doubtful = count(int((~decisive).sum()), "worse benchmark is", "worse benchmarks are")
    return f" {doubtful} doubtful: among so many, chance may have done it."


def _tally(comparison: pl.DataFrame) -> str:
    found = Counter(comparison["verdict"])  # They come worst first.
    return ", ".join(f"{many:,} {_WORDS.get(verdict, verdict)}" for verdict, many in found.items())


def _suite(suite: pl.DataFrame, most: int) -> str:
    has_moved = pl.col("verdict").is_in(_MOVED) | pl.col("decisive").fill_null(False)
    moved, rest = ([*map(_row, part.to_dicts())] for part in (suite.filter(has_moved), suite.filter(~has_moved)))
    others = count(len(rest), "other benchmark" if moved else "benchmark")
    return paragraphs(
        f"### {markdown_name(suite['suite'][0])}",
        f"{count(suite.height, 'benchmark')}: {_tally(suite)}.",
        markdown_table(_HEADER, moved, most, _NUMBERS) if moved else None,
        folded(others, markdown_table(_HEADER, rest, most, _NUMBERS)) if rest else None,
    )


def _row(row: dict[str, Any]) -> list[str]:
    unit = markdown_text(shorten(row["unit"] or "", 40))
    values = ("" if row[side] is None else f"{number(row[side])} {unit}" for side in ("base_value", "head_value"))
    change = "" if row["change_pct"] is None else f"{row['change_pct']:+.1f}%"
    verdict = f"**{row['verdict']}**" if row["verdict"] in _MOVED else row["verdict"]
    return [markdown_name(row["benchmark"]), *values, change, verdict, markdown_text(row["reason"])]
