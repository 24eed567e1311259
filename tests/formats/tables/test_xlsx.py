from datetime import UTC, datetime, timedelta

import openpyxl
import pytest

from ciview import formats
from ciview.errors import FormatError
from ciview.formats.tables import UnrelatedTableError


def workbook(folder, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path := folder / "results.xlsx")
    return path


def read(path):
    return list(formats.read(formats.identify(path), path))


def test_cells_keep_their_values_under_a_title(tmp_path):
    rows = [
        ["Nightly tests"],
        ["run", "test", "status", "time", "duration_s"],
        [12345678901.0, "adds", "passed", datetime.fromisoformat("2026-03-01 14:30"), timedelta(seconds=90)],
    ]
    (batch,) = read(workbook(tmp_path, rows))
    assert batch.results.select("run", "test", "time", "duration_s").rows() == [
        ("12345678901", "adds", datetime(2026, 3, 1, 14, 30, tzinfo=UTC), 90)
    ]


def test_each_sheet_with_a_known_header_is_read(tmp_path):
    sheets = [["notes"]], [["test", "status"], ["adds", "failed"]], [["benchmark", "value"], ["sum", 1.25e-10]]
    tests, benchmarks = read(workbook(tmp_path, *sheets))
    assert tests.results["status"].to_list() == ["failed"]
    assert benchmarks.measurements["value"].to_list() == [1.25e-10]


def test_a_bad_cell_is_named_by_its_row(tmp_path):
    with pytest.raises(FormatError, match="row 4, column status"):
        read(workbook(tmp_path, [["test", "status"], ["adds", "passed"], [], ["totals", "maybe"]]))


def test_a_workbook_of_something_else_shows_its_columns(tmp_path):
    with pytest.raises(UnrelatedTableError, match="this one has item, price"):
        read(workbook(tmp_path, [["item", "price"], ["tea", 2]]))


def test_a_workbook_that_is_cut_short_is_refused(tmp_path):
    path = workbook(tmp_path, [["test", "status"]])
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(FormatError, match="not a valid xlsx workbook"):
        read(path)
