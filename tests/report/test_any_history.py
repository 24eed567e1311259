"""Every notebook works on any history, says what is absent, and shows text from CI as text."""

import pytest

from ciview import UsageError
from ciview.history import History
from ciview.report.kernels import kernel
from tests.histories import START, load, result, sha, trunk
from tests.report.pages import NOTEBOOKS, open_sound, render

FLAKY = "..F....F......F...F.....F....F..KKKKK..F"
MARKUP = "</script><img src=x onerror=\"document.title='run'\"><b>bold</b> {{7*7}} **"
MEASURED = [
    {
        "benchmark": "sum",
        "unit": "ms",
        "value": 10 + n % 3 / 10 + 5 * (n > 20),
        "commit": sha(n),
        "time": result("", ".", n)["time"],
    }
    for n in range(40)
]


def without(rows, *columns):
    return [{name: value for name, value in row.items() if name not in columns} for row in rows]


# Each history, and what its weekly review must say.
HISTORIES = {
    "only jobs": (trunk(None, FLAKY), "1 flaky job"),
    "only benchmarks": (MEASURED, "Not measured: this history has no jobs"),
    "few benchmark runs": (MEASURED[18:24], "too few runs on trunk to tell"),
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
# What no page may say of it.
UNTRUE = {
    "no commits or times": ("Nothing failed", "Nothing flaked", "No job has failed."),
    "few benchmark runs": ("Nothing is slower", "No benchmark has stepped"),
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
        assert not [words for words in UNTRUE.get(history, ()) if words in text]
        assert page.locator("img, a[href^='javascript']").count() == 0
        assert page.title() != "run"


@pytest.mark.parametrize(("name", "parameter"), [("flakiness", "owner"), ("benchmarks", "benchmark"), ("test", "test")])
def test_a_misspelt_name_gives_no_all_clear(name, parameter, database, tmp_path):
    path, manager = database
    path.unlink(missing_ok=True)
    load(History(path), trunk("a", FLAKY))
    load(History(path), MEASURED)
    with pytest.raises(UsageError, match="'summ'"):
        render(name, manager, tmp_path / "page.html", **{parameter: "summ"})


def test_commits_with_like_names_stay_apart(database, page, tmp_path):
    path, manager = database
    path.unlink(missing_ok=True)
    load(History(path), [result("a", ".", n) | {"commit": f"release-1.{n}"} for n in range(3)])
    text = open_sound(page, render("commit", manager, tmp_path / "page.html"))
    assert {"release-1.0", "release-1.1"} <= set(text.split())


def test_a_job_that_several_owners_flakes_hit_counts_once(database, page, tmp_path):
    path, manager = database
    path.unlink(missing_ok=True)
    settings = path.with_name("ciview.toml")
    settings.write_text('[owners]\na = "ann"\nb = "bob"\n')
    load(History(path), trunk("a", FLAKY[:30] + ".."), trunk("b", FLAKY[:30] + ".."))
    try:
        open_sound(page, render("flakiness", manager, tmp_path / "page.html"))
    finally:
        settings.unlink()
    bars = page.locator(".role-mark > [aria-label^='jobs hit'][aria-label*='config: linux']")
    assert bars.evaluate_all("bars => bars.map(bar => bar.__data__.datum.sum_jobs)") == [FLAKY[:30].count("F")]


def test_a_branch_with_no_base_is_compared_with_trunk_as_it_then_was(database, page, tmp_path):
    path, manager = database
    path.unlink(missing_ok=True)
    topic = MEASURED[18] | {"commit": sha(99), "branch": "topic", "time": result("", ".", 18.5)["time"]}
    load(History(path), [row | {"branch": "main"} for row in MEASURED], topic)
    assert "1 within noise" in open_sound(page, render("commit", manager, tmp_path / "page.html", commit=sha(99)))
