"""XML as test runners really write it: mis-encoded, with raw terminal output in it, or cut short."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ciview.errors import FormatError
from ciview.text import decode, plain

_ROOT = re.compile(r"\s*(?:(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE(?:[^>\[]|\[.*?\])*+>)\s*)*+<(?:\w+:)?([\w.-]+)", re.S)
_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")
_CONTROL_REFERENCE = re.compile(r"&#(?:x0*([01]?[0-9a-f])|0*([12]?\d|3[01]));", re.I)
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)", re.S)
_NAMESPACE = re.compile(r"\{.*\}")


@dataclass(frozen=True)
class Tree:
    root: Element
    fault: str | None = None  # What a strict parser objected to.
    truncated: bool = False


def root_name(head: str) -> str | None:
    found = _ROOT.match(head)
    return found[1] if found else None


def parse(path: Path) -> Tree:
    data = path.read_bytes()
    if "<!ENTITY" in _prolog(data):
        raise FormatError("it declares XML entities, which no test report needs")
    try:
        tree = Tree(ElementTree.fromstring(data))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        tree = _recover(_DECLARATION.sub("", decode(data)), str(error))
    if tree.root.tag.startswith("{"):
        for element in tree.root.iter():
            element.tag = _NAMESPACE.sub("", element.tag)
    return tree


def _prolog(data: bytes) -> str:
    head = decode(data[:65_536])
    found = _ROOT.match(head)
    return head[: found.end()] if found else head


def _recover(text: str, fault: str) -> Tree:
    try:
        return Tree(ElementTree.fromstring(text))  # Only its encoding was misdeclared.
    except (ElementTree.ParseError, ValueError):
        pass
    from lxml import etree  # Seldom needed, and every worker process would pay for the import.

    text = plain(_CONTROL_REFERENCE.sub(_control_character, text))
    text = _BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", text)
    name = root_name(text)
    if name is None:
        raise FormatError(f"it is not XML ({fault})")
    parser = etree.XMLParser(
        recover=True, huge_tree=True, resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    # Some tools append one document to another, and a parser stops after the first.
    start = text.find(f"<{name}")
    wrapper = etree.fromstring(f"<{name}>{text[max(start, 0) :]}</{name}>".encode(), parser)
    if wrapper is None or not len(wrapper):
        raise FormatError(f"its XML is beyond repair ({fault})")
    root = wrapper[0] if len(wrapper) == 1 else wrapper
    return Tree(root, fault, truncated=f"</{name}>" not in text[-4096:])


def _control_character(reference: re.Match[str]) -> str:
    character = chr(int(reference[1], 16) if reference[1] else int(reference[2]))
    return reference[0] if character in "\t\n\r" else character
