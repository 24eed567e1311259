"""Judge how much one line says."""

from __future__ import annotations

import re

# Group 1 is the class without its package.
EXCEPTION = re.compile(
    r"(?:[A-Za-z_]\w*+(?:[.$\\]|::))*+"
    r"((?:[A-Z]\w*)?(?:Error|Exception|Failure|Throwable)|(?<=[.$])[A-Z][a-z]++[A-Z]\w*+(?=: ))"
    r"(?: \[\w++\])?(?: ?:\s*+|$)"
)

_WORD = re.compile(r"[^\W\d_]{2,}")
# Words that a harness says of any failure.
_VERDICT = re.compile(
    r"a[nst]|the|with|of|in|for|to|by|on|is|was|has|not?|non|after|during|while|see|unknown|none|null|unexpected"
    r"|test(?:s|suite|case)?|suite|job|step|build|run|script|process|command|harness|task|setup|hook|operation|call"
    r"|fail(?:s|ed|ures?)?|err(?:ors?|ored)?|exception|broken|passed|aborted|cancell?ed|completed|finished|occurred"
    r"|time[ds]?|out|timeout(?:error|exception)?|exceeded|thrown|ms|(?:milli)?seconds?|minutes?|message|details|logs?"
    r"|exit(?:ed)?|code|status|returned|zero|your|and|stopped"
)
# Words that an assertion library says of any comparison.
_COMPARISON = re.compile(
    r"assert\w*|expect\w*|actual|received|got|want(?:ed)?|but|be|should|true|false|nil|undefined|equal\w*|differ\w*"
    r"|values?|left|right|these|strictly|deep(?:ly)?|object|lists?|dicts?|found|than|less|greater|or|to\w+|that|same"
)
_ASSERTION = re.compile(
    r"(?i:assert|comparisonfailure|expectation|\bexpect(?:ing|\(|ed(?::| ?[<\[\d'\"]| true| false| equality))"
    r"|\bgot\b.{0,200}\b(?:want|expected)|\bwant(?:ed)?\b|\bexpected\b.{0,200}\b(?:got|but|to)\b)"
    r"|^Value of:|DID NOT RAISE|^\S++ [!=]= \S++$"
)
_PATH_PART = re.compile(r"/[\w.-]+")
_COMMONPLACE = re.compile(
    r"NoneType|NullPointer|NullReference|nil pointer|nil map|nil:NilClass|for nil|on null|of (?:undefined|null)"
    r"|(?:undefined|null) is not|on a `None`|KeyError|IndexError|OutOfBounds|out of (?:range|bounds)|NoSuchElement"
    r"|(?:division|divide|/) by zero|No value present"
)
_TEST_TIMED_OUT = re.compile(
    r"(?i)\btest timed out|TestTimedOut|^Timeout(?:Exception|Error)?:?$|Failed: Timeout|^Timeout \(?>"
)
_TELLING_WORDS = 3


def is_verdict(line: str) -> bool:
    """Whether it says only that something failed: "Timeout", "Build failure", "exit code 1"."""
    return all(_VERDICT.fullmatch(word[0].lower()) for word in _WORD.finditer(line))


def is_assertion(line: str) -> bool:
    return _ASSERTION.search(_PATH_PART.sub("", line)) is not None


def is_time_limit(line: str) -> bool:
    """Whether a runner stopped the test wherever it happened to be."""
    return _TEST_TIMED_OUT.search(line) is not None


def is_commonplace(line: str) -> bool:
    """Whether unrelated bugs print it alike: a null, a missing key, an index out of range."""
    return _COMMONPLACE.search(line) is not None


def is_telling(masked: str) -> bool:
    """Whether its own words are enough to tell it from another failure."""
    return own_words(masked) >= _TELLING_WORDS


def own_words(masked: str) -> int:
    """How many words its author chose, as against a harness or an assertion library."""
    return sum(not (_VERDICT.fullmatch(word) or _COMPARISON.fullmatch(word)) for word in _WORD.findall(masked.lower()))
