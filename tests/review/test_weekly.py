"""What the weekly review says: of trunk, of sparse and always-red histories, and of decisions."""

import json
from datetime import timedelta

import pytest

from ciview.report.digest import digest
from ciview.report.readable import readable
from ciview.views import VIEWS
from tests.histories import START, load, pull_request, result, sha, trunk

FLAKY = "..F....F......F...F.....F....F....F...F."
WEEKLY = 7 * 24


def short(commit):
    return sha(commit)[:8]


def every(hours, test, marks, **fields):
    return [result(test, mark, n, hours * n, **fields) for n, mark in enumerate(marks) if mark != " "]


def hours_red(review):
    return review.summary.filter(figure="hours trunk was red")["value"].item()


def decide(ci, **decision):
    lines = (f'{key} = "{value}"' for key, value in decision.items())
    ci.path.with_name("ciview.toml").write_text("\n".join(["[[decisions]]", *lines]))


def test_one_commit_that_fails_everything_makes_trunk_red(ci):
    tests = (trunk(f"t{n}", "." * 60 + "?") for n in range(8))
    load(ci, *tests, pull_request("other", ".", 1, 59, hour=303))
    review = ci.review()
    assert str(review.state).startswith(f"Trunk is red at {short(60)}, since 14 Mar 2026, 12:00 UTC. ")
    assert str(review.state).endswith("It is too early to tell why: 8 tests fail in linux.")
    assert hours_red(review) == 3
    assert review.failing.height == 8


def test_one_unexplained_failure_is_too_early_to_tell(ci):
    load(ci, trunk("a", "." * 60 + "F"), trunk("skipped but for crashes", "ssK" + "s" * 20 + "KK" + "s" * 35))
    review = ci.review()
    assert "It is too early to tell why: a fails in linux, with TimeoutError" in str(review.state)
    assert review.broken.is_empty()
    assert review.failing["test"].to_list() == ["a"]
    assert (review.unexplained.height, str(review.nothing_broken)) == (1, "")
    assert review.summary.select("value", "detail").row(1) == (0, "it has only just turned red")


@pytest.mark.parametrize("same_commit", [False, True])
def test_four_red_nights_are_red(ci, same_commit):
    nights = every(24, "a", "." * 30 + "FFFF")
    load(ci, [row | {"commit": sha(min(n, 30))} if same_commit else row for n, row in enumerate(nights)])
    review = ci.review()
    assert ci.trunk().select("state", "first_bad", "red_builds").row(0) == ("red", sha(30), 4)
    assert "since 1 Apr 2026, 00:00 UTC" in str(review.state)
    assert hours_red(review) == 72


def test_the_first_sentence_blames_only_the_commit_that_broke_what_fails_now(ci):
    load(ci, trunk("a", FLAKY + "....F......"), trunk("b", "." * 45 + "KKKKKK"), trunk("c", "." * 52, job="docs"))
    state = str(ci.review().state)
    assert state.startswith(f"Trunk is red at {short(50)} (what fails has not run on {short(51)})")
    assert f"({short(44)}). The cause now is a breakage that began at {short(45)}: b fails in linux" in state


def test_a_breakage_stays_though_its_job_has_stopped(ci):
    load(ci, every(24, "a", "." * 38), every(24, "b", "." * 25 + "KKKKK", job="gpu"))
    review = ci.review()
    assert review.broken["test"].to_list() == ["b"]
    assert "Still open: 1 breakage, in gpu. Red when last run, and since stopped: gpu." in str(review.state)
    assert ci.untested(since="7d")["config"].to_list() == ["gpu"]


@pytest.mark.parametrize(("subject", "job", "skips"), [({"job": "gpu"}, "gpu", 0), ({"test": "b"}, "linux", 60)])
def test_a_breakage_that_no_longer_runs_is_named_until_it_is_accepted(ci, subject, job, skips):
    load(ci, every(24, "a", "." * 90), every(24, "b", "." * 25 + "KKKKK" + "s" * skips, job=job))
    review = ci.review()
    assert review.stopped["test"].to_list() == ["b"]
    assert str(review.state).endswith(f"Never repaired, and no longer run: 1 breakage, in {job}.")
    assert str(review.nothing_broken).endswith("apart from what no longer runs.")
    assert ci.flakiness(config="linux").filter(level="job")["verdict"].item() == "healthy"  # It passes without b.
    decide(ci, **subject, action="accepted", date="2026-05-01")
    assert "Never repaired" not in str(ci.review().state)
    assert ci.breakages(since="7d").is_empty()


def test_a_rerun_whose_jobs_are_not_held_turns_trunk_green_at_an_unknown_cost(ci, tmp_path):
    run = {"id": 7, "run_number": 1, "jobs_url": "", "event": "push", "head_sha": sha(1), "head_branch": "main"}
    job = {"id": 8, "run_id": 7, "run_url": "", "name": "unit", "steps": [], "head_sha": sha(1)}
    payloads = [
        run | {"run_attempt": 1, "conclusion": "failure", "run_started_at": "2026-03-02T10:00:00Z"},
        job
        | {
            "run_attempt": 1,
            "conclusion": "failure",
            "started_at": "2026-03-02T10:00:00Z",
            "completed_at": "2026-03-02T11:00:00Z",
        },
        run | {"run_attempt": 2, "conclusion": "success", "run_started_at": "2026-03-02T12:00:00Z"},
    ]
    (tmp_path / "run.json").write_text(json.dumps([each | {"status": "completed"} for each in payloads]))
    ci.load(tmp_path / "run.json")
    assert ci.trunk()["state"].item() == "green"
    reruns = ci.summary().filter(figure="machine time on re-runs").select("value", "detail")
    assert reruns.row(0) == (None, "the jobs of 1 re-run are not held")


