from datetime import UTC, datetime

import pytest

from ciview import formats
from ciview.formats.pages.copied_text import printed_time
from ciview.report.run_page import run_page

RUN = """Teach the parser about tabs #87
Triggered via push
March 3, 2026 14:05
ada pushed 1a2b3c4
main
Status
{status}
Total duration
1h 2m 3s
Artifacts
–
checks.yml
on: push
lint
41s
deploy
0s
Matrix: unit
Annotations
3 errors and 1 warning
"""
NOTES = (
    "unit (3.12, ubuntu): src/lex.py#L14\nAssertionError: the tab was dropped",
    "unit (3.12, ubuntu)\nProcess completed with exit code 1.",
    'unit (3.13, macos)\nThe job was canceled because "_3_12_ubuntu" failed.',
    "unit (3.11, ubuntu)\nThe cache could not be saved",
)
BUILDS = "https://buildkite.com/acme/nightly/builds"
JOBS = ("0190c000-0000-4000-8000-000000000001", "0190c000-1000-4000-8000-000000000002")
ISSUES = f"""CI test **linux://pkg:io_test** is flaky. Recent failures:
\t- {BUILDS}/12#{JOBS[0]}
\t- {BUILDS}/12#{JOBS[1]}

DataCaseName-linux://pkg:io_test-END
Managed by OSS Test Policy

Perhaps related to https://example.test/other.
Release test soak failed. See {BUILDS}/13#ffffffff-0000-4000-8000-000000000003 for more details.
"""
COMMENT = """### Result of ARM Benchmark Tests
Total Benchmarks: 2.

| Name | Max | Mean | Ops | Ops on Repo `HEAD` | Change |
|---|---|---|---|---|---|
| test_parse[big file] | 1.2ms | 0.5ms | 2.0000 KOps/s | 1,000.0 Ops/s | +100.00% |
| test\\_dump | 90μs | 50μs | 20.0 KOps/s | 25.0 KOps/s | -20.00% |
"""


def load(ci, text, **fields):
    path = ci.path.with_name("page.txt")
    path.write_text(text, encoding="utf-8")
    summary = ci.load(path, **fields)
    assert not summary.refused
    return summary


def read(tmp_path, text):
    path = tmp_path / "page.txt"
    path.write_text(text, encoding="utf-8")
    return list(formats.read(formats.identify(path), path))


def test_a_run_summary_comes_back_as_the_page_showed_it(ci):
    load(ci, RUN.format(status="Failure") + "\n".join(NOTES))
    runs, jobs, notes = ci.run_summary(commit="1a2b"), ci.run_jobs(run="checks.yml/87"), ci.run_annotations()
    assert runs.select("status", "duration_s", "branch", "errors", "warnings").row(0) == ("failed", 3723, "main", 3, 1)
    assert jobs.select("matrix", "parameters", "status").rows() == [
        ("unit", ["3.12", "ubuntu"], "failed"),
        ("unit", ["3.13", "macos"], "cancelled"),
        ("unit", ["3.11", "ubuntu"], "passed"),
        ("lint", [], "passed"),
        ("deploy", [], "skipped"),
    ]
    assert notes["severity"].to_list() == ["error"] * 3 + ["warning"]
    assert notes.drop_nulls("path").select("path", "line").rows() == [("src/lex.py", 14)]
    assert "1h 2m 3s · 1 attempt" in run_page(runs, jobs, notes)


@pytest.mark.parametrize("between", ["\n", "\n\n", "\n|\n|\n", "\r\n"])
def test_annotations_are_told_apart_however_they_were_copied(tmp_path, between):
    notes = (NOTES[0] + "\nleft: 1\nright: 2", *NOTES[1:])
    (batch,) = read(tmp_path, RUN.format(status="Failure") + between.join(notes))
    assert [len(job.annotations or ()) for job in batch.jobs] == [2, 1, 1, 0, 0]
    assert batch.jobs[0].annotations[0].message.endswith("right: 2")


def test_a_page_that_was_cut_short_passes_no_job(tmp_path):
    (batch,) = read(tmp_path, RUN.format(status="Failure") + NOTES[0])
    assert [job.status for job in batch.jobs] == ["failed"]
    assert batch.warnings


def test_a_failure_in_a_green_run_was_allowed(tmp_path):
    (batch,) = read(tmp_path, RUN.format(status="Success") + "\n".join(NOTES))
    assert batch.jobs[0].may_fail


def test_each_cited_link_is_one_failure_however_often_it_is_loaded(ci):
    load(ci, ISSUES)
    load(ci, ISSUES.replace("**", "") * 2)
    found = ci.sql("select test, config, run, status, started_at, url from results order by url")
    assert found.select("test", "config", "run", "status").rows() == [
        *[("linux://pkg:io_test", "linux", "nightly/12", "failed")] * 2,
        ("soak", "release", "nightly/13", "failed"),
    ]
    assert found["started_at"][0].date() == datetime(2024, 7, 17, tzinfo=UTC).date()
    assert found["started_at"][2] is None
    assert ci.flakiness()["flake_rate"].count() == 0


@pytest.mark.parametrize(
    ("opening", "flags"),
    [
        ("As of commit aaaaaaa with merge base bbbbbbb:\n", {}),
        ("", {"commit": "aaaaaaa", "base": "bbbbbbb", "pr": 5, "run": "77"}),
        ("As of commit ccccccc with merge base bbbbbbb:\n", {"commit": "aaaaaaa"}),
    ],
)
def test_benchmarks_go_under_the_head_and_the_base(ci, opening, flags):
    load(ci, opening + COMMENT, **flags)
    found = ci.compare("bbbbbbb", "aaaaaaa", threshold=5)
    assert found.select("suite", "benchmark", "base_value", "head_value", "verdict").rows() == [
        ("ARM", "test_dump", 25_000, 20_000, "worse"),
        ("ARM", "test_parse[big file]", 1000, 2000, "better"),
    ]


def test_the_bases_values_never_land_on_the_head(ci):
    assert load(ci, COMMENT, commit="aaaaaaa").warnings
    assert ci.sql("select value from measurements order by 1")["value"].to_list() == [2000, 20_000]


def test_copied_comments_are_a_suite_each(tmp_path):
    copied = COMMENT.replace("|---|---|---|---|---|---|\n", "").replace("| ", "").replace(" |", "").replace("`", "")
    batches = read(tmp_path, copied + copied.replace("ARM", "x86"))
    assert [(b.origin.suite, b.measurements.height) for b in batches if b.origin.suite and not b.at_base] == [
        ("ARM", 2),
        ("x86", 2),
    ]


@pytest.mark.parametrize(
    ("text", "clock"), [("March 3, 2026 14:05", (14, 5)), ("on Mar 3, 2026, 2:05 PM", (14, 5)), ("Mar 3, 2026 •", ())]
)
def test_a_pages_time(text, clock):
    assert printed_time(text) == datetime(2026, 3, 3, *clock, tzinfo=UTC)
