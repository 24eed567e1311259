import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from ciview.benchmarks import VALUES_SCHEMA, compare

POSITION = pl.col("position")
HEAD = POSITION.eq(POSITION.max())


def verdicts(values, base="c40", head="c41", **options):
    return dict(compare(values, base, head, **options).select("benchmark", "verdict").rows())


def at_head(usual, new):
    return pl.when(HEAD).then(pl.lit(new)).otherwise(pl.lit(usual))


def test_each_benchmark_is_judged_by_its_own_noise(history, steady, rng):
    table = steady(42, 4)
    table[:-1, 2] *= np.exp(0.2 * rng.normal(size=41))
    table[-1] *= [1.2, 0.8, 1.2, 1]
    assert verdicts(history(table, trunk=~HEAD)) == {"b0": "worse", "b1": "better", "b2": "noise", "b3": "noise"}


def test_a_fall_is_told_against_a_limit_below(history, rng):
    table = 100 * np.exp(0.15 * rng.normal(size=42))
    table[-2:] = 100, 50
    (row,) = compare(history(table), "c40", "c41").to_dicts()
    assert (row["verdict"], 25 < row["limit_pct"] < 50) == ("better", True)


def test_a_slow_runner_is_noise_and_hides_no_change(history, steady, rng):
    table = steady(42, 20) * np.exp(np.append(0.2 * rng.normal(size=40), [0, 0.15]))[:, None]
    table[-1, 0] *= 1.2
    assert verdicts(history(table)) == {f"b{index}": "noise" if index else "worse" for index in range(20)}


def test_many_unchanged_benchmarks_pass(history, steady):
    assert set(verdicts(history(steady(42, 200))).values()) == {"noise"}


def with_head_runs(values):
    """The positions from 41 on become attempts of one head's run."""
    position = POSITION.clip(upper_bound=41)
    return values.with_columns(
        run_attempt=POSITION, position=position, commit=pl.format("c{}", position), trunk=POSITION < 41
    )


def test_a_gate_on_many_benchmarks_seldom_fails_by_chance_and_catches_a_doubling(history, rng):
    flagged = failed = caught = 0
    for _ in range(20):
        table = np.exp(0.02 * rng.standard_t(2.5, (42, 200)))
        table[-1, 0] *= 2
        worse = compare(history(table), "c40", "c41").filter(verdict="worse")
        unchanged = worse.filter(pl.col("benchmark") != "b0")
        flagged += unchanged.height > 0
        failed += unchanged["decisive"].any()
        caught += worse.filter(benchmark="b0")["decisive"].any()
    assert failed <= 1 < flagged
    assert caught >= 18


@pytest.mark.parametrize(
    ("heads", "verdict", "decisive", "reason"),
    [
        ([1.2], "worse", False, "Doubtful: among 200 benchmarks"),
        ([1.2, 1.2, 1.2], "worse", True, "Beyond the"),
        ([3, 1], "unknown", False, "The head's 2 runs disagree"),
    ],
)
def test_running_the_head_again_settles_a_doubtful_row(history, steady, heads, verdict, decisive, reason):
    table = steady(41 + len(heads), 200)
    table[41:, 0] *= heads
    (row,) = compare(with_head_runs(history(table)), "c40", "c41").filter(benchmark="b0").to_dicts()
    assert (row["verdict"], row["decisive"], row["head_runs"]) == (verdict, decisive, len(heads))
    assert reason in row["reason"]


def test_repetitions_within_one_run_do_not_sharpen_the_gate(history, steady):
    table = steady(44, 200)
    table[41:, 0] *= 1.2
    values = with_head_runs(history(table)).with_columns(run_attempt=1, measured_at=pl.from_epoch("run_attempt"))
    assert compare(values, "c40", "c41").select("benchmark", "decisive", "head_runs").row(0) == ("b0", False, 1)


@pytest.mark.parametrize("start", [25, 36, 39, 40])
def test_a_step_on_trunk_is_not_the_heads(history, steady, start):
    table = steady(42)
    table[start:] *= 1.5
    assert verdicts(history(table)) == {"b0": "noise"}


