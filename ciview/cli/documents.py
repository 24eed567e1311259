"""What `ciview show` prints in place of a table: a comment, a page, a digest, or a test runner's arguments."""

from __future__ import annotations

from typing import Any

import polars as pl

from ciview.cli.output import print_frame
from ciview.cli.terminal import say, warn
from ciview.history import History
from ciview.report.comment_layout import SIMULATED, paragraphs
from ciview.report.comparison_comment import comparison_comment
from ciview.report.digest import digest
from ciview.report.run_page import run_page
from ciview.report.skip_lists import skip_list
from ciview.report.triage_comment import headline, triage_comment
from ciview.review.revision import Revision
from ciview.sources.bazel import missing_targets
from ciview.text.figures import count, short_commit
from ciview.views import VIEWS


def markdown_document(ci: History, view: str, frame: pl.DataFrame, arguments: dict[str, Any]) -> str | None:
    """None for a view whose Markdown is its table."""
    if view == "summary":
        return digest(ci.review(**arguments))
    if view == "triage":
        text = triage_comment(frame, ci.revision(arguments.get("commit"), arguments.get("pr")))
    elif view == "compare":
        text = comparison_comment(frame, arguments["base"], arguments["head"])
    elif view == "run_summary" and (frame.height == 1 or arguments.keys() & {"commit", "pr"}):
        text = run_page(frame, ci.run_jobs(**arguments), ci.run_annotations(**arguments))
    else:
        return None
    return paragraphs(text, SIMULATED if ci.window().simulated else None)


def print_triage(triage: pl.DataFrame, revision: Revision, limit: int | None) -> None:
    """The headline, then the table, less the jobs that only sum up their tests."""
    base = f" with merge base {short_commit(revision.base)}" if revision.base and not revision.trunk else ""
    say(f"{headline(triage, revision)}, as of commit {short_commit(revision.commit)}{base}.")
    if revision.caveat:
        warn(revision.caveat)
    if triage.height:
        print_frame(triage.filter(~pl.col("derived")), "table", shape=VIEWS["triage"].shape, limit=limit)


def runner_arguments(ci: History, quarantine: pl.DataFrame, runner: str) -> str:
    """A decision stands until the team ends it, even when its test is ready."""
    tests = quarantine.filter(~pl.col("ready") | pl.col("how").eq_missing("decided"))["test"].unique()
    lines, left_out = skip_list(runner, set(tests), ci.flakiness()["test"].drop_nulls().unique())
    if left_out:
        warn(f"Left out {count(len(left_out), 'test')} that cannot be named to {runner}, such as {left_out[0]}")
    return "\n".join(_existing(lines) if runner == "bazel" and lines else lines)


def _existing(patterns: list[str]) -> list[str]:
    """Bazel runs nothing if it is told to leave out a target that does not exist."""
    gone = missing_targets([pattern.removeprefix("-") for pattern in patterns])
    if gone is None:
        warn("Bazel could not be asked here which targets exist. One that is gone stops it: use --for bazel-query")
        return patterns
    if gone:
        warn(f"Left out {count(len(gone), 'target')} that this workspace lacks, such as {min(gone)}")
    return [pattern for pattern in patterns if pattern.removeprefix("-") not in gone]
