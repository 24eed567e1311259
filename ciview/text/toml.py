"""Writing TOML, which the standard library only reads."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date


def toml_entry(table: str, values: Mapping[str, str | date], *, only_ascii: bool = False) -> str:
    """One entry of an array of tables. `only_ascii` is for a file that would not keep other characters."""

    def escaped(character: str) -> str:
        if character in '"\\':
            return f"\\{character}"
        code = ord(character)
        if character.isprintable() and (character.isascii() or not only_ascii):
            return character
        return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"

    def written(value: str | date) -> str:
        return value.isoformat() if isinstance(value, date) else f'"{"".join(map(escaped, value))}"'

    return f"[[{table}]]\n" + "".join(f"{key} = {written(value)}\n" for key, value in values.items())
