"""The quarantine as a test runner takes it. A name that cannot be written safely is left out, and reported."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from itertools import accumulate
from typing import NamedTuple

_PYTEST = re.compile(r"(?P<place>\w[\w./-]*)::(?P<names>(?:\w+::)*test\w*)(?P<case>\[[ -~]*\])?")
_GO = re.compile(r"(?:\S+?::)?((?:Test|Example|Fuzz)\w*(?:/[!-~]+)?)")
_GO_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
_BAZEL = re.compile(r"(?:\w+:)?((?:@@?[\w.+-]*)?//[\w./+-]*(?::[\w./+=,@-]+)?)")  # Ray puts the system first.
# A class, or its method with any parameters: shop.CartTest::rate(boolean)[2].
_JAVA = re.compile(r"(?P<place>(?:\w+\.)*[A-Z][\w$]*)(?:::(?P<method>[^\W\d][\w$]*)(?:[(\[].*| \(\d+\))?)?")


class _SkipList(NamedTuple):
    lines: list[str]
    left_out: list[str]


def skip_list(runner: str, tests: Collection[str], every_test: Iterable[str]) -> _SkipList:
    """`every_test` shows which others a name could be taken for."""
    if runner == "pytest":
        return _for_pytest(tests, every_test)
    pattern, write = {
        "go": (_GO, _for_go),
        "bazel": (_BAZEL, _for_bazel),
        "bazel-query": (_BAZEL, _for_bazel_query),
        "maven": (_JAVA, _for_maven),
        "gradle": (_JAVA, _for_gradle),
    }[runner]
    found = {test: pattern.fullmatch(test) for test in tests}
    names = sorted({"#".join(filter(None, match.groups())) for match in found.values() if match})
    return _SkipList(write(names), sorted(test for test, match in found.items() if not match))


def _for_bazel(labels: list[str]) -> list[str]:
    return [f"-{label}" for label in labels]


def _for_bazel_query(labels: list[str]) -> list[str]:
    """The tests to run. A pattern that matches no target is no error, as a label that names none is."""
    full = (label if ":" in label else f"{label}:{label.rpartition('/')[2]}" for label in labels)
    exact = "|".join(re.sub(r"[.+]", r"[\g<0>]", re.sub(r"^@+//", "//", label)) for label in full)
    return [rf'tests(//...) except attr(tags, "[\[ ]manual[,\]]", //...) except filter("^({exact})$", //...)']


def _for_maven(names: list[str]) -> list[str]:
    """Surefire's excludes file, since -Dtest would replace the build's own includes and excludes."""
    return _without_parents(names, "#")


def _for_gradle(names: list[str]) -> list[str]:
    """An init script, since no flag excludes a test. A project may have no test left."""
    patterns = (each for name in _without_parents(names, "#") for each in _gradle_names(name))
    excluded = (f"excludeTestsMatching('{pattern}')" for pattern in dict.fromkeys(patterns))
    filters = [f"        filter.{each}" for each in (*excluded, "failOnNoMatchingTests = false")] if names else []
    return ["allprojects {", "    tasks.withType(Test).configureEach {", *filters, "    }", "}"]


def _gradle_names(name: str) -> list[str]:
    """Gradle runs a nested class's method unless it is also excluded under each class around it."""
    place, _, method = name.partition("#")
    return [f"{each}.{method}" for each in accumulate(place.split("$"), "{}${}".format)] if method else [place]


def _without_parents(names: list[str], joint: str) -> list[str]:
    """A test fails when its subtest does, as a class does with its method. Then only the part is skipped."""
    return [name for name in names if not any(other.startswith(name + joint) for other in names)]


def _for_go(names: list[str]) -> list[str]:
    """One pattern for -skip."""
    leaves = _without_parents(names, "/")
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
