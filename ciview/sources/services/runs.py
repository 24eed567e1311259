"""One run, as documents.

Each artifact and log is a document of its own, so a run that is re-run, or finishes later, adds only what is new.
The run's comes last: once it is stored, the others are.
"""

from __future__ import annotations

import hashlib
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ciview.formats.logs import condense_with_tests, failed_tests, tests_in
from ciview.formats.services.payloads import Execution
from ciview.records import Batch, Document, Job, Origin, result_frame
from ciview.settings import Source
from ciview.sources.services.artifacts import is_wanted, reports_in, size_limit
from ciview.sources.services.client import GONE, ServiceError, TooLarge
from ciview.sources.services.service import Artifact, Fetched, Listed, Service


def run_key(listed: Listed, source: Source) -> str:
    """Options that bring more of a run are part of its key, so that changing them takes a second look."""
    options = {name: getattr(source, name) for name in ("artifacts", "max_artifact_mb", "passing_logs")}
    unusual = "".join(f" {name}={value}" for name, value in options.items() if value != getattr(Source, name))
    return f"run {listed.run.origin.run} {listed.version}{unusual}"


def run_documents(service: Service, listed: Listed, before: Sequence[Listed]) -> list[Document]:
    """`before` is the few trunk runs of its workflow that precede a trunk run, newest first."""
    session, fetched = service.session, service.fetch(listed)
    details = _Details(service, fetched)
    for artifact in fetched.artifacts:
        details.add_artifact(artifact)
    details.add_parsed_reports()
    for execution in fetched.executions:
        if execution.job.status == "failed" or (execution.job.status == "passed" and session.source.passing_logs):
            details.add_log(execution)
    details.add_last_passing_logs(before)

    jobs = [details.with_gaps(each) for each in fetched.executions]
    batch = Batch(runs=fetched.runs, jobs=jobs, commits=fetched.commits, keyed=True)
    if not (listed.version and details.complete):  # Known by its content, it is looked at again by the next pull.
        listed = replace(listed, version=f"so far {hashlib.sha256(repr(batch).encode()).hexdigest()[:12]}")
    key = run_key(listed, session.source)
    if not session.holds(key):
        session.notes.count("runs")
    return [*details.documents, session.document(key, [batch])]


