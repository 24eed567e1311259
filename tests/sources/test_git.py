import os
import subprocess

import pytest

from ciview.sources.git import commits_document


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
