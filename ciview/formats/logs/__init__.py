"""CI jobs' logs: what to keep of one, the lines that explain it, and the tests and versions that it names."""

from ciview.formats.logs.condensing import condense
from ciview.formats.logs.explaining import Explanation, explain
from ciview.formats.logs.log_file import matches, read
from ciview.formats.logs.packages import versions
from ciview.formats.logs.runners import failed_tests
from ciview.records import Format

FORMATS: tuple[Format, ...] = (Format("log", matches, read),)

__all__ = ["FORMATS", "Explanation", "condense", "explain", "failed_tests", "versions"]
