"""The weekly review in a few lines, for a chat. Most chats show no tables, so it uses lists."""

from __future__ import annotations

from typing import Any

import polars as pl

from ciview.report.comment_layout import paragraphs
from ciview.review.window import Window
from ciview.text.figures import count, figure
from ciview.text.markdown import markdown_link, markdown_name, markdown_text

_FIXES = 5


def digest(window: Window, summary: pl.DataFrame, fixes: pl.DataFrame) -> str:
    """Figures that were not measured, and causes that lost no build, are left out."""
    dates, before = "all history", "before"
    if window.since and window.until:
        dates = f"{window.since:%Y-%m-%d} to {window.until:%Y-%m-%d}"
        before = "last week" if round((window.until - window.since).total_seconds() / 86_400) == 7 else "before"
    figures = [_figure(row, before) for row in summary.drop_nulls("value").to_dicts()]
    ranked = [f"{rank}. {_fix(row)}" for rank, row in enumerate(fixes.head(_FIXES).to_dicts(), 1)]
    return paragraphs(
        f"**{markdown_text(window.title or 'CI review')}: {dates}**{' (simulated data)' * window.simulated}",
        "\n".join(f"> ⚠️ {markdown_text(caveat)}" for caveat in window.caveats),
        "\n".join(filter(None, figures)),
        "**Fix first**" if ranked else None,
        "\n".join(ranked),
    )


def _figure(row: dict[str, Any], before: str) -> str | None:
    if row["cause"] and not row["value"] and not row["previous"]:
        return None
    previous = "" if row["previous"] is None else f" ({before} {figure(row['previous'], row['unit'])})"
    line = (
        f"**{figure(row['value'], row['unit'])}**{previous}{', ' * bool(row['detail'])}{markdown_text(row['detail'])}"
    )
    return f"  - {row['cause']}: {line}" if row["cause"] else f"- {row['figure'].capitalize()}: {line}"


def _fix(row: dict[str, Any]) -> str:
    facts = [row["cause"], f"lost {count(row['builds_lost'], 'build')}"]
    facts += [f"a fix wins back {row['builds_won_back']:,}"] if row["builds_won_back"] is not None else []
    facts += [f"owner {markdown_name(row['owner'])}"] if row["owner"] else []
    return f"{markdown_link(markdown_name(row['fix']), row['url'])}: {', '.join(facts)}"
