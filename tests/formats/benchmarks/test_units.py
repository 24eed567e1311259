import pytest

from ciview.formats.benchmarks.units import higher_is_better, scale_of


@pytest.mark.parametrize(
    "unit", ["ns/op", "µs", "millis", "seconds", "ms/iter", "MiB", "B/op", "allocs/op", "cycles/iter"]
)
def test_costs_are_better_when_lower(unit):
    assert higher_is_better(unit) is False


@pytest.mark.parametrize("unit", ["ops/sec", "iter/sec", "MB/s", "QPS", "requests per second", "ops/ms", "MS/s"])
def test_rates_are_better_when_higher(unit):
    assert higher_is_better(unit) is True


@pytest.mark.parametrize("unit", [None, "", "score", "%", "ops", "ms/s", "M"])
def test_other_units_do_not_say(unit):
    assert higher_is_better(unit) is None


@pytest.mark.parametrize(
    ("one", "other", "ratio"),
    [("ms", "ns/op", 1e6), ("ops/ms", "iter/sec", 1000), ("KiB", "bytes", 1024), ("GB/s", "MB/s", 1000)],
)
def test_relatives_convert(one, other, ratio):
    assert scale_of(one).dimension == scale_of(other).dimension
    assert scale_of(one).factor / scale_of(other).factor == pytest.approx(ratio)


@pytest.mark.parametrize(
    ("one", "other", "ratio", "direction"),
    [
        ("Gbits/sec", "Mbits/sec", 1000, True),
        ("Gbps", "Mb/s", 1000, True),
        ("MBps", "Mbps", 8, True),
        ("MB/s", "megabits per second", 8, True),
        ("Mops/s", "ops/sec", 1e6, True),
        ("kHz", "operations per second", 1000, True),
        ("Melem/s", "Kelem/s", 1000, True),
        ("TFLOPS", "GFLOP/s", 1000, True),
        ("k req/s", "requests per minute", 60_000, True),
        ("million widgets/s", "widgets/s", 1e6, True),
        ("messages/s", "msg/s", 1, True),
        ("M/s", "k/s", 1000, True),
        ("MB/s/core", "kB/s/core", 1000, True),
        ("Megabytes", "Kilobytes", 1000, False),
        ("Mebibytes", "KiB", 1024, False),
        ("Mb", "kB", 1000, False),
        ("Milliseconds", "µs", 1000, False),
        ("micro-seconds per call", "nsecs", 1000, False),
        ("Mcycles", "cycles", 1e6, False),
        ("errors/s", "errors/min", 60, False),
        ("ms (p99)", "ms (p99)", 1, False),
    ],
)
def test_prefixes_and_words_convert(one, other, ratio, direction):
    test_relatives_convert(one, other, ratio)
    assert higher_is_better(one) is higher_is_better(other) is direction


def test_strangers_do_not_convert():
    assert len({scale_of(unit).dimension for unit in ("ms", "ops/s", "MB/s", "B/op", "allocs/op", None)}) == 6
