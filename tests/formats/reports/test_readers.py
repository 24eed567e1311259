import json
import shutil
from datetime import UTC, datetime

import pytest

from ciview import formats
from ciview.errors import FormatError
from tests.formats.reports.reading import OUTPUT, WRITTEN, marks, read, saved


def cart(prefix, adds=".", settles="F.", totals="FFF", ships="s", **more):
    tests = {"adds": adds, "settles": settles, "totals": totals, "ships": ships} | more
    return {prefix + name: attempts for name, attempts in tests.items()}


PLAYWRIGHT = "[desktop] cart.spec.js::cart › "
RATES = {"test_cart.TestTax::test_rate[a::b]": ".", "test_cart.TestTax::test_rate[2]": "."}
PYTEST = cart("test_cart::test_") | RATES
HOOK = {'stock "before all" hook for "counts"': "F"}
CTEST = {"adds": ".", "totals": "F", "ships": "s"}


def once(prefix, suffix="", **more):
    return {prefix + name + suffix: attempts for name, attempts in (CTEST | more).items()}


SAMPLES = {
    OUTPUT / "robot.xml": ("robot", once("shop.Cart::", settles="F") | {"shop.Stock::counts": "F"}),
    OUTPUT / "robot-merged.xml": ("robot", once("shop.Cart::", settles="F.") | {"shop.Stock::counts": "F"}),
    OUTPUT / "cucumber.json": ("cucumber-json", once("cart::", refunds="F") | {"cart::totals (2)": "."}),
    OUTPUT / "behave.json": (
        "cucumber-json",
        {"cart::adds": ".", "cart::ships": "s", "cart::refunds": "F"}
        | {"cart::totals -- @1.1": "F", "cart::totals -- @1.2": "."},
    ),
    OUTPUT / "mochawesome.json": ("mochawesome", once("cart ") | HOOK | {"stock counts": "s"}),
    OUTPUT / "pytest-reportlog.jsonl": ("pytest-reportlog", cart("test_cart::test_", counts="F", rates="F")),
    OUTPUT / "gtest.json": ("gtest-json", once("Cart::") | {"Stock::counts": "."}),
    OUTPUT / "libtest.jsonl": ("libtest-json", CTEST),
    OUTPUT / "lit.json": ("lit-json", once("cart.cart::", ".test", settles="F.")),
    OUTPUT / "bats.tap": ("tap", CTEST),
    OUTPUT / "mocha.tap": ("tap", once("cart ") | HOOK),
    OUTPUT / "node.tap": ("tap", once("cart > ", refunds="s")),
    OUTPUT / "perl.tap": (
        "tap",
        {"adds": ".", "cart > totals": "F", "cart > test 2": ".", "test 3": "s", "refunds": "s"},
    ),
    OUTPUT / "tape.tap": ("tap", {"adds::should be strictly equal": ".", "totals::should be strictly equal": "F"}),
    WRITTEN / "dart.jsonl": ("dart-json", once("cart_test.dart::", settles="F.") | {"stock_test.dart": "F"}),
    WRITTEN / "jenkins.json": ("jenkins-json", once("shop.Cart::", settles="F.")),
    WRITTEN / "open-test-events.xml": ("open-test-reporting", once("shop.Cart::", "()") | {"shop.Cart": "F"}),
    WRITTEN / "open-test-hierarchy.xml": ("open-test-reporting", {"Cart::adds": ".", "Cart::totals": "F"}),
    OUTPUT / "pytest.xml": ("junit", PYTEST),
    OUTPUT / "pytest.json": ("pytest-json", cart("test_cart::test_", totals="F") | RATES),
    min(OUTPUT.glob("allure-results/*")): ("allure", PYTEST),
    max(OUTPUT.glob("allure2/data/test-cases/*")): ("allure", PYTEST),
    max(OUTPUT.glob("allure3/data/test-results/*")): ("allure", PYTEST),
    OUTPUT / "jest.xml": ("junit", cart("cart ", settles=".", totals="F")),
    OUTPUT / "jest.json": ("jest-json", cart("cart ") | {"broken.test.js": "F"}),
    OUTPUT / "vitest.xml": ("junit", cart("v/cart.test.mjs::cart > ", settles=".")),
    OUTPUT / "vitest.json": ("jest-json", cart("cart ")),
    OUTPUT / "mocha-xunit.xml": ("junit", cart("cart ", settles=".", totals="F") | HOOK),
    OUTPUT / "mocha.json": ("mocha-json", cart("cart ") | HOOK),
    OUTPUT / "playwright.xml": ("junit", cart(PLAYWRIGHT, refunds=".")),
    OUTPUT / "playwright-no-retries.xml": ("junit", cart(PLAYWRIGHT, settles=".", totals="F", refunds=".")),
    OUTPUT / "playwright-ctrf.json": ("ctrf", cart(PLAYWRIGHT, refunds=".")),
    OUTPUT / "playwright-merged.json": ("playwright-json", cart(PLAYWRIGHT, refunds=".")),
    OUTPUT / "playwright-merged.html": ("playwright-html", cart(PLAYWRIGHT, refunds=".")),
    OUTPUT / "playwright-shard-1.jsonl": ("playwright-blob", {f"{PLAYWRIGHT}adds": ".", f"{PLAYWRIGHT}settles": "F."}),
    OUTPUT / "ctest.xml": ("ctest", CTEST),
    OUTPUT / "ctest-junit.xml": ("junit", CTEST),
    OUTPUT / "go.jsonl": (
        "go-test-json",
        {"example.com/shop/broken": "F"}
        | {
            f"example.com/shop/cart::Test{n}": m
            for n, m in zip(("Adds", "Totals/vat", "Totals", "Ships"), ".FFs", strict=True)
        }
        | {"example.com/shop/slow::TestWaits": "s", "example.com/shop/slow::TestHangs": "F"},
    ),
    WRITTEN / "results.trx": (
        "trx",
        {"Shop.Cart::Adds": ".", "Shop.Cart::Totals (1)": ".", "Shop.Cart::Totals (2)": "F", "Shop.Cart::Ships": "s"},
    ),
    WRITTEN / "nunit.xml": (
        "nunit",
        {"Shop.Cart::Adds": ".", "Shop.Cart::Totals(2)": "F", "Shop.Cart::Ships": "s", "Shop.Cart": "F"},
    ),
    WRITTEN / "nunit2.xml": ("nunit", {"Cart.adds": ".", "Cart.totals": "F", "Cart.ships": "s"}),
    WRITTEN / "xunit.xml": (
        "xunit",
        {"Shop.Cart::Adds": ".", "Shop.Cart::Totals(n: 2)": "F", "Shop.Cart::Ships": "s", "Shop.Basket": "F"},
    ),
    WRITTEN / "testng.xml": (
        "testng",
        {"shop.Cart::settles": "F.", "shop.Cart::pays": "F.", "shop.Cart::ships": "s", "shop.Cart::close": "F"}
        | {"shop.Cart::totals[shop.Item]": "F", "shop.Cart::totals[shop.Item] (2)": "."},
    ),
    WRITTEN / "rspec.json": (
        "rspec-json",
        {"spec.cart_spec::Cart ships": "s", "(outside any test)": "F"}
        | {"spec.cart_spec::Cart totals": "F", "spec.cart_spec::Cart totals (2)": "."},
    ),
    WRITTEN / "bazel.jsonl": ("bazel-bep", {"//cart:settles": "F.", "//cart:adds": "s", "//cart:totals": "F"}),
    WRITTEN / "ctrf.json": ("ctrf", {"cart::settles": "F.", "cart::totals": "FFF", "pays": "F.", "ships": "s"}),
}


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_a_report_is_told_by_content_and_gives_every_attempt(path):
    name, expected = SAMPLES[path]
    batch = read(path)
    assert (formats.identify(path).name, marks(batch)) == (name, expected)
    assert not batch.jobs
    if name not in ("bazel-bep", "playwright-blob"):
        said = "expected 2, got 1" if path.name == "tape.tap" else "1 is not 2"
        assert any(said in text for text in batch.results.filter(status="failed")["message"].drop_nulls())


