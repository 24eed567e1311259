"""Which fixes win back the most builds. A build is won back only when all that lost it is fixed."""

from __future__ import annotations

from collections import Counter, defaultdict

import polars as pl

from ciview.analysis.findings import Findings
from ciview.analysis.scope import Scope
from ciview.analysis.views.clusters import commonest

_RANKED = 50
_OWN_DOING = "\0"  # No fix wins back a build that its own change failed.


def fixes(findings: Findings, scope: Scope) -> pl.DataFrame:
    """`builds_won_back` is what each adds to the fixes above it, and to those already made."""
    every = _with_fixes(findings.builds.blockers, findings)
    in_window = Scope(scope.since, scope.branch, scope.workflow).narrow(every).filter("standing")
    won = _greedy(in_window.group_by("build").agg(pl.col("key").unique())["key"].to_list())
    firsts = every.group_by("key").agg(first_seen=pl.col("time").min())
    found = (
        scope.narrow(in_window)
        .filter(pl.col("key") != _OWN_DOING)
        .sort("time", "job_id", "series")
        .group_by("key")
        .agg(
            *map(commonest, ("cause", "title", "cluster", "owner")),
            pl.col("evidence", "url").last(),
            builds_lost=pl.col("build").n_unique().cast(pl.Int64),
            prs_blocked=pl.col("pr").drop_nulls().n_unique().cast(pl.Int64),
            rerun_hours=(pl.col("rerun_s").sum() / 3600).round(6),
            tests=pl.col("test").drop_nulls().n_unique().cast(pl.Int64),
            test=pl.col("test").min(),
            configs=pl.col("config").unique().sort(),
            last_seen=pl.col("time").max(),
        )
        .join(firsts, "key")
    )
    machines = pl.col("cause") == "infrastructure"
    what = pl.when(machines | (pl.col("tests") != 1)).then("title").otherwise("test")
    found = found.with_columns(
        fix=what,
        test=pl.when(pl.col("tests") == 1).then("test"),
        owner=pl.when(~machines).then("owner"),
        builds_won_back=pl.col("key").replace_strict(won, default=None, return_dtype=pl.Int64),
        rank=pl.col("key").replace_strict(
            {key: n for n, key in enumerate(won)}, default=_RANKED, return_dtype=pl.Int64
        ),
    )
    return found.sort("rank", -pl.col("builds_lost"), "key").select(
        *("fix", "cause", "builds_won_back", "builds_lost", "prs_blocked", "rerun_hours", "tests", "test", "configs"),
        *("owner", "first_seen", "last_seen", "cluster", "title", "evidence", "url"),
    )


def _with_fixes(blockers: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """A flaky test is one fix in all its configs; otherwise a cluster is. What has been repaired needs none."""
    cause = pl.col("cause")
    blockers = blockers.join(findings.verdicts.select("series", "verdict"), "series")
    blockers = blockers.join(findings.causes.episodes.select("episode", "open"), "episode", how="left")
    runs_on = pl.col("verdict") != "retired"
    standing = (
        pl.when(cause == "breakage").then(pl.col("open").fill_null(pl.col("verdict") == "broken") & runs_on)
        .when(cause == "flake").then(pl.col("verdict").is_in(["flaky", "broken"]))
        .when(cause == "unknown").then(runs_on)
        .otherwise(True)
    )  # fmt: skip
    subject = pl.when(cause == "flake").then(pl.coalesce("test", "config")).otherwise("cluster")
    key = pl.when(cause == "change").then(pl.lit(_OWN_DOING)).otherwise(pl.concat_str(cause, subject, separator=" "))
    return blockers.with_columns(standing=standing, key=key)


def _greedy(builds: list[list[str]]) -> dict[str, int]:
    """Take the fix with the most credit, a build's credit being split among what still blocks it; and repeat."""
    blocked = Counter(frozenset(keys) for keys in builds if _OWN_DOING not in keys)
    won: dict[str, int] = {}
    while blocked and len(won) < _RANKED:
        credit: dict[str, float] = defaultdict(float)
        for keys, count in blocked.items():
            for key in keys:
                credit[key] += count / len(keys)
        best = min(credit, key=lambda key: (-round(credit[key], 9), key))
        left: Counter[frozenset[str]] = Counter()
        for keys, count in blocked.items():
            left[keys - {best}] += count
        won[best], blocked = left.pop(frozenset(), 0), left
    return won
