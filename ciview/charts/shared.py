"""The charts of builds and failures that several notebooks use."""

from __future__ import annotations

from typing import Any, Literal

import altair as alt
import polars as pl

from ciview.causes.evidence import short
from ciview.charts.output import context
from ciview.charts.theme import (
    COLOURS,
    WIDTH,
    count_axis,
    outcome_colour,
    page_of,
    series_name,
    time_axis,
    time_tip,
)

_LABELS = 390  # Pixels for long names.
_DATES = 5  # Under a grid.
_DAILY_BARS = 45


def build_bars(builds: pl.DataFrame) -> Any:
    """Rows of `ci.builds()`: a bar for each day, or each week of a long period, by how they fared at first try."""
    builds = builds.drop_nulls(["time", "outcome"])
    days = builds.select((pl.col("time").max() - pl.col("time").min()).dt.total_days()).item() or 0
    unit, length = ("week", 7) if days > _DAILY_BARS else ("day", 1)
    bars = (
        builds.group_by("outcome", pl.col("time").dt.truncate(f"1{unit[0]}").alias(unit))
        .agg(builds=pl.len())
        .with_columns(is_red=pl.col("outcome") != "green")
        .sort(unit, "outcome")
    )
    width = min(40, 700 / (days / length + 2))
    return (
        alt.Chart(bars, height=60)
        .mark_bar(width=width)
        .encode(
            time_axis(unit, ticks=min(12, max(days, 1)), padding=round(width)),
            alt.Y("builds:Q", title=f"builds a {unit}", axis=count_axis()),
            outcome_colour("outcome", shown=bars["outcome"]),
            order=alt.Order("is_red:N", sort="descending"),
            tooltip=[time_tip(unit, format="%a %-d %b"), "outcome:N", "builds:Q"],
        )
    )


def rate_intervals(flakiness: pl.DataFrame) -> Any:
    """Rows of `ci.flakiness()`: each rate as a dot on its 95% interval, beside the builds that it lost."""
    rates = ("flake_rate", "flake_low", "flake_high")
    counts = ("builds_lost", "clean_runs_needed")
    flaked = pl.format("{} of {} runs", "regime_flakes", "regime_runs")
    rows = flakiness.select(series_name(), "test", "config", "owner", *rates, *counts, flaked=flaked)
    pointed = alt.selection_point(fields=["series"], on="pointerover", clear="pointerout")
    base = alt.Chart(rows).encode(
        opacity=alt.when(pointed).then(alt.value(1)).otherwise(alt.value(0.45)),
        tooltip=[
            "test:N",
            "config:N",
            "owner:N",
            *(alt.Tooltip(f"{name}:Q", format=".1%") for name in rates),
            "flaked:N",
            *(f"{name}:Q" for name in counts),
        ],
    )
    order = alt.Y("series:N", sort=rows["series"].to_list(), title=None)
    axis = alt.Axis(format="~%", tickCount=5)
    interval = base.mark_rule(color=COLOURS["flake"], strokeWidth=3).encode(
        alt.X("flake_low:Q", title="flake rate, with its 95% interval", axis=axis), alt.X2("flake_high:Q"), order
    )
    dot = base.mark_circle(color="currentColor", size=50).encode(alt.X("flake_rate:Q"), order).add_params(pointed)
    lost = base.encode(
        alt.X(
            "builds_lost:Q",
            title="builds lost",
            axis=count_axis(),
            scale=alt.Scale(domainMin=0, domainMax=max(rows["builds_lost"], default=1) or 1),
        ),
        order.axis(None),
    )
    bars = lost.mark_bar(size=12) + lost.mark_text(align="left", dx=4, fontSize=11).encode(text="builds_lost:Q")
    if not rows["builds_lost"].sum():
        return interval + dot
    labels = min(_LABELS, 6 * max(map(len, rows["series"])) + 20)
    return alt.hconcat((interval + dot).properties(width=WIDTH - labels - 240), bars.properties(width=180), spacing=28)


