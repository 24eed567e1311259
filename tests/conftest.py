import os

import pytest
from hypothesis import settings

from ciview.history import History

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

IN_CI = bool(os.environ.get("CI"))
_OF_A_CI_JOB = ("CI_", "CIRCLE", "CIVIEW_", "GITHUB_", "GITLAB_", "BUILDKITE", "JENKINS_", "RUNNER_")


@pytest.fixture(scope="session", autouse=True)
def outside_any_ci_job():
    """Otherwise `load` would take the job that runs the tests for the one that made their reports."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(_OF_A_CI_JOB)]:
            patch.delenv(name)
        yield


@pytest.fixture
def ci(tmp_path):
    """An empty history."""
    return History(tmp_path / "ci.duckdb")
