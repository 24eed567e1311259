"""Each parameter of the model earns its place: one history is judged rightly with it, and otherwise without it."""

from dataclasses import fields, replace
from functools import partial

import pytest

from ciview import analysis
from ciview.causes import find_causes
from ciview.causes.parameters import PARAMETERS
from ciview.history import History
from ciview.review.triage import excuses
from tests.histories import load, pull_request, result, sha, trunk

NEVER = 1e-9
FLAKY = "..F....F......F...F.....F....F.....F...."
REFUSED = "ConnectionError: connection refused by the model store"


def calm(n):
    return "." * n


def many(marks, count, **fields):
    return [row for n in range(count) for row in trunk(f"t{n}", marks, **fields)]


def saying(message, rows):
    return [row | {"message": message} if row["status"] == "failed" else row for row in rows]


def subjects(*texts):
    return [{"commit": sha(n), "subject": text} for n, text in enumerate(texts)]


def wanders(hit, **fields):
    return [result(test, "X" if test == mark else ".", n, **fields) for n, mark in enumerate(hit) for test in "abcdefg"]


def repaired_by(subject):
    names = ["CART-11 Add totals" if n == 20 else subject if n == 21 else f"Change {n}" for n in range(30)]
    return {"rows": trunk("a", calm(20) + "K" + calm(9)), "commits": subjects(*names)}


ON_ONE_RUNNER = [result("a", "X" if n % 4 == 1 else ".", n, runner=f"gpu-{n % 4}") for n in range(40)]
WANDERS = wanders(calm(20) + "abcd.efg" + calm(9))
STALE = [pull_request("a", mark, n + 1, None, hour=9 * n) for n, mark in enumerate(calm(25) + "KK.KK.KK" + calm(8))]
TWO_CONFIGS = [*trunk("a", calm(20) + "K" + calm(9)), *trunk("a", calm(20) + "K" + calm(9), job="mac")]
FOUR_JOBS = [row for job in "abcd" for row in trunk(job, calm(20) + "K" + calm(9), job=job)]
KNOWN_OUTAGE = [
    *many("....X" + calm(25), 60, job="mac"),
    *many(calm(30), 60),
    *(pull_request(f"t{n}", "X", 1, 20) for n in range(3)),
]


def branches(marks, on_trunk):
    return [*trunk("a", on_trunk), *(pull_request("a", mark, n + 1, n) for n, mark in enumerate(marks, 20))]


