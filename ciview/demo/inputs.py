"""The history as the files that a user would have saved, with a manifest that says what each belongs to."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from ciview.demo import changed_files, github, reports
from ciview.demo.logs import log
from ciview.demo.scenario import Scenario
from ciview.demo.world import Commit, World
from ciview.text.toml import toml_entry

MANIFEST = "manifest.csv"
_COLUMNS = ("path", "run", "run_attempt", "job", "branch", "pr", "base", "suite")


class _File(NamedTuple):
    path: str
    text: str
    fields: dict[str, object]


def input_files(world: World) -> Iterator[tuple[str, str]]:
    """Each file's path and text. The manifest comes last."""
    manifest = io.StringIO()
    rows = csv.DictWriter(manifest, _COLUMNS, lineterminator="\n")
    rows.writeheader()
    for files in (_of_the_repository(world), _of_jobs(world), _of_benchmarks(world)):
        for path, text, fields in files:
            rows.writerow({"path": path, **fields})
            yield path, text
    yield MANIFEST, manifest.getvalue()


def settings_file(scenario: Scenario) -> str:
    owners = {f"{scenario.prefix_of(name)}*": area.owner for name, area in scenario.areas.items()}
    # A config's name is its job's, less the shard.
    owners |= {re.sub(r"\W*(shard )?\{shard\}.*", "*", job.name): job.owner for job in scenario.jobs}
    prices = {name: pool.price for name, pool in scenario.pools.items()}
    lines = [f"title = {json.dumps(scenario.title)}", "simulated = true", 'trunk = "main"']
    for heading, table in (("[owners]", owners), ("[prices]  # For an hour of a runner with this label.", prices)):
        lines += ["", heading, *(f"{json.dumps(key)} = {json.dumps(value)}" for key, value in table.items())]
    decisions = (toml_entry("decisions", decision.as_written) for decision in scenario.decisions)
    return "\n".join([*lines, "", *decisions])


def _of_the_repository(world: World) -> Iterator[_File]:
    yield _File("api/runs.json", json.dumps(github.runs(world)), {})
    yield _File("api/jobs.json", json.dumps(github.jobs(world)), {})
    yield _File("api/pulls.json", json.dumps(github.pulls(world)), {})
    yield _File("api/commits.json", json.dumps(github.commits(world)), {"branch": "main"})
    if world.scenario.changed_files:
        yield _File("commits.csv", changed_files.table(world), {})


def _of_jobs(world: World) -> Iterator[_File]:
    passing_reports = world.scenario.passing_reports
    last_good = _last_good_jobs(world) if passing_reports else set()
    for run in world.runs:
        for job in run.jobs:
            stem = f"runs/{run.started_at:%Y-%m-%d}/{run.id}-{run.attempt}-{_slug(job.name)}"
            base = _base(run.commit) if run.pr else None
            fields: dict[str, object] = {"run": run.id, "run_attempt": run.attempt, "job": job.name, "base": base}
            if job.attempts and (passing_reports or job.causes):
                yield _File(f"{stem}.xml", reports.junit(job), fields)
            # A runner that is lost never uploads its log, and a roll-up's would say nothing.
            if (job.causes and job.failed_in != "runner" and not job.kind.rolls_up) or job.id in last_good:
                yield _File(f"{stem}.log", log(run, job), fields)
            if notes := github.annotations_of(world, run, job):
                yield _File(f"{stem}.annotations.json", json.dumps(notes), fields)


def _last_good_jobs(world: World) -> set[int]:
    """The passing jobs before each breakage, whose logs show which versions changed."""
    wanted: set[int] = set()
    passed: dict[str, int] = {}
    for run in world.trunk_runs or world.runs:
        for job in run.jobs:
            if not job.causes and not job.cancelled:
                passed[job.name] = job.id
            elif "breakage" in job.causes and job.name in passed and not job.kind.rolls_up:
                wanted.add(passed[job.name])
    return wanted


def _of_benchmarks(world: World) -> Iterator[_File]:
    if world.measured:
        yield _File("benchmarks/data.js", reports.data_js(world), {"branch": "main"})
    for run in world.measured:
        if pull := run.pull:
            fields = {"suite": run.suite, "branch": pull.branch, "pr": pull.number, "base": _base(run.commit)}
            yield _File(
                f"benchmarks/pr-{pull.number}-{_slug(run.suite)}.json", reports.pytest_benchmark(world, run), fields
            )


def _base(head: Commit) -> str | None:
    return head.parent.sha if head.parent else None


def _slug(name: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()))
