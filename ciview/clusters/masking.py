"""Hide what varies between two failures with one cause, and keep what tells two causes apart."""

from __future__ import annotations

import re

from ciview.text.plain import file_name

HIDDEN = "…"
SOURCE_FILE = r"[\w.+-]{1,100}\.(?:pyx?|[cm]?js|[jt]sx|ts|java|kt|scala|go|rs|rb|php|cs|swift|cc?|cpp|cu|h|hpp)"

_NAME = r"""['"`‘][A-Za-z_@][\w.@/:$ -]{0,80}['"`’]"""
_IDENTIFYING = re.compile(
    rf"""(?<![\w.-])(?:
        (?i:(?:exit(?:ed)?|return(?:ed)?)(?:\ with)?(?:[ _]?(?:exit\ )?(?:code|status|value))?|signal|errno|winerror)
            [ :=]{{1,3}}\(?-?\d{{1,3}}(?![\w.]\w|\w)
      | (?i:(?:exit|error)[ _]?code)[ :=]{{1,3}}-?\d{{1,10}}\b
      | (?i:http(?:/[\d.]{{1,3}})?(?:\ ?error)?|status(?:[ _]?code)?(?:\ of)?|response(?:\ code)?|code
            |respon(?:ded|se)\ with|returned\ error)[ :=(]{{1,3}}[1-5]\d\d\b
      | [45]\d\d\ \(?(?:Client|Server|Bad|Unauthorized|Forbidden|Not|Conflict|Gone|Too|Internal|Service|Gateway)\b
      | (?:assert\ |expected:\ ?<|Expected:?\ )
            (?:[45]\d\d\ ==\ 20[014]|20[014](?:\ ==\ |>\ but\ was:\ ?<|,?\ (?:but\ )?got\ )[45]\d\d)\b(?!\.\d)
      | (?:(?:TS|CS|LNK|MSB|NU|ORA-|SC)\d{{4,5}}|[CE]\d{{4}}(?=[]:])
            |u?int(?:8|16|32|64)|b?float(?:16|32|64)|utf-?8)(?![\w-])
      | (?i:module(?:\ named)?|attribute|argument:?|import\ name|(?:member|fixture|method|function)(?:\ named)?
            |reading|property|package|symbol|reference\ to|variable|column|relation|table)\ {_NAME}
      | {_NAME}(?=\ object\b)
      | name\ {_NAME}(?=\ is\ not\ defined)
      | (?:requirement|distribution\ found\ for|locate\ package)\ [A-Za-z][\w.-]{{0,80}}
    )""",
    re.VERBOSE,
)
_MONTH = "Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:tember)?|Oct(?:ober)?"
_DAY = "Mon|Tue|Wed|Thu|Fri|Sat|Sun|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
_QUOTED = re.compile(
    r"""(?<!\w)[bru]?(?:'[^'\n]{0,300}+'|"[^"\n]{0,300}+"|`[^`'\n]{0,300}+[`']|‘[^’\n]{0,300}+’)(?!\w)"""
)
_TOKEN = re.compile(r"[a-z][a-z+]{1,15}://[^\s'\"<>)]*+|[\w~@%+$/\\.-]++(?::(?=[\d\\])[\w~@%+$/\\.-]++)*+")
_VARYING = re.compile(
    rf"""\d|\w[/\\@]|[/\\]\w|^(?:[a-f]{{7,}}|[A-F]{{7,}}|tmp[a-z_]{{6,8}}|localhost|{_MONTH}|Nov(?:ember)?|Dec(?:ember)?|{_DAY}|[AP]M)$
      | \.(?:com|org|net|io|dev|local|internal|svc|test|example)$
      | -[b-df-hj-np-tv-xz]{{5}}$  # Kubernetes ends a pod's name with five consonants or digits.""",
    re.VERBOSE,
)
_UNSPACED = re.compile(r"([\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]+)")  # Thai, Japanese and Chinese.
_WORD_PAIR = re.compile(r"[A-Za-z]+/[A-Za-z]+")
_LOCATION = re.compile(rf"({SOURCE_FILE})(?::\d+){{1,2}}")
_NOT_FOUND = re.compile(r"No such file|no such file|ENOENT|FileNotFound|NoSuchFile")
_FIXED_FILE = re.compile(r"(?!te?mp)[A-Za-z_.-]{1,60}\.[a-z]{1,8}")
_RUN = re.compile(rf"{HIDDEN}(?:[ ,:;=-]{{0,3}}{HIDDEN})+")


def mask(text: str, *, keep_names: bool = False) -> str:
    """The text with `…` for its ids, numbers, times, paths, addresses and quoted values.

    Statuses, exit codes and the names of missing things stay. `keep_names` keeps quoted text too, for a compiler's
    messages, where it is code and not data.
    """
    keep_files = _NOT_FOUND.search(text) is not None

    def token(match: re.Match[str]) -> str:
        word = match[0].rstrip(".")
        return _mask_word(word, keep_files) + match[0][len(word) :]

    def quoted(match: re.Match[str]) -> str:
        name = file_name(match[0][1:-1])
        return name if keep_files and _FIXED_FILE.fullmatch(name) else HIDDEN

    def hide(part: str) -> str:
        return _TOKEN.sub(token, part if keep_names else _QUOTED.sub(quoted, part))

    parts: list[str] = []
    position = 0
    for kept in _IDENTIFYING.finditer(text):
        # A quoted name with a long number in it was generated: a temporary table, say.
        if not (kept[0][-1] in "'\"`’" and re.search(r"\d{3}", kept[0])):
            parts += hide(text[position : kept.start()]), kept[0]
            position = kept.end()
    parts.append(hide(text[position:]))
    return _RUN.sub(HIDDEN, "".join(parts))


def _mask_word(word: str, keep_files: bool) -> str:
    if not _VARYING.search(word) or _WORD_PAIR.fullmatch(word):
        return word
    name = file_name(word)
    if name == word and len(parts := _UNSPACED.split(word)) > 1:  # A whole sentence, of which only a part varies.
        return "".join(HIDDEN if _VARYING.search(part) else part for part in parts)
    if "://" not in word:
        if location := _LOCATION.fullmatch(name):
            return location[1]
        if keep_files and _FIXED_FILE.fullmatch(name):
            return name
    return HIDDEN
