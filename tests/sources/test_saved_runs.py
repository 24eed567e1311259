import json

import pytest

from ciview.sources.saved_runs import job_named
from tests.histories import junit, sha

JOBS = ["CI / unit (grpc) / unit (grpc)", "CI / unit (misc) / unit (misc)", "it (fs)", "it (fs-hdds)", "basic (lint)"]


@pytest.mark.parametrize(
    ("folder", "job"),
    [("unit-grpc", 0), ("Unit_Misc", 1), ("lint", 4), ("reports-fs", 2), ("it-fs-hdds", 3), ("unit", None),
     ("basic-style", None), ("reports", None), ("unit-fs", None)],
)  # fmt: skip
def test_a_folder_names_a_job_only_where_that_is_plain(folder, job):
    assert job_named(folder, JOBS) == (job if job is None else JOBS[job])


def save_run(folder, run, attempt):
    shared = {"head_sha": sha(run), "run_attempt": attempt, "status": "completed", "conclusion": "failure"}
    own = {"id": run, "run_number": run, "jobs_url": "", "event": "push", "created_at": "2026-03-02T00:00:00Z"}
    jobs = [shared | {"id": n, "run_id": run, "run_url": "", "name": name} for n, name in enumerate(JOBS)]
    folder.mkdir(parents=True)
    (folder / "run.json").write_text(json.dumps(shared | own))
    (folder / "jobs.json").write_text(json.dumps({"total_count": len(jobs), "jobs": jobs}))


def test_an_archive_loads_in_one_go(ci, tmp_path):
    archive = tmp_path / "archive"
    for run, attempt in ((1, 1), (2, 3)):
        save_run(archive / str(run), run, attempt)
        junit(archive / str(run) / "unit-grpc" / "module" / "TEST-a.xml", {"a": "F"})
    junit(archive / "2" / "extras" / "TEST-b.xml", {"b": "."})
    (archive / "1" / "lint").mkdir()
    (archive / "1" / "lint" / "output.log").write_text("Cart.java:3: unused import")
    summary = ci.load(archive)
    assert (summary.runs, summary.passed_over) == (2, [])
    assert "TEST-b.xml" in summary.warnings[0]
    assert ci.sql("select run, run_attempt, job from results order by all").rows() == [
        ("1", 1, JOBS[0]),
        ("2", 3, JOBS[0]),
        ("2", 3, "extras"),
    ]
    assert ci.sql("select run, job from logs").rows() == [("1", JOBS[4])]
    assert ci.load(archive, pattern="**/*.xml").files_known == 3
