"""The dump of all a JVM's threads that a time-out puts in its message."""

from __future__ import annotations

import re
from collections.abc import Sequence

LEFT_OUT = "[a dump of all threads]"

_THREAD = re.compile(r'\s*+"[^\n]{0,300}?" ++(?:#\d|daemon |prio=|Id=|tid=|os_prio=|RUNNABLE|(?:TIMED_)?WAITING)')
_FRAME = re.compile(r"(\s++)at \S")
_STATE = re.compile(r"\s*+(?:java\.lang\.Thread\.State: |- |\.\.\.$|Locked |Number of locked )")
_BOTTOM = re.compile(r"java\.lang\.Thread\.run\(|ForkJoinWorkerThread\.run\(|\.main\(")


def without_threads(lines: Sequence[str]) -> list[str]:
    """What is left is the exception's own stack, which follows the dump. The other threads stand anywhere by chance."""
    left: list[str] = []
    dumped, inside, margin = False, False, None
    for line in lines:
        if '"' in line and _THREAD.match(line):
            left += [] if dumped else [LEFT_OUT]
            dumped, inside, margin = True, True, None
            continue
        if inside and (frame := _FRAME.match(line)) and margin in (None, frame[1]):
            # A log has lost the blank line that ends a thread, so its last frame or a new margin must do.
            inside, margin = not _BOTTOM.search(line), frame[1]
        elif not (inside and _STATE.match(line)):
            inside = False
            left.append(line)
    return left
