from itertools import pairwise

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from ciview.benchmarks import views
from ciview.errors import UsageError
from tests.pull_requests import OWN, history, pull, row, sha, trunk

TESTED = [0, 1, 2, *range(4, 14)]


def measured(result, value):
    facts = {name: said for name, said in result.items() if name not in ("test", "status", "message")}
    return facts | {"benchmark": "parse", "value": value, "unit": "ms"}


@pytest.fixture(scope="module")
def ci(tmp_path_factory):
    results = [row(f"m{hour}", hour, "steady") for hour in TESTED]
    results += [pull(1, 10, "steady", OWN), pull(2, 5, "steady") | {"base": None}, pull(3, 1, "steady", hour=20)]
    values = [measured(each, 200 if each.get("pr") == 1 else 100 + n % 3) for n, each in enumerate(results[:-1])]
    commits = [
        {"commit": sha(f"m{n}"), "parents": sha(f"m{n - 1}"), "subject": f"Step {n}", "author": "Ada"}
        for n in range(-2, 14)
    ]
    return history(tmp_path_factory.mktemp("revisions"), results, values, commits)


def test_every_commit_from_the_first_tested_one_has_a_row_and_a_previous(ci):
    previous = {f"m{after}": f"m{before}" for before, after in pairwise(TESTED)}
    previous |= {"m3": "m2", "p1": "m10", "p2": "m5", "p3": "m1"}
    found = ci.revisions()
    expected = {sha("m0"): None} | {sha(commit): sha(before) for commit, before in previous.items()}
    assert dict(found.select("commit", "previous").rows()) == expected
    assert found["position"].is_sorted(descending=True)


def test_a_row_says_what_revision_says(ci):
    for each in ci.revisions().filter(pl.col("jobs") > 0).drop("author", "time", "position", "previous").to_dicts():
        assert each.items() <= vars(ci.revision(each["commit"])).items()
    assert_frame_equal(ci.revisions(pr=2), ci.revisions().filter(pr=2))


def test_an_untested_commit_is_found_by_its_beginning(ci):
    found = ci.revisions(sha("m3")[:8]).select("subject", "trunk", "jobs", "measured")
    assert found.rows() == [("Step 3", True, 0, False)]


@pytest.mark.parametrize("chosen", [{"pr": 999}, {"commit": "0000000"}, {"commit": ""}, {"commit": sha("m3"), "pr": 1}])
def test_what_is_not_there_is_an_error(ci, chosen):
    with pytest.raises(UsageError):
        ci.revisions(**chosen)


def test_a_history_that_names_no_commit_has_no_revisions(tmp_path):
    ci = history(tmp_path, [each | {"commit": None} for each in trunk("steady", "..B")])
    assert ci.revisions().is_empty()
    assert ci.comparisons(ci.revisions()).is_empty()


def test_each_measured_commit_is_compared_with_its_previous(ci):
    found = ci.comparisons(ci.revisions())
    assert set(found["commit"]) == {sha(name) for name in ("p1", "p2", *(f"m{hour}" for hour in TESTED[1:]))}
    assert found.filter(verdict="worse")["commit"].to_list() == [sha("p1")]
    for commit, previous in ci.revisions().join(found, "commit", how="semi").select("commit", "previous").rows():
        assert_frame_equal(found.filter(commit=commit).drop("commit"), ci.compare(previous, commit))


@pytest.mark.parametrize("bound", ["_TRUNK_COMMITS", "_TRUNK_ROWS"])
def test_of_a_long_trunk_only_the_newest_are_compared_unless_asked_for_alone(ci, monkeypatch, bound):
    monkeypatch.setattr(views, bound, 2)
    assert set(ci.comparisons(ci.revisions())["commit"]) == {sha(name) for name in ("m13", "m12", "p1", "p2")}
    assert ci.comparisons(ci.revisions(sha("m1")))["commit"].to_list() == [sha("m1")]
