"""Small histories, written by hand."""

import hashlib
from datetime import UTC, datetime, timedelta

import polars as pl

START = datetime(2026, 3, 2, tzinfo=UTC)
MESSAGES = {
    "F": "TimeoutError: worker sent no heartbeat in time",
    "K": "KeyError: 'tensor_layout'",
    "T": "TypeError: scale() got an unexpected keyword argument 'strict'",
    "X": "RuntimeError: the fixture pool gave no lease",
    "D": "OSError: [Errno 28] No space left on device",
    "?": "",
}


def sha(number):
    return hashlib.sha1(str(number).encode()).hexdigest()


def result(test, mark, commit, hour=None, **fields):
    """A pass (.), a skip (s), or a failure with one of MESSAGES. By default it is on trunk, five hours a commit."""
    status = {".": "passed", "s": "skipped"}.get(mark, "failed")
    time = START + timedelta(hours=5 * commit if hour is None else hour)
    row = {"run": f"r{commit}", "commit": sha(commit), "branch": "main", "job": "linux", "time": time.isoformat()}
    return row | {"test": test, "status": status, "message": MESSAGES.get(mark)} | fields


def trunk(test, marks, **fields):
    """One mark a commit; a space is a commit that did not run the test."""
    return [result(test, mark, commit, **fields) for commit, mark in enumerate(marks) if mark != " "]


def pull_request(test, mark, number, base, hour=None, **fields):
    own = {"run": f"p{number}", "branch": f"topic-{number}", "pr": number, "base": None if base is None else sha(base)}
    return result(test, mark, 10_000 + number, 5 * base + 1 if hour is None else hour, **own | fields)


def write_table(path, rows):
    pl.DataFrame(rows, infer_schema_length=None).write_csv(path)
    return path


def load(ci, *groups, **options):
    rows = [row for group in groups for row in ([group] if isinstance(group, dict) else group)]
    summary = ci.load(write_table(ci.path.with_name(f"{sha(rows)}.csv"), rows), **options)
    assert not summary.refused
    return summary


def junit(path, cases, time="2026-03-02T00:00:00"):
    """`cases` maps each name to a mark."""
    body = "".join(
        f'<testcase name="{name}" classname="suite" time="0.5">'
        + ("" if mark == "." else f'<failure message="{MESSAGES[mark]}"/>')
        + "</testcase>"
        for name, mark in cases.items()
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'<testsuite name="suite" timestamp="{time}">{body}</testsuite>')
    return path
