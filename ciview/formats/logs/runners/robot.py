"""Robot Framework's console output."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from ciview.formats.logs.cleaning import GAP
from ciview.formats.logs.runners.reading import MESSAGE_LINES, Reader, failed, passed
from ciview.records import Result

_VERDICTS = ("| PASS |", "| FAIL |", "| SKIP |")
_VERDICT_WIDTH = len(" | PASS |")
_TOTALS = re.compile(r"\d++ (?:critical )?(?:test|task)s?(?: total)?, \d++ passed")


def _robot(lines: Sequence[str]) -> Iterator[Result]:
    """Rules as wide as the console part the suites' titles, the cases and the suites' totals."""
    widths = Counter(len(line) for line in lines if line.endswith(_VERDICTS) and len(line) > 40)
    width = max(widths, key=widths.__getitem__, default=78)
    rules = ("=" * width, "-" * width)
    suite = ""
    cases: list[Result] = []
    for is_rule, group in groupby(lines, rules.__contains__):
        block = [] if is_rule else [line for line in group if line != GAP]
        at = next((i for i, line in enumerate(block) if line.endswith(_VERDICTS)), None)
        if at is None:
            suite = _name(block[0]) if len(block) == 1 else suite
            continue
        message = block[at + 1 : at + MESSAGE_LINES]
        if any(map(_TOTALS.match, block[at + 1 :])):
            if any("uite teardown failed" in line for line in message):  # It fails cases that were shown as passed.
                cases = [case if case.status == "failed" else failed(case.test, message[:-1]) for case in cases]
            yield from cases
            cases = []
        elif suite and not block[at].endswith("| SKIP |"):
            # What a case prints comes between its name and its verdict.
            title = block[at] if len(block[at]) == width else block[0]
            test = f"{suite}::{_name(title[: width - _VERDICT_WIDTH])}"
            cases.append(failed(test, message) if block[at].endswith("| FAIL |") else passed(test))
    yield from cases


def _name(title: str) -> str:
    """Its documentation follows, as far as there is room."""
    return re.sub(r" :{1,2}\.\.\.$", "", title.partition(" :: ")[0].strip())


READERS = (Reader(_robot, _VERDICTS[:2], r"\| (?:PASS|FAIL|SKIP) \|$|={60}$|-{60}$|[0-9] passed, [0-9]+ failed"),)
