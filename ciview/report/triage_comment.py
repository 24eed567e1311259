"""A commit's triage as a pull-request comment, in the manner of PyTorch's Dr. CI."""

from __future__ import annotations

from collections import Counter
from typing import Any

import polars as pl

from ciview.report.comment_layout import LIMIT_BYTES, bullets, commit_name, fitted, folded, paragraphs
from ciview.review.revision import Revision
from ciview.review.triage.categories import BLOCKING, CATEGORIES, UNRELATED
from ciview.text.figures import count
from ciview.text.markdown import markdown_link, markdown_name, markdown_text
from ciview.text.plain import shorten

_GROUPS = {
    "new": ("New", "look at these first"),
    "unknown": ("Unclassified", "nothing shows that these are unrelated"),
    "cancelled": ("Cancelled", "these did not run to their end"),
    "pending": ("Pending", "these have not finished"),
    "broken_trunk": ("Broken on trunk", "these failed in the same way without this change"),
    "flaky": ("Flaky", "these come and go on the same code"),
    "infrastructure": ("Infrastructure", "a runner, the network or a device failed"),
    "unstable": ("Unstable", "these are allowed to fail"),
}
_EVIDENCE_WIDTH = 500


def headline(triage: pl.DataFrame, revision: Revision) -> str:
    """Such as "3 New Failures, 30 Unrelated Failures". A job that only sums up its tests is not counted again."""
    found = Counter(triage.filter(~pl.col("derived"))["category"])
    unrelated = sum(found[category] for category in UNRELATED)
    parts = (
        found["new"] and count(found["new"], "New Failure"),
        found["cancelled"] and count(found["cancelled"], "Cancelled Job"),
        found.total() == found["pending"] and revision.jobs and "No Failures",
        found["pending"] and f"{found['pending']:,} Pending",
        unrelated and count(unrelated, "Unrelated Failure"),
        found["unknown"] and count(found["unknown"], "Unclassified Failure"),
    )
    return ", ".join(str(part) for part in parts if part) or "No Jobs"


def triage_comment(triage: pl.DataFrame, revision: Revision, limit: int = LIMIT_BYTES) -> str:
    own = triage.filter(~pl.col("derived"))
    found = set(own["category"])
    icon = "❌" if found & {*BLOCKING, "cancelled"} else "⏳" if "pending" in found or not revision.jobs else "✅"
    base = " on trunk" if revision.trunk else f" with merge base {commit_name(revision.base)}" if revision.base else ""
    opening = f"As of commit {markdown_link(commit_name(revision.commit), revision.url)}{base}."
    if revision.caveat:
        opening += f" {markdown_text(revision.caveat)}"
    groups = {name: [*map(_item, own.filter(category=name).to_dicts())] for name in CATEGORIES if name in found}

    def write(most: int) -> str:
        sections = (_section(category, items, most) for category, items in groups.items())
        return paragraphs(f"## {icon} {headline(triage, revision)}", opening, *sections)

    return fitted(write, limit)


def _section(category: str, items: list[str], most: int) -> str:
    name, meaning = _GROUPS[category]
    return folded(f"<b>{name}</b> ({len(items):,}): {meaning}", bullets(items, most), is_open=category in BLOCKING)


def _item(row: dict[str, Any]) -> str:
    job = markdown_link(markdown_name(row["job"]), row["url"])
    lines = [
        f"{markdown_name(row['test'])} in {job}" if row["test"] else job,
        markdown_name(row["headline"]),
        markdown_text(shorten(row["evidence"].replace(f" ({row['evidence_url']})", ""), _EVIDENCE_WIDTH)),
    ]
    if row["witness_url"]:
        lines[-1] += f" ({markdown_link('the same failure elsewhere', row['witness_url'])})"
    return "<br>".join(filter(None, lines))
