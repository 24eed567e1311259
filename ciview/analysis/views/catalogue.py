"""The views by name, over one state of a database."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from ciview.analysis.configs import configs
from ciview.analysis.findings import Findings
from ciview.analysis.queries import run_sql
from ciview.analysis.scope import Scope
from ciview.analysis.snapshot import Snapshot
from ciview.analysis.views import (
    changes,
    clusters,
    commits,
    costs,
    executions,
    failures,
    fixes,
    flakiness,
    policy,
    run_summary,
    runners,
    summary,
    transitions,
    triage,
    untested,
)
from ciview.analysis.views.revision import Revision, revision_of
from ciview.analysis.window import Window, misreadings, window_of
from ciview.errors import UsageError
from ciview.settings import Settings
from ciview.store import database
from ciview.text.times import parse_bound

_WEEK = timedelta(days=7)
_NARROWING = {scope_field.name for scope_field in fields(Scope)}
_KEPT = 4  # Snapshots, which can be large.

# Each takes the findings and a scope, and some take optional arguments of their own.
VIEWS: dict[str, Callable[..., pl.DataFrame]] = {
    "summary": summary.summary,
    "flakiness": flakiness.flakiness,
    "failures": failures.failures,
    "breakages": failures.breakages,
    "fixes": fixes.fixes,
    "costs": costs.costs,
    "clusters": clusters.clusters,
    "warnings": clusters.warnings,
    "changes": changes.changes,
    "benchmarks": changes.noise,
    "levels": changes.levels,
    "commits": commits.commits,
    "builds": commits.builds,
    "configs": lambda findings, scope: configs(scope.narrow(findings.snapshot.jobs)),
    "runners": runners.runners,
    "untested": untested.untested,
    "run_summary": run_summary.run_summary,
    "run_jobs": run_summary.run_jobs,
    "run_annotations": run_summary.run_annotations,
    "policy": policy.policy,
    "transitions": transitions.transitions,
    "issues": policy.issues,
    "quarantine": policy.quarantine,
    "blockers": policy.blockers,
}
_NEEDING_ARGUMENTS = {"executions": executions.executions}


@dataclass(frozen=True)
class Catalogue:
    path: Path
    settings: Settings
    revision: str
    spark: object = None
    _findings: dict[tuple[str | None, datetime | None], Findings] = field(default_factory=dict, compare=False)

    def view(
        self, project: str | None, name: str, since: object = None, until: object = None, **arguments: Any
    ) -> pl.DataFrame:
        findings, start = self._between(project, since, until, weekly=name == "summary")
        names = {key: arguments.pop(key) for key in _NARROWING & arguments.keys()}
        return (VIEWS | _NEEDING_ARGUMENTS)[name](findings, Scope(start, **names), **arguments)

    def window(self, project: str | None, since: object, until: object) -> Window:
        findings, start = self._between(project, since, until, weekly=True)
        return window_of(findings.snapshot, start)

    def notes(self, project: str | None) -> list[str]:
        return ["This data is simulated."] * self.settings.simulated + [
            *misreadings(self._until(project, None).snapshot)
        ]

    def compare(self, project: str | None, base: str, head: str, threshold: float | None, scope: Scope) -> pl.DataFrame:
        return changes.compare(self._until(project, None).snapshot, base, head, threshold, scope)

    def revision_of(self, project: str | None, commit: str | None, pr: int | None) -> Revision:
        return revision_of(self._until(project, None).snapshot, commit, pr)

    def triage(self, project: str | None, commit: str | None, pr: int | None, scope: Scope) -> pl.DataFrame:
        return triage.triage(self._until(project, None), self.revision_of(project, commit, pr), scope)

    def sql(self, project: str | None, query: str, values: dict[str, object]) -> pl.DataFrame:
        return run_sql(query, self.snapshots(project), {name: partial(self._whole, name) for name in VIEWS}, values)

    def snapshots(self, project: str | None) -> list[Snapshot]:
        """The named project's, or else every project's."""
        projects: list[str | None] = [project] if project else [*database.projects(self.path)] or [None]
        return [self._until(each, None).snapshot for each in projects]

    def _whole(self, name: str, snapshot: Snapshot) -> pl.DataFrame:
        return self.view(snapshot.store.project, name)

    def _between(
        self, project: str | None, since: object, until: object, *, weekly: bool
    ) -> tuple[Findings, datetime | None]:
        findings = self._until(project, None)
        newest = findings.snapshot.newest
        start, end = (
            None if bound is None else parse_bound(bound, newest or datetime.now(UTC), end=is_end)
            for bound, is_end in ((since, False), (until, True))
        )
        if start and end and start > end:
            raise UsageError(f"the window would begin ({start:%Y-%m-%d %H:%M}) after it ends ({end:%Y-%m-%d %H:%M})")
        if newest is None:  # With no times there is nothing to cut by.
            return findings, None
        if weekly and start is None:
            start = (end or newest) - _WEEK
        return findings if end in (None, newest) else self._until(project, end), start

    def _until(self, project: str | None, until: datetime | None) -> Findings:
        findings = self._findings.pop((project, until), None)
        if findings is None:
            store = replace(database.choose_project(self.path, project), spark=self.spark)
            same = (
                held for held in self._findings.values() if (held.snapshot.store, held.snapshot.until) == (store, until)
            )
            findings = next(same, None) or Findings(Snapshot(store, self.settings, until))
        self._findings[project, until] = findings
        if len(self._findings) > _KEPT:
            del self._findings[next(iter(self._findings))]
        return findings
