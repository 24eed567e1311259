"""`pull`: a CI service to the store. It commits as it goes, and the next pull carries on from wherever it stopped."""

from __future__ import annotations

import shlex
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from ciview.errors import UsageError
from ciview.records import Document
from ciview.settings import Settings, Source
from ciview.sources.services import changed_files
from ciview.sources.services.address import Address, parse_address, token_for
from ciview.sources.services.client import Client
from ciview.sources.services.history import SERVICES, Stage, documents
from ciview.sources.services.service import Notes, Service, Session
from ciview.store import reads
from ciview.store.database import Store
from ciview.store.loads import finished_pulls
from ciview.store.writer import Writer
from ciview.text.figures import count
from ciview.text.times import parse_bound

_DEFAULT_SINCE = "90d"
# GitHub lets a run be re-run for 30 days, and last for 35.
_STILL_CHANGING = timedelta(days=35)
_COMMIT_EVERY_S = 2.0
_LEFT_OUT = {
    "unwanted artifacts": ("artifact", "by name; --artifact says which to read"),
    "large artifacts": ("artifact", "by size; --max-artifact-mb raises the limit"),
    "expired artifacts": ("artifact", "that the service no longer has"),
    "expired logs": ("log", "that the service no longer has"),
}


class Status(NamedTuple):
    """How far a pull is. `wait_s` counts down while a rate limit lasts."""

    doing: str
    done: int = 0
    total: int | None = None
    wait_s: int = 0


Progress = Callable[[Status], None]


@dataclass
class PullSummary:
    """What a pull did. `runs`, `jobs`, `results` and `measurements` count what it added."""

    source: str
    id: int | None = None
    runs: int = 0
    jobs: int = 0
    results: int = 0
    measurements: int = 0
    runs_fetched: int = 0  # New ones, and those that have changed.
    runs_known: int = 0
    reports: int = 0
    logs: int = 0
    left_out: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # What failed. The next pull tries it again.

    def __str__(self) -> str:
        amounts = {"job": self.jobs, "result": self.results, "measurement": self.measurements}
        added = ", ".join(count(number, noun) for noun, number in amounts.items() if number)
        fetched = f"{count(self.runs_fetched, 'run')}, {count(self.reports, 'report')} and {count(self.logs, 'log')}"
        lines = [
            f"{self.source}: {f'fetched {fetched}' if self.runs_fetched else 'no new runs'}"
            + (f"; {count(self.runs_known, 'run')} already held." if self.runs_known else "."),
            *([f"Added {added} (load {self.id})."] if added else []),
            *(f"Left out {what}." for what in self.left_out),
            *(["The next pull tries again what failed."] if self.problems else []),
        ]
        return "\n".join(lines)


def choose_sources(settings: Settings, source: str | None = None, **options: Any) -> list[Source]:
    """The named source, with what ciview.toml says of it; or all that it lists. Options that are given override."""
    given = {name: value for name, value in options.items() if value not in (None, (), [])}
    for name in given.keys() & {"branches", "workflows", "artifacts"}:
        given[name] = (given[name],) if isinstance(given[name], str) else tuple(given[name])
    addresses = {each: parse_address(each.source, each.api_url) for each in settings.sources}
    chosen = list(addresses)
    if source:
        named = parse_address(source, given.get("api_url"))
        # A namesake on another server must not get the token of the server that a web address names.
        any_server = "://" not in source or "api_url" in given
        namesakes = (each for each in chosen if str(addresses[each]) == str(named))
        chosen = [each for each in namesakes if any_server or addresses[each] == named] or [Source(source)]
    if not chosen:
        raise UsageError("name a source, such as github:OWNER/REPO, or list some under [[sources]] in ciview.toml")
    if "api_url" in given and len({addresses[each].service for each in chosen if each in addresses}) > 1:
        raise UsageError("--api-url would send one service's token to another; name the source that it is for")
    return [replace(each, **given) for each in chosen]


