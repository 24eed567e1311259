"""What `load` promises, through History and the command line."""

import gzip
import shutil
import sys
import zipfile

import polars as pl
import pytest

from ciview import cli, formats
from ciview.errors import UsageError
from ciview.sources import parsing
from tests.formats.reports.reading import OUTPUT, saved


def junit(folder, name, *tests, minute=0, host="from-file"):
    cases = "".join(f'<testcase name="{test}"/>' for test in tests or ["a"])
    return saved(
        folder, f'<testsuite hostname="{host}" timestamp="2026-03-01T14:{minute:02}:00">{cases}</testsuite>', name
    )


@pytest.fixture
def inbox(tmp_path):
    return tmp_path / "inbox"


@pytest.fixture
def in_a_job(monkeypatch):
    for name, value in {
        "GITHUB_RUN_ID": "99",
        "GITHUB_SHA": "from-ci",
        "GITHUB_JOB": "ci",
        "RUNNER_NAME": "ci",
    }.items():
        monkeypatch.setenv(name, value)


def test_flags_win_over_the_manifest_over_the_pattern_over_the_file(ci, inbox, in_a_job):
    junit(inbox, "pattern/pattern/pattern.xml")
    manifest = saved(inbox, "path,run,job\npattern,manifest,manifest\n", "manifest.csv")
    summary = ci.load(inbox, run="flag", manifest=manifest, pattern="{run}/{job}/{config}.xml")
    assert (summary.passed_over, summary.warnings) == ([], [])
    found = ci.sql("select run, job, config, runner, commit from jobs").rows()
    assert found == [("flag", "manifest", "pattern", "from-file", None)]


def test_the_ci_job_places_a_report_but_never_a_table(ci, inbox, in_a_job):
    junit(inbox, "a.xml")
    saved(inbox, "test,status\nb,passed\n", "b.csv")
    ci.load(inbox)
    found = ci.sql("select test, run = '99', commit, job from results order by test").rows()
    assert found == [("a", True, "from-ci", "ci"), ("b", False, None, "default")]
    assert ci.sql("select runner from jobs where run = '99'").item() == "from-file"


def test_files_of_a_commit_are_one_run_until_they_repeat_a_test(ci, inbox):
    junit(inbox, "c1/x.xml", "a")
    junit(inbox, "c1/y.xml", "b")
    junit(inbox, "c2/x.xml", "a")
    first = ci.load(inbox, pattern="{commit}/*.xml")
    assert (first.runs, first.results, first.warnings) == (2, 3, [])
    junit(inbox, "c2/again.xml", "a", minute=5)
    second = ci.load(inbox, pattern="{commit}/*.xml")
    assert (second.runs, second.files_read, second.files_known) == (1, 1, 3)
    assert "--pattern" in second.warnings[0]


def test_with_no_commit_a_folder_is_a_run(ci, inbox):
    for name, test in (("monday/x.xml", "a"), ("monday/y.xml", "b"), ("tuesday/x.xml", "c")):
        junit(inbox, name, test)
    ci.load(inbox)
    assert ci.sql("select string_agg(test order by test) t from results group by run order by t")["t"].to_list() == [
        "a,b",
        "c",
    ]


def test_a_known_report_is_not_parsed_wherever_it_lies_unless_it_belongs_elsewhere(ci, inbox, monkeypatch):
    path = junit(inbox, "a.xml")
    ci.load(path, run="1")
    assert ci.load(path, run="2").results == 1
    monkeypatch.setattr(formats, "read", None)
    again = ci.load(saved(inbox, gzip.compress(path.read_bytes()), "moved.xml.gz"), run="1")
    assert (again.results, again.files_known) == (0, 1)


def test_a_pattern_sees_inside_archives(ci, inbox, tmp_path):
    junit(inbox, "7/unit.xml")
    junit(inbox, "other.xml")
    summary = ci.load(shutil.make_archive(tmp_path / "all", "gztar", inbox), pattern="{run}/{job}.xml")
    assert ci.sql("select run, job from results").rows() == [("7", "unit")]
    assert len(summary.passed_over) == 1


@pytest.mark.parametrize("workers", [False, True])
def test_bad_files_are_refused_and_unrelated_ones_passed_over_and_the_rest_is_kept(ci, inbox, monkeypatch, workers):
    monkeypatch.setattr(parsing, "_TRIAL_S", 0)
    monkeypatch.setattr(parsing, "_WORTH_WORKERS_S", 0 if workers else 1e9)
    junit(inbox, "m.xml")
    saved(inbox, '{"numTotalTests": 1, oops}', "a.json")
    saved(inbox, '{"suites": [{"specs": [1]}]}', "b.json")
    saved(inbox, "test,status\nkept,passed\nb,maybe\n", "z.csv")
    saved(inbox, b"PK\x03\x04", "y.zip")
    saved(inbox, "Notes", "notes.txt")
    pl.DataFrame({"price": [1]}).write_parquet(inbox / "prices.parquet")
    summary = ci.load(inbox)
    assert sorted(refusal.name[len(str(inbox)) + 1 :] for refusal in summary.refused) == [
        "a.json",
        "b.json",
        "y.zip",
        "z.csv",
    ]
    assert summary.passed_over == [str(inbox / "notes.txt"), str(inbox / "prices.parquet")]
    assert ci.sql("select test from results").rows() == [("a",)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("a.txt", "Notes", "none of the formats"), ("a.xml", "", "it is empty"), ("a.csv", "a,b\n", "needs the columns"),
     ("a.ods", b"PK\x03\x04", "save it as xlsx or CSV"), ("absent", None, "no such file")],
)  # fmt: skip
def test_a_file_given_by_name_is_refused_with_the_reason(ci, inbox, name, content, cause):
    (refusal,) = ci.load(inbox / name if content is None else saved(inbox, content, name)).refused
    assert cause in refusal.cause
    assert not ci.path.exists()


