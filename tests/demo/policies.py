"""What a policy really does in a simulated world, counted from the two worlds' runs."""

from ciview.demo.scenario import Policy

FIGURES = ("builds_won", "hours_added", "real_failures_hidden")
_REAL = {"breakage", "change"}


def true_figures(trial, row):
    """For the policy of one row of `replay`."""
    policy = Policy(row["retry_tests"], row["retry_jobs"], tuple(row["quarantine"]), tuple(row["drain"]))
    before, after = trial.world, trial.under(policy)
    pairs = list(zip(_first_attempts(before), _first_attempts(after), strict=True))
    won = sum(_is_green(new) - _is_green(old) for old, new in pairs if not old.causes & _REAL)
    hidden = sum(not _shows_real_failure(new) for old, new in pairs if old.causes & _REAL)
    return dict(zip(FIGURES, (won, round(_hours(after) - _hours(before), 2), hidden), strict=True))


def _first_attempts(world):
    return sorted((run for run in world.runs if run.attempt == 1), key=lambda run: run.id)


def _is_green(run):
    return not run.causes and not run.cancelled


def _shows_real_failure(run):
    """Whether a job that did not pass in the end failed for real in any try."""
    return any(each.causes & _REAL for job in run.jobs if job.causes or job.cancelled for each in _tries(job))


def _tries(job):
    return [job, *_tries(job.retry_of)] if job else []


def _hours(world):
    tries = (each for run in world.runs for job in run.jobs for each in _tries(job))
    return sum((each.ended_at - each.started_at).total_seconds() for each in tries) / 3600
