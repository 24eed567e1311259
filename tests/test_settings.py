import re
import tomllib
from dataclasses import fields

import pytest

from ciview import UsageError
from ciview.disk import paths
from ciview.disk.paths import default_database
from ciview.history import History
from ciview.settings import BenchmarkRule, ClusterRule, Decision, JobRule, Policy, Settings, Source, settings_for
from tests.histories import load, trunk

EXAMPLE = paths.DEMO_SCENARIO.with_name("ciview.example.toml")
FIXED = '[[decisions]]\naction = "fixed"\ndate = 2026-03-01\n'


def test_the_example_shows_every_key_and_works(ci):
    example = tomllib.loads(re.sub(r"(?m)^# (?=\w+ = )", "", EXAMPLE.read_text()))  # Some keys are commented out.
    for shape, tables in (
        (Settings, [example]),
        (Source, example["sources"]),
        (JobRule, example["jobs"]),
        (ClusterRule, example["clusters"]),
        (BenchmarkRule, example["benchmarks"]),
        (Decision, example["decisions"]),
        (Policy, [example["policy"]]),
    ):
        assert set().union(*tables) == {field.name for field in fields(shape)} - {"path"}
    load(ci, trunk("tests.test_basket::test_sum", ".."), trunk(None, "..", job="e2e (webkit, login.spec.ts)"))
    found = History(ci.path, settings=EXAMPLE).flakiness().drop_nulls("test").select("test", "config", "owner").rows()
    assert set(found) == {
        ("tests.checkout.test_cart::test_total", "linux", "@shop/payments"),
        ("login.spec.ts", "e2e webkit", None),
    }


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('trunc = "main"', "unknown key trunc; did you mean trunk"),
        ("[[jobs]]\nmatch = '('", r"jobs\[1\].match is not a regular expression"),
        ('[[sources]]\nsince = "9d"', r"sources\[1\].source is missing"),
        ('[prices]\ngpu = "3"', "prices.gpu must be a number"),
        ('[[clusters]]\ncause = "flaky"', "must be one of"),
        ('[[sources]]\nsorce = "github:a/b"', r"unknown key sources\[1\].sorce; did you mean source"),
        ('path = "elsewhere"', "unknown key path; the keys are title, "),
        ('simulated = "yes"', "simulated must be true or false, not 'yes'"),
        ("[policy]\nwindow = 1.5", "policy.window must be a whole number"),
        ("[policy]\nwindow = 0", "policy.window must be more than 0"),
        ("log_rules = 3", r"log_rules\[1\] must be text in quotes, not 3"),
        ("trunk = main", "line 1"),
        (FIXED, r"decisions\[1\] must name one of test, job, cluster, benchmark, runner; it names none"),
        (FIXED + 'test = "a"\njob = "b"', "it names test and job"),
        (FIXED + 'test = "a"\ndue = 2026-02-01', "is due on 2026-02-01, before its date"),
        (FIXED + 'test = "a"\ndue = "Friday"', r"decisions\[1\].due must be a date such as"),
    ],
)
def test_a_mistake_is_reported_with_its_file_and_key(tmp_path, text, says):
    (tmp_path / "ciview.toml").write_text(text)
    with pytest.raises(UsageError, match=rf"ciview\.toml: .*{says}"):
        settings_for(tmp_path / "data" / "ci.duckdb")


def test_a_list_of_one_needs_no_brackets_and_a_date_no_quotes(tmp_path):
    (tmp_path / "ciview.toml").write_text('[sources]\nsource = "github:a/b"\nbranches = "main"\nsince = 2026-03-01')
    expected = Source("github:a/b", since="2026-03-01", branches=("main",))
    assert set(settings_for(tmp_path / "ci.duckdb").sources) == {expected}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_it_is_read_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "ciview.toml").write_bytes('title\u00a0= "café"\r\n'.encode(encoding))
    assert settings_for(tmp_path / "ci.duckdb").title == "café"


def test_the_default_database_is_the_nearest_upwards(tmp_path, monkeypatch):
    (tmp_path / "a" / "b").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "a" / "b")
    assert default_database() == tmp_path / "a/b/data/ci.duckdb"
    (tmp_path / "ciview.toml").touch()
    assert default_database() == tmp_path / "data/ci.duckdb"
    monkeypatch.setenv("CIVIEW_DB", "elsewhere.duckdb")
    assert default_database().name == "elsewhere.duckdb"
