"""Costs, builds, warnings, levels and clusters' columns, and how views are narrowed."""

import polars as pl
import pytest

from ciview import UsageError
from ciview.history import History
from ciview.records import Annotation, Batch, Document, Job, Origin
from ciview.store.database import choose_project
from ciview.store.writer import Writer
from tests.histories import START, load, pull_request, result, sha, trunk


def new_shop(folder):
    """Test a breaks for three commits, b meets a full disk once, and only the last commit runs on mac."""
    (folder / "ciview.toml").write_text('[owners]\na = "@ann"\nb = "@bob"\n')
    ci = History(folder / "ci.duckdb")
    load(ci, trunk("a", "....KKK....."), trunk("b", ".........D.."), result("a", ".", 11, job="mac"))
    return ci


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return new_shop(tmp_path_factory.mktemp("shop"))


def measured(benchmark, values, suite="cpu"):
    return [
        {key: result(None, ".", n)[key] for key in ("run", "commit", "branch", "time")}
        | {"suite": suite, "benchmark": benchmark, "value": value, "unit": "ms"}
        for n, value in enumerate(values)
    ]


def step(before, after):
    return [(before if n < 30 else after) * (1 + (n % 3 - 1) / 100) for n in range(60)]


def lost(costs):
    return costs.filter(pl.col("builds_lost") > 0).select("cause", "builds_lost", "failures", "builds_hit").rows()


def test_costs_count_each_lost_build_under_its_cause(shop):
    assert lost(shop.costs()) == [("breakage", 3, 3, 3), ("infrastructure", 1, 1, 1)]
    assert shop.costs()["rerun_hours"].is_null().all()
    assert lost(shop.costs(owner="bob")) == [("infrastructure", 1, 1, 1)]
    assert lost(shop.costs(test="nothing")) == []


def test_builds_name_what_lost_them(shop):
    builds = shop.builds().reverse()
    assert builds["commit"].to_list() == [sha(n) for n in range(12)]
    assert builds["outcome"].to_list() == [
        *["green"] * 4, *["breakage"] * 3, "green", "green", "infrastructure", "green", "green"
    ]  # fmt: skip
    assert builds.select("status", "first_try_green", "failed_jobs").row(4) == ("failed", False, ["linux"])


@pytest.mark.parametrize("view", ["builds", "commits"])
@pytest.mark.parametrize(
    ("narrowing", "kept"),
    [({"test": "a"}, [6, 5, 4]), ({"owner": "bob"}, [9]), ({"owner": "nobody"}, []), ({"config": "mac"}, [11])],
)
def test_builds_and_commits_are_narrowed(shop, view, narrowing, kept):
    assert getattr(shop, view)(**narrowing)["commit"].to_list() == [sha(n) for n in kept]


def test_summary_refuses_an_owner(shop):
    assert shop.summary(owner=None).height
    with pytest.raises(UsageError, match="does not take owner"):
        shop.summary(owner="ann")


def test_triage_is_narrowed(tmp_path):
    shop = new_shop(tmp_path)
    load(
        shop,
        pull_request("a", "T", 1, 11, workflow="CI"),
        pull_request("b", "X", 1, 11, workflow="CI"),
        pull_request("a", ".", 1, 11, workflow="CI", job="mac"),
    )
    assert shop.triage(pr=1, workflow="CI", config="lin*")["test"].to_list() == ["a", "b", None]
    assert shop.triage(pr=1, owner="bob")["test"].to_list() == ["b"]
    assert shop.triage(pr=1, test="a")["test"].to_list() == ["a"]
    assert shop.triage(pr=1, config="mac").is_empty()
    with pytest.raises(UsageError, match="no job or test"):
        shop.triage(pr=1, config="linus")


def test_compare_is_narrowed(ci):
    load(ci, measured("parse", [10, 20]), measured("draw", [10, 10], "gpu"))
    assert ci.compare(sha(0), sha(1), 5, config="gpu").select("benchmark", "verdict").rows() == [("draw", "noise")]
    assert ci.compare(sha(0), sha(1), 5, test="p*").select("benchmark", "verdict").rows() == [("parse", "worse")]
    with pytest.raises(UsageError, match="no suite"):
        ci.compare(sha(0), sha(1), config="tpu")


