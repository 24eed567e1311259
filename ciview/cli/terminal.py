"""Messages and progress. Text from CI is made plain first, so that it cannot drive the terminal."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import typer

from ciview.text.figures import count
from ciview.text.plain import plain

_LISTED = 20


def say(text: str) -> None:
    typer.echo(plain(text))


def warn(text: str, colour: str | None = "yellow") -> None:
    typer.secho(plain(text), err=True, fg=colour)


def warn_all(warnings: Sequence[str]) -> None:
    """The first few, and a count of the rest."""
    for warning in warnings[:_LISTED]:
        warn(f"warning: {warning}")
    if len(warnings) > _LISTED:
        warn(f"and {count(len(warnings) - _LISTED, 'more warning')}")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function of the work done and the work in all. Draws only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
