import json
from datetime import UTC, datetime

import pytest
from pytest import approx

from ciview.errors import FormatError
from ciview.formats.benchmarks import FORMATS

SHA = "c0ffee" + "0" * 34
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
NOON_MS = int(NOON.timestamp() * 1000)
VALUE = ("benchmark", "value", "unit", "higher_is_better")


@pytest.fixture
def read(tmp_path):
    """Write the content, check that only the named format claims it, and give its one batch."""

    def read(name, content, path="input"):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text, encoding="utf-8")
        (format,) = (format for format in FORMATS if format.matches(text))
        assert format.name == name
        (batch,) = format.read(tmp_path / path)
        return batch

    return read


def rows(batch, *columns):
    return batch.measurements.select(columns).rows()


def data_js(tool, *benches):
    commit = {"id": SHA, "message": "Cache it\n\nWhy.", "author": {"name": "Ada"}, "timestamp": "2026-03-01T11:00:00Z"}
    run = {"commit": commit, "date": NOON_MS, "tool": tool, "benches": benches}
    return f"window.BENCHMARK_DATA = {json.dumps({'entries': {'linux': [run]}})};\n"


def test_data_js_tells_each_value_its_commit_and_direction(read):
    batch = read(
        "data.js",
        data_js(
            "customBiggerIsBetter",
            {"name": "parse", "value": 200, "unit": "ops/sec", "range": "±1.5%", "extra": "90 samples"},
            {"name": "bundle", "value": 0, "unit": "MB", "range": "± 2"},
            {"name": "score", "value": "79.5", "unit": "points"},
            {"name": "crashed", "value": "", "unit": "points"},
        ),
    )
    assert rows(batch, *VALUE, "spread", "samples") == [
        ("parse", 200, "ops/sec", True, 3, 90),
        ("bundle", 0, "MB", False, 2, None),
        ("score", 79.5, "points", True, None, None),
    ]
    assert set(rows(batch, "suite", "commit", "time")) == {("linux", SHA, NOON)}
    assert [(commit.subject, commit.author) for commit in batch.commits] == [("Cache it", "Ada")]
    assert batch.keyed
    assert batch.warnings == ["left out 1 value with no number"]


@pytest.mark.parametrize(("other", "direction"), [("kB", True), ("ops/sec", False)])
def test_a_stated_direction_wins_unless_the_suite_mixes_kinds_of_unit(read, other, direction):
    benches = {"name": "free heap", "value": 2, "unit": "MB"}, {"name": "other", "value": 2, "unit": other}
    assert rows(read("data.js", data_js("customBiggerIsBetter", *benches)), "higher_is_better") == [
        (direction,),
        (True,),
    ]


def test_data_js_converts_the_deviation_of_a_time_to_that_of_its_rate(read):
    batch = read("data.js", data_js("pytest", {"name": "t", "value": 100, "unit": "iter/sec", "range": "stddev: 1e-3"}))
    assert rows(batch, "spread") == [(approx(10),)]


def test_data_js_names_go_metrics_as_the_go_reader_does(read):
    history = data_js(
        "go",
        {"name": "BenchmarkA", "value": 5, "unit": "ns/op\t 8 B/op"},
        {"name": "BenchmarkA - ns/op", "value": 5, "unit": "ns/op"},
        {"name": "BenchmarkA - B/op", "value": 8, "unit": "B/op"},
    )
    report = read("go-bench", "BenchmarkA-4 100 5 ns/op 8 B/op\n")
    assert set(rows(read("data.js", history), *VALUE)) == set(rows(report, *VALUE))


def test_data_js_as_a_matrix(read):
    runs = [{"id": "a1", "timestamp": "2026-03-01T12:00:00Z"}, {"id": "b2", "cpu": "M3"}]
    data = {"version": 2, "runs": runs, "names": ["x", "y"], "units": ["ns/op", "MB/s"], "values": [[1, 2], [None, 4]]}
    batch = read("data.js", "window.BENCHMARK_DATA = " + json.dumps(data))
    assert rows(batch, "commit", "time", "benchmark", "value", "higher_is_better", "machine") == [
        ("a1", NOON, "x", 1, False, None),
        ("b2", None, "x", 2, False, "M3"),
        ("b2", None, "y", 4, True, "M3"),
    ]


