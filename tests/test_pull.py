import sys
from datetime import UTC, datetime, timedelta

import pytest

from ciview.cli import main
from ciview.errors import UsageError
from ciview.history import History
from ciview.pull import _window, choose_sources, pull
from ciview.settings import Settings, Source
from ciview.store.database import Store
from tests.sources.services.fake_github import GitHub
from tests.sources.services.server import TOKEN, Answer, junit, zipped


@pytest.fixture
def hub(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("ciview.sources.services.client.RETRY_PAUSES_S", ())
    with GitHub() as fake:
        yield fake


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "ci.duckdb", "default")


@pytest.fixture
def command(store, monkeypatch, capsys):
    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["ciview", "pull", *arguments, "--db", str(store.path)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, *capsys.readouterr()

    return command


def rows(store, query):
    return History(store.path).sql(query).rows()


def test_later_pulls_add_what_is_new_and_keep_what_was_deleted(hub, store):
    source = Source(hub.source, hub.url)
    deleted, run = hub.run(0), hub.run(100, "failure")
    hub.job(run, "lint", 110, length=5)
    hub.job(run, "unit", 200, "failure")
    hub.artifact(run, "results", 290, zipped({"a.xml": junit(ebb=False)}))
    first, idle = pull(store, source), pull(store, source)
    del hub.runs[deleted]
    hub.rerun(run, 900, "unit")
    hub.job(run, "unit", 910)
    hub.artifact(run, "results", 1_000, zipped({"a.xml": junit(ebb=True)}))
    later = pull(store, source)

    assert [(each.runs_fetched, each.jobs, each.results) for each in (first, idle, later)] == [
        (2, 2, 1),
        (0, 0, 0),
        (1, 1, 1),
    ]
    assert rows(store, "select count(distinct run), count(*) from runs") == [(2, 3)]
    assert rows(store, "select run_attempt, job, status from results order by 1") == [
        (1, "unit", "failed"),
        (2, "unit", "passed"),
    ]
    assert History(store.path).loads()["trunk"].unique().to_list() == ["main"]


def test_an_interrupted_pull_keeps_the_newest_runs_and_the_next_fetches_the_rest(hub, store):
    ids = [str(hub.run(n)) for n in range(20)]

    def interrupt(status):
        if status.doing == "fetching runs" and status.done == 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pull(store, Source(hub.source, hub.url), interrupt)
    assert [run for (run,) in rows(store, "select run from runs order by 1")] == ids[-6:]
    resumed = pull(store, Source(hub.source, hub.url))
    assert (resumed.runs_fetched, resumed.runs_known) == (14, 6)
    assert History(store.path).loads()["finished"].to_list() == [False, True]


def test_a_secret_in_a_log_is_not_stored(hub, store):
    hub.job(hub.run(0, "failure"), "unit", 10, "failure", log=b"Error: cannot reach https://app:sesame@db.example\n")
    pull(store, Source(hub.source, hub.url))
    (excerpt,) = History(store.path).sql("select log from store.logs")["log"]
    assert "https://app:***@db.example" in excerpt


def test_a_bare_pull_takes_every_source_of_the_settings_and_survives_a_bad_one(hub, store, command):
    hub.artifact(run := hub.run(0), "wheels", 50, b"")
    hub.job(run, "unit", 10)
    hub.faults["/actions/workflows"] = [Answer(429, headers={"Retry-After": 0.05})]
    tables = (f'[[sources]]\nsource = "{name}"\napi_url = "{hub.url}"\n' for name in ("github:no/such", hub.source))
    store.path.with_name("ciview.toml").write_text("".join(tables))
    status, out, err = command()
    assert status == 1
    assert "check the name no/such" in err
    assert "fetched 1 run" in out and "Left out 1 artifact by name" in out
    assert TOKEN not in out + err


def test_a_run_that_cannot_be_fetched_fails_the_command_until_it_can(hub, command):
    hub.faults[f"/actions/runs/{hub.run(0)}/jobs"] = [Answer(500)]
    (failed, _, err), (mended, out, _) = (command(hub.source, "--api-url", hub.url) for _ in range(2))
    assert (failed, mended) == (1, 0)
    assert "could not fetch run" in err and "fetched 1 run" in out


def test_a_wrong_token_says_what_to_do_and_leaves_no_database(hub, store, command, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "mistaken")
    status, _, err = command(hub.source, "--api-url", hub.url)
    assert (status, "set GITHUB_TOKEN" in err, "mistaken" in err, store.path.exists()) == (1, True, False, False)


def test_options_override_what_the_settings_say_of_a_source():
    settings = Settings(sources=(Source("github:a/b", since="9d", artifacts=("x",)), Source("gitlab:c/d")))
    chosen = choose_sources(settings, "https://github.com/a/b", since="2d", artifacts=[], branches=["main"])
    assert chosen == [Source("github:a/b", since="2d", artifacts=("x",), branches=("main",))]
    with pytest.raises(UsageError, match="another"):
        choose_sources(settings, api_url="https://code.example")
    with pytest.raises(UsageError, match="name a source"):
        choose_sources(Settings())


@pytest.mark.parametrize(
    ("asked", "pulls", "window"),
    [
        (90, [], (90, 90)),
        (90, [(91, 1)], (91, 36)),
        (2, [(37, 1), (92, 2)], (92, 36)),  # A short window still finds late re-runs.
        (200, [(91, 1)], (200, 200)),
        (90, [(10, 1), (200, 50)], (90, 90)),  # There is a hole between the two.
        (2, [(200, 50)], (2, 2)),
    ],
)
def test_how_many_days_back_a_pull_wants_and_lists(asked, pulls, window):
    def ago(days):
        return datetime(2026, 3, 1, tzinfo=UTC) - timedelta(days=days)

    assert _window(ago(asked), [(ago(first), ago(last)) for first, last in pulls]) == tuple(map(ago, window))
