"""`ciview load` and `ciview loads`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ciview.cli.options import Db, Project, SettingsFile, history
from ciview.cli.show import Format, OutputFormat
from ciview.cli.terminal import progress_bar, say, warn, warn_all
from ciview.disk.paths import database_path
from ciview.errors import UsageError
from ciview.settings import settings_for
from ciview.text.figures import count

if TYPE_CHECKING:
    from ciview.loading.load import LoadSummary


def _field(help: str, metavar: str = "NAME") -> Any:
    return Option(help=help, metavar=metavar)


def load(
    paths: Annotated[
        list[Path] | None, Argument(help="Files, folders, zip and tar archives.", show_default=False)
    ] = None,
    pattern: Annotated[str | None, _field("Fields in each file's path: '{commit}/{job}.xml'.", "TEXT")] = None,
    manifest: Annotated[Path | None, _field("A table with a path column and any fields.", "FILE")] = None,
    format: Annotated[str | None, Option("--as", metavar="FORMAT", help="Default: told by content.")] = None,
    git: Annotated[Path | None, _field("A clone, for commit order, subjects and authors.", "REPO")] = None,
    trunk: Annotated[str | None, _field("The default branch, if not main or master.", "BRANCH")] = None,
    run: Annotated[str | None, _field("The run that the files belong to.")] = None,
    run_attempt: Annotated[str | None, _field("2, 3, … for a re-run.", "N")] = None,
    commit: Annotated[str | None, _field("The commit that was tested.", "SHA")] = None,
    branch: Annotated[str | None, _field("Its branch.")] = None,
    pr: Annotated[str | None, _field("Its pull request.", "N")] = None,
    base: Annotated[str | None, _field("The pull request's merge base.", "SHA")] = None,
    workflow: Annotated[str | None, _field("The workflow or pipeline.")] = None,
    event: Annotated[str | None, _field("Its trigger: push, pull_request, merge_group or schedule.")] = None,
    job: Annotated[str | None, _field("The job.")] = None,
    config: Annotated[str | None, _field("Default: the job's name without its shard number.")] = None,
    runner: Annotated[str | None, _field("The machine.")] = None,
    suite: Annotated[str | None, _field("The suite that benchmarks belong to.")] = None,
    time: Annotated[str | None, _field("When the job began.", "WHEN")] = None,
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read 01/02/2026.", show_default=False)
    ] = None,
    decimal_comma: Annotated[
        bool | None, Option("--decimal-comma/--decimal-point", help="How to read 1,234 in a table.", show_default=False)
    ] = None,
    db: Db = None,
    project: Project = None,
    settings: SettingsFile = None,
) -> None:
    """Load test reports, tables and benchmark results. Loading twice is the same as once."""
    # This runs in every CI job, so it does without `History`, which imports all the analysis.
    from ciview.loading import load as loading
    from ciview.store.database import choose_project

    database = database_path(db)
    usual_trunk = settings_for(database, settings).trunk
    request = loading.request_for(
        paths or (),
        pattern=pattern, manifest=manifest, format=format, git=git, trunk=trunk,
        run=run, run_attempt=run_attempt, commit=commit, branch=branch, pr=pr, base=base,
        workflow=workflow, event=event, job=job, config=config, runner=runner, suite=suite, time=time,
        day_first=day_first, decimal_comma=decimal_comma,
    )  # fmt: skip
    with progress_bar("Loading") as progress:
        summary = loading.load(choose_project(database, project, may_be_new=True), request, usual_trunk, progress)
    _print_summary(summary)
    raise typer.Exit(1 if summary.refused else 0)


def _print_summary(summary: LoadSummary) -> None:
    warn_all(summary.warnings)
    for refusal in summary.refused:
        warn(f"refused {refusal.name}: {refusal.cause}", "red")
    say(str(summary))


def loads(
    undo: Annotated[int | None, Option(metavar="ID", help="Take this load back.")] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
    format: OutputFormat = Format.table,
    db: Db = None,
    project: Project = None,
    settings: SettingsFile = None,
    mask: Annotated[bool, Option("--mask", help="Mask the secrets that an earlier version stored.")] = False,
) -> None:
    """List what was loaded, take one load back, or mask stored secrets."""
    from ciview.cli.output import print_frame
    from ciview.store.loads import LOADS

    ci = history(db, project, settings)
    if mask:
        if undo is not None:
            raise UsageError("give --undo or --mask, not both")
        say(f"Masked secrets in {count(ci.mask_secrets(), 'text')}. Exports and reports made before still hold them.")
        return
    if undo is None:
        print_frame(ci.loads(), format, shape=LOADS, limit=0)
        return
    chosen = ci.loads().filter(id=undo)
    if chosen.height and not yes:
        held = chosen.row(0, named=True)
        warn(f"Load {undo}, {held['source']}, holds {count(held['results'], 'result')} and "
             f"{count(held['measurements'], 'measurement')} in {count(held['jobs'], 'job')} "
             f"of {count(held['runs'], 'run')}.", None)  # fmt: skip
        warn("Remove what no other load also brought? [y/N]", None)
        answer = sys.stdin.readline()
        if not answer:
            raise UsageError("there is nobody to ask: add --yes")
        if answer.strip().lower() not in ("y", "yes"):
            say("Nothing was removed.")
            return
    gone = ci.undo(undo)
    removed = ", ".join(count(gone[f"{noun}s"], noun) for noun in ("run", "job", "result", "measurement"))
    say(f"Took back load {undo}: removed {removed}. What other loads brought too is kept.")
