"""Masks secrets in text that is about to be stored.

Secrets are told by their shape or by what introduces them, never by looking random alone: hashes and ids are evidence.
Every scan that can fail is bounded or cannot overlap the next, so that time grows linearly with the text.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple


class _Rule(NamedTuple):
    """Tried only on the lines that hold one of its signs. Group 1 is kept, and the rest of a match is masked."""

    signs: Sequence[str]
    pattern: str


def _any_of(words: Iterable[str]) -> str:
    """A pattern for the words, as a tree of their beginnings: `re` would try each one at every character."""
    ordered = sorted(set(words))
    if not ordered[0]:
        return ""
    branches = [
        re.escape(letter) + _any_of(word[1:] for word in group) for letter, group in groupby(ordered, lambda w: w[0])
    ]
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"


# Tokens that their issuers mark: the prefixes, and what follows one.
_TOKENS = {
    "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_": r"\w{30,}(?:(?:-[\w-]*+)?(?:\.[\w-]{20,}){1,2})?",
    "glpat- glcbt- gldt- glrt- glptt- gloas- glagent- glft- glsoat- GR1348941": r"[\w-]{20,}(?:\.\w\w\.\w+)?",
    "bkua_ bkaa_ bkaj_ bkar_ bkct_ bkpt_ bkpat_ bkps_ CCIPAT_ CCIPRJ_": r"[\w-]{30,}",
    "ya29. sk-ant- sk-proj- sk-svcacct-": r"[\w-]{30,}",
    "xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp- dckr_pat_ dckr_oat_ GOCSPX- PMAK- NRAK- tskey-": r"[\w-]{20,}",
    "hvs. hvb. pypi-AgE glsa_ sntrys_ sntryu_ ATATT3 AGE-SECRET-KEY- sk-or-v1-": r"[\w=-]{24,}",
    "sk_live_ sk_test_ rk_live_ rk_test_ whsec_ shpat_ shpss_ shpca_ AKCp cmVmdGtu": r"[A-Za-z0-9]{20,}",
    "npm_ hf_ rubygems_ dop_v1_ doo_v1_ sqp_ squ_ sqa_ lin_api_ pul- nfp_ sbp_ gsk_ sk-": r"[A-Za-z0-9]{32,}",
    "AKIA ASIA": r"[A-Z0-9]{16}(?![A-Za-z0-9])",
    "AIza": r"[\w-]{35}",
    "dapi": r"[0-9a-f]{32}",
    "SG.": r"[\w-]{22}\.[\w-]{43}",
    "atlasv1.": r"[\w=-]{40,}",
    "eyJ": r"[A-Za-z0-9]{8}[\w-]{0,500}+\.[\w-]{0,4000}+(?:\.[\w-]*+)+",  # A JSON web token.
    "LS0tLS1CRUdJTi": r"[\w+/=]{40,}",  # `-----BEGIN`, in base 64.
}
# An escaped line break, a percent code and a colour end in a letter or digit, yet end a word.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})|(?<=\\u00\w\w)|(?<=\\x\w\w)|(?<=[\[;\d]\dm))"
_NOT_WORDS = r"(?!(?:[a-z]{1,15}[_-]){3})"
_HOST = r"(?=@(?!sha256:)[\w\[$])"
_WEBHOOKS = {
    "hooks.slack.com/": "[a-z]+/",
    "hooks.zapier.com/": "hooks/catch/",
    "/api/webhooks/": r"\d+/",
    "office.com/webhook": r"\w{0,2}/",
    "api.telegram.org/bot": r"\d+:",
}

# What is a secret wherever it stands.
_CERTAIN = (
    *(
        _Rule(prefixes.split(), rf"(){_WORD_START}{_any_of(prefixes.split())}{_NOT_WORDS}{rest}")
        for prefixes, rest in _TOKENS.items()
    ),
    *(_Rule([start], rf"({re.escape(start)}{path})[\w/@-]{{16,}}") for start, path in _WEBHOOKS.items()),
    # A password may hold any character, but what follows the colon may also be a port, or a path on a drive.
    _Rule(
        ["@"],
        r"""(:\\?/\\?/(?![A-Za-z]:[/\\])[^\s/:@?#"'\[]*+:)(?!(?:\d{1,5}|\$?\{\w+\}|\$\w+|port)[/?,\\])"""
        rf"""(?:(?!:\\?/\\?/)[^\s@"])++(?:@[^\s/@"',;]*+(?=@)){{0,5}}{_HOST}""",
    ),
    _Rule(["@"], rf"(://[\w.+-]++@[\w.-]++:)(?!\d+\b)[^\s/@\"']++{_HOST}"),  # The user is an email address.
    _Rule(["@"], rf"(://){_NOT_WORDS}[\w-]{{20,}}+(?=(?::|:\*\*\*)?@)"),
    _Rule(["%40"], r"(?i)(%3A%2F%2F[\w.-]*+%3A)(?!\d+%2F)(?:(?!%40|%3A%2F)[\w.%-])++(?=%40)"),
    _Rule(["@tcp("], r"(\w:)[^\s:@]{1,200}+(?=@tcp\()"),
    _Rule(["oracle:thin:"], r"(oracle:thin:\w+/)[^\s@]{1,200}+(?=@)"),
)

