"""Charts that draw offline, and the headings and sentences around them. Whatever comes from CI is escaped."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Sequence, Sized
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import altair as alt
import jinja2
import polars as pl
import vl_convert
from IPython.display import HTML, display
from markupsafe import Markup, escape

from ciview.charts.theme import COLOURS, WIDTH, theme
from ciview.disk.atomic import atomic_write
from ciview.text.figures import count, figure, short_commit
from ciview.text.markdown import WEB_ADDRESS
from ciview.text.plain import plain
from ciview.text.sentences import Sentence

if TYPE_CHECKING:
    from ciview.review.window import Window

_HERE = Path(__file__).parent
_SPARKLINE = 96, 30

_environment = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_environment.globals |= {"count": count, "figure": figure, "short_commit": short_commit}
# A long name wraps where its parts end.
_environment.filters["breakable"] = lambda text: Markup("<wbr>").join(
    re.split(r"(?<=[./:_])(?=[^\W\d])", text) if len(text) > 32 else [text]
)


def part(name: str, *arguments: object) -> HTML:
    """One macro of parts.html."""
    return HTML(str(getattr(_environment.get_template("parts.html").module, name)(*arguments)))


def setup() -> None:
    """Call this once, in a notebook's first cell. Altair's own renderers fetch scripts, and let `</script>` through."""
    alt.theme.register("ciview", enable=True)(theme)
    alt.renderers.register("ciview", _render)
    alt.renderers.enable("ciview")
    alt.data_transformers.enable("default", max_rows=50_000)
    display(HTML(_assets()))


@cache
def _assets() -> str:
    colours = "".join(f"--cv-{name}:{colour};" for name, colour in COLOURS.items())
    style, script = ((_HERE / name).read_text(encoding="utf-8") for name in ("parts.css", "parts.js"))
    vega = f"(() => {{{_vega()}\n}})()"  # Its names stay its own, for JupyterLab runs it once for each notebook.
    return f"<style>:root{{{colours}}}{style}</style><script>{vega}</script><script>{script}</script>"


def _vega() -> str:
    """Bundling takes seconds, so the result is kept in the user's cache, where that can be written."""
    version = ".".join(alt.SCHEMA_VERSION.lstrip("v").split(".")[:2])
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser(), "ciview")
    kept = folder / f"vega-lite-{version}-{metadata.version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    bundle = vl_convert.javascript_bundle(vl_version=version)  # type: ignore[call-arg]
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with atomic_write(kept) as fresh:
            fresh.write_text(bundle, encoding="utf-8")
    return bundle


def _render(spec: dict[str, Any], **_: object) -> dict[str, str]:
    if ("mark" in spec or "layer" in spec) and not {"width", "facet", "row", "column"} & {
        *spec,
        *spec.get("encoding", ()),
    }:
        spec = spec | {"width": WIDTH, "autosize": {"type": "fit-x", "contains": "padding"}}
    return {"text/html": part("chart", f"cv-{uuid.uuid4().hex}", spec).data, "text/plain": "(a chart)"}


def header(window: Window, title: str, *, all_history: bool = False, lead: Sentence | None = None) -> None:
    """The title, what the page covers, and what to doubt. `all_history` leaves out what is true of the window only."""
    first = part("say", _marked_up(lead), lead.tone).data if lead else ""
    display(part("header", window, title, all_history, Markup(first)), metadata={"ciview": {"title": str(title)}})


def say(sentence: str | Sentence, /, *values: object) -> None:
    """A finding. The values fill its `{}` and stand out. A review's sentence brings its own, and may be empty."""
    if finding := sentence if isinstance(sentence, Sentence) else Sentence(sentence, *values):
        display(part("say", _marked_up(finding), finding.tone))


def _marked_up(sentence: Sentence) -> Markup:
    return Markup(sentence.render(escape, Markup("<b>{}</b>").format, Markup("<code>{}</code>").format))


def excerpt(text: str | None, *, url: str | None = None) -> None:
    """A message or a piece of a log, as it was printed."""
    if text:
        display(part("excerpt", plain(text), web_address(url)))


def web_address(url: str | None) -> str | None:
    return url if url and WEB_ADDRESS.match(url) else None


def show(chart: alt.TopLevelMixin, *, empty: str | None = None) -> None:
    """Draw the chart; if it has no data, say why in its place."""
    if _has_data(chart):
        display(chart)
    else:
        say_absent(empty)


def say_absent(why: str | None) -> None:
    if why:
        text = Markup(re.sub(r"`(.+?)`", r"<code>\1</code>", str(escape(why))))
        display(part("absent", text, why.startswith("Not measured")))


def _has_data(chart: object) -> bool:
    data = getattr(chart, "data", alt.Undefined)
    if data is not alt.Undefined and (not isinstance(data, Sized) or len(data)):
        return True
    parts = [each for holder in ("layer", "hconcat", "vconcat", "concat") for each in getattr(chart, holder, ())]
    return any(map(_has_data, [chart.spec] if hasattr(chart, "spec") else parts))


def figures(summary: pl.DataFrame) -> None:
    """Rows of `ci.summary()` as cards, each with the window before and a line of the last eight."""
    display(part("figures", [row | {"line": _sparkline(row["history"])} for row in summary.iter_rows(named=True)]))


def _sparkline(values: Sequence[float | None]) -> list[tuple[float, float]]:
    known = [(at, value) for at, value in enumerate(values) if value is not None]
    if len(known) < 2 or values[-1] is None:
        return []
    width, height = _SPARKLINE
    top = max(value for _, value in known) or 1
    return [
        (round(3 + at * (width - 6) / (len(values) - 1), 1), round(3 + (1 - value / top) * (height - 6), 1))
        for at, value in known
    ]
