"""Runs as GitHub Actions sums them up: their status, their jobs by matrix, and their annotations."""

from __future__ import annotations

import re
from typing import Any

import polars as pl

from ciview.analysis.failed import signed_frame
from ciview.analysis.findings import Findings
from ciview.analysis.scope import Scope
from ciview.analysis.signatures import sign
from ciview.analysis.snapshot import RUN, WORST_FIRST, Snapshot
from ciview.analysis.tables import TABLES
from ciview.analysis.views.revision import revision_of
from ciview.errors import UsageError

_SEVERITIES = ("error", "warning", "notice")
# GitHub writes `job (a, b)` and cuts a long name short with dots; GitLab writes `job: [a, b]`.
_MATRIX = re.compile(r"(?P<name>.+?)(?: \(|: \[)(?P<values>.*?)(?:[)\]](?P<callee> / .*)?|(?<=\.\.\.))")
_COMMA = re.compile(r", (?![^(\[]*[)\]])")
_LANE = ("run", "job", "config", "twin")


def run_summary(findings: Findings, scope: Scope, **chosen: Any) -> pl.DataFrame:
    """The newest first. The status and the duration are those of the last attempt."""
    runs = _runs(findings.snapshot, scope, **chosen)
    jobs = _last_tries(findings.snapshot, runs)
    ends = pl.col("started_at") + pl.duration(milliseconds=1000 * pl.col("duration_s"))
    spans = jobs.group_by(RUN).agg(last_job_ended=ends.max())
    counts = jobs.group_by("run").agg(jobs=pl.len(), failed_jobs=(pl.col("status") == "failed").sum())
    notes = _annotations(findings.snapshot, runs).group_by("run")
    notes_by_severity = notes.agg((pl.col("severity") == name).sum().alias(f"{name}s") for name in _SEVERITIES)
    ended = pl.when(pl.col("status").ne_missing("pending")).then(pl.coalesce("ended_at", "last_job_ended"))
    return (
        runs.join(spans, RUN, how="left")
        .join(counts, "run", how="left")
        .join(notes_by_severity, "run", how="left")
        .sort("time", "run", descending=True, nulls_last=True)
        .select(
            *("run", "workflow", "event", "status"),
            (ended - pl.col("started_at")).dt.total_seconds(fractional=True).alias("duration_s"),
            pl.col("run_attempt").alias("attempts"),
            pl.col("jobs", "failed_jobs", "errors", "warnings", "notices").fill_null(0).cast(pl.Int64),
            *("started_at", "commit", "branch", "pr", "url"),
        )
    )


def run_jobs(findings: Findings, scope: Scope, **chosen: Any) -> pl.DataFrame:
    """Each job's last try. A matrix's jobs stand together, and those with a failure come first."""
    runs = _runs(findings.snapshot, scope, **chosen)
    jobs = scope.narrow(_last_tries(findings.snapshot, runs), time=None)
    schema = pl.Schema({"job": pl.String(), "matrix": pl.String(), "parameters": pl.List(pl.String)})
    names = pl.DataFrame([(job, *_matrix(job)) for job in jobs["job"].unique()], schema, orient="row")
    jobs = jobs.join(names, "job").with_columns(worst=pl.col("status").cast(WORST_FIRST).to_physical())
    newest_first = -pl.col("time").min().over("run").to_physical()
    order = (newest_first, "run", pl.col("worst").min().over("run", "matrix"), "matrix", "worst", "job", "job_id")
    return jobs.sort(order).select(
        *("run", "workflow", "matrix", "parameters", "job", "status", "attempts", "duration_s", "queued_s", "runner"),
        *("gating", "tests_failed", "started_at", "commit", "url", "job_id"),
    )


def run_annotations(findings: Findings, scope: Scope, **chosen: Any) -> pl.DataFrame:
    """Of each job's last try, grouped by run and root cause, errors first."""
    runs = _runs(findings.snapshot, scope, **chosen)
    notes = scope.narrow(_annotations(findings.snapshot, runs), time=None).sort("job", "message")
    messages = notes.select("message").unique()
    signed = messages.hstack(signed_frame(map(sign, messages["message"]), findings.snapshot.settings))
    return (
        notes.join(signed.select("message", "cluster", "title"), "message", maintain_order="left")
        .group_by("run", "severity", "cluster")
        .agg(
            pl.col("title", "message", "path", "line", "commit", "url").first(),
            annotations=pl.len().cast(pl.Int64),
            jobs=pl.col("job").drop_nulls().unique(maintain_order=True),
        )
        .sort(pl.col("severity").cast(pl.Enum(_SEVERITIES)), -pl.col("annotations"), "run", "title", "cluster")
        .select(
            "severity", "title", "annotations", "jobs", "message", "path", "line", "run", "commit", "cluster", "url"
        )
    )


def _runs(
    snapshot: Snapshot, scope: Scope, commit: str | None = None, pr: int | None = None, run: str | None = None
) -> pl.DataFrame:
    """The last attempt of each chosen run; of every run, if none is chosen."""
    runs = snapshot.runs.filter(pl.col("run_attempt") == pl.col("run_attempt").max().over("run"))
    if commit is not None or pr is not None:
        runs = runs.filter(pl.col("run").is_in(revision_of(snapshot, commit, pr).runs))
    if run is not None:
        runs = runs.filter(run=str(run))
        if runs.is_empty():
            raise UsageError(f"there is no such run as {run}; `ciview show run_summary` lists them")
    return scope.narrow(runs)


def _last_tries(snapshot: Snapshot, runs: pl.DataFrame) -> pl.DataFrame:
    jobs = snapshot.jobs.join(runs, "run", how="semi").sort("run_attempt", "job_attempt", "job_id")
    return jobs.with_columns(attempts=pl.len().over(_LANE).cast(pl.Int64)).unique(_LANE, keep="last")


def _annotations(snapshot: Snapshot, runs: pl.DataFrame) -> pl.DataFrame:
    notes = TABLES["annotations"](snapshot)
    of_jobs = notes.join(_last_tries(snapshot, runs), "job_id", how="semi")
    return pl.concat([of_jobs, notes.filter(pl.col("job_id").is_null()).join(runs, RUN, how="semi")])


def _matrix(job: str) -> tuple[str, list[str]]:
    """The name less its matrix values, and those. The service does not say which key each value belongs to."""
    found = _MATRIX.fullmatch(job)
    if not found:
        return job, []
    own = _COMMA.split(found["values"])
    callee, values = _matrix(found["callee"] or "")
    return found["name"] + callee, [*own, *(value for value in values if value not in own)]