# The value that switches it off, a history, and the cause of its last failure.
TERMS = {
    "margin": (0.4, many(calm(10) + "X", 60), "unknown"),
    "breakage": (NEVER, trunk("a", calm(20) + "KKKK"), "breakage"),
    "change": (NEVER, [*trunk("a", calm(20)), pull_request("a", "K", 1, 19)], "change"),
    "outage": (
        NEVER,
        saying(REFUSED, [r for j in "abcd" for r in trunk(None, calm(20) + "F.", job=j)]),
        "infrastructure",
    ),
    "external": (
        NEVER,
        [result("a", m, 0, hour=24 * n, run=n) for n, m in enumerate(calm(12) + "X" * 8 + ".")],
        "breakage",
    ),
    "broken_already": (NEVER, trunk("a", calm(20) + "KKKKX..."), "breakage"),
    "bad_runner": (NEVER**2, ON_ONE_RUNNER, "infrastructure"),
    "on_its_runner": (0.25, ON_ONE_RUNNER, "infrastructure"),
    "passes_granted": (NEVER, trunk("a", "KKKK") + trunk("b", calm(4)), "breakage"),
    "new_flakes_per_run": (NEVER, trunk("a", calm(20) + "K" + calm(9)), "flake"),
    "new_flakes_runs": (NEVER, [*trunk("a", ".F..."), *trunk("b", calm(5)), pull_request("b", "K", 1, 4)], "change"),
    "other_configs": (
        0,
        [*trunk("a", FLAKY, job="mac"), *trunk("a", calm(40)), pull_request("a", "F", 1, 39)],
        "flake",
    ),
    "hearsay": (1, branches("K" + calm(130) + "K", calm(125)), "unknown"),
    "lookalike": (1, [*trunk("a", FLAKY + calm(100)), pull_request("a", "F", 1, 139)], "flake"),
    "lookalike_silent": (0.02, trunk(None, "..?" + calm(60) + "?" + calm(60) + "??"), "unknown"),
    "lookalike_changes": (1e9, branches("K..." * 20 + "K", "..K" + calm(97)), "change"),
    "guessed_length": (99, trunk("a", (calm(20) + "KKKK") * 3), "breakage"),
    "guessed_size": (999, [*many((calm(5) + "X") * 4 + ".", 40), *many(calm(25), 40, job="mac")], "infrastructure"),
    "alone": (
        NEVER,
        [*trunk("a", calm(20) + "KKK"), *(r for j in "bcdefg" for r in trunk("a", calm(23), job=j))],
        "breakage",
    ),
    "outage_alone": (NEVER, [*many("....X.", 60), *many(calm(6), 60, job="mac")], "infrastructure"),
    "outage_size": (1e3, [r for j in ("linux", "mac") for r in many("....X.", 60, job=j)], "unknown"),
    "whole_job": (1, [*many("....X.", 30), *many(calm(6), 30, job="mac")], "infrastructure"),
    "hits_alike": (NEVER, TWO_CONFIGS, "breakage"),
    "wide": (NEVER**2, FOUR_JOBS, "breakage"),
    "hits_wide": (NEVER, FOUR_JOBS, "breakage"),
    "outage_hours": (1e9, many(calm(10) + "XXX.", 60), "breakage"),
    "network_message": (
        1,
        saying(REFUSED, [r for j in "abcd" for r in trunk(j, calm(20) + "F.", job=j)]),
        "infrastructure",
    ),
    "known_outage": (1, KNOWN_OUTAGE, "infrastructure"),
    "known_outage_size": (1, KNOWN_OUTAGE[:-2], "change"),
    "code_error": (1, trunk("a", calm(20) + "T" + calm(9)), "breakage"),
    "false_alarm_alone": (0, trunk("a", calm(40) + "D" * 10), "breakage"),
    "reverted": (1, repaired_by('Revert "CART-11 Add totals"'), "breakage"),
    "followed_up": (1, repaired_by("CART-11 Addendum"), "breakage"),
    "spared": (NEVER**2, WANDERS, "breakage"),
    "stale": (NEVER, STALE, "breakage"),
}
ELSEWHERE = {"mistaken", "excuse_margin"}


def with_parameters(ci, monkeypatch, **changed):
    parameters = replace(PARAMETERS, **changed)
    monkeypatch.setattr(analysis, "find_causes", partial(find_causes, parameters=parameters))
    monkeypatch.setattr(excuses, "PARAMETERS", parameters)
    # What comes before the causes does not depend on the parameters, so it is not computed again.
    before, again = ci._analyses().of(None), History(ci.path)
    vars(again._analyses().of(None)).update(timeline=before.timeline, outcomes=before.outcomes)
    return again


def last_cause(ci):
    return ci.failures().filter(derived=False)["cause"][0]


def test_every_parameter_is_tried():
    assert {each.name for each in fields(PARAMETERS)} == TERMS.keys() | ELSEWHERE


@pytest.mark.parametrize("name", TERMS)
def test_a_term_decides_its_history(ci, monkeypatch, name):
    off, history, cause = TERMS[name]
    for table in history.values() if isinstance(history, dict) else [history]:
        load(ci, table)
    assert last_cause(ci) == cause
    assert last_cause(with_parameters(ci, monkeypatch, **{name: off})) != cause


def test_only_a_pass_on_the_same_code_gives_certainty(ci, monkeypatch):
    load(ci, trunk("a", calm(20) + "K" * 20), trunk("b", "F"), result("b", ".", 0, attempt=2))
    assert dict(ci.failures().drop_nulls("test").select("test", "confidence").rows()) == {"a": 0.98, "b": 1}
    assert set(with_parameters(ci, monkeypatch, mistaken=0).failures()["confidence"]) == {1}


def test_triage_asks_for_more_than_a_cause_does(ci, monkeypatch):
    load(ci, trunk("a", "..F" + calm(50) + "F" + calm(200)), pull_request("a", "F", 1, 250))
    assert (last_cause(ci), ci.triage(pr=1)["category"][0]) == ("flake", "unknown")
    assert with_parameters(ci, monkeypatch, excuse_margin=0.7).triage(pr=1)["category"][0] == "flaky"
