"""Which fixes win back the most builds. A build is won back only when all that lost it is fixed."""

from __future__ import annotations

from collections import Counter, defaultdict
from datetime import timedelta

import polars as pl

from ciview.causes import Causes
from ciview.flakiness.builds import Builds
from ciview.flakiness.decided import FIX_DECISIONS, decisions_of_fixes
from ciview.frames import Scope, integer, text, texts, time, view
from ciview.frames.statistics import commonest

_RANKED = 50
_CROWD, _SPREAD = 5, 3  # Tests of one job: with a bland message, and with one telling message.
_FORGOTTEN_AFTER = timedelta(days=30)
_OWN_DOING = "\0"  # No fix wins back a build that its own change failed.


@view(
    "something to fix",
    text("fix", "What to fix: a test, a job, or a cluster's title"),
    "cause",
    integer("builds_won_back", "What it adds to the fixes above it; null beyond the first 50"),
    "builds_lost prs_blocked rerun_hours",
    integer("tests", "How many tests it fails"),
    text("test", "The test, if there is just one"),
    texts("configs", "Where it failed"),
    "owner",
    time("first_seen", "When it first lost a build, in all history"),
    time("last_seen", "When it last did"),
    "cluster title evidence",
    text("url", "The page of its newest failure with that title"),
    "evidence_url",
    *FIX_DECISIONS.columns,
    terminal="fix cause builds_won_back builds_lost decision configs owner first_seen",
)
def fixes(causes: Causes, builds: Builds, verdicts: pl.DataFrame, decided: pl.DataFrame, scope: Scope) -> pl.DataFrame:
    """What to fix first, by the builds that each fix wins back."""
    every = _with_fixes(builds.losses, causes, verdicts)
    in_window = scope.of_runs.narrow(every).filter("standing")
    sizes = dict(in_window["key"].value_counts().iter_rows())
    decisions = decisions_of_fixes(in_window, decided)
    accepted = set(decisions.filter("accepted")["key"])
    won = _greedy(in_window.group_by("build").agg(pl.col("key").unique())["key"].to_list(), sizes, accepted)
    unranked = 0 if len(won) < _RANKED else None  # Otherwise it was not worked out.
    firsts = every.group_by("key").agg(first_seen=pl.col("time").min())
    found = (
        scope.narrow(in_window)
        .filter(pl.col("key") != _OWN_DOING)
        .sort("time", "job_id", "series")
        .group_by("key")
        .agg(
            *map(commonest, ("cause", "title", "owner")),
            pl.col("cluster", "evidence", "evidence_url", "url").filter(pl.col("title") == commonest("title")).last(),
            pl.col("bland").all(),
            scattered=pl.col("leader").n_unique() > 1,
            runner=pl.when(pl.col("runner").n_unique() == 1, pl.col("job_id").n_unique() >= 3).then(
                pl.col("runner").first()
            ),
            builds_lost=pl.col("build").n_unique().cast(pl.Int64),
            prs_blocked=pl.col("pr").drop_nulls().n_unique(),
            rerun_hours=pl.col("rerun_s").sum() / 3600,
            tests=pl.col("test").drop_nulls().n_unique(),
            test=pl.col("test").min(),
            configs=pl.col("config").unique().sort(),
            last_seen=pl.col("time").max(),
        )
        .join(firsts, "key")
        .join(decisions, "key")
    )
    machines = pl.col("cause") == "infrastructure"
    more = pl.when(pl.col("tests") > 1).then(pl.format(" and {} more", pl.col("tests") - 1))
    shared = (pl.col("tests") != 1) & ~pl.col("bland") & ((pl.col("cause") != "flake") | pl.col("scattered"))
    configs = pl.col("configs").list
    other_jobs = pl.when(pl.col("tests") == 0, "bland", configs.len() > 1).then(
        pl.format(" and {} more", configs.len() - 1)
    )
    by_message = (machines & other_jobs.is_null()) | shared
    jobs = pl.concat_str("job " + configs.first(), other_jobs, ignore_nulls=True)
    named = pl.when(pl.col("tests") > 0).then(pl.concat_str("test", more, ignore_nulls=True))
    what = pl.when(by_message).then("title").otherwise(pl.coalesce(named, jobs))
    found = found.with_columns(
        fix=pl.concat_str(
            pl.when(machines).then("runner " + pl.col("runner")), what, separator=": ", ignore_nulls=True
        ),
        test=pl.when(pl.col("tests") == 1).then("test"),
        owner=pl.when(~machines).then("owner"),
        builds_won_back=pl.col("key").replace_strict(won, default=unranked, return_dtype=pl.Int64),
        rank=pl.col("key").replace_strict(
            {key: n for n, key in enumerate(won)}, default=_RANKED, return_dtype=pl.Int64
        ),
    )
    return builds.as_measured(found).sort("accepted", "rank", -pl.col("builds_lost"), "key")


