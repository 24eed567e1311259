"""GitHub's commits and pull requests, and which of them a run tested."""

from __future__ import annotations

from collections import defaultdict
from datetime import datetime, timedelta
from itertools import takewhile
from typing import NamedTuple

from ciview.formats.members import at
from ciview.formats.services import github
from ciview.formats.services.payloads import Json, time
from ciview.records import Commit, PullRequest
from ciview.sources.services.client import ServiceError
from ciview.sources.services.service import Listed, Session, stamp
from ciview.text.times import parse_time

_MARGIN = timedelta(days=7)  # A run's commit, and its pull request's last update, may be older than the run.
_ONE_TRIGGER = timedelta(minutes=1)


class _Pull(NamedTuple):
    record: PullRequest
    fork: str | None
    head: str
    base: str
    opened_at: datetime
    closed_at: datetime | None


class Changes:
    def __init__(self, session: Session, trunk: str) -> None:
        self._session, self._client, self._trunk = session, session.client, trunk
        self._pulls: dict[str | None, list[_Pull]] = defaultdict(list)  # By the name of their branch.
        self._tips: list[tuple[datetime, str]] = []  # Trunk's first parents, newest first.
        self._first_runs: dict[str, datetime] = {}
        self._comparisons: dict[tuple[str, str], tuple[str | None, list[Commit]]] = {}

    def note(self, run: Json) -> None:
        """Remember when each head was first tested as a pull request."""
        if run["event"] == "pull_request":
            created = parse_time(run["created_at"])
            self._first_runs[run["head_sha"]] = min(created, self._first_runs.get(run["head_sha"], created))

    def load(self) -> list[Commit | PullRequest]:
        start = self._session.start - _MARGIN
        listing = self._client.items("/pulls", state="all", sort="updated", direction="desc")
        for payload in takewhile(lambda payload: parse_time(payload["updated_at"]) >= start, listing):
            self._pulls[payload["head"]["ref"]].append(_pull(payload))
        try:
            payloads = self._client.items("/commits", sha=self._trunk, since=stamp(start))
            commits = {payload["sha"]: github.commit(payload, self._trunk) for payload in payloads}
        except ServiceError as error:
            if error.status != 409:  # The repository is empty.
                raise
            commits = {}
        unvisited = dict(commits)
        tip = unvisited.pop(next(iter(commits), ""), None)
        while tip and tip.committed_at:
            self._tips.append((tip.committed_at, tip.commit))
            tip = unvisited.pop(tip.parents[0], None) if tip.parents else None
        return [*commits.values(), *(pull.record for pulls in self._pulls.values() for pull in pulls)]

    def proposal(self, listed: Listed) -> tuple[int | None, str | None, list[Commit]]:
        """A pull-request run's number, its base, and the commits since that base."""
        run, created = listed.payload, parse_time(listed.payload["created_at"])
        pull = _match(self._pulls.get(run["head_branch"], []), run, created) or self._search(run, created)
        named = next((each for each in run["pulls"] if not pull or each["number"] == pull.record.pr), None)
        # Against the target as the pull request last saw it: once merged, its head is its own merge base with trunk.
        target = named["base"]["sha"] if named else pull.base if pull else self._trunk
        base, commits = self._compare(target, run["head_sha"])
        if pull and pull.record.target == self._trunk:
            base = self._newer_tip(run["head_sha"], created) or base
        return pull.record.pr if pull else listed.run.origin.pr, base, commits

    def _search(self, run: Json, created: datetime) -> _Pull | None:
        if not run["fork"] or not run["head_branch"] or run["pulls"]:
            return None
        head = f"{run['fork'].partition('/')[0]}:{run['head_branch']}"
        return _match([_pull(each) for each in self._client.items("/pulls", state="all", head=head)], run, created)

    def _compare(self, target: str, head: str) -> tuple[str | None, list[Commit]]:
        if (target, head) not in self._comparisons:
            try:
                found = self._client.get(f"/compare/{target}...{head}", per_page=100)
                base, commits = found["merge_base_commit"]["sha"], [github.commit(each) for each in found["commits"]]
            except ServiceError as error:
                if error.status not in (404, 422):  # The head is gone, or the difference is too large to compute.
                    raise
                base, commits = None, []
            self._comparisons[target, head] = (None if base == head else base), commits
        return self._comparisons[target, head]

    def _newer_tip(self, head: str, created: datetime) -> str | None:
        """A run tests its head merged into trunk, so a later run of one head is other code if trunk has moved."""
        first = self._first_runs.get(head, created) + _ONE_TRIGGER
        if created <= first:
            return None
        landed, tip = next((each for each in self._tips if each[0] <= created), (first, None))
        return tip if landed > first else None


def _pull(payload: Json) -> _Pull:
    return _Pull(
        github.pull_request(payload),
        at(payload, "head", "repo", "full_name"),
        payload["head"]["sha"],
        payload["base"]["sha"],
        parse_time(payload["created_at"]),
        time(payload.get("closed_at")),
    )


def _match(pulls: list[_Pull], run: Json, created: datetime) -> _Pull | None:
    """Branches are used again, and many forks call theirs `main`: ask which was open then, and at that commit."""

    def was_open(pull: _Pull) -> bool:
        return pull.opened_at - _ONE_TRIGGER <= created <= (pull.closed_at or created) + _ONE_TRIGGER

    def fit(pull: _Pull) -> tuple[bool, bool]:
        return was_open(pull), pull.head == run["head_sha"]

    fitting = [pull for pull in pulls if pull.head == run["head_sha"] or (pull.fork == run["fork"] and was_open(pull))]
    best = {pull.record.pr: pull for pull in fitting if fit(pull) == max(map(fit, fitting))}
    return best.popitem()[1] if len(best) == 1 else None
