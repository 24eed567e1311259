from ciview.text.figures import count
from ciview.text.plain import plain, shorten


def test_plain_text_cannot_drive_a_terminal():
    assert plain("\x1b[1;31mred\x1b[0m\x1b]0;title\x07\x00\u202e\tend\r\nnext\rlast") == "red\tend\nnext\nlast"


def test_wording():
    assert (shorten("one\n two three", 8), shorten("one", 8)) == ("one two…", "one")
    assert (count(1, "run"), count(1200, "retry", "retries")) == ("1 run", "1,200 retries")