def _with_fixes(losses: pl.DataFrame, causes: Causes, verdicts: pl.DataFrame) -> pl.DataFrame:
    """Adds each loss's fix, as `key`, and whether it is `standing`: what has been repaired needs none."""
    cause = pl.col("cause")
    losses = losses.join(verdicts.select("series", "verdict"), "series")
    losses = losses.join(causes.breakages.select("breakage", "open", "bad_position"), "breakage", how="left")
    losses = _with_company(losses, causes.failures.filter(cause="flake"))
    key = pl.when(cause == "change").then(pl.lit(_OWN_DOING)).otherwise(pl.concat_str(cause, _subject(), separator=" "))
    runs_on, flaky = pl.col("verdict") != "retired", pl.col("verdict").is_in(["flaky", "broken"])
    lately = (pl.col("time").max() - pl.col("time").max().over("series") <= _FORGOTTEN_AFTER).fill_null(True)
    standing = (
        pl.when(cause == "breakage").then(pl.col("open").fill_null(pl.col("verdict") == "broken") & runs_on)
        .when(cause == "flake", "spreads").then(flaky.any().over("key"))
        .when(cause == "flake").then(flaky)
        .when(cause == "unknown").then(runs_on & ((pl.col("verdict") != "healthy") | lately))
        .otherwise(True)
    )  # fmt: skip
    return losses.with_columns(key=key).with_columns(standing=standing)


def _with_company(losses: pl.DataFrame, flakes: pl.DataFrame) -> pl.DataFrame:
    """Adds the `leader` of the tests that always flake together, and whether the cluster `spreads` through a job."""
    name = pl.coalesce("test", "config").alias("name")
    together = flakes.group_by(name).agg(pl.col("job_id").unique().sort().str.join(" "))
    together = together.select("name", leader=pl.col("name").min().over("job_id"))
    # Unrelated tests share a helper's message too, but one at a time.
    telling = flakes.filter(~pl.col("bland"), ~pl.col("derived")).group_by("cluster")
    spreading = telling.agg(spreads=(pl.col("tests_alike") >= _SPREAD).mean() > 0.5)
    losses = losses.with_columns(name).join(together, "name", how="left").join(spreading, "cluster", how="left")
    return losses.with_columns(pl.col("spreads").fill_null(False))


def _subject() -> pl.Expr:
    """A flaky test is one fix in all its configs, with those that always flake with it. Otherwise a cluster is one."""
    cause, bland = pl.col("cause"), pl.col("bland")
    # A bland message joins only the tests that broke at one commit.
    onset = pl.when(bland).then(pl.format(" at {}", "bad_position"))
    silent_job = bland & pl.col("test").is_null()
    # Many tests of one job with no telling message are one trouble, and so are jobs that fell together.
    crowd = bland & (bland.sum().over("job_id", "cause") >= _CROWD)
    outage = silent_job & (cause == "infrastructure") & (silent_job.sum().over("run", "cause") > 1)
    return (
        pl.when(cause == "flake").then(pl.when("spreads").then("cluster").otherwise("leader"))
        .when(crowd).then(pl.concat_str("config", onset, ignore_nulls=True))
        .when(silent_job, onset.is_not_null()).then(onset)
        .when(outage).then("run " + pl.col("run"))
        .otherwise(pl.concat_str("cluster", onset, ignore_nulls=True))
    )  # fmt: skip


def _greedy(builds: list[list[str]], sizes: dict[str, int], accepted: set[str]) -> dict[str, int]:
    """Take the fix with the most credit, a build's credit being split among what still blocks it; and repeat."""
    blocked = Counter(frozenset(keys) for keys in builds if _OWN_DOING not in keys)
    won: dict[str, int] = {}
    while blocked and len(won) < _RANKED:
        credit: dict[str, float] = defaultdict(float)
        for keys, count in blocked.items():
            for key in keys:
                credit[key] += count / len(keys)
        best = min(credit, key=lambda key: (key in accepted, -round(credit[key], 9), -sizes[key], key))
        left: Counter[frozenset[str]] = Counter()
        for keys, count in blocked.items():
            left[keys - {best}] += count
        won[best], blocked = left.pop(frozenset(), 0), left
    return won
