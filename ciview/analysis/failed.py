"""Failed attempts of tests, and failed jobs, each with the signature of its message."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from ciview.analysis.outcomes import Outcomes
from ciview.analysis.signatures import Signature, sign
from ciview.analysis.signer import Signer
from ciview.analysis.snapshot import Snapshot, sql_beside
from ciview.settings import Settings

SIGNED = pl.Schema(
    {
        **dict.fromkeys(("cluster", "title", "headline", "excerpt"), pl.String),
        "bland": pl.Boolean,
        **dict.fromkeys(("infrastructure", "stated_cause", "ticket"), pl.String),
    }
)

_LOGS_AT_ONCE = 500
_MACHINES_FAULT = re.compile(
    r"runner_system|runner_interrupted|no_matching_runner|scheduler_failure|api_failure|stuck_pending|no_updates"
    r"|agent_lost|agent_stop|agent_refused|process_run_error|^expired$"
)


def failed_tests_and_jobs(snapshot: Snapshot, outcomes: Outcomes) -> tuple[pl.DataFrame, pl.DataFrame]:
    signer = Signer(snapshot)
    failed = _failed_tests(snapshot, outcomes, signer), _failed_jobs(snapshot, outcomes, signer)
    signer.keep()
    return failed


def _failed_tests(snapshot: Snapshot, outcomes: Outcomes, signer: Signer) -> pl.DataFrame:
    """job_id, series, slot, attempt, passed_at, own_url and the columns of `SIGNED`."""
    jobs = outcomes.jobs.filter(pl.col("tests_failed") > 0)
    holders = jobs.select("job_id", fact_id="fact_ids").explode("fact_id")
    failed = (
        snapshot.query(sql_beside(__file__, "failed"), holders=holders)
        .join(jobs.select("job_id", "config", "slot"), "job_id")
        .join(outcomes.members, ["config", "test_id"])
        .join(snapshot.names, "test_id")
    )
    # Some runners keep the message of only one attempt.
    any_message = pl.col("message_id").sort_by("attempt").drop_nulls().last().over("job_id", "series")
    failed = failed.with_columns(pl.col("message_id").fill_null(any_message).fill_null(0))
    query = "select id, text from store.texts where id in (from wanted)"
    messages = dict(snapshot.query(query, wanted=failed.select("message_id").unique()).iter_rows())

    def signed(pairs: pl.DataFrame) -> pl.DataFrame:
        signatures = (signer.message(messages.get(message), test) for message, test in pairs.iter_rows())
        return pairs.hstack(signed_frame(signatures, snapshot.settings))

    # Only a bland message's signature depends on its test.
    pairs = failed.select("message_id", "test").unique()
    telling = signed(pairs.sort("test").unique("message_id", keep="first")).filter(~pl.col("bland")).drop("test")
    signatures = pl.concat([pairs.join(telling, "message_id"), signed(pairs.join(telling, "message_id", how="anti"))])
    return failed.join(signatures, ["message_id", "test"]).drop("test_id", "test", "config", "message_id")


def _failed_jobs(snapshot: Snapshot, outcomes: Outcomes, signer: Signer) -> pl.DataFrame:
    """job_id, series, slot, attempt, has_log and the columns of `SIGNED`, from the job's own accounts."""
    jobs = outcomes.jobs.filter(status="failed")
    signatures = [
        _best(_accounts(job, logs.get(job["log_id"]), signer), job)
        for some in jobs.iter_slices(_LOGS_AT_ONCE)
        for logs in [logs_of(snapshot, some["log_id"])]
        for job in some.select("config", "log_id", "message", "reason", "steps", "annotations").iter_rows(named=True)
    ]
    return jobs.select(
        "job_id", "series", "slot", attempt="job_attempt", has_log=pl.col("log_id").is_not_null()
    ).hstack(signed_frame(signatures, snapshot.settings))


def logs_of(snapshot: Snapshot, log_ids: pl.Series) -> dict[int, str]:
    if log_ids.null_count() == len(log_ids):
        return {}
    query = "select fact_id, log from store.logs where fact_id in (from wanted)"
    return dict(snapshot.query(query, wanted=log_ids.drop_nulls().to_frame()).iter_rows())


def _accounts(job: dict[str, Any], log: str | None, signer: Signer) -> Iterator[Signature]:
    """What each source says of why the job failed, the usually most telling first."""
    reason = (job["reason"] or "").replace("_", " ")
    if _MACHINES_FAULT.search(job["reason"] or ""):
        yield sign(f"The CI service reports: {reason}")._replace(infrastructure=f"the service reports {reason}")
    if log and (of_log := signer.log(log)):
        yield of_log
    errors = [note["message"] for note in job["annotations"] or () if note["severity"] == "error"]
    for message in filter(None, (job["message"], *errors)):
        yield signer.message(message, job["config"])
    if "time" in reason:
        yield sign("The job ran out of time")._replace(bland=True)


def _best(accounts: Iterable[Signature], job: dict[str, Any]) -> Signature:
    best = min(accounts, key=lambda account: (not account.infrastructure, account.bland), default=None)
    if best:
        return best
    step = next((step["step"] for step in job["steps"] or () if step["status"] == "failed"), None)
    title = f"{job['config']} failed{f' in the step {step}' if step else ''}, with no log or message"
    return Signature(_cluster_id(title), title, title, "", bland=True, infrastructure=None)


def signed_frame(signatures: Iterable[Signature], settings: Settings) -> pl.DataFrame:
    """The signatures under the user's rules for clusters. For each thing that rules can say, the first wins."""
    rows = [_ruled(each, settings) if settings.clusters else (*each, None, None) for each in signatures]
    return pl.DataFrame(list(zip(*rows, strict=True)) or None, SIGNED, orient="col")


def _ruled(signature: Signature, settings: Settings) -> tuple[object, ...]:
    rules = [
        rule
        for rule in settings.clusters
        if signature.cluster in rule.ids or (rule.match and rule.match.search(signature.headline))
    ]
    name, cause, ticket = (
        next(filter(None, (getattr(rule, key) for rule in rules)), None) for key in ("name", "cause", "ticket")
    )
    return (*(signature._replace(cluster=_cluster_id(name), title=name) if name else signature), cause, ticket)


def _cluster_id(name: str) -> str:
    return hashlib.blake2b(name.encode(), digest_size=6).hexdigest()
