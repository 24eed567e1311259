"""A widget whose value later cells read. It needs a kernel, so in a report it only gives its default."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from IPython.display import display

from ciview.charts.output import medium


@dataclass
class Picker:
    value: str | None


_picked: dict[tuple[str, str | None], Picker] = {}  # A choice outlives "Run All Cells", until its default is edited.


def picker(label: str, options: Iterable[str | None], *, default: str | None = None) -> Picker:
    """Show a box that searches the options as one types. Read `.value` in a later cell."""
    if medium() != "lab":
        return Picker(default)
    import ipywidgets

    picked = _picked.setdefault((label, default), Picker(default))
    names = [option for option in dict.fromkeys(options) if option]
    chosen = "" if picked.value == default else picked.value
    box = ipywidgets.Combobox(
        value=chosen, placeholder=default or "", options=names, description=label, layout={"width": "60%"}
    )
    hint = ipywidgets.Label("Type to search, then run the cells below.")

    def remember(change: dict[str, Any]) -> None:
        picked.value = change["new"].strip() or default

    box.observe(remember, "value")
    display(ipywidgets.HBox([box, hint]))
    return picked
