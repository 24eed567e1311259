"""Some runners open a failure's message with the test's title or a bare verdict. The reason is what follows."""

from __future__ import annotations

import re

_VERDICT = re.compile(r"(?:the )?(?:test(?: case)? )?(?:fail|failed|failure)[.:!]?", re.I)
_PLACE = re.compile(r"\S+[:(]\d+\)?:?|unknown file")  # GoogleTest's first line.
_STAGE = re.compile(r"(?:(?:Parent suite s|S)etup|(?:Parent suite t|T)eardown) failed:|Several failures occurred:")
_CLASS = re.compile(r"[\w.$\\]+(?:Error|Exception|Failure): ")
_POSITION = re.compile(r"(?::\d+){1,2}\b")
_DATA_SET = re.compile(r"(?<=\w)(?: with data set |[#@]).*")  # PHPUnit adds the values, which its names lack.
_WORD = re.compile(r"[^\W_]+")
_TITLE = re.compile(r"::| [>›] ")
_FRAME = re.compile(r"\s*at \S")
_OPENING_LINES = 6


def reason(message: str | None, test: str) -> str | None:
    """The message without such an opening, unless it says nothing else."""
    if not message or "\n" not in message:
        return message
    kind = found[0] if (found := _CLASS.match(message)) else ""
    lines = message.removeprefix(kind).split("\n", _OPENING_LINES)
    places, start = [], 0  # These say where it failed, so they only move to the end.
    for number, line in enumerate(map(str.strip, lines[:-1])):
        if _PLACE.fullmatch(line):
            places.append(line)
        elif _STAGE.fullmatch(line):
            places.append(line.removesuffix(":"))
            start = number + 1
        elif line and (_VERDICT.fullmatch(line) or _is_title(line, test)):
            start = number + 1
        elif line:
            break
    rest = "\n".join(lines[start:]).strip()
    if not start or not rest or _FRAME.match(rest):
        return message
    return "\n".join([kind + rest, *(place for place in places if place not in rest)])


def _is_title(line: str, test: str) -> bool:
    """Whether the line has the test's own title, and no word that its whole name lacks."""
    if len(line) > 2_000:
        return False
    if "::" in line:
        line, test = _DATA_SET.sub("", line), _DATA_SET.sub("", test)
    words, title = _WORD.findall(_POSITION.sub("", line)), _WORD.findall(_TITLE.split(test)[-1])
    return bool(title) and words[-len(title) :] == title and set(words) <= set(_WORD.findall(test))