def test_a_step_on_trunk_is_not_noise(history, steady):
    table = steady(42)
    table[25:] *= 2
    table[-1] *= 1.2
    assert verdicts(history(table)) == {"b0": "worse"}


def test_a_base_off_trunk_is_compared_directly(history, steady):
    table = steady(42)
    table[40] *= 1.5
    assert verdicts(history(table, trunk=POSITION < 40)) == {"b0": "better"}


def test_an_exact_count_needs_little_change(history):
    table = np.array([[0, 50, 50]] * 41 + [[1, 52, 50]])
    assert verdicts(history(table, unit=pl.lit("allocs/op"))) == {"b0": "worse", "b1": "worse", "b2": "noise"}


def test_without_history_only_a_blatant_change_is_called(history):
    result = compare(history([[100, 100], [130, 250]]), "c0", "c1")
    assert result.select("benchmark", "verdict", "change_pct").rows() == [("b1", "worse", 150), ("b0", "unknown", 30)]
    assert all("1 trunk run cannot show its noise" in reason for reason in result["reason"])


def test_the_threshold_is_strict_and_unrounded(history):
    values = history([[100, 100, 100, 100], [105, 105.001, 95.001, 94]], unit=pl.lit("iter/sec"))
    assert verdicts(values, "c0", "c1", threshold=5) == {"b0": "noise", "b1": "better", "b2": "noise", "b3": "worse"}


def test_new_and_removed_benchmarks_are_listed(history):
    assert verdicts(history([[1, np.nan], [np.nan, 1]]), "c0", "c1") == {"b0": "removed", "b1": "new"}


def test_a_suite_that_did_not_run_was_not_removed(history):
    values = history([[1, 1], [np.nan, 1]], suite="benchmark")
    assert verdicts(values, "c0", "c1") == {"b0": "unknown", "b1": "noise"}


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"machine": at_head("Xeon", "EPYC")}, "machine changed from Xeon to EPYC"),
        ({"definition": at_head("v1", "v2")}, "definition changed"),
        ({"unit": at_head("ms", "MB")}, "unit changed from ms to MB"),
        ({"unit": pl.lit("score")}, "direction"),
    ],
)
def test_what_cannot_be_judged_says_why(history, steady, columns, reason):
    table = steady(42)
    table[-1] *= 3
    (row,) = compare(history(table, **columns), "c40", "c41").to_dicts()
    assert row["verdict"] == "unknown"
    assert reason in row["reason"]


def test_in_a_mixed_pool_the_heads_machine_is_the_yardstick(history, steady):
    table = steady(42)
    table[1::2] *= 1.5
    assert verdicts(history(table, machine=(POSITION % 2).cast(pl.String))) == {"b0": "noise"}


@pytest.mark.parametrize(("base_position", "stand_in"), [(None, "c40"), (30, "c29")])
def test_trunk_stands_in_for_a_base_that_was_not_measured(history, steady, base_position, stand_in):
    values = history(steady(42)).filter(POSITION != 30)
    (row,) = compare(values, "c30", "c41", base_position=base_position).to_dicts()
    assert (row["base_commit"], row["verdict"]) == (stand_in, "noise")
    assert f"{stand_in} stands in" in row["reason"]


@pytest.mark.parametrize(("name", "shown"), [("ab" * 20, "abababab"), ("v4.3.0-9598-g5f856e6", "v4.3.0-9598-g5f856e6")])
def test_only_a_stand_ins_hash_is_shortened(history, steady, name, shown):
    values = history(steady(42)).with_columns(pl.col("commit").replace("c40", name))
    assert f"trunk's {shown} stands in" in compare(values, "unmeasured", "c41")["reason"].item()


def test_order_does_not_matter_and_nothing_gives_the_same_columns(history, steady):
    values = history(steady(42, 6))
    result = compare(values, "c40", "c41")
    assert_frame_equal(result, compare(values.sample(fraction=1, shuffle=True, seed=1), "c40", "c41"))
    assert_frame_equal(result.clear(), compare(pl.DataFrame(schema=VALUES_SCHEMA), "c40", "c41"))
    assert_frame_equal(result.clear(), compare(values, "neither", "nor"))
