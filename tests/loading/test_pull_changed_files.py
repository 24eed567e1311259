"""Which commits a pull asks the changed files of, and what it keeps of the answers."""

import pytest

from ciview.loading.pull import pull
from ciview.settings import Source
from ciview.store.database import Store
from tests.sources.services import fake_github, test_gitlab
from tests.sources.services.server import TOKEN, Answer, sha


class GitHub(fake_github.GitHub):
    def __init__(self):
        super().__init__()
        self.files = {}

    def routes(self):
        return super().routes() | {r"/commits/(\w+)": self._files}

    def _files(self, _, commit):
        return self.paged(self.files[commit], "files") if commit in self.files else None

    def asked_of(self):
        return sorted({int(path.rpartition("/")[2], 16) for path in self.asked(r"^/commits/")})


class GitLab(test_gitlab.GitLab):
    lines = 2

    def routes(self):
        diff = [{"old_path": "old.c", "new_path": "new.c", "diff": "@@ -1 +1 @@\n-a\n+b\n"}]
        return super().routes() | {
            r"/repository/commits/\w+": lambda _: {"stats": {"total": self.lines}},
            r"/repository/commits/\w+/diff": lambda _: self.paged(diff),
        }


@pytest.fixture(autouse=True)
def tokens(monkeypatch):
    for name, value in {"GITHUB_TOKEN": TOKEN, "GITLAB_TOKEN": TOKEN, "no_proxy": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("ciview.sources.services.client._RETRY_PAUSES_S", ())


@pytest.fixture
def hub():
    """Of trunk's six commits, 2 and 6 passed and 5 failed."""
    with GitHub() as fake:
        for number in range(1, 7):
            fake.commit(number, number - 1)
            fake.files[sha(number)] = [{"filename": f"{number}.c"}]
        for number, conclusion in ((2, "success"), (5, "failure"), (6, "success")):
            fake.run(number, conclusion)
        yield fake


def pulled(ci, fake):
    fake.requests.clear()
    ci.pull(fake.source, api_url=fake.url)
    return ci.sql("select path from changed_files order by path")["path"].to_list()


def test_a_red_commit_and_the_untested_ones_before_it_are_asked_about_once(ci, hub):
    hub.files[sha(5)].append({"filename": "new.c", "previous_filename": "old.c"})
    hub.page_size = 1
    assert (pulled(ci, hub), hub.asked_of()) == (["3.c", "4.c", "5.c", "new.c", "old.c"], [3, 4, 5])
    assert (len(pulled(ci, hub)), hub.asked_of()) == (5, [])


def test_a_failed_pull_request_brings_its_commits_back_to_its_base(ci, hub, tmp_path):
    (tmp_path / "commits.csv").write_text(f"commit,parent\n{sha(21)},{sha(20)}\n{sha(20)},{sha(0)}\n")
    ci.load(tmp_path / "commits.csv")
    hub.pull_request(7, "ebb", 21, 10)
    for head, conclusion in ((20, "success"), (21, "failure")):
        hub.run(head, conclusion, event="pull_request", head_branch="ebb")
    pulled(ci, hub)
    assert hub.asked_of() == [3, 4, 5, 20, 21]


def test_a_long_list_or_a_lost_commit_is_neither_stored_nor_asked_about_again(ci, hub):
    hub.files[sha(5)] = [{"filename": f"docs/{number}.md"} for number in range(301)]
    del hub.files[sha(4)]
    assert pulled(ci, hub) == ["3.c"]
    assert (pulled(ci, hub), hub.asked_of()) == (["3.c"], [])


def test_a_refusal_is_a_warning_and_the_next_pull_makes_up_for_it(ci, hub):
    hub.faults[f"/commits/{sha(5)}"] = [Answer(403, {"message": "Resource not accessible"})]
    summary = pull(Store(ci.path, "default"), Source(hub.source, hub.url))
    assert (summary.problems, hub.asked_of()) == ([], [5])
    assert "cannot list the files" in summary.warnings[0]
    assert pulled(ci, hub) == ["3.c", "4.c", "5.c"]


def test_the_limit_leaves_no_backlog_and_known_paths_cost_no_request(ci, hub, monkeypatch, tmp_path):
    monkeypatch.setattr("ciview.sources.services.changed_files._MOST_SUSPECTS", 2)
    (tmp_path / "commits.csv").write_text(f"commit,path\n{sha(4)},known.c\n")
    ci.load(tmp_path / "commits.csv")
    assert (pulled(ci, hub), hub.asked_of()) == (["5.c", "known.c"], [5])
    assert (pulled(ci, hub), hub.asked_of()) == (["5.c", "known.c"], [])


@pytest.mark.parametrize(("lines", "paths"), [(2, ["new.c", "old.c"]), (60_000, [])])
def test_gitlabs_diff_is_kept_only_if_it_holds_every_line(ci, lines, paths):
    with GitLab() as lab:
        lab.lines = lines
        lab.pipeline(4)
        lab.pipeline(5, "failed")
        assert pulled(ci, lab) == paths
