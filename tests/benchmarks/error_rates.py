"""How often the analysis is right on the simulator, as Markdown tables.

python tests/benchmarks/error_rates.py [--scenario data/held-out.toml] [--seeds 1 2 3] [--kind trunk] [--mistakes]
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import get_args

import polars as pl

from ciview.demo import build_world, read_scenario, simulate
from ciview.demo.scenario import Kind, Scenario
from ciview.demo.world import Cause
from ciview.disk.paths import DEMO_SCENARIO
from ciview.history import History
from tests.demo.scoring import Scores, score
from tests.demo.truth import Verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenario", type=Path, default=DEMO_SCENARIO, help="default: the demo's")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(101, 109), help="mend rules on others")
    parser.add_argument("--kind", choices=get_args(Kind), action="append", help="default: all")
    parser.add_argument("--mistakes", action="store_true", help="also list what was wrong")
    options = parser.parse_args()
    scenario = read_scenario(options.scenario)
    scores = {kind: _pooled(replace(scenario, kind=kind), options.seeds) for kind in options.kind or get_args(Kind)}
    columns = [dict(_figures(each)) for each in scores.values()]
    print(f"| seeds {', '.join(map(str, options.seeds))} | {' | '.join(scores)} |\n|{'---|' * (len(scores) + 1)}")
    for figure in columns[0]:
        print(f"| {figure} | {' | '.join(column[figure] for column in columns)} |")
    for kind, each in scores.items() if options.mistakes else ():
        for title, frame in _mistakes(each):
            if frame.height:
                print(f"\n{kind}: {title}\n\n{_markdown(frame)}")


def _pooled(scenario: Scenario, seeds: list[int]) -> Scores:
    scores = {}
    for seed in seeds:
        world = simulate(scenario, seed)
        with tempfile.TemporaryDirectory() as folder:
            scores[seed] = score(world, History(build_world(world, Path(folder))))
    frames = (
        [getattr(each, part.name).with_columns(seed=seed) for seed, each in scores.items()] for part in fields(Scores)
    )
    return Scores(*(pl.concat(parts, how="diagonal_relaxed") for parts in frames))


def _figures(scores: Scores) -> Iterator[tuple[str, str]]:
    for cause in get_args(Cause):
        shares = " / ".join(f"{scores.share(cause, outcome):.1%}" for outcome in ("right", "unknown", "wrong"))
        jobs = scores.failures.filter(true=cause)["weight"].sum()
        yield f"{cause}: right / unknown / wrong", f"{shares} of {jobs:,.0f} jobs"
    named = scores.failures.filter(pl.col("outcome") != "unknown")
    for low, high in ((0.7, 0.85), (0.85, 0.95), (0.95, 1)):
        band = named.filter(pl.col("confidence").is_between(low, high, closed="both" if high == 1 else "left"))
        right, jobs = band.filter(outcome="right")["weight"].sum(), band["weight"].sum()
        yield f"right at confidence {low:.0%} to {high:.0%}", f"{right / jobs:.0%} of {jobs:,.0f}" if jobs else "none"
    for verdict in get_args(Verdict):
        said = scores.series.filter(true=verdict)["verdict"].fill_null("unknown")
        right, unknown = (said == verdict).sum(), (said == "unknown").sum()
        yield f"{verdict} series: right / unknown / wrong", f"{right} / {unknown} / {len(said) - right - unknown}"
    yield "flaky series whose interval holds the true rate", _part(scores.series.filter(true="flaky")["covered"])
    yield "breakages found", _part(scores.episodes["found"])
    yield "breakages of trunk runs at the exact commits", _part(scores.episodes["exact"])
    yield "false breakages", str(scores.false_episodes.height)
    yield "benchmark steps found", _part(scores.steps["found"])
    yield "benchmark steps at the exact commit", _part(scores.steps["exact"])
    yield "false benchmark steps", str(scores.false_steps.height)


def _part(flags: pl.Series) -> str:
    return f"{flags.sum()} of {flags.count()}" if flags.count() else "none to find"


def _mistakes(scores: Scores) -> Iterator[tuple[str, pl.DataFrame]]:
    causes = scores.failures.filter(pl.col("outcome") != "right").group_by("true", "cause", "error", "trunk")
    example = pl.col("seed", "run", "job", "test", "evidence").first()
    yield "causes", causes.agg(pl.col("weight").sum().round().alias("jobs"), example).sort("true", "cause", "error")
    misjudged = pl.col("verdict").ne_missing(pl.col("true")) | ((pl.col("true") == "flaky") & ~pl.col("covered"))
    rates = ("true_rate", "flake_low", "flake_high", "flakes", "runs")
    yield "verdicts", scores.series.filter(misjudged).select("seed", "test", "config", "true", "verdict", *rates)
    missed = scores.episodes.filter(~pl.col("found") | ~pl.col("exact"))
    bounds = pl.col("^(last_good|first_bad|fixed_by)(_said)?$").str.head(7)
    yield "breakages", missed.select("seed", "test", "config", "found", "^external.*$", bounds)
    yield "false breakages", scores.false_episodes.select("seed", "test", "config", "evidence")
    yield "steps", scores.steps.filter(~pl.col("exact")).select("seed", "benchmark", "change_pct", "found")
    yield "false steps", scores.false_steps.select("seed", "benchmark", "change_pct", "confirmed")


def _markdown(frame: pl.DataFrame) -> str:
    cells = [[f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row] for row in frame.rows()]
    return "\n".join(f"| {' | '.join(row)} |" for row in (frame.columns, ["---"] * frame.width, *cells))


if __name__ == "__main__":
    main()
