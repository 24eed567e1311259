import json

import pytest

from ciview.records import Origin
from ciview.sources.ci_job import current_job


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ("CI=true", Origin()),
        (
            "GITHUB_RUN_ID=7 GITHUB_RUN_ATTEMPT=2 GITHUB_SHA=abc GITHUB_REF=refs/heads/fix/12 GITHUB_JOB=unit",
            Origin(run="7", run_attempt=2, commit="abc", branch="fix/12", job="unit"),
        ),
        ("GITHUB_RUN_ID=7 GITHUB_EVENT_NAME=workflow_dispatch", Origin(run="7", event="manual")),
        (
            "BUILDKITE_BUILD_NUMBER=7 BUILDKITE_PIPELINE_SLUG=ci BUILDKITE_COMMIT=HEAD BUILDKITE_PULL_REQUEST=false",
            Origin(run="ci/7", workflow="ci"),
        ),
        (
            "CI_PIPELINE_ID=7 CI_COMMIT_SHA=merged CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=abc CI_MERGE_REQUEST_IID=3",
            Origin(run="7", commit="abc", pr=3),
        ),
        ("CIRCLE_SHA1=abc CIRCLE_WORKFLOW_ID=w CIRCLE_PULL_REQUEST=o/r/pull/3", Origin(run="w", commit="abc", pr=3)),
        ("JENKINS_URL=x JOB_NAME=shop BUILD_NUMBER=7 GIT_BRANCH=origin/main", Origin(run="shop/7", branch="main")),
    ],
)
def test_each_services_variables(variables, expected):
    assert current_job(dict(pair.split("=") for pair in variables.split())) == expected


def test_a_forks_pull_request_is_its_head_commit_and_not_trunk(tmp_path):
    head = {"sha": "head", "label": "ada:main", "repo": {"full_name": "ada/shop"}}
    base = {"sha": "base", "repo": {"full_name": "acme/shop"}}
    (tmp_path / "event").write_text(json.dumps({"pull_request": {"number": 3, "head": head, "base": base}}))
    variables = {"GITHUB_RUN_ID": "7", "GITHUB_SHA": "merge", "GITHUB_HEAD_REF": "main"}
    found = current_job(variables | {"GITHUB_EVENT_PATH": str(tmp_path / "event")})
    assert found == Origin(run="7", commit="head", base="base", branch="ada:main", pr=3)
