"""Commits from a local clone: their parents, subjects and authors."""

from __future__ import annotations

import hashlib
import subprocess
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from ciview.errors import FormatError
from ciview.records import Batch, Commit, Document

_MOST_COMMITS = 200_000
_SLACK_S = 7 * 86_400  # Commit dates are not quite in order.
_LOG = ("log", "--no-show-signature", "--encoding=UTF-8")  # Whatever the user has configured.


def commits_document(repository: Path, loaded: Collection[str], trunk: str | None) -> Document:
    """The clone's commits, back to the oldest of those `loaded`."""
    _git(repository, "rev-parse", "--git-dir")
    names = "".join(f"{name}^{{commit}}\n" for name in loaded if name.isprintable())
    replies = _git(repository, "cat-file", "--batch-check=%(objectname)", given=names).splitlines()
    found = "".join(f"{reply}\n" for reply in replies if " " not in reply)
    limits = [f"--max-count={_MOST_COMMITS}"]
    if found:
        dates = _git(repository, *_LOG, "--no-walk", "--format=%ct", "--stdin", given=found).split()
        limits.append(f"--max-age={max(0, min(map(int, dates)) - _SLACK_S)}")
    branch, ref = _trunk(repository, trunk)
    on_trunk = set(_git(repository, "rev-list", "--first-parent", *limits, ref, "--").split()) if ref else set()
    layout = "--format=%H%x1f%P%x1f%ct%x1f%aN%x1f%s"
    log = _git(repository, *_LOG, "-z", layout, *limits, "--all", "--stdin", given=found)
    commits = []
    for entry in filter(None, log.split("\0")):
        sha, parents, date, author, subject = entry.split("\x1f", 4)
        time = datetime.fromtimestamp(int(date), UTC)
        commits.append(Commit(sha, tuple(parents.split()), branch if sha in on_trunk else None, subject, author, time))
    warnings = ["it holds none of the loaded commits"] if loaded and not found else []
    key = hashlib.sha256(repr(commits).encode()).hexdigest()
    return Document(f"git:{key}", str(repository), [Batch(commits=commits, warnings=warnings)])


def _trunk(repository: Path, named: str | None) -> tuple[str | None, str | None]:
    """The trunk's name and its ref. In a clone the remote's branch is the fresher one."""
    listing = _git(repository, "for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes/origin")
    refs = dict(line.split(" ", 1) for line in listing.splitlines())
    default = refs.get("refs/remotes/origin/HEAD", "").removeprefix("refs/remotes/origin/")
    for name in [named] if named else [default, "main", "master"]:
        for ref in (f"refs/remotes/origin/{name}", f"refs/heads/{name}"):
            if ref in refs:
                return name, ref
    return None, None


def _git(repository: Path, *arguments: str, given: str = "") -> str:
    try:
        done = subprocess.run(
            ["git", "-C", str(repository), *arguments], input=given.encode(), capture_output=True, check=False
        )
    except FileNotFoundError:
        raise FormatError("git is not installed") from None
    if done.returncode:
        raise FormatError(done.stderr.decode(errors="replace").strip().removeprefix("fatal: "))
    return done.stdout.decode(errors="replace")
