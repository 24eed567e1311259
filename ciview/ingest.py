"""`load`: files to the store. A bad file never costs the good ones."""

from __future__ import annotations

import hashlib
import os
import shlex
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import polars as pl

from ciview import formats
from ciview.errors import FormatError
from ciview.records import Batch, Document, Format, Origin
from ciview.sources.belonging import Manifest, PathPattern
from ciview.sources.ci_job import current_job
from ciview.sources.files import File, Refusal, walk
from ciview.sources.git import commits_document
from ciview.store.database import Store, reading
from ciview.store.placing import Tally
from ciview.store.writer import Writer
from ciview.text import count

Progress = Callable[[int, int], None]  # Bytes done, and in all.

_WORTH_WORKERS_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Request:
    paths: Sequence[Path]
    flags: Origin = field(default_factory=Origin)
    pattern: str | None = None
    manifest: Path | None = None
    format: str | None = None
    git: Path | None = None
    trunk: str | None = None

    def __str__(self) -> str:
        options = {"pattern": self.pattern, "manifest": self.manifest, "as": self.format, "git": self.git}
        options |= {"trunk": self.trunk} | self.flags.known()  # type: ignore[arg-type]
        paths = [shlex.quote(str(path)) for path in self.paths[:3]]
        more = [f"and {len(self.paths) - 3} more"] if len(self.paths) > 3 else []
        flags = [f"--{name.replace('_', '-')} {shlex.quote(str(value))}" for name, value in options.items() if value]
        return " ".join([*paths, *more, *flags])


@dataclass
class LoadSummary:
    """What a load did. `runs`, `jobs`, `results` and `measurements` count what it added."""

    id: int | None = None
    runs: int = 0
    jobs: int = 0
    results: int = 0
    measurements: int = 0
    commits: int = 0
    files_read: int = 0
    files_known: int = 0
    passed_over: list[str] = field(default_factory=list, repr=False)
    refused: list[Refusal] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        added = [count(self.runs, "run"), count(self.results, "result"), count(self.measurements, "measurement")]
        files = [f"{self.files_read:,} read"]
        files += [f"{self.files_known:,} already loaded"] * bool(self.files_known)
        if self.passed_over:
            files.append(f"{len(self.passed_over):,} passed over (such as {self.passed_over[0]})")
        files += [f"{len(self.refused):,} refused"] * bool(self.refused)
        lines = [
            f"{f'Load {self.id} added' if self.id else 'Added'} {', '.join(added)}.",
            f"Files: {', '.join(files)}.",
        ]
        return "\n".join(lines + [f"Git: {count(self.commits, 'commit')}."] * bool(self.commits))


@dataclass(frozen=True)
class _Input:
    file: File
    format: Format
    given: Origin
    ci_job: Origin
    key: str
    size: int


def load(store: Store, request: Request, usual_trunk: str | None, progress: Progress) -> LoadSummary:
    summary = LoadSummary()
    with tempfile.TemporaryDirectory(prefix="ciview-") as scratch:
        inputs = _survey(request, Path(scratch), summary)
        with Writer(store, str(request), trunk=request.trunk) as writer:
            _read(inputs, writer, summary, progress)
            if request.git:
                writer.commit()
                _read_git(request.git, request.trunk or usual_trunk, writer, summary)
    added = writer.added
    summary.warnings += _doubts(added)
    return replace(
        summary,
        id=writer.load_id,
        runs=added.runs,
        jobs=added.jobs,
        results=added.results,
        measurements=added.measurements,
    )


def _survey(request: Request, scratch: Path, summary: LoadSummary) -> list[_Input]:
    """The files to load: what each is and belongs to. The others are noted in the summary."""
    examine = partial(
        _examine,
        flags=request.flags,
        manifest=Manifest.read(request.manifest) if request.manifest else None,
        pattern=PathPattern.parse(request.pattern) if request.pattern else None,
        forced=formats.named(request.format) if request.format else None,
        ci_job=current_job(os.environ),
    )
    found = [item for path in request.paths for item in walk(path, scratch)]
    summary.refused += (item for item in found if isinstance(item, Refusal))
    files = [item for item in found if isinstance(item, File)]
    if request.manifest:
        files = [file for file in files if not file.path.samefile(request.manifest)]
    inputs = []
    with ThreadPoolExecutor(os.cpu_count()) as threads:  # Hashing runs outside the interpreter's lock.
        for file, outcome in zip(files, threads.map(examine, files), strict=True):
            if isinstance(outcome, _Input):
                inputs.append(outcome)
            elif outcome is None:
                summary.passed_over.append(file.name)
            else:
                summary.refused.append(outcome)
    if request.paths and not inputs and not summary.refused:
        fitting = f" that fits the pattern; one path there is {files[0].inside}" if request.pattern and files else ""
        summary.refused.append(Refusal(", ".join(map(str, request.paths[:3])), f"found no report or table{fitting}"))
    unlisted = [item.file.name for item in inputs if request.manifest and item.given == request.flags]
    if unlisted:
        summary.warnings.append(f"the manifest says nothing of {count(len(unlisted), 'file')}, such as {unlisted[0]}")
    return inputs


