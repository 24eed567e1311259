"""Ctrl-C ends a report without a word, and its kernel with it."""

import os
import signal
import subprocess
import sys

import nbformat
import pytest

from ciview import CiviewError
from ciview.report.site import Subject, write_page
from tests.histories import load, trunk

# `python -m` finds this in the working folder first. It never answers, like a kernel that is slow to start.
SLOW_KERNEL = """
import os, pathlib, signal, time
pathlib.Path("pid").write_text(str(os.getpid()))
os.kill(os.getppid(), signal.SIGINT)
time.sleep(100)
"""


@pytest.fixture
def notebook(tmp_path):
    def write(code):
        nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]), tmp_path / "mine.ipynb")
        return str(tmp_path / "mine.ipynb")

    return write


def test_ctrl_c_while_the_kernel_starts(ci, tmp_path, notebook):
    load(ci, trunk("a", "."))
    (tmp_path / "ipykernel_launcher.py").write_text(SLOW_KERNEL)
    command = [sys.executable, "-m", "ciview", "report", notebook("1"), "--db", ci.path]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=90)
    assert (done.returncode, done.stderr, list(tmp_path.glob("*.html"))) == (130, "", [])
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_a_kernel_that_dies_is_no_ctrl_c(tmp_path, notebook):
    before = signal.getsignal(signal.SIGINT)
    with pytest.raises(CiviewError, match="stopped its kernel"):
        write_page(Subject({}), notebook("import os; os._exit(1)"), {}, tmp_path / "mine.html")
    assert signal.getsignal(signal.SIGINT) is before
