from pathlib import Path

import pytest

from ciview.errors import FormatError, UsageError
from ciview.formats.tables.cells import Spelling
from ciview.records import Origin
from ciview.sources.files import File
from ciview.sources.origins import Manifest, PathPattern


def file(inside):
    return File(Path(inside), inside, f"loaded/{inside}")


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("results/{commit}/{job}.xml", "results/abc/unit.1.xml", Origin(commit="abc", job="unit.1")),
        ("{job}.xml", "deeper/unit.xml", None),
        ("*/{job}.xml", "a/b/unit.xml", None),
        ("**/{job}.xml", "unit.xml", Origin(job="unit")),
        ("{run}/**", "7/a/b/c.json", Origin(run="7")),
        ("{run}-{run_attempt}/*.xml", "a-b-2/x.xml", Origin(run="a-b", run_attempt=2)),
        ("{run}/{run}.xml", "7/8.xml", None),
        ("{job}.zip/*.xml", "unit.zip/a.xml", Origin(job="unit")),
        ("{job}/*.xml", "cafe\u0301/a.xml", Origin(job="café")),
        (".\\{job} (1).xml", "unit (1).xml", Origin(job="unit")),
    ],
)
def test_a_pattern(pattern, path, expected):
    assert PathPattern.parse(pattern).origin(file(path)) == expected


def test_a_pattern_with_no_such_field_lists_the_fields():
    with pytest.raises(UsageError, match=r"\{sha\}; the fields are run, "):
        PathPattern.parse("{sha}/*.xml")


def manifest(tmp_path, text):
    (tmp_path / "manifest").write_text(text, encoding="utf-16")
    return Manifest.read(tmp_path / "manifest", Spelling())


def test_a_files_row_wins_over_its_folders(tmp_path):
    listing = manifest(tmp_path, "File;Run;Job;Comit\n./7/;7;unit;x\n7\\b.xml;;lint;x\n")
    found = [listing.origin(file(path)) for path in ("7/a.xml", "7/b.xml", "7.zip/a.xml", "8/a.xml")]
    assert found == [Origin(run="7", job="unit"), Origin(run="7", job="lint"), Origin(run="7", job="unit"), None]
    assert listing.warnings == ("the column comit is no field, and was ignored",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("run,job\n7,unit\n", "needs a path column"),
        ("path,run\n,7\n", "row 2 has no path"),
        ("path,run\na,7\na,8\n", "two rows say different things of a"),
        ("path,pr\na,seven\n", "row 2, column pr"),
    ],
)
def test_a_mistake_in_a_manifest_names_it(tmp_path, text, cause):
    with pytest.raises(FormatError, match=f"manifest: .*{cause}"):
        manifest(tmp_path, text)
