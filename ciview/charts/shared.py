"""The charts that several notebooks use."""

from __future__ import annotations

from typing import Any

import altair as alt
import polars as pl

from ciview.charts.theme import COLOURS, WIDTH, count_axis, outcome_colour, series_name, time_axis, time_tip

_LABELS = 390  # Pixels for long names.
_POINTS = 250  # In one panel.
_CAPTION = 0.17  # The share of a panel's width that a step's caption takes.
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
        .group_by("title", "cause", day=pl.col("time").dt.truncate("1d"))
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


def outcome_grid(executions: pl.DataFrame) -> Any:
    """Rows of `ci.executions()`: a row for each series, a column for each commit. A cell links to its job."""
    quiet = ["passed", "assumed pass", "skipped"]
    assumed = pl.when(executions.get_column("assumed", default=False)).then(pl.lit("assumed pass"))
    cells = (
        executions.with_columns(series_name(), outcome=assumed.otherwise("outcome"))
        .sort(pl.col("outcome").is_in(quiet), "time", maintain_order=True)  # A failure is what to show.
        .unique(["series", "position"], keep="first", maintain_order=True)
        .select(
            "series", "position", "outcome", "time", "url", "headline", commit=pl.coalesce("commit", "run").str.head(24)
        )
    )
    dated = cells.group_by("position").agg(pl.col("time").min().dt.date()).sort("position").drop_nulls()
    marks = dated.gather_every(max(dated.height // 7, 1)).unique("time", keep="first", maintain_order=True)
    month = "%b %Y" if marks["time"].dt.year().n_unique() > 1 else "%b"
    days = {str(position): f"{day.day} {day:{month}}" for position, day in marks.iter_rows()}
    axis = alt.Axis(values=marks["position"].to_list(), labelExpr=f"{days}[datum.value]", labelAngle=0, domain=False)
    order = executions.select(series_name()).to_series().unique(maintain_order=True).to_list()
    return (
        alt.Chart(cells)
        .mark_rect(cornerRadius=1)
        .encode(
            alt.X("position:O", title="commits, oldest first", axis=axis, scale=alt.Scale(paddingInner=0.12)),
            alt.Y("series:N", sort=order, title=None, scale=alt.Scale(paddingInner=0.18)),
            outcome_colour("outcome", shown=cells["outcome"]),
            opacity=alt.when(alt.datum.outcome == "passed").then(alt.value(0.45)).otherwise(alt.value(1)),
            href="url:N",
            tooltip=["series:N", "commit:N", time_tip(), "outcome:N", "headline:N"],
        )
    )


def step_multiples(levels: pl.DataFrame, changes: pl.DataFrame, chosen: pl.DataFrame, *, columns: int = 3) -> Any:
    """A panel for each benchmark or duration in `chosen`: its values, its level in a band of noise, and its steps.

    `levels` and `changes` are the views of those names; `chosen` is any frame with their naming columns.
    """
    names = ["suite", "benchmark", "test", "config", "unit"]
    name = pl.coalesce("benchmark", "test", pl.lit("the whole job"))
    ending = pl.when(name.str.len_chars() > 48).then("…" + name.str.tail(47)).otherwise(name)
    label = pl.concat_str(
        ending, pl.concat_str(pl.coalesce("suite", "config"), "unit", separator=", ", ignore_nulls=True), separator="\n"
    )
    panels = chosen.select(names).unique(maintain_order=True).with_row_index("rank").with_columns(label=label)
    # Shortened names may coincide, and would share a panel. Invisible spaces keep them apart.
    panels = panels.with_columns(
        label=pl.col("label") + pl.lit("\u200b").repeat_by(pl.int_range(pl.len()).over("label")).list.join("")
    )
    # A step is drawn at its first measured run, and in colour only if it is a commit's doing.
    point = [*names, "run", "time"]
    steps = changes.select(*point, "confirmed", "change_pct", direction=pl.when(cause="commit").then("direction"))
    points = (
        levels.join(panels, names, nulls_equal=True)
        .join(steps, point, how="left", nulls_equal=True)
        .sort("rank", "position")
        .with_columns(
            age=pl.int_range(pl.len()).reverse().over("rank"), stride=(pl.len().over("rank") - 1) // _POINTS + 1
        )
        .filter((pl.col("age") % pl.col("stride") == 0) | pl.col("confirmed").is_not_null())
        .with_columns(
            # Commit order must not run backwards in time.
            time=pl.col("time").reverse().cum_min().reverse().over("rank"),
            value=pl.col("value").round_sig_figs(5),
            commit=pl.col("commit").str.head(12),
            step=pl.concat_str(
                pl.when(pl.col("change_pct") > 0).then(pl.lit("+")),
                pl.format("{}%", pl.col("change_pct").round(0).cast(pl.Int64, strict=False)),
                pl.when(confirmed=False).then(pl.lit("?")),
                ignore_nulls=True,  # A step from zero, or to another unit, has no size.
            ),
        )
        .select(
            "label",
            "time",
            "age",
            "value",
            pl.col("level", "low", "high").round_sig_figs(5),
            "commit",
            "direction",
            "confirmed",
            "step",
            size=(pl.col("change_pct") / 100).log1p().abs().fill_nan(0).fill_null(0),
        )
    )
    timed = not points["time"].has_nulls()
    points = _with_captions(points, pl.col("time").dt.epoch() if timed else pl.col("age"))
    x = time_axis(ticks=6) if timed else alt.X("age:Q", title="commits ago", scale=alt.Scale(reverse=True))
    y: dict[str, Any] = {
        "title": None,
        "scale": alt.Scale(zero=False),
        "axis": alt.Axis(labelExpr="format(datum.value, abs(datum.value) >= 10000 ? '~s' : '~g')"),
    }
    direction = alt.Color(
        "direction:N",
        title=None,
        legend=None,
        scale=alt.Scale(
            domain=["regression", "improvement", None],
            range=[COLOURS[key] for key in ("regression", "improvement", "unknown")],
        ),
    )
    base = alt.Chart(points).encode(x)
    stepped = base.transform_filter("datum.confirmed != null").encode(direction)
    layers = alt.layer(
        base.mark_area(opacity=0.14, interpolate="step-after").encode(alt.Y("low:Q", **y), alt.Y2("high:Q")),
        base.mark_circle(size=13, opacity=0.65).encode(
            alt.Y("value:Q", **y), tooltip=["commit:N", time_tip(), "value:Q", "level:Q"]
        ),
        base.mark_line(color="currentColor", strokeWidth=1.2, opacity=0.8, interpolate="step-after").encode(
            alt.Y("level:Q", **y)
        ),
        stepped.mark_rule(strokeWidth=1.5).encode(tooltip=["commit:N", time_tip(), "step:N", "direction:N"]),
        stepped.mark_text(align="right", baseline="bottom", dx=2, y=-2, fontSize=11, fontWeight=600).encode(
            text="caption:N"
        ),
    ).properties(width=WIDTH // columns - 62, height=110)
    header = alt.Header(labelExpr="split(datum.label, '\\n')", labelLimit=WIDTH // columns - 20, labelPadding=4)
    facet = alt.Facet("label:N", sort=panels["label"].to_list(), title=None, header=header)
    return layers.facet(facet, columns=columns, spacing=22).resolve_scale(x="independent", y="independent")


def _with_captions(points: pl.DataFrame, along: pl.Expr) -> pl.DataFrame:
    """Of steps so close that their sizes would be written over each other, only the largest gets a `caption`."""
    points = points.with_row_index().with_columns(x=((along - along.min()) / (along.max() - along.min())).over("label"))
    steps = points.drop_nulls("confirmed").select("index", "label", "x", "size")
    hidden = steps.join(steps, "label").filter(
        (pl.col("x") - pl.col("x_right")).abs() < _CAPTION, pl.col("size") < pl.col("size_right")
    )
    caption = pl.when(pl.col("index").is_in(hidden["index"].implode())).then(pl.lit("")).otherwise("step")
    return points.with_columns(caption=caption).drop("index", "x", "size")
