"""How each series moved between the states of a test policy: by ciview's verdicts, or by Ray's rules."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple, get_args

import numpy as np
import polars as pl

from ciview.analysis.findings import Findings
from ciview.analysis.regimes import last_regime
from ciview.analysis.scope import Scope
from ciview.analysis.verdicts import first_attempts
from ciview.analysis.views import ray
from ciview.analysis.views.triage import listed_in
from ciview.errors import UsageError
from ciview.settings import Rules
from ciview.text.figures import count

# The gravest first.
STATES = ("jailed", "consistently_failing", "flaky", "failing", "passing")

_PAUSES_TRIED = 4  # A series' longest, as the ends of earlier spells. Trying every pause would take seconds.
_MOVES = pl.Schema({"series": pl.Int64, "order": pl.Int64, "state": pl.String, "reason": pl.String})

_Move = tuple[int, int, str, str]


class _Span(NamedTuple):
    """A stretch of time in one state. Its ends are slots' ranks in time."""

    state: str
    start: int
    stop: float
    why: str
    why_over: str


def transitions(findings: Findings, scope: Scope, rules: str | None = None) -> pl.DataFrame:
    """The newest first."""
    moves = scope.narrow(moves_of(findings, rules_in_force(findings, rules)).join(findings.named, "series"))
    return moves.sort("order", "number", "series", descending=[True, True, False]).select(
        "time", "level", "test", "config", "previous", "state", "reason", "commit", "run", "url", "owner"
    )


def rules_in_force(findings: Findings, rules: str | None) -> str:
    if rules is not None and rules not in get_args(Rules):
        raise UsageError(f"there are no rules {rules!r}; the rules are {', '.join(get_args(Rules))}")
    return rules or findings.snapshot.settings.policy.rules


def moves_of(findings: Findings, rules: str) -> pl.DataFrame:
    """Every transition, in order within its series. Each series begins as passing."""
    jailed = set(findings.named.filter(is_jailed(findings))["series"])
    found = _by_verdicts(findings, jailed) if rules == "verdicts" else _by_ray(findings, jailed, rules == "ray-release")
    moves = pl.DataFrame(list(found), _MOVES, orient="row").with_row_index("number")
    slots = findings.outcomes.slots.select("order", "time", "commit", "run", "url")
    moves = moves.join(slots, "order", maintain_order="left")
    return moves.with_columns(previous=pl.col("state").shift().over("series").fill_null("passing"))


def is_jailed(findings: Findings) -> pl.Expr:
    patterns = findings.snapshot.settings.policy.jailed
    return listed_in(patterns, "test") | (pl.col("test").is_null() & listed_in(patterns, "config"))


def trunk_results(findings: Findings, *, release: bool) -> Iterator[tuple[int, str, list[int]]]:
    """For each series that ever failed on trunk: its results there as Ray sees them, and their ranks in time."""
    outcomes, failures = findings.outcomes, findings.causes.failures.filter(pl.col("passed_at").is_null())
    if release:
        failures = failures.filter(pl.col("cause") != "infrastructure")
    slots = outcomes.slots.filter("trunk").sort("order").with_columns(run_number=pl.col("run").rank("dense"))
    tracks = {
        config: own.select(pl.col("slot") - pl.col("first"), "order", "run_number", "run_attempt").to_numpy().T
        for (config,), own in slots.group_by("config")
    }
    failed = failures.join(slots, "slot", how="semi").unique(["job_id", "series"])
    for series, config, red in failed.group_by("series", "config").agg("slot").sort("series").iter_rows():
        slot, order, run, attempt = tracks[config]
        passed = outcomes.passed.row(series)
        reds = np.bincount(np.array(red) - outcomes.passed.layout.first[series], minlength=len(passed))[slot]
        results = np.where(reds > 0, reds, passed[slot])
        last_attempt = np.zeros(run.max() + 1, np.int64)
        np.maximum.at(last_attempt, run, attempt * (results > 0))
        results *= attempt == last_attempt[run]  # A re-run replaces the results of its run.
        letters = np.where(reds > 0, "F", "P").repeat(results)
        yield series, "".join(letters.tolist()), order.repeat(results).tolist()


