"""What the notebook `time` shows: rows of `spend` and `waits`, and what may be said of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import polars as pl

from ciview.frames import Scope, View
from ciview.review.best_change import best_change
from ciview.review.replay import replay
from ciview.review.window import WEEK, Window
from ciview.text.figures import count, duration, figure, percent
from ciview.text.sentences import Name, Sentence, absent, given, joined, listed
from ciview.timing.holdups import FEWEST_BUILDS, WEEKS, by_week, holdups_of, shards_of
from ciview.timing.spend import config_steps, spend
from ciview.timing.waits import AWAITED, build_jobs, waits

_CHARTED = 26 * WEEK
_FEWEST_TIMES, _SLOWER, _SLOWER_S = 3, 1.1, 30  # For a step to be named.
_WASTE = {
    "rerun_hours": "re-runs",
    "timed_out_hours": "time-outs",
    "superseded_hours": "superseded runs",
    "after_loss_hours": "jobs that ran on after the build was lost",
}


@dataclass(frozen=True)
class TimeView:
    """A sentence that the history cannot support is empty, or begins "Not measured: "."""

    window: Window
    filters: dict[str, str]
    _answer: Callable[..., pl.DataFrame]  # `History._view`. It takes the view itself, since some here have no name.

    def _view(self, view: View, since: datetime | None, **arguments: str) -> pl.DataFrame:
        taken = {name: value for name, value in self.filters.items() if name in view.filters}
        return self._answer(view, since=since, until=self.window.until, **taken, **arguments)

    @property
    def _when(self) -> tuple[str, str]:
        """The window and the one before, in words."""
        since, until = self.window.since, self.window.until
        if not since or not until:
            return "in all history", "before"
        return ("this week", "the week before") if until - since == WEEK else ("in this window", "in the one before")

    def spend(self, by: str = "config") -> pl.DataFrame:
        """Less what has no hours in either window."""
        rows = self._view(spend, self.window.since, by=by)
        return rows.filter(pl.col("hours").is_not_null() | (pl.col("previous_hours") > 0))

    @cached_property
    def _spent(self) -> dict[str, float | None]:
        """The totals of `spend`. One that no row has is null."""
        rows, amounts = self.spend("owner" if "owner" in self.filters else "config"), pl.col("^.*(hours|cost)$")
        return rows.select(pl.when(amounts.count() > 0).then(amounts.sum())).row(0, named=True)

    @property
    def waste(self) -> pl.DataFrame:
        """A row for each `kind` of time that bought nothing, with its `hours`; the largest first."""
        rows = [(kind, self._spent[column]) for column, kind in _WASTE.items() if self._spent[column]]
        return pl.DataFrame(rows, {"kind": pl.String, "hours": pl.Float64}, orient="row").sort("hours", descending=True)

    @cached_property
    def slower_steps(self) -> pl.DataFrame:
        """The steps of each config whose mean grew, by the `added_hours` that this cost in the window."""
        now, before = pl.col("mean_s"), pl.col("previous_mean_s")
        steps = self._view(config_steps, self.window.since).filter(
            pl.col("times") >= _FEWEST_TIMES,
            (pl.col("previous_hours") * 3600 / before).round() >= _FEWEST_TIMES,
            now >= _SLOWER * before,
            pl.col("median_s") >= _SLOWER * pl.col("previous_median_s"),  # Or one hang would do it.
            now - before >= _SLOWER_S,
        )
        steps = steps.with_columns(added_hours=(now - before) * pl.col("times") / 3600)
        return steps.sort("added_hours", descending=True, maintain_order=True)

    @cached_property
    def _all_waits(self) -> pl.DataFrame:
        """Of the window, of the one before, and of the weeks that are charted."""
        since, until = self.window.since, self.window.until
        return self._view(waits, min(self._before or since, until - _CHARTED) if since and until else None)

    @property
    def _before(self) -> datetime | None:
        """When the window before began, or the history if that is later."""
        since, until, oldest = self.window.since, self.window.until, self.window.oldest
        return since - min(until - since, since - oldest) if since and until and oldest and oldest < since else None

    @property
    def waits(self) -> pl.DataFrame:
        """The window's builds that somebody waited for to the end, the longest first."""
        rows = Scope(self.window.since).narrow(self._all_waits).filter(AWAITED)
        return rows.sort("wait_s", descending=True, maintain_order=True)

    @property
    def weeks(self) -> pl.DataFrame:
        """The wait in each week of the window, or of the last 26 if that is longer."""
        since, until = self.window.since, self.window.until
        if not since or not until:
            return pl.DataFrame(schema=WEEKS.schema)
        return by_week(Scope(min(since, until - _CHARTED)).narrow(self._all_waits).filter(AWAITED), until)

    @cached_property
    def jobs(self) -> pl.DataFrame:
        """Those of the window's builds."""
        return self._view(build_jobs, self.window.since)

    @cached_property
    def holdups(self) -> pl.DataFrame:
        return holdups_of(self.jobs.join(self.waits, "build", how="semi"))

    @cached_property
    def shards(self) -> pl.DataFrame:
        """The configs whose shards are out of balance."""
        return shards_of(self.jobs).filter("uneven")

    @property
    def typical_build(self) -> str | None:
        """The `build` with the median wait, among those whose last job is known."""
        known = self.waits.drop_nulls("last_job")["build"]
        return known[len(known) // 2] if len(known) else None

    def jobs_of(self, build: str | None = None) -> pl.DataFrame:
        """The jobs of a build of the window, named by its key or the start of its commit; by default the typical one.

        A commit with several builds gives its newest.
        """
        builds = Scope(self.window.since).narrow(self._all_waits)["build"]
        named = [build] if build in builds else builds.filter(builds.str.starts_with(build or ""))[:1]
        return self.jobs.filter(pl.col("build").is_in([*named] if build else [self.typical_build]))

    @cached_property
    def policies(self) -> pl.DataFrame:
        """The usual changes of policy, tried on the window; the best first."""
        return self._view(replay, self.window.since)

    @property
    def best_change(self) -> Sentence:
        if (best := best_change(self.policies, self.window.since)) or not self.policies["builds_lost"].sum():
            return best
        if self.policies["builds_won"].count():
            return absent("No usual change of policy is sure to win more builds than it hides real failures.")
        return absent("Not measured: the history has too few retries to tell what a change of policy would win.")

    @property
    def wait_verdict(self) -> Sentence:
        """The median wait, against the window before."""
        (when, earlier), waited = self._when, self.waits["wait_s"]
        if waited.is_empty():
            lacking = self.window.lacks("durations")
            return Sentence(lacking or f"Not measured: no build {when} has a known wait, leaving scheduled ones aside.")
        before = Scope(self._before).narrow(self._all_waits).filter(AWAITED, ~Scope(self.window.since).admits())
        against = given(f", against {{}} {earlier}", self._before and before.height and _spoken(before["wait_s"]))
        words = f"{when.capitalize()} the median wait for a build's last result was {{}} over {{}}{{}}."
        tail = given("Nine in ten ended within {}.", len(waited) >= FEWEST_BUILDS and _spoken(waited, 0.9))
        return joined([Sentence(words, _spoken(waited), count(len(waited), "build"), against), tail])

    @property
    def wait_parts(self) -> Sentence:
        """The first failure, queueing and re-runs."""
        rows = self.waits
        failed, queued = rows["first_failure_s"].drop_nulls(), rows["queued_s"].drop_nulls()
        again = rows.filter(pl.col("rerun_s") > 0).select(pl.sum_horizontal("rerun_s", "idle_s")).to_series()
        told = f", in the {count(len(queued), 'build')} with queue times" * (len(queued) < rows.height)
        return joined(
            [
                given("In {} a job failed, the first after a median of {}.", *_sample(failed)),
                given(f"Queueing took a median of {{}}{told}.", len(queued) and _spoken(queued)),
                given("In {} a re-run decided the wait, adding a median of {}.", *_sample(again)),
            ]
        )

    @property
    def holdup_advice(self) -> Sentence:
        if self.holdups.is_empty() or not (worst := self.holdups.row(0, named=True))["saving_s"]:
            return Sentence()
        return Sentence(
            "{} held up {} of {}. Shortening it could save those a median of {} before another job takes its place.",
            Name(worst["config"]),
            worst["held_up"],
            count(self.waits.height, "build"),
            duration(worst["saving_s"]),
        )

    @property
    def shard_balance(self) -> Sentence:
        if self.shards.is_empty():
            return Sentence("No config's shards are out of balance." if shards_of(self.jobs).height else "")
        worst = self.shards.row(0, named=True)
        times = (duration(worst[column]) for column in ("shortest_s", "longest_s", "saving_s"))
        return Sentence(
            "The shards of {} take from {} to {}. Even ones would end {} sooner.", Name(worst["config"]), *times
        )

    @property
    def spend_verdict(self) -> Sentence:
        """Machine time and its cost, against the window before."""
        (when, earlier), spent = self._when, self._spent
        if not spent["hours"]:
            return Sentence(self.window.lacks("durations") or f"Not measured: no job {when} has a duration.")

        def amount(hours: float | None, cost: float | None) -> Sentence:
            priced = given(", costing {}", cost is not None and figure(cost, "money"))
            return Sentence() if hours is None else Sentence("{}{}", figure(hours, "hours"), priced)

        against = given(f"; {earlier} they took {{}}", amount(spent["previous_hours"], spent["previous_cost"]))
        unpriced = given(
            "No price matches {} of that.", spent["unpriced_hours"] and figure(spent["unpriced_hours"], "hours")
        )
        now = amount(spent["hours"], spent["cost"])
        return joined([Sentence(f"{when.capitalize()} jobs took {{}}{{}}.", now, against), unpriced])

    @property
    def waste_verdict(self) -> Sentence:
        hours, wasted = self._spent["hours"], self._spent["wasted_hours"]
        unheld = (
            Scope(self.window.since).narrow(self._all_waits).filter(pl.col("rerun_s") > 0, pl.col("last_job").is_null())
        )
        kinds = listed([Sentence(f"{{}} on {kind}", figure(each, "hours")) for kind, each in self.waste.rows()])
        return joined(
            [
                Sentence("{} ({}) bought nothing: {}.", figure(wasted, "hours"), percent(wasted / hours), kinds)
                if hours and wasted
                else None,
                given(
                    "That leaves out the re-runs of {}, whose jobs are not held.",
                    hours and unheld.height and count(unheld.height, "build"),
                ),
            ]
        )

    @property
    def step_news(self) -> Sentence:
        """The step that grew by the largest factor."""
        if self.slower_steps.is_empty():
            return Sentence()
        step = self.slower_steps.sort(pl.col("previous_mean_s") / pl.col("mean_s"), maintain_order=True).row(
            0, named=True
        )
        means = (duration(step[column]) for column in ("previous_mean_s", "mean_s"))
        grew = Sentence(
            "The step {} of {} went from {} to {} on average.", Name(step["name"]), Name(step["config"]), *means
        )
        others = self.slower_steps.height - 1
        return joined([grew, given("{} grew by a tenth or more too.", others and count(others, "other step"))])


def _spoken(seconds: pl.Series, quantile: float = 0.5) -> str:
    return duration(seconds.quantile(quantile, "linear") or 0)


def _sample(seconds: pl.Series) -> tuple[str, str]:
    """How many builds, and their median; empty with none."""
    return (count(len(seconds), "build"), _spoken(seconds)) if len(seconds) else ("", "")
