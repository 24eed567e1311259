"""The one comment that a pull request gets: its triage, and its benchmarks if any were measured."""

from __future__ import annotations

import hashlib

from ciview.history import History
from ciview.report.comment_layout import LIMIT_BYTES, SIMULATED, paragraphs
from ciview.report.comparison_comment import comparison_comment
from ciview.report.triage_comment import triage_comment
from ciview.review.revision import Revision

_FOOTER = "<sub>ciview keeps this comment up to date.</sub>"
_ROOM = LIMIT_BYTES - 200  # Less the marker and the footer.


def pull_request_comment(ci: History, pr: int) -> str:
    """Its first line is its marker. Two projects that publish to one repository keep a comment each."""
    revision = ci.revision(pr=pr)
    benchmarks = _benchmarks(ci, revision, _ROOM // 3 if revision.jobs else _ROOM)
    triage = None
    if revision.jobs or not benchmarks:
        triage = triage_comment(ci.triage(pr=pr), revision, _ROOM - len(benchmarks.encode()))
    project = hashlib.blake2b(revision.project.encode(), digest_size=4).hexdigest()
    simulated = SIMULATED if ci.window().simulated else None
    return paragraphs(f"<!-- ciview:comment:{project} -->", triage, benchmarks, simulated, _FOOTER)


def _benchmarks(ci: History, revision: Revision, limit: int) -> str:
    if not revision.measured:
        return ""
    if revision.base is None:
        return "## ❔ Benchmarks\n\nThey were measured, but there is no known merge base to compare with."
    return comparison_comment(ci.compare(revision.base, revision.commit), revision.base, revision.commit, limit)
