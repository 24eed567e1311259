"""Seeded damage, as transfers, editors and crashes do it."""

_SCRAPS = [b'"', b"'", b"<", b">", b"&", b"{", b"}", b"[", b"]", b",", b";", b"\n", b"\r", b"\t", b"\0", b"\xff", b"\\"]
_SCRAPS += [b"\x1b[31m", b"<![CDATA[", b"]]>", b"<!--", b"&#0;", b"&#xD800;", b"\\ud800", b"1e999", b"9" * 30, b"null"]


def mangled(content, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice((0, 1, 5, 60))
        middle = rng.choice((b"", rng.choice(_SCRAPS), rng.choice(_SCRAPS), rng.randbytes(2), content[start:end] * 2))
        content = content[:start] + middle + (b"" if rng.random() < 0.1 else content[end:])
    return content
