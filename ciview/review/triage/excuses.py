"""Whether a failure can be excused. Its cause is only a lead: an excuse needs a witness from outside the change."""

from __future__ import annotations

from datetime import timedelta

import polars as pl

from ciview.causes import Causes
from ciview.causes.evidence import short
from ciview.clusters.masking import mask
from ciview.clusters.wording import is_telling
from ciview.timeline.outcomes import Outcomes

_SAME_INCIDENT = timedelta(hours=24)
_PLACE = ("commit_key", "topic_branch", "trunk", "position", "time_rank", "code_start", "code_stop", "base")


def with_categories(own: pl.DataFrame, outcomes: Outcomes, causes: Causes, merged: list[int]) -> pl.DataFrame:
    """Some of one commit's failures, with `category`, `evidence`, `compared_with` and `witness_url`.

    `merged` is the pull requests that landed.
    """
    own = _placed(own, outcomes).with_row_index("row")
    others = _placed(causes.failures.join(own, "cluster", how="semi"), outcomes)
    own = _with_witnesses(_with_base(own, outcomes, causes), others, causes.breakages, merged)
    category, evidence = (
        pl.coalesce(pl.when(rule[0]).then(_text(rule[part])) for rule in _RULES) for part in (1, 2)
    )  # fmt: skip
    quotes_its_cause = pl.coalesce(
        pl.when(fits).then("evidence" in _text(words).meta.root_names()) for fits, _, words in _RULES
    )
    stand_in = pl.when(~_trunk, category.is_in(["new", "broken_trunk", "unknown"]), _at.ne_missing(pl.col("base")))
    lack = pl.coalesce(pl.format("It has no result at its base {}", short("base")), pl.lit("Its base is not known"))
    note = stand_in.then(pl.format("{}, so the nearest trunk commit, {}, stands in.", lack, short(_at)))
    return own.with_columns(
        category=category,
        evidence=pl.concat_str(evidence, note, separator=" ", ignore_nulls=True),
        evidence_url=pl.when(quotes_its_cause).then("evidence_url"),
        witness_url=pl.when(category == "flaky")
        .then("flake_url")
        .when(category == "broken_trunk")
        .then(pl.coalesce(pl.when("base_alike").then("base_url"), "breakage_url")),
    )


def _text(words: str | pl.Expr) -> pl.Expr:
    return pl.lit(words) if isinstance(words, str) else words


