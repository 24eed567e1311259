"""The breakages of one series: streaks in commit order, then streaks in time."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from ciview.timeline.bitmaps import Flags, Ints

# How many such streaks chance may be expected to bring, for one to count as a breakage.
_BY_CHANCE = 0.005
_BY_CHANCE_IF_NEVER_ELSE = 0.02
_PRIOR_PASSES = 10  # Most tests are not flaky.
_NEARBY = 30, 100  # Flakiness comes and goes, so the runs on each side speak too.
_MOST_TRIMMED = 3
_FEWEST_BRANCHES = 3
_FEWEST_REFUTED = 4
_STALE_PASSES = 2


class Failure(NamedTuple):
    row: int
    execution: int
    cluster: str
    bland: bool
    support: int  # Other signs that it follows the commit, each worth one more failure in the streak.
    refuted: bool  # The same code went on to pass.
    at_once: bool  # It did so in the same job.
    passed_before: bool
    certain: bool  # A job whose tests were found broken.


@dataclass(frozen=True)
class ConfigExecutions:
    """A config's executions, as arrays. The fields are those of timeline/shapes.py; topic branch 0 is trunk."""

    trunk: Flags
    position: Ints
    time_rank: Ints
    topic_branch: Ints
    code_start: Ints
    on_its_base: Flags  # It tested its branch as it is, on a known base.
    first_try: Flags
    tests_trunk: Flags  # Its trunk executions are real, not stand-ins.

    @classmethod
    def of(cls, executions: pl.DataFrame) -> ConfigExecutions:
        topic_branch = pl.col("topic_branch").rank("dense").fill_null(0).cast(pl.Int64)
        on_its_base = pl.col("base_known") & ~pl.col("merge_tested")
        first_try = (pl.col("run_attempt") == 1) & (pl.col("job_attempt") == 1)
        columns = executions.sort("execution").select(
            "trunk", "position", "time_rank", topic_branch, "code_start", on_its_base, first_try, "tests_trunk"
        )
        return cls(*(column.to_numpy() for column in columns))


@dataclass
class Breakage:
    kind: Literal["commit", "external", "branches"]
    failures: list[Failure]
    last_good: int | None
    first_bad: int
    fixed: int | None
    commits: int
    branches: int = 0
    inherited: list[Failure] = field(default_factory=list)

    @property
    def rows(self) -> list[int]:
        return [failure.row for failure in (*self.failures, *self.inherited)]

    @property
    def cluster(self) -> str:
        return Counter(failure.cluster for failure in self.failures).most_common(1)[0][0]


@dataclass
class _Record:
    """How often the series fails when it is not broken."""

    passed: Flags
    failures: list[Failure]  # Those that count as noise.

    def __post_init__(self) -> None:
        self._executions = np.array([failure.execution for failure in self.failures], np.int64)
        self._clusters = np.array([failure.cluster for failure in self.failures], str)
        self._explained = np.zeros(len(self.passed), bool)

    def explain(self, failures: list[Failure]) -> None:
        self._explained[[failure.execution for failure in failures]] = True

    def noise(self, during: Flags, cluster: str | None = None) -> Ints:
        executions = self._executions if cluster is None else self._executions[self._clusters == cluster]
        return executions[~(during | self._explained)[executions]]

    def cannot_explain(self, streak: list[Failure], during: Flags) -> bool:
        """Judged as a whole, and by its commonest message: a flaky test can break in a new way."""
        commonest = Counter(failure.cluster for failure in streak if not failure.bland).most_common(1)
        alike = [failure for failure in streak if commonest and failure.cluster == commonest[0][0]]
        return self._too_long(streak, during, None) or bool(alike and self._too_long(alike, during, commonest[0][0]))

    def _too_long(self, streak: list[Failure], during: Flags, cluster: str | None) -> bool:
        trials = len({failure.execution for failure in streak}) + min(failure.support for failure in streak)
        if trials < 2:
            return False
        failed = np.zeros(len(during), bool)
        failed[self.noise(during, cluster)] = True
        ran = np.flatnonzero(failed | (self.passed & ~during))
        total, at = int(np.count_nonzero(failed)), int(np.searchsorted(ran, streak[0].execution))

        def is_rare(failures: int, passes: int) -> bool:
            # The chance that a first failure is followed by the rest, by Laplace's rule of succession.
            chance = math.prod((failures + i) / (passes + 1 + i) for i in range(1, min(trials, 200)))
            return (total + 1) * chance < (_BY_CHANCE if total else _BY_CHANCE_IF_NEVER_ELSE)

        sides = (side for runs in _NEARBY for side in (ran[max(at - runs, 0) : at], ran[at : at + runs]))
        nearby = ((int(failed[side].sum()), len(side)) for side in sides)
        return is_rare(total, max(len(ran) - total, total) + _PRIOR_PASSES) and all(
            is_rare(count, max(runs - count, count)) for count, runs in nearby if count >= 2
        )


