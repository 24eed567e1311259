"""What the variables of the CI job that we run in say about its reports."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ciview.formats.services.github import EVENTS
from ciview.records import Origin
from ciview.sources.origins import origin_from

_Fields = dict[str, object]


def current_job(variables: Mapping[str, str]) -> Origin:
    """Runs are named as `ciview pull` names them, so that the two meet."""
    for marker, fields in _SERVICES.items():
        if variables.get(marker):
            retries = _number(variables.get("BUILDKITE_RETRY_COUNT"))
            return replace(origin_from(fields(variables)), job_attempt=int(retries) + 1 if retries else None)
    return Origin()


def _number(text: str | None) -> str | None:
    found = re.search(r"(?:^|/)([1-9]\d*)(?:/merge|/head)?$", text or "")
    return found[1] if found else None


def _github(env: Mapping[str, str]) -> _Fields:
    ref, event = env.get("GITHUB_REF", ""), env.get("GITHUB_EVENT_NAME", "")
    pull = _github_pull_request(env.get("GITHUB_EVENT_PATH"))
    head, base = pull.get("head") or {}, pull.get("base") or {}
    forked = (head.get("repo") or {}).get("full_name") != (base.get("repo") or {}).get("full_name")
    branch = env.get("GITHUB_HEAD_REF") or env.get("GITHUB_REF_NAME") or ref.removeprefix("refs/heads/")
    return {
        "run": env.get("GITHUB_RUN_ID"),
        "run_attempt": env.get("GITHUB_RUN_ATTEMPT"),
        # For a pull request, GITHUB_SHA is a throwaway merge commit.
        "commit": head.get("sha") or env.get("GITHUB_SHA"),
        "base": base.get("sha"),
        "branch": (forked and head.get("label")) or branch,
        "pr": pull.get("number") or (_number(ref) if ref.startswith("refs/pull/") else None),
        "workflow": env.get("GITHUB_WORKFLOW"),
        "event": EVENTS.get(event, event),
        "job": env.get("GITHUB_JOB"),
        "runner": env.get("RUNNER_NAME"),
    }


def _github_pull_request(event_path: str | None) -> dict[str, Any]:
    try:
        return dict(json.loads(Path(event_path or "").read_bytes())["pull_request"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _buildkite(env: Mapping[str, str]) -> _Fields:
    return {
        "run": "/".join(filter(None, (env.get("BUILDKITE_PIPELINE_SLUG"), env.get("BUILDKITE_BUILD_NUMBER")))),
        "commit": None if env.get("BUILDKITE_COMMIT") == "HEAD" else env.get("BUILDKITE_COMMIT"),
        "branch": env.get("BUILDKITE_BRANCH"),
        "pr": _number(env.get("BUILDKITE_PULL_REQUEST")),
        "workflow": env.get("BUILDKITE_PIPELINE_SLUG"),
        "job": env.get("BUILDKITE_LABEL") or env.get("BUILDKITE_STEP_KEY"),
        "runner": env.get("BUILDKITE_AGENT_NAME"),
    }


def _gitlab(env: Mapping[str, str]) -> _Fields:
    return {
        "run": env.get("CI_PIPELINE_ID"),
        "commit": env.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or env.get("CI_COMMIT_SHA"),
        "base": env.get("CI_MERGE_REQUEST_DIFF_BASE_SHA"),
        "branch": env.get("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME") or env.get("CI_COMMIT_REF_NAME"),
        "pr": _number(env.get("CI_MERGE_REQUEST_IID")),
        "job": env.get("CI_JOB_NAME"),
        "runner": env.get("CI_RUNNER_DESCRIPTION"),
    }


def _circleci(env: Mapping[str, str]) -> _Fields:
    return {
        "run": env.get("CIRCLE_WORKFLOW_ID") or env.get("CIRCLE_BUILD_NUM"),
        "commit": env.get("CIRCLE_SHA1"),
        "branch": env.get("CIRCLE_BRANCH"),
        "pr": _number(env.get("CIRCLE_PR_NUMBER") or env.get("CIRCLE_PULL_REQUEST")),
        "job": env.get("CIRCLE_JOB"),
    }


def _jenkins(env: Mapping[str, str]) -> _Fields:
    branch = env.get("CHANGE_BRANCH") or env.get("BRANCH_NAME") or env.get("GIT_BRANCH", "").removeprefix("origin/")
    return {
        "run": "/".join(filter(None, (env.get("JOB_NAME"), env.get("BUILD_NUMBER")))),
        "commit": env.get("GIT_COMMIT"),
        "branch": branch,
        "pr": _number(env.get("CHANGE_ID")),
        "job": env.get("STAGE_NAME"),
        "runner": env.get("NODE_NAME"),
    }


_SERVICES = {
    "GITHUB_RUN_ID": _github,
    "BUILDKITE_BUILD_NUMBER": _buildkite,
    "CI_PIPELINE_ID": _gitlab,
    "CIRCLE_SHA1": _circleci,
    "JENKINS_URL": _jenkins,
}
