"""Benchmark reports and histories, one file for each format."""

from ciview.formats.benchmarks import (
    asv,
    bencher,
    benchmark_js,
    benchmarkdotnet,
    cargo,
    catch2,
    data_js,
    go,
    google_benchmark,
    google_benchmark_text,
    hyperfine,
    jmh,
    pyperf,
    pytest_benchmark,
    vitest,
)
from ciview.records import Format

FORMATS: tuple[Format, ...] = tuple(
    module.FORMAT
    for module in (
        *(data_js, pytest_benchmark, asv, google_benchmark, jmh, hyperfine, benchmarkdotnet, pyperf, vitest, bencher),
        *(go, cargo, google_benchmark_text, catch2, benchmark_js),
    )
)