def _placed(failures: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    executions = outcomes.executions.select("execution", *_PLACE)
    placed = failures.drop(_PLACE, strict=False).join(executions, "execution", maintain_order="left")
    return _with_signatures(placed).with_columns(name=pl.coalesce("test", "config"))


def _with_signatures(failures: pl.DataFrame) -> pl.DataFrame:
    """Failures are the same if their `signature` is: their cluster, or for a commonplace error its very words.

    "'NoneType' object has no attribute 'size'" is too bland to join two tests, but twice in one test it is one bug.
    """
    in_a_test = pl.col("bland") & (pl.col("level") == "test") & (pl.col("excerpt") != "")
    telling = [line for line in failures.filter(in_a_test)["headline"].unique() if is_telling(mask(line))]
    wordy = in_a_test & pl.col("headline").is_in(telling)
    words = pl.when(wordy).then(pl.col("headline").str.replace_all(r"0x\w+|\d+", ""))
    return failures.with_columns(
        signature=pl.concat_str("cluster", words, ignore_nulls=True), bland=pl.col("bland") & ~wordy
    )


def _with_base(own: pl.DataFrame, outcomes: Outcomes, causes: Causes) -> pl.DataFrame:
    """How the series fared on the last trunk commit before this code that gave it a fair try."""
    series = own["series"]
    fatal = causes.failures.filter(pl.col("passed_at").is_null(), pl.col("cause") != "infrastructure")
    tried = (outcomes.passed | outcomes.bits(fatal)) & outcomes.where("trunk")
    execution = tried.previous(series, own["code_start"])
    at_base = (
        _with_signatures(fatal.join(own, "series", how="semi"))
        .group_by("series", base_execution="execution")
        .agg(
            base_signatures="signature",
            base_bland=pl.col("bland").any(),
            base_flaked=(pl.col("cause") == "flake").all(),
            base_url=pl.col("url").min(),
        )
    )
    own = own.with_columns(
        base_execution=pl.Series(execution),
        compared_with=outcomes.of_executions(execution, "commit_key").to_series(),
        same_code_passed=pl.Series(outcomes.passed.count(series, own["code_start"], own["code_stop"]) > 0),
    )
    return own.join(at_base, ["series", "base_execution"], how="left", maintain_order="left").with_columns(
        base_passed=(pl.col("base_execution") >= 0) & pl.col("base_signatures").is_null(),
        base_alike=pl.col("base_signatures").list.contains(pl.col("signature")).fill_null(False),
    )


def _with_witnesses(
    own: pl.DataFrame, others: pl.DataFrame, breakages: pl.DataFrame, merged: list[int]
) -> pl.DataFrame:
    """Failures in the same way, on other code than this commit's and its branch's."""

    def theirs(name: str) -> pl.Expr:
        return pl.col(f"{name}_right")

    facts = ("signature", "name", "series", "cause", "time", "url", *_PLACE)
    outside = (theirs("commit_key") != pl.col("commit_key")) & (
        theirs("topic_branch") != pl.col("topic_branch")
    ).fill_null(True)
    # A change that went on to break trunk must not be excused by the breakage that it caused.
    earlier = (
        pl.when(_trunk & theirs("trunk"))
        .then(theirs("position") < pl.col("position"))
        .otherwise(
            (theirs("time_rank") < pl.col("time_rank")) | (theirs("trunk") & (theirs("position") <= pl.col("position")))
        )
    )
    broke = (theirs("cause") == "breakage") & (theirs("series") == pl.col("series")) & earlier
    broke &= theirs("breakage").eq_missing(pl.col("breakage"))
    flaked = (theirs("cause") == "flake") & (earlier | ~theirs("trunk") | _trunk | ~pl.col("landed"))
    mine = own.select("row", "breakage", *facts, landed=pl.col("pr").is_in(merged).fill_null(False))
    pairs = mine.join(others.select("breakage", *facts), ["signature", "name"]).filter(outside)
    seen = pairs.sort(theirs("time_rank")).group_by("row").agg(
        seen_before=earlier.any(),
        broke_before=broke.any(),
        flaked_elsewhere=flaked.any(),
        breakage_url=theirs("url").filter(broke).last(),
        flake_url=theirs("url").filter(flaked).last(),
    )  # fmt: skip
    incidents = own.select("cluster", "commit_key", "topic_branch", "time").unique()
    incidents = incidents.join(others.select(incidents.columns).unique(), "cluster")
    shared = incidents.filter(outside, (theirs("time") - pl.col("time")).abs() <= _SAME_INCIDENT)["cluster"]
    of_code = others.filter(pl.col("cause").is_in(["breakage", "change"]))["cluster"].unique()
    external = breakages.filter("external")["breakage"]
    return own.join(seen, "row", how="left", maintain_order="left").with_columns(
        pl.col("seen_before", "broke_before", "flaked_elsewhere").fill_null(False),
        external=pl.col("breakage").is_in(external.to_list()).fill_null(False),
        hit_others=pl.col("cluster").is_in(shared.to_list()),
        code_can_cause=pl.col("cluster").is_in(of_code.to_list()) & pl.col("infrastructure").is_null(),
        tries=pl.col("execution").n_unique().over("name", "cluster"),
    )


_cause, _said, _at = pl.col("cause"), pl.col("evidence"), pl.col("compared_with")
_trunk, _bland, _base_passed = pl.col("trunk"), pl.col("bland"), pl.col("base_passed")
_machines, _refuted = _cause == "infrastructure", pl.col("same_code_passed")
_EXCUSE_OF = {"infrastructure": "infrastructure", "breakage": "broken_trunk", "flake": "flaky", "change": "new"}
_TOO_BLAND = "but its message is missing or says too little to show that this is the same failure."

# The first that fits gives the category and the evidence.
_RULES: tuple[tuple[pl.Expr, str | pl.Expr, str | pl.Expr], ...] = (
    (pl.col("stated_cause") == _cause, _cause.replace(_EXCUSE_OF), _said),
    ((_cause == "flake") & pl.col("proven") & _refuted, "flaky", _said),
    (
        _machines & _bland & ~_refuted,
        "unknown",
        pl.format("{} But its message says too little to rule out the change; a re-run would tell.", _said),
    ),
    (
        _machines & ~_refuted & (pl.col("tries") > 1) & ~pl.col("hit_others"),
        "unknown",
        pl.format("{} But it did so in {} jobs of this commit, and in no other commit's that day.", _said, "tries"),
    ),
    (
        _machines & ~_refuted & pl.col("code_can_cause"),
        "unknown",
        pl.format("{} But elsewhere a change of code brought the same message; a re-run would tell.", _said),
    ),
    (_machines, "infrastructure", _said),
    ((_cause == "breakage") & ~_bland & (pl.col("broke_before") | pl.col("external")), "broken_trunk", _said),
    ((_cause == "flake") & ~_bland & pl.col("flaked_elsewhere"), "flaky", _said),
    (
        pl.col("base_alike") & ~_bland,
        pl.when("base_flaked").then(pl.lit("flaky")).otherwise(pl.lit("broken_trunk")),
        pl.format("It failed in the same way on trunk at {}.", short(_at)),
    ),
    (_cause == "change", "new", _said),
    ((_cause == "flake") & _bland, "unknown", f"It is known to flake, {_TOO_BLAND}"),
    (
        pl.col("base_signatures").is_not_null() & (_bland | pl.col("base_bland")),
        "unknown",
        pl.format("It failed on trunk at {} too, but a message is missing or says too little to compare.", short(_at)),
    ),
    (
        pl.col("base_signatures").is_not_null() & ~pl.col("seen_before"),
        "new",
        pl.format("It failed on trunk at {} too, but in another way.", short(_at)),
    ),
    ((_cause == "breakage") & _bland & pl.col("broke_before"), "unknown", f"It failed elsewhere too, {_TOO_BLAND}"),
    (
        (_cause == "breakage") & _base_passed & ~pl.col("external"),
        "new",
        pl.format("It passed on trunk at {}, and the breakage begins here.", short(_at)),
    ),
    (_cause == "breakage", "unknown", "It is part of a breakage, but nothing shows that the breakage came first."),
    (
        (_cause == "flake") & _base_passed,
        "new",
        pl.format("It passed on trunk at {}, and has not flaked in this way without this change.", short(_at)),
    ),
    (_cause == "flake", "unknown", "It has not flaked in this way without this change, and has no base to go by."),
    (
        _trunk & _base_passed & ~_refuted & ~pl.col("seen_before"),
        "new",
        pl.format("It passed on trunk at {}, and had not failed in this way before.", short(_at)),
    ),
    (pl.lit(True), "unknown", _said),
)