@pytest.mark.parametrize(
    ("name", "seconds"),
    [("results.trx", 62.5), ("nunit.xml", 0.25), ("nunit2.xml", 0.25), ("xunit.xml", 0.25), ("testng.xml", 0.25),
     ("bazel.jsonl", 60.25), ("ctrf.json", 0.25), ("jenkins.json", 0.25), ("open-test-events.xml", 0.25),
     ("open-test-hierarchy.xml", 60.25)],
)  # fmt: skip
def test_durations_are_seconds_and_times_are_utc(name, seconds):
    batch = read(WRITTEN / name)
    assert batch.results["duration_s"].max() == seconds
    assert batch.origin.time.replace(microsecond=0) == datetime(2026, 3, 1, 14, 30, tzinfo=UTC)


def test_only_producers_that_hide_retries_are_warned_of():
    warned = {path.name for path in SAMPLES if read(path).warnings}
    assert warned == {
        "pytest.json", "jest.xml", "vitest.xml", "mocha-xunit.xml", "playwright-no-retries.xml", "ctest.xml",
        "ctest-junit.xml", "nunit.xml", "rspec.json", "mochawesome.json",
    }  # fmt: skip


@pytest.mark.parametrize(
    "content",
    [
        '{"name": "shop", "scripts": {"test": "jest"}, "config": {"projects": []}}',
        '{"uuid": "1", "children": ["2"], "befores": [{"name": "db", "status": "passed"}], "start": 1, "stop": 2}',
        '<robot name="arm"><link name="base"/></robot>',
        '<events><started id="1"/></events>',
        '[{"name": "page", "elements": [{"type": "text"}]}]',
        "ok, here are my notes\n1..3 are done\n",
        "# TAP\n\nIt looks like this:\n\n1..1\nok 1\n",
        '[{"uid": "1", "name": "a", "time": {"start": 1}, "status": "passed"}]',
        '<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.1.0"><id>bin</id></assembly>',
        "<Site><Build/></Site>",
        '# Reports\n\nOne looks like this:\n\n```json\n{"numTotalTests": 1}\n```\n',
        "# Status\n\n| test | status |\n|---|---|\n| a | ok |\n",
        "name,status\nAda,active\n",
    ],
)
def test_a_look_alike_is_no_report(tmp_path, content):
    assert formats.identify(saved(tmp_path, content)) is None


