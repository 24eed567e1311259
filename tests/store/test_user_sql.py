"""Which tables a query is given."""

import pytest

from ciview import UsageError, history
from tests.histories import load, trunk


@pytest.mark.parametrize(
    ("query", "computed"),
    [
        ("from /* all of them */ results", {"results"}),
        ('from -- of jobs\n RUNS join main."jobs" using (run)', {"runs", "jobs"}),
        ("select count(*) as failures, 'from flakiness' as builds from runs", {"runs"}),
        ("with red as (from failures) select (select count(*) from red), run from runs", {"runs", "failures"}),
        ("describe /**/ flakiness", {"flakiness"}),
        ("pivot /**/ results on status using count(*) group by test", {"results"}),
    ],
)
def test_just_the_tables_that_a_query_names_are_computed(ci, monkeypatch, query, computed):
    load(ci, trunk("a", ".F"))
    asked, of_all = set(), history._of_all
    monkeypatch.setattr(history, "_of_all", lambda analyses, name: asked.add(name) or of_all(analyses, name))
    assert ci.sql(query).height
    assert asked == computed


def test_a_query_that_is_not_utf8_is_refused_in_words(ci):
    load(ci, trunk("a", "."))
    with pytest.raises(UsageError, match="not valid UTF-8"):
        ci.sql(b"select 'caf\xe9'".decode(errors="surrogateescape"))
