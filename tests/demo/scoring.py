"""ciview's answers beside the simulator's truth."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from datetime import timedelta

import polars as pl

from ciview.demo.world import World
from ciview.history import History
from tests.demo import truth

_JOB = ["run", "run_attempt", "job"]
_BOUNDS = ("last_good", "first_bad", "fixed_by")
_NEAR_COMMITS = 2
_NEAR_TIME = timedelta(hours=1)


@dataclass(frozen=True)
class Scores:
    failures: pl.DataFrame  # A failed attempt or job: `true`, `cause`, `outcome` and `weight`.
    series: pl.DataFrame  # A test in a config: `true`, `verdict`, `true_rate` and `covered`.
    episodes: pl.DataFrame  # A true one: `found` and `exact`.
    false_episodes: pl.DataFrame
    steps: pl.DataFrame  # A true one: `found` and `exact`.
    false_steps: pl.DataFrame

    def share(self, cause: str, outcome: str) -> float:
        """How much of a true cause was called right, unknown or wrong."""
        own = self.failures.filter(true=cause)
        return own.filter(outcome=outcome)["weight"].sum() / own["weight"].sum()


def score(world: World, history: History) -> Scores:
    configs = history.sql("select distinct job, config from jobs")
    return Scores(
        _failures(world, history),
        _series(world, history, configs),
        *_episodes(world, history, configs),
        *_steps(world, history),
    )


def true_failures(world: World) -> pl.DataFrame:
    """Every failed attempt, and every job that failed with no test to blame. Roll-ups only repeat these."""
    rows = []
    for run in world.runs:
        for job in run.jobs:
            place, tries = (str(run.id), run.attempt, job.name), {}
            if job.failure and not job.kind.rolls_up:
                rows.append((*place, "", 0, job.failure.cause, job.failure.error))
            for test, _, failure, _ in job.attempts:
                tries[test] = tries.get(test, 0) + 1
                if failure:
                    rows.append((*place, test, tries[test], failure.cause, failure.error))
    return pl.DataFrame(rows, [*_JOB, "test", "attempt", "true", "error"], orient="row")


def _failures(world: World, history: History) -> pl.DataFrame:
    """Each job weighs the same within a cause, so that one cascade does not outvote forty flakes."""
    said = history.failures().with_columns(
        pl.col("test").fill_null(""), attempt=pl.when(level="test").then("attempt").otherwise(0)
    )
    outcome = pl.when(pl.col("cause") == pl.col("true")).then(pl.lit("right"))
    outcome = outcome.when(cause="unknown").then(pl.lit("unknown")).otherwise(pl.lit("wrong"))
    both = true_failures(world).join(said, [*_JOB, "test", "attempt"], how="left", validate="1:1")
    return both.with_columns(outcome=outcome, weight=1 / pl.len().over(*_JOB, "true"))


def _series(world: World, history: History, configs: pl.DataFrame) -> pl.DataFrame:
    true = pl.DataFrame(map(asdict, truth.standings(world))).rename({"verdict": "true", "flake_rate": "true_rate"})
    both = true.join(configs, "job").join(history.flakiness(), ["test", "config"], how="left", validate="1:1")
    return both.with_columns(covered=pl.col("true_rate").is_between("flake_low", "flake_high").fill_null(False))


def _episodes(world: World, history: History, configs: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A reported episode answers to a true one if it begins while that one was failing."""
    true = pl.DataFrame(map(asdict, truth.episodes(world)), schema_overrides=dict.fromkeys(_BOUNDS, pl.String))
    true = true.join(configs, "job").with_row_index("true_id")
    roll_ups = [job.name for job in world.scenario.jobs if job.rolls_up]
    said = history.breakages().filter(~pl.col("config").is_in(roll_ups)).with_row_index("said_id")
    # A job that a broken test turns red is broken too.
    pairs = true.join(said, "config", suffix="_said").filter(
        pl.col("started_at").is_between(pl.col("first_failed_at") - _NEAR_TIME, "last_failed_at"),
        pl.col("test_said").fill_null(pl.col("test")) == pl.col("test"),
    )
    # An external breakage blames no commit, so only its end is compared.
    same = {name: pl.col(name).eq_missing(pl.col(f"{name}_said")) for name in (*_BOUNDS, "external", "open")}
    bounded = same["fixed_by"] & (pl.col("external") | (same["last_good"] & same["first_bad"]))
    answers = (
        pairs.filter(pl.col("test_said").fill_null("") == pl.col("test"))
        .sort("started_at")
        .unique("true_id", keep="first")
    )
    both = true.join(answers.select("true_id", "^.*_said$", "said_id"), "true_id", how="left").with_columns(
        found=pl.col("said_id").is_not_null(),
        exact=pl.when(pl.col("first_bad").is_not_null()).then(bounded & same["external"] & same["open"]),
    )
    return both.sort("true_id"), said.join(pairs, "said_id", how="anti")


def _steps(world: World, history: History) -> tuple[pl.DataFrame, pl.DataFrame]:
    place = pl.col("commit").replace_strict({commit.sha: n for n, commit in enumerate(world.trunk)}, default=None)
    schema = {"suite": pl.String, "benchmark": pl.String, "commit": pl.String, "change_pct": pl.Float64}
    true = pl.DataFrame(map(asdict, truth.steps(world)), schema).with_columns(place=place).with_row_index("true_id")
    said = history.changes().filter(kind="benchmark").with_columns(place=place).with_row_index("said_id")
    pairs = true.join(said, ["suite", "benchmark"], suffix="_said").filter(
        (pl.col("place") - pl.col("place_said")).abs() <= _NEAR_COMMITS,
        pl.col("change_pct").sign() == pl.col("change_pct_said").sign(),
    )
    true = true.with_columns(
        found=pl.col("true_id").is_in(pairs["true_id"].to_list()),
        exact=pl.col("true_id").is_in(pairs.filter(pl.col("place") == pl.col("place_said"))["true_id"].to_list()),
    )
    return true, said.join(pairs, "said_id", how="anti")
