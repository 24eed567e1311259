import pytest

from ciview.text.secrets import redact

# Built from parts, so that no scanner takes this file for a leak.
BODY = "a1B2c3D4e5" * 4
KEY = "PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (f"using ghp_{BODY} now", "using *** now"),
        (f"github_pat_{BODY}", "***"),
        (f"GL=glpat-{BODY}.", "GL=***."),
        (f"bkua_{BODY}", "***"),
        ("id AKIA" + "ABCD2345" * 2, "id ***"),
        (f"eyJ{BODY}.eyJ{BODY}.{BODY}", "***"),
        ("postgres://app:hunter2@db:5432/shop", "postgres://app:***@db:5432/shop"),
        (f"https://{BODY}@example.test/a.git", "https://***@example.test/a.git"),
        (f"https://s.test/a?sp=r&sig={BODY}%3D&se=1", "https://s.test/a?sp=r&sig=***&se=1"),
        (f"https://s.test/a?X-Amz-Signature={BODY}", "https://s.test/a?X-Amz-Signature=***"),
        ("Authorization: Basic dXNlcjpwYXNz=", "Authorization: Basic ***"),
        (f"{{'authorization': 'Bearer {BODY}'}}", "{'authorization': 'Bearer ***'}"),
        (f"PRIVATE-TOKEN: {BODY}", "PRIVATE-TOKEN: ***"),
        ("DB_PASSWORD=swordfish make", "DB_PASSWORD=*** make"),
        ('{"client_secret": "open sesame"}', '{"client_secret": "***"}'),
        (f"aws_secret_access_key = {BODY}", "aws_secret_access_key = ***"),
        ("login --password hunter22 -v", "login --password *** -v"),
        (f"-----BEGIN RSA {KEY}\n{BODY}\n-----END RSA {KEY} ok", f"-----BEGIN RSA {KEY}***-----END RSA {KEY} ok"),
        (f"-----BEGIN {KEY}\n{BODY}\n{BODY}\nError: cut", f"-----BEGIN {KEY}***\nError: cut"),
    ],
)
def test_secrets_are_masked_once(text, masked):
    assert redact(text) == masked
    assert redact(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "HEAD is now at 3f786850e387550fdab836ed7e6dc881de23001b",
        "image@sha256:" + "0123456789abcdef" * 4,
        "SyntaxError: Unexpected token: '}'",
        'invalid token: "EOF_MARK"',
        "Invalid password: must be longer",
        "login(user=user, password=password)",
        "connect(password=None, token=self.token, api_key=os.environ['KEY'])",
        "GITHUB_TOKEN=${{ secrets.GITHUB_TOKEN }}",
        "assert token==expected_value",
        "Authorization: Bearer header missing",
        "max_tokens=4096",
        "git@example.test:acme/app.git ssh://git@example.test:22/app http://localhost:8080/@scope/name",
        "task-runner-with-a-rather-long-name-that-goes-on-and-on",
        "https://example.test/acme/app/actions/runs/123/job/456?pr=7",
    ],
)
def test_ordinary_text_is_kept(text):
    assert redact(text) == text


@pytest.mark.parametrize("unit", ["eyJ", "eyJ-", "://", "://a:", "token", "--token", f"-----BEGIN {KEY}", "?key"])
def test_long_near_misses_are_kept(unit):
    assert redact(unit * 30_000) == unit * 30_000


def test_only_the_lines_with_secrets_change():
    log = "İ ✓ start\nPASSWORD=swordfish\nno token here\nAccountKey=swordfish"
    assert redact(log) == "İ ✓ start\nPASSWORD=***\nno token here\nAccountKey=***"
