import pytest

import ciview
from ciview import demo
from ciview.history import History
from tests.store.test_loading import assert_same, everything, mixed_inputs

pytestmark = pytest.mark.spark


@pytest.fixture(scope="module")
def spark():
    from pyspark.sql import SparkSession

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        builder = SparkSession.builder.master("local-cluster[2,1,1024]").config("spark.ui.enabled", "false")
        session = (
            builder.config("spark.driver.host", "127.0.0.1").config("spark.sql.shuffle.partitions", 4).getOrCreate()
        )
    yield session
    session.stop()


def overlapping(folder):
    ci = History(folder / "ci.duckdb")
    for path, fields in mixed_inputs(folder):
        ci.load(path, **fields)
    return ci


@pytest.mark.parametrize("make", [overlapping, lambda folder: History(demo.build(folder))], ids=["overlapping", "demo"])
def test_the_views_are_equal_on_spark(make, spark, tmp_path):
    ci = make(tmp_path)
    ci.export(tmp_path / "export")
    spark.sparkContext.setJobGroup(tmp_path.name, "the reduction")
    assert_same(everything(ci), everything(ciview.open(tmp_path / "export", spark=spark)))
    assert spark.sparkContext.statusTracker().getJobIdsForGroup(tmp_path.name)