def cluster_timeline(failures: pl.DataFrame, clusters: pl.DataFrame) -> Any:
    """For these rows of `ci.clusters()`, a circle for each day and cause. A larger one is more failures."""
    titles = clusters.select(
        "cluster",
        title=pl.when(pl.col("title").is_duplicated())
        .then(pl.format("{} ({})", "title", "cluster"))
        .otherwise("title"),
    )
    days = (
        failures.filter(~pl.col("derived"))
        .drop_nulls("time")
        .join(titles, "cluster")
        .group_by("cluster", "title", "cause", day=pl.col("time").dt.truncate("1d"))
        .agg(failures=pl.len(), runs=pl.col("run").n_unique(), url=pl.col("url").max())
        .sort("failures", "title", "day", "cause", descending=True)
    )
    area = alt.Scale(type="sqrt", domain=[1, max(max(days["failures"], default=1), 10)], range=[28, 380])
    return (
        alt.Chart(days)
        .mark_circle(opacity=0.85)
        .encode(
            time_axis("day", padding=24),
            alt.Y(
                "title:N", sort=titles["title"].to_list(), title=None, axis=alt.Axis(labelExpr="datum.label", grid=True)
            ),
            outcome_colour("cause", shown=days["cause"]),
            alt.Size("failures:Q", scale=area, legend=None),
            href="url:N",
            tooltip=["title:N", time_tip("day", format="%Y-%m-%d"), "cause:N", "failures:Q", "runs:Q"],
        )
        .properties(height=alt.Step(24))
    )


def outcome_grid(executions: pl.DataFrame, *, last: int | None = None, opens: Literal["job", "test"] = "job") -> Any:
    """Rows of `ci.executions()`: a row for each series, a column for each commit, or for the `last` so many on trunk.

    A cell opens its job, or else its commit; or, if asked and there is such a page, its test.
    """
    page = page_of(executions)
    if last:
        on_trunk = executions.filter(pl.col("trunk") == pl.col("trunk").any().over(page))
        executions = on_trunk.filter(pl.col("position").rank("dense", descending=True).over(page) <= last)
    quiet = ["passed", "assumed pass", "skipped"]
    assumed = pl.when(executions.get_column("assumed", default=False)).then(pl.lit("assumed pass"))
    cells = (
        executions.with_columns(series_name(), outcome=assumed.otherwise("outcome"))
        .with_columns(row=pl.col("series").is_first_distinct().cum_sum().over(page))
        .with_columns(pl.col("row").min().over(page, "series"))
        .sort(pl.col("outcome").is_in(quiet), "time", maintain_order=True)  # A failure is what to show.
        .filter(pl.struct(page.alias("of"), "series", "position").is_first_distinct())
    )
    opened = pl.coalesce("test", "config") if opens == "test" and context.directory else pl.coalesce("url", "commit")
    cells = _with_dated_columns(cells).with_columns(opens=opened, at=short(pl.coalesce("commit", "run")))
    dates = alt.Axis(labelExpr="slice(datum.label, 10)", labelAngle=0, labelAlign="left", labelBound=True, domain=False)
    return (
        alt.Chart(cells)
        .mark_rect(cornerRadius=1)
        .encode(
            alt.X("column:O", title="commits, oldest first", axis=dates, scale=alt.Scale(paddingInner=0.12)),
            alt.Y("series:N", sort=alt.EncodingSortField("row", "min"), title=None, scale=alt.Scale(paddingInner=0.18)),
            outcome_colour("outcome", shown=cells["outcome"].unique()),
            href="opens:N",
            tooltip=["series:N", alt.Tooltip("at:N", title="commit"), time_tip(), "outcome:N", "headline:N"],
        )
    )


def _with_dated_columns(cells: pl.DataFrame) -> pl.DataFrame:
    """`column` sorts as the commits do, and at a few of them ends in the date, which the axis shows."""
    page = page_of(cells)
    keys = [name for name in ("page", "position") if name in cells]
    place, day = pl.int_range(pl.len()), pl.col("day")
    written = (
        pl.when(day.dt.year().n_unique() > 1).then(day.dt.strftime("%-d %b %Y")).otherwise(day.dt.strftime("%-d %b"))
    )
    is_dated = place % ((pl.len() - 1) // _DATES + 1) == 0
    label = pl.when(is_dated, pl.when(is_dated).then(day).is_first_distinct()).then(written)
    columns = cells.group_by(keys).agg(day=pl.col("time").min().dt.date()).sort(keys)
    key = pl.concat_str(pl.col("position").cast(pl.String).str.zfill(10), label.over(page), ignore_nulls=True)
    return cells.join(columns.select(*keys, column=key), keys, nulls_equal=True, maintain_order="left")
