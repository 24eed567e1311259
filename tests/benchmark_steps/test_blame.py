"""Steps in the light of other suites, of what their commits changed, and of a job's own steps."""

import json
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from pytest import approx

import ciview
from ciview.benchmarks import find_changes

PLATFORMS = ("linux", "macos", "windows")


@pytest.fixture
def tables(steady):
    return {name: steady(80, 10) for name in PLATFORMS}


@pytest.fixture
def changes_of(history):
    def changes_of(tables, **columns):
        return find_changes(pl.concat(history(table, suite=pl.lit(name), **columns) for name, table in tables.items()))

    return changes_of


def test_many_steps_on_one_platform_alone_are_the_machines(tables, changes_of):
    tables["macos"][40:, :6] *= 1.3
    for table in tables.values():
        table[40:, 9] *= 1.5
    assert set(changes_of(tables).select(pl.col("benchmark") == "b9", "cause", "evidence").rows()) == {
        (False, "machine", "7 of the suite's 10 stepped this way here, and other suites did not."),
        (True, "commit", "Seen in 2 of 2 other suites."),
    }


def test_other_benchmarks_on_each_platform_may_be_either(tables, changes_of):
    tables["macos"][40:, :4] *= 1.3
    tables["linux"][40:, 6:] *= 0.7
    assert changes_of(tables)["cause"].to_list() == ["unknown"] * 8


@pytest.mark.parametrize(
    ("factors", "unit", "causes"),
    [
        ([1.15] * 5 + [5], "ms", ["machine"] * 5 + ["unknown"]),
        ([2, 2, 0.5], "ms", ["commit"] * 3),
        ([1.5] * 6, "allocs/op", ["commit"] * 6),
    ],
    ids=["one far larger", "both ways", "counts"],
)
def test_a_machine_explains_only_times_that_move_alike(tables, changes_of, factors, unit, causes):
    tables["macos"][40:, : len(factors)] *= factors
    assert changes_of(tables, unit=pl.lit(unit)).sort("benchmark")["cause"].to_list() == causes


@pytest.mark.parametrize(
    ("factor", "skipped", "expected"),
    [(1.3, 3, ("c40", "machine")), (5, 3, ("c42", "commit")), (1.3, 20, ("c59", "commit"))],
)
def test_a_step_joins_an_event_only_if_it_is_near_and_alike(tables, changes_of, factor, skipped, expected):
    tables["macos"][40:] *= [factor] + [1.3] * 9
    tables["macos"][39 : 39 + skipped, 0] = np.nan
    assert changes_of(tables).filter(benchmark="b0").select("commit", "cause").rows() == [expected]


def test_one_step_on_one_platform_may_be_the_commits(tables, changes_of):
    tables["macos"][40:, 0] *= 1.3
    assert changes_of(tables).select("cause", "evidence").rows() == [("commit", "Seen in 0 of 2 other suites.")]


@pytest.mark.parametrize("others", ["noisy", "unmeasured"])
def test_platforms_that_could_not_tell_clear_no_commit(tables, changes_of, rng, others):
    tables["macos"][40:] *= 1.15
    for name in ("linux", "windows"):
        tables[name][30:50] *= np.nan if others == "unmeasured" else 1
        tables[name] *= np.exp(0.3 * rng.normal(size=(80, 10))) if others == "noisy" else 1
    assert changes_of(tables).filter(suite="macos")["cause"].to_list() == ["commit"] * 10


@pytest.mark.parametrize(("replaced", "cause"), [(["macos"], "commit"), (PLATFORMS, "machine")])
def test_an_echo_outweighs_a_new_machine_unless_all_got_one(tables, history, replaced, cause):
    machine = pl.format("{}", (pl.col("position") >= 40) & pl.col("suite").is_in(list(replaced)))
    values = pl.concat(history(table[:, :1], suite=pl.lit(name)) for name, table in tables.items())
    values = values.with_columns(value=pl.col("value") * (1 + (pl.col("position") >= 40)), machine=machine)
    assert find_changes(values)["cause"].to_list() == [cause] * 3


def test_a_platform_that_skipped_the_commit_blames_it_too(tables, changes_of):
    for table in tables.values():
        table[40:, 0] *= 1.3
    tables["windows"][39:42] = np.nan
    changes = changes_of(tables)
    assert changes.select("commit", "event").rows() == [("c40", 1)] * 3
    assert changes.filter(suite="windows").select("previous_commit", "latest_commit").rows() == [("c38", "c42")]


def sha(number):
    return f"{number:02}" * 20


def when(number, seconds=0):
    return (datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=number, seconds=seconds)).isoformat()


@pytest.mark.parametrize(("path", "cause", "author"), [("src/a.c", "commit", "dev"), ("README.md", "machine", None)])
def test_a_commit_that_changed_no_code_is_not_blamed(tmp_path, steady, path, cause, author):
    times = steady(40)[:, 0] * np.repeat([1, 1.5], 20)
    commits = pl.DataFrame([{"commit": sha(n), "time": when(n)} for n in range(40)])
    commits.with_columns(author=pl.lit("dev"), path=pl.lit(path)).write_csv(tmp_path / "commits.csv")
    commits.with_columns(
        run="commit", branch=pl.lit("main"), benchmark=pl.lit("parse"), unit=pl.lit("ms"), value=times
    ).write_csv(tmp_path / "values.csv")
    ci = ciview.open(tmp_path / "ci.duckdb")
    ci.load(tmp_path)
    assert ci.changes().select("commit", "cause", "author").rows() == [(sha(20), cause, author)]


def github_job(number, name, steps):
    ends = np.cumsum([0, *steps.values()]).round().tolist()
    done = {"status": "completed", "conclusion": "success"}
    spans = [{"started_at": when(number, a), "completed_at": when(number, b)} for a, b in pairwise(ends)]
    return {
        **{"id": 10 * number + len(name), "run_id": number, "run_attempt": 1, "name": name, "workflow_name": "CI"},
        **{"head_sha": sha(number), "head_branch": "main", **done},
        **{"started_at": when(number), "completed_at": when(number, ends[-1])},
        "steps": [{"name": step, "number": 1, **done, **span} for step, span in zip(steps, spans, strict=True)],
    }


def test_jobs_that_share_a_slower_step_are_one_event_that_names_it(tmp_path, steady):
    for number, noise in enumerate(steady(60, 4) / 100, 1):
        build = 200 if number < 30 else 500
        jobs = [github_job(number, "lint", {"Build": build * noise[0], "Lint" if number < 30 else "Ruff": 40})]
        jobs += [github_job(number, "install", {"Build": build * noise[1], "Install": 300})]
        jobs += [github_job(number, "tests", {"Build": build * noise[2], "Test": 900 * noise[3]})] * (number != 30)
        (tmp_path / f"{number}.json").write_text(json.dumps({"total_count": len(jobs), "jobs": jobs}))
    ci = ciview.open(tmp_path / "ci.duckdb")
    ci.load(tmp_path)
    found = ci.changes().select("commit", "event", "step", "step_before_s", "step_after_s").rows()
    assert found == [(sha(30), 1, "Build", approx(200, rel=0.03), approx(500, rel=0.03))] * 3
