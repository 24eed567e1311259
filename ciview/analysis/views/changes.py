"""What got slower or faster: steps in benchmarks and durations, and one commit against another."""

from __future__ import annotations

from dataclasses import replace

import polars as pl

from ciview.analysis import benchmarks
from ciview.analysis.commit_order import in_full
from ciview.analysis.durations import JOB, JOBS_SUITE
from ciview.analysis.findings import Findings
from ciview.analysis.scope import Scope, matches
from ciview.analysis.snapshot import Snapshot
from ciview.errors import CiviewError, UsageError

# Nobody acts on a smaller change in a test's duration.
_LEAST_PERCENT, _LEAST_SECONDS = 10, 0.1


def changes(findings: Findings, scope: Scope) -> pl.DataFrame:
    """Benchmarks, then durations; in each, the regressions that still stand come first."""
    slower = benchmarks.find_changes(findings.duration_fit).filter(
        pl.col("change_pct").abs() >= _LEAST_PERCENT, (pl.col("after") - pl.col("before")).abs() >= _LEAST_SECONDS
    )
    found = _narrowed(benchmarks.find_changes(findings.benchmark_fit), slower, findings, scope)
    about = findings.snapshot.commits.select("position", "subject", "author")
    found = found.join(about, "position", how="left", maintain_order="left")
    return found.with_columns(event=pl.col("position").rank("dense").cast(pl.Int64))


def levels(findings: Findings, scope: Scope) -> pl.DataFrame:
    return _narrowed(
        benchmarks.levels(findings.benchmark_fit), benchmarks.levels(findings.duration_fit), findings, scope
    )


def noise(findings: Findings, scope: Scope) -> pl.DataFrame:
    return _narrowed(benchmarks.noise(findings.benchmark_fit), benchmarks.noise(findings.duration_fit), findings, scope)


def _narrowed(measured: pl.DataFrame, timed: pl.DataFrame, findings: Findings, scope: Scope) -> pl.DataFrame:
    """One frame of both kinds. For a benchmark, `--test` matches its name and `--config` its suite."""
    timed = timed.with_columns(
        kind=pl.lit("duration"),
        config=pl.col("suite").str.strip_prefix(JOBS_SUITE),
        test=pl.col("benchmark").replace(JOB, None),
        suite=None,
        benchmark=None,
    )
    if timed.height:
        owners = findings.named.select("config", "test", "owner").unique(["config", "test"])
        timed = timed.join(owners, ["config", "test"], how="left", nulls_equal=True, maintain_order="left")
    names = pl.DataFrame(schema=dict.fromkeys(("kind", "suite", "benchmark", "test", "config", "owner"), pl.String))
    both = pl.concat([names, measured.with_columns(kind=pl.lit("benchmark")), timed], how="diagonal_relaxed")
    for wanted, columns in ((scope.test, ("test", "benchmark")), (scope.config, ("config", "suite"))):
        if wanted is not None:
            both = both.filter(matches(pl.coalesce(columns), wanted))
    return replace(scope, test=None, config=None).narrow(both)


def compare(snapshot: Snapshot, base: str, head: str, threshold: float | None, scope: Scope) -> pl.DataFrame:
    known = {*snapshot.commits["commit"].drop_nulls(), *snapshot.runs["base"].drop_nulls()}
    base, head = in_full(base, known), in_full(head, known)
    values = snapshot.measurements.select(benchmarks.VALUES_SCHEMA.names())
    if head not in values["commit"]:
        raise CiviewError(f"no benchmark was measured at {head}")
    position = snapshot.commits.filter(commit=base)["position"].first()
    found = benchmarks.compare(values, base, head, threshold, base_position=position)  # type: ignore[arg-type]
    # Narrowed last, for a benchmark is judged with the rest of its suite.
    for wanted, column in ((scope.config, "suite"), (scope.test, "benchmark")):
        if wanted is not None:
            found = found.filter(matches(pl.col(column), wanted))
            if found.is_empty():  # A misspelt name must not open a gate.
                raise UsageError(f"no {column} at these commits matches {wanted!r}")
    return found
