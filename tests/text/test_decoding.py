import pytest

from ciview.text.decoding import UNICODE, decode, encoding_of, open_text

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("text", ["", "test,status\ncafé,passed\n", "BenchmarkSum 5 µs ±3\n"])
def test_a_text_is_read_in_each_encoding(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_the_first_accent_may_come_late(tmp_path, encoding):
    text = "a row\n" * 2**19 + "a café – 5 € each"
    (tmp_path / "file").write_bytes(text.encode(encoding))
    with open_text(tmp_path / "file") as file:
        assert file.read() == decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_head_may_be_cut_within_a_character(encoding):
    assert decode("café 😊".encode(encoding)[:-1]) == "café \ufffd"


def test_a_stray_byte_leaves_a_log_in_utf_8():
    assert encoding_of("café ".encode() + b"\xff" + " ✕".encode(), UNICODE) == "utf-8"
