"""The episodes of one series: streaks in commit order, then streaks in time."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from ciview.analysis.bits import Flags, Ints

# How many such streaks chance may be expected to bring, for one to count as a breakage.
_BY_CHANCE = 0.005
_BY_CHANCE_IF_NEVER_ELSE = 0.02
_PRIOR_PASSES = 10  # Most tests are not flaky.
_NEARBY = 30, 100  # Flakiness comes and goes, so the runs on each side speak too.
_MOST_TRIMMED = 3
_FEWEST_PARTIES = 3
_FEWEST_REFUTED = 4
_STALE_PASSES = 2


class Failure(NamedTuple):
    row: int
    slot: int
    cluster: str
    bland: bool
    support: int  # Other signs that it follows the commit, each worth one more failure in the streak.
    refuted: bool  # The same code went on to pass.
    at_once: bool  # It did so in the same job.
    passed_before: bool
    certain: bool  # A job whose tests were found broken.


@dataclass(frozen=True)
class Track:
    """A config's slots, as arrays. The fields are those of slots.py; party 0 is trunk."""

    trunk: Flags
    position: Ints
    order: Ints
    party: Ints
    code_start: Ints
    on_its_base: Flags  # It tested its branch as it is, on a known base.
    first_try: Flags
    tests_trunk: Flags  # Its trunk slots are real, not stand-ins.

    @classmethod
    def of(cls, slots: pl.DataFrame) -> Track:
        party = pl.col("party").rank("dense").fill_null(0).cast(pl.Int64)
        on_its_base = pl.col("base_known") & ~pl.col("merge_tested")
        first_try = (pl.col("run_attempt") == 1) & (pl.col("job_attempt") == 1)
        columns = slots.sort("slot").select(
            "trunk", "position", "order", party, "code_start", on_its_base, first_try, "tests_trunk"
        )
        return cls(*(column.to_numpy() for column in columns))


@dataclass
class Episode:
    kind: Literal["commit", "external", "branches"]
    failures: list[Failure]
    last_good: int | None
    first_bad: int
    fixed: int | None
    commits: int
    parties: int = 0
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
        self._slots = np.array([failure.slot for failure in self.failures], np.int64)
        self._ways = np.array([failure.cluster for failure in self.failures], str)
        self._explained = np.zeros(len(self.passed), bool)

    def explain(self, failures: list[Failure]) -> None:
        self._explained[[failure.slot for failure in failures]] = True

    def noise(self, during: Flags, way: str | None = None) -> Ints:
        slots = self._slots if way is None else self._slots[self._ways == way]
        return slots[~(during | self._explained)[slots]]

    def cannot_explain(self, streak: list[Failure], during: Flags) -> bool:
        """Judged as a whole, and by its commonest message: a flaky test can break in a new way."""
        way = Counter(failure.cluster for failure in streak if not failure.bland).most_common(1)
        alike = [failure for failure in streak if way and failure.cluster == way[0][0]]
        return self._too_long(streak, during, None) or bool(alike and self._too_long(alike, during, way[0][0]))

    def _too_long(self, streak: list[Failure], during: Flags, way: str | None) -> bool:
        trials = len({failure.slot for failure in streak}) + min(failure.support for failure in streak)
        if trials < 2:
            return False
        failed = np.zeros(len(during), bool)
        failed[self.noise(during, way)] = True
        ran = np.flatnonzero(failed | (self.passed & ~during))
        total, at = int(np.count_nonzero(failed)), int(np.searchsorted(ran, streak[0].slot))

        def is_rare(failures: int, passes: int) -> bool:
            # The chance that a first failure is followed by the rest, by Laplace's rule of succession.
            chance = math.prod((failures + i) / (passes + 1 + i) for i in range(1, min(trials, 200)))
            return (total + 1) * chance < (_BY_CHANCE if total else _BY_CHANCE_IF_NEVER_ELSE)

        sides = (side for runs in _NEARBY for side in (ran[max(at - runs, 0) : at], ran[at : at + runs]))
        nearby = ((int(failed[side].sum()), len(side)) for side in sides)
        return is_rare(total, max(len(ran) - total, total) + _PRIOR_PASSES) and all(
            is_rare(count, max(runs - count, count)) for count, runs in nearby if count >= 2
        )


