"""Signatures, remembered beside the database: on a long history, reading every message again is most of the work."""

from __future__ import annotations

import hashlib
import re
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path

import polars as pl
from polars.exceptions import PanicException, PolarsError

from ciview.clusters import Signature, sign, sign_log
from ciview.disk.atomic import atomic_write
from ciview.formats.logs import explain
from ciview.formats.logs.ordinary import LEAST_OTHER_REASONS, OtherLogs
from ciview.store import reads
from ciview.store.database import Store, cache_of

_WORTH_KEEPING_S = 0.5
_PASSED_LOGS, _FAILED_LOGS = 5, 40
_LOGS_AT_ONCE = 500
_SCHEMA = pl.Schema(
    {"project": pl.String, "key": pl.Binary}
    | {name: pl.Boolean if name == "bland" else pl.String for name in Signature._fields}
)
_SILENT = Signature("", "", "", "", bland=True, infrastructure=None)


class SignatureCache:
    """A key covers the text, the user's patterns and ciview's own code, so nothing stale is ever found."""

    def __init__(
        self, store: Store, infrastructure: Sequence[re.Pattern[str]], log_rules: Sequence[re.Pattern[str]]
    ) -> None:
        self._store, self._infrastructure, self._log_rules = store, infrastructure, log_rules
        patterns = repr([[rule.pattern for rule in each] for each in (infrastructure, log_rules)])
        self._method = hashlib.blake2b(patterns.encode(), digest_size=16)
        self._method.update(_code_digest())
        self._file = self._read()
        own = self._file.filter(project=store.project)
        self._held = dict(zip(own["key"], map(Signature._make, own.select(Signature._fields).iter_rows()), strict=True))
        self._used: dict[bytes, Signature] = {}
        self._ordinary: dict[int, tuple[str, ...]] = {}
        self._spent_s = 0.0

    def message(self, message: str | None, test: str | None) -> Signature:
        patterns = self._infrastructure
        return self._recalled(f"{test!r}\n{message or ''}", lambda: sign(message, test, infrastructure=patterns))

    def log(self, log: str) -> Signature | None:
        ordinary = self._ordinary.get(hash(log), ())

        def signed() -> Signature:
            found = explain(log, self._log_rules, frozenset(ordinary))
            if not found.headline:
                return _SILENT
            return sign_log(found.headline, found.excerpt, found.test or None, infrastructure=self._infrastructure)

        signature = self._recalled(f"log {ordinary}\n{log}", signed)
        return None if signature == _SILENT else signature

    def compare_logs(self, jobs: pl.DataFrame) -> None:
        """Learn from each config's newest logs which lines it prints anyway, so that `log` passes over them."""
        logged = jobs.drop_nulls("log_id").sort("time", "log_id").select("config", "status", "log_id")
        for own in logged.partition_by("config"):
            passed, failed = (own.filter(status=status)["log_id"] for status in ("passed", "failed"))
            if len(failed) > (LEAST_OTHER_REASONS if passed.is_empty() else 0):
                self._compare(passed, failed)

    def _compare(self, passed: pl.Series, failed: pl.Series) -> None:
        def headlined(ids: pl.Series) -> list[tuple[str, str]]:
            return [(log, found.headline) for log in reads.logs(self._store, ids).values() if (found := self.log(log))]

        newest = headlined(failed.tail(_FAILED_LOGS))
        others = OtherLogs(list(reads.logs(self._store, passed.tail(_PASSED_LOGS)).values()), newest)
        older = failed.head(-_FAILED_LOGS)
        in_turn = (headlined(older.slice(start, _LOGS_AT_ONCE)) for start in range(0, len(older), _LOGS_AT_ONCE))
        for log, headline in chain(newest, chain.from_iterable(in_turn)):
            if ordinary := others.ordinary_in(log, headline):
                self._ordinary[hash(log)] = ordinary

    def keep(self, *, prune: bool) -> None:
        """Write the file anew, if enough was learnt. Where it cannot be written, the work is only done again.

        `prune` drops what was not asked for, which is right when the whole history was read.
        """
        store = self._store
        if self._spent_s < _WORTH_KEEPING_S or not store.path.is_file():
            return
        kept = self._used if prune else self._held | self._used
        columns = [[store.project] * len(kept), list(kept), *zip(*kept.values(), strict=True)]
        others = self._file.filter(pl.col("project") != store.project)
        with suppress(OSError, PolarsError), atomic_write(cache_of(store.path)) as fresh:
            pl.concat([others, pl.DataFrame(columns, _SCHEMA, orient="col")]).write_parquet(fresh)
            shutil.copymode(store.path, fresh)  # It quotes the database, so it is no more open.

    def _recalled(self, text: str, signed: Callable[[], Signature]) -> Signature:
        digest = self._method.copy()
        digest.update(text.encode(errors="replace"))
        key = digest.digest()
        if (signature := self._held.get(key) or self._used.get(key)) is None:
            began = time.thread_time()
            signature = signed()
            self._spent_s += time.thread_time() - began
        self._used[key] = signature
        return signature

    def _read(self) -> pl.DataFrame:
        with suppress(OSError, PolarsError, PanicException):
            if (held := pl.read_parquet(cache_of(self._store.path).read_bytes())).schema == _SCHEMA:
                return held
        return _SCHEMA.to_frame()


@cache
def _code_digest() -> bytes:
    package = Path(__file__).parents[1]
    files = sorted((*package.rglob("*.py"), *package.rglob("*.toml")))
    return hashlib.blake2b(b"".join(path.read_bytes() for path in files)).digest()
