"""Every notebook works on any history, says what is absent, and shows text from CI as text."""

import pytest

from ciview.history import History
from ciview.report.running import kernel
from tests.histories import START, load, result, sha, trunk
from tests.report.pages import NOTEBOOKS, open_sound, render

FLAKY = "..F....F......F...F.....F....F..KKKKK..F"
MARKUP = "</script><img src=x onerror=\"document.title='run'\"><b>bold</b> {{7*7}} **"


def without(rows, *columns):
    return [{name: value for name, value in row.items() if name not in columns} for row in rows]


# Each history, and what its weekly review must say.
HISTORIES = {
    "only jobs": (trunk(None, FLAKY), "1 flaky job"),
    "only benchmarks": (
        [
            {
                "benchmark": "sum",
                "unit": "ms",
                "value": 10 + n % 3 / 10 + 5 * (n > 20),
                "commit": sha(n),
                "time": result("", ".", n)["time"],
            }
            for n in range(40)
        ],
        "Not measured: this history has no jobs",
    ),
    "no commits or times": (without(trunk("a", FLAKY), "commit", "time", "branch"), "No run has a time"),
    "one run": ([result("a", "K", 0), result("b", ".", 0)], "nothing earlier to compare with"),
    "no failures": (trunk("a", "." * 40), "Nothing failed"),
    "an empty week": (trunk("a", FLAKY), "There is no run in this window"),
    "markup": (
        [
            row
            | {
                "message": row["message"] and f"Error: {MARKUP}",
                "job": MARKUP,
                "url": "javascript:document.title='run'",
            }
            for row in trunk(MARKUP, FLAKY)
        ],
        MARKUP,
    ),
}


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    """One path and one kernel serve every history, since starting a kernel takes longer than a notebook."""
    path = tmp_path_factory.mktemp("any") / "ci.duckdb"
    with kernel({"CIVIEW_DB": str(path)}) as manager:
        yield path, manager


@pytest.mark.parametrize("history", HISTORIES)
def test_every_notebook(history, database, page, tmp_path):
    (path, manager), (rows, said) = database, HISTORIES[history]
    path.unlink(missing_ok=True)
    load(History(path), rows)
    later = {"until": f"{START:%Y}-12-01"} if history == "an empty week" else {}
    for name in NOTEBOOKS:
        parameters = {} if name in ("commit", "explore") else later
        text = open_sound(page, render(name, manager, tmp_path / f"{name}.html", **parameters))
        assert not {"None", "nan", "NaN", "null"} & set(text.split())
        assert name != "weekly" or said in text
        assert page.locator("img, a[href^='javascript']").count() == 0
        assert page.title() != "run"
