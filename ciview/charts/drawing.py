"""Altair charts that draw offline, and whose names link to their pages."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterator, Sized
from typing import TYPE_CHECKING, Any

import altair as alt
import polars as pl
from IPython.display import display

from ciview.charts import pictures
from ciview.charts.output import Output, absence, context, emit, inserting, is_paged, keep, medium, of_this_page, part

if TYPE_CHECKING:
    from ciview.review.window import Kind

Spec = dict[str, Any]

_LINKED_CHANNELS = ("x", "y", "href", "facet", "row", "column")
_MADE_FROM = {"series": ("benchmark", "test", "config"), "title": ("cluster",)}  # The first with a value counts.


def show(
    chart: alt.TopLevelMixin, *, of: str | None = None, needs: Kind | None = "jobs", empty: str | None = None
) -> None:
    """Draw the chart. With no data the page says that there are none `of` those, or that it lacks what it `needs`."""
    nothing = absence(empty, of, needs)
    if not _has_data(chart):
        emit(nothing)
        return
    spec, frames = _without_frames(chart)
    frames = {name: _as_drawn(of_this_page(frame), spec) for name, frame in frames.items()}
    paged = {name: keep(_for_a_file(frame)) for name, frame in frames.items() if is_paged(frame)}
    own = {name: _values(frame) for name, frame in frames.items() if name not in paged}
    spec["datasets"] = spec.get("datasets", {}) | own
    if paged:
        emit(part("paged", "chart", list(paged.values()), part("chart", spec | {"paged": paged}), nothing))
    elif medium() == "lab":
        _show_with_picture(spec)
    else:
        emit(part("chart", spec))


def _without_frames(chart: alt.TopLevelMixin) -> tuple[Spec, dict[str, pl.DataFrame]]:
    """The chart's specification, in which its polars frames are only named, and those frames by name."""
    frames: dict[str, pl.DataFrame] = {}

    def set_aside(data: Any) -> Any:
        if not isinstance(data, pl.DataFrame):
            return usual(data) if usual else data
        name = next((name for name, frame in frames.items() if frame is data), f"rows-{len(frames)}")
        frames[name] = data
        return {"name": name}

    usual = alt.data_transformers.get()
    alt.data_transformers.register("ciview", set_aside)
    with alt.data_transformers.enable("ciview"):
        return chart.to_dict(), frames


def render(spec: Spec, **_: object) -> Any:
    """For a chart that is a cell's last value. Altair's own renderers fetch scripts, and let `</script>` through."""
    if medium() != "lab":
        return {"text/html": str(part("chart", spec)), "text/plain": "(a chart)"}
    picture = pictures.picture(spec)
    return {"text/javascript": inserting(part("chart", spec))} | picture.forms, picture.metadata


def _show_with_picture(spec: Spec) -> None:
    name = uuid.uuid4().hex
    # The picture comes as an update, which runs the script again. What is drawn already then stays as it is.
    script = f"""const charts = (window.civiewCharts ??= {{}}), drawn = charts["{name}"]?.deref();
        if (drawn) element.append(drawn);
        else {{ {inserting(part("chart", spec))} charts["{name}"] = new WeakRef(element.firstElementChild); }}"""
    live = {"text/javascript": script, "text/plain": "(a chart)"}
    if handle := display(Output(live), display_id=name):
        pictures.later(spec, lambda picture: handle.update(Output(live | picture.forms, picture.metadata)))


def _has_data(chart: object) -> bool:
    data = getattr(chart, "data", alt.Undefined)
    if isinstance(data, pl.DataFrame):
        data = of_this_page(data)
    if data is not alt.Undefined and (not isinstance(data, Sized) or len(data)):
        return True
    parts = [each for holder in ("layer", "hconcat", "vconcat", "concat") for each in getattr(chart, holder, ())]
    return any(map(_has_data, [chart.spec] if hasattr(chart, "spec") else parts))


def _as_drawn(frame: pl.DataFrame, spec: Spec) -> pl.DataFrame:
    """The columns that the chart mentions. Beside one whose values have pages, `NAME→` holds their addresses."""
    labels = [name for name in set(_label_fields(spec)) if frame.schema.get(name) == pl.String and name != "url"]
    links = [_addresses(frame, name) for name in sorted(labels)] if context.directory else []
    text = json.dumps({key: value for key, value in spec.items() if key not in ("config", "datasets")})

    def is_used(name: str) -> bool:
        is_plain = name.isidentifier() and name.isascii()  # Any other may be escaped in the text.
        return name == "page" or name in text or not is_plain or '"content"' in text  # A tooltip of the whole row.

    used = list(filter(is_used, frame.columns))
    return frame.select(used or frame.columns).with_columns(column for column in links if column.count())


def _label_fields(spec: object) -> Iterator[str]:
    if isinstance(spec, dict):
        for key, value in spec.items():
            if key in _LINKED_CHANNELS and isinstance(value, dict) and isinstance(value.get("field"), str):
                yield value["field"]
            elif key != "datasets":
                yield from _label_fields(value)
    elif isinstance(spec, list):
        for each in spec:
            yield from _label_fields(each)


def _addresses(frame: pl.DataFrame, label: str) -> pl.Series:
    """A label leads to the page that it names; or, if it is made from names, to that of the rows that bear it."""
    made_from = [name for name in _MADE_FROM.get(label, ()) if name in frame]
    rows = frame.select(label, *made_from).unique(label).drop_nulls(label)
    found = {}
    for row in rows.iter_rows(named=True):
        column = next((name for name in made_from if row[name]), label)
        found[row[label]] = context.directory.address(row[column], column)
    return frame[label].replace_strict(found, default=None, return_dtype=pl.String).alias(f"{label}→")


def _values(frame: pl.DataFrame) -> Any:
    return alt.to_values(alt.limit_rows(frame, alt.data_transformers.options.get("max_rows")))["values"]


def _for_a_file(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.Datetime, pl.Date).dt.epoch("ms"))
