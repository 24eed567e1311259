"""What was stored by mistake can be taken out, down to its bytes."""

import stat

from ciview.history import History
from ciview.store import facts
from tests.histories import load, result, sha, trunk

SECRET = "gh" + f"p_{sha('made up')[:36]}"


def test_an_undo_leaves_no_byte_and_keeps_the_rest(ci, tmp_path):
    load(ci, trunk("a", ".F"))
    mistake = load(ci, result("b", "F", 2, message=f"the words {sha(7)}"))
    ci.path.chmod(0o640)
    (link := tmp_path / "link.duckdb").symlink_to(ci.path)
    assert sha(7).encode() in ci.path.read_bytes()
    History(link).undo(mistake.id)
    assert sha(7).encode() not in ci.path.read_bytes()
    assert (link.is_symlink(), stat.S_IMODE(ci.path.stat().st_mode)) == (True, 0o640)
    assert not [*tmp_path.glob(".*"), *tmp_path.glob("*.wal")]
    assert load(ci, trunk("c", ".")).id == mistake.id + 1
    assert ci.sql("select count(*) from results").item() == 3


def test_a_stored_history_can_be_masked(ci, tmp_path, monkeypatch):
    (tmp_path / "job.log").write_text(f"error: {SECRET} was refused")
    (tmp_path / "notes.json").write_text(f'[{{"annotation_level": "failure", "blob_href": "", "message": "{SECRET}"}}]')
    with monkeypatch.context() as earlier_version:
        earlier_version.setattr(facts, "redact", str)
        load(ci, result("a", "F", 0, message=f"bad token {SECRET}"))
        ci.load(tmp_path / "job.log", format="log", run="r0", job="linux")
        ci.load(tmp_path / "notes.json", run="r0", job="linux")
    assert (ci.mask_secrets(), ci.mask_secrets()) == (3, 0)
    assert SECRET.encode() not in ci.path.read_bytes()
    assert ci.sql("select message from results").item().startswith("bad token ")


def test_names_are_masked_as_they_are_loaded(ci, tmp_path):
    token = "ghp_" + "a1B2" * 9
    (tmp_path / "r.csv").write_text(f"run,test,status\n1,test_login[{token}],failed\n1,test_logout,passed\n")
    ci.load(tmp_path / "r.csv", job=f"deploy ({token})")
    results = ci.sql("select test, config from results order by test")
    assert results.rows() == [("test_login[***]", "deploy (***)"), ("test_logout", "deploy (***)")]