def find_episodes(track: Track, passed: Flags, failures: list[Failure]) -> list[Episode]:
    """`failures` are in slot order."""
    clear = passed.copy()
    clear[[failure.slot for failure in failures if failure.refuted]] = True
    clear[[failure.slot for failure in failures if failure.certain]] = False
    good = np.flatnonzero(clear & track.trunk)
    streaks = _trunk_streaks(track, track.position[good], failures)
    # In time, a failure stands until the pass that refutes it: that may come only after a dependency is mended.
    green = passed.copy()
    green[[failure.slot for failure in failures if failure.at_once]] = True
    green[[failure.slot for failure in failures if failure.certain]] = False
    spells = _time_streaks(track, green, failures)
    candidates = {
        key: streak for key, streak in streaks.items() if len(streak) + streak[0].support > 1 or streak[0].certain
    }
    if not candidates and not spells:
        return []
    record = _Record(passed, _noise(track, failures, streaks))
    episodes = []
    for key, streak in sorted(candidates.items(), key=lambda item: -len(item[1])):
        last_good, fixed = int(good[key - 1]) if key else None, int(good[key]) if key < len(good) else None
        if episode := _by_commit(track, record, streak, last_good, fixed, failures):
            record.explain([*episode.failures, *episode.inherited])
            episodes.append(episode)
    for spell in spells:
        episodes = _with_spell(track, record, green, spell, episodes)
    return sorted(episodes, key=lambda episode: episode.first_bad)


def _trunk_streaks(track: Track, good: Ints, failures: list[Failure]) -> dict[int, list[Failure]]:
    """The failures on trunk commits that never passed, by the number of passes before them."""
    on_trunk = [failure for failure in failures if track.trunk[failure.slot] and not failure.refuted]
    positions = track.position[[failure.slot for failure in on_trunk]]
    streaks = defaultdict(list)
    edges = np.searchsorted(good, positions).tolist(), np.searchsorted(good, positions, side="right").tolist()
    for failure, before, through in zip(on_trunk, *edges, strict=True):
        if before == through:
            streaks[before].append(failure)
    return streaks


def _noise(track: Track, failures: list[Failure], streaks: dict[int, list[Failure]]) -> list[Failure]:
    """A streak, or a branch, that fails again and again in one way counts once.

    Flakes follow a pass as often as they follow anything, so this measures their rate, and breakages hardly add to it.
    """
    streak_of = {failure.row: -1 - key for key, streak in streaks.items() for failure in streak}
    once: dict[object, Failure] = {}
    for failure in failures:
        occasion = streak_of.get(failure.row) or (not failure.refuted and track.party[failure.slot])
        if not failure.certain:
            once.setdefault((occasion, failure.cluster) if occasion else failure.row, failure)
    return list(once.values())


def _by_commit(
    track: Track,
    record: _Record,
    streak: list[Failure],
    last_good: int | None,
    fixed: int | None,
    failures: list[Failure],
) -> Episode | None:
    after = -2 if last_good is None else track.position[last_good]
    before = math.inf if fixed is None else track.position[fixed]
    based_on_it = (track.position > after) & (track.position < before)
    began, ended = track.order[streak[0].slot], math.inf if fixed is None else track.order[fixed]
    # A pull request may be tested merged into trunk as it then was, whatever its base.
    during = based_on_it | (~track.trunk & ~track.on_its_base & (track.order > began) & (track.order < ended))
    if certain := [at for at, failure in enumerate(streak) if failure.certain]:
        streak = streak[certain[0] : certain[-1] + 1]
    else:
        whole, streak = streak, _without_usual_flakes(streak, record, during, closed=fixed is not None)
        ending = track.position[streak[-1].slot]
        fixed = next((failure.slot for failure in whole if track.position[failure.slot] > ending), fixed)
        never_passed = last_good is None and fixed is None and len({failure.slot for failure in streak}) > 1
        if not never_passed and not record.cannot_explain(streak, during):
            return None
    ways = {failure.cluster for failure in streak}
    inherited = [
        f for f in failures if not track.trunk[f.slot] and during[f.slot] and f.cluster in ways and not f.refuted
    ]
    commits = len({track.position[failure.slot] for failure in streak})
    return Episode("commit", streak, last_good, streak[0].slot, fixed, commits, inherited=inherited)


def _without_usual_flakes(streak: list[Failure], record: _Record, during: Flags, *, closed: bool) -> list[Failure]:
    """A flake just before or after a breakage is not part of it, if their messages differ."""
    ways = {failure.cluster for failure in streak}
    if len(ways) == 1:
        return streak
    usual = {way for way in ways if len(record.noise(during, way)) >= 2}
    novel = [at for at, failure in enumerate(streak) if failure.cluster not in usual]
    if len(novel) < 2 or max(novel[0], len(streak) - 1 - novel[-1]) > _MOST_TRIMMED:
        return streak
    return streak[novel[0] : novel[-1] + 1 if closed else None]


