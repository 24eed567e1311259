from tests.histories import load, trunk


def test_a_view_converts_to_pandas(ci):
    load(ci, trunk("test_sum", ".F."))
    frame = ci.flakiness()
    converted = frame.to_pandas()
    assert list(converted.columns) == frame.columns
    assert converted["test"].dropna().tolist() == ["test_sum"]
