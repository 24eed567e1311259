"""A table's headers, as people write them: our name for each, and what kind of table they make."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection
from functools import partial
from typing import Literal

from ciview.errors import FormatError
from ciview.formats.numbers import SECONDS_IN

Kind = Literal["results", "jobs", "measurements"]

_SYNONYMS = {
    "test": "test_name testname testcase test_case test_case_name test_id nodeid node_id",
    "status": "outcome result conclusion test_status test_result state",
    "message": "error error_message failure_message failure",
    "time": "timestamp time_utc timestamp_utc started_at measured_at start_time datetime date_time date created_at",
    "commit": "sha commit_sha commit_id commit_hash head_sha git_sha git_commit revision",
    "branch": "head_branch branch_name git_branch",
    "run": "run_id build_id build_number run_number build",
    "job": "job_name",
    "workflow": "workflow_name",
    "runner": "runner_name",
    "pr": "pr_number pull_request",
    "benchmark": "benchmark_name bench metric",
    "unit": "units",
    "path": "file filename file_name file_path folder",
}
_VALUE_SYNONYMS = ("measurement", "score", "result", "median", "mean")
_DURATION = re.compile(r"(?:duration|elapsed|(?:elapsed|execution|run)_?time)(?:_(?:in_)?(\w+))?|time_(\w+)|(seconds)")

_COMMIT_SYNONYMS = {
    "commit": f"{_SYNONYMS['commit']} hash",
    "parent": "parents parent_sha parent_shas parent_commit parent_hash parent_id parent_ids",
    "time": f"committed_at committed_date commit_time commit_date committer_date {_SYNONYMS['time']} author_date",
    "subject": "title commit_message message",
    "author": "author_name",
    "path": "paths file files filename file_name file_path changed_file changed_files",
    "branch": _SYNONYMS["branch"],
    "url": "html_url web_url",
}
COMMIT_COLUMNS = tuple(_COMMIT_SYNONYMS)
ONLY_OF_COMMITS = frozenset({"parent", "subject", "author"})  # A manifest may have any of the others.
_NEVER_OF_COMMITS = frozenset({"test", "benchmark", "value", "status", "run", "job", "config", "workflow", "suite"})


class UnrelatedTableError(FormatError):
    """A table of something else, which its first bytes did not show."""


def _snake_case(text: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", unicodedata.normalize("NFKC", text))
    return re.sub(r"\W+", "_", words.lower()).strip("_")


def _own_names(headers: Collection[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for header in dict.fromkeys(headers):
        name = _snake_case(header) or "column"
        while name in names.values():
            name += f"_{len(names) + 1}"
        names[header] = name
    return names


def _adopt(names: dict[str, str], name: str, synonyms: Collection[str]) -> None:
    """A synonym counts only where the name itself is absent."""
    found = [header for synonym in synonyms for header in names if names[header] == synonym]
    if found and name not in names.values():
        names[found[0]] = name


def standard_names(headers: Collection[str], *, manifest: bool = False) -> dict[str, str]:
    """Our name for each header."""
    names = _own_names(headers)
    adopt = partial(_adopt, names)
    if not {"benchmark", "benchmark_name"}.isdisjoint(names.values()):
        adopt("value", _VALUE_SYNONYMS)
    for name, synonyms in _SYNONYMS.items():
        if name != "path" or manifest:
            adopt(name, synonyms.split())
    adopt("duration_s", [names[header] for header in headers if duration_unit(header)])
    # A bare `name` is too common a header to count without these beside it.
    present = set(names.values())
    if present >= {"value", "unit"} and "status" not in present:
        adopt("benchmark", ["name"])
    elif "status" in present and not present.isdisjoint(("job", "classname", "class_name")):
        adopt("test", ["name"])
    return names


def commit_names(headers: Collection[str]) -> dict[str, str] | None:
    """Our name for each header, if they are those of a table of commits."""
    names = _own_names(headers)
    for name, synonyms in _COMMIT_SYNONYMS.items():
        _adopt(names, name, synonyms.split())
    present = set(names.values())
    if "commit" not in present or not _NEVER_OF_COMMITS.isdisjoint(standard_names(headers).values()):
        return None
    # A commit with a time and other columns may be anything that was measured.
    only_ours = present <= {*COMMIT_COLUMNS} and bool(present & {"time", "path"})
    return names if only_ours or present & ONLY_OF_COMMITS else None


def duration_unit(header: str) -> str | None:
    """The unit that a header of durations names, `?` if it names none, and None for any other header."""
    found = _DURATION.fullmatch(_snake_case(header))
    unit = found and (found[1] or found[2] or found[3] or "?")
    return unit if unit == "?" or unit in SECONDS_IN else None


def kind_of(names: Collection[str]) -> Kind | None:
    if "benchmark" in names and "value" in names:
        return "measurements"
    if "status" in names and "test" in names:
        return "results"
    return "jobs" if "status" in names and any(name in names for name in ("job", "run", "commit")) else None
