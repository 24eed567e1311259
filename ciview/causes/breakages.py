"""Breakages: streaks of failures that a series' own flake rate cannot explain."""

from __future__ import annotations

from itertools import groupby
from operator import itemgetter

import polars as pl

from ciview.causes.evidence import decide, short, when
from ciview.causes.streaks import ConfigExecutions, Failure, find_breakages
from ciview.timeline.outcomes import Outcomes

_FOUND = pl.Schema(
    {
        **dict.fromkeys(
            ("breakage", "series", "good_execution", "bad_execution", "fix_execution", "commits", "branches"), pl.Int64
        ),
        **dict.fromkeys(("kind", "cluster"), pl.String),
    }
)


def blame_breakages(cases: pl.DataFrame, outcomes: Outcomes, first_breakage: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The cases with their `breakage`, and the breakages."""
    cases = cases.with_row_index("row")
    if "in_burst" not in cases.columns:
        cases = cases.with_columns(in_burst=False)
    # A job that only a flaky test failed is as good as a pass; other known causes say nothing of the code.
    telling = cases.filter(pl.col("cause").is_null() | pl.col("cause").is_in(["breakage", "flake"]))
    if not outcomes.passed.words.any():  # A list of failures does not show what happened between them.
        telling = telling.clear()
    failures = telling.sort("series", "execution", maintain_order=True).select(
        "series",
        "config",
        "row",
        pl.col("execution") - pl.col("first"),
        "cluster",
        "bland",
        pl.col("echoes") + 2 * pl.col("in_burst"),
        pl.col("passed_later") | pl.col("ambiguous_pass") | pl.col("cause").eq_missing("flake"),
        (pl.col("passed_at").is_not_null() | pl.col("ambiguous_pass") | pl.col("cause").eq_missing("flake")).alias(
            "at_once"
        ),
        "passed_before",
        pl.col("cause").eq_missing("breakage"),
    )
    of_config = {
        config: ConfigExecutions.of(executions) for (config,), executions in outcomes.executions.group_by("config")
    }
    rows: list[tuple[object, ...]] = []
    members: dict[int, int] = {}
    for (series, config), own in groupby(failures.iter_rows(), itemgetter(0, 1)):
        own_failures = [Failure._make(row[2:]) for row in own]
        first = int(outcomes.passed.layout.first[series])
        for found in find_breakages(of_config[config], outcomes.passed.row(series), own_failures):
            number = first_breakage + len(rows)
            executions = (
                None if execution is None else first + execution
                for execution in (found.last_good, found.first_bad, found.fixed)
            )
            rows.append((number, series, *executions, found.commits, found.branches, found.kind, found.cluster))
            members.update(dict.fromkeys(found.rows, number))
    breakages = _described(pl.DataFrame(rows, _FOUND, orient="row"), outcomes)

    cases = cases.with_columns(breakage=pl.col("row").replace_strict(members, default=None, return_dtype=pl.Int64))
    cases = cases.join(
        breakages.select("breakage", "kind", story="evidence", story_url="url"),
        "breakage",
        how="left",
        maintain_order="left",
    )
    inherited = pl.when(~pl.col("trunk") & (pl.col("kind") == "commit")).then(pl.lit("It comes from trunk. "))
    evidence = pl.concat_str(inherited, "story", ignore_nulls=True)
    cases = decide(cases, pl.col("breakage").is_not_null(), "breakage", evidence, cites="story_url")
    return cases.drop("row", "kind", "story", "story_url"), breakages


def _described(breakages: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    good, bad, fix = (
        outcomes.of_executions(breakages[f"{edge}_execution"], "commit_key", "commit", "position", "time", "url")
        for edge in ("good", "bad", "fix")
    )
    by_commit = pl.col("kind") == "commit"
    breakages = breakages.with_columns(
        last_good=pl.when(by_commit).then(good["commit"]),
        first_bad=pl.when(by_commit).then(bad["commit"]),
        fixed_by=fix["commit"],
        open=pl.col("fix_execution").is_null(),
        external=pl.col("kind") == "external",
        started_at=bad["time"],
        ended_at=fix["time"],
        good_position=pl.when(by_commit).then(good["position"]),
        bad_position=bad["position"],
        url=bad["url"],
        good_key=good["commit_key"],
        bad_key=bad["commit_key"],
        fix_key=fix["commit_key"],
    )
    start = (
        pl.when(pl.col("good_execution").is_null())
        .then(pl.format("it has no pass on trunk before {}", short("bad_key")))
        .otherwise(pl.format("it passed at {} and first failed at {}", short("good_key"), short("bad_key")))
    )
    streak = pl.when(pl.col("commits") > 1).then(pl.format("on {} commits in a row", "commits"))
    extent = streak.otherwise(pl.lit("at one commit, in several jobs or many tests"))
    story = (
        pl.when(by_commit)
        .then(pl.format("Trunk failed in this way {}: {}", extent, start))
        .when("external")
        .then(
            pl.format("It began at {} on code that passes at other times, so no commit is to blame", when("started_at"))
        )
        .otherwise(
            pl.format("From {} it failed in this way on {} unrelated branches in a row", when("started_at"), "branches")
        )
    )
    end = (
        pl.when("open")
        .then(pl.lit("It has not passed since."))
        .otherwise(pl.format("It was over at {}.", short("fix_key")))
    )
    evidence = pl.concat_str(story, pl.format(" ({})", "url"), pl.lit(". "), end, ignore_nulls=True)
    return breakages.with_columns(evidence=evidence).drop("good_key", "bad_key", "fix_key")
