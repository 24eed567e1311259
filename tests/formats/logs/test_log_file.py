import pytest

from ciview.errors import FormatError
from ciview.formats.logs import FORMATS

LOG, BUILD = FORMATS
GITHUB = "2026-03-01T10:00:00.0000000Z Current runner version: '2.330.0'\n"
FAILED_TEST = "FAILED tests/test_cart.py::test_pay - KeyError: 'voucher'\n"


def read(tmp_path, text):
    path = tmp_path / "job.log"
    path.write_text(text, encoding="utf-8")
    (batch,) = LOG.read(path)
    return batch


@pytest.mark.parametrize(
    ("head", "claimed"),
    [
        (GITHUB, True),
        ("\x1b[0KRunning with gitlab-runner 18.1.0 (abc)\n", True),
        ("\x1b_bk;t=1\x07~~~ Preparing working directory\r\n", True),
        ("Started by timer\n[Pipeline] Start of Pipeline\n", True),
        (FAILED_TEST, False),
        (f"<testsuite><system-out>\n{GITHUB}", False),
        ("Notes\n" * 30 + GITHUB, False),
        ("", False),
    ],
)
def test_only_a_services_log_is_claimed(head, claimed):
    assert LOG.matches(head) is claimed


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("##[error]Process completed with exit code 1.\nCleaning up orphan processes", "failed"),
        ("Cleaning up orphan processes", "passed"),
        ("##[error]The operation was canceled.", "cancelled"),
        ("##[error]The runner has received a shutdown signal.\n##[error]The operation was canceled.", "failed"),
        ("Job succeeded", "passed"),
        ("ERROR: script returned exit code 1\nFinished: SUCCESS", "passed"),
        ("Finished: ABORTED", "cancelled"),
        ("it does not say", "failed"),
    ],
)
def test_the_status_is_the_logs_own(tmp_path, ending, status):
    assert read(tmp_path, GITHUB + ending).jobs[0].status == status


def test_a_sign_off_in_the_middle_of_a_long_log_still_fails_its_job(tmp_path):
    chatter = "a line of no interest to anybody at all\n" * 4000
    failure = "the layer is too large\n##[error]Docker build failed with exit code 1\n"
    (job,) = read(tmp_path, f"{GITHUB}{chatter}{failure}{chatter}Cleaning up orphan processes").jobs
    assert job.status == "failed"
    assert failure in job.log


def test_a_services_log_with_no_ending_is_warned_of(tmp_path):
    assert "counts as failed" in read(tmp_path, "~~~ Running commands\nall is well").warnings[0]
    assert not read(tmp_path, f"{GITHUB}Cleaning up orphan processes").warnings
    assert not read(tmp_path, FAILED_TEST).warnings


def test_a_log_is_one_job_with_its_failed_tests(tmp_path):
    batch = read(tmp_path, FAILED_TEST)
    assert [job.log for job in batch.jobs] == [FAILED_TEST.strip()]
    assert batch.results.select("test", "status").rows() == [("tests.test_cart::test_pay", "failed")]


def test_a_job_that_passed_has_no_failed_tests(tmp_path):
    assert read(tmp_path, f"{FAILED_TEST}Job succeeded").results is None


MAVEN = "[INFO] Scanning for projects...\n"
CIRCLECI = "#!/bin/bash -eo pipefail\nnpm test\n"
BROKEN_TEST = "[ERROR] com.shop.CartTest.pays -- Time elapsed: 0.1 s <<< ERROR!\njava.io.IOException: no till\n"


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (f"{MAVEN}[INFO] BUILD SUCCESS", "passed"),
        (f"{MAVEN}[INFO] BUILD FAILURE", "failed"),
        (f"{MAVEN}{BROKEN_TEST}[INFO] BUILD SUCCESS", "failed"),
        (f"{MAVEN}[INFO] BUILD FAILURE\n{MAVEN}[INFO] BUILD SUCCESS", "failed"),
        ("> Task :compileJava\nBUILD SUCCESSFUL in 2s", "passed"),
        (f"{CIRCLECI}Exited with code exit status 127\nCircleCI received exit code 127", "failed"),
        (f"{CIRCLECI}CircleCI received exit code 0", "passed"),
    ],
)
def test_a_build_tools_output_is_a_log(tmp_path, text, status):
    (tmp_path / "out.txt").write_text(text)
    (batch,) = BUILD.read(tmp_path / "out.txt")
    assert BUILD.matches(text)
    assert (batch.jobs[0].status, batch.warnings) == (status, [])


@pytest.mark.parametrize(
    "text",
    [
        f"# Building\n{MAVEN}",
        f"You should then see this:\n{MAVEN}",
        f"<testsuite><system-out>\n{MAVEN}",
        "#!/bin/bash\nmvn verify\n",
    ],
)
def test_a_quotation_or_a_script_is_no_log(text):
    assert not BUILD.matches(text)


def test_an_empty_log_is_refused(tmp_path):
    with pytest.raises(FormatError, match="empty"):
        read(tmp_path, "\n")
