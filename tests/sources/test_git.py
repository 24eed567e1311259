import os
import subprocess

import pytest

from ciview.sources.git import commits_document

ODD = (" two\nlines", ":100644 odd", "a" * 40, 'caf\u00e9 "au" lait.md')


@pytest.fixture
def clone(tmp_path):
    """A repository, and the hashes of its three commits."""
    folder = tmp_path / "clone"
    folder.mkdir()
    identity = {f"GIT_{who}_{what}": "Ada" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"} | identity

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=folder, env=environment, text=True)

    git("init", "-q", "-b", "main")
    for subject in ("Add the cart", "Break the cart", "Mend the cart"):
        git("commit", "-q", "--allow-empty", "-m", subject)
    return folder, git("rev-list", "--reverse", "HEAD").split()


def test_git_gives_short_hashes_their_commits_subjects_and_order(ci, clone, tmp_path):
    folder, (good, bad, mended) = clone
    # The oldest commit was tested last.
    tried = [(bad, "failed"), (bad, "failed"), (bad, "failed"), (mended, "passed"), (good, "passed")]
    rows = [f"{n},{commit[:7]},2026-03-0{n},cart,{status}\n" for n, (commit, status) in enumerate(tried, 1)]
    (tmp_path / "results.csv").write_text("run,commit,time,test,status\n" + "".join(rows))
    summary = ci.load(tmp_path / "results.csv", git=folder)
    assert (summary.commits, summary.refused, summary.warnings) == (3, [], [])
    assert ci.commits().filter(commit=bad).select("subject", "author").rows() == [("Break the cart", "Ada")]
    found = ci.breakages().filter(level="test").select("last_good", "first_bad", "fixed_by")
    assert found.rows() == [(good, bad, mended)]


def test_another_repository_is_warned_of_and_a_missing_one_costs_no_file(ci, clone, tmp_path):
    (tmp_path / "results.csv").write_text("commit,test,status\n0123abc,cart,passed\n")
    summary = ci.load(tmp_path / "results.csv", git=tmp_path / "absent")
    assert (summary.results, [refusal.name for refusal in summary.refused]) == (1, [str(tmp_path / "absent")])
    assert "none of the loaded commits" in ci.load(git=clone[0]).warnings[0]


def test_a_clone_that_shows_signatures_is_read(clone, tmp_path):
    folder, (*_, tip) = clone

    def git(*arguments, given=None):
        return subprocess.check_output(["git", *arguments], cwd=folder, input=given, text=True)

    signature = "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n"
    signed = git("cat-file", "commit", tip).replace("\n\n", signature, 1)
    signed = git("hash-object", "-t", "commit", "-w", "--stdin", given=signed).strip()
    (tmp_path / "gpg").write_text("#!/bin/sh\necho 'gpg: no public key' >&2\n")
    (tmp_path / "gpg").chmod(0o755)
    git("config", "gpg.program", str(tmp_path / "gpg"))
    git("config", "log.showSignature", "true")
    (batch,) = commits_document(folder, [signed], None).batches
    assert signed in [commit.commit for commit in batch.commits]


def git_in(folder, *arguments):
    settings = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "uploadpack.allowFilter=true")
    return subprocess.check_output(["git", *settings, *arguments], cwd=folder, text=True, stderr=subprocess.DEVNULL)


@pytest.fixture
def busy(clone):
    """Odd names are added on a branch, trunk renames a file, and the branch is merged."""
    folder = clone[0]

    def commit(subject, *names):
        for name in names:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(name)
        git_in(folder, "add", "-A")
        git_in(folder, "commit", "-m", subject)

    commit("Add", "src/old.py")
    git_in(folder, "checkout", "-b", "side")
    commit("Odd", *ODD)
    git_in(folder, "checkout", "main")
    git_in(folder, "mv", "src/old.py", "src/new.py")
    commit("Rename")
    git_in(folder, "merge", "side", "-m", "Merge")
    git_in(folder, "config", "uploadpack.allowFilter", "true")
    return folder


def paths_by_subject(folder, loaded=()):
    (batch,) = commits_document(folder, loaded, None).batches
    return {commit.subject: commit.paths for commit in batch.commits}, batch.warnings


def test_paths_are_against_the_first_parent_from_any_folder_of_the_clone(busy):
    paths, warnings = paths_by_subject(busy / "src")
    assert (paths["Odd"], paths["Merge"], paths["Rename"]) == (ODD, ODD, ("src/new.py", "src/old.py"))
    assert (paths["Mend the cart"], warnings) == ((), [])


def test_a_shallow_clones_oldest_commit_claims_no_file(busy, tmp_path):
    git_in(tmp_path, "clone", "--depth=2", busy.as_uri(), "shallow")
    assert paths_by_subject(tmp_path / "shallow") == ({"Merge": ODD, "Odd": None, "Rename": None}, [])


@pytest.mark.parametrize(("left_out", "merged"), [("blob:none", ODD), ("tree:0", None)])
def test_a_partial_clone_fetches_nothing(busy, tmp_path, left_out, merged):
    git_in(tmp_path, "clone", "--no-checkout", f"--filter={left_out}", busy.as_uri(), "partial")
    git_in(busy, "commit", "--allow-empty", "-m", "Later")
    before = git_in(tmp_path / "partial", "count-objects", "-v")
    paths, warnings = paths_by_subject(tmp_path / "partial", git_in(busy, "rev-list", "-2", "HEAD").split())
    assert (paths["Merge"], len(warnings)) == (merged, merged is None)
    assert git_in(tmp_path / "partial", "count-objects", "-v") == before


def test_tested_commits_come_first_and_a_later_load_adds_the_rest(ci, busy, monkeypatch):
    tested = git_in(busy, "rev-parse", "HEAD~2").strip()
    (busy / "results.csv").write_text(f"commit,test,status\n{tested},cart,passed\n")
    with monkeypatch.context() as patch:
        patch.setattr("ciview.sources.git._MOST_DIFFS", 1)
        assert "only 1 commits" in ci.load(busy / "results.csv", git=busy).warnings[0]
    assert ci.sql("select commit, path from changed_files").rows() == [(tested, "src/old.py")]
    assert ci.load(git=busy).changed_files == ci.sql("from changed_files").height == 3 + 2 * len(ODD)
