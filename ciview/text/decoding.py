"""Bytes to text."""

from __future__ import annotations

import codecs
from pathlib import Path

_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(head: bytes) -> str:
    """The encoding of a file that begins with these bytes."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if len(head) >= 4 and (head[1] == head[3] == 0) != (head[0] == head[2] == 0):
        return "utf-16-le" if head[0] else "utf-16-be"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        # Stray bytes in UTF-8 text do not make the rest of it Windows-1252.
        return "cp1252" if head.decode(errors="ignore").isascii() else "utf-8"
    return "utf-8"


def file_encoding(path: Path) -> str:
    """The encoding of a file, which may be plain ASCII for a long way before the first byte that tells."""
    with path.open("rb") as file:
        block = file.read(2**20)
        if b"\0" in block[:4]:
            return encoding_of(block)
        while block and block.isascii():
            block = file.read(2**20)
        encoding = encoding_of(block + file.read(3))
        return encoding if file.tell() <= 2**20 + 3 or encoding == "cp1252" else "utf-8"


def decode(data: bytes) -> str:
    return data.decode(encoding_of(data), errors="replace")