@pytest.mark.parametrize(
    ("commit", "branch", "expected"),
    [(SHA, "main", (SHA, "main")), (SHA, "(detached head)", (SHA, None)), ("unversioned", "(unknown)", (None, None))],
)
def test_pytest_benchmark(read, commit, branch, expected):
    report = {
        "machine_info": {"node": "runner-81", "cpu": {"brand_raw": "EPYC"}},
        "commit_info": {"id": commit, "branch": branch},
        "benchmarks": [{"fullname": "a.py::test_x", "stats": {"mean": 0.01, "stddev": 0.001, "rounds": 7}}],
        "datetime": "2026-03-01T12:00:00",
    }
    batch = read("pytest-benchmark", report)
    assert rows(batch, *VALUE, "spread", "samples", "machine") == [
        ("a.py::test_x", 100, "iter/sec", True, approx(10), 7, "EPYC")
    ]
    assert (batch.origin.commit, batch.origin.branch, batch.origin.time) == (*expected, NOON)


ASV = {"commit_hash": SHA, "env_name": "py3.12", "date": NOON_MS, "params": {"machine": "box", "cpu": "EPYC"}}


def test_asv_spreads_parameters_and_takes_units_from_its_index(read, tmp_path):
    (tmp_path / "benchmarks.json").write_text(json.dumps({"s.track_hits": {"unit": "hits/s"}, "version": 2}))
    results = {
        "s.time_sort": [[1.0, None, float("nan"), 4.0], [["10", "20"], ["'a'", "'b'"]], "v1", [0.5] * 4, [1.5] * 4],
        "s.track_hits": [[9], []],
        "s.peakmem_load": [[2048], []],
        "s.time_failed": [None, []],
    }
    columns = ["result", "params", "version", "stats_q_25", "stats_q_75"]
    batch = read("asv", ASV | {"result_columns": columns, "results": results}, "box/c0ffee-py3.12.json")
    assert rows(batch, *VALUE, "spread", "definition") == [
        ("s.time_sort(10, 'a')", 1, "seconds", False, 0.5, "v1"),
        ("s.time_sort(20, 'b')", 4, "seconds", False, 0.5, "v1"),
        ("s.track_hits", 9, "hits/s", True, None, None),
        ("s.peakmem_load", 2048, "bytes", False, None, None),
    ]
    assert batch.origin.known() == {"commit": SHA, "suite": "box/py3.12", "time": NOON}


def test_asv_of_version_1(read):
    results = {"time_a": 1.5, "time_b": {"result": [2, 3], "params": [["1", "2"]], "stats": [{"repeat": 10}, None]}}
    batch = read("asv", ASV | {"results": results}, "box/old.json")
    assert rows(batch, "benchmark", "value", "samples") == [
        ("time_a", 1.5, None),
        ("time_b(1)", 2, 10),
        ("time_b(2)", 3, None),
    ]


def test_google_benchmark_uses_aggregates_only_without_repetitions(read):
    def aggregate(name, kind, time):
        return {"name": f"{name}_{kind}", "run_name": name, "aggregate_name": kind, "real_time": time, "repetitions": 5}

    benchmarks = [
        {"name": "copy", "run_type": "iteration", "real_time": 2, "time_unit": "us", "bytes_per_second": 9},
        {"name": "copy", "run_type": "iteration", "real_time": 4, "time_unit": "us"},
        aggregate("copy", "mean", 3),
        aggregate("sort", "median", 70),
        aggregate("sort", "stddev", 6),
        {"name": "broken", "error_occurred": True, "real_time": 0},
    ]
    batch = read("google-benchmark", {"context": {"date": "2026-03-01T13:00:00+01:00"}, "benchmarks": benchmarks})
    assert rows(batch, *VALUE, "spread", "samples") == [
        ("copy", 2, "us/iter", False, None, None),
        ("copy - B/s", 9, "B/s", True, None, None),
        ("copy", 4, "us/iter", False, None, None),
        ("sort", 70, "ns/iter", False, 6, 5),
    ]
    assert (batch.origin.time, batch.warnings) == (NOON, ["no value for broken"])


def test_go_tells_packages_and_metrics_apart(read):
    text = """Unit hits better=higher
pkg: shop/cart
cpu: EPYC
BenchmarkAdd/size-10-4   \t 1000\t 52.5 ns/op\t 0 allocs/op\t 3 hits
--- FAIL: BenchmarkDrop
pkg: shop/stock
BenchmarkAdd/size-10-4   \t 1000\t 7 ns/op
"""
    batch = read("go-bench", text.replace("\n", "\r\n"))
    assert rows(batch, *VALUE) == [
        ("BenchmarkAdd/size-10 (shop/cart)", 52.5, "ns/op", False),
        ("BenchmarkAdd/size-10 (shop/cart) - allocs/op", 0, "allocs/op", False),
        ("BenchmarkAdd/size-10 (shop/cart) - hits", 3, "hits", True),
        ("BenchmarkAdd/size-10 (shop/stock)", 7, "ns/op", False),
    ]
    assert set(batch.measurements["machine"]) == {"EPYC (GOMAXPROCS=4)"}
    assert batch.warnings == ["no value for BenchmarkDrop"]


