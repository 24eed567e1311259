import lxml.html
import nbformat
import pytest

from ciview import CiviewError, UsageError
from ciview.disk import paths
from ciview.report.html import to_html
from ciview.report.kernels import read_notebook
from ciview.report.site import Subject, copy_notebooks, write_page
from tests.histories import load, trunk

pytestmark = pytest.mark.usefixtures("quick_reports")


def notebook(path, *cells):
    made = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    made.cells[0].metadata["tags"] = ["parameters"]
    path.parent.mkdir(exist_ok=True)
    nbformat.write(made, path)
    return path


@pytest.mark.parametrize("path", sorted(paths.NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_shipped_notebooks_have_parameters_and_no_outputs(path):
    cells = nbformat.read(path, 4).cells
    assert sum("parameters" in cell.metadata.get("tags", ()) for cell in cells) == 1
    assert not any(cell.get("outputs") for cell in cells)


def test_copying_never_overwrites(tmp_path):
    (tmp_path / "weekly.ipynb").write_text("mine")
    assert "weekly.ipynb" not in [path.name for path in copy_notebooks(tmp_path)]
    assert ((tmp_path / "weekly.ipynb").read_text(), (tmp_path / "test.ipynb").exists()) == ("mine", True)


def test_the_users_copy_wins_with_a_note_and_takes_parameters(ci, tmp_path):
    load(ci, trunk("a", "..."))
    cells = (
        "commit = None\nmore = 0",
        "import ciview\nprint(repr(commit), ciview.open().sql('from results').height + more, '<b>')",
    )
    notebook(tmp_path / "notebooks" / "weekly.ipynb", *cells)
    notes = []
    subject = Subject({"CIVIEW_DB": str(ci.path)}, own_notebooks=tmp_path / "notebooks", note=notes.append)
    write_page(subject, "weekly", {"commit": "1e5", "more": "2"}, tmp_path / "page.html")
    assert "<pre>&#39;1e5&#39; 5 &lt;b&gt;" in (tmp_path / "page.html").read_text()
    assert "your copy" in notes[0]


def test_parameters_may_be_negative_computed_or_among_magics(tmp_path):
    path = notebook(tmp_path / "mine.ipynb", "%load_ext autoreload\nfiles = !ls\nshift = -1\nname = str(2)")
    assert read_notebook(path, {"shift": "-3", "name": "4"}).cells[1].source == "shift = -3\nname = '4'"
    with pytest.raises(CiviewError, match="syntax error in its parameters"):
        read_notebook(notebook(path, "rows = = 5"), {})


def test_mistakes_are_named(tmp_path):
    path = notebook(tmp_path / "mine.ipynb", "rows = 5", "rows / 0")
    with pytest.raises(UsageError, match="no parameter row; it has rows"):
        read_notebook(path, {"row": "1"})
    with pytest.raises(UsageError, match="takes a whole number"):
        read_notebook(path, {"rows": "many"})
    with pytest.raises(CiviewError, match=r"(?s)ZeroDivisionError.*rows / 0"):
        write_page(Subject({}), str(path), {}, tmp_path / "page.html")
    assert not (tmp_path / "page.html").exists()


def test_a_report_replaces_a_links_target_and_keeps_its_mode(tmp_path):
    real, link = tmp_path / "real.html", tmp_path / "latest.html"
    real.touch(0o600)
    link.symlink_to(real)
    write_page(Subject({}), str(notebook(tmp_path / "mine.ipynb", "print('tides')")), {}, link)
    assert (link.is_symlink(), real.stat().st_mode & 0o777, "tides" in real.read_text()) == (True, 0o600, True)


def shown(data, **metadata):
    return nbformat.v4.new_code_cell(outputs=[nbformat.v4.new_output("display_data", data, metadata=metadata)])


@pytest.mark.parametrize(
    ("cells", "title"),
    [
        ([nbformat.v4.new_markdown_cell("# *Our* `<tides>` &amp; more")], "Our <tides> & more"),
        ([shown({"text/markdown": "# Computed"}), nbformat.v4.new_markdown_cell("# Later")], "Computed"),
        ([shown({"text/html": "<header/>"}, ciview={"title": "</title>a"})], "</title>a"),
        ([nbformat.v4.new_markdown_cell(text) for text in ("## Part", "# Later")], "ciview"),
    ],
)
def test_a_pages_title_is_its_first_heading(cells, title):
    page = to_html(nbformat.v4.new_notebook(cells=cells), simulated=False)
    assert lxml.html.fromstring(page).findtext(".//title") == title


def test_notes_read_as_they_do_in_jupyterlab(tmp_path):
    (tmp_path / "my plot.png").write_bytes(b"dots")
    note = "~~old~~ https://example.com/7 and setup.py\n\n- [x] done\n\n![](my%20plot.png)"
    notes = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(note)])
    page = lxml.html.fromstring(to_html(notes, simulated=False, folder=tmp_path))
    assert (page.findtext(".//s"), page.xpath("//a/@href")) == ("old", ["https://example.com/7"])
    assert page.xpath("//input[@type='checkbox']/@checked")
    assert page.xpath("//img/@src") == ["data:image/png;base64,ZG90cw=="]