def pull(store: Store, source: Source, progress: Progress = lambda status: None) -> PullSummary:
    """Raises CiviewError if the service cannot be read at all; whatever was fetched before that is kept."""
    address = parse_address(source.source, source.api_url)
    if not source.max_artifact_mb >= 0:
        raise UsageError("--max-artifact-mb must be 0 or more")
    label, asked = _label(address, source), parse_bound(source.since or _DEFAULT_SINCE, datetime.now(UTC))
    token = token_for(address)
    since, start = _window(asked, finished_pulls(store, label))
    writer, status = Writer(store, label, since=start), Status("connecting")

    def stage(doing: str, done: int, total: int | None) -> None:
        nonlocal status
        progress(status := Status(doing, done, total))

    progress(status)
    with closing(Client(address, token, lambda wait_s: progress(status._replace(wait_s=wait_s)))) as client:
        session = Session(address, source, client, since, start, writer.known_keys())
        service, finished = SERVICES[address.service](session), False
        try:
            with closing(documents(service, stage)) as stream:
                _store(stream, writer, lambda: service.trunk)
            if service.has_commits:
                writer.commit()
                _store(_changed_files(store, service, stage), writer, lambda: service.trunk)
            finished = not session.notes.problems
        finally:
            writer.commit(finished=finished)
    return _summary(address, writer, session.notes)


def _changed_files(store: Store, service: Service, stage: Stage) -> Iterable[list[Document]]:
    """Chosen from the store, so that a pull which was stopped before this point is made up for."""
    if not store.path.exists():
        return ()
    suspects = changed_files.suspects(reads.runs(store), reads.commits(store), service.trunk)
    known = reads.commits_with_paths(store)
    return changed_files.documents(service, [commit for commit in suspects if commit not in known], stage)


def _store(stream: Iterable[list[Document]], writer: Writer, trunk: Callable[[], str | None]) -> None:
    """Commits come sooner at first, so that even a short pull keeps most, and never take over a third of the time."""
    added: set[str] = set()
    opened = due = time.monotonic()
    unsaved = False
    for found in stream:
        writer.trunk = trunk()
        for document in found:
            if document.key not in added:  # Two red runs may ask for one passing log.
                added.add(document.key)
                writer.add(document)
                unsaved = True
        if unsaved and (began := time.monotonic()) >= due:
            writer.commit()
            ended = time.monotonic()
            unsaved, due = False, ended + max(min(_COMMIT_EVERY_S, (ended - opened) / 5), 2 * (ended - began))


def _label(address: Address, source: Source) -> str:
    """The load's name. Only pulls of one name vouch for each other, since another filter may admit more."""
    filters = {"branch": source.branches, "workflow": source.workflows, "artifact": source.artifacts}
    words = [str(address), *(f"--{name} {shlex.quote(glob)}" for name, globs in filters.items() for glob in globs)]
    if source.max_artifact_mb != Source.max_artifact_mb:
        words.append(f"--max-artifact-mb {source.max_artifact_mb:g}")
    return " ".join(words + ["--passing-logs"] * source.passing_logs)


def _window(asked: datetime, pulls: list[tuple[datetime, datetime]]) -> tuple[datetime, datetime]:
    """How far back runs are wanted, and how far back they need listing.

    A window within what earlier pulls cover also takes in their runs that may still change, even if it is shorter.
    """
    if not pulls:
        return asked, asked
    covered_from, covered_to = pulls[0]
    for first, last in pulls[1:]:
        if last >= covered_from:
            covered_from = min(covered_from, first)
    if not covered_from <= asked <= covered_to:
        return asked, asked
    return covered_from, max(covered_from, covered_to - _STILL_CHANGING)


def _summary(address: Address, writer: Writer, notes: Notes) -> PullSummary:
    added, counts, warnings = writer.added, notes.counts, list(notes.warnings)
    if unplaced := counts["unplaced artifacts"]:
        warnings.append(
            f"cannot tell which job uploaded {count(unplaced, 'artifact')}; such reports are filed under "
            "`artifact NAME`. Name artifacts after their job and its matrix values"
        )
    return PullSummary(
        str(address),
        writer.load_id,
        added.runs,
        added.jobs,
        added.results,
        added.measurements,
        runs_fetched=counts["runs"],
        runs_known=counts["held runs"],
        reports=counts["reports"] + unplaced,
        logs=counts["logs"],
        left_out=[f"{count(counts[kind], noun)} {why}" for kind, (noun, why) in _LEFT_OUT.items() if counts[kind]],
        warnings=warnings,
        problems=[
            f"could not fetch {lost[0]}{f' and {len(lost) - 1:,} more' if lost[1:] else ''}: {cause}"
            for cause, lost in notes.problems.items()
        ],
    )
