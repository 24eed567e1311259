"""Adding a decision to ciview.toml."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from pathlib import Path

from ciview.disk.atomic import atomic_write
from ciview.errors import CiviewError, UsageError
from ciview.settings import Decision, settings_for
from ciview.text.decoding import encoding_of
from ciview.text.toml import toml_entry


def record(decision: Decision, path: Path) -> None:
    """Append it, in the file's own encoding and line ends. The file changes only if it reads back as meant."""
    target = path.resolve()
    try:
        exists = target.exists()
        if exists and not os.access(target, os.W_OK):  # Moving a file in would not ask.
            raise CiviewError(f"cannot write {path}: it is read-only")
        old = target.read_bytes() if exists else b""
        meant = (*(settings_for(target, target).decisions if exists else ()), decision)
        with atomic_write(target) as fresh:
            if not any(_reads_back(fresh, old, meant, only_ascii) for only_ascii in (False, True)):
                raise UsageError(
                    f"{path} would not load with this decision, and is unchanged; "
                    "its decisions must be [[decisions]] tables, and the new one valid Unicode"
                )
            if exists:
                shutil.copymode(target, fresh)
    except OSError as error:
        raise CiviewError(f"cannot write {path}: {error.strerror}") from None


def _reads_back(fresh: Path, old: bytes, meant: tuple[Decision, ...], only_ascii: bool) -> bool:
    encoding = encoding_of(old)
    with suppress(UnicodeError, UsageError):
        text = old.decode(encoding, "surrogateescape")
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        entry = gap + toml_entry("decisions", meant[-1].as_written, only_ascii=only_ascii)
        text += entry.replace("\n", "\r\n") if "\r\n" in text else entry
        fresh.write_bytes(text.encode(encoding, "surrogateescape"))
        return settings_for(fresh, fresh).decisions == meant
    return False
