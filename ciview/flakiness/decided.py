"""Which of the team's decisions belongs to each fix."""

from __future__ import annotations

import polars as pl

from ciview.frames import Shape, flag, integer, text

FIX_DECISIONS = Shape(
    "the decision on a fix",
    text("decision", "What was last decided about it: `assigned`, `fixed`, `quarantined` or `accepted`"),
    text("decision_outcome", "What came of that, as in the view `decisions`"),
    text("decision_owner", "Who the decision names"),
    text("ticket", "The decision's ticket, or else its cluster's"),
    flag("accepted", "It was accepted and has got no worse, so it ranks last"),
)
DECIDED = Shape(
    "a failed series of a job, and a decision that is about it",
    "job_id series",
    integer("decision_number", "The decision's rank by date"),
    *FIX_DECISIONS.pick("decision decision_outcome decision_owner ticket"),
)


def decisions_of_fixes(losses: pl.DataFrame, decided: pl.DataFrame) -> pl.DataFrame:
    """`FIX_DECISIONS` for each `key` of the losses: the latest decision that touches most of its builds."""
    fixes = losses.group_by("key").agg(
        builds=pl.col("build").n_unique(), losses=pl.len(), cluster_ticket=pl.col("ticket").drop_nulls().min()
    )
    touched = losses.select("key", "build", "job_id", "series").join(decided, ["job_id", "series"])
    touched = touched.join(fixes, "key").sort("decision_number")
    latest = touched.filter(pl.col("build").n_unique().over("key", "decision_number") > pl.col("builds") / 2)
    latest = latest.group_by("key").agg(pl.col("decision", "decision_outcome", "decision_owner", "ticket").last())
    # To accept one test is not to accept the hundred that fail with it.
    standing = touched.unique(["job_id", "series"], keep="last").filter(decision="accepted", decision_outcome="held")
    accepted = standing.filter(pl.len().over("key") > pl.col("losses") / 2)["key"]
    return fixes.join(latest, "key", how="left").select(
        "key",
        "decision",
        "decision_outcome",
        "decision_owner",
        ticket=pl.coalesce("ticket", "cluster_ticket"),
        accepted=pl.col("key").is_in(accepted.implode()),
    )
