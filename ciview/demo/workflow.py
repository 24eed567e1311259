"""Running the workflow: its matrix of jobs, the roll-up, and people's re-runs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import count

from ciview.demo.machines import Luck, Machines, job_name
from ciview.demo.scenario import Event, JobKind
from ciview.demo.world import Commit, Failure, Job, Run

_MOST_ATTEMPTS = 3


@dataclass
class Workflow:
    machines: Machines
    luck: Luck
    runs: list[Run] = field(default_factory=list)
    _ids: Iterator[int] = field(default_factory=lambda: count(18_400_001))

    def trigger(
        self,
        event: Event,
        commit: Commit,
        time: datetime,
        branch: str = "main",
        pr: int | None = None,
        superseded_at: datetime | None = None,
    ) -> Run:
        """Run it, and again for as long as someone thinks that worth trying. Gives the last attempt."""
        matrix, number = self._matrix(event), next(self._ids)
        jobs = self._jobs(matrix, commit, time, f"{number} 1")
        run = Run(number, 1, event, commit, branch, pr, time, jobs, superseded_at)
        if superseded_at:
            run = replace(run, jobs=tuple(_cut_short(job, superseded_at) for job in run.jobs))
        self.runs.append(run)
        while time_of_rerun := self._time_of_rerun(run):
            failed = {job.name for job in run.jobs if job.causes}
            again = [each for each in matrix if job_name(*each) in failed]
            jobs = self._jobs(again, commit, time_of_rerun, f"{number} {run.attempt + 1}")
            run = replace(run, attempt=run.attempt + 1, started_at=time_of_rerun, jobs=jobs)
            self.runs.append(run)
        return run

    def _matrix(self, event: Event) -> list[tuple[JobKind, int]]:
        scenario = self.machines.scenario
        # Scarce hardware is kept for the code that lands, where there is a later chance to test it.
        brief = event == "pull_request" and scenario.kind != "pull_requests"
        return [
            (kind, shard)
            for kind in scenario.jobs
            if (kind.on_pulls or not brief) and (event == "schedule" or not kind.nightly_only)
            for shard in range(1, kind.shards + 1)
        ]

    def _jobs(self, matrix: list[tuple[JobKind, int]], commit: Commit, time: datetime, attempt: str) -> tuple[Job, ...]:
        jobs = [self._job(kind, shard, commit, time, attempt) for kind, shard in matrix if not kind.rolls_up]
        done = max(job.ended_at for job in jobs)
        failed = {job.name: min(causes) for job in jobs if (causes := job.causes)}
        says = f"Required jobs did not succeed: {', '.join(failed)}"
        failure = Failure(min(failed.values()), "roll-up", says, "") if failed else None
        luck = self._luck_of(attempt)
        roll_ups = [self.machines.start(kind, shard, commit, done, luck) for kind, shard in matrix if kind.rolls_up]
        return (*jobs, *(replace(job, failure=failure) for job in roll_ups))

    def _job(self, kind: JobKind, shard: int, commit: Commit, time: datetime, attempt: str) -> Job:
        """Its last try: the policy queues a retry as soon as one fails."""
        name = f"{attempt} {job_name(kind, shard)}"
        job = self.machines.run(kind, shard, commit, time, self._luck_of(name))
        for retry in range(self.machines.policy.retry_jobs):
            if job.causes:
                again = self.machines.run(kind, shard, commit, job.ended_at, self._luck_of(f"{name} retry {retry}"))
                job = replace(again, retry_of=job)
        return job

    def _luck_of(self, name: str) -> Luck:
        return lambda part: self.luck(f"{name} {part}")

    def _time_of_rerun(self, run: Run) -> datetime | None:
        scenario, random, causes = self.machines.scenario, self.luck(f"{run.id} {run.attempt} re-run"), run.causes
        if not causes or run.cancelled or run.attempt == _MOST_ATTEMPTS or run.event == "merge_group":
            return None
        chance = scenario.habits.rerun_pull if run.pr else scenario.habits.rerun_trunk
        # People mostly recognise a real failure, and all the more when it repeats.
        if causes & {"change", "breakage"}:
            chance *= 0.25 / run.attempt**2
        time = run.ended_at + timedelta(seconds=round(1200 * random.lognormvariate(0, 0.9)))
        return time if random.random() < chance and time < scenario.end else None


def _cut_short(job: Job, time: datetime) -> Job:
    if job.ended_at <= time:
        return job
    if job.retry_of and job.retry_of.ended_at > time:
        return _cut_short(job.retry_of, time)
    created, started = min(job.created_at, time), min(job.started_at, time)
    return replace(
        job, created_at=created, started_at=started, ended_at=time, attempts=(), failure=None, cancelled=True
    )