def test_a_sparse_week_ranks_over_a_longer_period_and_says_so(ci):
    load(ci, every(WEEKLY // 2, "a", FLAKY + "..."))
    review = ci.review()
    assert review.period["until"] - review.period["since"] == timedelta(weeks=13)
    assert str(review.verdict).startswith(
        "With 3 builds this week, there is too little to judge. "
        "In the last 13 weeks trunk was green at first try in 22 of 27 builds"
    )
    assert str(review.advice) == "This fix would have won back 5 of the 5 builds lost in the last 13 weeks:"


def test_where_no_build_is_green_fixes_rank_by_failures_and_one_outage_comes_last(ci):
    outage = (trunk(f"c{n}", "." * 28 + "D.") for n in range(40))
    load(ci, trunk("a", "K" * 30), *(trunk(f"b{n}", "." * 10 + "T" * 20) for n in range(3)), *outage)
    review = ci.review()
    assert review.fixes.select("tests", "failures").rows() == [(3, 60), (1, 30), (40, 40)]
    assert str(review.advice).endswith("so fixes rank by failures. These fixes would have spared 130 failures:")
    assert "was never green in this history" in str(review.state)
    assert "New" not in str(review.closing)  # The history is less than a week old.


def test_a_flaky_test_is_one_fix_though_some_of_its_failures_are_unexplained(ci):
    load(ci, trunk("a", "." * 30 + "F.....F.....FFFF"))
    assert set(ci.failures()["cause"]) == {"flake", "unknown"}
    assert ci.fixes().select("fix", "builds_lost").rows() == [("a", 6)]


def test_a_flake_last_seen_long_ago_needs_no_fix(ci):
    load(ci, every(WEEKLY, "old", "F....F....F....F" + "." * 14), every(WEEKLY, "new", "." * 17 + "F...F...F...."))
    assert ci.flakiness(test="old")["verdict"].item() == "flaky"
    assert ci.fixes()["fix"].to_list() == ["new"]


def test_jobs_are_called_jobs_and_no_message_is_claimed(ci):
    load(ci, trunk(None, "." * 40 + FLAKY.replace("F", "?")[:30]))
    review = ci.review()
    said = " ".join(map(str, [review.state, review.closing, review.flaky_tally, review.unread, review.nothing_new]))
    assert "the job linux fails" in said
    assert "1 flaky job" in said
    assert "6 of 6 failures this week left no message" in said
    assert not {"test", "tests", "Nothing"} & set(said.split())


def test_fixed_means_fixed_in_the_window(ci):
    load(ci, trunk("a", "F.F..F.F..F.F" + "." * 120), trunk("b", "." * 20 + "KKKKK" + "." * 108))
    mended = ci.flakiness(test="a")["fixed_at"].item()
    assert "Fixed this week: 1 breakage and 1 flaky test." in str(ci.review(until=mended + timedelta(days=1)).closing)
    assert "Fixed" not in str(ci.review().closing)


def test_a_fix_shows_its_decision_and_the_digest_what_is_overdue(ci):
    load(ci, trunk("a", FLAKY), trunk("b", "." * 12 + "KKKKKKKK" + "." * 20))
    decide(ci, test="a", action="assigned", date=f"{START:%F}", due="2026-03-05", owner="ann", ticket="CI-7")
    # A build that the repaired breakage lost too is not won back.
    assert ci.fixes().select("fix", "builds_lost", "builds_won_back").rows() == [("a", 8, 6)]
    shown = readable(ci.fixes(), VIEWS["fixes"].shape)
    assert shown.select("decision", "decision outcome", "ticket").rows() == [("assigned", "overdue", "CI-7")]
    text = digest(ci.review())
    assert "assigned (overdue), owner `ann`, `CI-7`" in text
    assert "- `a`: assigned on 2026-03-02, **overdue since 2026-03-05**" in text


def test_one_slowdown_is_one_line(ci):
    values = [
        {"benchmark": name, "unit": "ms", "value": 10 + n % 3 / 10 + 5 * (n > 50)}
        | {"commit": sha(n), "time": result("", ".", n)["time"]}
        for n in range(70)
        for name in ("sum", "sort")
    ]
    load(ci, values)
    load(ci, trunk("a", "." * 100))  # The runs go on without the benchmarks.
    review = ci.review("14d")
    assert review.slowdowns.select("commit", "steps").rows() == [(sha(51), 2)]
    assert str(review.closing) == "New in this window: 1 slowdown."
    assert f"and 1 more, at `{short(51)}`" in digest(review)
    decide(ci, benchmark="s*", action="accepted", date="2026-03-16")
    assert not ci.review("14d").news


def test_an_owners_review_is_narrowed_and_says_so(ci):
    ci.path.with_name("ciview.toml").write_text('[owners]\na = "ann"\nb = "bob"\n')
    load(ci, trunk("a", FLAKY), trunk("b", "." * 34 + "K" * 6))
    review = ci.review(owner="ann")
    assert [ci.review(owner=owner).failing["test"].to_list() for owner in ("ann", "bob")] == [[], ["b"]]
    assert str(review.narrowing).startswith("This review is narrowed to the owner ann.")
    assert review.fixes.select("fix", "builds_lost", "builds_won_back").rows() == [("a", 7, 5)]
    assert review.broken.is_empty()
    assert str(review.state) == str(ci.review().state)
    assert not ci.review().narrowing
