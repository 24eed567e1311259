"""What the history shows of a decision's subject, the outcome that this gives, and the evidence in words."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import polars as pl

from ciview.settings import Decision
from ciview.text.figures import count, percent

_MISSED_GAPS, _FEWEST_MISSED, _SHORTEST_SILENCE = 8, 5, timedelta(days=2)


@dataclass(frozen=True)
class Finding:
    """The view declares those of its fields that are columns."""

    names: tuple[str, ...] = ()
    subject_owner: str | None = None
    cause: str | None = None  # None if nothing was ever wrong with it.
    runs: int = 0
    failures: int = 0
    earlier_rate: float | None = None
    clean_runs: int | None = None
    assumed_runs: int | None = None
    clean_runs_needed: int | None = None
    change_pct: float | None = None
    last_seen: datetime | None = None
    last_ran: datetime | None = None
    url: str | None = None
    persists: bool = False  # The trouble has shown since the decision.
    worse: bool = False
    stopped: bool = False
    mended: bool = False
    mended_at: datetime | None = None
    unseen: bool = False  # That it mended rests on assumed passes.


def day_after(decision: Decision) -> datetime:
    """A fix may land at any hour of its day, so only later days count against it."""
    return datetime.combine(min(decision.date, date.max - timedelta(1)), datetime.min.time(), UTC) + timedelta(1)


def has_stopped(own: pl.Series, runs: pl.Series) -> bool:
    """Whether the project's runs have long gone on without a runner or a benchmark. Both are times."""
    own, runs = own.drop_nulls().unique().sort(), runs.drop_nulls().sort()
    if own.is_empty() or runs.is_empty():
        return False
    usual_gap = runs.is_between(own[0], own[-1]).sum() / len(own)
    missed = (runs > own[-1]).sum()
    return bool(runs[-1] - own[-1] > _SHORTEST_SILENCE and missed >= max(_FEWEST_MISSED, _MISSED_GAPS * usual_gap))


def outcome_of(decision: Decision, found: Finding, now: datetime | None) -> str:
    """`now` is the history's end, so that an old review reads the same on any day."""
    late = bool(decision.due and now and decision.due < now.date())
    if not found.names or now is None:
        return "unknown"
    if decision.action == "accepted":
        return "came_back" if found.worse else "stopped_running" if found.stopped else "overdue" if late else "held"
    if decision.action == "fixed" and found.persists:
        return "came_back"
    if found.stopped and decision.action != "quarantined":  # A quarantine often stops it on purpose.
        return "stopped_running"
    mended = found.mended and found.runs > 0 and not found.stopped
    if mended and not found.unseen:
        return "held"
    if decision.action == "fixed":
        return "unknown" if mended or found.cause is None else "too_early"
    return "overdue" if late else "open"


def evidence_of(decision: Decision, found: Finding, now: datetime | None) -> str:
    if not found.names:
        return f"no {decision.kind} of this name is in the history"
    if now is None:
        return "the history has no times"
    facts = _of_benchmark(decision, found) if decision.kind == "benchmark" else _of_failures(decision, found)
    if found.stopped:
        where = " where it failed" if found.cause and decision.kind in ("test", "cluster") else ""
        facts.append(f"has not run{where}" + (f" since {found.last_ran:%Y-%m-%d}" if found.last_ran else ""))
    return "; ".join(facts)


def _of_failures(decision: Decision, found: Finding) -> list[str]:
    if found.cause is None:
        return ["no failure of its own is in the history"]
    if not found.runs:
        return [] if found.stopped else ["no run since the decision has shown it to pass or fail"]
    if found.failures:
        facts = [f"failed in {found.failures:,} of {count(found.runs, 'run')} since the decision"]
        facts[0] += f", last on {found.last_seen:%Y-%m-%d}"
    else:
        facts = [f"last failed on {found.last_seen:%Y-%m-%d}"] if found.last_seen else []
    if decision.action == "accepted" and found.earlier_rate is not None:
        facts.append(f"{'worse' if found.worse else 'not clearly worse'} than the {percent(found.earlier_rate)} before")
    elif found.clean_runs and (found.mended or not found.failures):
        facts.append(f"{count(found.clean_runs, 'clean run')} since then")
        if found.assumed_runs:
            share = "all" if found.assumed_runs == found.clean_runs else f"{found.assumed_runs:,}"
            facts[-1] += f", {share} assumed from passing jobs"
        if found.clean_runs_needed and not found.stopped:
            facts.append(f"{found.clean_runs_needed:,} more needed")
        elif found.unseen:
            facts.append("a disabled test would look the same")
    return facts


def _of_benchmark(decision: Decision, found: Finding) -> list[str]:
    if found.last_seen is None:
        return ["no regression of it is in the history"]
    size = "" if found.change_pct is None else f" of {percent(abs(found.change_pct) / 100)}"
    step = f"regression{size} on {found.last_seen:%Y-%m-%d}"
    if found.worse:
        return [f"a new {step}"]
    if found.mended:
        return [f"the {step} was undone"]
    return [f"the {step} stands, {count(found.runs, 'run')} after the decision"]
