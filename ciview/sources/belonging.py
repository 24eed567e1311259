"""What a file belongs to, as the user says it: by field, by manifest, or by a pattern for its path."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath

from ciview.errors import FormatError, UsageError
from ciview.formats.tables import cells, containers
from ciview.records import ORIGIN_FIELDS, Origin
from ciview.sources.files import File
from ciview.times import parse_time

FIELDS = tuple(name for name in ORIGIN_FIELDS if name not in ("job_attempt", "twin"))

_TOKEN = re.compile(r"\{([^{}]*)\}|\*\*/|\*\*|\*|.", re.S)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}
_PACKED = re.compile(r"\.(?:zip|tar|tgz|tar\.\w+)(?=/)")


def origin_from(fields: Mapping[str, object]) -> Origin:
    """Fields given as text or as their own types. Blank ones are unknown."""
    known: dict[str, object] = {}
    for name, value in fields.items():
        if name not in FIELDS:
            raise ValueError(f"there is no field {name}; the fields are {', '.join(FIELDS)}")
        if value is None or not (text := str(value).strip()):
            continue
        try:
            known[name] = {"time": parse_time, "pr": cells.parse_count, "run_attempt": cells.parse_count}.get(
                name, str
            )(text)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    return Origin(**known)  # type: ignore[arg-type]


@dataclass(frozen=True)
class PathPattern:
    """`{field}` and `*` stay within one path segment; `**` spans any number."""

    regex: re.Pattern[str]

    @classmethod
    def parse(cls, pattern: str) -> PathPattern:
        parts, seen = [], set()
        for token in _TOKEN.finditer(pattern.replace("\\", "/").removeprefix("./")):
            name = token[1]
            if name is None:
                parts.append(_WILDCARDS.get(token[0]) or re.escape(token[0]))
            elif name not in FIELDS:
                raise UsageError(f"the pattern names {{{name}}}; the fields are {', '.join(FIELDS)}")
            else:
                digits = name in ("pr", "run_attempt")
                parts.append(f"(?P={name})" if name in seen else f"(?P<{name}>{'[0-9]+' if digits else '[^/]+?'})")
                seen.add(name)
        return cls(re.compile("".join(parts), re.S))

    def origin(self, file: File) -> Origin | None:
        """What the file's path says, or None when it does not fit."""
        for path in _spellings(file):
            if found := self.regex.fullmatch(path):
                try:
                    return origin_from(found.groupdict())
                except ValueError as error:
                    raise FormatError(f"in its path, {error}") from None
        return None


def _spellings(file: File) -> list[str]:
    """Its path inside what is loaded, then other paths that a user may take for it."""
    typed = PurePath(file.name).parts
    packed = [file.inside[: found.end()] for found in _PACKED.finditer(file.inside)]
    named = ["/".join(typed[start:]) for start in reversed(range(len(typed)))] if file.named else []
    return [file.inside, *named, *packed, _PACKED.sub("", file.inside), f"{file.inside}.gz"]


@dataclass(frozen=True)
class Manifest:
    """A table that gives the fields of files and folders. A file's own row wins over its folder's."""

    rows: dict[PurePosixPath, Origin]

    @classmethod
    def read(cls, path: Path) -> Manifest:
        rows: dict[PurePosixPath, Origin] = {}
        try:
            for chunk in containers.read(path, _has_path, "a manifest needs a path column and one more"):
                frame, _ = cells.typed(chunk, cells.standard_names(chunk.frame.columns), ("path", *FIELDS))
                if "path" not in frame.columns or frame["path"].has_nulls():
                    raise FormatError("every row needs a path")
                for row in frame.drop("extra", strict=False).iter_rows(named=True):
                    place = PurePosixPath(row.pop("path").replace("\\", "/").removesuffix(".gz"))
                    if rows.setdefault(place, Origin(**row)) != Origin(**row):
                        raise FormatError(f"two rows say different things of {place}")
        except (FormatError, OSError) as error:
            raise FormatError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
        return cls(rows)

    def origin(self, file: File) -> Origin | None:
        for spelling in (file.inside, PurePath(file.name).as_posix(), Path(file.name).absolute().as_posix()):
            path = PurePosixPath(spelling.removesuffix(".gz"))
            if found := [self.rows[place] for place in (path, *path.parents) if place in self.rows]:
                origin = Origin()
                for row in found:
                    origin = origin.over(row)
                return origin
        return None


def _has_path(headers: Collection[str]) -> bool:
    return "path" in cells.standard_names(headers).values()
