"""Each series' state under a test policy, and what follows: tracking issues, a quarantine, and blockers."""

from __future__ import annotations

from datetime import timedelta

import polars as pl

from ciview.analysis.findings import Findings
from ciview.analysis.scope import Scope
from ciview.analysis.views import issue_texts
from ciview.analysis.views.transitions import STATES, is_jailed, moves_of, rules_in_force, trunk_results
from ciview.analysis.views.triage import listed_in

_TRACKED = ("jailed", "consistently_failing", "flaky")  # One unexplained failure opens no issue and blocks no release.
_QUARANTINED = ("jailed", "flaky")
_READY_FOR = timedelta(days=14)
_SHARED_BY = 3
_gravity = pl.col("state").cast(pl.Enum(STATES))


def policy(findings: Findings, scope: Scope, rules: str | None = None) -> pl.DataFrame:
    """The gravest first. A test has one issue for all its configs."""
    states = _states(findings, rules_in_force(findings, rules))
    shown = _in_scope(states, scope)
    troubled = states.filter(pl.col("state") != "passing").join(shown, "key", how="semi", maintain_order="left")
    texts = issue_texts.texts(troubled, findings).select("key", "issue_title", "issue_body", "marker")
    shown = shown.with_columns(key=pl.when(pl.col("state") != "passing").then("key"))
    return shown.join(texts, "key", how="left", maintain_order="left").select(
        *("level", "test", "config", "state", "since", "reason", "verdict", "flake_rate", "flake_low", "flake_high"),
        *("owner", "unstable", "derived", "issue_title", "issue_body", "marker"),
    )


def issues(findings: Findings, scope: Scope, rules: str | None = None) -> pl.DataFrame:
    """One for each test, or for each cause that broke several. Those that are no longer `open` come last."""
    rules = rules_in_force(findings, rules)
    states = _states(findings, rules)
    own, shared = states.filter(~pl.col("derived")), _shared_causes(findings)
    broken = own.join(shared.filter("open").select("series", "cause_key").unique("series"), "series", how="left")
    tracked = broken.filter(pl.col("state").is_in(_TRACKED)).with_columns(key=pl.coalesce("cause_key", "key"))
    tracked = tracked.join(_in_scope(tracked, scope), "key", how="semi").sort(_gravity, "test", "config")
    opened = issue_texts.texts(tracked, findings).with_columns(open=True)

    # Only a history that shows the trouble can show its end: one that lacks the test closes nothing.
    troubled = states.filter(pl.col("state") != "passing")
    past = findings.named.join(moves_of(findings, rules), "series", how="semi").with_columns(key=issue_texts.TEST_KEY)
    past = pl.concat([past, shared.join(findings.named, "series").rename({"cause_key": "key"})], how="diagonal")
    lasting = pl.concat([troubled["key"], shared.filter("open").join(troubled, "series")["cause_key"]])
    past = scope.narrow(past).filter(~pl.col("key").is_in(lasting.to_list()))
    past = past.join(states.select("series", "state"), "series", how="left")
    over = past.group_by("key").agg(pl.col("state").max(), pl.col("owner").min()).sort("key")
    name = pl.col("key").str.head(1).str.to_uppercase() + pl.col("key").str.slice(1)
    closed = over.with_columns(
        pl.col("state").fill_null("retired"), issue_title=name, marker=issue_texts.markers(over["key"]), open=False
    )
    return pl.concat([opened, closed], how="diagonal").select(
        "issue_title", "open", "state", "tests", "builds_lost", "owner", "issue_body", "key", "marker"
    )


def quarantine(findings: Findings, scope: Scope, rules: str | None = None) -> pl.DataFrame:
    """Tests that became flaky or jailed, the oldest first. One that is `ready` to return stays listed for two weeks."""
    rules = rules_in_force(findings, rules)
    moves = moves_of(findings, rules).with_columns(spell=(pl.col("previous") == "passing").cum_sum().over("series"))
    held = pl.col("state").is_in(_QUARANTINED)
    spells = moves.filter(held.any().over("series", "spell"))
    spells = spells.filter(pl.col("spell") == pl.col("spell").max().over("series")).group_by("series").agg(
        entered=pl.col("time").filter(held).first(),
        left=pl.col("time").last(),
        ready=pl.col("state").last() == "passing",
    )  # fmt: skip
    states = _in_scope(_states(findings, rules), scope).filter(level="test").join(spells, "series")
    now = pl.lit(findings.snapshot.newest, states["since"].dtype)
    states = states.filter(
        ~pl.col("ready") | (now - pl.col("left") <= _READY_FOR).fill_null(True) | is_jailed(findings)
    )
    if rules != "verdicts":
        states = _with_rays_clean_runs(states, findings, release=rules == "ray-release")
    return states.sort("ready", "entered", "test", "config").select(
        *("test", "config", "state", "ready"),
        (now - pl.col("entered")).dt.total_days().alias("age_days"),
        "clean_runs",
        pl.when("ready").then(0).otherwise("clean_runs_needed").alias("clean_runs_needed"),
        pl.col("entered").alias("since"),
        *("flake_rate", "flake_low", "flake_high", "owner"),
    )


