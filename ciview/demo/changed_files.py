"""The paths that each simulated commit changed, as a table of commits."""

from __future__ import annotations

import csv
import io
from random import Random

from ciview.demo.languages import language_of
from ciview.demo.world import Commit, World

_DOCUMENTS_ONLY = 0.15
_EDITS_ITS_TEST = 0.4
_BREAKS_FROM_AFAR = 0.3  # A change often breaks the tests of code that only calls it.


def table(world: World) -> str:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    rows.writerow(("commit", "parent", "path"))
    for commit in {each.sha: each for each in (*world.trunk, *(run.commit for run in world.runs))}.values():
        if commit.parent:
            rows.writerows((commit.sha, commit.parent.sha, path) for path in paths_of(world, commit))
    return text.getvalue()


def paths_of(world: World, commit: Commit) -> list[str]:
    scenario, random = world.scenario, Random(commit.sha)
    own = commit.milestones - (commit.parent.landed if commit.parent else frozenset())
    if stated := {path for name in own for path in scenario.milestones[name].paths}:
        return sorted(stated)
    if not (commit.area and (commit.mistake or own or random.random() > _DOCUMENTS_ONLY)):
        return [f"docs/{commit.area or 'index'}.md"]
    tests = scenario.tests_of(commit.area)
    near = random.choices(tests, k=random.randint(1, 3))
    if commit.mistake and (commit.mistake.job or random.random() > _BREAKS_FROM_AFAR):
        near[0] = commit.mistake.tests[0]
    paths = {language_of(test).source_file(test) for test in near}
    return sorted(paths | {language_of(test).test_file(test) for test in near if random.random() < _EDITS_ITS_TEST})
