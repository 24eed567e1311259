"""GitLab CI."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from functools import cache
from itertools import islice

from ciview.formats.members import at
from ciview.formats.services import gitlab
from ciview.formats.services.payloads import Execution, Json
from ciview.records import Commit, PullRequest, Result, Run
from ciview.sources.services.client import ServiceError
from ciview.sources.services.service import MOST_PATHS, Artifact, Fetched, Listed, Service, admits, stamp
from ciview.text.times import parse_time

_MARGIN = timedelta(days=7)  # A pipeline's commit, and its merge request's last update, may be older than it.
_AT_REST = ("success", "failed", "canceled", "skipped", "manual")
_SHARD = re.compile(r"[\s:]+\d+[/:]\d+$")


class GitLab(Service):
    has_commits = True

    def connect(self) -> None:
        self.trunk = self.client.get("").get("default_branch")
        self._requests = {each["iid"]: each for each in self._if_enabled("/merge_requests", "updated_after")}
        self._pipelines: dict[tuple[str, str], list[Json]] = defaultdict(list)  # By ref and commit.
        self._find = cache(self.client.find)
        self._bridges = cache(lambda id: list(self.client.items(f"/pipelines/{id}/bridges", include_retried="true")))

    def runs(self) -> Iterator[Listed]:
        for source in (None, "parent_pipeline"):  # Child pipelines are listed only when asked for.
            for payload in self.client.items("/pipelines", updated_after=stamp(self.session.start), source=source):
                self._pipelines[payload["ref"], payload["sha"]].append(payload)
                run = self._run(payload)
                named = admits(self.session.source.workflows, run.origin.workflow, payload.get("name"))
                if named and parse_time(payload["created_at"]) >= self.session.since:
                    at_rest = payload["status"] in _AT_REST
                    yield Listed(run, f"{payload['status']} {payload['updated_at']}" if at_rest else None, payload)

    def changes(self) -> Iterable[Commit | PullRequest]:
        commits = self._if_enabled("/repository/commits", "since", ref_name=self.trunk) if self.trunk else []
        return [
            *(gitlab.commit(each, self.trunk) for each in commits),
            *map(gitlab.merge_request, self._requests.values()),
        ]

    def fetch(self, listed: Listed) -> Fetched:
        run = self._in_family(listed.run, listed.payload)
        if run.origin.pr:
            run = replace(run, origin=replace(run.origin, base=self._base(run.origin.pr, listed.payload)))
        executions = self._executions(run, listed.payload)
        artifacts = [
            Artifact(each.id, each.payload["name"], file.get("size") or 0, f"/jobs/{each.id}/artifacts", (each,))
            for each in executions
            if (file := _kept(each, "archive") or each.payload.get("artifacts_file"))
        ]
        commits = [gitlab.commit(each.payload["commit"]) for each in executions[:1] if each.payload.get("commit")]
        return Fetched([run], executions, artifacts, commits)

    def executions(self, listed: Listed) -> list[Execution]:
        return self._executions(self._in_family(listed.run, listed.payload), listed.payload)

    def log_path(self, execution: Execution) -> str:
        return f"/jobs/{execution.id}/trace"

    def parsed_reports(self, fetched: Fetched, reported: set[str]) -> Iterator[tuple[Execution, list[Result]]]:
        """GitLab reads only each job's last attempt, and makes one suite of a job's shards."""
        groups: dict[str, list[Execution]] = defaultdict(list)
        for name, each in {each.payload["name"]: each for each in fetched.executions}.items():
            groups[_SHARD.sub("", name)].append(each)
        wanted = {
            name: [each for each in jobs if _kept(each, "junit")]
            for name, jobs in groups.items()
            if not any(each.id in reported or each.job.status == "pending" for each in jobs)
        }
        if all(self.session.holds(f"job {each.id} tests") for jobs in wanted.values() for each in jobs):
            return
        for suite in self.client.get(f"/pipelines/{fetched.runs[0].origin.run}/test_report")["test_suites"]:
            if jobs := wanted.get(suite["name"]):
                yield from _shared_out(gitlab.results(suite), jobs)

    def changed_paths(self, commit: str) -> set[str] | None:
        """A diff ends without a word at the server's limit on lines, so its lines must add up to the commit's."""
        files = list(islice(self.client.items(f"/repository/commits/{commit}/diff"), MOST_PATHS))
        if len(files) == MOST_PATHS:
            return None
        lines = sum(line.startswith(("+", "-")) for file in files for line in (file.get("diff") or "").split("\n"))
        total = at(self._find(f"/repository/commits/{commit}"), "stats", "total")
        if total is None or lines < total:
            return None
        return {file[side] for file in files for side in ("old_path", "new_path")}

    def _if_enabled(self, path: str, after: str, **query: str) -> list[Json]:
        """A project can switch off its merge requests or its repository, and then refuses to list them."""
        try:
            return list(self.client.items(path, None, **query, **{after: stamp(self.session.start - _MARGIN)}))
        except ServiceError as error:
            if error.status not in (403, 404):
                raise
            self.session.notes.warn(f"GitLab does not list {path.rpartition('/')[2]} for this project and token")
            return []

    def _run(self, payload: Json) -> Run:
        run = gitlab.run(payload)
        if not (request := self._requests.get(run.origin.pr)):
            return run
        branch = request["source_branch"]
        if request.get("source_project_id") != request.get("target_project_id"):
            branch = f"{at(request, 'author', 'username') or 'unknown'}:{branch}"
        return replace(run, origin=replace(run.origin, branch=branch))

    def _in_family(self, run: Run, payload: Json) -> Run:
        """A child pipeline has its parent's event, and is a workflow named after the job that started it."""
        if payload.get("source") != "parent_pipeline":
            return run
        older = (each for each in self._pipelines[payload["ref"], payload["sha"]] if each["id"] < payload["id"])
        for parent in sorted(older, key=lambda each: -each["id"]):
            for bridge in self._bridges(parent["id"]):
                if at(bridge, "downstream_pipeline", "id") == payload["id"]:
                    above = self._in_family(gitlab.run(parent), parent)
                    workflow = f"{above.origin.workflow}/{bridge['name']}"
                    return replace(run, event=above.event, origin=replace(run.origin, workflow=workflow))
        return run

    def _base(self, number: int, pipeline: Json) -> str | None:
        if pipeline["ref"].endswith("/merge"):  # The commit is a trial merge into the target.
            parents = at(self._find(f"/repository/commits/{pipeline['sha']}"), "parent_ids")
            return parents[0] if parents else None
        refs = at(self._find(f"/merge_requests/{number}"), "diff_refs") or {}
        if refs.get("head_sha") == pipeline["sha"] or not refs.get("start_sha"):
            return refs.get("base_sha")
        try:
            found = self.client.find("/repository/merge_base", **{"refs[]": [refs["start_sha"], pipeline["sha"]]})
        except ServiceError as error:
            if error.status != 400:  # The commit is gone.
                raise
            return None
        return found["id"] if found else None

    def _executions(self, run: Run, pipeline: Json) -> list[Execution]:
        payloads = self.client.items(f"/pipelines/{pipeline['id']}/jobs", include_retried="true")
        blocked = pipeline["status"] == "manual"  # What waits behind the button may never run.
        return gitlab.executions((job for job in payloads if not (blocked and job["status"] == "created")), run.origin)


def _kept(execution: Execution, kind: str) -> Json | None:
    return next((file for file in execution.payload.get("artifacts") or () if file.get("file_type") == kind), None)


def _shared_out(results: list[Result], shards: list[Execution]) -> Iterator[tuple[Execution, list[Result]]]:
    """A suite does not say which shard ran what. Its failures go to a shard that failed, the rest to the newest."""
    newest = max(shards, key=lambda each: int(each.id))
    red = max((each for each in shards if each.job.status == "failed"), key=lambda each: int(each.id), default=newest)
    failing = {result.test for result in results if result.status == "failed"}
    for shard in shards:
        yield shard, [result for result in results if shard is (red if result.test in failing else newest)]
