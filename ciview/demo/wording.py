"""Failures as pytest prints them, with the ports, ids and figures that differ each time."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable
from random import Random

from ciview.demo.scenario import Scenario
from ciview.demo.world import Cause, Failure

_BLANKS: dict[str, Callable[[Random], object]] = {
    "n": lambda random: random.randint(2, 60),
    "port": lambda random: random.randint(29500, 60999),
    "pid": lambda random: random.randint(1000, 99999),
    "hex": lambda random: f"{random.getrandbits(48):012x}",
    "small": lambda random: f"{random.uniform(0.002, 0.02):.6f}",
    "size": lambda random: f"{random.uniform(1.1, 9.9):.2f}",
}


def filled(text: str, random: Random, **named: str) -> str:
    return re.sub(r"<(\w+)>", lambda m: str(_BLANKS[m[1]](random)) if m[1] in _BLANKS else named.get(m[1], m[0]), text)


def failure(scenario: Scenario, cause: Cause, name: str, test: str | None, random: Random) -> Failure:
    error = scenario.errors[name]
    if test is None:
        return Failure(cause, name, filled(error.says, random), filled(error.frames, random).strip())
    path, function = file_of(test), test.partition("::")[2].partition("[")[0]
    named = {"module": path.removeprefix("tests/").replace("test_", ""), "subject": function.removeprefix("test_")}
    says = filled(error.says, random, **named).strip()
    lines = [
        f"{path}:{20 + zlib.crc32(function.encode()) % 300}: in {function}",
        f"    {filled(error.call, random, **named)}",
        *filled(error.frames, random, **named).strip().splitlines(),
        *(f"E   {line}" for line in says.splitlines()),
    ]
    return Failure(cause, name, says, "\n".join(lines))


def file_of(test: str) -> str:
    return test.partition("::")[0].replace(".", "/") + ".py"
