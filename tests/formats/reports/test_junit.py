import pytest

from ciview import formats
from ciview.errors import FormatError
from ciview.formats.reports import building
from tests.formats.reports.reading import marks, read, saved

FAILURE = '<failure message="no"/>'


def case(inside="", name="a", **attributes):
    more = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f'<testcase classname="C" name="{name}"{more}>{inside}</testcase>'


def suite(*inside, name="s"):
    return f'<testsuite name="{name}">{"".join(inside)}</testsuite>'


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (suite(case("<flakyFailure/><flakyError/>")), {"C::a": "FF."}),
        (suite(case(FAILURE + "<rerunFailure/>")), {"C::a": "FF"}),
        (suite(case(FAILURE + FAILURE)), {"C::a": "F"}),
        (suite(case(FAILURE), case(name="b"), case()), {"C::a": "F.", "C::b": "."}),
        (suite(case(), case(FAILURE)), {"C::a": ".", "C::a (2)": "F"}),
        (suite(case(), case(), case(name="a (2)")), {"C::a": ".", "C::a (3)": ".", "C::a (2)": "."}),
        (suite(case(FAILURE), case(), name="rspec"), {"C::a": "F", "C::a (2)": "."}),
        (suite(case(), case(), name="pytest"), {"C::a": "F."}),
        (suite(case(FAILURE), case('<error message="failed on teardown with x"/>'), name="pytest"), {"C::a": "F"}),
        (suite(case(), name="pytest") * 2, {"C::a": ".", "C::a (2)": "."}),
        (suite(case(FAILURE), name="x") + suite(case(), name="y"), {"x > C::a": "F", "y > C::a": "."}),
        (suite(suite(suite(case(status="notrun")))), {"C::a": "s"}),
        (suite('<error message="did not load"/>'), {"s": "F"}),
    ],
)
def test_a_repeated_name_is_a_retry_only_where_its_producer_means_one(tmp_path, content, expected):
    assert marks(read(saved(tmp_path, f"<testsuites>{content}</testsuites>"))) == expected


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("1,244.415", 1244.415), ("1.244,415", 1244.415), ("0,25", 0.25), ("1,244", 1.244), ("2.5s", 2.5),
     ("NaN", None), ("", None), ("-1", None), ("soon", None)],
)  # fmt: skip
def test_a_duration_is_read_or_unknown(tmp_path, text, seconds):
    assert read(saved(tmp_path, suite(case(time=text)))).results["duration_s"].to_list() == [seconds]


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("utf-8", "utf-8-sig"), ("utf-16", "utf-16"), ("utf-8", "utf-16"), ("utf-8", "utf-16-be"), ("utf-16", "utf-8"),
     ("utf-8", "cp1252"), ("windows-1252", "cp1252"), ("gbk", "gbk")],
)  # fmt: skip
def test_any_encoding_gives_the_same_even_when_misdeclared(tmp_path, declared, encoding):
    text = f'<?xml version="1.0" encoding="{declared}"?>\r\n{suite(case(name="café"))}\r\n'
    batch = read(saved(tmp_path, text.encode(encoding)))
    assert (marks(batch), batch.warnings) == ({"C::café": "."}, [])


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ("<failure>\x1b[31mred\x1b[0m\x00</failure>", "red"),
        ("<failure>&#27;[31mred&#x1B;[0m&#xD83D;</failure>", "red"),
        ("<failure>a && b &nbsp;</failure>", "a && b &nbsp;"),
        ("<failure>got <Cart object> and 1 < 2</failure>", "got <Cart object> and 1 < 2"),
        ('<failure message="expected:<1> but was:<2>"/>', "expected:<1> but was:<2>"),
        ('<failure message="got "x" here" type="t"/>', 'got "x" here'),
        ("<failure><![CDATA[\x07<b> & ]]></failure>", "<b> &"),
    ],
)
def test_malformed_text_costs_no_case(tmp_path, failure, message):
    batch = read(saved(tmp_path, suite(case(failure), case(name="b"))))
    assert marks(batch) == {"C::a": "F", "C::b": "."}
    assert batch.results["message"][0] == message
    assert "malformed" in batch.warnings[0]
    assert not batch.jobs


