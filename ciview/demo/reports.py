"""The reports that jobs upload: JUnit XML, pytest-benchmark's JSON and github-action-benchmark's data.js."""

from __future__ import annotations

import json
from itertools import groupby
from operator import attrgetter
from xml.sax.saxutils import escape, quoteattr

from ciview.demo.languages import LANGUAGES, language_of
from ciview.demo.world import Attempt, Job, Measured, World

_ROUNDS = 50
_SPREAD = 0.03


def junit(job: Job) -> str:
    cases = [_case(test, list(attempts)) for test, attempts in groupby(job.attempts, attrgetter("test"))]
    skipped = sum(attempt.skipped is not None for attempt in job.attempts)
    runner = LANGUAGES[job.kind.language].runner
    suite = (
        f'name="{runner}" errors="0" failures="{len(job.failed_tests)}" skipped="{skipped}" tests="{len(cases)}" '
        f'time="{sum(attempt.seconds for attempt in job.attempts):.3f}" timestamp="{job.started_at.isoformat()}"'
    )
    opening = f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="{runner} tests"><testsuite {suite}>'
    return "\n".join([opening, *cases, "</testsuite></testsuites>\n"])


def _case(test: str, attempts: list[Attempt]) -> str:
    """Retries are written in Surefire's way, the only usual one that keeps their messages."""
    module, _, name = test.partition("::")
    last = attempts[-1]
    opening = (
        f'<testcase classname="{module}" name="{name}" time="{(attempts[0] if last.failure else last).seconds:.3f}"'
    )
    if last.skipped:
        return f'{opening}><skipped type="pytest.skip" message={quoteattr(last.skipped)}/></testcase>'
    if len(attempts) == 1 and not last.failure:
        return f"{opening}/>"
    children = []
    for index, (_, seconds, failure, _) in enumerate(attempts):
        if failure:
            tag = "flakyFailure" if not last.failure else "rerunFailure" if index else "failure"
            time = "" if tag == "failure" else f' time="{seconds:.3f}"'
            message = quoteattr(language_of(test).headline(failure.says))
            children.append(f"<{tag} message={message}{time}>{escape(failure.traceback)}</{tag}>")
    return f"{opening}>{''.join(children)}</testcase>"


def data_js(world: World) -> str:
    url = world.scenario.url
    entries: dict[str, list[object]] = {}
    for run in world.measured:
        if not run.pull:
            commit = {
                "author": {"name": run.commit.author},
                "id": run.commit.sha,
                "message": run.commit.subject,
                "timestamp": run.commit.time.isoformat(),
                "url": f"{url}/commit/{run.commit.sha}",
            }
            benches = [
                {
                    "name": name,
                    "value": float(f"{rate:.6g}"),
                    "unit": "iter/sec",
                    "range": f"stddev: {_SPREAD / rate:.3g}",
                    "extra": f"rounds: {_ROUNDS}",
                }
                for name, rate in run.rates.items()
            ]
            entry = {"commit": commit, "date": int(run.time.timestamp() * 1000), "tool": "pytest", "benches": benches}
            entries.setdefault(run.suite, []).append(entry)
    updated = int(world.scenario.end.timestamp() * 1000)
    return f"window.BENCHMARK_DATA = {json.dumps({'lastUpdate': updated, 'repoUrl': url, 'entries': entries})}\n"


def pytest_benchmark(world: World, run: Measured) -> str:
    benchmarks = [
        {
            "name": name.partition("::")[2],
            "fullname": name,
            "stats": {"mean": float(f"{1 / rate:.6g}"), "stddev": float(f"{_SPREAD / rate:.3g}"), "rounds": _ROUNDS},
        }
        for name, rate in run.rates.items()
    ]
    report = {
        "machine_info": {"cpu": {"brand_raw": world.scenario.suites[run.suite].machine}},
        "commit_info": {"id": run.commit.sha, "branch": "(detached head)"},
        "benchmarks": benchmarks,
        "datetime": run.time.isoformat(),
    }
    return json.dumps(report, indent=1)
