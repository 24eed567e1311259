"""Where each series passed or was skipped. Failures are few, and are kept as rows (failed.py)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ciview.analysis.bits import WORD, Bits, Layout
from ciview.analysis.slots import SLOT, slots_of
from ciview.analysis.snapshot import Snapshot, sql_beside


@dataclass(frozen=True)
class Outcomes:
    slots: pl.DataFrame
    jobs: pl.DataFrame  # The snapshot's, each with its `slot` and `series`.
    series: pl.DataFrame  # `series` numbers the rows. It is made of results, or `of_jobs`.
    members: pl.DataFrame  # The series of each config and test_id. A renamed test has several ids.
    passed: Bits
    skipped: Bits

    def bits(self, rows: pl.DataFrame) -> Bits:
        """The rows' series and slots."""
        return self.passed.layout.from_slots(rows["series"], rows["slot"])

    def where(self, condition: pl.Expr | str) -> Bits:
        """The slots that meet the condition, for every series."""
        return self.passed.layout.for_all_series(self.slots.filter(condition)["slot"])

    def by_slot(self, column: str) -> NDArray[Any]:
        """An array to index with slots."""
        return self.of_slots(np.arange(self.passed.layout.stop.max(initial=0)), column).to_series().to_numpy()

    def of_slots(self, slots: object, *columns: str) -> pl.DataFrame:
        """These columns for each slot, null for -1."""
        wanted = pl.DataFrame({"slot": slots}, {"slot": pl.Int64})
        return wanted.join(self.slots, "slot", how="left", maintain_order="left").select(columns)


def outcomes_of(snapshot: Snapshot) -> Outcomes:
    slots = slots_of(snapshot)
    jobs = snapshot.jobs.join(slots.select(*SLOT, "slot"), SLOT, maintain_order="left")
    holders = jobs.select("slot", fact_id="fact_ids").explode("fact_id").drop_nulls()
    holders = holders.select(
        "fact_id", word=pl.col("slot") // WORD, flag=np.int64(1) << holders["slot"].to_numpy() % WORD
    )
    configs = slots.select("config", word=pl.col("slot") // WORD).unique()
    words = snapshot.reduce(sql_beside(__file__, "outcomes"), holders).join(configs, "word")

    members = words.select("config", "test_id").unique().join(snapshot.names, "test_id")
    series = _series(members, jobs, slots)
    members = members.join(series.filter(~pl.col("of_jobs")), ["config", "test"]).select("config", "test_id", "series")
    layout = Layout(series["first"].to_numpy(), series["stop"].to_numpy())
    words = words.join(members, ["config", "test_id"])
    of_jobs = series.filter("of_jobs").select("config", "series", job_test="test")
    jobs = jobs.join(of_jobs, ["config", "job_test"], nulls_equal=True, maintain_order="left")
    statuses = jobs.group_by("series", "slot").agg(
        skipped=(pl.col("status") == "skipped").all(), clear=pl.col("status").is_in(["passed", "skipped"]).all()
    )
    passed_jobs, skipped_jobs = statuses.filter("clear", ~pl.col("skipped")), statuses.filter("skipped")
    passed = layout.from_words(words["series"], words["word"], words["passed"])
    passed |= layout.from_slots(passed_jobs["series"], passed_jobs["slot"]) | _implied_passes(slots, layout)
    skipped = layout.from_words(words["series"], words["word"], words["skipped"])
    skipped |= layout.from_slots(skipped_jobs["series"], skipped_jobs["slot"])
    return Outcomes(slots, jobs, series.drop("first", "stop"), members, passed, skipped)


def _series(members: pl.DataFrame, jobs: pl.DataFrame, slots: pl.DataFrame) -> pl.DataFrame:
    tests = members.select("config", "test", of_jobs=False)
    extents = slots.group_by("config").agg(pl.col("first").first(), stop=pl.col("slot").max() + 1)
    return (
        pl.concat([tests, jobs.select("config", test="job_test", of_jobs=True)])
        .unique()
        .join(extents, "config")
        .sort("config", "test", "of_jobs")
        .with_columns(
            series=pl.int_range(pl.len()),
            level=pl.when(pl.col("test").is_null()).then(pl.lit("job")).otherwise(pl.lit("test")),
        )
    )


def _implied_passes(slots: pl.DataFrame, layout: Layout) -> Bits:
    """Where only failed jobs leave reports or logs, a test passed whenever its config did."""
    only_failures = ~(pl.col("green") & pl.col("has_results")).any().over("config")
    return layout.for_all_series(slots.filter("green", only_failures)["slot"])
