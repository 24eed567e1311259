"""What is left after machines and breakages: a flake, a change's own doing, or unknown."""

from __future__ import annotations

import polars as pl

from ciview.causes.evidence import counted, decide, short
from ciview.timeline.outcomes import Outcomes

_ALIKE = ["series", "cluster"]
_SCATTERED_BRANCHES = 3
_OF_ANY_KIND = 3  # Occasions that show a flake even when their messages differ.
_ENOUGH_OF_TRUNK = 30  # Passes, after which a flake would likely have shown there.
_TOO_REGULAR = 0.005


def judge_by_record(cases: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    proven = pl.col("proof").is_not_null()
    cases = decide(
        cases.with_columns(pl.col("proven").fill_null(pl.col("cause").is_null() & proven)),
        proven,
        "flake",
        pl.col("proof"),
        cites="proof_url",
    )
    cases = _with_record(_with_neighbours(cases, outcomes))
    for fits, cause, evidence in (*_DOUBTS, *_ON_TRUNK, *_ON_BRANCHES):
        cases = decide(cases, fits, cause, pl.lit(evidence) if isinstance(evidence, str) else evidence)
    return cases


def _with_neighbours(cases: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    series, execution, trunk = cases["series"], cases["execution"], outcomes.where("trunk")
    passed = outcomes.passed & trunk
    # Flakes and outages say nothing against a base; these do.
    red = outcomes.bits(cases.filter("trunk", pl.col("cause").is_null() | (pl.col("cause") == "breakage")))
    before, after = passed.previous(series, execution), passed.next(series, execution)
    branches = outcomes.executions.drop_nulls("topic_branch").group_by("config", "topic_branch").len("branch_runs")
    return cases.join(branches, ["config", "topic_branch"], how="left", maintain_order="left").with_columns(
        good_before=outcomes.of_executions(before, "commit_key").to_series(),
        good_after=outcomes.of_executions(after, "commit_key").to_series(),
        passes_before=pl.Series(passed.count(series, stop=execution)),
        trunk_passes=pl.Series(passed.count(series)),
        passes=pl.Series(outcomes.passed.count(series)),
        trunk_runs=pl.Series(trunk.count(series)),
        red_at=pl.Series(red.previous(series, execution)).set(
            pl.Series(red.previous(series, execution) <= before), None
        ),
    )


def _with_record(cases: pl.DataFrame) -> pl.DataFrame:
    """Count occasions, not failures: a short streak is one, and so are all the failures of one branch."""
    undecided, trunk = pl.col("cause").is_null() & ~pl.col("in_burst") & ~pl.col("ambiguous_pass"), pl.col("trunk")
    between_passes = undecided & trunk & pl.col("good_after").is_not_null() & pl.col("in_known_order")
    code_error = pl.col("code_error")
    # An import error that comes and goes twice is more likely two bad commits.
    recurs = pl.when(between_passes).then("passes_before").drop_nulls().n_unique().over(_ALIKE) >= _OF_ANY_KIND
    isolated = between_passes & (~code_error | recurs)
    alone = (pl.max_horizontal("repeats", "attempts", "on_its_branch") == 1) & ~code_error
    occasion = pl.when("trunk").then(pl.col("passes_before").cast(pl.String)).otherwise("topic_branch")
    cases = cases.with_columns(
        isolated=isolated,
        solid=pl.when(pl.col("cause").eq_missing("flake") | isolated).then(occasion),
        sighting=pl.when(undecided & ~trunk & ~pl.col("bland") & alone).then("topic_branch"),
    )

    def distinct(column: pl.Expr, *within: str | pl.Expr) -> pl.Expr:
        return column.drop_nulls().n_unique().over(*within).cast(pl.Int64)

    solid, anywhere = pl.col("solid"), pl.coalesce("solid", "sighting")
    execution_of = pl.when(solid.is_not_null()).then("execution")
    cases = cases.with_columns(
        flakes=distinct(solid, "series"),
        flakes_alike=distinct(solid, *_ALIKE),
        occasions_alike=distinct(anywhere, *_ALIKE),
        in_any_config=distinct(
            pl.when(solid.is_not_null() & ~pl.col("bland")).then(
                pl.when(trunk).then(pl.col("good_before").fill_null("")).otherwise("topic_branch")
            ),
            pl.coalesce("test", "config"),
            "cluster",
        ),
        rate=(distinct(execution_of, *_ALIKE) + 1) / (distinct(execution_of, *_ALIKE) + pl.col("passes") + 2),
        trunk_failures=distinct(pl.when(trunk).then(execution_of), *_ALIKE),
        branch_failures=distinct(pl.when(~trunk).then("execution"), *_ALIKE),
        # A lone failure on trunk may be a flake, but a branch that starts from it does not confirm that.
        red_base=pl.col("red_at")
        .is_in(pl.when(solid.is_null()).then("execution").implode())
        .over("series")
        .fill_null(False),
    )
    trunk_rate = pl.col("trunk_failures") / (pl.col("trunk_failures") + pl.col("trunk_passes"))
    branch_rate = pl.col("branch_failures") / (pl.col("branch_failures") + pl.col("passes") - pl.col("trunk_passes"))
    return cases.with_columns(as_often_on_trunk=(trunk_rate >= branch_rate / 2) & (pl.col("trunk_failures") >= 2))


_trunk, _bland = pl.col("trunk"), pl.col("bland")
_between = (
    pl.when(pl.col("good_before").is_null())
    .then(pl.format("before a pass at {}", short("good_after")))
    .otherwise(pl.format("between passes at {} and {}", short("good_before"), short("good_after")))
)
_nearly_always = pl.when(pl.col("on_its_branch") >= 0.75 * pl.col("branch_runs")).then("on_its_branch")
_may_flake = ~pl.col("in_burst") & (
    pl.col("rate") ** (pl.max_horizontal("repeats", _nearly_always) - 1) >= _TOO_REGULAR
)
_known_flake = pl.format("Inferred: it has flaked in this way on {}.", counted("flakes_alike", "other occasion"))
_no_flake = (
    pl.when((pl.col("flakes_alike") > 0) & ~_may_flake)
    .then(pl.lit("failed here too regularly, or with too many others, for its usual flake"))
    .otherwise(pl.lit("is not known to flake in this way"))
)
_repeated = pl.when(pl.col("repeats") > 1).then(pl.format(" It failed alike in {} jobs of this commit.", "repeats"))
_scattered = pl.col("sighting").is_not_null() & (pl.col("occasions_alike") >= _SCATTERED_BRANCHES)
_spared_by_luck = (1 - pl.col("trunk_passes") / pl.col("passes")) ** pl.col("occasions_alike")
_distinctive = ~_bland | (pl.col("flakes") == 0) | ~_may_flake

_Rule = tuple[pl.Expr, str, pl.Expr | str]
_DOUBTS: tuple[_Rule, ...] = (
    (
        pl.col("ambiguous_pass"),
        "unknown",
        "It also passed on this commit, but not as a retry or a re-run, so that may have been another platform.",
    ),
    (
        pl.col("passed_before") & ~(_may_flake & (pl.col("flakes_alike") >= 2)),
        "unknown",
        "The same code passed earlier, but it has not passed since.",
    ),
)
_ON_TRUNK: tuple[_Rule, ...] = (
    (_trunk & ~pl.col("in_known_order"), "unknown", "The order of its runs is not known."),
    (_trunk & (pl.col("passes") == 0), "unknown", "It has no pass to compare with."),
    (
        pl.col("isolated")
        & ((pl.max_horizontal("occasions_alike", "in_any_config") >= 2) | (pl.col("flakes") >= _OF_ANY_KIND)),
        "flake",
        pl.format(
            "Inferred: it failed on trunk {}, and has come and gone on {}.",
            _between,
            counted(pl.max_horizontal("flakes", "occasions_alike", "in_any_config"), "occasion"),
        ),
    ),
    (
        _trunk & pl.col("good_after").is_not_null(),
        "unknown",
        pl.format("It failed {} and was not re-run: a rare flake, or a short breakage.", _between),
    ),
    (_trunk & _may_flake & (pl.col("flakes_alike") >= 2), "flake", _known_flake),
    (_trunk, "unknown", "It has not passed on trunk since, but too few runs have followed to call it broken."),
)
_ON_BRANCHES: tuple[_Rule, ...] = (
    (_may_flake & (pl.col("flakes_alike") >= 1) & ~_bland, "flake", _known_flake),
    (
        _may_flake & pl.col("as_often_on_trunk"),
        "flake",
        pl.format(
            "Inferred: it fails like this about as often on trunk, where it flaked {}.",
            counted("trunk_failures", "time"),
        ),
    ),
    (
        _scattered & (pl.col("trunk_passes") >= _ENOUGH_OF_TRUNK) & pl.col("tests_trunk") & (_spared_by_luck >= 0.05),
        "unknown",
        pl.format(
            "It failed in this way on {} branches but never on trunk: a rare flake, or a common mistake.",
            "occasions_alike",
        ),
    ),
    (
        _scattered & ((pl.col("trunk_passes") < _ENOUGH_OF_TRUNK) | ~pl.col("tests_trunk")),
        "flake",
        pl.format("Inferred: it failed in this way on {} unrelated branches, with passes between.", "occasions_alike"),
    ),
    (pl.col("red_base"), "unknown", "It was failing at its base too, but that is not known to be the same breakage."),
    (~_distinctive, "unknown", "It is known to flake, and its message says too little to tell this from a flake."),
    (
        pl.col("good_before").is_not_null(),
        "change",
        pl.concat_str(
            pl.format("It passed on trunk at {}, and {}.", short("good_before"), _no_flake),
            _repeated,
            ignore_nulls=True,
        ),
    ),
    (
        pl.col("passes") > 0,
        "change",
        pl.concat_str(
            pl.format("It passed in {}, and {}.", counted("passes", "other run"), _no_flake),
            _repeated,
            ignore_nulls=True,
        ),
    ),
    (
        (pl.col("trunk_runs") > 0) & (pl.col("topic_branch").n_unique().over("series") == 1),
        "change",
        "It exists only on this branch.",
    ),
    (pl.lit(True), "unknown", "It has no pass to compare with."),
)
