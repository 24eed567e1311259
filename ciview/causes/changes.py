"""What the commits changed, as far as it bears on a failure."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import polars as pl

from ciview.causes.kinds import is_kind

_FILE = r"[\w./-]*\w\.[A-Za-z]\w{0,5}\b"
_REVERT = r'(?i)^revert:? "?(.+?)"?(?: \(#\d+\))?$'
_TICKET = r"\b([A-Z]{2,}-\d{2,})\b"
_MOST_BRANCH_COMMITS = 200
_ANYWHERE = frozenset({"src", "main", "lib", "test", "tests", "spec", "java", "py", "go", "rs", "js", "ts"})


@dataclass(frozen=True)
class Changes:
    """`commits` and `files` are the timeline's `commits` and `changed_files`."""

    commits: pl.DataFrame
    files: pl.DataFrame

    def touch_no_code(self, after: pl.Series, through: pl.Series) -> pl.Series:
        """Whether all trunk commits between these positions are known to change only documents and the like."""
        harmless = self.files.with_columns(harmless=is_kind("no_code", self.files["path"]))
        harmless = harmless.group_by("commit").agg(pl.col("harmless").all()).filter("harmless")
        # Where a commit's parent is not the one before it, unknown commits lie between.
        follows = (pl.col("first_parent") == pl.col("commit").shift()).fill_null(True)
        cleared = pl.col("commit").is_in(harmless["commit"].implode()).fill_null(False) & follows

        def between(commits: pl.DataFrame) -> pl.Series:
            return commits["position"].search_sorted(through, "right") - commits["position"].search_sorted(
                after, "right"
            )

        known = after.is_not_null() & (between(self._trunk) > 0)
        return known & (between(self._trunk.filter(~cleared)) == 0)

    @cached_property
    def _repairs(self) -> pl.DataFrame:
        """The commits `repair_at` that `revert` the one `fault_at`, or else follow it up under its ticket."""
        subject = pl.col("subject")
        commits = self._trunk.select("position", "subject", undoes=subject.str.extract(_REVERT))
        commits = commits.with_columns(ticket=subject.str.extract(_TICKET))
        reverts = commits.join(commits.select(undoes="subject", fault_at="position"), "undoes")
        follow_ups = commits.with_columns(fault_at=pl.col("position").shift().over("ticket")).drop_nulls("ticket")
        found = [reverts.with_columns(revert=True), follow_ups.with_columns(revert=False)]
        return pl.concat(each.select("fault_at", "revert", repair_at="position") for each in found).drop_nulls()

    def repairs(self, edges: pl.DataFrame) -> pl.DataFrame:
        """Each row, with each repair after `last`, up to `fix`, of a suspect after `good`, up to `first`."""
        later = pl.int_ranges(pl.col("last") + 1, pl.col("fix") + 1)
        found = (
            edges.drop_nulls("fix").with_columns(repair_at=later).explode("repair_at").join(self._repairs, "repair_at")
        )
        return found.filter(pl.col("fault_at").is_between("good", "first", closed="right"))

    def revert(self, good: pl.Series, bad: pl.Series, fix: pl.Series) -> pl.Series:
        """For each breakage with these positions, a commit up to its end that reverts one of its suspects."""
        edges = pl.DataFrame({"good": good, "first": bad, "fix": fix})
        found = self.repairs(edges.unique().with_columns(last="first")).filter("revert")
        found = found.join(self._trunk, left_on="repair_at", right_on="position").sort("repair_at")
        found = found.unique(edges.columns, keep="last")
        return edges.join(found, edges.columns, how="left", maintain_order="left")["commit"]

    def edited_file(self, failures: pl.DataFrame) -> pl.Series:
        """A file that each failure's `excerpt` names, and that its `commit`, or its branch, edits."""
        own = [(commit, each) for commit in failures["commit"].unique() for each in self._of_branch(commit)]
        edited = pl.DataFrame(own, {"commit": pl.String, "own": pl.String}, orient="row")
        edited = edited.join(self.files, left_on="own", right_on="commit").with_columns(name=_base_name("path"))
        asked = failures.select("commit", "excerpt").join(edited, "commit", how="semi").unique()
        named = asked.with_columns(said=pl.col("excerpt").str.extract_all(_FILE)).explode("said")
        said, path = "/" + pl.col("said").str.strip_prefix("./"), "/" + pl.col("path")
        found = named.with_columns(name=_base_name("said")).join(edited, ["commit", "name"])
        found = found.filter(said.str.ends_with(path) | path.str.ends_with(said))
        found = found.group_by("commit", "excerpt").agg(pl.col("path").min())
        return failures.join(found, ["commit", "excerpt"], how="left", maintain_order="left")["path"]

    def ranked(self, breakages: pl.DataFrame) -> pl.Series:
        """Each row's `suspects`, by how near their files are to its `failed_test` and the files in its `excerpt`.

        One whose files are not known comes after those that are near, and one that changed no code is left out.
        """
        files = self.files.filter(pl.col("commit").is_in(breakages["suspects"].explode().drop_nulls().implode()))
        code = files.filter(~is_kind("no_code", files["path"])).group_by("commit").agg("path")
        paths = {commit: list[str]() for commit in files["commit"]} | dict(code.rows())

        def ranking(suspects: list[str], test: str | None, excerpt: str | None) -> list[str]:
            places = [_words(place) for place in (test or "", *re.findall(_FILE, excerpt or ""))]

            def nearness(commit: str) -> float:
                return max(
                    (_shared(_words(path), place) for path in paths.get(commit, ()) for place in places), default=0
                )

            return sorted((commit for commit in suspects if paths.get(commit, True)), key=nearness, reverse=True)

        lists = [None if row[0] is None else ranking(*row) for row in breakages.iter_rows()]
        return pl.Series(lists, dtype=pl.List(pl.String))

    def _of_branch(self, commit: str | None) -> Iterator[str]:
        """The commit, and its ancestors that are not on trunk."""
        if commit is None or self.files.is_empty():
            return
        for _ in range(_MOST_BRANCH_COMMITS):
            yield commit
            commit = self._branch_parents.get(commit)
            if commit is None or commit not in self._branch_parents:
                return

    @cached_property
    def _branch_parents(self) -> dict[str, str | None]:
        return dict(self.commits.filter(~pl.col("trunk")).drop_nulls("commit").select("commit", "first_parent").rows())

    @cached_property
    def _trunk(self) -> pl.DataFrame:
        return self.commits.filter("trunk")


def _base_name(path: str) -> pl.Expr:
    return pl.col(path).str.split("/").list.last()


@lru_cache(maxsize=10_000)
def _words(place: str) -> frozenset[str]:
    """Of a path or a test's name, so that `src/cart/Total.java` is near `cart.TestTotal`."""
    return frozenset(word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", place)) - _ANYWHERE


def _shared(some: frozenset[str], others: frozenset[str]) -> float:
    return len(some & others) / (len(some | others) or 1)
