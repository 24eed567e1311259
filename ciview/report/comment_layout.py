"""Laying Markdown out as a comment or an issue, within GitHub's limit on their size."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ciview.text.figures import short_commit
from ciview.text.markdown import markdown_name

# GitHub takes 65,536 characters in a comment or an issue. Counting bytes is safe whatever it calls a character.
LIMIT_BYTES = 65_000
SIMULATED = "**This data is simulated.**"

_ROWS_TO_TRY = (200, 100, 50, 20, 10, 5, 2, 1)


def fitted(write: Callable[[int], str], limit: int = LIMIT_BYTES) -> str:
    """The text with as many rows in each list as fit."""
    for rows in _ROWS_TO_TRY:
        if len((text := write(rows)).encode()) <= limit:
            return text
    return cut(write(0), limit)


def cut(text: str, limit: int = LIMIT_BYTES) -> str:
    """Whole lines only, so that no escape is split."""
    if len(text.encode()) <= limit:
        return text
    ending = "\n\n(Cut short to fit.)"
    return text.encode()[: limit - len(ending)].rpartition(b"\n")[0].decode() + ending


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


def bullets(items: Sequence[str], most: int) -> str:
    more = [f"and {len(items) - most:,} more"] * (len(items) > most)
    return "\n".join(f"- {item}" for item in (*items[:most], *more))


def folded(summary: str, body: str, *, is_open: bool = False) -> str:
    """The summary is HTML, so it must hold no text from CI."""
    return f"<details{' open' * is_open}><summary>{summary}</summary>\n\n{body}\n\n</details>"


def commit_name(commit: str) -> str:
    return markdown_name(short_commit(commit))
