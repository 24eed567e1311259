"""Versions, locks and faults: nothing is lost, and every refusal says why."""

import os
import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import duckdb
import nbformat
import pytest

from ciview import CiviewError
from ciview.history import History
from ciview.store import database, versions, writer
from tests.histories import junit, load, trunk, write_table
from tests.store.test_loading import assert_same, results, tables


def command(ci, *arguments):
    return [sys.executable, "-m", "ciview", *map(str, arguments), "--db", str(ci.path)]


def test_a_newer_file_is_refused_untouched(ci):
    load(ci, trunk("a", "."))
    with duckdb.connect(ci.path) as connection:
        connection.execute("update store.meta set format_version = 99")
    before = ci.path.read_bytes()
    for attempt in (ci.flakiness, lambda: load(ci, trunk("b", "."))):
        with pytest.raises(CiviewError, match="newer ciview"):
            attempt()
    assert ci.path.read_bytes() == before


def test_an_older_file_is_read_as_it_is_and_upgraded_by_a_load(ci, tmp_path, monkeypatch):
    load(ci, trunk("a", ".F"))
    (tmp_path / "next.sql").write_text("create table store.novelty as select count(*) as n from store.results")
    monkeypatch.setattr(versions, "MIGRATIONS", (*versions.MIGRATIONS, tmp_path / "next.sql"))
    before = ci.path.read_bytes()
    assert ci.sql("from store.novelty").item() == 2
    assert ci.path.read_bytes() == before
    load(ci, trunk("b", "."))
    assert ci.sql("select format_version from store.meta").item() == len(versions.MIGRATIONS)
    assert (ci.sql("from store.novelty").item(), results(ci)) == (2, 3)


def another_programs(path):
    with duckdb.connect(path) as connection:
        connection.execute("create table orders as select 1 as id")


def sqlite(path):
    connection = sqlite3.connect(path)
    connection.execute("create table orders (id)")
    connection.close()


def corrupt(path):
    load(History(path), trunk("a", "."))
    data = path.read_bytes()
    path.write_bytes(data[:12_288] + bytes(byte ^ 0x55 for byte in data[12_288:]))


@pytest.mark.parametrize("make", [another_programs, sqlite, corrupt, lambda path: path.write_text("")])
def test_a_foreign_or_corrupt_file_is_named_and_left_alone(ci, make):
    make(ci.path)
    before = ci.path.read_bytes()
    for attempt in (ci.flakiness, lambda: load(ci, trunk("b", "."))):
        with pytest.raises(CiviewError, match=r"ci\.duckdb"):
            attempt()
    assert ci.path.read_bytes() == before


@pytest.mark.parametrize("small_bytes", [0, 2**40], ids=["large", "small"])
def test_a_read_leaves_nothing_behind_however_it_ends(ci, monkeypatch, small_bytes):
    monkeypatch.setattr(database, "_SMALL_FILE_BYTES", small_bytes)
    load(ci, trunk("a", "."))
    for rows, ending in enumerate(("select 1", "select error('stop')", "select 1"), 1):
        with suppress(duckdb.InvalidInputException), database.reading(ci.path) as connection:
            connection.execute("create temp table scratch as from store.results")
            assert len(connection.execute("from scratch").fetchall()) == rows
            connection.execute(ending)
        load(ci, trunk(f"t{rows}", "."))


def test_reading_a_missing_file_does_not_make_one(ci):
    with pytest.raises(CiviewError, match="no database"):
        ci.flakiness()
    assert not ci.path.exists()


def without_root():
    """Root may write to a read-only file, unless it gives up that capability."""
    return ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


def test_a_read_only_file_can_be_read_and_says_why_it_cannot_be_loaded(ci, tmp_path):
    load(ci, trunk("a", "."))
    ci.path.chmod(0o444)
    before, table = ci.path.read_bytes(), write_table(tmp_path / "more.csv", trunk("b", "."))
    read, write = (
        subprocess.run([*without_root(), *command(ci, *arguments)], capture_output=True, text=True)
        for arguments in (("sql", "select test from results", "--format", "csv"), ("load", table))
    )
    assert read.stdout.split() == ["test", "a"]
    assert (write.returncode, "Permission denied" in write.stderr, "Traceback" in write.stderr) == (1, True, False)
    assert ci.path.read_bytes() == before


def with_room(room, ci, *arguments):
    """The command, where no file can grow past so many bytes."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    return subprocess.run(command(ci, *arguments), preexec_fn=limit, capture_output=True, text=True)


def test_a_full_disk_loses_nothing(ci, tmp_path):
    load(ci, trunk("a", ".F"))
    rows = [row for n in range(300) for row in trunk(f"t{n}", "F" * 20, message=os.urandom(1500).hex())]
    table, room = write_table(tmp_path / "large.csv", rows), ci.path.stat().st_size
    done = with_room(min(room, 200_000), ci, "load", table)
    assert (done.returncode, "cannot use the database" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert results(ci) == 2
    assert ci.load(table).results == len(rows)


def test_a_full_disk_is_not_the_databases_fault_and_keeps_the_last_export(ci, tmp_path):
    load(ci, trunk("a", ".F"))
    ci.export(folder := tmp_path / "export")
    load(ci, trunk("b", ".."))
    done = with_room(500, ci, "export", folder)
    assert (done.returncode, done.stderr) == (1, f"ciview: cannot write {folder}: File too large\n")
    assert results(History(folder)) == 2


def test_a_full_disk_keeps_the_last_report(ci, tmp_path):
    load(ci, trunk("a", "."))
    notebook, page = tmp_path / "long.ipynb", tmp_path / "reports" / "long.html"
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell("tide " * 50_000)]), notebook)
    page.parent.mkdir()
    page.write_text("last week's")
    done = with_room(200_000, ci, "report", notebook, "-o", page)
    assert (done.returncode, done.stderr) == (1, f"ciview: cannot write {page}: File too large\n")
    assert [path.read_text() for path in page.parent.iterdir()] == ["last week's"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_output_to_a_full_disk_is_an_error_in_words(ci):
    load(ci, trunk("a", ".F"))
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command(ci, "show", "failures"), stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "ciview: [Errno 28] No space left on device\n")


def reports(folder, runs):
    for run in runs:
        junit(folder / f"{run}.xml", {"a": ".", "b": ".F"[run % 2]}, f"2026-03-02T{run:02}:00:00")
    return folder


STOPPED_AT_THE_THIRD_BATCH = """
import os, signal, sys
from ciview.cli import main
from ciview.store import writer

