"""Matching facts to jobs: which run and job each belongs to, and which of its rows another input brought too.

This is derived from the facts alone, so it comes out the same whatever order they arrived in.
"""

from __future__ import annotations

from dataclasses import astuple, dataclass
from pathlib import Path

import polars as pl

from ciview.store.assumed_runs import assume_runs
from ciview.store.database import Connection

_PLACE = Path(__file__).with_suffix(".sql").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Tally:
    runs: int = 0
    jobs: int = 0
    results: int = 0
    measurements: int = 0
    # What may have been loaded with the wrong fields:
    repeated_runs: int = 0  # Assumed runs that exist only because files repeat each other's tests.
    disputed_rows: int = 0  # Rows whose key is held twice, with different outcomes.
    runs_on_several_commits: int = 0

    def __add__(self, other: Tally) -> Tally:
        return Tally(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __sub__(self, other: Tally) -> Tally:
        return Tally(*(a - b for a, b in zip(astuple(self), astuple(other), strict=True)))


def place_stored(connection: Connection, project: str) -> Tally:
    """Place the facts of the documents that are stored whole but not yet shown. Gives what that adds."""
    stored = "select document_id from store.documents where project = $project and state = 'stored'"
    touched = f"select distinct fact_id from store.document_facts where document_id in ({stored})"
    facts = connection.sql(touched, params={"project": project}).pl()
    before = tally(connection, project)
    doubts = place(connection, project, facts)
    connection.execute(
        f"update store.documents set state = 'placed' where document_id in ({stored})", {"project": project}
    )
    return tally(connection, project) - before + doubts


def place(connection: Connection, project: str, touched: pl.DataFrame) -> Tally:
    """Place these facts anew, with all others whose place they bear on."""
    if touched.is_empty():
        return Tally()
    connection.register("touched", touched)
    connection.execute(
        """create or replace temp table claims as
           select jobs.* exclude (steps, annotations, message, extra), digest, coalesce(commit, folder) as gathered_by
           from store.jobs join store.facts using (fact_id)
           where project = ? and fact_id in (
               select fact_id from store.document_facts join store.documents using (document_id)
               where state <> 'partial'
           )""",
        [project],
    )
    assumed, repeated_runs = assume_runs(connection)
    connection.register("assumed", assumed)
    connection.execute("set variable project = ?", [project])
    disputed_rows = connection.execute(_PLACE).fetchall()[0][0]
    return Tally(repeated_runs=repeated_runs, disputed_rows=disputed_rows)


def tally(connection: Connection, project: str) -> Tally:
    runs, jobs, results, measurements, mixed = connection.execute(
        """with placed as (
               select placements.*, suite, commit from store.placements
               join store.jobs using (fact_id) join store.facts using (fact_id) where project = $project
           ), runs as (
               select run, min(left(commit, 7)) <> max(left(commit, 7)) as mixed
               from (
                   select run, commit from placed
                   union all select run, commit from store.runs
                   join store.facts using (fact_id) join store.document_facts using (fact_id)
                   join store.documents using (document_id) where facts.project = $project and state = 'placed'
               ) group by run
           )
           select (select count(*) from runs), count(distinct job_id) filter (suite is null),
                  coalesce(sum(passed + failed + skipped), 0), coalesce(sum(measured), 0),
                  (select count(*) from runs where mixed)
           from placed""",
        {"project": project},
    ).fetchall()[0]
    return Tally(runs, jobs, results, measurements, runs_on_several_commits=mixed)
