"""What a pull asks of a service, and what it gives the service to work with."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatchcase

from ciview.formats.services.payloads import Execution, Json
from ciview.records import Batch, Commit, Document, PullRequest, Result, Run
from ciview.settings import Source
from ciview.sources.services.address import Address
from ciview.sources.services.client import Client

ODD_REPLY = (LookupError, TypeError, ValueError, AttributeError)
MOST_PATHS = 300  # Services cut longer lists, and do not always say so.


@dataclass
class Notes:
    """What the summary will say. Each text is kept once."""

    counts: Counter[str] = field(default_factory=Counter)
    warnings: dict[str, None] = field(default_factory=dict)
    problems: dict[str, list[str]] = field(default_factory=dict)  # A cause, and what it kept out.
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def count(self, what: str) -> None:
        with self._lock:
            self.counts[what] += 1

    def warn(self, text: str) -> None:
        self.warnings[text] = None

    def fail(self, what: str, cause: object) -> None:
        self.problems.setdefault(str(cause), []).append(what)


@dataclass(frozen=True)
class Session:
    address: Address
    source: Source
    client: Client
    since: datetime  # No run created before this is wanted.
    start: datetime  # Earlier pulls saw the last of the runs created before this.
    held: Container[str]  # The keys of the stored documents.
    notes: Notes = field(default_factory=Notes)

    def key(self, what: str) -> str:
        return f"{self.address} {what}"

    def holds(self, what: str) -> bool:
        return self.key(what) in self.held

    def document(self, what: str, batches: Iterable[Batch]) -> Document:
        return Document(self.key(what), self.key(what), list(batches))


@dataclass(frozen=True)
class Listed:
    """A run as its service lists it."""

    run: Run
    version: str | None  # Changes whenever the run does. None while the listing cannot tell.
    payload: Json


@dataclass(frozen=True)
class Artifact:
    id: str
    name: str
    size: int
    path: str  # In the API.
    makers: tuple[Execution, ...]  # One, unless the evidence does not decide.
    run_attempt: int = 1
    expired: bool = False
    is_file: bool = False  # `name` is a file's, so its ending tells its kind.


@dataclass(frozen=True)
class Fetched:
    runs: Sequence[Run]  # Every attempt, oldest first.
    executions: Sequence[Execution]
    artifacts: Sequence[Artifact] = ()
    commits: Sequence[Commit] = ()


class Service(ABC):
    """`connect`, `runs`, `changes` and `prepare` are called in that order; then the rest, from several threads."""

    trunk: str | None = None
    has_commits = False  # Whether to ask it for `changed_paths`.
    log_type: str | None = None  # The media type to ask for.

    def __init__(self, session: Session) -> None:
        self.session, self.client = session, session.client

    def connect(self) -> None:  # noqa: B027
        """Learn what the listing needs."""

    @abstractmethod
    def runs(self) -> Iterator[Listed]:
        """The runs that may have changed since the session's start, in any order, some perhaps twice."""

    def changes(self) -> Iterable[Commit | PullRequest]:
        """Trunk's commits, and the pull requests, since the session's start."""
        return ()

    def prepare(self, wanted: Sequence[Listed]) -> None:  # noqa: B027
        """Ask for whatever is cheaper for all these runs at once."""

    @abstractmethod
    def fetch(self, listed: Listed) -> Fetched: ...

    @abstractmethod
    def executions(self, listed: Listed) -> list[Execution]:
        """The run's jobs alone."""

    @abstractmethod
    def log_path(self, execution: Execution) -> str: ...

    def parsed_reports(self, fetched: Fetched, reported: set[str]) -> Iterable[tuple[Execution, list[Result]]]:
        """The results that the service itself has read, less those of the jobs whose report is held or may yet come."""
        return ()

    def changed_paths(self, commit: str) -> set[str] | None:
        """All that the commit changed against its first parent, or None if the service does not give them all."""
        return None

    def histories(self) -> Iterable[Document]:
        """Benchmark histories that belong to no run."""
        return ()


def admits(globs: Sequence[str], *names: str | None) -> bool:
    return not globs or any(fnmatchcase(name, glob) for name in names if name for glob in globs)


def only_branch(source: Source) -> str | None:
    """The branch to ask the server for, if the filter is just one plain name."""
    return source.branches[0] if len(source.branches) == 1 and not set(source.branches[0]) & set("*?[:") else None


def stamp(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
