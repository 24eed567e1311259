"""Jobs with times, written by hand. All times are in minutes."""

import json
from datetime import timedelta

from tests.histories import START, sha

DAY = 24 * 60


def at(minute):
    return (START + timedelta(minutes=minute)).isoformat()


def job(name, start, minutes, status="passed", commit=0, queued=0, **fields):
    row = {"run": f"r{commit}", "run_attempt": 1, "commit": sha(commit), "branch": "main", "job": name}
    seconds = {"duration_s": minutes, "queued_s": queued}
    times = {column: None if value is None else 60 * value for column, value in seconds.items()}
    return row | times | {"status": status, "time": at(start)} | fields


def github_run(ci, number, start, end, jobs=(), attempt=1, conclusion="success"):
    """Loads saved replies. A job is its name, start, conclusion and steps. No end means pending."""
    run = {"id": number, "run_number": number, "run_attempt": attempt, "head_sha": sha(number), "jobs_url": ""}
    run |= {"name": "CI", "event": "push", "head_branch": "main", "run_started_at": at(start)}
    run |= {"status": "completed", "conclusion": conclusion, "updated_at": at(end)} if end else {"status": "queued"}
    listed = []
    for index, (name, began, outcome, minutes) in enumerate(jobs):
        steps, now = [], began
        for step, length in minutes.items():
            steps.append(
                {"name": step, "conclusion": "success", "started_at": at(now), "completed_at": at(now + length)}
            )
            now += length
        own = {"id": 1000 * number + 100 * attempt + index, "name": name, "conclusion": outcome, "steps": steps}
        shared = {
            "run_id": number,
            "run_attempt": attempt,
            "head_sha": sha(number),
            "run_url": "",
            "status": "completed",
        }
        listed.append(shared | own | {"created_at": at(began), "started_at": at(began), "completed_at": at(now)})
    for kind, payload in (("run", run), ("jobs", listed and {"total_count": len(listed), "jobs": listed})):
        if payload:
            (path := ci.path.with_name(f"{kind}-{number}-{attempt}.json")).write_text(json.dumps(payload))
            assert not ci.load(path).refused


def configure(ci, text):
    ci.path.with_name("ciview.toml").write_text(text)
