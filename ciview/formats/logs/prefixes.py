"""What Docker, a task runner or a clock puts before each line of a tool's output."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from ciview.formats.logs.cleaning import GAP

_STAMP = (
    r"##\[error\]"
    r"|\[(?:[0-9-]{10}[ T])?[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?\](?: |$)"  # gulp, prove, TeamCity
    r"|(?:[0-9-]{10}[ T]|[A-Z][a-z]{2} [0-9]{2} )?[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?"
    r"(?:Z|[+-][0-9:]{4,5})?(?: |$)"
)
_LABEL = (
    r"#[0-9]+ [0-9]+\.[0-9]+(?: |$)"  # BuildKit
    r"|[A-Za-z0-9_.-]+[-_][0-9]+ {1,30}\|(?: |$)"  # Docker Compose
    r"|[@A-Za-z0-9_/.-]+:(?:build|test|lint|typecheck):(?: |$)"  # Turborepo
    r"| +\[(?:exec|java|javac|junit)\] "  # Ant
    r"|\[rank[0-9]+\]: ?"  # torchrun
)
_KNOWN = f"^(?:{_STAMP}|{_LABEL})+"
# Labels of Nx, Lerna, pnpm, concurrently, kubectl and named containers, which ordinary lines resemble.
_POSSIBLE = (
    r"^(?:[@a-z][A-Za-z0-9@/_.:-]*(?: [a-z][a-z0-9:-]*)?:|\[[@A-Za-z0-9][A-Za-z0-9@/_.: -]*\]:?|[a-z][a-z0-9_.-]* +\|)"
    r"(?: |$)"
)
_SEVERITY = r"(?i)^\[?(?:info|warn|warning|error|fatal|debug|trace|note|help|hint)[\]:]"


def without_prefixes(lines: Sequence[str]) -> list[str]:
    """The lines as their tools printed them."""
    return split(lines)["line"].to_list()


def untangled(lines: Sequence[str]) -> list[str]:
    """The lines as their tools printed them, one label's after another's, since tasks run side by side."""
    parts = split(lines).filter(pl.col("line") != "")
    label = pl.col("prefix").str.replace_all(rf"{_STAMP}| [0-9]+\.[0-9]+", "").str.replace_all(" ", "")
    streams = parts.group_by(label, maintain_order=True).agg("line")
    # The job's own last words follow all that its tasks printed.
    streams = streams.sort(pl.col("prefix") == "", maintain_order=True)
    return [line for stream in streams["line"].to_list() for line in (GAP, *stream)][1:]


def split(lines: Sequence[str]) -> pl.DataFrame:
    """Each line's `prefix`, and the `line` after it."""
    whole = pl.Series(lines, dtype=pl.String)
    rest = whole.str.replace(_KNOWN, "")
    label = rest.str.extract(_POSSIBLE, 0).str.strip_chars_end()
    after = rest.str.replace(_POSSIBLE, "")
    # Only a label stands on line after line, and before blank and indented ones too.
    repeated = label.filter((label == label.shift(1)) & (label == label.shift(2)))
    proven = set(repeated.filter(~repeated.str.contains(_SEVERITY))) & set(
        label.filter(after.str.contains("^(?:\\s|$)"))
    )
    if proven:
        rest = after.str.replace(_KNOWN, "").zip_with(label.is_in(list(proven)).fill_null(False), rest)
    return pl.DataFrame({"whole": whole, "line": rest}).select(
        prefix=pl.col("whole").str.strip_suffix(pl.col("line")), line="line"
    )
