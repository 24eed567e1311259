"""The explanations that compete with flaking: which cases each covers, and how plausible its shape is."""

from __future__ import annotations

import math

import polars as pl

from ciview.causes import streaks
from ciview.causes.changes import Changes
from ciview.causes.parameters import Parameters
from ciview.frames import Shape, flag, integer, number
from ciview.timeline.outcomes import Outcomes

MEMBERS = Shape(
    "a case, in a streak that one explanation may cover",
    integer("case", "The case"),
    integer("streak", "The streak"),
    integer("onset", "The streak's first case"),
    integer("length", "Its commits, or in time its runs"),
    number("weight", "The log of what its size, length and messages add to its evidence"),
    flag("blameless", "No commit can be to blame for it"),
    flag("follows", "It shares the streak's score, but is no evidence for it"),
)


def explanations(cases: pl.DataFrame, outcomes: Outcomes, changes: Changes, p: Parameters) -> dict[str, pl.DataFrame]:
    """The members of each."""
    by_commit, in_time = streaks.by_commit(cases, outcomes), streaks.by_time(cases)
    found = {
        "breakage": _breakages(by_commit, cases, outcomes, changes, p),
        "wandering": _wandering(streaks.wandering(cases, outcomes), cases, p),
        "external": _external(in_time, cases, p),
        "change": _changes(streaks.by_branch(cases), cases, by_commit, p),
        "outage": _outages(in_time, cases, p),
    }
    return {name: MEMBERS.of(members) for name, members in found.items()}


def _lasting(is_open: pl.Expr | bool) -> pl.Expr:
    """Most faults are soon mended: one lasts n commits with chance 1/n(n+1), and so at least n with chance 1/n."""
    length = pl.col("length")
    return pl.col("size").log() - length.log() - pl.when(is_open).then(0).otherwise((length + 1).log())


def _summed(members: pl.DataFrame, cases: pl.DataFrame, order: list[pl.Expr | str], **facts: pl.Expr) -> pl.DataFrame:
    """The members, with facts of their streaks. `size` is that of the first in this order."""
    rows = members.join(cases, "case").sort(*order, "case")
    sums = rows.group_by("streak").agg(onset=pl.col("case").first(), size=pl.col("size").first(), **facts)
    return members.join(sums, "streak").with_columns(blameless=False, follows=False)


def _breakages(
    members: pl.DataFrame, cases: pl.DataFrame, outcomes: Outcomes, changes: Changes, p: Parameters
) -> pl.DataFrame:
    position = pl.col("position").filter("trunk")
    found = _summed(
        members,
        cases,
        [~pl.col("trunk"), "execution"],
        length=position.n_unique(),
        first=position.min(),
        last=position.max(),
        good=pl.col("good").first(),
        fix=pl.col("fix").first(),
    )
    good, fix = (outcomes.of_executions(found[edge], "position").to_series() for edge in ("good", "fix"))
    found = found.with_columns(good=good, fix=fix, blameless=changes.touch_no_code(good, found["first"]))
    repairs = changes.repairs(found.unique("streak"))
    lift = pl.when(pl.col("revert").any()).then(p.reverted).otherwise(p.followed_up).log()
    found = found.join(repairs.group_by("streak").agg(repaired=lift), "streak", how="left")
    outside = pl.col("blameless") * math.log(p.external)
    return found.with_columns(weight=_lasting(pl.col("fix").is_null()) + pl.col("repaired").fill_null(0) + outside)


def _wandering(members: pl.DataFrame, cases: pl.DataFrame, p: Parameters) -> pl.DataFrame:
    found = _summed(members, cases, ["execution"], length=pl.col("position").n_unique())
    found = found.with_columns(weight=_lasting(False) + pl.col("spared") * math.log(p.spared))
    # In a large CI some config has a common flake at every commit, so only the streak's own config is evidence.
    own = members.select("case", "streak", own=True)
    covered = streaks.followers(members, cases).join(own, ["case", "streak"], how="left")
    covered = covered.join(found.drop("case").unique("streak"), "streak")
    return covered.with_columns(follows=pl.col("own").is_null())


def _changes(members: pl.DataFrame, cases: pl.DataFrame, broken: pl.DataFrame, p: Parameters) -> pl.DataFrame:
    """A change seldom fails in just the way that its base does."""
    like_base = pl.col("case").is_in(broken["case"].implode()).first()
    found = _summed(members, cases, ["time_rank"], length=pl.col("code").n_unique(), like_base=like_base)
    return found.with_columns(weight=_lasting(True) + pl.col("like_base") * math.log(p.lookalike))


def _external(members: pl.DataFrame, cases: pl.DataFrame, p: Parameters) -> pl.DataFrame:
    """Pushes to one branch show nothing outside it."""
    place = pl.when("trunk").then("run").otherwise("topic_branch")
    found = _summed(members, cases, ["time_rank"], length=place.n_unique(), over=pl.col("passed_since").any())
    weight = _lasting(~pl.col("over")) + pl.col("spared") * math.log(p.stale)
    return found.filter(pl.col("length") > 1).with_columns(weight=weight, blameless=True)


def _outages(members: pl.DataFrame, cases: pl.DataFrame, p: Parameters) -> pl.DataFrame:
    hours = (pl.col("time").max() - pl.col("time").min()).dt.total_seconds().fill_null(0) / 3600
    facts = {"hours": hours, "network": pl.col("network").all(), "over": pl.col("passed_since").any()}
    found = _summed(members, cases, ["time_rank"], length=pl.col("run").n_unique(), **facts)
    weight = _lasting(~pl.col("over")) - pl.col("hours") / p.outage_hours + pl.col("spared") * math.log(p.spared)
    return found.with_columns(weight=weight + pl.col("network") * math.log(p.network_message))
