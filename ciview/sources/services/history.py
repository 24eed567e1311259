"""All that a service has and the store has not, newest first."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import islice

from ciview.errors import CiviewError
from ciview.records import Batch, Commit, Document, PullRequest
from ciview.sources.services.buildkite import Buildkite
from ciview.sources.services.client import GONE, ServiceError
from ciview.sources.services.github import GitHub
from ciview.sources.services.gitlab import GitLab
from ciview.sources.services.runs import run_documents, run_key
from ciview.sources.services.service import ODD_REPLY, Listed, Service, Session, admits, stamp

SERVICES: dict[str, Callable[[Session], Service]] = {"github": GitHub, "buildkite": Buildkite, "gitlab": GitLab}

# Called with what is going on, how much of it is done, and how much there is if that is known.
Stage = Callable[[str, int, int | None], None]

_THREADS = 4
_LOOK_BACK = 5  # Trunk runs, for a job's previous outcome.
_FAILURES_IN_A_ROW = 8


def documents(service: Service, stage: Stage) -> Generator[list[Document], None, None]:
    """The new documents, a run's at a time. While there are none, an empty list comes every second."""
    session = service.session
    try:
        service.connect()
        listed = _listing(service, stage)
        wanted = [each for each in listed if not (each.version and session.holds(run_key(each, session.source)))]
        session.notes.counts["held runs"] = len(listed) - len(wanted)
        stage("listing commits", 0, None)
        yield _unheld(session, [_change(session, change) for change in service.changes()])
        service.prepare(wanted)
        yield from _fetched(service, wanted, _predecessors(listed, service.trunk), stage)
        yield list(service.histories())
    except ODD_REPLY as error:
        raise CiviewError(f"{_odd(error)}; check --api-url") from error


def _listing(service: Service, stage: Stage) -> list[Listed]:
    listed = {}
    for number, each in enumerate(service.runs(), 1):
        stage("listing runs", number, None)
        if admits(service.session.source.branches, each.run.origin.branch):
            listed[each.run.origin.run] = each
    return sorted(listed.values(), key=lambda each: each.payload["created_at"], reverse=True)


def _predecessors(listed: Sequence[Listed], trunk: str | None) -> dict[str | None, list[Listed]]:
    recent: dict[str | None, deque[Listed]] = defaultdict(lambda: deque(maxlen=_LOOK_BACK))
    before = {}
    for each in reversed(listed):
        origin = each.run.origin
        if origin.branch == trunk and each.run.event != "pull_request":
            before[origin.run] = list(recent[origin.workflow])
            recent[origin.workflow].appendleft(each)
    return before


def _fetched(
    service: Service, wanted: Sequence[Listed], before: dict[str | None, list[Listed]], stage: Stage
) -> Iterator[list[Document]]:
    """Fetch a few runs ahead of the one that is being stored, and no more."""
    with ThreadPoolExecutor(_THREADS) as pool:
        started = (pool.submit(run_documents, service, each, before.get(each.run.origin.run, ())) for each in wanted)
        ahead: deque[Future[list[Document]]] = deque()
        failures = 0
        try:
            for done, each in enumerate(wanted):
                stage("fetching runs", done, len(wanted))
                ahead += islice(started, 2 * _THREADS - len(ahead))
                while not wait([ahead[0]], timeout=1).done:
                    yield []
                try:
                    found, failures = ahead.popleft().result(), 0
                except (ServiceError, OSError, *ODD_REPLY) as error:
                    found, failures = [], failures + 1
                    _note_failure(service.session, each, error, give_up=failures >= _FAILURES_IN_A_ROW)
                yield _unheld(service.session, found)
        except BaseException:
            service.client.stop()
            raise


def _note_failure(session: Session, listed: Listed, error: Exception, *, give_up: bool) -> None:
    status = error.status if isinstance(error, ServiceError) else None
    cause = str(error) if isinstance(error, ServiceError | OSError) else _odd(error)
    if status in GONE:
        session.notes.warn(f"run {listed.run.origin.run} was deleted while it was being fetched")
    elif give_up or status in (401, 429):
        raise CiviewError(cause) from error
    else:
        session.notes.fail(f"run {listed.run.origin.run}", cause)


def _odd(error: Exception) -> str:
    return f"the service's reply is not as expected ({type(error).__name__}: {error})"


def _change(session: Session, change: Commit | PullRequest) -> Document:
    if isinstance(change, Commit):
        return session.document(f"commit {change.commit}", [Batch(commits=[change], keyed=True)])
    key = f"pull request {change.pr} {change.outcome} {change.updated_at and stamp(change.updated_at)}"
    return session.document(key, [Batch(pull_requests=[change], keyed=True)])


def _unheld(session: Session, found: list[Document]) -> list[Document]:
    return [document for document in found if document.key not in session.held]
