"""A finding in words, kept apart from its values so that each medium can escape and stress them in its own way."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from ciview.text.figures import number, short_commit
from ciview.text.plain import plain


class Name(str):
    """Text from CI or from the team: a name, a commit or a message."""


class Sentence:
    """The values fill the `{}` of the words. A value may be a sentence itself."""

    def __init__(self, words: str = "", /, *values: object, tone: str | None = None) -> None:
        self.words, self.values, self.tone = words, values, tone

    def __bool__(self) -> bool:
        return bool(self.words)

    def __str__(self) -> str:
        return self.render(str, str, str)

    def __repr__(self) -> str:
        return f"Sentence({str(self)!r})"

    def render(self, words: Callable[[str], str], figure: Callable[[str], str], name: Callable[[str], str]) -> str:
        """Each function writes that kind of part for the medium."""

        def filled(value: object) -> str:
            if isinstance(value, Sentence):
                return value.render(words, figure, name)
            return (name if isinstance(value, Name) else figure)(_written(value))

        return words(self.words).format(*map(filled, self.values))


def _written(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value.day} {value:%b %Y}"
    return number(value) if isinstance(value, int | float) else plain(short_commit(str(value)))


def given(words: str, /, *values: object) -> Sentence:
    """The sentence if it has all its values, and otherwise an empty one."""
    return Sentence(words, *values) if all(values) else Sentence()


def joined(parts: Iterable[object], separator: str = " ") -> Sentence:
    """Those that are not empty, one after another."""
    kept = [part for part in parts if part]
    return Sentence(separator.join(["{}"] * len(kept)), *kept)


def listed(parts: Sequence[object], most: int | None = None) -> Sentence:
    """Such as "a, b and c", or "a, b and 3 more"."""
    kept = [part for part in parts if part]
    if most and len(kept) > most + 1:
        kept[most:] = [Sentence(f"{len(kept) - most:,} more")]
    return joined([joined(kept[:-1], ", "), *kept[-1:]], " and ")