def test_go_reads_a_benchmark_that_prints_and_a_unit_that_begins_with_a_digit(read):
    text = "BenchmarkA-4   \topening\nclosing\n     100\t  52 ns/op\nBenchmarkB-4   \t 10\t 5 ns/op\t 9 99%-ns\n"
    assert rows(read("go-bench", text), "benchmark", "value") == [
        ("BenchmarkA", 52),
        ("BenchmarkB", 5),
        ("BenchmarkB - 99%-ns", 9),
    ]


def test_go_keeps_processor_counts_that_vary(read):
    batch = read("go-bench", "BenchmarkA 10 8 ns/op\nBenchmarkA-2 10 5 ns/op\n")
    assert rows(batch, "benchmark") == [("BenchmarkA",), ("BenchmarkA-2",)]


def test_cargo_reads_libtest_and_criterion(read):
    text = """test lex::small ... bench:       1,204.50 ns/iter (+/- 1,010)
Benchmarking fold: Collecting 50 samples in estimated 5.0 s (2M iterations)
\x1b[32mfold\x1b[0m                    time:   [990.00 ns 1.0100 µs 1.0300 µs]
                        thrpt:  [1.0 GiB/s 1.1 GiB/s 1.2 GiB/s]
                 change:
                        time:   [-1.0000% +0.5000% +2.0000%] (p = 0.50 > 0.05)
a group/with a very long name
                        time:   [1.0 ms 2.0 ms 3.0 ms]
"""
    assert rows(read("cargo-bench", text), "benchmark", "value", "unit", "spread", "samples") == [
        ("lex::small", 1204.5, "ns/iter", 1010, None),
        ("fold", 1010, "ns/iter", 20, 50),
        ("fold - throughput", 1.1, "GiB/s", None, 50),
        ("a group/with a very long name", 2e6, "ns/iter", 1e6, None),
    ]


def test_cargo_tells_namesakes_apart_by_their_binaries(read):
    text = """     Running benches/json.rs (target/release/deps/json-d23b2cb237384a9f)
test only_json ... bench:           0.61 ns/iter (+/- 0.07)
test parse     ... bench:           3.47 ns/iter (+/- 1.09)
     Running benches/yaml.rs (target/release/deps/yaml-6efe033209001dbb)
test parse     ... bench:       1,124.90 ns/iter (+/- 485.95)
"""
    once = [("only_json", 0.61), ("json::parse", 3.47), ("yaml::parse", 1124.9)]
    assert rows(read("cargo-bench", text * 2), "benchmark", "value") == once * 2


def test_jmh_tells_modes_and_parameters_apart(read):
    rate = {"score": 9.0, "scoreError": "NaN", "scoreUnit": "ops/s", "rawData": [[8, 9], [10]]}
    time = {"score": 2.0, "scoreError": 0.1, "scoreUnit": "us/op"}
    churn = {"·gc.alloc.rate": {"score": 5, "scoreUnit": "MB/sec"}}
    results = [
        {"benchmark": "B.get", "mode": "thrpt", "params": {"n": "1"}, "primaryMetric": rate},
        {"benchmark": "B.get", "mode": "avgt", "threads": 4, "primaryMetric": time, "secondaryMetrics": churn},
    ]
    assert rows(read("jmh", results), *VALUE, "spread", "samples") == [
        ("B.get (thrpt, n=1)", 9, "ops/s", True, None, 3),
        ("B.get (avgt, threads=4)", 2, "us/op", False, 0.1, None),
        ("B.get (avgt, threads=4) - gc.alloc.rate", 5, "MB/sec", None, None, None),
    ]


def test_hyperfine_leaves_out_a_command_that_sometimes_failed(read):
    results = [
        {"command": "make", "mean": 2.0, "stddev": 0.5, "times": [1.5, 2.5], "exit_codes": [0, 0]},
        {"command": "curl", "mean": 1.0, "exit_codes": [0, 7]},
    ]
    batch = read("hyperfine", {"results": results})
    assert rows(batch, *VALUE, "spread", "samples") == [("make", 2, "s", False, 0.5, 2)]
    assert batch.warnings == ["no value for curl"]


def test_cargo_reads_a_line_that_other_output_splits(read):
    text = "test a ... ignored\ntest b ... Criterion.rs ERROR: no cache\nmore\nbench: 1,200 ns/iter (+/- 3) = 9 MB/s\n"
    assert rows(read("cargo-bench", text), "benchmark", "value") == [("b", 1200), ("b - throughput", 9)]