def test_documents_joined_end_to_end_are_all_read(tmp_path):
    text = "".join(f'<?xml version="1.0"?>\n{suite(case(name=name))}\n' for name in "ab")
    assert marks(read(saved(tmp_path, text))) == {"C::a": ".", "C::b": "."}


def test_a_report_cut_anywhere_keeps_its_whole_cases_and_invents_no_pass(tmp_path):
    text = suite(case(), case(f"<system-out><![CDATA[x > y]]></system-out>{FAILURE}", name="b > c"))
    for end in range(text.index("<testcase"), len(text)):
        batch = read(saved(tmp_path, text[:end]))
        expected = {"C::a": "."} if "</testcase>" in text[:end] else {}
        assert marks(batch) == expected | ({"C::b > c": "F"} if FAILURE in text[:end] else {})
        assert batch.jobs[0].missing == "the end of its report"


def test_huge_output_is_read_even_in_a_malformed_report(tmp_path):
    text = suite(case(f"<system-out>{'x' * 11_000_000}\x07</system-out>"), case(name="b"))
    assert marks(read(saved(tmp_path, text))) == {"C::a": ".", "C::b": "."}


def test_an_empty_report_says_that_its_job_lacks_tests(tmp_path):
    assert "empty" in read(saved(tmp_path, '<testsuites tests="5"/>')).jobs[0].missing


def test_cases_that_are_left_out_are_counted(tmp_path):
    batch = read(saved(tmp_path, suite(case(), f"<group>{case(name='b')}</group>")))
    assert batch.warnings == ["left out 1 test case outside any suite"]


def test_bazels_attempts_are_one_report_in_the_order_of_their_numbers(tmp_path):
    saved(tmp_path, suite('<testcase name="cart_test"><error/></testcase>', name=""), "test_attempts/attempt_9.xml")
    saved(tmp_path, suite(case(FAILURE), case(name="b")), "test_attempts/attempt_10.xml")
    last = saved(tmp_path, suite(case(), case(name="b")), "test.xml")
    assert marks(read(last)) == {"cart_test": "F.", "C::a": "F.", "C::b": ".."}


@pytest.mark.parametrize("padding", ["", f"<!--{' ' * 70_000}-->"], ids=["near", "far"])
@pytest.mark.parametrize("entity", ['"text"', 'SYSTEM "other.txt"'])
def test_no_entity_is_expanded(tmp_path, entity, padding):
    saved(tmp_path, "text", "other.txt")
    path = saved(tmp_path, f"<!DOCTYPE testsuite [{padding}<!ENTITY e {entity}>]>{suite(case('<error>&e;</error>'))}")
    with pytest.raises(FormatError, match=r"declares XML entities|is not XML that begins"):
        list(formats.read(formats.named("junit"), path))


@pytest.mark.parametrize(
    "content",
    ["<testsuite>" * 5000 + "</testsuite>" * 5000, "<testsuite>" * 500, '{"numTotalTests": 1, "a": ' + "[" * 5000],
    ids=["xml", "cut xml", "json"],
)
def test_deep_nesting_is_refused(tmp_path, content):
    with pytest.raises(FormatError, match="nested more than 200 deep"):
        read(saved(tmp_path, content))


def test_a_report_past_the_size_limit_is_refused_unread(tmp_path):
    path = saved(tmp_path, suite(case()))
    with path.open("r+b") as file:
        file.truncate(building.MAX_REPORT_BYTES + 1)
    with pytest.raises(FormatError, match="larger than 1 GB"):
        read(path)


def test_a_report_of_too_many_elements_is_refused_unparsed(tmp_path):
    with pytest.raises(FormatError, match="more than 20,000,000 elements"):
        read(saved(tmp_path, b"<testsuite>" + b"<" * building.MAX_ELEMENTS))
