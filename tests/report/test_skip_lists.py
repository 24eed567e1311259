import subprocess
import sys

from ciview.report.skip_lists import skip_list

TESTS = """import pytest
def test_read(): pass
def test_read_twice(): pass
def test_write(): pass
@pytest.mark.parametrize("name", ["a b", "c"])
def test_open(name): pass
class TestPipe:
    def test_close(self): pass
"""


def test_pytest_skips_exactly_the_quarantined(tmp_path):
    (tmp_path / "suite").mkdir()
    (tmp_path / "suite/test_io.py").write_text(TESTS)
    held = {"suite.test_io::test_read", "suite/test_io.py::test_open[a b]", "suite.test_io.TestPipe::test_close"}
    others = {f"suite.test_io::{name}" for name in ("test_read_twice", "test_write", "test_open[c]")}
    lines, left_out = skip_list("pytest", held, held | others)
    (tmp_path / "skip.txt").write_text("\n".join(lines))
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "--collect-only", "-q", "@skip.txt"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert {line.replace("/test_io.py", ".test_io") for line in printed.splitlines() if "::" in line} == others
    assert not left_out


def test_go_skips_a_subtest_and_not_its_parent():
    held = {"example.com/db::TestOpen", "example.com/db::TestOpen/a+b", "TestClose"}
    assert skip_list("go", held, held) == ([r"^TestClose$|^TestOpen$/^a\+b$"], [])
    assert skip_list("go", [], []) == ([], [])


def test_bazel_gets_negative_patterns():
    held = {"linux://rl:tests/test_io", "darwin://rl:tests/test_io", "//:smoke"}
    assert skip_list("bazel", held, held) == (["-//:smoke", "-//rl:tests/test_io"], [])


def test_a_name_cannot_become_another_argument():
    held = {"test_a.py::test_b\n-p evil", "//a:b; rm -rf .", "--exec=x"}
    for runner in ("pytest", "go", "bazel"):
        assert skip_list(runner, held, held) == ([], sorted(held))
