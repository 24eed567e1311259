"""Every failure with its cause, and every episode in which trunk was broken."""

from __future__ import annotations

from datetime import datetime

import polars as pl

from ciview.analysis.failed import logs_of
from ciview.analysis.findings import Findings
from ciview.analysis.scope import Scope
from ciview.formats.logs import versions

_FAILURES = (
    *("level", "run", "run_attempt", "workflow", "commit", "branch", "pr", "trunk", "time", "job", "config", "runner"),
    *(
        "test",
        "attempt",
        "cause",
        "proven",
        "evidence",
        "cluster",
        "headline",
        "excerpt",
        "url",
        "owner",
        "derived",
        "job_id",
    ),
)
_BREAKAGES = (
    *("level", "test", "config", "last_good", "first_bad", "fixed_by", "open", "started_at", "ended_at", "external"),
    *("cluster", "title", "commits", "suspects", "subject", "author", "builds_lost", "version_changes", "evidence"),
    *("url", "owner", "derived"),
)
_MOST_SUSPECTS = 200


def failures(findings: Findings, scope: Scope) -> pl.DataFrame:
    """The newest first."""
    return scope.narrow(findings.causes.failures).reverse().select(_FAILURES)


def breakages(findings: Findings, scope: Scope) -> pl.DataFrame:
    """Those with a failure in scope. Open ones come first; one whose series no longer runs is not open."""
    own = findings.causes.failures.drop_nulls("episode")
    episodes = findings.causes.episodes.join(scope.narrow(own), "episode", how="semi").join(findings.named, "series")
    titles = own.group_by("episode", "cluster").agg(pl.col("title").min())
    lost = own.join(findings.builds.jobs.filter("gating", "first_try").select("job_id", "build"), "job_id", how="left")
    facts = lost.group_by("episode").agg(
        builds_lost=pl.col("build").drop_nulls().n_unique().cast(pl.Int64), derived=pl.col("derived").all()
    )
    episodes = (
        episodes.join(titles, ["episode", "cluster"])
        .join(facts, "episode")
        .join(findings.verdicts.select("series", "verdict"), "series")
        .join(findings.snapshot.commits.select("subject", "author", first_bad="commit"), "first_bad", how="left")
        .with_columns(open=pl.col("open") & (pl.col("verdict") != "retired"))
    )
    episodes = episodes.with_columns(
        suspects=_suspects(episodes, findings), version_changes=_version_changes(episodes, findings)
    )
    newest_first = (-pl.col("bad_position"), "config", "test", "bad_slot")
    return episodes.sort(~pl.col("open"), "derived", *newest_first).select(_BREAKAGES)


def _suspects(episodes: pl.DataFrame, findings: Findings) -> pl.Series:
    """The trunk commits after the last good one, up to the first bad one. Of very many, the newest."""
    trunk = findings.snapshot.commits.filter("trunk").drop_nulls("commit")
    starts, stops = (
        trunk["position"].search_sorted(episodes[edge], side="right") for edge in ("good_position", "bad_position")
    )
    commits = trunk["commit"].to_list()
    lists = [
        None if good is None else commits[max(start, stop - _MOST_SUSPECTS) : stop]
        for good, start, stop in zip(episodes["last_good"], starts, stops, strict=True)
    ]
    return pl.Series(lists, dtype=pl.List(pl.String))


def _version_changes(episodes: pl.DataFrame, findings: Findings) -> pl.Series:
    """The packages and images that the first bad log and the last good one both name, in different versions."""
    outcomes = findings.outcomes
    logged = outcomes.jobs.drop_nulls("log_id")
    bad = logged.filter(status="failed").group_by("slot").agg(pl.col("config", "time", "log_id").first())
    bad = episodes.select("good_slot", slot="bad_slot").join(bad, "slot", how="left", maintain_order="left")
    good = logged.filter(status="passed").select("config", "slot", "time", "log_id")

    def good_log(good_slot: int | None, config: str | None, time: datetime | None) -> int | None:
        if config is None:
            return None
        exact = good.filter(pl.col("slot").eq_missing(good_slot))
        earlier = exact if exact.height else good.filter(pl.col("time") < time, config=config)
        return earlier["log_id"][-1] if earlier.height else None

    good_logs = {key: good_log(*key) for key in set(bad.select("good_slot", "config", "time").rows())}
    pairs = [(good_logs[row[:3]], row[3]) for row in bad.select("good_slot", "config", "time", "log_id").iter_rows()]
    wanted = pl.Series("log_id", [log for pair in set(pairs) if None not in pair for log in pair], pl.Int32)
    named = {log_id: versions(log) for log_id, log in logs_of(findings.snapshot, wanted).items()}
    changes = [
        [f"{name} {named[old][name]} → {now}" for name, now in named[new].items() if named[old].get(name, now) != now]
        if old in named and new in named
        else None
        for old, new in pairs
    ]
    return pl.Series(changes, dtype=pl.List(pl.String))
