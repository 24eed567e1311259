"""Apply kinds.toml."""

from __future__ import annotations

import tomllib
from functools import cache
from importlib.resources import files
from typing import Literal

import polars as pl

Kind = Literal["finding", "check", "compiling", "code_error", "source_file", "network", "plumbing", "no_code"]


def is_kind(kind: Kind, texts: pl.Series) -> pl.Series:
    distinct = texts.drop_nulls().unique()  # Far fewer.
    return texts.is_in(distinct.filter(distinct.str.contains(_patterns()[kind])).implode()).fill_null(False)


@cache
def _patterns() -> dict[str, str]:
    listed = tomllib.loads(files(__package__).joinpath("kinds.toml").read_text(encoding="utf-8"))
    return {kind: "(?i)" + "|".join(f"(?:{each})" for each in patterns) for kind, patterns in listed.items()}
