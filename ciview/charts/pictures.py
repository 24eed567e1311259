"""A static picture of each chart, which exports and untrusted notebooks show."""

from __future__ import annotations

import base64
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

import vl_convert

from ciview.charts.output import Output
from ciview.charts.theme import VEGA_LITE, WIDTH

_SCALE = 1.5
_painter = ThreadPoolExecutor(1)
_waiting: list[Future[None]] = []


def picture(spec: dict[str, Any]) -> Output:
    """On white, so that it reads in a dark theme too."""
    is_one_panel = ("mark" in spec or "layer" in spec) and not {"facet", "row", "column"} & {*spec.get("encoding", ())}
    wide = {"width": WIDTH, "autosize": {"type": "fit-x", "contains": "padding"}} if is_one_panel else {}
    try:
        png = vl_convert.vegalite_to_png(
            wide | spec | {"background": "white"}, vl_version=VEGA_LITE, scale=_SCALE, allowed_base_urls=[]
        )
    except ValueError:  # The live chart shows what is wrong.
        return Output({})
    width = int.from_bytes(png[16:20])
    return Output({"image/png": base64.b64encode(png).decode()}, {"image/png": {"width": round(width / _SCALE)}})


def later(spec: dict[str, Any], send: Callable[[Output], None]) -> None:
    """A picture takes up to two seconds. Where someone is waiting for the next cell, it is made on the side."""
    if "JPY_SESSION_NAME" in os.environ:
        _waiting.append(_painter.submit(copy_context().run, lambda: send(picture(spec))))
    else:
        send(picture(spec))


def forget() -> None:
    """The notebook is being run again, so the charts that still wait for pictures are gone."""
    while _waiting:
        _waiting.pop().cancel()
