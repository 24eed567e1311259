"""Views for reading: their most important columns, with percentages as percentages."""

from __future__ import annotations

from datetime import datetime
from typing import Any

import polars as pl

from ciview.text.figures import duration, figure, number, share_with_interval, short_commit
from ciview.text.plain import plain
from ciview.text.tables import flattened

# Most important first: a narrow terminal drops them from the end.
_COLUMNS = {
    "summary": "figure value previous detail",
    "flakiness": "test config verdict flake_rate builds_lost flakes runs proven_flakes prs_blocked owner",
    "failures": "time test config cause headline evidence commit",
    "breakages": "test config first_bad fixed_by started_at title last_good external owner",
    "fixes": "fix cause builds_won_back builds_lost configs owner first_seen",
    "costs": "cause builds_lost failures prs_blocked rerun_hours rerun_cost ejections",
    "benchmarks": "benchmark suite noise_pct detectable_pct runs level unit",
    "levels": "benchmark suite commit time value level unit",
    "clusters": "title failures tests builds_lost cause trend last_seen runs cluster",
    "warnings": "title severity annotations jobs last_seen cluster",
    "changes": "benchmark suite change_pct direction commit time confirmed cause undone_by",
    "compare": "benchmark suite verdict change_pct base_value head_value unit reason",
    "commits": "commit time status first_try_green subject breakage flake infrastructure change unknown branch",
    "builds": "time commit outcome status branch pr failed_jobs",
    "configs": "config gating runs jobs last_seen",
    "runners": "runner jobs infrastructure_rate peers_rate suspect queued_s infrastructure_failures",
    "untested": "test config reason last_ran owner",
    "triage": "category job test evidence headline",
    "run_summary": "run workflow status duration_s attempts jobs failed_jobs errors warnings commit started_at event",
    "run_jobs": "matrix parameters status duration_s attempts run runner",
    "run_annotations": "severity title annotations jobs run",
    "policy": "test config state since reason flake_rate owner",
    "transitions": "time test config previous state reason commit",
    "issues": "issue_title open state tests builds_lost owner",
    "quarantine": "test config state ready age_days clean_runs clean_runs_needed flake_rate owner",
    "blockers": "owner blockers consistently_failing flaky jailed oldest tests",
    "loads": "id started_at source runs results measurements project finished",
}


def heading(column: str) -> str:
    """A view's column, less the unit that its cells show."""
    return "duration" if column == "duration_s" else column.removesuffix("_pct").replace("_", " ")


def readable(frame: pl.DataFrame, view: str | None = None) -> pl.DataFrame:
    """A frame of text. For a view, just the columns that matter and are not empty."""
    rows = flattened(frame).to_dicts()
    if view is None:
        return pl.DataFrame(
            {name: [_exact(row[name]) for row in rows] for name in frame.columns},
            dict.fromkeys(frame.columns, pl.String),
        )
    names = [name for name in _COLUMNS.get(view, "").split() or frame.columns if name in frame.columns]
    cells = {name: [_cell(name, row) for row in rows] for name in names}
    return pl.DataFrame({heading(name): texts for name, texts in cells.items() if any(texts)})


def _cell(name: str, row: dict[str, Any]) -> str:
    value = row[name]
    if name in ("value", "previous") and "figure" in row:
        return figure(value, row["unit"])
    if value is None:
        stand_ins = {"test": "(the job)" if row.get("level") else "", "fixed_by": "open" if row.get("open") else ""}
        if row.get("kind") == "duration":
            stand_ins |= {"benchmark": row["test"] or "(the job)", "suite": row["config"]}
        return stand_ins.get(name, "")
    if name.endswith(("_rate", "_pct")):
        share, interval = share_with_interval(name, row)
        return f"{share} ({interval})" if interval else share
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, int | float):
        return str(value) if name in ("pr", "id") else duration(value) if name == "duration_s" else number(value)
    return plain(short_commit(str(value)))


def _exact(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    return "" if value is None else f"{value:.10g}" if isinstance(value, float) else plain(str(value))
