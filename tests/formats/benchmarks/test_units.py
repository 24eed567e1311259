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


def test_strangers_do_not_convert():
    assert len({scale_of(unit).dimension for unit in ("ms", "ops/s", "MB/s", "B/op", "allocs/op", None)}) == 6
