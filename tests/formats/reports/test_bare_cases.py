"""The short cut must never read a report otherwise than the XML parser does."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ciview.formats.reports import bare_cases, junit

BARE = '<testcase classname="c" name="t{n}" time="0.25"/>'
PIECES = (
    *[BARE] * 4,
    '<testcase classname="c" name="t{n}" time="1"></testcase>\n  ',
    '<testcase name="t{n}" classname="c" time="1" />',
    '<testcase classname="c" name="t0" time="2"/>',
    '<testcase classname="c" name="t1" time="2"><failure message="no"/></testcase>',
    '<testcase classname="c" name="t{n}" time="2"><flakyFailure message="once"/></testcase>',
    '<testcase classname="c" name="t{n} &amp; é" time="1,5"/>',
    '<testcase classname="c" name="c.t{n}" time="1"/>',
    '<testcase classname="" name="t{n}" time="1"/>',
    '<testcase classname="c" name=" t1" time="1"/>',
    '<testcase classname="c" name="t{n}" time="1" status="disabled"/>',
    f"<!-- {BARE}{BARE} -->",
    f"<system-out><![CDATA[{BARE}{BARE}]]></system-out>",
    f"<properties>{BARE}{BARE}</properties>",
    '</testsuite><testsuite name="other">',
    '<testsuite name="inner"><error message="setup"/></testsuite>',
)


def read(path, worth_it):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bare_cases, "_WORTH_IT_BYTES", worth_it)
        (batch,) = junit._read(path)
    return sorted(batch.results.rows(), key=repr), batch.origin, batch.jobs, batch.warnings


@settings(max_examples=300)
@given(
    pieces=st.lists(st.sampled_from(PIECES), max_size=5),
    suite=st.sampled_from(["unit", "pytest", "rspec", "Mocha Tests"]),
    cut=st.sampled_from([None, None, None, -30]),
)
def test_both_ways_agree(tmp_path_factory, pieces, suite, cut):
    body = "".join(piece.replace("{n}", str(n)) for n, piece in enumerate([BARE, BARE, *pieces, BARE]))
    path = tmp_path_factory.getbasetemp() / "either-way.xml"
    path.write_text(f'<testsuites><testsuite name="{suite}">{body}</testsuite></testsuites>'[:cut], encoding="utf-8")
    assert read(path, worth_it=0) == read(path, worth_it=10**9)


def test_an_ordinary_report_takes_the_short_cut():
    body = "".join(BARE.format(n=n) for n in range(3000))
    lifted = bare_cases.lift(f"<testsuite>{body}</testsuite>".encode())
    assert (lifted.passes.height, junit._with_lifted(lifted).results.height) == (2999, 3000)
