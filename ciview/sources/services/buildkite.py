"""Buildkite."""

from __future__ import annotations

import hashlib
import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from ciview.formats.members import at
from ciview.formats.services import buildkite
from ciview.formats.services.payloads import Execution, Json
from ciview.records import Annotation
from ciview.sources.services.client import ServiceError
from ciview.sources.services.service import Artifact, Fetched, Listed, Service, admits, only_branch, stamp
from ciview.text.times import parse_time


class Buildkite(Service):
    log_type = "text/plain"

    def runs(self) -> Iterator[Listed]:
        session = self.session
        yield from self._builds(session.start, None)
        if session.since < session.start:  # A job can be retried at any age, which finishes its build anew.
            yield from self._builds(session.since, session.start, finished_from=stamp(session.start))

    def fetch(self, listed: Listed) -> Fetched:
        path, executions = f"/builds/{listed.payload['number']}", self.executions(listed)
        notes: dict[str | None, list[Annotation]] = defaultdict(list)
        if self.session.source.passing_logs or any(each.job.status == "failed" for each in executions):
            for payload in self.client.items(f"{path}/annotations", scope="all"):
                notes[payload.get("job_id")].append(buildkite.annotation(payload))
        jobs = {each.id: each.amended(annotations=tuple(notes.pop(each.id, ())) or None) for each in executions}
        uploads = self.client.items(f"{path}/artifacts") if any(each.job.origin.time for each in executions) else ()
        artifacts = [
            Artifact(
                each["id"],
                each["path"],
                each["file_size"],
                f"{path}/jobs/{each['job_id']}/artifacts/{each['id']}/download",
                (jobs[each["job_id"]],),
                expired=each["state"] != "finished",
                is_file=True,
            )
            for each in uploads
            if each["job_id"] in jobs and each["state"] not in ("new", "error")
        ]
        run = replace(listed.run, annotations=tuple(note for own in notes.values() for note in own) or None)
        return Fetched([run], list(jobs.values()), artifacts, listed.payload["commits"])

    def executions(self, listed: Listed) -> list[Execution]:
        return buildkite.executions(json.loads(zlib.decompress(listed.payload["jobs"])), listed.run.origin)

    def log_path(self, execution: Execution) -> str:
        number = (execution.job.origin.run or "").rpartition("/")[2]
        return f"/builds/{number}/jobs/{execution.id}/log"

    def _builds(self, first: datetime, before: datetime | None, **query: str | None) -> Iterator[Listed]:
        """Buildkite refuses a deep page, so the listing starts again from the oldest build that it gave."""
        query |= {"created_from": stamp(first), "branch": only_branch(self.session.source)}
        while True:
            oldest = None
            try:
                window = query | {"created_to": before and stamp(before), "include_retried_jobs": "true"}
                for payload in self.client.items("/builds", None, **window):
                    oldest = parse_time(payload["created_at"]).replace(microsecond=0) + timedelta(seconds=1)
                    self.trunk = self.trunk or at(payload, "pipeline", "default_branch")
                    if admits(self.session.source.workflows, (listed := _listed(payload)).run.origin.workflow):
                        yield listed
                return
            except ServiceError as error:
                if error.status != 400 or oldest in (None, before):
                    raise
                before = oldest


def _listed(payload: Json) -> Listed:
    """The jobs come with the listing. They wait compressed, since there may be millions."""
    jobs = payload.get("jobs") or []
    states = repr([payload.get("finished_at"), *((job.get("id"), job.get("state")) for job in jobs)])
    kept = {"number": payload["number"], "created_at": payload["created_at"], "commits": buildkite.commits(payload)}
    return Listed(
        buildkite.run(payload),
        f"{payload['state']} {hashlib.sha256(states.encode()).hexdigest()[:12]}",
        kept | {"jobs": zlib.compress(json.dumps(jobs).encode(), 1)},
    )
