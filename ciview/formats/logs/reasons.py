"""From a line that only names what failed, to the line that says why."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, takewhile
from typing import NamedTuple

from ciview.formats.logs.prefixes import without_prefixes
from ciview.formats.logs.rules import NOISE, TELLING_RANK, Rule
from ciview.formats.logs.runners import failed_tests

_TESTS_TRIED = 30
_BELOW, _ABOVE = 8, 3
_THROWN_RANK = 65
_COMPLAINT_RANK = 30
_WORD = re.compile(r"(?<![\w.])[^\W\d]{2}[\w.]*+")
_COMPARISON = re.compile(r"(?i)\b(?:expect(?:ed|ing)?|assert\w*|want(?:ed)?|got|actual|reason)\b")
# Where it failed, the source that did, or a heading.
_PRELUDE = re.compile(
    r"\S+:\d++(?:: Failure|:)?$|Failure/Error: |thread .* panicked at .*:$|Error Trace:|[\w.:$]+:$"
    r"|(?i:(?:\w++ ){0,2}(?:setup|teardown) failed|several failures occurred):$"
)
_REPORT = re.compile(r"\S+\.\w++:\d++: (?!in )")
_CHATTER = re.compile(r".{0,50}\b(?:TRACE|DEBUG|INFO)\b")  # What the code under test logged.


class Reason(NamedTuple):
    line: int
    test: str = ""  # Whose reason it is: a test's name, or the words of a title.


def reason_for(lines: Sequence[str], matched: Sequence[Rule | None], title: int) -> Reason:
    """The title's own line, if the log gives no reason."""
    bare = [line.strip() for line in without_prefixes(lines)]
    reasons = _from_runners(lines, bare, matched, title)
    if nearest := min(reasons, key=lambda reason: abs(reason.line - title), default=None):
        return nearest
    beside = _beside(bare, matched, title)
    return Reason(beside, " ".join(_WORD.findall(bare[title])) if beside != title else "")


def _from_runners(
    lines: Sequence[str], bare: Sequence[str], matched: Sequence[Rule | None], title: int
) -> Iterator[Reason]:
    places = defaultdict(list)
    for index, line in enumerate(bare):
        places[line].append(index)
    last_attempts = {result.test: result for result in failed_tests("\n".join(lines))}
    lasting = [result for result in last_attempts.values() if result.status == "failed" and result.message]
    for result in lasting[:_TESTS_TRIED]:
        said = (places.get(line.strip()) for line in str(result.message).split("\n"))
        message = [min(found, key=lambda index: abs(index - title)) for found in said if found]
        message = [index for index in message if _can_explain(bare[index], matched[index])]
        thrown = (index for index in message if _rank(matched[index]) >= _THROWN_RANK)
        complaints = (index for index in message[:_BELOW] if _complains(bare[index], matched[index]))
        # Go's t.Log and t.Error print alike, and a test tends to end with its complaint. So does pytest's report.
        reports = (index for index in reversed(message) if _REPORT.match(bare[index]))
        if (best := next(chain(thrown, complaints, reports, message), None)) is not None:
            yield Reason(best, result.test)


def _beside(bare: Sequence[str], matched: Sequence[Rule | None], title: int) -> int:
    """Most tools give the reason below the title, and some just above it."""

    def belongs(index: int) -> bool:
        rule = matched[index]
        return not (rule and rule.title) and not (rule is NOISE and re.match(r"\W*+(?:ok|PASS)\b|[✓✔√]", bare[index]))

    below, above = (
        [index for index in takewhile(belongs, side) if _can_explain(bare[index], matched[index])]
        for side in (range(title + 1, min(title + 1 + _BELOW, len(bare))), range(title - 1, -1, -1)[:_ABOVE])
    )
    if below and bare[title].endswith(":"):
        return below[0]
    return next((index for index in (*below, *above) if _complains(bare[index], matched[index])), title)


def _can_explain(line: str, rule: Rule | None) -> bool:
    if rule and (rule.rank <= TELLING_RANK or rule.title):
        return False
    return not _PRELUDE.match(line) and not _CHATTER.match(line)


def _complains(line: str, rule: Rule | None) -> bool:
    return _rank(rule) >= _COMPLAINT_RANK or _COMPARISON.search(line) is not None


def _rank(rule: Rule | None) -> int:
    return rule.rank if rule else 0
