"""Every failure, with its cause."""

from __future__ import annotations

import polars as pl

from ciview.causes import Causes
from ciview.causes.shapes import FAILURES
from ciview.frames import Scope, view


@view(
    "a failed attempt of a test, or a failed job",
    "level run run_attempt workflow commit branch pr trunk time job config runner test attempt cause",
    *FAILURES.pick("proven"),
    "evidence cluster headline excerpt url owner derived job_id evidence_url",
    *FAILURES.pick("confidence explanation flakes_alike tests_alike configs_alike edited_file"),
    terminal="time test config cause headline evidence commit",
)
def failures(causes: Causes, scope: Scope) -> pl.DataFrame:
    """Each failed attempt of a test and each failed job, with its cause and the evidence. The newest come first."""
    return scope.narrow(causes.failures).reverse()
