"""What a review says. A sentence that the history cannot support is empty."""

from __future__ import annotations

from typing import Any

import polars as pl

from ciview.review.weekly.contents import Contents
from ciview.review.weekly.trunk_state import trunk_state
from ciview.review.window import WEEK
from ciview.text.figures import count, figure
from ciview.text.sentences import Name, Sentence, given, joined, listed

_TRENDS = {"better": "better than", "worse": "worse than", "steady": Sentence("within noise of")}
_LOST_TO = {"flake": "flakes", "breakage": "breakages", "change": "their own changes", "unknown": "unknown causes"}


class Review(Contents):
    """A review's rows, with its sentences."""

    @property
    def when(self) -> str:
        """The window, in words."""
        since, until = self.window.since, self.window.until
        if not since or not until:
            return "in all history"
        return "this week" if until - since == WEEK else "in this window"

    @property
    def period_when(self) -> str:
        """The period, in words."""
        since, until = self.period["since"], self.period["until"]
        if since == self.window.since or not since or not until:
            return self.when
        if self.window.oldest and self.window.oldest > since:
            return "in the whole history"
        return f"in the last {(until - since) // WEEK} weeks"

    @property
    def state(self) -> Sentence:
        """Whether trunk is red now, since when, and why."""
        if not self.window.has("jobs"):
            return Sentence()
        return trunk_state(self.trunk.row(0, named=True), self.broken, self.stopped)

    @property
    def narrowing(self) -> Sentence:
        names = listed([Sentence(f"the {name} {{}}", Name(value)) for name, value in self.filters.items()])
        whole = " Trunk's state, and the figures and charts of builds, are the whole project's."
        return given("This review is {} to {}." + whole * ("owner" in self.filters), "narrowed", names)

    @property
    def verdict(self) -> Sentence:
        """Of `trunk_builds`: how many were green, whether that is a change, and what lost the others."""
        builds, summary = self.trunk_builds, self.period_summary.row(0, named=True)
        if builds.is_empty():
            return Sentence()
        lost = builds.filter(~pl.col("first_try_green"))["outcome"].value_counts()
        causes = lost.sort("count", "outcome", descending=[True, False]).rows()
        green = Sentence(
            f"{self.period_when.capitalize()} {'trunk was' if builds['trunk'].any() else 'other branches were'} "
            "green at first try in {}{}.",
            f"{builds['first_try_green'].sum():,} of {count(builds.height, 'build')}",
            _against(summary),
        )
        parts = listed([Sentence(f"{number:,} to {_LOST_TO.get(cause, cause)}") for cause, number in causes])
        return joined([self._too_few, green, given("Lost: {}.", parts)])

    @property
    def _too_few(self) -> Sentence:
        if not self.window_builds:
            return Sentence(f"No build ended {self.when}.")
        words = f"With {{}} {self.when}, there is too little to judge."
        return Sentence(words, count(self.window_builds, "build")) if self.sparse else Sentence()

    @property
    def advice(self) -> Sentence:
        """What `fixes` would have won."""
        fixes, when = self.fixes, self.period_when
        lost = self.builds.filter(~pl.col("first_try_green"), pl.col("outcome") != "change").height
        if fixes.is_empty():
            words = f"Nothing{self._here} that lost a build {when} still needs a fix{self._but_stopped}."
            return Sentence(words if lost else "")
        would = "This fix would have" if fixes.height == 1 else "These fixes would have"
        failures = count(int(fixes["failures"].sum()), "failure")
        if "failures" in fixes["ranked_by"]:
            return Sentence(f"No build was green {when}, so fixes rank by failures. {would} spared {{}}:", failures)
        if not (won := fixes["builds_won_back"].sum()):
            return Sentence(f"{would} spared {{}} {when}, but won no build, since each had others too:", failures)
        where = " on all branches" * (self.builds.height > self.trunk_builds.height)
        own = ", leaving out pull requests' own failures" * ("change" in self.builds["outcome"])
        spared = given(", and spared {}", not self.fixes_win_builds and failures)
        words = f"{would} won back {{}} of the {{}} lost{where} {when}{own}{{}}:"
        return Sentence(words, won, count(lost, "build"), spared)

    @property
    def _here(self) -> str:
        return " in this narrowed review" * bool(self.filters)

    @property
    def _but_stopped(self) -> str:
        return ", apart from what no longer runs" * bool(self.stopped.height)

    @property
    def news(self) -> Sentence:
        """What began in the window, and what was fixed in it."""
        slower = self.slowdowns.filter(~pl.col("accepted"))
        older = slower.filter(~pl.col("new"), kind="benchmark")  # Every old history has tests that grew slower.
        new = [
            _some(self.new_broken, "open breakage"),
            _some(self.new_clusters, "failure message"),
            *_flaky(self.new_flaky),
            _some(slower.filter("new"), "slowdown"),
        ]
        return joined(
            [
                given(f"New {self.when}: {{}}.", listed(new)),
                given(f"Fixed {self.when}: {{}}.", listed([_some(self.repaired, "breakage"), *_flaky(self.fixed)])),
                given("Still standing: {}.", _some(older, "older benchmark slowdown")),
            ]
        )

    @property
    def follow_up(self) -> Sentence:
        """What came of decisions, the urgent first."""
        outcomes = self.decisions.group_by("outcome", maintain_order=True).len()
        parts = [f"{number:,} {outcome.replace('_', ' ')}" for outcome, number in outcomes.rows()]
        stressed = [part if part.endswith(("came back", "overdue")) else Sentence(part) for part in parts]
        return given("Decisions: {}.", joined(stressed, ", "))

    @property
    def quarantined(self) -> Sentence:
        """It counts tests, whatever their configs."""
        held = set(self.quarantine.filter("in_force")["test"])
        advised = set(self.quarantine.filter("recommended")["test"]) - held
        if held:
            more = given(", {} more recommended", len(advised))
            return Sentence("Quarantine: {} in force{}.", count(len(held), "test"), more)
        return given("Quarantine: none in force, {} recommended.", advised and count(len(advised), "test"))

    @property
    def closing(self) -> Sentence:
        """The last lines of the first screen."""
        return joined([self.news, self.follow_up, self.quarantined])

    @property
    def flaky_tally(self) -> Sentence:
        flaked = pl.col("flakes").sum().over(pl.coalesce("test", "config")) > 0
        active, quiet = (listed(_flaky(self.flaky.filter(which), "")) for which in (flaked, ~flaked))
        return joined(
            [
                given(f"Flaky, with a flake {self.period_when}: {{}}.", active),
                given("Quiet, but not shown to be fixed: {}.", quiet),
            ]
        )

    @property
    def unread(self) -> Sentence:
        """How many failures cannot be told new or old."""
        silent = self.clusters.filter(~pl.col("has_message"))["failures"].sum()
        tally = silent and f"{silent:,} of {count(int(self.clusters['failures'].sum()), 'failure')}"
        return given(f"{{}} {self.when} left no message, so a new way of failing could go unseen.", tally)

    @property
    def nothing_new(self) -> str:
        """For when `new_clusters` is empty."""
        if not self.window.since:
            return "Not measured: no run has a time."
        if not self.has_past:
            return "Not measured: no run comes before this window."
        if self.clusters.is_empty():
            own = ", but for pull requests' own failures" * ("change" in self.builds["outcome"])
            return f"Nothing{self._here} failed {self.when}{own}."
        if self.clusters["has_message"].all():
            return f"Nothing{self._here} failed in a new way."
        return "Of the others, no message was new." if self.clusters["has_message"].any() else ""

    @property
    def nothing_broken(self) -> str:
        """For when `broken` is empty."""
        if "red" in self.trunk["state"]:
            return f"Trunk is red, but no breakage is established{self._here}."
        return f"No breakage is known to be open{self._here}{self._but_stopped}."


def _against(share: dict[str, Any]) -> Sentence:
    if share["trend"] and share["value"] == share["previous"]:
        return Sentence(", the same share as before")
    return given(f", {{}} the {figure(share['previous'], '%')} before", _TRENDS.get(share["trend"]))


def _some(rows: pl.DataFrame, noun: str) -> str:
    return count(rows.height, noun) if rows.height else ""


def _flaky(series: pl.DataFrame, adjective: str = "flaky ") -> list[str]:
    """A test counts once, in however many configs; and jobs are called jobs."""
    tests, jobs = series.drop_nulls("test").unique("test"), series.filter(level="job")
    return [_some(tests, f"{adjective}test"), _some(jobs, f"{adjective}job")]
