"""The notebooks and data that come with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds them in the package (see pyproject.toml); a checkout, beside it.
_HOME = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent

NOTEBOOKS = _HOME / "notebooks"
DEMO_SCENARIO = _HOME / "data" / "demo.toml"
