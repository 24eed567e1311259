"""Sample reports, and a short way to say what one holds. output/ is real runners' own; written/ is typed."""

from pathlib import Path

from ciview import formats

OUTPUT = Path(__file__).with_name("output")
WRITTEN = Path(__file__).with_name("written")
MARKS = {"passed": ".", "failed": "F", "skipped": "s"}


def read(path):
    format = formats.identify(path)
    (batch,) = formats.read(format, format.parts(path)[0])
    return batch


def marks(batch):
    """Each test's attempts: `F.` failed, and then passed."""
    tests = {}
    for test, status, attempt, _, _ in batch.results.iter_rows():
        tests[test] = tests.get(test, "") + MARKS[status]
        assert attempt == len(tests[test])
    return tests


def saved(folder, content, name="report"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