def find_breakages(executions: ConfigExecutions, passed: Flags, failures: list[Failure]) -> list[Breakage]:
    """`failures` are in execution order."""
    clear = passed.copy()
    clear[[failure.execution for failure in failures if failure.refuted]] = True
    clear[[failure.execution for failure in failures if failure.certain]] = False
    good = np.flatnonzero(clear & executions.trunk)
    streaks = _trunk_streaks(executions, executions.position[good], failures)
    # In time, a failure stands until the pass that refutes it: that may come only after a dependency is mended.
    green = passed.copy()
    green[[failure.execution for failure in failures if failure.at_once]] = True
    green[[failure.execution for failure in failures if failure.certain]] = False
    time_streaks = _time_streaks(executions, green, failures)
    candidates = {
        key: streak for key, streak in streaks.items() if len(streak) + streak[0].support > 1 or streak[0].certain
    }
    if not candidates and not time_streaks:
        return []
    record = _Record(passed, _noise(executions, failures, streaks))
    breakages = []
    for key, streak in sorted(candidates.items(), key=lambda item: -len(item[1])):
        last_good, fixed = int(good[key - 1]) if key else None, int(good[key]) if key < len(good) else None
        if breakage := _by_commit(executions, record, streak, last_good, fixed, failures):
            record.explain([*breakage.failures, *breakage.inherited])
            breakages.append(breakage)
    for streak in time_streaks:
        breakages = _with_time_streak(executions, record, green, streak, breakages)
    return sorted(breakages, key=lambda breakage: breakage.first_bad)


def _trunk_streaks(executions: ConfigExecutions, good: Ints, failures: list[Failure]) -> dict[int, list[Failure]]:
    """The failures on trunk commits that never passed, by the number of passes before them."""
    on_trunk = [failure for failure in failures if executions.trunk[failure.execution] and not failure.refuted]
    positions = executions.position[[failure.execution for failure in on_trunk]]
    streaks = defaultdict(list)
    edges = np.searchsorted(good, positions).tolist(), np.searchsorted(good, positions, side="right").tolist()
    for failure, before, through in zip(on_trunk, *edges, strict=True):
        if before == through:
            streaks[before].append(failure)
    return streaks


def _noise(executions: ConfigExecutions, failures: list[Failure], streaks: dict[int, list[Failure]]) -> list[Failure]:
    """A streak, or a branch, that fails again and again in one way counts once.

    Flakes follow a pass as often as they follow anything, so this measures their rate, and breakages hardly add to it.
    """
    streak_of = {failure.row: -1 - key for key, streak in streaks.items() for failure in streak}
    once: dict[object, Failure] = {}
    for failure in failures:
        occasion = streak_of.get(failure.row) or (not failure.refuted and executions.topic_branch[failure.execution])
        if not failure.certain:
            once.setdefault((occasion, failure.cluster) if occasion else failure.row, failure)
    return list(once.values())


def _by_commit(
    executions: ConfigExecutions,
    record: _Record,
    streak: list[Failure],
    last_good: int | None,
    fixed: int | None,
    failures: list[Failure],
) -> Breakage | None:
    after = -2 if last_good is None else executions.position[last_good]
    before = math.inf if fixed is None else executions.position[fixed]
    based_on_it = (executions.position > after) & (executions.position < before)
    began, ended = executions.time_rank[streak[0].execution], math.inf if fixed is None else executions.time_rank[fixed]
    # A pull request may be tested merged into trunk as it then was, whatever its base.
    during = based_on_it | (
        ~executions.trunk & ~executions.on_its_base & (executions.time_rank > began) & (executions.time_rank < ended)
    )
    if certain := [at for at, failure in enumerate(streak) if failure.certain]:
        streak = streak[certain[0] : certain[-1] + 1]
    else:
        whole, streak = streak, _without_usual_flakes(streak, record, during, closed=fixed is not None)
        ending = executions.position[streak[-1].execution]
        fixed = next((failure.execution for failure in whole if executions.position[failure.execution] > ending), fixed)
        never_passed = last_good is None and fixed is None and len({failure.execution for failure in streak}) > 1
        if not never_passed and not record.cannot_explain(streak, during):
            return None
    clusters = {failure.cluster for failure in streak}
    inherited = [
        f
        for f in failures
        if not executions.trunk[f.execution] and during[f.execution] and f.cluster in clusters and not f.refuted
    ]
    commits = len({executions.position[failure.execution] for failure in streak})
    return Breakage("commit", streak, last_good, streak[0].execution, fixed, commits, inherited=inherited)


def _without_usual_flakes(streak: list[Failure], record: _Record, during: Flags, *, closed: bool) -> list[Failure]:
    """A flake just before or after a breakage is not part of it, if their messages differ."""
    clusters = {failure.cluster for failure in streak}
    if len(clusters) == 1:
        return streak
    usual = {cluster for cluster in clusters if len(record.noise(during, cluster)) >= 2}
    novel = [at for at, failure in enumerate(streak) if failure.cluster not in usual]
    if len(novel) < 2 or max(novel[0], len(streak) - 1 - novel[-1]) > _MOST_TRIMMED:
        return streak
    return streak[novel[0] : novel[-1] + 1 if closed else None]


