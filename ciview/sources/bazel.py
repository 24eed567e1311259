"""What the Bazel workspace around the working folder holds."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Collection
from pathlib import Path

_ROOT_FILES = ("MODULE.bazel", "REPO.bazel", "WORKSPACE", "WORKSPACE.bazel")
_ANSWERED = (0, 3)  # 3: some of the targets were not found.


def missing_targets(labels: Collection[str]) -> set[str] | None:
    """Those that `bazel query` does not find. None if there is no workspace, or no Bazel that answers."""
    here = Path.cwd()
    if not any((folder / name).is_file() for folder in (here, *here.parents) for name in _ROOT_FILES):
        return None
    with tempfile.TemporaryDirectory() as folder:
        query = Path(folder, "query")  # A long list does not fit in one argument.
        query.write_text("set({})".format(" ".join(f'"{label}"' for label in labels)), encoding="utf-8")
        command = ["bazel", "query", "--keep_going", "--output=label", f"--query_file={query}"]
        try:
            done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
        except OSError:
            return None
    if done.returncode not in _ANSWERED:
        return None
    found = set(map(_in_full, done.stdout.split()))
    return {label for label in labels if _in_full(label) not in found}


def _in_full(label: str) -> str:
    """//a/b is //a/b:b. A repository has several names, so it is left off."""
    package, _, name = label.partition("//")[2].partition(":")
    return f"//{package}:{name or package.rpartition('/')[2]}"
