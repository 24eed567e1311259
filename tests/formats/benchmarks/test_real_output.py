"""The files in output/ are what the tools wrote, without the paths and names of the machine."""

from pathlib import Path

import pytest
from pytest import approx

from ciview import formats
from ciview.formats.benchmarks.go import benchmarks_in_events

OUTPUT = Path(__file__).with_name("output")
LONG = "a name that is far too long to fit in the first column of the table, and so takes four lines or more of it, 20"


def read(name, path):
    format = formats.identify(OUTPUT / path)
    assert format.name == name
    (batch,) = formats.read(format, OUTPUT / path)
    return batch


def values(batch):
    return dict(batch.measurements.select("benchmark", "value").rows())


def test_google_benchmarks_console_agrees_with_its_json():
    exact, shown = read("google-benchmark", "google.json"), read("google-benchmark-text", "google.txt")
    rounded = {"BM_Pair<int,long>": 0.002}
    assert values(shown) == approx(values(exact) | rounded, rel=0.01, abs=0)
    assert values(exact)["BM_Pair<int,long> - peak_bytes"] == 4096
    assert (shown.origin, shown.warnings) == (exact.origin, ["no value for BM_Broken"])
    directions = dict(shown.measurements.select("benchmark", "higher_is_better").rows())
    counters = ("frames", "peak_bytes", "per_frame", "heap")
    assert [directions[f"BM_Pair<int,long> - {name}"] for name in counters] == [True, False, False, None]


def test_google_benchmarks_counters_in_columns():
    found = values(read("google-benchmark-text", "google-tabular.txt"))
    assert found.keys() == values(read("google-benchmark", "google.json")).keys()
    assert (found["BM_Pair<int,long> - hit ratio"], found["BM_Pair<int,long> - heap"]) == (0.25, 2048)


@pytest.mark.parametrize(
    ("path", "means"),
    [
        ("catch2.txt", (510.987, 62274.9, 487.926, 40.5444)),
        ("catch2-no-analysis.txt", (480.233, 60966.1, 504.278, 39.5143)),
        ("catch2.xml", (502.673, 63860.6, 534.867, 48.1604)),
    ],
)
def test_catch2(path, means):
    batch = read("catch2-bench", path)
    assert values(batch) == dict(zip(("Fibonacci / small", LONG, "size 100", "Tables / small"), means, strict=True))
    assert batch.warnings == ["no value for throws"]


def test_benchmark_js():
    batch = read("benchmark.js", "benchmarkjs.txt")
    assert values(batch) == {"RegExp#test": 7_697_437, "2 x 2 grid": 48.1}
    assert batch.warnings == ["no value for throws"]


def test_pyperf_leaves_out_warm_ups_and_tells_memory_from_time():
    assert values(read("pyperf", "pyperf.json")) == approx({"sort": 2.853e-6, "join": 4.476e-7}, rel=1e-3)
    assert values(read("pyperf", "pyperf-mem.json")) == {"sort - memory": 12300288, "join - memory": 12279808}


def test_vitest():
    batch = read("vitest-bench", "vitest.json")
    assert values(batch) == approx({"s.bench.js > top": 3.326e-4, "s.bench.js > sorting > numbers": 5.293e-3}, rel=1e-3)
    assert batch.warnings == ["no value for s.bench.js > sorting > throws"]


def test_go_events(tmp_path):
    found = values(benchmarks_in_events(OUTPUT / "go.jsonl"))
    assert len(found) == 7
    assert found["BenchmarkPlan (example.test/route)"] == 597.7
    assert found["BenchmarkTalk/n=1 (example.test/route) - B/op"] == 66
    for test in ("TestPlan", "TestBenchmark"):
        (tmp_path / "tests").write_text(f'{{"Action":"output","Output":"=== RUN {test}\\n"}}\n')
        assert benchmarks_in_events(tmp_path / "tests") is None
