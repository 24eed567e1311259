from datetime import timedelta

import polars as pl
import pytest

from ciview.errors import UsageError
from ciview.review.policy.ray import replay
from ciview.settings import Policy
from tests.pull_requests import FLAKE, OWN, history, pull, row, sha, trunk

RUNS = 60
TRUNK = {
    "steady": "",
    "flaky": "f...f....f..." * 4 + "f..",
    "cured": "f.f.f.ff.f.f.f" + "." * 46,
    "broken": "xxxxx",
    "mended": "xxxxx...",
    "once": "x",
    "convict": "f...f....f..." * 4 + "f..",
    "tolerated": "xxxx",
    **dict.fromkeys(("one", "two", "three"), "BBBB"),
}
SETTINGS = """
[owners]
"flaky" = "@core @web"
"broken" = "@core"
[policy]
jailed = ["convict"]
unstable = ["tolerated"]
"""


@pytest.fixture(scope="module")
def ci(tmp_path_factory):
    rows = [each for test, marks in TRUNK.items() for each in trunk(test, marks.rjust(RUNS, "."))]
    rows += [pull(pr, 40, "steady", OWN) for pr in (1, 2)] + [pull(1, 40, "draft", OWN)]
    rows += [row("m58", 58, "rerun", OWN), row("m58", 58.5, "rerun", run_attempt=2)]
    return history(tmp_path_factory.mktemp("policy"), rows, settings=SETTINGS)


def states(frame):
    return dict(frame.filter(level="test").select("test", "state").iter_rows())


def test_states_follow_the_verdicts(ci):
    assert states(ci.policy()) == {
        **dict.fromkeys(("steady", "cured", "mended"), "passing"),
        **dict.fromkeys(("broken", "tolerated", "one", "two", "three"), "consistently_failing"),
        **dict.fromkeys(("flaky", "rerun"), "flaky"),
        "once": "failing",
        "convict": "jailed",
    }


def test_transitions_say_when_and_where(ci):
    assert ci.transitions(test="mended").select("previous", "state", "commit").rows() == [
        ("consistently_failing", "passing", sha("m57")),
        ("passing", "consistently_failing", sha("m52")),
    ]
    assert ci.transitions(test="cured")["state"].to_list() == ["passing", "flaky"]


def test_a_lone_flake_lapses_on_the_day_that_its_verdict_does(tmp_path):
    daily = [row(f"m{day}", 24 * day, "rare") for day in range(60)]
    daily[5:6] = row("m5", 24 * 5, "rare", FLAKE), row("m5", 24 * 5, "rare", attempt=2)
    ci = history(tmp_path, daily)
    lapse = ci.transitions(test="rare").row(0, named=True)
    assert (lapse["state"], lapse["commit"]) == ("passing", sha("m36"))
    days = lapse["time"] - timedelta(days=1), lapse["time"]
    assert [ci.flakiness(test="rare", until=day)["verdict"].item() for day in days] == ["flaky", "healthy"]
    assert ci.quarantine().is_empty()


def test_a_relapse_is_as_old_as_its_own_first_flake(tmp_path):
    ci = history(tmp_path, trunk("twice", "f.f.f.ff.f.f.f" + "." * 86 + "f.f.f."))
    assert ci.transitions(test="twice").select("state", "commit").rows() == [
        ("flaky", sha("m100")),
        ("passing", sha("m33")),
        ("flaky", sha("m0")),
    ]
    assert ci.quarantine()["age_days"].item() == 0


def test_a_title_fits_however_many_mentions_are_broken(tmp_path):
    ci = history(tmp_path, trunk("#a" * 120, "....xxxx"))
    assert len(ci.issues()["issue_title"].item()) <= 256


def test_rays_rules_see_only_trunks_last_tries(ci):
    found = states(ci.policy("ray"))
    assert [found[test] for test in ("steady", "flaky", "rerun")] == ["passing"] * 3
    assert (found["broken"], found["once"]) == ("flaky", "failing")
    assert states(ci.policy("ray-release"))["broken"] == "jailed"
    assert ci.quarantine("ray", test="mended").select("clean_runs", "clean_runs_needed").row(0) == (3, 7)


