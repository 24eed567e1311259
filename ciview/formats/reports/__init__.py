"""Test reports, one file for each format. `building`, `json` and `xml` hold what they share."""

from importlib import import_module

from ciview.records import Format

_READERS = """
    junit trx nunit xunit testng ctest robot open_test_reporting go_test bazel ctrf allure pytest_json jest mocha rspec
    playwright mochawesome cucumber jenkins gtest lit pytest_reportlog dart libtest tap
"""

FORMATS: tuple[Format, ...] = tuple(
    format for reader in _READERS.split() for format in import_module(f"{__name__}.{reader}").FORMATS
)
