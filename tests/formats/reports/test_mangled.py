"""Whatever happens to a report, it ends in records that the store accepts, or in a refusal."""

import json
import random

import pytest

from ciview import formats
from ciview.errors import FormatError
from ciview.store.facts import stage
from tests.formats.reports.mangling import mangled
from tests.formats.reports.reading import OUTPUT, WRITTEN, marks, read, saved

FILES = sorted(path for folder in (OUTPUT, WRITTEN) for path in folder.iterdir() if path.is_file())
FILES.append(min(OUTPUT.glob("allure-results/*")))
ODD_VALUES = [None, "", "x", "\ud800", -1, 1e400, 10**30, True, [], [None], [[]], {}, {"a": 1}]


def outcomes(format, paths):
    batches, refusals = [], 0
    for path in paths:
        try:
            batches += formats.read(format, path)
        except FormatError as error:
            refusals += bool(str(error))
    stage([(0, "", batch) for batch in batches])
    return len(batches) + refusals


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_mangled_bytes(path, tmp_path):
    rng = random.Random(path.name)
    copies = [saved(tmp_path, mangled(path.read_bytes(), rng), str(number)) for number in range(40)]
    for copy in copies:
        formats.identify(copy)
    assert outcomes(formats.identify(path), copies) == len(copies)


def with_an_odd_value(value, rng):
    if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
        return rng.choice(ODD_VALUES)
    keys = list(value) if isinstance(value, dict) else list(range(len(value)))
    key = rng.choices(keys, [len(str(value[key])) ** 0.5 + 1 for key in keys])[0]
    value[key] = with_an_odd_value(value[key], rng)
    return value


@pytest.mark.parametrize("path", [path for path in FILES if path.suffix == ".json"], ids=lambda path: path.name)
def test_values_of_the_wrong_type(path, tmp_path):
    rng = random.Random(path.name)
    documents = [with_an_odd_value(json.loads(path.read_bytes()), rng) for _ in range(60)]
    copies = [saved(tmp_path, json.dumps(document), str(number)) for number, document in enumerate(documents)]
    assert outcomes(formats.identify(path), copies) == len(copies)


# Bats's plan comes first and Perl ends in a comment, so nothing shows a cut in their last lines.
CUT = [path for path in FILES[:-1] if path.suffix != ".html" and path.name not in ("bats.tap", "perl.tap")]
LATE_FAILURES = ("pytest.xml", "robot.xml")  # What looks like a pass may be failed by what follows it.
LATE_NAMES = ("results.trx", "rspec.json", "bazel.jsonl", "testng.xml", "cucumber.json")


@pytest.mark.parametrize("path", CUT, ids=lambda path: path.name)
def test_a_cut_report_is_marked_and_has_no_pass_that_the_whole_one_lacks(path, tmp_path):
    content, format, whole = path.read_bytes().rstrip(), formats.identify(path), marks(read(path))
    passes = sum("." in attempts for attempts in whole.values())
    for end in random.Random(1).sample(range(len(content) // 3, len(content) - 1), 15):
        (batch,) = formats.read(format, saved(tmp_path, content[:end]))
        assert batch.jobs[0].missing
        if path.name not in LATE_FAILURES:
            assert sum("." in attempts for attempts in marks(batch).values()) <= passes
        if path.name not in (*LATE_FAILURES, *LATE_NAMES):
            assert all(
                "." not in attempts or whole[test].startswith(attempts) for test, attempts in marks(batch).items()
            )
