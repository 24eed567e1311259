"""Writing a file aside and moving it in, so that a fault leaves the one before it whole."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """A path to write to. It takes the place of `path` if the block ends without an error."""
    with TemporaryDirectory(dir=path.parent, prefix=".ciview-") as folder:
        fresh = Path(folder, path.name)
        yield fresh
        fresh.replace(path)
