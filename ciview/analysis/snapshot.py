"""One project's facts as frames: claims merged, configs derived, trunk found and commits put in order."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

import polars as pl

from ciview.analysis.commit_order import first_parent_line, full_hashes, in_order, natural_key
from ciview.analysis.configs import with_configs
from ciview.analysis.renames import renamed
from ciview.settings import Settings
from ciview.store.database import Store, reading
from ciview.store.spark import reduce_on_spark

RUN = ["run", "run_attempt"]

_PROPOSED = pl.col("pr").is_not_null() | pl.col("event").eq_missing("pull_request")
_OF_THE_RUN = ("commit", "branch", "pr", "base", "workflow")
WORST_FIRST = pl.Enum(["failed", "pending", "cancelled", "passed", "skipped"])
_COMMITS = """
    select commit, list_distinct(flatten(list(coalesce(parents, [])))) as parents, max(parents[1]) as first_parent,
           list_distinct(list(branch)) as branches, max(columns('^(subject|author|committed_at|url)$'))
    from store.commits join store.facts using (fact_id) where project = $project group by commit"""
_PULL_REQUESTS = """
    select pr, arg_max(columns('^(outcome|target|merge_commit|title|author|url)$'),
                       (outcome = 'merged', coalesce(updated_at, '-infinity'), digest))
    from store.pull_requests join store.facts using (fact_id) where project = $project group by pr"""
_BENCHMARK_RUNS = """
    select distinct placements.run, coalesce(run_attempt, 1) as run_attempt, commit, branch, pr, base, workflow,
           time as started_at, url
    from store.jobs join store.placements using (fact_id) join store.facts using (fact_id)
    where project = $project and measured > 0"""


def sql_beside(module: str, name: str) -> str:
    return Path(module).with_name(f"{name}.sql").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Snapshot:
    """Everything known up to `until`. Each frame is read once."""

    store: Store
    settings: Settings
    until: datetime | None = None

    def query(self, sql: str, **frames: pl.DataFrame) -> pl.DataFrame:
        """Run SQL on the store's tables and these frames. It may cite $project."""
        with reading(self.store.path) as connection:
            for name, frame in frames.items():
                connection.register(name, frame.to_arrow())
            parameters = {"project": self.store.project} if "$project" in sql else None
            return pl.DataFrame(connection.sql(sql, params=parameters).pl())

    def reduce(self, sql: str, holders: pl.DataFrame) -> pl.DataFrame:
        """Run the one large reduction, on Spark if there is a session."""
        if self.store.spark is not None and holders.height:
            return reduce_on_spark(self.store.spark, self.store.path, sql, holders)
        with reading(self.store.path) as connection:
            # From a table DuckDB knows the range of the keys, and can group into an array instead of hashing.
            connection.register("holders", holders.to_arrow())
            connection.execute("create or replace temp table words as from holders; set perfect_ht_threshold = 22")
            return self.query(sql.format(results="store.results", shadowed="store.shadowed", holders="words"))

    @cached_property
    def names(self) -> pl.DataFrame:
        """Each test_id's present name."""
        names = self.query("select id as test_id, text as test from store.names")
        return names.with_columns(renamed(pl.col("test"), self.settings.renamed))

    @cached_property
    def trunk(self) -> str | None:
        """The trunk's name, if rows name branches and one can be told."""
        stated = self.query("select arg_max(trunk, load_id) from store.loads where project = $project").item()
        branches = set(self._runs.filter(~_PROPOSED)["branch"].drop_nulls())
        usual = next((name for name in ("main", "master") if name in branches), None)
        return self.settings.trunk or stated or usual or (branches.pop() if len(branches) == 1 else None)

    @cached_property
    def pull_requests(self) -> pl.DataFrame:
        return self.query(_PULL_REQUESTS)

    @cached_property
    def runs(self) -> pl.DataFrame:
        """One row per attempt of a run. `point` is its commit, or stands in for one."""
        runs = self._runs.join(self._commits.select("commit", "committed_at"), "commit", how="left")
        # A merge queue's run was a run of trunk if its commit landed.
        pushed = ~_PROPOSED & (pl.col("branch").is_null() | pl.col("branch").eq_missing(self.trunk))
        queued = (pl.col("event") == "merge_group") | pl.col("branch").str.contains(r"^gh-readonly-queue/|/train$")
        landed = {*runs.filter(pushed)["commit"], *self._commits.filter(self._held_by_trunk)["commit"]}
        landed = (landed | set(self.pull_requests["merge_commit"])) - {None}
        runs = runs.with_columns(
            time=pl.coalesce("started_at", "committed_at"),
            queued=queued.fill_null(False),
            trunk=pushed | (queued & pl.col("commit").is_in(list(landed))).fill_null(False),
            point=pl.coalesce("commit", "run " + pl.col("run")),
        )
        return self._so_far(runs).drop("committed_at").sort("time", *RUN)

    @cached_property
    def commits(self) -> pl.DataFrame:
        """One row per `point`, tested or not, in commit order. A late re-run does not move a commit."""
        tested = self.runs.group_by("point").agg(
            pl.col("trunk").any(),
            first_run=pl.coalesce(pl.col("time").filter("trunk").min(), pl.col("time").min()),
            commit=pl.col("commit").first(),
            run=pl.col("run").min(),
            sequence=pl.col("sequence").min(),
        )
        points = tested.join(
            self._commits.with_columns(point="commit"), "point", how="full", coalesce=True
        ).with_columns(
            commit=pl.coalesce("commit", "commit_right"),
            trunk=pl.col("trunk").fill_null(False) | self._held_by_trunk.fill_null(False),
            time=pl.coalesce("first_run", "committed_at"),
            tested=pl.col("run").is_not_null(),
        )
        line = first_parent_line(
            points.filter("trunk")["point"], dict(self._commits.select("commit", "first_parent").iter_rows())
        )
        points = points.with_columns(trunk=pl.col("point").is_in(list(line)))
        rows = points.select(
            pl.col("time").to_physical().fill_null(0),
            pl.col("sequence").fill_null(0),
            pl.col("run").fill_null(""),
            "point",
        ).rows()
        by_time = [row[3] for row in sorted(rows, key=lambda row: (*row[:2], natural_key(row[2]), row[3]))]
        order = in_order(by_time, dict(self._commits.select("commit", "parents").iter_rows()))
        positions = pl.DataFrame({"point": order}, {"point": pl.String}).with_columns(position=pl.int_range(pl.len()))
        columns = ("point", "position", "commit", "trunk", "tested", "time", "subject", "author", "url")
        return positions.join(points, "point", maintain_order="left").select(columns)

    @cached_property
    def jobs(self) -> pl.DataFrame:
        """One row per real execution of a job, with its run's facts."""
        of_run = self.runs.select(
            *RUN, *_OF_THE_RUN, "event", "trunk", "queued", "point", run_time="time", run_url="url"
        )
        jobs = self._job_claims.drop(*_OF_THE_RUN, "event").join(of_run, RUN)
        jobs = jobs.with_columns(time=pl.coalesce("started_at", "run_time"), url=pl.coalesce("url", "run_url"))
        jobs = self._so_far(jobs).join(self.commits.select("point", "position"), "point").drop("run_time", "run_url")
        return with_configs(jobs.sort("time", *RUN, "job", "job_attempt", "job_id"), self.settings.jobs)

    @cached_property
    def measurements(self) -> pl.DataFrame:
        """One row per benchmark value."""
        values = self.query(sql_beside(__file__, "measurements")).drop(_OF_THE_RUN)
        values = values.join(self.runs.select(*RUN, *_OF_THE_RUN, "trunk", "point", "time"), RUN)
        values = values.with_columns(time=pl.coalesce("measured_at", "time")).with_columns(measured_at="time")
        return self._so_far(values).join(self.commits.select("point", "position"), "point").drop("point", "time")

    @cached_property
    def newest(self) -> datetime | None:
        """When the newest run or job began."""
        newest: datetime | None = pl.concat([self.runs["time"], self.jobs["time"]]).to_frame().max().item()
        return newest

    @property
    def _held_by_trunk(self) -> pl.Expr:
        names = [self.trunk] if self.trunk else ["main", "master"]
        return pl.col("branches").list.eval(pl.element().is_in(names)).list.any()

    def _so_far(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame if self.until is None else frame.filter((pl.col("time") <= self.until).fill_null(True))

    @cached_property
    def _job_claims(self) -> pl.DataFrame:
        jobs = self.query(sql_beside(__file__, "jobs"))
        # GitHub lists a job that a re-run did not repeat under the new attempt too, with its old times.
        same_execution = ("run", "job", "twin", "job_attempt", "started_at", "duration_s")
        is_later = pl.col("run_attempt") > pl.col("run_attempt").min().over(same_execution)
        from_a_service = pl.all_horizontal(pl.col("started_at", "duration_s", "steps").is_not_null())
        return jobs.filter(~(is_later & from_a_service & pl.col("fact_ids").is_null()))

    @cached_property
    def _commit_claims(self) -> pl.DataFrame:
        return self.query(_COMMITS)

    @cached_property
    def _commits(self) -> pl.DataFrame:
        """What is known of commits, under the names that runs use for them."""
        claims = self._commit_claims
        described = full_hashes([*claims["commit"], *self._runs["commit"].drop_nulls()], described=True)
        names = {sha: name for name, sha in sorted(described.items())}
        return claims.with_columns(
            pl.col("commit", "first_parent").replace(names), pl.col("parents").list.eval(pl.element().replace(names))
        )

    @cached_property
    def _runs(self) -> pl.DataFrame:
        """What a service says of a run, filled in from its jobs and measurements, and from its other attempts."""
        stated = self.query(sql_beside(__file__, "runs"))
        last_tries = pl.col("job_attempt") == pl.col("job_attempt").max().over(*RUN, "job", "twin", "config")
        jobs = self._job_claims.with_columns(
            status=pl.when(last_tries & pl.col("may_fail").ne_missing(True)).then("status")
        )
        implied = (
            pl.concat(
                [
                    jobs.select(*RUN, *_OF_THE_RUN, "event", "sequence", "started_at", "status", "url"),
                    self.query(_BENCHMARK_RUNS),
                ],
                how="diagonal",
            )
            .group_by(RUN)
            .agg(
                pl.col(*_OF_THE_RUN, "event", "sequence", "started_at").min(),
                pl.col("status").cast(WORST_FIRST).min().cast(pl.String),
                url=pl.when(pl.col("url").drop_nulls().n_unique() == 1).then(pl.col("url").min()),
            )
        )
        merged = (*_OF_THE_RUN, "event", "started_at", "status", "url")
        runs = (
            stated.join(implied, RUN, how="full", coalesce=True)
            .with_columns(pl.coalesce(name, f"{name}_right") for name in merged)
            .drop(f"{name}_right" for name in merged)
            .with_columns(pl.col(name).fill_null(pl.col(name).min().over("run")) for name in (*_OF_THE_RUN, "event"))
        )
        names = pl.concat([runs["commit"], runs["base"], self._commit_claims["commit"]]).drop_nulls().unique()
        return runs.with_columns(pl.col("commit", "base").replace(full_hashes(names)))