@pytest.mark.parametrize(
    ("results", "options", "path"),
    [
        ("PPPP", {}, ""),
        ("PFFFF" + "P" * 10, {}, "failing consistently_failing flaky passing"),
        ("PPFPP", {}, "failing passing flaky"),
        ("P" * 20 + "FPP", {}, "failing passing"),
        ("P" * 30 + "FP" * 6, {}, "failing passing " * 6),
        ("FFFFP", {"labelled": True}, "failing consistently_failing flaky jailed passing"),
        ("PFFFFP", {"release": True}, "failing consistently_failing jailed passing"),
        ("PPFPP", {"release": True}, "failing passing"),
    ],
)
def test_rays_machines(results, options, path):
    assert [move.state for move in replay(results, Policy(), **{"release": False} | options)] == path.split()


def test_rays_constants_are_settings():
    moves = replay("FFFFFPP", Policy(failures_to_flaky=5, passes_to_recover=2), release=False)
    assert [(move.at, move.state) for move in moves][-2:] == [(4, "flaky"), (6, "passing")]
    with pytest.raises(UsageError, match=r"policy\.window"):
        Policy(window=0)


def test_an_issue_gives_the_evidence_and_a_bisect(ci):
    found = ci.policy(test="broken").row(0, named=True)
    assert found["issue_title"] == "Test broken is consistently failing"
    assert found["issue_body"].startswith(found["marker"])
    assert f"git bisect start {sha('m55')} {sha('m54')}" in found["issue_body"]
    assert "(https://ci.test/m59)" in found["issue_body"]
    assert ci.policy(test="broken", until="2026-05-06T10:00")["marker"].item() == found["marker"]
    assert ci.policy(test="steady")["issue_body"].item() is None


def test_tests_with_one_distinctive_cause_share_an_issue(ci):
    issues = ci.issues()
    shared = issues.filter(pl.col("key").str.starts_with("cause"))
    assert shared.select("tests", "open").rows() == [(3, True)]
    own = issues.join(shared, "key", how="anti").select(pl.col("key").str.strip_prefix("test "), "open")
    assert dict(own.iter_rows()) == {
        **dict.fromkeys(("broken", "tolerated", "flaky", "convict", "rerun"), True),
        **dict.fromkeys(("cured", "mended"), False),
    }


def test_the_quarantine_holds_flakes_and_says_who_may_return(ci):
    entries = ci.quarantine()
    ready = dict(entries.select("test", "ready").iter_rows())
    assert ready == {"flaky": False, "convict": False, "rerun": False, "cured": True}
    assert entries.filter(test="flaky")["age_days"].item() == 2


def test_blockers_are_counted_for_each_owner(ci):
    assert ci.blockers().select("owner", "blockers").rows() == [("none", 5), ("@core", 2), ("@web", 1)]
    assert ci.sql("select sum(blockers) from blockers").item() == 8


def test_unknown_rules_are_refused(ci):
    with pytest.raises(UsageError, match="ray-release"):
        ci.policy("chromium")


@pytest.mark.parametrize(("listed", "unstable"), [("unit (linux, */2)", True), ("unit (linux, 2/2)", False)])
def test_a_config_is_unstable_when_all_its_jobs_are_listed(tmp_path, listed, unstable):
    shards = trunk("broken", "....xxxx", job="unit (linux, 1/2)") + trunk("sound", "." * 8, job="unit (linux, 2/2)")
    ci = history(tmp_path, shards, settings=f'[policy]\nunstable = ["{listed}"]')
    assert ci.policy(test="broken")["unstable"].item() == ci.blockers().is_empty() == unstable
    assert (ci.triage(sha("m7"), test="broken")["category"].item() == "unstable") == unstable