def test_codeowners_is_found_above_the_database_without_settings(tmp_path):
    for folder in ("shop/.github", "shop/data"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "CODEOWNERS").write_text("* @far\n")
    (tmp_path / "shop/.github/CODEOWNERS").write_text("/tests/ @near\n")
    ci = History(tmp_path / "shop/data/ci.duckdb")
    load(ci, trunk("tests/test_a.py::test_it", "."))
    assert ci.flakiness().drop_nulls("test")["owner"].to_list() == ["@near"]


def test_warnings_group_annotations_with_errors_first(ci):
    slow = [Annotation("warning", f"The cache took {seconds} seconds to restore") for seconds in (31, 45, 52)]
    notes = {"r1": (slow[0], slow[1]), "r2": (slow[2], Annotation("error", "The licence header is missing"))}
    jobs = [Job(Origin(run=run, job="lint", time=START), "passed", annotations=each) for run, each in notes.items()]
    with Writer(choose_project(ci.path, None, may_be_new=True), "by hand") as writer:
        writer.add(Document("notes", "notes", [Batch(jobs=jobs)]))
    assert ci.warnings().select("severity", "title", "annotations", "jobs", "runs").rows() == [
        ("error", "The licence header is missing", 1, 1, 1),
        ("warning", "The cache took … seconds to restore", 3, 2, 2),
    ]


def test_levels_and_benchmarks_follow_a_step(ci):
    load(ci, measured("parse", step(100, 150)))
    levels = ci.levels().sort("position")
    assert levels["commit"].to_list() == [sha(n) for n in range(60)]
    assert levels["level"].to_list() == pytest.approx([100] * 30 + [150] * 30, rel=0.005)
    (row,) = ci.benchmarks().to_dicts()
    assert (row["kind"], row["suite"], row["benchmark"], row["unit"]) == ("benchmark", "cpu", "parse", "ms")
    assert row["level"] == pytest.approx(150, rel=0.005)
    assert row["noise_pct"] == pytest.approx(1, abs=0.4)
    assert 1 <= row["detectable_pct"] < 3


def test_clusters_have_a_trend(ci):
    marks = {"K": "." * 158 + "KK", "T": "T" * 5 + "." * 155, "F": "F......." * 20, "X": "X" + "." * 129 + "X" * 30}
    load(ci, *(trunk(test, each) for test, each in marks.items()))
    assert dict(ci.clusters().select("example", "trend").rows()) == {
        "K": "new", "T": "gone", "F": "steady", "X": "growing"
    }  # fmt: skip


def test_a_cluster_is_concentrated_on_a_runner(ci):
    load(
        ci,
        [result("a", "D" if n % 3 == 0 else ".", n, runner=f"box-{n % 3}") for n in range(12)],
        [result("b", "K" if n < 3 else ".", n, runner=f"box-{n % 3}") for n in range(12)],
    )
    assert dict(ci.clusters().select("example", "concentration").rows()) == {
        "a": "runner box-0 (4 of 4 jobs)", "b": None
    }  # fmt: skip


def test_a_breakage_lists_the_versions_that_changed(ci, tmp_path):
    load(ci, rows := trunk(None, "..???"))
    for row in rows:
        broken = row["status"] == "failed"
        version, log = "2.0.0" if broken else "1.26.4", tmp_path / f"{row['run']}.log"
        log.write_text(
            "2026-03-02T00:00:00.0000000Z ##[group]Run pip install .\n"
            f"2026-03-02T00:00:01.0000000Z Successfully installed numpy-{version} rich-13.0.0\n"
            + "2026-03-02T00:00:02.0000000Z ImportError: cannot import name 'NaN' from 'numpy'\n"
            * broken
        )
        ci.load(log, format="log", **{key: row[key] for key in ("run", "commit", "branch", "job", "time")})
    assert ci.breakages()["version_changes"].to_list() == [["numpy 1.26.4 → 2.0.0"]]
