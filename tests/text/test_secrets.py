import polars as pl
import pytest

from ciview.text.secrets import SIGN_IN_NAME, redact, redact_name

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


# Each § stands for a secret.
INTRODUCED = r"""
password   = '§'
Password:      §
POSTGRES_PASSWORD: §
spring.datasource.password=§
client_secret:§
password := "§"
:password => "§"
os.environ["API_KEY"] = "§"
{\"password\": \"§\"}
{"token":"§","expires":3600}
{"auths": {"r.test": {"auth": "§"}}}
{ user: 'ci', pass: '§' }
SECRET_KEY_BASE=§
export DB_PASS="§" MYSQL_PWD=§ GH_PAT=§
RAILS_MASTER_KEY=§ STRIPE_KEY=§ TOKEN_STAGING=§
-Dsonar.token=§ -Psigning.password=§
Server=db;Uid=sa;Pwd=§;Encrypt=yes
AccountName=a;AccountKey=§;EndpointSuffix=core
Endpoint=sb://a.test/;SharedAccessKey=§
//registry.test/:_authToken=§
_auth = §
client-key-data: §
X-Api-Key: §
Ocp-Apim-Subscription-Key: §
('Authorization', 'Basic §')
(b'x-api-key', b'§')
headers["Authorization"] = "Token §"
map[Authorization:[Bearer §]]
Authorization: §
Cookie: sessionid=§
Set-Cookie: id=§; Path=/; HttpOnly
cookies={'sessionid': '§'}
curl -sS -u deploy:§ https://repo.test
curl https://repo.test --user "deploy:§"
docker login -u ci -p § registry.test
Command '['docker', 'login', '-u', 'ci', '-p', '§']' returned 1
echo "§" | docker login -u ci --password-stdin
helm repo add a --password '§'
['upload', '--token', '§']
mysql -uroot -p§ shop
sshpass -p § ssh host
redis-cli -h db -a § ping
dotnet nuget push a.nupkg -k §
keytool -list -storepass §
openssl rsa -passin pass:§
aws configure set aws_secret_access_key §
machine git.test login ci password §
CREATE USER app WITH PASSWORD '§'
requests.get(url, auth=('ci', '§'))
::add-mask::§
<password>§</password>
<ns:ApiKey type="a"><![CDATA[§]]></ns:ApiKey>
<property name="db.password" value="§"/>
<name>fs.s3a.secret.key</name><value>§</value>
{"name": "DB_PASSWORD", "value": "§"}
https://a.test/?next=%2Fin%3Faccess_token%3D§
postgres://app:§@db/x
redis://:§@db:6379
smtp://me@mail.test:§@smtp.test:587
https:\/\/ci:§@git.test
url=https%3A%2F%2Fci%3A§%40git.test
app:§@tcp(db:3306)/shop
jdbc:oracle:thin:scott/§@db
https://discord.test/api/webhooks/123456/§
https://api.telegram.org/bot123:§/send
""".strip().splitlines()


@pytest.mark.parametrize("shape", [*INTRODUCED, "- name: DB_PASSWORD\n  value: §\n- name: PORT\n  value: p8080"])
def test_what_introduces_a_secret_is_kept(shape):
    masked = redact(shape.replace("§", BODY))
    assert masked == shape.replace("§", "***").replace("***/send", "***")
    assert redact(masked) == masked


@pytest.mark.parametrize("password", ["ab/c1d", "p@ss@w0rd", "a#b?c:d1", "Tr0ub4dor&3", "$ecr3t!x", "%41bc9def"])
@pytest.mark.parametrize("shape", ["postgres://app:§@db/x?to=a@b.test", "PASSWORD=§ make", "{'password': '§'}"])
def test_a_password_may_hold_any_character(shape, password):
    assert redact(shape.replace("§", password)) == shape.replace("§", "***")


@pytest.mark.parametrize("before", ["one\\n", "x%3D", "\x1b[31m", "\\u003d", "login[ada-", "login_"])
@pytest.mark.parametrize("prefix", ["ghp_", "xoxb-", "sk-proj-", "npm_", "dop_v1_", f"eyJ{BODY}.eyJ{BODY}."])
def test_a_marked_token_is_masked_wherever_it_stands(before, prefix):
    text = before + prefix + BODY
    assert redact(text) == redact_name(text) == before + "***"
    assert pl.Series([text]).str.contains(SIGN_IN_NAME).all()


def test_a_name_loses_only_what_is_certainly_a_secret():
    assert redact_name("clone[https://ci:hunter2@git.test]") == "clone[https://ci:***@git.test]"
    for name in ("test_login[password=short]", "test_ghs_reads_the_labels_of_every_dangerous_good", "a[me@b.test]"):
        assert redact_name(name) == name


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
        "AssertionError: password is too short",
        "KeyError: 'token'",
        "password: required",
        "mkdir -p build/reports && docker run -u 1000:1000 -p 8080:80 app",
        "mysql -h db -P 3306 -p shop",
        "--- PASS: TestLogin2 (0.01s) pass=12 fail=0",
        "PWD=/home/ci/app2 TOKEN_FILE=run/a1b2c3d4e5f6a7b8 CACHE_KEY=linux-3f786850e387550f",
        "secret_id=3f786850e387550fdab836ed7e6dc881de23001b",
        "token expired at 2026-03-01T12:00:00Z, token: 2026-03-01T12:00:00Z",
        "docker://alpine:3.19@sha256:0123456789abcdef file://C:/Users/ci/a@2x.png",
        'print("Enter password: " + name + "!")',
        "test_password.py::test_reset_password[user1] FAILED",
        "Cookie: header is missing, vary=Cookie x-frame-options=SAMEORIGIN",
        "docker run --name mysql -p3306:3306 mysql; cargo test login -p auth_core",
        "mscorlib, Version=4.0.0.0, PublicKeyToken=0123456789abcdef",
        "TestCluster.testRevokeSecret:628->setUp:621",
        "git@example.test:acme/app.git ssh://git@example.test:22/app http://localhost:8080/@scope/name",
        "task-runner-with-a-rather-long-name-that-goes-on-and-on",
        "https://example.test/acme/app/actions/runs/123/job/456?pr=7",
    ],
)
def test_ordinary_text_is_kept(text):
    assert redact(text) == text


@pytest.mark.parametrize("unit", ["eyJ", "eyJ-", "://", "://a:", "token", "--token", f"-----BEGIN {KEY}", "?key"])
def test_long_near_misses_are_kept(unit):
    assert redact(unit * 3_000 + " @") == unit * 3_000 + " @"


def test_only_the_lines_with_secrets_change():
    log = "İ ✓ start\nPASSWORD=swordfish\nno token here\nAccountKey=swordfish"
    assert redact(log) == "İ ✓ start\nPASSWORD=***\nno token here\nAccountKey=***"
