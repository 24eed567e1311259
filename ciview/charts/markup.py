"""Names, groups and sentences as markup. Whatever comes from CI is escaped."""

from __future__ import annotations

import re
from collections.abc import Iterable

from markupsafe import Markup, escape

from ciview.charts.output import context, medium
from ciview.text.figures import short_commit
from ciview.text.markdown import WEB_ADDRESS
from ciview.text.plain import plain, shorten
from ciview.text.sentences import More, Name, Sentence

_MOST_MEMBERS = 1000
_MAYBE_COMMIT = re.compile(r"\b\w[\w.+-]{5,}\w")


def web_address(url: str | None) -> str | None:
    return url if url and WEB_ADDRESS.match(url) else None


def web_link(text: str, url: str) -> Markup:
    return Markup('<a href="{}" target="_blank" rel="noreferrer">{}</a>').format(url, text)


def page_link(text: str, address: str | None) -> Markup:
    """JupyterLab would take an `href` for a file's, so there a script follows the link."""
    if not address:
        return escape(text)
    opening = '<a href="{}">' if medium() == "site" else '<a data-page="{}" role="link" tabindex="0">'
    return Markup(opening + "{}</a>").format(address, text)


def breakable(text: str) -> Markup:
    """A long name wraps where its parts end."""
    return Markup("<wbr>").join(re.split(r"(?<=[./:_])(?=[^\W\d])", text) if len(text) > 32 else [text])


def named(name: str, column: str = "", most: int = 200) -> Markup:
    return page_link(shorten(plain(short_commit(name)), most), context.directory.address(name, column))


def with_commits_linked(words: str) -> Markup:
    def link(found: re.Match[str]) -> str:
        return page_link(found[0], context.directory.address(found[0], "commit"))

    return Markup(_MAYBE_COMMIT.sub(link, str(escape(words))))


def group(words: str, members: Iterable[str], column: str = "") -> Markup:
    """Words such as "and 63 more", which list those on a click."""
    members = list(members)
    items = [named(member, column) for member in members[:_MOST_MEMBERS]]
    if len(members) > _MOST_MEMBERS:
        items.append(Markup(f"These are the first {_MOST_MEMBERS:,} of {len(members):,}."))
    toggle = Markup('<a class="cv-group" role="button" tabindex="0" aria-expanded="false">{}</a>').format(words)
    listing = Markup().join(map(Markup("<span>{}</span>").format, items))
    return toggle + Markup('<span class="cv-members" hidden>{}</span>').format(listing)


def marked_up(sentence: Sentence) -> Markup:
    def name(name: Name) -> str:
        return page_link(Markup("<code>{}</code>").format(name), context.directory.address(name.whole))

    def more(rest: More) -> str:
        return group(str(rest), (getattr(each, "whole", str(each)) for each in rest.members))

    return Markup(sentence.render(escape, Markup("<b>{}</b>").format, name, more))