# Names. Whatever is given to a sure one is masked. A likely one also names harmless things, as a parser's `token` does.
_SURE = (
    r"(?:pass(?:word|wd|phrase)|secret|secret[_-]?key[_-]?base|(?:api|access|account|private|secret)[_.-]?key"
    r"|(?:auth|access|api|refresh|private)[_.-]?token|(?-i:[A-Z]_(?:TOKEN|PASS|PWD))|(?<=;)pwd"
    r"|(?:db|user|admin|root|smtp|store|key|ssh)[_.-]?(?:pass|pwd))"
)
_TOKEN = r"(?<!publickey)token"  # Every .NET assembly's name has a PublicKeyToken.
_LIKELY = (
    rf"(?:{_SURE}|{_TOKEN}|credentials?|(?<![a-z])(?:auth|creds)|[_.-](?:pass|pwd|pw|pat)|(?<=[\"'{{,] |.[\"'{{])pass"
    r"|(?:encryption|signing|master|licen[cs]e|app|application|deploy|auth|client|subscription|service)[_.-]?key"
    r"|(?-i:(?<!CACHE)(?<!PUBLIC)(?<!GPG)(?<!PROJECT)_KEY|sessionid|JSESSIONID|PHPSESSID|connect\.sid))"
)
_KEYS = "api access account private encryption signing master license licence app application deploy client service"
_NAME_SIGNS = (
    *("passw", "passphrase", "secret", "token", "pwd", "_pw", "credential", "creds", "sessionid", "sessid", ".sid"),
    *(kind + "key" for kind in ("_", "-", ".", "auth", "subscription", *_KEYS.split())),
    *(word + end for word in ("pass", "_pat", "auth") for end in "=:\"'\\>"),
    *("_pass", "-pass ", "_pat ", "_auth "),
)
# TOKEN_STAGING holds a secret, and TOKEN_FILE only says something of one.
_QUALIFIER = r"(?:\d|[_-](?!(?:[a-z]+_)?(?:id|file|path|dir|ur[li]|name|sha|hash|type|arn|version))\w{1,24})"

_QUOTE = r"""\\{0,3}["']"""
# Such as ` = `, `": ` and `"] => `.
_IS = rf"(?:{_QUOTE})?\]?[ \t]{{0,60}}(?:=>|:=|[:=](?![:=]))[ \t]{{0,60}}"
_NEXT = rf"(?:{_QUOTE}, ?b?(?={_QUOTE}))"  # Between the strings of a tuple or of a list of arguments.
_GAP = rf"(?:{_NEXT}| {{1,9}})"

# Values. What follows `password=` in source code and in error messages is none: None, self.password, $VARIABLE, a path.
_NOT_CODE = (
    r"(?![<{(\[]|&lt;|\*\*\*|%[s(]|%\w+%|\$(?:[{(]|[a-z_]+\b|(?-i:[A-Z_\d]+\b))|[a-z_.]{1,80}\d?[(\[]"
    r"|[~.]{0,2}/[a-z.]{2,12}/|[a-z]+://"
    r"|(?:none|null|nil|true|false|undefined|self|this|process\.env|required|missing|invalid|string)\b)"
)
# Of a value without quotes. Punctuation ends it, unless the same word goes on.
_CHARACTER = r"""(?:[^\s"'`&,;)<\\]|[&,;)<](?=[^\s"'=\\/]{1,40}+(?![^\s"']))(?=\w))"""
_BARE = rf"{_NOT_CODE}{_CHARACTER}{{4,}}"
# It holds a digit and a letter, as prose does not, and is no address, version or place in a file.
_MADE = (
    rf"{_NOT_CODE}(?=[^\s\d\"',;&]{{0,40}}\d)(?=[^\s\"',;&]{{0,40}}[a-z]|\d{{16}})"
    rf"(?!0x|v?\d+\.\d|[\w./-]{{1,80}}\.\w+:\d|\d+->|\d{{4}}-\d\d-|\d+[a-z]{{1,5}}\b){_CHARACTER}{{7,}}"
)
_LONG = rf"(?=[\w+/=.~:%-]{{16}})(?-i:{_NOT_WORDS}){_MADE}"
_OPEN = rf"(?:b?{_QUOTE})?"
_OPENED = rf"b?(?P<quote>{_QUOTE})"
_QUOTED = rf"(?![\s,)+]){_NOT_CODE}(?:(?!(?P=quote))(?:\\.|.)){{4,1000}}+(?=(?P=quote))"
_ARGUMENT = rf"""(?!-){_NOT_CODE}(?:(?<=')[^'\n]{{1,200}}(?=')|(?<=")[^"\\\n]{{1,200}}(?=\\*")|[^\s"'\\]{{3,}})"""
_SAME_COMMAND = r"(?=[ \"'])[^\n|;&]{0,300}?[ \"']"
# Commands, and the option by which each takes a password.
_OPTIONS = {
    "login": ("(?:docker|podman|buildah|skopeo|oras|registry|az|oc|cf)\\W{1,4}login", f"-p(?:{_GAP}|=)"),
    "sshpass": ("sshpass", f"-p{_GAP}?"),
    "twine": ("twine", f"-p{_GAP}"),
    "mongo": ("mongo(?:sh|dump|restore)?", f"-p{_GAP}"),
    "mysql": ("mysql(?:admin|dump)?", "-p(?=[^ ])"),
    "mariadb": ("mariadb", "-p(?=[^ ])"),
    "redis-cli": ("redis-cli", f"-a{_GAP}"),
    "sqlcmd": ("sqlcmd", f"-P{_GAP}"),
    "nuget": ("nuget", f"-k{_GAP}"),
}