def test_further_metrics_of_hyperfine_and_pytest_benchmark(read):
    timed = {"results": [{"command": "ls", "mean": 1, "memory_usage_byte": [5, 7, 6]}]}
    assert rows(read("hyperfine", timed), *VALUE)[1:] == [("ls - memory", 6, "B", False)]
    noted = {"benchmarks": [{"fullname": "a", "stats": {"mean": 1}, "extra_info": {"peak_MB": 3, "gpu": True}}]}
    assert rows(read("pytest-benchmark", noted), *VALUE)[1:] == [("a - peak_MB", 3, "MB", False)]


def test_benchmarkdotnet_tells_jobs_apart_and_keeps_diagnosers(read):
    def case(job, mean, **more):
        statistics = mean and {"Mean": mean, "StandardDeviation": 1, "N": 15}
        return {"DisplayInfo": f"H.Crc: {job} [N=1]", "FullName": "K.H.Crc(N: 1)", "Statistics": statistics, **more}

    metrics = [
        {"Value": 64, "Descriptor": {"Id": "Allocated Memory", "Unit": "B", "TheGreaterTheBetter": False}},
        {"Value": 0.5, "Descriptor": {"Id": "Gen0Collects", "Unit": "Count", "TheGreaterTheBetter": False}},
    ]
    cases = [
        case("Job-QXKJTB(Runtime=.NET 8.0)", 52),
        case("ShortRun(WarmupCount=3)", 50, Memory={"BytesAllocatedPerOperation": 64}, Metrics=metrics),
        case("Dry", None),
    ]
    batch = read("benchmarkdotnet", {"Title": "H", "Benchmarks": cases})
    assert rows(batch, *VALUE) == [
        ("K.H.Crc(N: 1) (Runtime=.NET 8.0)", 52, "ns", False),
        ("K.H.Crc(N: 1) (ShortRun)", 50, "ns", False),
        ("K.H.Crc(N: 1) (ShortRun) - B/op", 64, "B/op", False),
        ("K.H.Crc(N: 1) (ShortRun) - Gen0Collects", 0.5, "Count", False),
    ]
    assert batch.warnings == ["no value for K.H.Crc(N: 1) (Dry)"]


def test_bencher_in_both_versions(read):
    measures = {"latency": {"value": 88, "lower_value": 87, "upper_value": 91}, "throughput": {"value": 5}}
    assert rows(read("bencher", {"a": measures, "b": {"score": {"value": 1}}}), *VALUE, "spread") == [
        ("a", 88, "ns", False, 2),
        ("a - throughput", 5, "ops/s", True, None),
        ("b - score", 1, None, None, None),
    ]
    entry = {"parameters": {"n": 3}, "measures": {"latency": {"median": 4, "p99": 9}}}
    assert rows(read("bencher", {"a": [entry]}), "benchmark", "value") == [("a (n=3)", 4), ("a (n=3) - p99", 9)]


def test_google_benchmark_text_of_old_versions(read):
    text = "Benchmark   Time   CPU Iterations\n-----\nBM_Copy/8   12 ns   12 ns   5000   2MB/s   4k items/s\n"
    assert rows(read("google-benchmark-text", text), "value", "unit") == [
        (12, "ns/iter"),
        (2**21, "B/s"),
        (4096, "items/s"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        '{"size": {"small": {"value": "4px"}}}',
        '{"files": [{"filepath": "a.js", "messages": []}]}',
        "##[group]Run node bench\na x 12 ops/sec ±0.91% (88 runs sampled)\n",
        "",
        "benchmark,value\nBenchmarkA,5\n",
        '{"results": [{"name": "a", "mean": 1}], "benchmarks": []}',
        '{"benchmark": "a", "value": 1}\n',
        "<testsuite><system-out>\nBenchmarkA-4 10 5 ns/op\n</system-out></testsuite>",
        "##[group]Run cargo bench\ntest a ... bench: 5 ns/iter (+/- 1)\n",
        "2026-03-01T12:00:00.0Z BenchmarkA-4 10 5 ns/op\n",
        "Benchmarking 3 of 4 targets\ntest a ... ok\n",
    ],
)
def test_no_format_claims_other_files(text):
    assert [format.name for format in FORMATS if format.matches(text)] == []


@pytest.mark.parametrize("format", FORMATS, ids=lambda format: format.name)
@pytest.mark.parametrize("text", ["", "{}", "[1]", '{"benchmarks": [{"na', "window.BENCHMARK_DATA = {a: alert(1)}"])
def test_a_forced_format_refuses_with_a_cause(format, text, tmp_path):
    (tmp_path / "input").write_text(text)
    with pytest.raises(FormatError, match=r"\w+ \w+"):
        list(format.read(tmp_path / "input"))