class _Details:
    """Gathers one run's reports and logs. One that cannot be had costs only itself."""

    def __init__(self, service: Service, fetched: Fetched) -> None:
        self._service, self._session, self._fetched = service, service.session, fetched
        self._reported: set[str] = set()  # The jobs whose tests are known from a report.
        self._undecided: set[str] = set()  # Those whose report may come with a later pull.
        self._missing: dict[str, list[str]] = defaultdict(list)
        self._results_missing: set[str] = set()
        self.documents: list[Document] = []
        self.complete = True

    def with_gaps(self, execution: Execution) -> Job:
        """The job, with what could not be had of it."""
        missing = "; ".join(self._missing[execution.id]) or None
        return replace(execution.job, missing=missing, results_missing=execution.id in self._results_missing or None)

    def add_artifact(self, artifact: Artifact) -> None:
        session, makers = self._session, {maker.id for maker in artifact.makers}
        key = f"artifact {artifact.id}"
        if session.holds(f"{key} tests"):
            self._reported |= makers
        elif session.holds(key):
            return
        elif any(maker.job.status == "pending" for maker in artifact.makers):
            self._undecided |= makers
        elif not is_wanted(artifact, session.source):
            session.notes.count("unwanted artifacts")
        elif artifact.expired:
            self._lack(makers, f"the artifact {artifact.name}, which has expired", "expired", "artifacts")
        else:
            with self._trying(makers, f"the artifact {artifact.name}", "artifacts"):
                if artifact.size > size_limit(session.source):
                    raise TooLarge
                batches = reports_in(session, artifact, self._maker(artifact))
                has_tests = any(batch.results is not None and batch.results.height for batch in batches)
                self._reported |= makers if has_tests else set()
                self.documents.append(session.document(f"{key} tests" if has_tests else key, batches))
                if batches:
                    session.notes.count("reports" if len(makers) == 1 else "unplaced artifacts")

    def add_parsed_reports(self) -> None:
        with self._trying({each.id for each in self._fetched.executions}, "the test report", "reports"):
            for execution, results in list(
                self._service.parsed_reports(self._fetched, self._reported | self._undecided)
            ):
                self._reported.add(execution.id)
                if not self._session.holds(key := f"job {execution.id} tests"):
                    # Keyed, so that it gives way to the report itself if a later pull brings that.
                    batch = Batch(execution.job.origin, results=result_frame(results), keyed=True)
                    self.documents.append(self._session.document(key, [batch] if results else []))
                    self._session.notes.count("reports")

    def add_log(self, execution: Execution) -> None:
        session, origin, key = self._session, execution.job.origin, f"job {execution.id} log"
        # Whether the log's tests count depends on the report, so the log waits for it.
        if session.holds(key) or execution.id in self._undecided or origin.time is None:
            return
        with self._trying({execution.id}, "the log", "logs"), tempfile.TemporaryDirectory(prefix="ciview-") as folder:
            path = Path(folder, "log")
            session.client.download(self._service.log_path(execution), path, accept=self._service.log_type)
            with path.open("rb") as file:
                log, fuller = condense_with_tests(file)
            reported = execution.id in self._reported or session.holds(f"job {execution.id} tests")
            if reported:
                tests = []
            elif execution.job.status == "failed":
                tests = tests_in(fuller)
            else:  # A green job implies its passes, so only its retries are news.
                tests = failed_tests(fuller, job_passed=True)
            batch = Batch(
                origin, results=result_frame(tests) if tests else None, jobs=[Job(origin, log=log)], keyed=True
            )
            self.documents.append(session.document(key, [batch]))
            session.notes.count("logs")

    def add_last_passing_logs(self, before: Sequence[Listed]) -> None:
        """What differs between the last good log and the first bad one often explains a breakage."""
        red = {name for name, last in _last_outcomes(self._fetched.executions).items() if last.job.status == "failed"}
        for earlier in () if self._session.source.passing_logs else before:
            if not red:
                break
            with self._trying(set(), f"the jobs of run {earlier.run.origin.run}", "runs"):
                outcomes = _last_outcomes(self._service.executions(earlier))
                for name in red & outcomes.keys():
                    if outcomes[name].job.status == "passed":
                        self.add_log(outcomes[name])
                red -= outcomes.keys()

    def _maker(self, artifact: Artifact) -> Origin:
        """Rather than guess whose it is, give it a job of its own."""
        if len(artifact.makers) == 1:
            return artifact.makers[0].job.origin
        run = next(run for run in self._fetched.runs if run.origin.run_attempt == artifact.run_attempt)
        return replace(run.origin, job=f"artifact {artifact.name}")

    @contextmanager
    def _trying(self, jobs: set[str], what: str, kind: str) -> Iterator[None]:
        try:
            yield
        except TooLarge:
            self._lack(jobs, f"{what}, which is too large", "large", kind)
        except ServiceError as error:
            if error.status in GONE:
                self._lack(jobs, f"{what}, which has expired", "expired", kind)
            else:
                self.complete = False
                self._undecided |= jobs if error.status != 403 else set()
                self._session.notes.fail(f"{what} of run {self._fetched.runs[0].origin.run}", error)

    def _lack(self, jobs: set[str], what: str, why: str, kind: str) -> None:
        self._session.notes.count(f"{why} {kind}")
        if kind in ("artifacts", "reports"):
            self._results_missing |= jobs
        for job in jobs:
            self._missing[job].append(what)


def _last_outcomes(executions: Sequence[Execution]) -> dict[tuple[str | None, int | None], Execution]:
    decided = (each for each in executions if each.job.status in ("passed", "failed"))
    ordered = sorted(decided, key=lambda each: (each.job.origin.run_attempt or 1, each.job.origin.job_attempt or 1))
    return {(each.job.origin.job, each.job.origin.job_index): each for each in ordered}
