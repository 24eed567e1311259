"""What Docker, a task runner or a clock puts before each line of a tool's output."""

from __future__ import annotations

import re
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
_SEVERITY = re.compile(r"(?i)\[?(?:info|warn|warning|error|fatal|debug|trace|note|help|hint)[\]:]")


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
    whole, line, label = pl.col("whole"), pl.col("line"), pl.col("label")
    parts = (
        pl.LazyFrame({"whole": lines}, {"whole": pl.String})
        .with_columns(line=whole.str.replace(_KNOWN, ""))
        .with_columns(label=line.str.extract(_POSSIBLE, 0).str.strip_chars_end())
        .with_columns(
            prefix=whole.str.strip_suffix(line), repeated=(label == label.shift(1)) & (label == label.shift(2))
        )
        .collect()
    )
    # Only a label stands on line after line, and before blank and indented ones too.
    labels = {name for name in set(parts["label"].filter(parts["repeated"])) if not _SEVERITY.match(name)}
    if labels:
        after = line.str.replace(_POSSIBLE, "")
        labels &= set(parts.filter(after.str.contains(r"^(?:\s|$)"))["label"])
        bare = pl.when(label.is_in(list(labels))).then(after.str.replace(_KNOWN, "")).otherwise(line)
        parts = parts.with_columns(line=bare, prefix=whole.str.strip_suffix(bare)) if labels else parts
    return parts[["prefix", "line"]].rechunk()  # A pattern costs as much again for each chunk.
