"""`ciview decide`, and the check of `ciview report --owner`."""

from datetime import date

import nbformat
import pytest
from typer.testing import CliRunner

from ciview.cli import app
from ciview.errors import UsageError
from ciview.history import History
from ciview.settings import Decision, settings_for
from tests.histories import load, trunk

OWN = '# Ours, café and all.\r\n[owners]\r\n"tests.cart*"   = "@shop/payments"  # Since March.'


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    ci = History(tmp_path_factory.mktemp("decide") / "data" / "ci.duckdb")
    ci.path.parent.mkdir()
    load(ci, trunk("tests.cart::test_total", "..F..F...", runner="box-1"))
    return ci.path


@pytest.fixture
def file(db):
    path = db.parents[1] / "ciview.toml"
    path.unlink(missing_ok=True)
    return path


@pytest.fixture
def run(db):
    return lambda *words: CliRunner().invoke(app, [*map(str, words), "--db", str(db)], catch_exceptions=False).output


def test_a_later_decision_keeps_the_owner_and_ticket_and_a_repeat_adds_nothing(run, db, file):
    test = "tests.cart::test_total"
    said = run("decide", "assigned", "--test", test, "--owner", "@a", "--ticket", "CI-1", "--date", "2026-03-03")
    assert str(file) in said
    for _ in range(2):
        run("decide", "fixed", "--test", test, "--date", "2026-03-04")
    assert settings_for(db).decisions[1:] == (Decision("fixed", date(2026, 3, 4), test, owner="@a", ticket="CI-1"),)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_file_keeps_its_bytes_and_any_name_survives(run, db, file, encoding):
    file.write_bytes(OWN.encode(encoding))
    names = ["a \"b\" \\d\n[[x]] # ''' \x1b\x7f\t", "no\u00a0break", "cafe\u0301", "日本語 🙂"]
    for name in names:
        run("decide", "accepted", "--test", name, "--force")
    assert [decision.test for decision in settings_for(db).decisions] == names
    assert file.read_bytes().startswith(OWN.encode(encoding))
    assert "\n" not in file.read_bytes().decode(encoding).replace("\r\n", "")


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["--test", "test_total"], r"did you mean 'tests.cart::test_total'\?"),
        (["--job", "linus"], r"did you mean 'linux'\?"),
        (["--runner", "box-2"], r"did you mean 'box-1'\?"),
        (["--cluster", "heartbeat"], "did you mean 'TimeoutError"),
        (["--benchmark", "sum"], "names no benchmark"),
        (["--job", "linux", "--date", "2962-03-01"], "yet to come"),
        ([], "must name one of test, job"),
    ],
)
def test_a_wrong_subject_or_date_is_refused(run, file, words, says):
    with pytest.raises(UsageError, match=says):
        run("decide", "fixed", *words)
    assert not file.exists()


def test_a_file_that_would_not_load_is_left_alone(run, file):
    file.write_text("decisions = []\n")
    with pytest.raises(UsageError, match="is unchanged"):
        run("decide", "fixed", "--test", "x", "--force")
    assert file.read_text() == "decisions = []\n"
    assert sorted(path.name for path in file.parent.iterdir()) == ["ciview.toml", "data"]


def test_a_report_for_an_owner_needs_that_owner_and_the_parameter(run, file, tmp_path):
    file.write_text(OWN, encoding="utf-8")
    nbformat.write(nbformat.v4.new_notebook(), notebook := tmp_path / "own.ipynb")
    with pytest.raises(UsageError, match=r"did you mean '@shop/payments'\?"):
        run("report", notebook, "--owner", "payments")
    with pytest.raises(UsageError, match=r"own\.ipynb has no parameter owner"):
        run("report", notebook, "--owner", "shop/payments")