def blockers(findings: Findings, scope: Scope, rules: str | None = None) -> pl.DataFrame:
    """For each owner, the tests and jobs with an open issue that are not listed as unstable. None means green."""
    states = _in_scope(_states(findings, rules_in_force(findings, rules)), scope)
    open_ = states.filter(pl.col("state").is_in(_TRACKED), ~pl.col("derived"), ~pl.col("unstable"))
    open_ = open_.with_columns(pl.col("since").min().over("key")).unique("key", keep="first", maintain_order=True)
    owned = open_.with_columns(pl.col("owner").fill_null("none").str.split(" ")).explode("owner")
    return (
        Scope(owner=scope.owner).narrow(owned)
        .group_by("owner")
        .agg(
            pl.len().cast(pl.Int64).alias("blockers"),
            *((pl.col("state") == state).sum().cast(pl.Int64).alias(state) for state in _TRACKED),
            oldest=pl.col("since").min(),
            tests=pl.coalesce("test", "config"),
        )
        .sort(-pl.col("blockers"), "owner")
    )  # fmt: skip


def _states(findings: Findings, rules: str) -> pl.DataFrame:
    """The series that the rules can judge, each with its last transition and its `key`, the gravest first."""
    outcomes, failures, every = findings.outcomes, findings.causes.failures, findings.named["series"]
    judged = pl.col("trunk") | ~pl.col("trunk").any().over("config") if rules == "verdicts" else pl.col("trunk")
    where = outcomes.where(judged)
    last = moves_of(findings, rules).unique("series", keep="last").select("series", "state", "reason", since="time")
    states = findings.named.hstack(findings.verdicts.drop("series")).with_columns(
        passes=pl.Series((outcomes.passed & where).count(every)),
        failures=pl.Series((outcomes.bits(failures) & where).count(every)),
    )
    summing = failures.group_by("series").agg(pl.col("derived").mean() >= 0.5)
    states = states.join(last, "series", how="left").join(summing, "series", how="left")
    known = (pl.col("passes") > 0) | ((pl.col("failures") > 0) & pl.col("state").is_not_null())
    states = states.filter(known, (pl.col("verdict") != "retired") | (rules != "verdicts")).with_columns(
        pl.col("state").fill_null("passing"),
        pl.col("derived").fill_null(False),
        unstable=_is_unstable(findings),
        key=issue_texts.TEST_KEY,
    )
    return states.sort(_gravity, "derived", -pl.col("failures"), "test", "config", "series")


def _is_unstable(findings: Findings) -> pl.Expr:
    """A series spans its config's shards, so job names count only if they cover them all."""
    patterns = findings.snapshot.settings.policy.unstable
    jobs = findings.outcomes.jobs.select("config", "job").unique().with_columns(listed=listed_in(patterns, "job"))
    covered = jobs.filter(pl.col("listed").all().over("config"))["config"]
    return listed_in(patterns, "test", "config") | pl.col("config").is_in(covered.implode())


def _in_scope(states: pl.DataFrame, scope: Scope) -> pl.DataFrame:
    """A state draws on all history; `since` only leaves out what has not run since."""
    return scope.narrow(states, "last_ran")


def _shared_causes(findings: Findings) -> pl.DataFrame:
    """The breakages whose distinctive message several tests have shown. Past ones count, so an issue never splits."""
    telling = findings.causes.failures.filter(~pl.col("bland"), ~pl.col("derived"))
    episodes = findings.causes.episodes.join(telling, ["episode", "cluster"], how="semi")
    episodes = episodes.join(findings.named, "series")
    episodes = episodes.filter(pl.coalesce("test", "config").n_unique().over("cluster") >= _SHARED_BY)
    return episodes.select("series", "open", cause_key=issue_texts.CAUSE_KEY)


def _with_rays_clean_runs(states: pl.DataFrame, findings: Findings, *, release: bool) -> pl.DataFrame:
    streaks = {
        series: len(results) - len(results.rstrip("P"))
        for series, results, _ in trunk_results(findings, release=release)
    }
    clean = pl.col("series").replace_strict(streaks, default=0, return_dtype=pl.Int64)
    to_recover = findings.snapshot.settings.policy.passes_to_recover
    return states.with_columns(
        clean_runs=clean, clean_runs_needed=pl.when(state="flaky").then(to_recover - clean).otherwise(1)
    )
