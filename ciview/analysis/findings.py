"""What the views share, each computed once for a snapshot."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from ciview.analysis import benchmarks
from ciview.analysis.builds import Builds, builds_of
from ciview.analysis.causes import Causes, find_causes
from ciview.analysis.durations import duration_values
from ciview.analysis.outcomes import Outcomes, outcomes_of
from ciview.analysis.owners import with_owners
from ciview.analysis.snapshot import RUN, Snapshot
from ciview.analysis.verdicts import verdicts_of


@dataclass(frozen=True)
class Findings:
    snapshot: Snapshot

    @cached_property
    def outcomes(self) -> Outcomes:
        outcomes = outcomes_of(self.snapshot)
        return replace(outcomes, series=with_owners(outcomes.series, self.snapshot.settings, self.snapshot.store.path))

    @cached_property
    def causes(self) -> Causes:
        """Its failures carry the names of their series, and the facts of their jobs."""
        causes = find_causes(self.snapshot, self.outcomes)
        of_job = (*RUN, "workflow", "commit", "branch", "pr", "trunk", "position", "time", "job", "runner", "url")
        failures = causes.failures.join(self.outcomes.jobs.select("job_id", *of_job), "job_id")
        failures = failures.join(self.named, "series").with_columns(url=pl.coalesce("own_url", "url")).drop("own_url")
        return replace(
            causes, failures=failures.sort("time", "position", *RUN, "job", "job_id", "series", "attempt", "excerpt")
        )

    @cached_property
    def named(self) -> pl.DataFrame:
        return self.outcomes.series.select("series", "level", "test", "config", "owner")

    @cached_property
    def builds(self) -> Builds:
        return builds_of(self.outcomes, self.causes, self.snapshot.settings.prices)

    @cached_property
    def verdicts(self) -> pl.DataFrame:
        return verdicts_of(self.outcomes, self.causes)

    @cached_property
    def benchmark_fit(self) -> benchmarks.Fit:
        return benchmarks.fit(self.snapshot.measurements.select(benchmarks.VALUES_SCHEMA.names()))

    @cached_property
    def duration_fit(self) -> benchmarks.Fit:
        return benchmarks.fit(duration_values(self.snapshot))
