"""Text from CI, made safe for Markdown: it holds no markup, makes no link and mentions nobody."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Sequence
from urllib.parse import quote

from ciview.text.plain import plain, shorten
from ciview.text.sentences import Sentence

WEB_ADDRESS = re.compile(r"https?://", re.IGNORECASE)

_WIDTH = 300
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$!]")
_MENTION = re.compile(r"(?<=[@#])(?=\w)|(?<=\bGH-)(?=\d)", re.IGNORECASE)
_ADDRESS = re.compile(r"(?<=:)(?=//)|(?<=www)(?=\.)", re.IGNORECASE)
_PLAIN_NAME = re.compile(r"[\w .:/\[\]()=,+'\"…-]+")


def markdown_text(text: str | None) -> str:
    """The text on one line."""
    return _ADDRESS.sub("\u200b", without_mentions(_MARKUP.sub(r"\\\g<0>", " ".join(plain(text or "").split()))))


def without_mentions(text: str) -> str:
    """An invisible space breaks each mention of a person or an issue."""
    return _MENTION.sub("\u200b", text)


def markdown_name(text: str | None) -> str:
    """A name or a message: as code if it is plain enough, so that it can be copied, and otherwise in italics."""
    line = shorten(plain(text or ""), _WIDTH)
    return f"`{line}`" if _PLAIN_NAME.fullmatch(line) else line and f"*{markdown_text(line)}*"


def markdown_sentence(sentence: Sentence) -> str:
    return sentence.render(str, lambda figure: f"**{markdown_text(figure)}**", markdown_name)


def markdown_link(label: str, url: str | None) -> str:
    """The label, which is Markdown already, as a link if the address is a web page's."""
    if not url or len(url) > 2 * _WIDTH or not WEB_ADDRESS.match(url):
        return label
    return f"[{label}]({quote(url, safe=':/?#=&%+,;')})"


def markdown_table(
    header: Sequence[str], rows: Sequence[Iterable[str]], most: int | None = None, right: Container[str] = ()
) -> str:
    """The first rows, and a count of the rest. Cells are Markdown already; `right` names the columns so aligned."""
    shown, rule = rows[:most], ["--:" if name in right else "---" for name in header]
    table = "\n".join(f"| {' | '.join(row)} |" for row in (map(markdown_text, header), rule, *shown))
    return f"{table}\n\nAnd {len(rows) - len(shown):,} more." if len(rows) > len(shown) else table
