"""Searchable pickers for JupyterLab. A report has no kernel to answer them, so there they only give their default."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from IPython.display import display

_MOST_OPTIONS = 20_000


@dataclass
class Picker:
    value: str | None


_picked: dict[tuple[str, str | None], Picker] = {}  # A choice outlives "Run All Cells", until its default is edited.


def picker(label: str, options: Iterable[str | None], *, default: str | None = None) -> Picker:
    """Show a box that searches the options as one types. Read `.value` in a later cell."""
    if os.environ.get("CIVIEW_REPORT"):
        return Picker(default)
    import ipywidgets

    picked = _picked.setdefault((label, default), Picker(default))
    names = [option for option in dict.fromkeys(options) if option][:_MOST_OPTIONS]
    box = ipywidgets.Combobox(placeholder=picked.value or "", options=names, description=label, layout={"width": "60%"})
    hint = ipywidgets.Label("Type to search, then run the cells below.")

    def remember(change: dict[str, Any]) -> None:
        picked.value = change["new"].strip() or default

    box.observe(remember, "value")
    display(ipywidgets.HBox([box, hint]))
    return picked
