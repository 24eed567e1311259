import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile

import pytest

from ciview.sources import files
from ciview.sources.files import File, Refusal, walk
from tests.formats.reports.mangling import mangled


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type, entry.linkname, content = tarfile.SYMTYPE, content, b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


@pytest.fixture
def unpack(tmp_path):
    """Gives the content of each file in an archive, and the causes of the refusals."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()

    def unpack(content, name="archive"):
        (tmp_path / name).write_bytes(content)
        found = list(walk(tmp_path / name, scratch))
        assert {path.name for path in tmp_path.iterdir()} == {"scratch", name}
        contents = {item.inside: item.path.read_bytes() for item in found if isinstance(item, File)}
        return contents, [item.cause for item in found if isinstance(item, Refusal)]

    return unpack


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_nested_archives_count_as_folders(unpack, compress):
    inner = zipped({"a\\b.xml": b"1", "c.xml.gz": gzip.compress(b"2"), "__MACOSX/._b.xml": b""})
    assert unpack(compress(tarred({"./7/out.zip": inner}))) == (
        {"7/out.zip/a/b.xml": b"1", "7/out.zip/c.xml": b"2"},
        [],
    )


def test_members_stay_in_the_scratch_folder(unpack, tmp_path):
    outside = str(tmp_path / "outside")
    contents, _ = unpack(tarred({"../../up": b"1", outside: b"2", "link": str(tmp_path), "link/in": b"3", "up": b"4"}))
    assert sorted(contents.values()) == [b"1", b"2", b"3", b"4"]


def test_a_damaged_member_costs_no_other(unpack):
    contents, causes = unpack(zipped({"a": b"first", "b": b"second"}).replace(b"first", b"worst"))
    assert contents == {"b": b"second"}
    assert "cannot be unpacked" in causes[0]


def test_a_cut_tar_keeps_the_members_before_the_cut(unpack):
    contents, causes = unpack(tarred({"a": b"1", "b": bytes(5000)})[:3000])
    assert (contents, len(causes)) == ({"a": b"1"}, 1)


def test_nesting_has_a_limit(unpack):
    content = b"text"
    for _ in range(files._MAX_NESTING):
        content = zipped({"a": content})
    assert list(unpack(content)[0].values()) == [b"text"]
    assert unpack(zipped({"a": content})) == ({}, ["archives are nested more than 8 deep"])


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"a": data}), lambda data: tarred({"a": data})])
def test_the_unpacked_size_has_a_limit(unpack, monkeypatch, tmp_path, pack):
    monkeypatch.setattr(files, "_MAX_UNPACKED_BYTES", 2**20)
    contents, causes = unpack(pack(bytes(2**21)))
    assert not contents
    assert "it unpacks to more than" in causes[0]
    assert not [path for path in (tmp_path / "scratch").rglob("*") if path.is_file()]


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_the_number_of_members_has_a_limit(unpack, monkeypatch, pack):
    monkeypatch.setattr(files, "_MAX_MEMBERS", 2)
    assert unpack(pack(dict.fromkeys("ab", b"1")))[1] == []
    assert unpack(pack(dict.fromkeys("abc", b"1")))[1] == ["it holds more than 2 files"]


def test_a_tar_header_has_a_limit(unpack):
    entry = tarfile.TarInfo("a")
    entry.type, entry.size = tarfile.GNUTYPE_LONGNAME, 2**30
    assert unpack(entry.tobuf(tarfile.GNU_FORMAT)) == ({}, ["it has a header of more than 16 MB"])


def test_a_link_back_up_a_folder_is_followed_once(tmp_path):
    (tmp_path / "a.xml").write_text("1")
    (tmp_path / "again").symlink_to(tmp_path)
    assert [file.inside for file in walk(tmp_path, tmp_path)] == ["a.xml"]


@pytest.mark.parametrize("pack", [zipped, tarred, lambda members: gzip.compress(tarred(members), mtime=0)])
def test_a_mangled_archive_ends_in_files_or_refusals(unpack, pack):
    rng, content = random.Random(1), pack({"a/b.xml": b"<x/>" * 20, "c.xz": lzma.compress(b"1")})
    outcomes = [unpack(mangled(content[:3000], rng)) for _ in range(100)]
    assert all(contents or causes for contents, causes in outcomes)