# What is a secret because of what introduces it. These ignore case.
_INTRODUCED = (
    # Signed URLs and headers.
    _Rule(
        ["sig=", "signature=", "credential=", "token=", "key=", "jwt="],
        r"""((?:[?&]|&amp;|\\u0026)(?:sig|jwt|key|[\w-]{0,30}(?:signature|credential|token))=)[^\s&"'<>)\\]{8,}""",
    ),
    _Rule(
        ["authorization"],
        rf"(authorization(?:{_IS}|{_NEXT})\[?{_OPEN}(?:basic|bearer|token|negotiate|ntlm|api-?key|bot) )"
        r"(?![a-z]{1,15}\b(?![=+/.-]))[\w.~+/=:-]{6,}",
    ),
    _Rule(["authorization"], rf"(authorization(?:{_IS}|{_NEXT})\[?{_OPEN})(?!AWS4-){_LONG}"),
    _Rule(["bearer", "basic "], r"(\b(?:bearer(?: |%20)|(?-i:Basic) ))(?=[a-z._-]{0,40}\d)[\w.~+/=-]{20,}"),
    _Rule(
        ["cookie"],
        rf"""(cookie(?:{_IS}|{_NEXT}|(?<=--cookie) )\[?{_OPEN}[\w.-]{{1,60}}=)(?=[^\n"']{{8}})"""
        r"""[^\s"';\\]++(?:; ?(?!(?:path|domain|expires|max-age|samesite)=)[\w.-]++=[^\s"';\\]*+)*""",
    ),
    # Assignments. The less sure the name and the sign after it, the more the value must look like a secret.
    _Rule(_NAME_SIGNS, rf"({_SURE}{_IS}{_OPENED}){_QUOTED}"),
    _Rule(_NAME_SIGNS, rf"({_SURE}=)(?![=>]|\d{{1,4}}\b|[\w.]{{0,40}}{_LIKELY}[,)]){_BARE}"),
    _Rule(_NAME_SIGNS, rf"((?:{_SURE}|(?<!unexpected ){_TOKEN}|(?-i:pwd|_pass(?!:\w)))(?:{_IS}|%3D){_OPEN}){_MADE}"),
    _Rule(_NAME_SIGNS, rf"({_LIKELY}{_QUALIFIER}?(?:{_IS}|{_NEXT}|%3D|>)\[?{_OPEN}){_LONG}"),
    # A word alone after a colon is a value only in a listing of settings.
    _Rule(["password"], rf"(?m)((?:^[ \t-]*+|[a-z][_.])password: {{1,60}})(?![\w.]*password)(?=\S{{6}}){_BARE}$"),
    # <password>…</password>, and a name with its value in another attribute, element or member.
    _Rule(
        _NAME_SIGNS,
        rf"(<[\w:.-]{{0,40}}{_SURE}(?: [^<>]{{0,200}})?>(?:<!\[CDATA\[)?)"
        rf"{_NOT_CODE}[^<\]\n]{{4,}}+(?=</|\]\])",
    ),
    _Rule(
        _NAME_SIGNS,
        rf"({_SURE}(?:{_QUOTE})?(?:</\w+>)?,?\s{{0,60}}(?:<value>|(?<![\w ]\w )(?:{_QUOTE})?value{_IS}{_OPEN})){_BARE}",
    ),
    # Options and arguments.
    _Rule(_NAME_SIGNS, rf"((?<![\w-])--?[\w-]{{0,20}}{_LIKELY}{_GAP}{_OPEN})(?!-){_MADE}"),
    _Rule(_NAME_SIGNS, rf"((?:[_-]{_LIKELY}|{_SURE}(?: is)?){_GAP}{_OPEN})(?=[A-Za-z0-9+/_-]{{20}}){_LONG}"),
    _Rule(
        ["password ", "storepass ", "keypass ", "pass:"],
        rf"((?:\blogin \S{{1,80}} password |-(?:store|key)pass |-pass\w{{0,4}} pass:){_OPEN}){_ARGUMENT}",
    ),
    _Rule(["password", "identified by"], rf"(\b(?:(?:with|encrypted) password|identified by) {_OPENED}){_QUOTED}"),
    _Rule(["auth=", "auth(", "auth ="], rf"""(auth ?=? ?\(["'][^"'\n]{{0,80}}["'], ?{_OPENED}){_QUOTED}"""),
    _Rule(["-stdin"], rf"(\becho (?:-n )?{_OPEN}){_ARGUMENT}(?=(?:{_QUOTE})? ?\|[^\n|]{{0,200}}--password-stdin)"),
    _Rule(["add-mask"], r"(add-mask(?:::|\]))(?!\$)\S{4,}"),
    _Rule(
        ["curl"],
        rf"""(\bcurl{_SAME_COMMAND}(?:-[a-z]{{0,4}}u|--(?:proxy-)?user)(?:{_GAP}|=)?{_OPEN}[^\s:"']{{0,80}}:)(?!//)"""
        rf"{_ARGUMENT}",
    ),
    *(
        _Rule([sign], rf"(\b{command}(?>{_SAME_COMMAND}(?-i:{option})){_OPEN})(?![\d.]+:\d|no:){_ARGUMENT}")
        for sign, (command, option) in _OPTIONS.items()
    ),
)


