"""What other executions of the same code show of a failure."""

from __future__ import annotations

import numpy as np
import polars as pl

from ciview.timeline.outcomes import Outcomes


def with_tested_ranks(executions: pl.DataFrame) -> pl.DataFrame:
    """Adds `nth_tested`, its trunk commit's rank among those that its config tested, and trunk's `nth_at_the_time`."""
    nth = pl.when("trunk").then("position").rank("dense").cast(pl.Int64).forward_fill().fill_null(0).over("config")
    newest = pl.when("trunk").then("nth_tested").cum_max().forward_fill().over("config", order_by="time_rank")
    return executions.with_columns(nth_tested=nth).with_columns(nth_at_the_time=newest)


def with_proofs(cases: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    """Adds, for the same code and config:

    - `passed_later`, and `passed_before`, which is a `proof` only if the series has passed since. That is a sentence,
      and cites `proof_url`;
    - `ambiguous_pass`: it also passed where it cannot be told from a namesake on another platform;
    - `echoes`: the other configs where this test failed alike on this code, and `repeats`: all such executions;
    - `on_its_branch`: the executions of this series that failed alike on this branch, whatever the commit; 1 on trunk.
    """
    passed, series, execution = outcomes.passed, cases["series"], cases["execution"]
    later, earlier = passed.next(series, execution + 1), passed.previous(series, execution)
    later[later >= cases["code_stop"].to_numpy()] = -1
    earlier[earlier < cases["code_start"].to_numpy()] = -1
    witness = outcomes.of_executions(np.where(later >= 0, later, earlier), "run", "run_attempt", "job_attempt", "url")
    attempt = pl.max_horizontal("run_attempt", "job_attempt")
    named = pl.concat_str(
        pl.format("run {}", "run"),
        pl.when(attempt > 1).then(pl.format(", attempt {}", attempt)),
        pl.format(" ({})", "url"),
        ignore_nulls=True,
    )
    cases = cases.with_columns(
        passed_later=pl.Series(later >= 0) | pl.col("passed_at").is_not_null(),
        passed_before=pl.Series(earlier >= 0),
        last_pass=outcomes.of_executions(passed.previous(series), "time_rank").to_series(),
        witness=witness.select(named).to_series(),
        proof_url=pl.when(pl.col("passed_at").is_null()).then(witness["url"]),
        passed_here=pl.Series(passed.has(series, execution)),
    )
    trusted = pl.col("passed_later") | (pl.col("passed_before") & (pl.col("last_pass") > pl.col("time_rank")))
    proof = (
        pl.when(pl.col("passed_at").is_not_null())
        .then(pl.format("It passed on attempt {} in the same job.", "passed_at"))
        .when(trusted)
        .then(pl.format("It passed on the same code and config in {}.", "witness"))
    )
    alike = [pl.coalesce("test", "config"), "code", "cluster"]
    return cases.with_columns(
        proof=proof,
        ambiguous_pass=proof.is_null() & (pl.col("passed_here") | _passed_in_a_sibling(cases, outcomes)),
        echoes=pl.col("config").n_unique().over(alike).cast(pl.Int64) - 1,
        on_its_branch=pl.when("trunk")
        .then(1)
        .otherwise(pl.col("execution").n_unique().over("series", "cluster", "topic_branch"))
        .cast(pl.Int64),
        repeats=pl.col("execution").n_unique().over(alike).cast(pl.Int64),
    ).drop("witness", "passed_here", "last_pass")


def passes_at(cases: pl.DataFrame, outcomes: Outcomes, *, next_commit: bool) -> pl.Series:
    """Whether the series passed on the next trunk commit that its config tested, or else on the one before."""
    on_trunk, series = outcomes.passed & outcomes.where("trunk"), cases["series"]
    executions = (
        on_trunk.next(series, cases["code_stop"]) if next_commit else on_trunk.previous(series, cases["code_start"])
    )
    ranks = with_tested_ranks(outcomes.executions)
    theirs = pl.Series(executions).replace_strict(ranks["execution"], ranks["nth_tested"], default=None)
    return ((theirs.cast(pl.Int64) - cases["nth_tested"]).abs() == 1).fill_null(False)


def _passed_in_a_sibling(cases: pl.DataFrame, outcomes: Outcomes) -> pl.Series:
    """In another assumed run of its commit."""
    assumed = outcomes.executions.filter("run_is_assumed").group_by("config", "commit_key")
    spans = assumed.agg(start=pl.col("execution").min(), stop=pl.col("execution").max() + 1)
    spans = cases.select("config", "commit_key", "execution").join(
        spans, ["config", "commit_key"], how="left", maintain_order="left"
    )
    start, stop = (spans[edge].fill_null(spans["execution"]) for edge in ("start", "stop"))
    passes = (outcomes.passed & outcomes.where("run_is_assumed")).count(cases["series"], start, stop)
    return pl.Series(passes > 0) & cases["run_is_assumed"]
