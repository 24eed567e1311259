"""Benchmark reports and histories, one file for each format."""

from ciview.formats.benchmarks import asv, cargo, data_js, go, google_benchmark, hyperfine, jmh, pytest_benchmark
from ciview.records import Format

FORMATS: tuple[Format, ...] = tuple(
    module.FORMAT for module in (data_js, pytest_benchmark, asv, google_benchmark, jmh, hyperfine, go, cargo)
)
