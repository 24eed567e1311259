"""A finding in words."""

from __future__ import annotations

from datetime import datetime

from ciview.review.decisions.findings import Finding, day_after
from ciview.settings import Decision
from ciview.text.figures import count, percent
from ciview.text.plain import shorten

_TITLE_WIDTH = 60


def evidence_of(decision: Decision, found: Finding, now: datetime | None) -> str:
    if not found.names:
        return f"no {decision.kind} of this name is in the history"
    if now is None:
        return "the history has no times"
    facts = _of_benchmark(decision, found) if decision.benchmark else _of_failures(decision, found)
    if found.other_failures:
        facts.append(_other_failures(decision, found))
    if found.stopped:
        where = " where it failed" if found.cause and (decision.test or decision.cluster) else ""
        facts.append(f"has not run{where}" + (f" since {found.last_ran:%Y-%m-%d}" if found.last_ran else ""))
    return "; ".join(facts)


def _unit(decision: Decision) -> str:
    return "job" if decision.runner else "run"


def _other_failures(decision: Decision, found: Finding) -> str:
    """With their words, since the team may know them for the old trouble."""
    such_as = f" ({shorten(found.other_title, _TITLE_WIDTH)})" if found.other_title else ""
    return f"failed in another way in {count(found.other_failures, _unit(decision))} since the decision{such_as}"


def _of_failures(decision: Decision, found: Finding) -> list[str]:
    if found.cause is None:
        return [f"it has no {'infrastructure failure' if decision.runner else 'failure of its own'} in the history"]
    if not found.runs:
        return [] if found.stopped or found.other_failures else ["no result since the decision"]
    failed = _failed(decision, found)
    if found.failures:
        runs = count(found.runs, _unit(decision)) + (f" of {found.configs} configs" if found.configs > 1 else "")
        facts = [f"{failed} in {found.failures:,} of {runs} since the decision, last on {found.last_seen:%Y-%m-%d}"]
    elif found.last_seen:
        stale = ", on code from before the fix" if found.last_seen >= day_after(decision) else ""
        facts = [f"last {failed} on {found.last_seen:%Y-%m-%d}{stale}"]
    else:
        facts = []
    if decision.action == "accepted" and found.failures:
        return facts + _against_before(found)
    if found.clean_runs and (found.mended or not found.failures):
        facts.append(_clean_runs(decision, found))
        if decision.action != "accepted" and not found.stopped and not (decision.action == "fixed" and found.persists):
            facts += _what_is_lacking(found)
    return facts


def _failed(decision: Decision, found: Finding) -> str:
    """The verb, which says in what way if the subject leaves that open."""
    by_id = decision.cluster and "*" not in decision.cluster and decision.cluster not in found.names
    if not (by_id or decision.runner or found.other_failures):
        return "failed"
    if found.title and (by_id or found.cause == "infrastructure"):  # Each is one cluster.
        return f'failed with "{shorten(found.title, _TITLE_WIDTH)}"'
    return {"flake": "flaked", "breakage": "failed from its breakage"}.get(found.cause or "", "failed in the old way")


def _against_before(found: Finding) -> list[str]:
    if not found.earlier_runs:
        return []
    before = f"{found.earlier_failures:,} of {found.earlier_runs:,} before"
    if found.worse:  # It is the last stretch that is judged, which the whole count may hide.
        lately = f"{found.recent_failures:,} of the last {found.recent_runs:,} is " * (found.recent_runs < found.runs)
        return [f"{lately}worse than {before}"]
    higher = found.recent_failures * found.earlier_runs > found.earlier_failures * found.recent_runs
    return [f"{'not clearly' if higher else 'no'} worse than {before}"]


def _clean_runs(decision: Decision, found: Finding) -> str:
    where = f" in {found.config}" if found.config else f" of {found.configs} configs" if found.configs > 1 else ""
    share = "all" if found.assumed_runs == found.clean_runs else f"{found.assumed_runs:,}"
    assumed = f", {share} assumed from passing jobs" if found.assumed_runs else ""
    return f"{count(found.clean_runs or 0, f'clean {_unit(decision)}')}{where} since{assumed}"


def _what_is_lacking(found: Finding) -> list[str]:
    if found.clean_runs_needed:
        return [f"{found.clean_runs_needed:,} more needed"]
    if found.hidden:
        return [f"{count(found.unreported_runs, 'run')} failed with no report, which may hide it"]
    return ["it may just be disabled"] if found.unseen else []


def _of_benchmark(decision: Decision, found: Finding) -> list[str]:
    if found.last_seen is None:
        return ["no regression of it was found for that date"]
    size = "" if found.change_pct is None else f" of {percent(abs(found.change_pct) / 100)}"
    step = f"regression{size} on {found.last_seen:%Y-%m-%d}"
    if found.worse:
        return [f"a new {step}"]
    if found.mended:
        only = " only" if found.persists and decision.action == "fixed" else ""
        when = f"{only} on {found.mended_at:%Y-%m-%d}" if found.mended_at else ""
        return [f"the {step} was undone{when}"]
    return [f"the {step} stands, {count(found.runs, 'measured commit')} after the decision"]