def _time_streaks(executions: ConfigExecutions, clear: Flags, failures: list[Failure]) -> list[list[Failure]]:
    """Failures in one way with no pass between them in time, on whatever branch, that no one commit can explain."""
    if len(failures) < 2:
        return []
    passes = np.sort(executions.time_rank[clear])
    in_time = sorted(failures, key=lambda failure: executions.time_rank[failure.execution])
    gaps = np.searchsorted(passes, executions.time_rank[[failure.execution for failure in in_time]]).tolist()
    by_cluster: dict[str, dict[int, list[Failure]]] = defaultdict(lambda: defaultdict(list))
    for failure, gap in zip(in_time, gaps, strict=True):
        if not failure.at_once:
            by_cluster[failure.cluster][gap].append(failure)
    # With no trunk to go by, a branch on an old base may pass in the middle of a breakage.
    reach, branches = (0, _FEWEST_BRANCHES) if executions.tests_trunk[0] else (_STALE_PASSES, 2)
    return [
        streak
        for groups in by_cluster.values()
        for streak in _joined(groups, reach)
        if len(streak) > 1 and _is_no_commits(executions, streak, branches)
    ]


def _is_no_commits(executions: ConfigExecutions, streak: list[Failure], branches: int) -> bool:
    if any(failure.refuted for failure in streak):  # A stubborn flake fails a few re-runs too, so count only runs.
        return sum(executions.first_try[failure.execution] for failure in streak) >= _FEWEST_REFUTED
    return any(failure.passed_before for failure in streak) or len({_branch(executions, f) for f in streak}) >= branches


def _branch(executions: ConfigExecutions, failure: Failure) -> int:
    """Trunk is one, but each stand-in for it is a pull request of its own."""
    return int(
        executions.topic_branch[failure.execution]
        or (0 if executions.tests_trunk[0] else -1 - executions.code_start[failure.execution])
    )


def _joined(groups: dict[int, list[Failure]], reach: int) -> Iterator[list[Failure]]:
    """Neighbouring groups, joined for as long as three runs in four fail."""
    streak: list[Failure] = []
    first = last = 0
    for gap, group in groups.items():
        if streak and (gap - last > reach or len(streak) + len(group) < 3 * (gap - first)):
            yield streak
            streak = []
        first, last = first if streak else gap, gap
        streak = [*streak, *group]
    yield streak


def _with_time_streak(
    executions: ConfigExecutions, record: _Record, clear: Flags, streak: list[Failure], breakages: list[Breakage]
) -> list[Breakage]:
    """The breakages, with the streak as a new one or in place of those that it shows to be no commit's doing."""
    rows = {failure.row for failure in streak}
    overlapping = [breakage for breakage in breakages if rows.intersection(breakage.rows)]
    explained = {row for breakage in overlapping for row in breakage.rows}
    unexplained = [failure for failure in streak if failure.row not in explained]
    good_bases = executions.position[clear & executions.trunk]
    innocent = {
        executions.topic_branch[failure.execution]
        for failure in unexplained
        if not executions.trunk[failure.execution]
        and executions.on_its_base[failure.execution]
        and executions.position[failure.execution] in good_bases
    }
    external = any(failure.passed_before or failure.refuted for failure in unexplained) or len(innocent) >= 2
    began, ended = executions.time_rank[streak[0].execution], executions.time_rank[streak[-1].execution]
    during = (executions.time_rank >= began) & (executions.time_rank <= ended)
    distinct = list(
        {(executions.topic_branch[f.execution] or -1 - f.execution): f for f in streak}.values()
    )  # Trunk's each, a branch's once.
    if overlapping and not external:
        return breakages
    if not (
        overlapping
        or any(f.certain for f in streak)
        or record.cannot_explain([f._replace(support=0) for f in distinct], during)
    ):
        return breakages
    members = list(
        {f.row: f for f in (*streak, *(f for e in overlapping for f in (*e.failures, *e.inherited)))}.values()
    )
    members.sort(key=lambda failure: executions.time_rank[failure.execution])
    record.explain(members)
    later = np.flatnonzero(
        clear
        & (executions.trunk | ~executions.tests_trunk)
        & (executions.time_rank > executions.time_rank[members[-1].execution])
    )
    fixed = int(later[executions.time_rank[later].argmin()]) if len(later) else None
    commits = len({executions.code_start[failure.execution] for failure in members})
    branches = len({_branch(executions, failure) for failure in members})
    found = Breakage(
        "external" if external else "branches", members, None, members[0].execution, fixed, commits, branches
    )
    return [*(breakage for breakage in breakages if breakage not in overlapping), found]
