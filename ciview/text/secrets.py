"""Masks secrets in text that is about to be stored.

Secrets are told by their shape or by what introduces them, never by looking random: hashes and ids are evidence.
"""

from __future__ import annotations

import re

_MASK = "***"

_TOKENS = (
    r"gh[pousr]_\w{30,}(?:\.[\w-]{20,}){0,2}",
    r"github_pat_\w{30,}",
    r"gl(?:pat|cbt|dt|rt|ptt|oas|agent)-[\w-]{20,}(?:\.\w\w\.\w+)?",
    r"bk(?:ua|aa|aj|ar|ct|pt|pat|ps)_[\w-]{30,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"AIza[\w-]{35}",
    r"ya29\.[\w-]{30,}",
    r"xox[abeprs]-[\w-]{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{20,}",
    r"sk-(?:(?:ant|proj)-[\w-]{30,}|[A-Za-z0-9]{40,})",
    r"(?:npm|hf)_[A-Za-z0-9]{34,}",
    r"pypi-AgE[\w-]{40,}",
    r"dckr_pat_[\w-]{20,}",
    r"hvs\.[\w-]{24,}",
    r"eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*",
)
_TOKEN_HINTS = (
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-", "glcbt-", "gldt-", "glrt-", "glptt-", "gloas-"),
    *("glagent-", "bk", "akia", "asia", "aiza", "ya29.", "xox", "k_live_", "k_test_", "sk-", "npm_", "hf_"),
    *("pypi-", "hvs.", "eyj"),
)
_SECRET_WORD = r"(?:password|passwd|passphrase|secret|token|(?:api|access|account|private|secret)[_-]?key)"
_SECRET_HINTS = (
    "passw",
    "passphrase",
    "secret",
    "token",
    "_key",
    "-key",
    "apikey",
    "accesskey",
    "accountkey",
    "privatekey",
)
# What follows `password=` in source code and in error messages: None, self.password, os.environ[…], $VARIABLE.
_NOT_CODE = r"(?![$<{(\[*%]|(?:none|null|nil|true|false|undefined|self|this)\b|[a-z_.]{1,80}[(\[])"
_BARE_VALUE = r"""[^\s"'&,;)\\]"""

_PRIVATE_KEY = re.compile(
    r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----)"
    r"(?:(?:(?!-----(?:BEGIN|END))[\s\S])++(?=-----END)|(?:(?:\s|\\n)++[A-Za-z0-9+/=]{16,})+)"
)
_REPLACEMENT = rf"\g<1>{_MASK}"

# Each pattern is tried only on the lines that hold one of its hints. Group 1 is kept and the rest is masked.
_RULES = tuple(
    (hints, re.compile(pattern))
    for hints, pattern in (
        (_TOKEN_HINTS, rf"(?<![A-Za-z0-9-])(?<!\w_)()(?:{'|'.join(_TOKENS)})"),
        (("@",), r"(://[^\s/:@?#\"']*+:)[^\s/@\"']++(?=@)"),
        (("@",), r"(://)[\w-]{20,}+(?=@)"),
        (("hooks.slack.com",), r"(hooks\.slack\.com/services/)[\w/]+"),
        (
            ("sig=", "signature=", "credential=", "token=", "key=", "jwt="),
            r"""(?i)((?:[?&]|&amp;)(?:sig|jwt|key|[\w-]{0,30}(?:signature|credential|token))=)[^\s&"'<>)]{8,}""",
        ),
        (
            ("authorization",),
            r"""(?i)(authorization\\?["']?[ \t]{0,3}[:=][ \t]{0,3}\\?["']?(?:basic|bearer|token|negotiate) )"""
            r"(?![a-z]{1,15}\b(?![=+/.-]))[\w.~+/=-]{6,}",
        ),
        (("authorization",), r"(?i)(authorization: )(?=[a-z]{0,40}\d)[\w.~+/=-]{20,}"),
        (("bearer ",), r"(?i)(\bbearer )(?=[a-z._-]{0,40}\d)[\w.~+/=-]{20,}"),
        # `token: "}"` is a parser's complaint, so a quoted value needs some length.
        (
            _SECRET_HINTS,
            rf"""(?i)({_SECRET_WORD}\\?["']? ?(?:=>|[:=]) ?\\?["']){_NOT_CODE}"""
            rf"""(?:(?<!token: ["'])[^\n"'\\]{{4,200}}|[^\s"'\\]{{16,}})(?=\\?["'])""",
        ),
        (
            _SECRET_HINTS,
            rf"(?i)({_SECRET_WORD}=)(?!=){_NOT_CODE}(?![\w.]{{0,40}}{_SECRET_WORD}[,)]){_BARE_VALUE}{{4,}}",
        ),
        (_SECRET_HINTS, rf"(?i)(--[\w-]{{0,20}}{_SECRET_WORD} ){_NOT_CODE}(?=[a-z_]{{0,40}}\d){_BARE_VALUE}{{6,}}"),
        # After a colon comes prose as often as a value, so it must hold a digit and a letter.
        (
            _SECRET_HINTS,
            rf"(?i)({_SECRET_WORD}(?::| =) ){_NOT_CODE}(?=[^\s\d]{{0,40}}\d)(?=\S{{0,40}}[a-z]){_BARE_VALUE}{{7,}}",
        ),
    )
)


def redact(text: str) -> str:
    """The text with `***` in place of each secret."""
    if "PRIVATE KEY" in text:
        text = _PRIVATE_KEY.sub(_REPLACEMENT, text)
    lowered = _lowered(text)
    for hints, pattern in _RULES:
        if present := [hint for hint in hints if hint in lowered]:
            pieces, done = list[str](), 0
            for start, end in _lines_with(present, lowered):
                pieces += text[done:start], pattern.sub(_REPLACEMENT, text[start:end])
                done = end
            if (masked := "".join(pieces) + text[done:]) != text:
                text, lowered = masked, _lowered(masked)
    return text


def _lowered(text: str) -> str:
    """Each character keeps its position, which `str.lower` does not promise beyond ASCII."""
    return (text if text.isascii() else text.encode("ascii", "replace").decode()).lower()


def _lines_with(hints: list[str], text: str) -> list[tuple[int, int]]:
    spans = set()
    for hint in hints:
        end = 0
        while (found := text.find(hint, end)) >= 0:
            end = text.find("\n", found) + 1 or len(text)
            spans.add((text.rfind("\n", 0, found) + 1, end))
    return sorted(spans)
