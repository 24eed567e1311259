"""The versions of packages, images and actions that a job's log says it used."""

from __future__ import annotations

import re
from collections.abc import Iterator

import polars as pl

from ciview.formats.logs.prefixes import without_prefixes

# Each finds one name and version. Both Python and polars read these, so they use no look-around.
_ONE_A_LINE = (
    r"Requirement already satisfied: (?P<name>[\w.-]+).* \((?P<version>\d[^\s()]*)\)$",  # pip
    r"\+ (?P<name>[A-Za-z][\w.-]*)==(?P<version>\d\S*)",  # uv
    r"(?P<name>[A-Za-z][\w.-]*)==(?P<version>\d\S*)$",  # pip freeze
    r"[-•] Installing (?P<name>[\w./-]+) \((?P<version>v?\d[^\s()]*)\)",  # Poetry, Composer
    r"(?P<name>[a-z_][\w.-]*) +\S+/(?:noarch|(?:linux|osx|win)-\w+)::\S+-(?P<version>\d[^\s-]*)-[^\s-]+$",  # conda
    r"\+ (?P<name>[a-z_][\w.-]*) +(?P<version>\d\S*) +\S+ +\S+ +(?:Cached|\d+ ?[kMG]?B)$",  # mamba
    r"(?:\+|[│ ]*[├└][─┬]+) (?P<name>@?[a-z][\w./-]*)[@ ](?P<version>\d+\.\d+\.\S+)",  # npm, pnpm, Yarn
    r"(?:Compiling|Checking|Downloaded) (?P<name>[\w-]+) v(?P<version>\d\S*)$",  # cargo
    r"go: downloading (?P<name>\S+) (?P<version>v\d\S*)",
    r"(?:Installing|Using) (?P<name>[a-z][\w-]*) (?P<version>\d+\.[\w.]+)(?:$| with native| \()",  # Bundler
    r"(?:\[INFO\] )?Downloaded(?: from \S+)?: \S+/(?P<name>[\w.-]+)/(?P<version>\d[\w.-]*)/[\w.-]+\.jar",  # Maven
    r"Setting up (?P<name>[a-z][\w.+-]*)(?::\w+)? \((?P<version>\d[^\s()]*)\) \.\.\.",  # apt
    r"\(\d+/\d+\) Installing (?P<name>\S+) \((?P<version>\d[^\s()]*)\)",  # apk
    r"Download action repository '(?P<name>[^'@]+)@[^']*' \(SHA:(?P<version>\w+)\)",
    r"Successfully set up (?P<name>\w+) (?:version |\()(?P<version>\d[^\s()]*)",
    r"Current (?P<name>runner) version: '(?P<version>[^']+)'",
    r"Running with (?P<name>gitlab-runner) (?P<version>\S+)",
    r"Using docker image \S+ for (?P<name>\S+) with digest \S+@(?P<version>sha256:\w+)",  # GitLab
    r"#\d+ \[[^\]]+\] FROM (?P<name>[^\s@]+)@(?P<version>sha256:\w+)",  # BuildKit
    r"Image Release: \S+/(?P<name>[\w-]+)(?:%2F|/)(?P<version>\d[\d.]*)$",  # GitHub's runner image
)
_PIP = "Successfully installed "
_DIGEST = "Digest: sha256:"
_PULLED = r"Status: (?:Downloaded newer image|Image is up to date) for (\S+)"
_PATTERNS = [re.compile(pattern) for pattern in _ONE_A_LINE]

VERSION_LINE = r"^(?:#\d+ \d+\.\d+ )? *(?:{})".format(
    "|".join([*(re.sub(r"\?P<\w+>", "?:", pattern) for pattern in _ONE_A_LINE), _PIP, _DIGEST, _PULLED])
).replace(r"\w", "[0-9A-Za-z_]")


def versions(kept: str) -> dict[str, str]:
    """Each name's version, or an image's digest. Several versions of one name are listed together, sorted."""
    lines = pl.Series(kept.split("\n"), dtype=pl.String)
    found: dict[str, set[str]] = {}
    for name, version in _named(without_prefixes(lines.filter(lines.str.contains(VERSION_LINE)).to_list())):
        found.setdefault(name, set()).add(version)
    # Parallel installers print in any order, so "the last one" would differ between identical jobs.
    return {name: ", ".join(sorted(found[name])) for name in sorted(found)}


def _named(lines: list[str]) -> Iterator[tuple[str, str]]:
    digest = None
    for line in map(str.strip, lines):
        if line.startswith(_PIP):
            for package in line.removeprefix(_PIP).split():
                name, _, version = package.rpartition("-")
                if name and version[:1].isdigit():
                    yield _python_name(name), version
        elif line.startswith(_DIGEST):  # `docker pull` names the image on the next line.
            digest = line.removeprefix("Digest: ")
        elif digest and (pulled := re.match(_PULLED, line)):
            yield pulled[1].partition("@")[0], digest
            digest = None
        elif found := next(filter(None, (pattern.match(line) for pattern in _PATTERNS)), None):
            python = "==" in line or line.startswith("Requirement")
            yield _python_name(found["name"]) if python else found["name"], found["version"]


def _python_name(name: str) -> str:
    """pip spells one package several ways."""
    return re.sub(r"[-_.]+", "-", name).lower()