@pytest.mark.parametrize("name", ["jest.json", "jest.xml"])
def test_a_report_may_stand_between_a_banner_and_other_output(tmp_path, name):
    text = f"\n> shop@1.0.0 test\n> jest --json\n\n{(OUTPUT / name).read_text()}\nDone in 2s.\n"
    assert marks(read(saved(tmp_path, text))) == SAMPLES[OUTPUT / name][1]


def test_a_status_that_is_not_known_is_refused_by_name(tmp_path):
    with pytest.raises(FormatError, match="test 'ships' has the unknown status 'postponed'"):
        read(saved(tmp_path, (WRITTEN / "ctrf.json").read_text().replace("pending", "postponed")))


def test_a_title_in_two_files_is_two_tests_whichever_ends_first(tmp_path):
    files = [
        {"name": f"/ci/{name}.test.js", "assertionResults": [{"fullName": "renders \ud83d", "status": status}]}
        for name, status in (("menu", "failed"), ("button", "passed"))
    ]
    batch = read(saved(tmp_path, json.dumps({"testResults": files})))
    assert marks(batch) == {"button.test.js > renders": ".", "menu.test.js > renders": "F"}


def go_events(*events):
    keys = ("Action", "Test", "Output")
    return "".join(json.dumps({"Package": "p"} | dict(zip(keys, event, strict=False))) + "\n" for event in events)


