import pytest

from ciview.text.sentences import Name, counted, listed


@pytest.mark.parametrize(
    ("words", "values", "said"),
    [
        ("{:failure} in {:run}.", [1200, 1], "1,200 failures in 1 run."),
        ("{:test is|tests are} flaky, in {:config}.", [0, 0], "No tests are flaky, in no configs."),
        ("{1} before {0}, {{as written}}", ["{a}", "b"], "b before {a}, {as written}"),
        ("{:>3}", [7], "  7"),
    ],
)
def test_a_field_with_a_noun_counts_it_and_others_format_as_python_does(words, values, said):
    assert str(counted(words, values, None)) == said


def test_what_a_list_leaves_out_can_be_had_whole():
    sentence = listed([Name(letter * 9, 4) for letter in "abcd"], most=2)
    assert str(sentence) == "aaa…, bbb… and 2 more"
    assert sentence.render(str, str, str, lambda more: more.members[-1].whole).endswith("and ddddddddd")
