"""GitHub Actions."""

from __future__ import annotations

import base64
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path, PurePosixPath

from ciview import formats
from ciview.errors import FormatError, UsageError
from ciview.formats.members import at
from ciview.formats.services import github
from ciview.formats.services.payloads import Execution, Json
from ciview.records import Commit, Document, PullRequest, Run
from ciview.sources.services.artifacts import size_limit
from ciview.sources.services.client import PAGE_SIZE, ServiceError
from ciview.sources.services.github_changes import Changes
from ciview.sources.services.github_uploads import artifact
from ciview.sources.services.service import MOST_PATHS, Fetched, Listed, Service, admits, only_branch, stamp

_QUERY_CAP = 1_000
_SHORTEST_TIME_OUT_S = 60
_SECOND = timedelta(seconds=1)


class GitHub(Service):
    _artifacts: dict[int, list[Json]] | None = None  # By run.
    _may_read_checks = True
    has_commits = True

    def connect(self) -> None:
        self.trunk = self.client.get("")["default_branch"]
        self._workflows = {each["id"]: each for each in self.client.items("/actions/workflows", "workflows")}
        self._namesakes = Counter(each["name"] for each in self._workflows.values())
        self._changes = Changes(self.session, self.trunk)

    def runs(self) -> Iterator[Listed]:
        end = datetime.now(UTC) + timedelta(hours=1)  # The server's clock may be ahead.
        for path in self._listings():
            for payload in self._created(path, self.session.start, end):
                run = github.run(payload, self._workflow(payload))
                self._changes.note(payload)
                finished = payload["status"] == "completed"
                version = f"attempt {run.origin.run_attempt} {payload['updated_at']}" if finished else None
                yield Listed(run, version, _slim(payload))

    def changes(self) -> Iterable[Commit | PullRequest]:
        return self._changes.load()

    def prepare(self, wanted: Sequence[Listed]) -> None:
        """List the whole repository's artifacts, if that takes fewer requests than asking of each run."""
        if len(wanted) > 2:
            pages = self.client.pages("/actions/artifacts")
            first = next(pages)
            if isinstance(total := first["total_count"], int) and total / PAGE_SIZE < len(wanted):
                self._artifacts = defaultdict(list)
                for payload in chain.from_iterable(page["artifacts"] for page in chain([first], pages)):
                    self._artifacts[at(payload, "workflow_run", "id")].append(payload)

    def fetch(self, listed: Listed) -> Fetched:
        latest, id = listed.run, listed.payload["id"]
        pr, base, commits = self._changes.proposal(listed) if latest.event == "pull_request" else (None, None, [])
        place = replace(latest.origin, pr=pr, base=base or latest.origin.base)
        earlier = (self.client.find(f"/actions/runs/{id}/attempts/{n}") for n in range(1, place.run_attempt or 1))
        runs = [
            replace(run, origin=replace(place, run_attempt=run.origin.run_attempt, time=run.origin.time))
            for run in [*map(github.run, filter(None, earlier)), latest]
        ]
        executions = [self._annotated(each) for each in self.executions(replace(listed, run=runs[-1]))]
        passed = {run.origin.run_attempt for run in runs if run.status == "passed"}
        executions = [  # A job that failed in a run that passed has continue-on-error.
            each.amended(may_fail=True)
            if each.job.status == "failed" and each.job.origin.run_attempt in passed
            else each
            for each in executions
        ]
        uploads = {each["id"]: each for each in self._uploads(listed)} if executions else {}
        return Fetched(
            [_with_time_outs(run, executions) for run in runs],
            executions,
            [artifact(payload, runs, executions) for payload in uploads.values()],
            [github.head_commit(listed.payload), *commits],
        )

    def executions(self, listed: Listed) -> list[Execution]:
        run = listed.run.origin
        payloads = self.client.items(f"/actions/runs/{run.run}/jobs", "jobs", filter="all")
        # An attempt that began after the listing is left to the next pull.
        found = github.executions(job for job in payloads if (job.get("run_attempt") or 1) <= (run.run_attempt or 1))
        shared = replace(run, run_attempt=None, time=None)
        return [each.amended(origin=shared.over(each.job.origin)) for each in found]

    def log_path(self, execution: Execution) -> str:
        return f"/actions/jobs/{execution.id}/logs"

    def changed_paths(self, commit: str) -> set[str] | None:
        files: list[Json] = []
        for page in self.client.pages(f"/commits/{commit}"):
            files += page.get("files") or ()
            if not page.get("files") or len(files) >= MOST_PATHS:
                return None
        return {path for file in files for path in (file["filename"], file.get("previous_filename")) if path}

    def histories(self) -> Iterator[Document]:
        """What github-action-benchmark keeps on the gh-pages branch."""
        for entry in at(self.client.find("/git/trees/gh-pages", recursive=1), "tree") or ():
            key = f"gh-pages {entry['path']} {entry['sha']}"
            if PurePosixPath(entry["path"]).name != "data.js" or self.session.holds(key):
                continue
            if entry.get("size", 0) > size_limit(self.session.source):
                self.session.notes.warn(f"{entry['path']} on gh-pages is larger than --max-artifact-mb")
                continue
            with tempfile.TemporaryDirectory(prefix="ciview-") as folder:
                path, format = Path(folder, "data.js"), formats.named("data.js")
                path.write_bytes(base64.b64decode(self.client.get(f"/git/blobs/{entry['sha']}")["content"]))
                try:  # Documentation sites have files of this name too.
                    batches = list(formats.read(format, path)) if formats.identify(path) is format else []
                except FormatError as error:
                    self.session.notes.warn(f"{entry['path']} on gh-pages: {error}")
                    continue
            if batches:
                self.session.notes.count("reports")
            yield self.session.document(key, batches)

    def _listings(self) -> list[str]:
        if not (globs := self.session.source.workflows):
            return ["/actions/runs"]
        ids = [id for id, each in self._workflows.items() if admits(globs, each["name"], _file(each))]
        if not ids:
            raise UsageError(f"no workflow matches {', '.join(globs)}; there are {', '.join(sorted(self._namesakes))}")
        return [f"/actions/workflows/{id}/runs" for id in ids]

    def _created(self, path: str, first: datetime, last: datetime) -> Iterator[Json]:
        """A query gives 1,000 runs at most, so a window that holds more is halved."""
        window = f"{stamp(first)}..{stamp(last)}"
        pages = self.client.pages(path, created=window, branch=only_branch(self.session.source))
        page = next(pages)
        full = not isinstance(page["total_count"], int) or page["total_count"] >= _QUERY_CAP
        if full and last - first >= _SECOND:
            middle = first + (last - first) // 2 // _SECOND * _SECOND
            yield from self._created(path, middle + _SECOND, last)
            yield from self._created(path, first, middle)
            return
        if full:
            self.session.notes.warn(f"GitHub lists only {_QUERY_CAP:,} of the runs created at {stamp(first)}")
        for each in chain([page], pages):
            yield from each["workflow_runs"]

    def _workflow(self, payload: Json) -> str | None:
        """A run's own `name` may be made up for each run, and two files may give one name."""
        if not (workflow := self._workflows.get(payload.get("workflow_id"))):
            return None
        name: str = workflow["name"]
        return name if self._namesakes[name] == 1 else f"{name} ({_file(workflow)})"

    def _uploads(self, listed: Listed) -> Iterable[Json]:
        if self._artifacts is not None and listed.version:  # An unfinished run may have uploaded more since.
            return self._artifacts.get(listed.payload["id"], ())
        return self.client.items(f"/actions/runs/{listed.payload['id']}/artifacts", "artifacts")

    def _annotated(self, execution: Execution) -> Execution:
        job = execution.job
        may_have_timed_out = job.status == "cancelled" and (job.duration_s or 0) >= _SHORTEST_TIME_OUT_S
        asked_for = job.status == "passed" and self.session.source.passing_logs
        check = re.search(r"/check-runs/\d+$", execution.payload.get("check_run_url") or "")
        if not (check and self._may_read_checks and (job.status == "failed" or may_have_timed_out or asked_for)):
            return execution
        try:
            return github.annotated(execution, self.client.items(f"{check[0]}/annotations"))
        except ServiceError as error:
            if error.status not in (403, 404, 410):
                raise
            if error.status == 403:
                self._may_read_checks = False
                self.session.notes.warn(
                    "the token may not read Checks: no annotations, and time-outs may look cancelled"
                )
            return execution


def _with_time_outs(run: Run, executions: list[Execution]) -> Run:
    own = (each.job for each in executions if each.job.origin.run_attempt == run.origin.run_attempt)
    timed_out = run.status == "cancelled" and any(job.reason == "timed_out" for job in own)
    return replace(run, status="failed") if timed_out else run


def _file(workflow: Json) -> str:
    return PurePosixPath(workflow["path"]).name


def _slim(payload: Json) -> Json:
    """A listing may hold a hundred thousand runs, each of which describes its repository twice."""
    kept = {key: payload.get(key) for key in ("id", "created_at", "head_sha", "head_branch", "head_commit")}
    return kept | {"pulls": github.listed_pulls(payload), "fork": at(payload, "head_repository", "full_name")}