def test_a_pattern_that_fits_nothing_shows_a_path(ci, inbox):
    junit(inbox, "7/unit.xml")
    assert "7/unit.xml" in ci.load(inbox, pattern="{job}.xml").refused[0].cause


def test_a_cut_report_marks_its_job(ci, inbox):
    summary = ci.load(saved(inbox, '<testsuite><testcase name="a"/><testcase name="b">'))
    assert "cut short" in summary.warnings[0]
    assert ci.sql("select missing, tests_passed from jobs").rows() == [("the end of its report", 1)]


def test_one_warning_covers_all_the_files_that_earn_it(ci, inbox):
    for run in "123":
        saved(inbox, (OUTPUT / "jest.xml").read_bytes(), f"{run}.xml")
    (warning,) = ci.load(inbox, pattern="{run}.xml").warnings
    assert "1.xml and 2 more: jest-junit" in warning


@pytest.mark.parametrize("fields", [{}, {"commit": "c1"}, {"run": "7"}])
def test_a_merged_report_and_its_shards_count_once(ci, inbox, fields):
    saved(inbox, (OUTPUT / "playwright-merged.html").read_bytes(), "report/index.html")
    shutil.copy(OUTPUT / "playwright-merged.json", inbox)
    for shard in "12":
        with zipfile.ZipFile(inbox / f"blob-{shard}.zip", "w") as blob:
            blob.write(OUTPUT / f"playwright-shard-{shard}.jsonl", "report.jsonl")
    summary = ci.load(inbox, **fields)
    assert (summary.files_read, summary.runs, summary.results, summary.warnings) == (4, 1, 8, [])


def test_allure_results_are_one_input_and_count_once_beside_their_reports(ci, inbox):
    for name in ("allure-results", "allure2", "allure3"):
        shutil.copytree(OUTPUT / name, inbox / name)
    summary = ci.load(inbox)
    assert (summary.files_read, summary.runs, summary.results) == (27, 1, 9)
    assert ci.load(*(inbox / "allure-results").iterdir()).files_known == 9


def test_a_short_hash_is_the_one_commit_that_it_begins(ci, inbox):
    commits = ["abcdef01" + "0" * 32, "ABCDEF0", "1234567a" + "0" * 32, "1234567b" + "0" * 32, "1234567"]
    ci.load(saved(inbox, "run,commit,test,status\n" + "".join(f"{n},{c},a,ok\n" for n, c in enumerate(commits))))
    found = ci.sql("select commit from results order by run")["commit"].to_list()
    assert found == [commits[0], commits[0], *commits[2:]]


def test_a_table_read_the_wrong_way_can_be_taken_back_and_read_again(ci, inbox):
    path = saved(inbox, "run,time,test,status\n1,01/02/2026,a,ok\n")
    ci.undo(ci.load(path, day_first=False).id)
    ci.load(path, day_first=True)
    assert ci.sql("select month(started_at) from results").item() == 2
    assert ci.loads()["source"].str.ends_with("--day-first").any()


@pytest.mark.parametrize("arguments", [{"sha": "abc"}, {"pr": "seven"}, {"time": "01/02/2026"}, {"format": "yaml"}])
def test_a_wrong_argument_is_a_usage_error(ci, inbox, arguments):
    with pytest.raises(UsageError, match=next(iter(arguments))):
        ci.load(junit(inbox, "a.xml"), **arguments)


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("good.xml", 0, "1 result"),
        ("good.xml dates.csv", 1, "refused dates.csv: row 2"),
        ("dates.csv --month-first", 0, "1 result"),
        ("good.xml --as trx", 1, "<TestRun>"),
        ("good.xml --manifest absent.csv", 1, "absent.csv"),
        ("good.xml --pattern {sha}", 2, "the fields are"),
        ("", 2, "name a file"),
    ],
)
def test_exit_statuses(inbox, monkeypatch, capsys, arguments, status, said):
    junit(inbox, "good.xml")
    saved(inbox, "time,test,status\n01/02/2026,b,ok\n", "dates.csv")
    monkeypatch.chdir(inbox)
    monkeypatch.setattr(sys, "argv", ["ciview", "load", "--db", "ci.duckdb", *arguments.split()])
    with pytest.raises(SystemExit) as exit:
        cli.main()
    assert exit.value.code == status
    assert said in "".join(capsys.readouterr())
