"""The quarantine as arguments for a test runner. A name that cannot be written safely is left out, and reported."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

_PYTEST = re.compile(r"(?P<place>\w[\w./-]*)::(?P<names>(?:\w+::)*test\w*)(?P<case>\[[ -~]*\])?")
_GO = re.compile(r"(?:\S+?::)?((?:Test|Example|Fuzz)\w*(?:/[!-~]+)?)")
_GO_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
_BAZEL = re.compile(r"(?:\w+:)?((?:@@?[\w.+-]*)?//[\w./-]*(?::[\w./+=,@-]+)?)")  # Ray puts the system first.


class _SkipList(NamedTuple):
    lines: list[str]
    left_out: list[str]


def skip_list(runner: str, tests: Collection[str], every_test: Iterable[str]) -> _SkipList:
    """`every_test` shows which others a name could be taken for."""
    if runner == "pytest":
        return _for_pytest(tests, every_test)
    found = {test: (_GO if runner == "go" else _BAZEL).fullmatch(test) for test in tests}
    names = sorted({match[1] for match in found.values() if match})
    lines = _for_go(names) if runner == "go" else [f"-{label}" for label in names]
    return _SkipList(lines, sorted(test for test, match in found.items() if not match))


def _for_go(names: list[str]) -> list[str]:
    """One pattern for -skip. A test fails when its subtest does, and then only the subtest is skipped."""
    leaves = (name for name in names if not any(other.startswith(f"{name}/") for other in names))
    exact = ("/".join("^" + _GO_SPECIAL.sub(r"\\\g<0>", part) + "$" for part in name.split("/")) for name in leaves)
    return ["|".join(exact)] if names else []


def _for_pytest(tests: Collection[str], every_test: Iterable[str]) -> _SkipList:
    """--deselect takes a prefix, so test_a would take test_ab with it. Such a test is picked out by -k instead."""
    nodes = {test: _node_id(test) for test in sorted(tests)}
    others = {node.partition("[")[0] for node in map(_node_id, every_test) if node and node not in nodes.values()}
    lines, clauses, left_out = [], [], []
    for test, node in nodes.items():
        if node and not any(other.startswith(node) for other in others - {node}):
            lines.append(f"--deselect={node}")
        elif node and (clause := _keywords(node, others - {node})):
            clauses.append(f"not ({clause})")
        else:
            left_out.append(test)
    return _SkipList([*dict.fromkeys(lines), *(["-k", " and ".join(clauses)] if clauses else [])], left_out)


def _keywords(node: str, others: set[str]) -> str | None:
    """An expression that only this test matches. -k looks for each word inside names, in any case."""
    words = re.split(r"/|::", node)
    words = [word for word in words if word not in ("and", "or", "not")]
    alike = {other.rpartition("::")[2] for other in others if all(word.lower() in other.lower() for word in words)}
    if any(name.lower() in node.lower() for name in alike):
        return None
    return " and ".join([*words, *(f"not {name}" for name in sorted(alike))])


def _node_id(test: str) -> str | None:
    """JUnit reports write tests/test_io.py::TestRead::test_empty as tests.test_io.TestRead::test_empty."""
    found = _PYTEST.fullmatch(test)
    if not found:
        return None
    place, classes = found["place"], list[str]()
    if not place.endswith(".py"):
        parts = place.split(".")
        while parts and parts[-1][:1].isupper():
            classes.insert(0, parts.pop())
        if not parts or "test" not in parts[-1].lower():
            return None
        place = "/".join(parts) + ".py"
    return "::".join([place, *classes, found["names"]]) + (found["case"] or "")
