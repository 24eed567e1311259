"""ciview.toml. The dataclasses below are its grammar; data/ciview.example.toml shows every key."""

from __future__ import annotations

import difflib
import re
import tomllib
import types
import unicodedata
from dataclasses import MISSING, dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from ciview.disk.paths import SETTINGS_FILE
from ciview.errors import UsageError
from ciview.text.decoding import decode

Rules = Literal["verdicts", "ray", "ray-release"]

_Shape = TypeVar("_Shape")


@dataclass(frozen=True)
class Source:
    """What `ciview pull` fetches. The filters are lists of globs; an empty one admits everything."""

    source: str
    api_url: str | None = None
    since: str | None = None
    branches: tuple[str, ...] = ()
    workflows: tuple[str, ...] = ()
    artifacts: tuple[str, ...] = ()
    max_artifact_mb: float = 50
    passing_logs: bool = False


@dataclass(frozen=True)
class JobRule:
    """Overrides what is derived from the names of the jobs that `match` finds. Texts may cite its groups."""

    match: re.Pattern[str]
    config: str | None = None
    test: str | None = None
    gating: bool | None = None


@dataclass(frozen=True)
class ClusterRule:
    """What the user knows of the clusters with these `ids`, or whose root cause `match` finds. A name merges them."""

    ids: tuple[str, ...] = ()
    match: re.Pattern[str] | None = None
    name: str | None = None
    cause: Literal["infrastructure", "breakage", "flake", "change"] | None = None
    ticket: str | None = None


@dataclass(frozen=True)
class Policy:
    """The rules of the test policy, the tests that it treats apart, and the constants of Ray's state machines."""

    rules: Rules = "verdicts"
    unstable: tuple[str, ...] = ()  # Tests, jobs and configs whose failures block nothing.
    jailed: tuple[str, ...] = ()  # Tests that go to jail when they are flaky or broken.
    window: int = 30
    release_window: int = 10
    flaky_percent: float = 7
    failures_to_flaky: int = 3
    failures_to_jail: int = 3
    passes_to_recover: int = 10

    def __post_init__(self) -> None:
        for key, value in vars(self).items():
            if isinstance(value, int | float) and not value > 0:
                raise UsageError(f"policy.{key} must be more than 0, not {value}")


@dataclass(frozen=True)
class Settings:
    title: str | None = None
    simulated: bool = False
    trunk: str | None = None
    sources: tuple[Source, ...] = ()
    jobs: tuple[JobRule, ...] = ()
    clusters: tuple[ClusterRule, ...] = ()
    infrastructure: tuple[re.Pattern[str], ...] = ()
    log_rules: tuple[re.Pattern[str], ...] = ()
    codeowners: str | None = None
    owners: dict[str, str] = field(default_factory=dict)
    prices: dict[str, float] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)
    policy: Policy = Policy()
    path: Path | None = field(default=None, metadata={"in_file": False})


def settings_for(database: Path, named: Path | None = None) -> Settings:
    """The named settings, else the nearest ciview.toml above the database, else the defaults."""
    nearby = (folder / SETTINGS_FILE for folder in database.absolute().parents)
    path = named or next((path for path in nearby if path.is_file()), None)
    if path is None:
        return Settings()
    return replace(read_toml(path, Settings), path=path.absolute())


def read_toml(path: Path, shape: type[_Shape]) -> _Shape:
    """A TOML file as a dataclass. A mistake is reported with its key."""
    try:
        return shape(**_arguments(shape, tomllib.loads(_as_typed(decode(path.read_bytes()))), ""))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, UsageError) as error:
        raise UsageError(f"{path}: {error}") from None


def _as_typed(text: str) -> str:
    """Undo what editors and web pages do to text unseen."""
    return unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", text).replace("\u00a0", " "))


def _arguments(shape: type, table: dict[str, Any], prefix: str) -> dict[str, Any]:
    keys = {f.name: f for f in fields(shape) if f.metadata.get("in_file", True)}
    for key in table.keys() - keys.keys():
        near = difflib.get_close_matches(key, keys, 1)
        hint = f"did you mean {near[0]}?" if near else f"the keys are {', '.join(keys)}"
        raise UsageError(f"unknown key {prefix}{key}; {hint}")
    for key, declared in keys.items():
        if key not in table and declared.default is MISSING and declared.default_factory is MISSING:
            raise UsageError(f"{prefix}{key} is missing")
    hints = get_type_hints(shape)
    return {key: _convert(hints[key], value, prefix + key) for key, value in table.items()}


def _convert(hint: Any, value: Any, key: str) -> Any:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (types.UnionType, Union):
        return _convert(parts[0], value, key)
    if kind is Literal:
        if value in parts:
            return value
        raise UsageError(f"{key} must be one of {', '.join(parts)}, not {value!r}")
    if kind is tuple:
        items = value if isinstance(value, list) else [value]
        return tuple(_convert(parts[0], item, f"{key}[{n}]") for n, item in enumerate(items, 1))
    if kind is dict and isinstance(value, dict):
        return {name: _convert(parts[1], item, f"{key}.{name}") for name, item in value.items()}
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        return kind(**_arguments(kind, value, f"{key}."))
    if kind is re.Pattern and isinstance(value, str):
        try:
            return re.compile(value)
        except re.error as error:
            raise UsageError(f"{key} is not a regular expression: {error}") from None
    if type(value) is kind or (kind is float and type(value) is int):
        return value
    if kind is str and hasattr(value, "isoformat"):
        return value.isoformat()
    wanted = {str: "text in quotes", re.Pattern: "text in quotes", bool: "true or false", float: "a number"}
    raise UsageError(f"{key} must be {wanted.get(kind, 'a whole number' if kind is int else 'a table')}, not {value!r}")
