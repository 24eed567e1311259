"""The runs that could have shown a decision's trouble: those that passed, and those that had it."""

from __future__ import annotations

import numpy as np
import polars as pl

from ciview.frames import Shape, flag, integer
from ciview.review.decisions.findings import day_after
from ciview.review.decisions.troubles import Trouble
from ciview.settings import Decision
from ciview.timeline.outcomes import Outcomes

TRIES = Shape(
    "an execution of a group, or a runner's job, in the order in which a fix would reach them",
    integer("group", "What must mend: a test's or job's series, a broken cluster's config, or else all of it"),
    "execution config time position trunk",
    flag("failed", "It had the trouble"),
    flag("assumed", "Its pass was not seen"),
    flag("later", "It came after the decision, and holds the fix if there was one"),
)


def tries_of(decision: Decision, trouble: Trouble, outcomes: Outcomes) -> pl.DataFrame:
    tries = _of_runner(trouble, outcomes) if decision.runner else _of_series(decision, trouble, outcomes)
    return TRIES.of(tries.with_columns(later=_is_later(decision, trouble, outcomes)))


def _of_runner(trouble: Trouble, outcomes: Outcomes) -> pl.DataFrame:
    failed = pl.col("job_id").is_in(trouble.failures["job_id"].implode())
    jobs = outcomes.jobs.filter(pl.col("runner").is_in(trouble.names), failed | (pl.col("status") == "passed"))
    return jobs.with_columns(group=0, failed=failed, assumed=False).sort("time", "job_id")


def _of_series(decision: Decision, trouble: Trouble, outcomes: Outcomes) -> pl.DataFrame:
    failed, parts = outcomes.bits(trouble.failures), []
    tried, assumed = outcomes.passed | failed, outcomes.assumed - failed
    for each in trouble.failures["series"].unique():  # Passes where it never failed prove nothing.
        own = np.flatnonzero(tried.row(each))
        flags = {"failed": failed.row(each)[own], "assumed": assumed.row(each)[own]}
        group = np.full(len(own), 0 if decision.cluster else each)
        parts.append(pl.DataFrame({"group": group, "execution": own + tried.layout.first[each], **flags}))
    machines = trouble.cause == "infrastructure"  # Then time matters, not code.
    by_jobs = machines and bool(decision.cluster)  # A job's pass shows that it met no such fault.
    by_config = trouble.cause == "breakage" and decision.cluster  # One config's pass says nothing of another.
    return (
        pl.concat(parts)
        .group_by("group", "execution")
        .agg(pl.col("failed").any(), pl.col("assumed").all() & (not by_jobs))
        .join(outcomes.executions.select("execution", "config", "time", "position", "trunk"), "execution")
        .with_columns(group=pl.col("config").rank("dense") if by_config else "group")
        .sort("time" if machines else "position", *(["time"] if decision.cluster else []), "execution")
    )


def _is_later(decision: Decision, trouble: Trouble, outcomes: Outcomes) -> pl.Expr:
    later = (pl.col("time") >= day_after(decision)).fill_null(False)
    if decision.action != "fixed" or trouble.cause == "infrastructure":
        return later
    # A branch from before the fix, or a re-run of an old commit, does not hold it.
    head = outcomes.executions.filter("trunk", ~later).select(pl.col("position").max()).item()
    return later if head is None else later & (pl.col("position") >= head).fill_null(True)