def _time_streaks(track: Track, clear: Flags, failures: list[Failure]) -> list[list[Failure]]:
    """Failures in one way with no pass between them in time, on whatever branch, that no one commit can explain."""
    if len(failures) < 2:
        return []
    passes = np.sort(track.order[clear])
    in_time = sorted(failures, key=lambda failure: track.order[failure.slot])
    gaps = np.searchsorted(passes, track.order[[failure.slot for failure in in_time]]).tolist()
    by_way: dict[str, dict[int, list[Failure]]] = defaultdict(lambda: defaultdict(list))
    for failure, gap in zip(in_time, gaps, strict=True):
        if not failure.at_once:
            by_way[failure.cluster][gap].append(failure)
    # With no trunk to go by, a branch on an old base may pass in the middle of a breakage.
    reach, parties = (0, _FEWEST_PARTIES) if track.tests_trunk[0] else (_STALE_PASSES, 2)
    return [
        spell
        for groups in by_way.values()
        for spell in _joined(groups, reach)
        if len(spell) > 1 and _is_no_commits(track, spell, parties)
    ]


def _is_no_commits(track: Track, spell: list[Failure], parties: int) -> bool:
    if any(failure.refuted for failure in spell):  # A stubborn flake fails a few re-runs too, so count only runs.
        return sum(track.first_try[failure.slot] for failure in spell) >= _FEWEST_REFUTED
    return any(failure.passed_before for failure in spell) or len({_branch(track, f) for f in spell}) >= parties


def _branch(track: Track, failure: Failure) -> int:
    """Trunk is one, but each stand-in for it is a pull request of its own."""
    return int(track.party[failure.slot] or (0 if track.tests_trunk[0] else -1 - track.code_start[failure.slot]))


def _joined(groups: dict[int, list[Failure]], reach: int) -> Iterator[list[Failure]]:
    """Neighbouring groups, joined for as long as three runs in four fail."""
    spell: list[Failure] = []
    first = last = 0
    for gap, group in groups.items():
        if spell and (gap - last > reach or len(spell) + len(group) < 3 * (gap - first)):
            yield spell
            spell = []
        first, last = first if spell else gap, gap
        spell = [*spell, *group]
    yield spell


def _with_spell(
    track: Track, record: _Record, clear: Flags, spell: list[Failure], episodes: list[Episode]
) -> list[Episode]:
    """The episodes, with the spell as a new one or in place of those that it shows to be no commit's doing."""
    rows = {failure.row for failure in spell}
    overlapping = [episode for episode in episodes if rows.intersection(episode.rows)]
    explained = {row for episode in overlapping for row in episode.rows}
    unexplained = [failure for failure in spell if failure.row not in explained]
    good_bases = track.position[clear & track.trunk]
    innocent = {
        track.party[failure.slot]
        for failure in unexplained
        if not track.trunk[failure.slot]
        and track.on_its_base[failure.slot]
        and track.position[failure.slot] in good_bases
    }
    external = any(failure.passed_before or failure.refuted for failure in unexplained) or len(innocent) >= 2
    began, ended = track.order[spell[0].slot], track.order[spell[-1].slot]
    during = (track.order >= began) & (track.order <= ended)
    distinct = list({(track.party[f.slot] or -1 - f.slot): f for f in spell}.values())  # Trunk's each, a branch's once.
    if overlapping and not external:
        return episodes
    if not (
        overlapping
        or any(f.certain for f in spell)
        or record.cannot_explain([f._replace(support=0) for f in distinct], during)
    ):
        return episodes
    members = list(
        {f.row: f for f in (*spell, *(f for e in overlapping for f in (*e.failures, *e.inherited)))}.values()
    )
    members.sort(key=lambda failure: track.order[failure.slot])
    record.explain(members)
    later = np.flatnonzero(clear & (track.trunk | ~track.tests_trunk) & (track.order > track.order[members[-1].slot]))
    fixed = int(later[track.order[later].argmin()]) if len(later) else None
    commits = len({track.code_start[failure.slot] for failure in members})
    parties = len({_branch(track, failure) for failure in members})
    found = Episode("external" if external else "branches", members, None, members[0].slot, fixed, commits, parties)
    return [*(episode for episode in episodes if episode not in overlapping), found]
