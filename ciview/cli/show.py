"""`ciview show` and `ciview sql`."""

from __future__ import annotations

import inspect
from enum import StrEnum
from typing import Annotated

import typer
from typer import Argument, Option

from ciview.cli.options import Db, Project, SettingsFile, Since, Until, history
from ciview.cli.terminal import warn
from ciview.errors import UsageError

_VIEWS = (
    "summary, flakiness, failures, breakages, fixes, costs, clusters, warnings, changes, compare, benchmarks, levels, "
    "commits, builds, configs, runners, untested, triage, run_summary, run_jobs, run_annotations, policy, "
    "transitions, issues, quarantine, blockers"
)


class Shape(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    markdown = "markdown"


class Runner(StrEnum):
    pytest = "pytest"
    go = "go"
    bazel = "bazel"


Rules = Annotated[
    str | None, Option(metavar="NAME", help="The test policy's rules: verdicts (the default), ray or ray-release.")
]
OutputFormat = Annotated[
    Shape, Option("--format", help="table is for reading; csv and json hold every row and column.")
]
_Limit = Annotated[int | None, Option(metavar="N", min=0, help="Rows to print; 0 is all. A table's default is 25.")]
_Name = Annotated[str | None, Option(metavar="NAME", help="Only this one; * matches anything.")]


def show(
    view: Annotated[str, Argument(help=f"One of: {_VIEWS}.")],
    since: Since = None,
    until: Until = None,
    branch: _Name = None,
    workflow: _Name = None,
    config: _Name = None,
    test: _Name = None,
    owner: _Name = None,
    base: Annotated[str | None, Option(metavar="SHA", help="compare: the commit to compare with.")] = None,
    head: Annotated[str | None, Option(metavar="SHA", help="compare: the commit to judge.")] = None,
    threshold: Annotated[
        float | None, Option(metavar="PCT", min=0, help="compare: a fixed cut, not the noise.")
    ] = None,
    fail_on_regression: Annotated[
        bool, Option("--fail-on-regression", help="compare: exit 1 if any is worse.")
    ] = False,
    commit: Annotated[str | None, Option(metavar="SHA", help="triage, run_*: the commit, in full or short.")] = None,
    pr: Annotated[int | None, Option(metavar="N", help="triage, run_*: this pull request's newest commit.")] = None,
    run: Annotated[str | None, Option(metavar="NAME", help="run_*: only this run.")] = None,
    fail_on_new: Annotated[
        bool, Option("--fail-on-new", help="triage: exit 1 if a failure is new, or nothing excuses it.")
    ] = False,
    rules: Rules = None,
    runner: Annotated[
        Runner | None, Option("--for", help="quarantine: print what makes this runner skip them.")
    ] = None,
    format: OutputFormat = Shape.table,
    limit: _Limit = None,
    db: Db = None,
    project: Project = None,
    settings: SettingsFile = None,
) -> None:
    """Print a view of the history, its most important rows first."""
    from ciview.analysis.views.triage import blocks
    from ciview.cli import documents
    from ciview.cli.output import print_frame, print_text

    view = view.replace("-", "_")
    if view not in _VIEWS.split(", "):
        raise UsageError(f"there is no view {view!r}; the views are {_VIEWS}")
    ci = history(db, project, settings)
    narrowing = {"since": since, "until": until, "branch": branch, "workflow": workflow}
    narrowing |= {"config": config, "test": test, "owner": owner}
    own = {"base": base, "head": head, "threshold": threshold, "commit": commit, "pr": pr, "run": run, "rules": rules}
    given = {name: value for name, value in {**narrowing, **own}.items() if value is not None}
    method = getattr(ci, view)
    _check_arguments(view, inspect.signature(method), set(given), set(narrowing))
    for flag, used, its_view in (
        ("fail-on-regression", fail_on_regression, "compare"),
        ("fail-on-new", fail_on_new, "triage"),
        ("for", runner, "quarantine"),
    ):
        if used and view != its_view:
            raise UsageError(f"{view} does not take --{flag}")
    frame = method(**given)
    for note in ci.notes():
        warn(note)
    if runner:
        print_text(documents.runner_arguments(ci, frame, runner))
    elif format == "markdown" and (document := documents.markdown_document(ci, view, frame, given)):
        print_text(document)
    elif view == "triage" and format == "table":
        documents.print_triage(frame, ci.revision(commit, pr), limit)
    else:
        print_frame(frame, format, view=view, limit=limit)
    if fail_on_regression and (frame["verdict"] == "worse").any():
        raise typer.Exit(1)
    if fail_on_new and blocks(frame, ci.revision(commit, pr)):
        raise typer.Exit(1)


def _check_arguments(view: str, signature: inspect.Signature, given: set[str], narrowing: set[str]) -> None:
    own = {name: p for name, p in signature.parameters.items() if p.kind is not p.VAR_KEYWORD}
    if surplus := given - own.keys() - (narrowing if len(own) < len(signature.parameters) else set()):
        raise UsageError(f"{view} does not take --{min(surplus)}")
    if missing := [name for name, p in own.items() if p.default is p.empty and name not in given]:
        raise UsageError(f"{view} needs {' and '.join(f'--{name}' for name in missing)}")


def sql(
    query: Annotated[str, Argument(help="One SELECT, in DuckDB's dialect. 'show tables' lists what it may read.")],
    format: OutputFormat = Shape.table,
    limit: _Limit = None,
    db: Db = None,
    project: Project = None,
    settings: SettingsFile = None,
) -> None:
    """Run read-only SQL on the tables and views."""
    from ciview.cli.output import print_frame

    print_frame(history(db, project, settings).sql(query), format, limit=limit)
