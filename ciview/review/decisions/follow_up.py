"""Follows a decision on a test, job, cluster or runner through the runs that could have shown its trouble."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from ciview.causes import Causes
from ciview.flakiness.decided import DECIDED
from ciview.flakiness.regimes import last_regime
from ciview.frames.statistics import chance_of_excess, commonest
from ciview.review.decisions.findings import Finding, day_after, has_stopped, outcome_of
from ciview.review.decisions.troubles import Trouble, trouble_of
from ciview.settings import Decision, latest_decisions
from ciview.timeline.bitmaps import Flags
from ciview.timeline.outcomes import Outcomes
from ciview.timeline.renames import renamed
from ciview.timeline.timeline import Timeline

_FALSE_ALARMS = 0.01  # That what was accepted has got worse.
_FEWEST_UNREPORTED = 2


class FollowUp(NamedTuple):
    decision: Decision
    finding: Finding
    failures: pl.DataFrame


def follow_ups_of(
    decisions: Sequence[Decision], timeline: Timeline, outcomes: Outcomes, causes: Causes, verdicts: pl.DataFrame
) -> list[FollowUp]:
    """The decisions in force, the oldest first. Those on benchmarks are left out, since they need a costly fit."""
    found = []
    for decision in latest_decisions(decisions, timeline.until):
        if not decision.benchmark:
            name = renamed(pl.lit(decision.subject), timeline.renames if decision.test else {})
            trouble = trouble_of(decision, pl.select(name).item(), outcomes, causes)
            found.append(FollowUp(decision, _follow(decision, trouble, outcomes, causes, verdicts), trouble.failures))
    return found


def decided_failures(follow_ups: Sequence[FollowUp], timeline: Timeline, causes: Causes) -> pl.DataFrame:
    parts = [DECIDED.schema.to_frame()]
    for number, (decision, finding, failures) in enumerate(follow_ups):
        if decision.job:  # It takes in the tests that fail it.
            failures = causes.failures.join(failures, ["job_id", "cause"], how="semi")
        if decision.job or finding.cause == "breakage":  # A test that begins to fail later is news.
            failures = failures.filter(pl.col("time").min().over("series") < day_after(decision))
        told = {
            "decision_number": number,
            "decision": decision.action,
            "decision_outcome": outcome_of(decision, finding, timeline.until or timeline.newest),
            "decision_owner": decision.owner,
            "ticket": decision.ticket,
        }
        rows = failures.select("job_id", "series").unique()
        parts.append(DECIDED.of(rows.with_columns(pl.lit(value).alias(name) for name, value in told.items())))
    return pl.concat(parts)


def _follow(
    decision: Decision, trouble: Trouble, outcomes: Outcomes, causes: Causes, verdicts: pl.DataFrame
) -> Finding:
    failures, series = trouble.failures, trouble.series.join(verdicts, "series")
    owner = None if trouble.cause == "infrastructure" else series.select(commonest("owner")).item()
    if trouble.cause:  # Passes where it never failed prove nothing.
        series = series.join(failures, "series", how="semi")
    running = series.filter(pl.col("verdict") != "retired")
    if decision.runner:
        jobs = outcomes.jobs.filter(pl.col("runner").is_in(trouble.names), pl.col("status") != "skipped")
        stopped = has_stopped(jobs["time"], outcomes.executions.unique("run", keep="first")["time"])
        last_ran = jobs.select(pl.col("time").max()).item()
    else:
        stopped, last_ran = running.is_empty(), series.select(pl.col("last_ran").max()).item()
    found = Finding(trouble.names, owner, trouble.cause, last_ran=last_ran, stopped=stopped and bool(trouble.names))
    if trouble.cause is None:
        return found

    tries = _jobs_tried(jobs, failures) if decision.runner else _executions_tried(decision, trouble, series, outcomes)
    tries = tries.with_columns(later=_is_later(decision, trouble, outcomes))
    later = tries.filter("later")
    last = failures.row(-1, named=True)
    found = replace(
        found,
        configs=series["config"].n_unique(),
        runs=later.height,
        failures=int(later["failed"].sum()),
        last_seen=last["time"],
        url=last["url"],
    )
    if stopped and last_ran:  # A test that stopped with its job ran until then, though no report says so.
        found = replace(found, last_ran=max([last_ran, *tries["time"].drop_nulls()]))
    found = _with_rates(replace(found, persists=found.failures > 0, other_failures=trouble.others), tries)
    if not (stopped or decision.runner or decision.cluster):
        tries = tries.filter(pl.col("group").is_in(running["series"].implode()))
    several = found.configs > 1 and not decision.cluster
    found = _with_clean_runs(found, tries, dict(series.select("series", "config").iter_rows()) if several else {})
    if (decision.test or decision.cluster) and found.cause == "flake":
        found = _with_unreported(found, trouble, tries, causes)
    doubted = bool(decision.test and found.assumed_runs and "unknown" in running["verdict"])
    return replace(found, unseen=found.unseen or doubted)


def _jobs_tried(jobs: pl.DataFrame, failures: pl.DataFrame) -> pl.DataFrame:
    jobs = jobs.with_columns(group=0, failed=pl.col("job_id").is_in(failures["job_id"].implode()), assumed=False)
    return jobs.filter(pl.col("failed") | (pl.col("status") == "passed")).sort("time", "job_id")


def _executions_tried(decision: Decision, trouble: Trouble, series: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    """A row for each `group` and execution that passed or had the trouble. A series is a group, and so is a cluster."""
    failed, parts = outcomes.bits(trouble.failures), []
    tried, assumed = outcomes.passed | failed, outcomes.assumed - failed
    for each in series["series"]:
        own = np.flatnonzero(tried.row(each))
        flags = {"failed": failed.row(each)[own], "assumed": assumed.row(each)[own]}
        group = np.full(len(own), 0 if decision.cluster else each)
        parts.append(pl.DataFrame({"group": group, "execution": own + tried.layout.first[each], **flags}))
    machines = trouble.cause == "infrastructure"  # Then time matters, not code.
    by_jobs = machines and bool(decision.cluster)  # A job's pass shows that it met no such fault.
    tries = pl.concat(parts).group_by("group", "execution")
    return (
        tries.agg(pl.col("failed").any(), pl.col("assumed").all() & (not by_jobs))
        .join(outcomes.executions.select("execution", "time", "position", "trunk"), "execution")
        .sort("time" if machines else "position", *(["time"] if decision.cluster else []), "execution")
    )


def _is_later(decision: Decision, trouble: Trouble, outcomes: Outcomes) -> pl.Expr:
    later = (pl.col("time") >= day_after(decision)).fill_null(False)
    if decision.action != "fixed" or trouble.cause == "infrastructure":
        return later
    # A branch from before the fix, or a re-run of an old commit, does not hold it.
    head = outcomes.executions.filter("trunk", ~later).select(pl.col("position").max()).item()
    return later if head is None else later & (pl.col("position") >= head).fill_null(True)


def _with_rates(found: Finding, tries: pl.DataFrame) -> Finding:
    """Its present rate against the one that the team saw."""
    tries = tries.sort("time", maintain_order=True)
    before, after = (_at_last_rate(tries.filter(later=later)) for later in (False, True))
    chance = chance_of_excess([after.sum()], [len(after)], [before.sum()], [len(before)])[0]
    return replace(
        found,
        earlier_runs=len(before),
        earlier_failures=int(before.sum()),
        recent_runs=len(after),
        recent_failures=int(after.sum()),
        worse=bool(chance < _FALSE_ALARMS) if before.any() else found.persists and len(before) > 0,
    )


def _at_last_rate(tries: pl.DataFrame) -> Flags:
    failed = tries["failed"].to_numpy()
    return failed[last_regime(failed, tries["time"].to_numpy()).start :] if failed.any() else failed


def _with_clean_runs(found: Finding, tries: pl.DataFrame, configs: Mapping[int, str]) -> Finding:
    """Those of the group that has furthest to go. A flake needs what its verdict does; a breakage, one on trunk."""
    groups = []
    for group in tries.filter(pl.col("failed").any().over("group")).partition_by("group"):
        regime = last_regime(group["failed"].to_numpy(), group["time"].to_numpy())
        passes = group.tail(regime.clean)
        needed = [*passes["trunk"], True].index(True) + 1 if found.cause == "breakage" else regime.clean_needed
        groups.append(
            replace(
                found,
                config=configs.get(group["group"][0]),
                clean_runs=regime.clean,
                assumed_runs=int(passes["assumed"].sum()),
                clean_runs_needed=needed - regime.clean if needed > regime.clean else None,
                mended=needed <= regime.clean,
                mended_at=passes["time"][needed - 1] if needed <= regime.clean else None,
                # The "fix" may have been to disable it, so only a pass that was seen since then counts.
                unseen=passes["assumed"].any() and passes.filter("later")["assumed"].all(),
            )
        )
    return max(groups, key=_way_to_go, default=found)


def _with_unreported(found: Finding, trouble: Trouble, tries: pl.DataFrame, causes: Causes) -> Finding:
    """A job that fails and does not say why may have failed in the old way. That matters if it happens as often."""
    if found.last_seen is None:
        return found
    since_then = pl.col("time") > found.last_seen
    silent = causes.failures.filter(
        "bland",
        ~pl.col("derived"),
        pl.col("cause").is_in(["flake", "unknown"]),
        since_then,
        pl.col("config").is_in(trouble.failures["config"].unique().implode()),
        level="job",
    )
    unreported = silent.join(tries, "execution", how="anti")["execution"].n_unique()
    old = _at_last_rate(tries.filter(~since_then))
    since = unreported + tries.filter(since_then).height
    hidden = unreported >= max(_FEWEST_UNREPORTED, since * old.sum() / max(len(old), 1))
    return replace(found, unreported_runs=unreported, hidden=bool(hidden))


def _way_to_go(found: Finding) -> tuple[int, bool, float]:
    return found.clean_runs_needed or 0, found.unseen, found.mended_at.timestamp() if found.mended_at else 0
