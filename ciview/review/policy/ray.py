"""Ray's two test state machines (ray-project/ray, release/ray_release/test_automation).

Results are a string of P and F, the oldest first. Each result brings one evaluation, and at most one transition.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ciview.settings import Policy


class _Move(NamedTuple):
    at: int  # The result that brought it.
    state: str
    reason: str


def replay(results: str, policy: Policy, *, release: bool, labelled: bool = False) -> Iterator[_Move]:
    """`labelled` stands for the label that jails a flaky test."""
    size, state = policy.release_window if release else policy.window, "passing"
    at = results.find("F")
    while 0 <= at < len(results):
        window = results[max(at + 1 - size, 0) : at + 1]
        if move := _evaluate(state, window, policy, release, labelled):
            state = move[0]
            yield _Move(at, *move)
        # Nothing can happen to a passing test with a clean window until it fails again.
        at = results.find("F", at + 1) if state == "passing" and "F" not in window else at + 1


def _evaluate(state: str, window: str, policy: Policy, release: bool, labelled: bool) -> tuple[str, str] | None:
    def newest(result: str, number: int, then: str) -> tuple[str, str] | None:
        results = "result" if number == 1 else f"{number} results"
        reason = f"Its newest {results} {'passed' if result == 'P' else 'failed'}."
        return (then, reason) if window.endswith(result * number) else None

    recovered = newest("P", policy.passes_to_recover, "passing")
    match state:
        case "passing":
            flaky = None if release or recovered else _flake_rule(window, policy)
            return newest("F", 2, "consistently_failing") or newest("F", 1, "failing") or flaky
        case "failing":
            return newest("F", 2, "consistently_failing") or newest("P", 1, "passing")
        case "consistently_failing" if release:
            return newest("F", policy.failures_to_jail, "jailed") or newest("P", 1, "passing")
        case "consistently_failing":
            return newest("P", 1, "passing") or newest("F", policy.failures_to_flaky, "flaky")
        case "flaky":
            return recovered or (("jailed", "ciview.toml lists it as jailed.") if labelled else None)
        case _:
            return newest("P", 1, "passing")


def _flake_rule(window: str, policy: Policy) -> tuple[str, str] | None:
    flips = window.count("PF")
    if 100 * flips < policy.flaky_percent * len(window):
        return None
    return "flaky", f"{flips} of its newest {len(window)} results failed right after a pass."
