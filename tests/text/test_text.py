import pytest

from ciview.text.decoding import decode, file_encoding
from ciview.text.figures import count
from ciview.text.plain import plain, shorten


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_an_encoding_is_told_by_content(encoding, tmp_path):
    text = "a" * 2**20 + "a café – 5 €"
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert decode(text.encode(encoding)) == text
    assert (tmp_path / "file").read_text(file_encoding(tmp_path / "file")) == text


def test_a_stray_byte_does_not_spoil_the_rest():
    assert decode("café ".encode() + b"\xff") == "café \ufffd"


def test_plain_text_cannot_drive_a_terminal():
    assert plain("\x1b[1;31mred\x1b[0m\x1b]0;title\x07\x00\u202e\tend\r\nnext\rlast") == "red\tend\nnext\nlast"


def test_wording():
    assert (shorten("one\n two three", 8), shorten("one", 8)) == ("one two…", "one")
    assert (count(1, "run"), count(1200, "retry", "retries")) == ("1 run", "1,200 retries")
