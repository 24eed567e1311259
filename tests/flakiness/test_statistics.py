import math

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

from ciview.flakiness.regimes import clean_runs_needed, last_regime
from ciview.frames.statistics import chance_of_excess, wilson
from ciview.timeline.commit_order import full_hashes, in_order

HOURLY = np.datetime64("2026-03-02T00") + np.arange(400)


@pytest.mark.parametrize(("hits", "tries"), [(0, 10), (1, 3), (17, 400), (9, 9)])
def test_wilson_agrees_with_scipy(hits, tries):
    low, high = wilson(pl.lit(hits), pl.lit(tries))
    assert pl.select(low=low, high=high).row(0) == pytest.approx(
        binomtest(hits, tries).proportion_ci(method="wilson"), abs=1e-6
    )


def test_fishers_test_agrees_with_counting():
    ways = sum(math.comb(10, k) * math.comb(40, 6 - k) for k in range(4, 7))
    assert chance_of_excess([4], [10], [2], [40])[0] == pytest.approx(ways / math.comb(50, 6))


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.3])
def test_a_steady_flake_is_seldom_cut_or_called_fixed(rate):
    histories = np.random.default_rng(1).random((400, 400)) < rate
    regimes = [last_regime(flaked, HOURLY) for flaked in histories if flaked.any()]
    assert np.mean([regime.start > 0 for regime in regimes]) < 0.03
    assert np.mean([regime.fixed_at is not None for regime in regimes]) < 0.015


def test_a_steady_flake_too_rare_to_show_in_299_runs_is_forgiven_but_not_called_fixed():
    histories = np.random.default_rng(3).random((300, 3000)) < 0.004
    regimes = [last_regime(flaked, HOURLY[0] + np.arange(3000)) for flaked in histories]
    assert np.mean([regime.clean >= regime.clean_needed for regime in regimes]) > 0.2
    assert np.mean([regime.fixed_at is not None for regime in regimes]) < 0.015


def test_an_onset_is_found_near_where_it_was_planted():
    rng = np.random.default_rng(2)
    rates = np.where(np.arange(400) < 300, 0.01, 0.3)
    starts = [last_regime(rng.random(400) < rates, HOURLY).start for _ in range(100)]
    assert np.mean(np.abs(np.array(starts) - 300) <= 15) > 0.9


def test_two_flakes_in_a_row_begin_a_new_rate_only_after_a_quiet_past():
    runs = np.arange(400)
    starts = [last_regime(flaked, HOURLY).start for flaked in (runs >= 398, (runs >= 398) | (runs % 150 == 50))]
    assert starts == [398, 0]


def test_a_rare_flake_is_forgiven_after_a_hundred_runs_or_a_month():
    once, days = np.arange(400) == 50, np.datetime64("2026-03-02") + np.arange(400)
    needed = [last_regime(once, times).clean_needed for times in (HOURLY, days, days[0] + 7 * np.arange(400))]
    assert needed == [100, 31, 20]


def test_a_rarer_flake_needs_more_clean_runs():
    assert 20 <= clean_runs_needed(60, 200) < clean_runs_needed(10, 200) < clean_runs_needed(1, 200)


def test_parents_come_first_whatever_the_times():
    assert in_order(["a", "c", "d", "b"], {"b": ["a"], "c": ["b"]}) == ["a", "d", "b", "c"]
    assert sorted(in_order(["a", "b"], {"a": ["b"], "b": ["a"]})) == ["a", "b"]


def test_a_short_hash_must_begin_exactly_one_full_hash():
    one, other = "abcdef01" + "0" * 32, "abcdef02" + "0" * 32
    assert full_hashes([one, other, "abcdef0", "ABCDEF01", "abcdef"]) == {"ABCDEF01": one}
    assert full_hashes([one, "v1.2-34-gabcdef01"], described=True) == {"v1.2-34-gabcdef01": one}
