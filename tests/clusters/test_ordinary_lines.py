"""A line that a job prints anyway is not why it failed."""

HARMLESS = "error: unable to decode notes.yaml after {} ms"
REASON = "the licence header is missing"
STRONGER = ["a.c:1:1: error: no semicolon", "KeyError: 'till'", "Segmentation fault"]


def headlines(ci, tmp_path, *logs):
    """Each log is a job's name, whether it passed, and its lines. The result is the failed ones' headlines."""
    for run, (job, passed, *lines) in enumerate(logs, 1):
        (tmp_path / str(run)).mkdir()
        ending = "Job succeeded" if passed else "ERROR: Job failed: exit code 1"
        (tmp_path / str(run) / f"{job}.log").write_text("\n".join([*lines, ending]).format(run))
    ci.load(tmp_path, format="log", pattern="{run}/{job}.log")
    return ci.failures().sort("run")["headline"].to_list()


def test_a_passing_log_clears_a_line_for_its_own_job_only(ci, tmp_path):
    logs = ("deploy", True, HARMLESS), ("deploy", False, REASON, HARMLESS), ("docs", False, REASON, HARMLESS)
    assert headlines(ci, tmp_path, *logs) == [REASON, HARMLESS.format(3)]


def test_so_do_failures_for_three_other_reasons(ci, tmp_path):
    logs = [("deploy", False, HARMLESS, reason) for reason in (*STRONGER, REASON)]
    assert headlines(ci, tmp_path, *logs) == [*STRONGER, REASON]


def test_a_lasting_breakage_is_not_ordinary(ci, tmp_path):
    logs = [("deploy", False, f"the {word} is missing", "error: no such cluster") for word in "abcde"]
    assert set(headlines(ci, tmp_path, *logs)) == {"error: no such cluster"}


def test_an_ordinary_error_is_better_than_none(ci, tmp_path):
    assert headlines(ci, tmp_path, ("deploy", True, HARMLESS), ("deploy", False, HARMLESS)) == [HARMLESS.format(2)]
