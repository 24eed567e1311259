"""A table's headers, as people write them: our name for each, and what kind of table they make."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection
from typing import Literal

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


def _snake_case(text: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", unicodedata.normalize("NFKC", text))
    return re.sub(r"\W+", "_", words.lower()).strip("_")


def standard_names(headers: Collection[str], *, manifest: bool = False) -> dict[str, str]:
    """Our name for each header. A synonym counts only where the name itself is absent."""
    names: dict[str, str] = {}
    for header in dict.fromkeys(headers):
        name = _snake_case(header) or "column"
        while name in names.values():
            name += f"_{len(names) + 1}"
        names[header] = name

    def adopt(name: str, synonyms: Collection[str]) -> None:
        found = [header for synonym in synonyms for header in headers if names[header] == synonym]
        if found and name not in names.values():
            names[found[0]] = name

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