write, batches, stop = writer._write_facts, [], getattr(signal, sys.argv.pop(1))
def write_then_stop(*arguments):
    write(*arguments)
    batches.append(1)
    if len(batches) == 3:
        os.kill(os.getpid(), stop)
signal.signal(signal.SIGINT, signal.default_int_handler)
writer._BATCH_ROWS, writer._write_facts = 1, write_then_stop
main()
"""


@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_a_load_that_is_stopped_and_repeated_ends_as_an_undisturbed_one(ci, tmp_path, stop):
    folder, undisturbed = reports(tmp_path / "in", range(6)), History(tmp_path / "undisturbed.duckdb")
    undisturbed.load(folder, pattern="{commit}.xml")
    arguments = command(ci, "load", folder, "--pattern", "{commit}.xml")[3:]
    done = subprocess.run(
        [sys.executable, "-c", STOPPED_AT_THE_THIRD_BATCH, stop, *arguments], capture_output=True, text=True
    )
    assert done.returncode in (-signal.SIGKILL, 130)
    assert "Traceback" not in done.stderr
    assert ci.loads()["finished"].to_list() == [False]
    assert 2 <= ci.load(folder, pattern="{commit}.xml").files_known < 6
    assert_same(tables(undisturbed), tables(ci))


CTRL_C_DURING = """
import os, signal, sys, threading
from ciview.cli import main
from ciview.store import user_sql, writer

def after_a_moment(work):
    def interrupted(*arguments):
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        return work(*arguments)
    return interrupted
def endless(connection, *_):
    while True:
        connection.execute("select sum(hash(range)) from range(200_000_000)").fetchall()
signal.signal(signal.SIGINT, signal.default_int_handler)
user_sql._answer = after_a_moment(user_sql._answer)
writer._write_facts = after_a_moment(endless)
main()
"""


@pytest.mark.parametrize("work", ["load", "sql", "report"])
def test_ctrl_c_ends_work_that_is_under_way_without_a_word(ci, tmp_path, work):
    load(ci, trunk("a", "."))
    cell = "import os, signal, time; os.kill(os.getppid(), signal.SIGINT); time.sleep(100)"
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)]), tmp_path / "slow.ipynb")
    arguments = {
        "load": [write_table(tmp_path / "more.csv", trunk("b", "."))],
        "sql": ["with t as materialized (from range(2_000_000)) select sum(hash(a.range, b.range)) from t a, t b"],
        "report": [tmp_path / "slow.ipynb", "-o", tmp_path / "slow.html"],
    }[work]
    stopped = [sys.executable, "-c", CTRL_C_DURING, *command(ci, work, *arguments)[3:]]
    done = subprocess.run(stopped, capture_output=True, text=True, timeout=90)
    assert (done.returncode, done.stderr) == (130, "")


CTRL_C_IN_POLARS = """
import os, signal, sys, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
import ciview, duckdb, polars as pl
from ciview.analysis import Analysis

def endless(analysis, *_):
    analysis.jobs
    rows = pl.select(a=pl.int_range(2_000_000).hash())
    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    while True:
        rows.join(rows, "a")
Analysis.answer = endless
try:
    ciview.open(sys.argv[1]).flakiness()
except KeyboardInterrupt:  # A prompt keeps the traceback, and all that it holds.
    duckdb.connect(sys.argv[1])
"""


def test_an_interrupted_view_lets_go_of_the_file(ci):
    load(ci, trunk("a", "."))
    assert subprocess.run([sys.executable, "-c", CTRL_C_IN_POLARS, ci.path], timeout=90).returncode == 0


def test_loads_at_once_while_a_notebook_queries(ci, tmp_path):
    load(ci, trunk("z", "."))
    folders = [reports(tmp_path / name, runs) for name, runs in (("a", range(8)), ("b", range(4, 12)))]
    loads = [subprocess.Popen(command(ci, "load", folder, "--pattern", "{run}.xml")) for folder in folders]
    seen = []
    while any(process.poll() is None for process in loads):
        seen.append(results(ci))
    assert [process.returncode for process in loads] == [0, 0]
    assert set(seen) <= {1, 17, 25}  # Never half a load.
    assert results(ci) == 25


def test_a_document_is_hidden_until_it_is_whole(ci, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_BATCH_ROWS", 1)
    seen = []
    ci.load(
        reports(tmp_path / "in", range(4)),
        pattern="{run}.xml",
        progress=lambda *_: seen.append(ci.path.exists() and results(ci)),
    )
    assert (set(seen), results(ci)) == ({0}, 8)