def _by_ray(findings: Findings, jailed: set[int], release: bool) -> Iterator[_Move]:
    for series, results, orders in trunk_results(findings, release=release):
        for move in ray.replay(results, findings.snapshot.settings.policy, release=release, labelled=series in jailed):
            yield series, orders[move.at], move.state, move.reason


def _by_verdicts(findings: Findings, jailed: set[int]) -> Iterator[_Move]:
    """With hindsight: a breakage counts from its first failure, though it took several to recognise it."""
    spans: dict[int, list[_Span]] = defaultdict(list)
    for series, span in (*_broken(findings), *_flaky(findings), *_unexplained(findings)):
        if series in jailed and span.state != "failing":
            span = span._replace(state="jailed", why=f"{span.why} ciview.toml lists it as jailed.")
        if span.stop > span.start:
            spans[series].append(span)
    for series, own in sorted(spans.items()):
        held: _Span | None = None
        for order in sorted({edge for span in own for edge in (span.start, span.stop)} - {math.inf}):
            current = (span for span in own if span.start <= order < span.stop)
            gravest = min(current, key=lambda span: STATES.index(span.state), default=None)
            if gravest and (not held or gravest.state != held.state):
                why = held.why_over if held and gravest.start < order else gravest.why
                yield series, int(order), gravest.state, why
            elif held and not gravest:
                yield series, int(order), "passing", held.why_over
            held = gravest


def _orders(findings: Findings, slots: object) -> list[Any]:
    return findings.outcomes.of_slots(slots, "order").to_series().to_list()


def _broken(findings: Findings) -> Iterator[tuple[int, _Span]]:
    episodes = findings.causes.episodes
    edges = (_orders(findings, episodes[edge]) for edge in ("bad_slot", "fix_slot"))
    facts = episodes.select("series", "external", "commits").iter_rows()
    for (series, external, commits), start, stop in zip(facts, *edges, strict=True):
        why = f"It failed on {count(commits, 'commit')} in a row{', beginning on code that had passed' * external}."
        yield series, _Span("consistently_failing", start, math.inf if stop is None else stop, why, "It was repaired.")


def _flaky(findings: Findings) -> Iterator[tuple[int, _Span]]:
    """A spell ends with the clean run that ended the verdict, and the next flake begins another."""
    tried, flaked = first_attempts(findings.outcomes, findings.causes)
    all_orders, all_times = findings.outcomes.by_slot("order"), findings.outcomes.by_slot("time")
    verdicts = findings.verdicts.filter(pl.Series(flaked.count(findings.verdicts["series"]) > 0))
    for series, still_needed in verdicts.select("series", "clean_runs_needed").iter_rows():
        runs = np.flatnonzero(tried.row(series))
        flakes, own = flaked.row(series)[runs], runs + tried.layout.first[series]
        orders, times, at = all_orders[own], all_times[own], np.flatnonzero(flakes)
        cleans, first = np.diff(at, append=len(runs)) - 1, 0
        for last in sorted({*cleans.argsort(kind="stable")[-_PAUSES_TRIED:].tolist(), len(at) - 1}):
            flake, clean, is_newest = at[last], int(cleans[last]), last == len(at) - 1
            needed = last_regime(flakes[: flake + clean + 1], times[: flake + clean + 1]).clean_needed
            if is_newest or clean >= needed:
                clean, start = min(clean, needed), int(orders[at[first : last + 1]].min())
                stop = math.inf if is_newest and still_needed is not None else int(orders[flake + clean])
                why_over, first = f"It had {count(clean, 'clean run')} in a row.", last + 1
                yield series, _Span("flaky", start, stop, "It began to flake.", why_over)


def _unexplained(findings: Findings) -> Iterator[tuple[int, _Span]]:
    outcomes = findings.outcomes
    trunk = outcomes.slots.filter("trunk")
    failed = findings.causes.failures.filter(cause="unknown").join(trunk, "slot", how="semi")
    failed = failed.select("series", "slot").unique().sort("series", "slot")
    passes = (outcomes.passed & outcomes.where("trunk")).next(failed["series"], failed["slot"])
    why = "It failed on trunk, and the cause is not known."
    starts, stops = _orders(findings, failed["slot"]), _orders(findings, passes)
    for series, start, stop in zip(failed["series"], starts, stops, strict=True):
        yield series, _Span("failing", start, math.inf if stop is None else stop, why, "It passed again.")