_PRIVATE_KEY = re.compile(
    r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----)"
    r"(?:(?:(?!-----(?:BEGIN|END))[\s\S])++(?=-----END)|(?:(?:\s|\\n)++[A-Za-z0-9+/=]{16,})+)"
)
_LINE = re.compile(r'.*(?:\n[ \t]*(?:value:|<value>|"value":).*)?')  # A setting's value may follow its name's line.
_RULES = (*_CERTAIN, *(rule._replace(pattern=f"(?i){rule.pattern}") for rule in _INTRODUCED))
_SIGN = re.compile(_any_of(sign.lower() for rule in _RULES for sign in rule.signs))

# A name in which this finds nothing is left as it is. Polars and DuckDB can use it, to pick out the few to mask.
SIGN_IN_NAME = _any_of(sign for rule in _CERTAIN for sign in rule.signs)
_SIGN_IN_NAME = re.compile(SIGN_IN_NAME)


def redact(text: str) -> str:
    """The text with `***` in place of each secret."""
    if "PRIVATE KEY" in text:
        text = _PRIVATE_KEY.sub(_mask, text)
    lowered, pieces, done = _lowered(text), list[str](), 0
    sign = _SIGN.search(lowered)
    while sign and (line := _LINE.match(text, text.rfind("\n", 0, sign.start()) + 1)):
        called = set[int]()
        while sign and sign.start() < line.end():
            called |= _called_by(sign[0])
            sign = _SIGN.search(lowered, sign.start() + 1)  # Signs may overlap.
        pieces += text[done : line.start()], _masked(line[0], [_RULES[index] for index in sorted(called)])
        done = line.end()
    return "".join(pieces) + text[done:] if pieces else text


def redact_name(text: str) -> str:
    """A test's or job's name without what is certainly a secret. Names that differ in anything else stay apart."""
    if not _SIGN_IN_NAME.search(text):
        return text
    return _masked(text, [rule for rule in _CERTAIN if any(sign in text for sign in rule.signs)])


@cache
def _called_by(found: str) -> set[int]:
    return {index for index, rule in enumerate(_RULES) if any(sign.lower().startswith(found) for sign in rule.signs)}


def _masked(text: str, rules: Sequence[_Rule]) -> str:
    """Until nothing changes, since one mask may bring a name and its value within another rule's reach."""
    before = None
    while text != before:
        before = text
        for rule in rules:
            text = re.sub(rule.pattern, _mask, text)  # Most rules are never needed, so none is compiled beforehand.
    return text


def _mask(found: re.Match[str]) -> str:
    return f"{found[1]}***"


def _lowered(text: str) -> str:
    """Each character keeps its position, which `str.lower` does not promise beyond ASCII."""
    return (text if text.isascii() else text.encode("ascii", "replace").decode()).lower()