def test_a_cached_go_test_did_not_run_but_a_cached_rerun_passed(tmp_path):
    cached = ("output", None, "ok  \tp\t(cached)\n"), ("pass",)
    assert marks(read(saved(tmp_path, go_events(("pass", "TestA"), *cached)))) == {"p::TestA": "s"}
    rerun = "go: downloading x v1\n" + go_events(("fail", "TestA"), ("fail",), ("pass", "TestA"), *cached)
    assert marks(read(saved(tmp_path, rerun))) == {"p::TestA": "F."}


def test_a_go_package_that_does_not_build_has_the_compilers_words():
    assert "undefined: absent" in read(OUTPUT / "go.jsonl").results["message"][0]


def test_a_go_package_may_fail_to_build_in_plain_text(tmp_path):
    text = go_events(("pass", "TestA"), ("pass",)) + "FAIL\tq [build failed]\n"
    assert marks(read(saved(tmp_path, text))) == {"p::TestA": ".", "q": "F"}


def test_gos_events_may_hold_benchmarks_with_or_without_tests(tmp_path):
    line = ("output", "BenchmarkSum", "BenchmarkSum-2 \t"), ("output", "BenchmarkSum", " 2000\t 144.8 ns/op\n")
    alone = read(saved(tmp_path, go_events(("run", "BenchmarkSum"), *line, ("pass",))))
    assert (alone.measurements["value"].to_list(), list(alone.jobs), list(alone.warnings)) == ([144.8], [], [])
    both = read(saved(tmp_path, go_events(("pass", "TestA"), *line, ("pass",))))
    assert (both.measurements["value"].to_list(), marks(both)) == ([144.8], {"p::TestA": "."})


def test_pytests_json_may_give_the_outcome_of_subtests(tmp_path):
    batch = read(saved(tmp_path, json.dumps({"tests": [{"nodeid": "a.py::test_b", "outcome": "subtests passed"}]})))
    assert marks(batch) == {"a::test_b": "."}
    assert "subtest" in batch.warnings[0]


def test_allure_placeholders_are_no_attempts(tmp_path):
    cases = [("ran", "unknown", True), ("ran", "passed", False), ("never", "unknown", False)]
    for number, (name, status, hidden) in enumerate(cases):
        case = {"uid": number, "fullName": f"cart#{name}", "time": {}, "status": status, "hidden": hidden}
        path = saved(tmp_path, json.dumps(case), f"data/test-cases/{number}.json")
    assert marks(read(path)) == {"cart::ran": ".", "cart::never": "s"}


def test_a_damaged_allure_file_costs_only_its_own_attempt(tmp_path):
    folder = shutil.copytree(OUTPUT / "allure-results", tmp_path / "results")
    saved(folder, '{"name": "test_cut", "sta', "0-result.json")
    batch = read(max(folder.iterdir()))
    assert marks(batch) == PYTEST
    assert batch.jobs[0].missing
    assert "0-result.json" in batch.warnings[1]


def test_a_report_of_several_files_is_given_once_when_each_is_read():
    files = list(OUTPUT.glob("allure-results/*"))
    assert len([batch for file in files for batch in formats.read(formats.named("allure"), file)]) == 1


@pytest.mark.parametrize(
    "suites",
    [
        '<suite name="nightly"><suite name="Cart Totals" source="/t/cart_totals.robot">{}</suite></suite>',
        '<suite name="nightly" source="/t/01__cart_totals.robot">{}</suite>',
    ],
)
def test_outputs_that_rebot_gathered_keep_the_names_that_they_ran_under(tmp_path, suites):
    body = suites.format('<test name="adds"><status status="PASS"/></test>')
    (tmp_path / "output.xml").write_text(f'<robot generator="Rebot 7.0">{body}</robot>')
    assert marks(read(tmp_path / "output.xml")) == {"Cart Totals::adds": "."}
