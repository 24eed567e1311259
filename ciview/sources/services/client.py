"""One HTTP client for every service: paging, retries and rate limits. The token goes only to the API's own host."""

from __future__ import annotations

import io
import json
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any

import httpx

from ciview.errors import CiviewError
from ciview.formats.members import at
from ciview.formats.services.payloads import Json
from ciview.sources.services.address import Address
from ciview.text.plain import plain, shorten
from ciview.text.secrets import redact
from ciview.text.times import parse_time

PAGE_SIZE = 100
GONE = (404, 410)

_RETRY_PAUSES_S = (0.5, 1, 2, 4, 8)
_MAX_REDIRECTS = 5
_MAX_REFUSALS = 8  # Of one request, each waited out.
_LIMIT_HEADERS = ("x-ratelimit", "ratelimit", "ratelimit-user")


class ServiceError(CiviewError):
    """A request failed for good. `status` is None if there was no answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class TooLarge(Exception):
    """A download passed its limit."""


class _Again(Exception):
    """The request may succeed if it is repeated."""


class _Limited(Exception):
    def __init__(self, wait_s: float | None) -> None:
        self.wait_s = wait_s


class Client:
    """Safe to share between threads. During a rate limit they all wait, and `countdown` gets the seconds left."""

    def __init__(self, address: Address, token: str, countdown: Callable[[int], None]) -> None:
        self._address, self._token, self._countdown = address, token, countdown
        self._api = httpx.URL(address.api_url)
        try:
            self._http = httpx.Client(headers={"User-Agent": "ciview"}, timeout=httpx.Timeout(90, connect=15))
        except (OSError, ImportError, ValueError, httpx.InvalidURL) as error:
            cause = self._harmless(str(error))
            raise CiviewError(f"cannot connect ({cause}); check the proxy variables and SSL_CERT_FILE") from None
        self._resume_at = 0.0
        self._stopped = threading.Event()

    def stop(self) -> None:
        """Make every thread that waits, or is about to send, give up."""
        self._stopped.set()

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> Any:
        return self._json(self._url(path, query))[0]

    def get_outside(self, path: str) -> Any:
        """Like `get`, for a path of the API that belongs to no source."""
        return self._json(httpx.URL(self._address.api_url + path))[0]

    def find(self, path: str, **query: Any) -> Any:
        """Like `get`, but None for what is not there."""
        try:
            return self.get(path, **query)
        except ServiceError as error:
            if error.status in GONE:
                return None
            raise

    def pages(self, path: str, **query: Any) -> Iterator[Any]:
        url: httpx.URL | None = self._url(path, query | {"per_page": PAGE_SIZE})
        while url:
            page, response = self._json(url)
            yield page
            link = response.links.get("next", {}).get("url")
            # A server behind a proxy may call itself by another name.
            url = self._api.copy_with(raw_path=url.join(link).raw_path) if link else None

    def items(self, path: str, key: str | None = None, **query: Any) -> Iterator[Json]:
        for page in self.pages(path, **query):
            items = at(page, key) if key else page
            if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
                raise ServiceError(f"{self._address.api_url} did not answer with a list; check --api-url")
            yield from items

    def download(self, path: str, target: Path, *, limit: float = math.inf, accept: str | None = None) -> None:
        with target.open("wb") as file:
            self._fetch(self._url(path, {}), file, limit, {"Accept": accept} if accept else {})

    def write(self, method: str, path: str, fields: Json) -> httpx.Response:
        """Sent once and not redirected, since a write that got no answer may have taken effect."""
        headers = self._address.headers(self._token)
        try:
            return self._http.request(method, self._url(path, {}), json=fields, headers=headers)
        except httpx.HTTPError as error:
            cause = type(error).__name__
            raise ServiceError(f"{self._api.host} gave no answer ({cause}); check the network and --api-url") from None

    def answer(self, response: httpx.Response) -> str:
        """The status and the server's words for it, fit to print."""
        status, said = response.status_code, response.reason_phrase
        with suppress(ValueError, AttributeError):
            said = str(response.json().get("message") or response.json().get("error") or said)
        return f"{status} {self._harmless(said.removeprefix(f'{status} '))}"

    def _url(self, path: str, query: Mapping[str, Any]) -> httpx.URL:
        params = {name: value for name, value in query.items() if value is not None}
        return httpx.URL(self._address.root + path, params=params or None)

    def _json(self, url: httpx.URL) -> tuple[Any, httpx.Response]:
        body = io.BytesIO()
        response = self._fetch(url, body, math.inf, {})
        try:
            return json.loads(body.getvalue()), response
        except ValueError:
            raise ServiceError(f"{self._address.api_url} did not answer in JSON; check --api-url") from None

    def _fetch(self, url: httpx.URL, body: IO[bytes], limit: float, headers: dict[str, str]) -> httpx.Response:
        """Each try starts at the API, since a signed address lasts only a minute."""
        pauses, refusals = iter(_RETRY_PAUSES_S), 0
        while True:
            self._wait_for_quota()
            body.seek(0)
            body.truncate()
            try:
                return self._follow(url, body, limit, headers)
            except _Limited as limited:
                if refusals == _MAX_REFUSALS:
                    raise ServiceError(f"{self._api.host} keeps refusing for its rate limit; try later", 429) from None
                wait_s = min(60 * 2**refusals, 900) if limited.wait_s is None else limited.wait_s
                self._resume_at = max(self._resume_at, time.monotonic() + wait_s)
                refusals += 1
            except (_Again, httpx.RequestError, httpx.InvalidURL) as error:
                if (pause := next(pauses, None)) is None:
                    cause = self._harmless(str(error) or type(error).__name__)
                    advice = "" if isinstance(error, _Again) else "; check the network and --api-url"
                    raise ServiceError(f"{self._api.host} keeps failing ({cause}){advice}") from None
                self._stopped.wait(pause)

    def _follow(self, url: httpx.URL, body: IO[bytes], limit: float, headers: dict[str, str]) -> httpx.Response:
        for _ in range(_MAX_REDIRECTS):
            at_home = (url.scheme, url.host, url.port) == (self._api.scheme, self._api.host, self._api.port)
            sent = self._address.headers(self._token) | headers if at_home else {}
            with closing(self._http.send(self._http.build_request("GET", url, headers=sent), stream=True)) as response:
                if response.is_success:
                    for block in response.iter_bytes():
                        self._check_stopped()
                        if body.tell() + len(block) > limit:
                            raise TooLarge
                        body.write(block)
                    return response
                response.read()
                if not response.has_redirect_location:
                    raise self._failure(response, at_home)
                url = url.join(response.headers["location"])
        raise ServiceError(f"{self._api.host} redirects without end; check --api-url")

    def _failure(self, response: httpx.Response, at_home: bool) -> Exception:
        status, answer, wait_s = response.status_code, self.answer(response), _wait_asked(response)
        if status == 429 or (status == 403 and (wait_s is not None or "rate limit" in answer.lower())):
            return _Limited(wait_s)
        if status >= 500 or status == 408 or (status == 403 and not at_home):
            return _Again(answer)
        advice = self._address.advice(status) if at_home else ""
        return ServiceError(f"{response.url.host} answered {answer}{advice and '; '}{advice}", status)

    def _wait_for_quota(self) -> None:
        waited = False
        while (left := self._resume_at - time.monotonic()) > 0 and not self._stopped.is_set():
            waited = True
            self._countdown(math.ceil(left))
            self._stopped.wait(min(left, 1))
        if waited:
            self._countdown(0)
        self._check_stopped()

    def _check_stopped(self) -> None:
        if self._stopped.is_set():
            raise ServiceError("the pull was stopped")

    def _harmless(self, text: str) -> str:
        return shorten(plain(redact(text.replace(self._token, "***"))), 200).rstrip(".")


def _wait_asked(response: httpx.Response) -> float | None:
    """The seconds until a spent limit ends, by the server's clock, if its headers say."""
    headers = response.headers
    with suppress(ValueError):
        now = parse_time(headers["date"]).timestamp() if "date" in headers else time.time()
        if after := headers.get("retry-after"):
            return float(after) if after.replace(".", "").isdigit() else max(parse_time(after).timestamp() - now, 1)
        spent = (name for name in _LIMIT_HEADERS if headers.get(f"{name}-remaining") == "0")
        if resets := [float(headers.get(f"{name}-reset", "")) for name in spent]:
            # Buildkite counts seconds from now; GitHub and GitLab, from 1970.
            return max(1, *(reset - now if reset > 1e9 else reset for reset in resets))
    return None
