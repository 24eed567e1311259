import sys

import pytest

from ciview.errors import CiviewError, UsageError
from ciview.sources.services.address import parse_address, token_for


@pytest.fixture(autouse=True)
def bare_environment(monkeypatch, tmp_path):
    for name in ("GITHUB_API_URL", "CI_API_V4_URL", "GITHUB_TOKEN", "GH_TOKEN", "GITLAB_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.mark.parametrize(
    ("source", "api_url", "root"),
    [
        ("github:Harbour/Tides", None, "https://api.github.com/repos/harbour/tides"),
        ("https://github.com/harbour/tides/actions/runs/1", None, "https://api.github.com/repos/harbour/tides"),
        ("github:https://code.example/a/b.git", None, "https://code.example/api/v3/repos/a/b"),
        ("github:a/b", "https://code.example/api/v3/", "https://code.example/api/v3/repos/a/b"),
        ("https://buildkite.com/a/b/builds/7", None, "https://api.buildkite.com/v2/organizations/a/pipelines/b"),
        ("gitlab:a/b/c", None, "https://gitlab.com/api/v4/projects/a%2Fb%2Fc"),
        ("https://code.example/a/b/-/pipelines", None, "https://code.example/api/v4/projects/a%2Fb"),
        ("gitlab:a/b", "https://code.example", "https://code.example/api/v4/projects/a%2Fb"),
    ],
)
def test_sources(source, api_url, root):
    assert parse_address(source, api_url).root == root


def test_a_job_pulls_from_its_own_server(monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", "https://code.example/api/v3")
    assert parse_address("github:a/b").api_url == "https://code.example/api/v3"


@pytest.mark.parametrize(
    "source",
    ["a/b", "github:a", "github:a/b/c", "github:../b", "jenkins:a/b", "https://code.example/a/b", "https://[/a/b"],
)
def test_mistaken_sources(source):
    with pytest.raises(UsageError):
        parse_address(source)


def test_a_password_in_an_address_is_refused_and_not_repeated():
    with pytest.raises(UsageError, match="environment") as error:
        parse_address("github:a/b", "https://me:sesame@code.example")
    assert "sesame" not in str(error.value)


def test_tokens_come_from_the_environment(monkeypatch):
    with pytest.raises(CiviewError, match="set GITLAB_TOKEN to one with the scope read_api"):
        token_for(parse_address("gitlab:a/b"))
    monkeypatch.setenv("GITLAB_TOKEN", "abc\n")
    assert token_for(parse_address("gitlab:a/b")) == "abc"
    monkeypatch.setenv("GITLAB_TOKEN", "abc\ndef")
    with pytest.raises(CiviewError, match="copy it again"):
        token_for(parse_address("gitlab:a/b"))


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for gh is a shell script")
def test_gh_is_asked_for_the_token_of_the_apis_own_host(tmp_path):
    (tmp_path / "gh").write_text('#!/bin/sh\necho "for-$4"\n')
    (tmp_path / "gh").chmod(0o755)
    assert token_for(parse_address("github:a/b")) == "for-github.com"
    assert token_for(parse_address("github:a/b", "https://code.example/api/v3")) == "for-code.example"
