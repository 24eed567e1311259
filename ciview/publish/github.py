"""One repository on GitHub: what ciview has published there, and the requests that change it."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import httpx

from ciview.errors import CiviewError, UsageError
from ciview.formats.services.payloads import Json
from ciview.redaction import redact
from ciview.settings import Settings
from ciview.sources.services.address import Address, parse_address
from ciview.sources.services.client import Client, ServiceError
from ciview.text import plain, shorten

LABEL = "ciview"

_MARKER = re.compile(r"<!-- ciview:\w+:\w+ -->")
_MAINTAINERS = ("OWNER", "MEMBER", "COLLABORATOR")
_ACTIONS_BOT = "github-actions[bot]"
_LONGEST_WAIT_S = 120
_WAITS = 3


class Published(NamedTuple):
    """An issue or a comment that begins with a marker."""

    marker: str
    number: int
    title: str | None
    body: str
    is_open: bool
    dismissed: bool


class Request(NamedTuple):
    method: str
    path: str
    fields: dict[str, Any]
    note: str | None = None  # A comment on the issue, once the request has succeeded.


def choose_repository(settings: Settings, named: str | None, api_url: str | None) -> Address:
    """The one that is named, else ciview.toml's only source on GitHub, else that of the Actions job."""
    sources = (parse_address(source.source, api_url or source.api_url) for source in settings.sources)
    listed = list(dict.fromkeys(address for address in sources if address.service == "github"))
    if not named and len(listed) == 1:
        return listed[0]
    if not (named := named or os.environ.get("GITHUB_REPOSITORY")):
        raise UsageError("name the repository: ciview publish github:OWNER/REPO")
    address = parse_address(named if ":" in named else f"github:{named}", api_url)
    if address.service != "github":
        raise UsageError(f"{address} is not on GitHub, and ciview publishes nowhere else")
    # A source's own server holds for it, unless the address names one.
    return address if "://" in named else next((own for own in listed if own.name == address.name), address)


class Repository:
    """With no token it asks nothing, and finds nothing."""

    def __init__(self, address: Address, token: str | None) -> None:
        self._address, self._token = address, token or ""
        self._reader = Client(address, self._token, lambda seconds: None)
        headers = address.headers(self._token) | {"User-Agent": "ciview"} if token else {}
        self._http = httpx.Client(headers=headers, timeout=httpx.Timeout(60, connect=15))

    def close(self) -> None:
        self._reader.close()
        self._http.close()

    def comments(self, pr: int) -> list[Published]:
        return list(self._ours(self._reader.items(f"/issues/{pr}/comments"), "id")) if self._token else []

    def issues(self) -> list[Published]:
        """By label and by author, so that neither a removed label nor another token leads to a second issue."""
        if not self._token:
            return []
        queries = ({"labels": LABEL}, {"creator": self._login or _ACTIONS_BOT})
        found = {
            item["number"]: item
            for query in queries
            for item in self._reader.items("/issues", None, state="all", **query)
        }
        return list(self._ours((item for item in found.values() if "pull_request" not in item), "number"))

    def send(self, request: Request) -> None:
        self._write(request.method, request.path, request.fields)
        if request.note:
            self._write("POST", f"{request.path}/comments", {"body": request.note})

    @staticmethod
    def is_hopeless(error: CiviewError) -> bool:
        """Whether the next request would fail too, as against this one being at fault."""
        return not isinstance(error, ServiceError) or error.status in (None, 401, 403, 429)

    @cached_property
    def _login(self) -> str | None:
        """The token's user. An app's token, such as that of an Actions job, has none."""
        response = self._ask("GET", f"{self._address.api_url}/user")
        # Not knowing who we are could lead to a second copy of everything.
        if response.is_server_error or response.status_code == 401:
            raise ServiceError(f"GitHub answered {self._refusal(response)}", response.status_code)
        with suppress(ValueError, KeyError, TypeError):
            return str(response.json()["login"])
        return None

    def _ours(self, items: Iterable[Json], key: str) -> Iterator[Published]:
        """Anyone can paste a marker, so it counts only on the first line, and only from an author who is trusted."""
        for item in items:
            body = (item.get("body") or "").replace("\r\n", "\n").rstrip()
            if (marker := _MARKER.match(body)) and self._trusts(item):
                is_open = item.get("state", "open") == "open"
                dismissed = not is_open and item.get("state_reason") in ("not_planned", "duplicate")
                yield Published(marker[0], item[key], item.get("title"), body, is_open, dismissed)

    def _trusts(self, item: Json) -> bool:
        author = item.get("user") or {}
        is_bot = author.get("type") == "Bot" or str(author.get("login")).endswith("[bot]")
        return is_bot or author.get("login") == self._login or item.get("author_association") in _MAINTAINERS

    def _write(self, method: str, path: str, fields: dict[str, Any]) -> None:
        """Repeated only after a refusal for the rate limit: one that got no answer may have taken effect."""
        for waits_left in reversed(range(_WAITS + 1)):
            response = self._ask(method, self._address.root + path, fields)
            if response.is_success:
                return
            wait = response.headers.get("retry-after", "") if response.status_code in (403, 429) else ""
            if not (waits_left and wait.isdigit() and int(wait) <= _LONGEST_WAIT_S):
                break
            time.sleep(int(wait))
        raise ServiceError(f"{method} {path} was answered {self._refusal(response)}", response.status_code)

    def _ask(self, method: str, url: str, fields: dict[str, Any] | None = None) -> httpx.Response:
        try:
            return self._http.request(method, url, json=fields)
        except httpx.HTTPError as error:
            raise ServiceError(
                f"{url} gave no answer ({type(error).__name__}); check the network and --api-url"
            ) from None

    def _refusal(self, response: httpx.Response) -> str:
        said = response.reason_phrase
        with suppress(ValueError, KeyError, TypeError):
            said = str(response.json()["message"])
        said = shorten(plain(redact(said.replace(self._token, "***"))), 200).rstrip(".")
        if response.is_redirect:
            said += "; the repository has moved, so give its new name"
        elif response.status_code in (401, 403, 404) and "rate limit" not in said.lower():
            said += "; GITHUB_TOKEN must be a token with write access to Issues and Pull requests"
        return f"{response.status_code} {said}"
