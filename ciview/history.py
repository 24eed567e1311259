"""`ciview.open`, and the `History` that it gives: the one object that a notebook holds."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from datetime import date, datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import polars as pl

from ciview.analysis.scope import Scope
from ciview.disk.paths import Place, default_database
from ciview.errors import UsageError
from ciview.settings import settings_for
from ciview.store import database, loads

if TYPE_CHECKING:
    from ciview.analysis.views.catalogue import Catalogue
    from ciview.analysis.views.revision import Revision
    from ciview.analysis.window import Window
    from ciview.loading.load import LoadSummary
    from ciview.loading.pull import PullSummary

When = str | date | datetime | None


class Narrowing(TypedDict, total=False):
    """What most views take. A name matches whole, and `*` in it matches anything."""

    since: When  # A date, a time, or a span back from the newest run, such as "14d".
    until: When  # Nothing later is used.
    branch: str | None
    workflow: str | None
    config: str | None
    test: str | None
    owner: str | None


class History:
    """One project's CI history. It holds no connection between calls, and sees each load at once.

    Each view gives a polars frame with its most important rows first. Most take `since`, `until`, `branch`,
    `workflow`, `config`, `test` and `owner`.
    """

    def __init__(
        self,
        path: Place | None = None,
        *,
        project: str | None = None,
        settings: Place | None = None,
        spark: object = None,
    ) -> None:
        self.path = (Path(path) if path else default_database()).expanduser().absolute()
        if spark is not None and not self.path.is_dir():
            raise UsageError(f"Spark reads the folder that `ciview export` writes, and {self.path} is not one")
        self._project, self._spark = project, spark
        self._settings_path = Path(settings) if settings else None
        self._settings = settings_for(self.path, self._settings_path)
        self._held: Catalogue | None = None

    def __repr__(self) -> str:
        return f"ciview.History({str(self.path)!r}{f', project={self._project!r}' if self._project else ''})"

    def flakiness(self, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """Each test and job in each config: its verdict, its flake rate with a 95% interval, and its harm."""
        return self._view("flakiness", narrowing)

    def failures(self, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """Each failed attempt of a test and each failed job, with its cause and the evidence."""
        return self._view("failures", narrowing)

    def breakages(self, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """Each episode in which a test or job was broken, with its last good, first bad and fixing commit."""
        return self._view("breakages", narrowing)

    def fixes(self, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """What to fix first, by the builds that each fix wins back."""
        return self._view("fixes", narrowing)

    def costs(self, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """What each cause cost: builds, pull requests, and machine time on re-runs."""
        return self._view("costs", narrowing)

    def executions(self, series: pl.DataFrame, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """Each execution, passing ones too, of the series that a frame's `test` and `config` name: for charts."""
        return self._view("executions", narrowing, wanted=series)

    def clusters(self, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """Failures grouped by their root cause."""
        return self._view("clusters", narrowing)

    def warnings(self, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """Annotations, grouped as failures are."""
        return self._view("warnings", narrowing)

    def changes(self, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """Steps in benchmarks, and in the durations of tests and jobs."""
        return self._view("changes", narrowing)

    def benchmarks(self, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """Each benchmark and duration: its level, its noise, and the smallest change that could be detected."""
        return self._view("benchmarks", narrowing)

    def levels(self, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """Each benchmark and duration at each trunk commit, with its fitted level and noise band: for charts."""
        return self._view("levels", narrowing)

    def compare(
        self,
        base: str,
        head: str,
        threshold: float | None = None,
        *,
        config: str | None = None,
        test: str | None = None,
    ) -> pl.DataFrame:
        """Each benchmark at `head` against `base`, judged by its own noise, or by a fixed `threshold` in percent.

        `config` is the suite, and `test` the benchmark.
        """
        return self._catalogue().compare(self._project, base, head, threshold, Scope(config=config, test=test))

    def commits(self, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """Each tested commit: its status, whether it was green at its first try, and its failures by cause."""
        return self._view("commits", narrowing)

    def builds(self, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """Each build (the runs of one commit and trigger): green, or the cause that lost its first try."""
        return self._view("builds", narrowing)

    def configs(self, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """Each config, and the job names that it gathers."""
        return self._view("configs", narrowing)

    def runners(self, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """Each runner and pool: its infrastructure failures against its peers', and its queue time."""
        return self._view("runners", narrowing)

    def untested(self, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """Long-skipped and vanished tests, and jobs that gave no results."""
        return self._view("untested", narrowing)

    def summary(self, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """The figures of the weekly review. Its window is the last seven days, unless `since` is given."""
        return self._view("summary", narrowing)

    def triage(
        self,
        commit: str | None = None,
        pr: int | None = None,
        *,
        workflow: str | None = None,
        config: str | None = None,
        test: str | None = None,
        owner: str | None = None,
    ) -> pl.DataFrame:
        """Each job and test that is not green on a commit, or on a pull request's newest: new, or excused and why."""
        scope = Scope(workflow=workflow, config=config, test=test, owner=owner)
        return self._catalogue().triage(self._project, commit, pr, scope)

    def revision(self, commit: str | None = None, pr: int | None = None) -> Revision:
        """The commit that `triage` takes these arguments to mean, with its branch, its merge base and its runs."""
        return self._catalogue().revision_of(self._project, commit, pr)

    def run_summary(
        self, commit: str | None = None, pr: int | None = None, run: str | None = None, **narrowing: Unpack[Narrowing]
    ) -> pl.DataFrame:
        """Each run of a commit or pull request, or one run, or all: its status, duration and attempts."""
        return self._view("run_summary", narrowing, commit=commit, pr=pr, run=run)

    def run_jobs(
        self, commit: str | None = None, pr: int | None = None, run: str | None = None, **narrowing: Unpack[Narrowing]
    ) -> pl.DataFrame:
        """The jobs of those runs by matrix, with their parameters."""
        return self._view("run_jobs", narrowing, commit=commit, pr=pr, run=run)

    def run_annotations(
        self, commit: str | None = None, pr: int | None = None, run: str | None = None, **narrowing: Unpack[Narrowing]
    ) -> pl.DataFrame:
        """The annotations of those runs, grouped, errors first."""
        return self._view("run_annotations", narrowing, commit=commit, pr=pr, run=run)

    def policy(self, rules: str | None = None, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """Each series' state and tracking issue, by our verdicts, or by the rules "ray" or "ray-release"."""
        return self._view("policy", narrowing, rules=rules)

    def transitions(self, rules: str | None = None, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """Each move of a series from one state of the policy to another."""
        return self._view("transitions", narrowing, rules=rules)

    def issues(self, rules: str | None = None, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """The tracking issues that `ciview publish` keeps: one for each test, or for a cause that several share."""
        return self._view("issues", narrowing, rules=rules)

    def quarantine(self, rules: str | None = None, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """The tests to keep out of gating jobs, each with its age and whether it is ready to return."""
        return self._view("quarantine", narrowing, rules=rules)

    def blockers(self, rules: str | None = None, **narrowing: Unpack[Narrowing]) -> pl.DataFrame:
        """Each owner's tests that stand in the way of a release."""
        return self._view("blockers", narrowing, rules=rules)

    def window(self, since: When = None, until: When = None) -> Window:
        """What a review of this window covers, and how far to trust it. By default it is the last seven days."""
        return self._catalogue().window(self._project, since, until)

    def notes(self) -> list[str]:
        """What a reader of any view should know: that the data is simulated, or that no trunk was found."""
        return self._catalogue().notes(self._project)

    def sql(self, query: str, /, **values: object) -> pl.DataFrame:
        """Run one SELECT on the tables and views. With no project chosen, they hold all projects' rows.

        The query reads a value as `$name`, and a polars frame as the table `name`.
        """
        return self._catalogue().sql(self._project, query, values)

    def export(self, folder: Place) -> None:
        """Write every table as Parquet. `load` reads the folder back, and `ciview.open` reads it in place."""
        from ciview.loading.export import export

        export(self._catalogue().snapshots(self._project), Path(folder).expanduser())

    def load(
        self,
        *paths: Place,
        pattern: str | None = None,
        manifest: Place | None = None,
        format: str | None = None,
        git: Place | None = None,
        trunk: str | None = None,
        progress: Callable[[int, int], None] | None = None,
        **fields: object,
    ) -> LoadSummary:
        """Load files, folders and archives, as `ciview load` does. `fields` say what they belong to: `commit=…`.

        A bad file does not raise: the summary lists it under `refused`.
        """
        from ciview.loading.load import load, request_for

        request = request_for(paths, pattern=pattern, manifest=manifest, format=format, git=git, trunk=trunk, **fields)
        store = database.choose_project(self.path, self._project, may_be_new=True)
        return load(store, request, self._settings.trunk, progress or (lambda done, total: None))

    def pull(
        self, source: str | None = None, *, progress: Callable[[Any], None] | None = None, **options: Any
    ) -> list[PullSummary]:
        """Pull from a CI service, as `ciview pull` does; with no source, from each one in ciview.toml.

        `options` are the keys of a source there: `since`, `api_url`, `branches` and so on.
        """
        from ciview.loading.pull import choose_sources, pull

        sources = choose_sources(self._settings, source, **options)
        store = database.choose_project(self.path, self._project, may_be_new=True)
        return [pull(store, each, progress or (lambda status: None)) for each in sources]

    def loads(self) -> pl.DataFrame:
        """What was loaded or pulled, and when."""
        return loads.list_loads(self.path, self._project)

    def undo(self, load_id: int) -> dict[str, int]:
        """Take one load back, keeping what another also brought. Gives the numbers removed."""
        gone = loads.undo(self.path, load_id, self._project)
        return {"runs": gone.runs, "jobs": gone.jobs, "results": gone.results, "measurements": gone.measurements}

    def _view(self, name: str, narrowing: Narrowing, **arguments: object) -> pl.DataFrame:
        if unknown := narrowing.keys() - Narrowing.__annotations__.keys():
            raise TypeError(f"{name}() got an unexpected keyword argument {min(unknown)!r}")
        with database.one_batch(), database.CTRL_C_BUFFER:
            return self._catalogue().view(self._project, name, **narrowing, **arguments)

    def _catalogue(self) -> Catalogue:
        """What has been computed is kept until the database or the settings change."""
        from ciview.analysis.views.catalogue import Catalogue  # A load need not wait for this import.

        self._settings = settings_for(self.path, self._settings_path)
        current = Catalogue(self.path, self._settings, database.revision(self.path), self._spark)
        if self._held != current:
            self._held = current
        return self._held


def open(
    path: Place | None = None, *, project: str | None = None, settings: Place | None = None, spark: object = None
) -> History:
    """The history in a database file: by default $CIVIEW_DB, else the nearest data/ci.duckdb.

    The file need not exist until it is read: `load` and `pull` make it. A notebook that names no database and finds
    none gets the simulated demo, and says so. `path` may also be the folder of an export, and then a `spark` session
    takes over the scan of all results.
    """
    if spark is not None:
        return History(path, project=project, settings=settings, spark=spark)
    if path is None:  # `ciview lab` and `ciview report` pass their options on in this way.
        project = project or os.environ.get("CIVIEW_PROJECT") or None
        settings = settings or os.environ.get("CIVIEW_SETTINGS")
    unnamed = path is None and not os.environ.get("CIVIEW_DB")
    database = Path(path or default_database()).expanduser().absolute()
    if unnamed and not database.exists() and "ipykernel" in sys.modules:
        print(f"There is no database at {database}, so this shows the simulated demo.", file=sys.stderr)
        return _StandIn(database)
    return _shared(database, project, Path(settings).absolute() if settings else None)


@lru_cache(maxsize=2)
def _shared(path: Path, project: str | None, settings: Path | None) -> History:
    """Running a notebook again need not analyse everything again."""
    return History(path, project=project, settings=settings)


class _StandIn(History):
    """Shows the demo until it is given real data, which goes to the user's own database."""

    def __init__(self, own: Path) -> None:
        from ciview.demo import demo_database

        super().__init__(demo_database())
        self._own = own

    def load(self, *paths: Any, **options: Any) -> Any:
        super().__init__(self._own)
        return super().load(*paths, **options)

    def pull(self, *source: Any, **options: Any) -> Any:
        super().__init__(self._own)
        return super().pull(*source, **options)