def _examine(
    file: File,
    flags: Origin,
    manifest: Manifest | None,
    pattern: PathPattern | None,
    forced: Format | None,
    ci_job: Origin,
) -> _Input | Refusal | None:
    try:
        from_path = pattern.origin(file) if pattern else Origin()
        if from_path is None:
            return None
        format, size = forced or formats.identify(file.path), file.path.stat().st_size
        if format is None:
            names = ", ".join(format.name for format in formats.FORMATS)
            cause = f"it is in none of the formats that ciview reads ({names})" if size else "it is empty"
            return Refusal(file.name, cause) if file.named else None
        given = flags.over((manifest and manifest.origin(file)) or Origin()).over(from_path)
        if format.history or given.run or given.commit:
            ci_job = Origin()
        with file.path.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256")
    except (FormatError, OSError) as error:
        return Refusal(file.name, getattr(error, "strerror", None) or str(error))
    digest.update(repr([format.name, *(sorted(map(str, o.known().items())) for o in (given, ci_job))]).encode())
    return _Input(file, format, given, ci_job, digest.hexdigest()[:32], size)


def _read(inputs: list[_Input], writer: Writer, summary: LoadSummary, progress: Progress) -> None:
    known, fresh = writer.known_keys(), {}
    for item in inputs:
        if item.key in known:
            writer.hold(item.key, item.file.name)
        else:
            fresh.setdefault(item.key, item)
    summary.files_known = len(inputs) - len(fresh)
    done, total = 0, sum(item.size for item in fresh.values())
    for item, batches in _parsed(list(fresh.values())):
        name, warnings = item.file.name, list[str]()
        folder = Path(name).absolute().parent
        # The same folder, without keeping the path of someone's machine.
        token = f"{hashlib.sha256(bytes(folder)).hexdigest()[:12]}/{folder.name}"
        try:
            writer.add(Document(item.key, name, (_placed(batch, item, warnings) for batch in batches), token))
        except FormatError as error:
            summary.refused.append(Refusal(name, str(error)))
        else:
            summary.files_read += 1
            summary.warnings += (f"{name}: {warning}" for warning in dict.fromkeys(warnings))
        done += item.size
        progress(done, total)


def _parsed(inputs: list[_Input]) -> Iterator[tuple[_Input, Iterable[Batch]]]:
    """Each input with its batches. Many reports are shared out among processes; histories stream in this one."""
    reports = [item for item in inputs if not item.format.history]
    if len(reports) > 1 and sum(item.size for item in reports) > _WORTH_WORKERS_BYTES:
        yield from _parsed_by_workers(reports)
        inputs = [item for item in inputs if item.format.history]
    for item in inputs:
        yield item, formats.read(item.format, item.file.path)


def _parsed_by_workers(reports: list[_Input]) -> Iterator[tuple[_Input, Iterable[Batch]]]:
    import loky  # Unlike multiprocessing, it is safe in a notebook and in a script with no __main__ guard.

    def outcome(future: Future[list[Batch]]) -> Iterator[Batch]:
        yield from future.result()

    workers = min(loky.cpu_count(), len(reports), 16)
    pool = loky.ProcessPoolExecutor(workers, env={"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
    ahead: deque[tuple[_Input, Iterable[Batch]]] = deque()
    try:
        for item in reports:
            ahead.append((item, outcome(pool.submit(formats.read_whole, item.format.name, item.file.path))))
            # Far enough ahead that the workers stay busy while a batch is written.
            while len(ahead) > workers and (len(ahead) > 512 or sum(i.size for i, _ in ahead) > 96 * 2**20):
                yield ahead.popleft()
        yield from ahead
    finally:
        pool.shutdown(kill_workers=True)


def _placed(batch: Batch, item: _Input, warnings: list[str]) -> Batch:
    """The batch under what the user said, and over what the CI job's variables say."""
    warnings += batch.warnings
    fallback = item.ci_job if not (batch.origin.run or batch.origin.commit) else Origin()
    if fallback.run:
        fallback = replace(fallback, time=datetime.now(UTC))

    def placed(origin: Origin) -> Origin:
        return item.given.over(origin).over(fallback)

    def overridden(frame: pl.DataFrame | None) -> pl.DataFrame | None:
        return None if frame is None else frame.drop(item.given.known(), strict=False)

    if not item.given.known() and not fallback.known():
        return batch
    return replace(
        batch,
        origin=placed(batch.origin),
        results=overridden(batch.results),
        measurements=overridden(batch.measurements),
        jobs=[replace(job, origin=placed(job.origin)) for job in batch.jobs],
        runs=[replace(run, origin=placed(run.origin)) for run in batch.runs],
    )


def _read_git(repository: Path, trunk: str | None, writer: Writer, summary: LoadSummary) -> None:
    loaded = []
    if writer.store.path.exists():
        with reading(writer.store.path) as connection:
            loaded = connection.execute(
                """select distinct commit
                   from (select fact_id, commit from store.jobs union all select fact_id, commit from store.runs)
                   join store.facts using (fact_id) where project = ? and commit is not null order by 1""",
                [writer.store.project],
            ).fetchall()
    try:
        document = commits_document(repository, [commit for (commit,) in loaded], trunk)
    except FormatError as error:
        summary.refused.append(Refusal(str(repository), str(error)))
        return
    for batch in document.batches:
        summary.commits += len(batch.commits)
        summary.warnings += (f"{repository}: {warning}" for warning in batch.warnings)
    writer.add(document)


def _doubts(added: Tally) -> Iterator[str]:
    if added.repeated_runs and added.runs:
        yield (
            "some inputs name no run and repeat each other's tests, so they became separate runs, which prove no "
            "flake. Say what they belong to with --pattern, such as '{run}/{job}.xml', or with a run column"
        )
    if added.disputed_rows:
        yield (
            f"two inputs disagree on {count(added.disputed_rows, 'row')}, and only one of each is shown. "
            "Take the wrong input back with `ciview loads --undo`"
        )
    if added.runs_on_several_commits > 0:
        yield (
            f"{count(added.runs_on_several_commits, 'run')} named more than one commit. A run's name must be unique "
            "within a project: undo this load, and qualify the names with their pipeline's"
        )
