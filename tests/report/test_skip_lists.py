import re
import subprocess
import sys

import pytest

from ciview.report.skip_lists import skip_list
from ciview.sources.bazel import missing_targets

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


def test_bazels_query_names_each_target_in_full():
    (query,), _ = skip_list("bazel-query", {"//rl", "@//rl:c++.io"}, [])
    pattern = re.search(r'filter\("(.*?)"', query)[1]
    labels = ["//rl:rl", "//rl:c++.io", "//rl:rl2", "//rl:c++_io"]
    assert [label for label in labels if re.search(pattern, label)] == labels[:2]


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for Bazel is a shell script")
def test_bazel_is_asked_which_targets_exist(tmp_path, monkeypatch):
    bazel, labels = tmp_path / "bazel", ["//rl", "@//rl:io", "//rl:gone"]
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "MODULE.bazel").touch()
    assert missing_targets(labels) is None
    for status, missing in ((3, {"//rl:gone"}), (2, None)):
        bazel.write_text(f"#!/bin/sh\necho //rl:rl\necho //rl:io\nexit {status}\n")
        bazel.chmod(0o755)
        assert missing_targets(labels) == missing


def test_maven_and_gradle_skip_methods_and_classes():
    named = {"shop.Cart", "shop.Cart::rate(boolean)[1]", "shop.Cart::rate(boolean)[2]", "shop.Cart$Tax::vat()", "Till"}
    held = named | {"shop.Cart::adds an item", "shop.Cart::[1] true"}
    assert skip_list("maven", held, held) == (["Till", "shop.Cart#rate", "shop.Cart$Tax#vat"], sorted(held - named))
    script = "\n".join(skip_list("gradle", held, held).lines)
    excluded = re.findall(r"excludeTestsMatching\('(.*)'\)", script)
    assert excluded == ["Till", "shop.Cart.rate", "shop.Cart.vat", "shop.Cart$Tax.vat"]


def test_a_name_cannot_become_another_argument():
    held = {"test_a.py::test_b\n-p evil", "//a:b; rm -rf .", "--exec=x", "a.B::c'); evil('"}
    for runner in ("pytest", "go", "bazel", "maven"):
        assert skip_list(runner, held, held) == ([], sorted(held))
