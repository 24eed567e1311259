"""The frames that say why each failure happened."""

from __future__ import annotations

from ciview.causes.evidence import CAUSES
from ciview.clusters.failures import FAILED_TESTS
from ciview.clusters.user_rules import SIGNED
from ciview.frames import Shape, flag, integer, text, time

FAILURES = Shape(
    "a failed attempt of a test, or a failed job; the oldest first",
    "job_id series execution level test config owner attempt",
    *FAILED_TESTS.pick("passed_at"),
    "run run_attempt workflow commit branch pr trunk position time job runner url",
    *SIGNED.columns,
    "cause evidence evidence_url derived",
    flag("proven", "Whether the same code was seen to pass, so that the flake is not just inferred"),
    integer("breakage", "The breakage that it is part of"),
)
BREAKAGES = Shape(
    "a stretch in which one series was broken",
    integer("breakage", "Its number"),
    "series cluster",
    text("last_good", "The last trunk commit that passed before it"),
    text("first_bad", "The first that failed; null where no commit is to blame"),
    text("fixed_by", "The first that passed again"),
    integer("good_execution", "The execution of `last_good`"),
    integer("bad_execution", "Its first failed execution"),
    integer("fix_execution", "That of `fixed_by`"),
    integer("good_position", "The rank of `last_good` in commit order"),
    integer("bad_position", "The same for its first failure"),
    integer("commits", "How many commits failed"),
    flag("open", "Whether it is still broken"),
    flag("external", "Whether it began on code that passes at other times"),
    time("started_at", "When it first failed"),
    time("ended_at", "When it passed again"),
    "evidence",
    text("url", "Its first failure's page"),
)
FAILURES_BY_CAUSE = [integer(cause, f"Its failures whose cause is `{cause}`") for cause in CAUSES]
