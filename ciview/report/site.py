"""Reports on disk: one page, or a site of linked pages."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode

from ciview.disk.atomic import atomic_write
from ciview.disk.paths import NOTEBOOKS
from ciview.errors import CiviewError, UsageError
from ciview.report.html import to_html
from ciview.report.kernels import kernel, read_notebook, run

_OVERVIEWS = ("weekly", "flakiness", "clusters", "benchmarks", "trends")


@dataclass(frozen=True)
class Subject:
    """What is reported on."""

    variables: Mapping[str, str]  # Those that lead `ciview.open` to it.
    simulated: bool = False
    own_notebooks: Path | None = None
    note: Callable[[str], None] = lambda text: None

    def notebook(self, name: str) -> Path:
        """The user's copy wins over the one that ships."""
        if name.endswith(".ipynb") or "/" in name:
            if not Path(name).is_file():
                raise UsageError(f"there is no notebook at {name}")
            return Path(name)
        standard, own = NOTEBOOKS / f"{name}.ipynb", self.own_notebooks and self.own_notebooks / f"{name}.ipynb"
        if own and own.is_file():
            if not standard.is_file() or own.read_bytes() != standard.read_bytes():
                self.note(f"Using your copy, {own}.")
            return own
        if not standard.is_file():
            names = ", ".join(sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb")))
            raise UsageError(f"there is no notebook {name!r}; give a path, or one of {names}")
        return standard


def copy_notebooks(folder: Path) -> list[Path]:
    """Copy the notebooks that the folder lacks."""
    folder.mkdir(parents=True, exist_ok=True)
    missing = [path for path in sorted(NOTEBOOKS.glob("*.ipynb")) if not (folder / path.name).exists()]
    return [Path(shutil.copyfile(path, folder / path.name)) for path in missing]


def write_page(subject: Subject, name: str, parameters: Mapping[str, str], target: Path) -> None:
    path = subject.notebook(name)
    notebook = read_notebook(path, parameters)
    with kernel(subject.variables) as client:
        run(notebook, path, client)
    _write(target, to_html(notebook, simulated=subject.simulated))


def write_site(
    subject: Subject, parameters: Mapping[str, str], folder: Path, most: int, progress: Callable[[int, int], None]
) -> int:
    """The overviews, and pages for the `most` first tests and commits that they name. Gives how many were left out."""
    from ciview.report import links  # It imports Altair, which one page can do without.

    menu = {name: "index.html" if name == "weekly" else f"{name}.html" for name in _OVERVIEWS}
    paths = {name: subject.notebook(name) for name in (*_OVERVIEWS, "test", "commit")}
    notebooks: dict[str, NotebookNode] = {}
    with kernel(subject.variables) as client:

        def add(address: str, name: str, parameters: Mapping[str, str]) -> None:
            notebooks[address] = read_notebook(paths[name], parameters)
            run(notebooks[address], paths[name], client)
            progress(len(notebooks), len(_OVERVIEWS) + most)

        for name, address in menu.items():
            add(address, name, parameters)
        named = links.named_pages(notebooks.values())
        addresses = {page: links.address(page) for page in named[:most]}
        for (kind, name), address in addresses.items():
            add(address, kind, {kind: name} | {k: v for k, v in parameters.items() if k == "until"})
    for address, notebook in notebooks.items():
        links.link_tables(notebook, addresses)
        _write(folder / address, to_html(notebook, simulated=subject.simulated, pages=menu))
    return len(named[most:])


def _write(target: Path, page: str) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        content = page.encode(errors="replace")
        if target.exists() and not target.is_file():  # Such as /dev/stdout.
            target.write_bytes(content)
        else:
            with atomic_write(target.resolve()) as fresh:
                fresh.write_bytes(content)
                if target.exists():
                    shutil.copymode(target, fresh)
    except OSError as error:
        raise CiviewError(f"cannot write {target}: {error.strerror}") from None
