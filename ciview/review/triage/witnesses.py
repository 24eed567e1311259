"""Failures in the same way, on other code than a commit's and its branch's."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta

import polars as pl

_SAME_INCIDENT = timedelta(hours=24)
_PAIRS = 200_000  # Of a failure and a possible witness, that are held at once.
_CODE = ("commit_key", "topic_branch")


def _theirs(name: str) -> pl.Expr:
    return pl.col(f"{name}_right")


_trunk = pl.col("trunk")
_other_branch = (_theirs("topic_branch") != pl.col("topic_branch")).fill_null(True)
_outside = (_theirs("commit_key") != pl.col("commit_key")) & _other_branch
# A change that went on to break trunk must not be excused by the breakage that it caused.
_earlier = (
    pl.when(_trunk & _theirs("trunk"))
    .then(_theirs("position") < pl.col("position"))
    .otherwise(
        (_theirs("time_rank") < pl.col("time_rank")) | (_theirs("trunk") & (_theirs("position") <= pl.col("position")))
    )
)


def with_witnesses(own: pl.DataFrame, others: pl.DataFrame, merged: list[int]) -> pl.DataFrame:
    """Whether, and where last, each failure was seen as a breakage or a flake; and whom else its cluster hit."""
    own = own.with_row_index("row").with_columns(landed=pl.col("pr").is_in(merged).fill_null(False))
    same_way = ["signature", "name"]
    in_order = (
        others.drop_nulls(same_way)
        .sort("time_rank", maintain_order=True)
        .with_columns(position=pl.when(_trunk).then("position"))
    )
    breakages, flakes = (in_order.filter(cause=cause) for cause in ("breakage", "flake"))
    broke = _last(own, breakages, [*same_way, "series", "breakage"], _outside & _earlier, ["time_rank", "position"])
    flaked = _last(own, flakes, same_way, _outside & (_earlier | ~_theirs("trunk") | _trunk | ~pl.col("landed")))

    outages = others.filter(cause="infrastructure").unique(["cluster", *_CODE])
    incidents = others.drop_nulls("time").unique(["cluster", *_CODE, "time"]).sort("time")
    day_after = own.with_columns(pl.col("time") + _SAME_INCIDENT)
    hit = _last(day_after, incidents, ["cluster"], _outside & (_theirs("time") <= pl.col("time")), ["time"])
    return own.with_columns(
        broke_before=broke.is_not_null(),
        flaked_elsewhere=flaked.is_not_null(),
        breakage_url=breakages["url"].gather(broke),
        flake_url=flakes["url"].gather(flaked),
        hit_others=(incidents["time"].gather(hit) >= own["time"] - _SAME_INCIDENT).fill_null(False),
        outage_elsewhere=_last(own, outages, ["cluster"], _outside).is_not_null(),
    ).with_columns(pl.col("hit_others", "outage_elsewhere").any().over("commit", "cluster"))


def _last(
    own: pl.DataFrame, others: pl.DataFrame, alike: list[str], fits: pl.Expr, bounds: Sequence[str] = ()
) -> pl.Series:
    """For each `row` of `own`, the index of the last of the others that is alike and fits; null if none does.

    A cluster may hold too many failures to pair them all, so each row looks back only until it finds one. If there are
    `bounds`, one that fits is no greater than the row in one of those columns, and the search starts from there.
    """
    read = sorted({name.removesuffix("_right") for name in fits.meta.root_names()})
    others = others.with_row_index("index").sort(*alike, "index").with_row_index("place")
    others = others.with_columns(pl.col("place").cast(pl.Int64)).with_columns(first=pl.col("place").min().over(alike))
    groups = others.group_by(*alike, "first").agg(last=pl.col("place").max())
    left = own.select("row", *read, *alike).join(groups, alike, nulls_equal=True).drop(alike)
    if bounds:
        left = left.with_columns(last=pl.max_horizontal(_last_up_to(left, others, name) for name in bounds))
    others = others.select("place", "index", *(pl.col(name).alias(f"{name}_right") for name in read if name in others))
    found = pl.repeat(None, own.height, dtype=others["index"].dtype, eager=True)
    first, last = pl.col("first"), pl.col("last")
    while (left := left.filter(last >= first)).height:
        width = max(_PAIRS // left.height, 1)
        pairs = left.with_columns(place=pl.int_ranges(pl.max_horizontal(first, last - width + 1), last + 1))
        seen = pairs.explode("place").join(others, "place").filter(fits).group_by("row").agg(pl.col("index").max())
        found.scatter(seen["row"], seen["index"])
        left = left.join(seen, "row", how="anti").with_columns(last=last - width)
    return found


def _last_up_to(own: pl.DataFrame, others: pl.DataFrame, column: str) -> pl.Series:
    """For each row, the last place in its group whose value in the column is no greater than its own."""
    so_far = others.drop_nulls(column).sort(column).select("first", column, pl.col("place").cum_max().over("first"))
    asking = own.select("row", "first", column).drop_nulls(column).sort(column)
    places = asking.join_asof(so_far, on=column, by="first", check_sortedness=False)
    return own.select("row").join(places, "row", how="left", maintain_order="left")["place"].alias(column)
