"""Small histories of a trunk and its pull requests, written as rows of plain tables."""

import hashlib
import json
from datetime import UTC, datetime, timedelta

from ciview.history import History

START = datetime(2026, 5, 4, tzinfo=UTC)
FLAKE = "TimeoutError: the broker did not answer the handshake"
BREAK = "ValueError: the ledger schema lacks a currency column"
OWN = "TypeError: render() got an unexpected keyword argument 'theme'"
DISK = "OSError: [Errno 28] No space left on device"


def sha(name):
    return hashlib.sha1(str(name).encode()).hexdigest()


def row(run, hour, test, message=None, **more):
    """A result, or with no test a job. It failed if it has a message, even an empty one."""
    facts = {"run": run, "commit": sha(run), "branch": "main", "job": "linux", "url": f"https://ci.test/{run}"}
    outcome = {"status": "passed" if message is None else "failed", "message": message or None}
    time = (START + timedelta(hours=hour)).isoformat()
    return facts | outcome | {"time": time} | ({"test": test} if test else {}) | more


def trunk(test, marks, **more):
    """A commit an hour: . passes, f flakes and passes its retry, B is broken, x fails and says nothing."""
    rows = []
    for hour, mark in enumerate(marks):
        rows.append(row(f"m{hour}", hour, test, {".": None, "f": FLAKE, "B": BREAK, "x": ""}[mark], **more))
        rows += [row(f"m{hour}", hour, test, attempt=2, **more)] * (mark == "f")
    return rows


def pull(pr, base, test, message=None, **more):
    """Tested half an hour after the trunk commit that it is based on."""
    about = {"pr": pr, "branch": f"topic-{pr}", "base": sha(f"m{base}")} | more
    return row(about.pop("run", f"p{pr}"), about.pop("hour", base + 0.5), test, message, **about)


def history(folder, *tables, settings=""):
    (folder / "ciview.toml").write_text(settings)
    paths = []
    for rows in tables:
        paths.append(folder / f"table-{len(list(folder.iterdir()))}.jsonl")
        columns = dict.fromkeys(name for each in rows for name in each)
        paths[-1].write_text("\n".join(json.dumps(columns | each) for each in rows))
    ci = History(folder / "ci.duckdb")
    assert not ci.load(*paths).refused
    return ci
