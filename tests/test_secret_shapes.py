"""Made-up secrets of ordinary shapes, and harmless text that resembles them."""

import html
import json
import random
import string
from pathlib import Path

import pytest

from hillgate.results.model import Reply, ToolCall
from hillgate.system.redaction import MASK, Redactor
from tests.support.runs import encode_run, run

BODY = "Zq9x" + "Ab1+" * 15
KEY = "Zq9x7Lm2Pw8Rt4Vb6Nc1Zq9x"


def armoured(kind, headers):
    return f"-----BEGIN {kind}-----\n{headers}\n\n{BODY}\n{BODY}\n=Zq9x\n-----END {kind}-----"


@pytest.mark.parametrize("spell", [str, json.dumps, lambda text: f"İ {text}."])
@pytest.mark.parametrize(
    "text",
    [
        armoured("RSA PRIVATE KEY", "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,Zq9x"),
        armoured("PGP PRIVATE KEY BLOCK", "Version: gpg-2"),
        armoured("OPENSSH PRIVATE KEY", "").replace("\n", " "),
        armoured("PGP SECRET KEY BLOCK", "Comment: ----- mine -----"),
        f"---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----\n{BODY}\n---- END SSH2 ENCRYPTED PRIVATE KEY",
        f"send bearer {KEY}",
        f"Bearer: `{KEY[:16]}`",
        f"?auth=bearer%20{KEY}",
        "amqp://app:12/Zq9x@[::1]/x",
        "mysql://ann@corp:$Zq9x/b@db/x",
        "Server=db; Password=Zq9x12;",
        html.escape(f'{{"password": "{KEY}"}}'),
        html.escape("password=a&Zq9x<Zq9x"),
        f"<password>{KEY}</password>",
        f"**API key:** {KEY}",
        f"'secret'   => '{KEY}'",
        f"?next=%3Fclient_secret%3D{KEY}",
        f'{{"private_key_id": "{KEY}", "token": "{KEY}"}}',
        f"export DEPLOY_TOKEN='{KEY}'",
        f"API_KEYS={KEY}, {KEY}",
        "authorization: BEARER Zq9x-short",
        '{"Authorization": "Basic Zq9xOnBhc3M="}',
        "postgres://app:Zq9x/Zq9x@db.internal/x",
        "redis://:Zq9x@Zq9x@cache",
        "https://h/token?client_id=a&client_secret=Zq9x~ab.Zq9x&scope=b",
        "https://h/?a=1&amp;refresh_token=Zq9xZq9x",
        f"https://h/?key={KEY}",
        f"https://h/?X-Amz-Signature={KEY}",
        f"client_secret={KEY}&grant_type=client_credentials",
        f"AccountName=shop;AccountKey={BODY}==;EndpointSuffix=core.windows.net",
        f"Endpoint=sb://h/;SharedAccessKeyName=root;SharedAccessKey={BODY}=",
        "Server=db;User Id=sa;Password=Zq9x!#Zq9x;",
        f'{{"client_id": "shop", "client_secret": "{KEY}"}}',
        "{'password': 'Zq9x&(Zq9x)'}",
        f"aws_secret_access_key = {KEY}",
        f"x-api-key: {KEY}",
        f"API_KEYS={KEY},{KEY}",
        f'"api_keys": ["{KEY}", "{KEY}"]',
        "I ran: mysql --user app --password Zq9xHb5n shop",
        "mysql -u app -pZq9xHb5n shop",
        "deploy --db-password='Zq9x and Zq9x' --yes",
        '["login", "--token", "Zq9xHb5n"]',
        "curl -s -u ann:Zq9xZq9x https://h/",
        "sshpass -p Zq9xZq9x ssh h",
        'The config has password: "Zq9x 7 Harbour Zq9x"',
        "{'passphrase': \"Zq9x isn't Zq9x\"}",
        html.escape('password = "Zq9x and Zq9x"'),
        r'{"dsn":"postgres:\/\/app:Zq9xZq9x@db:5432\/shop"}',
        r"amqp:\/\/app:Zq9x\/Zq9x@db\/shop",
        r"https://h/?a=1\u0026token=Zq9xZq9x",
        "ghs_12345_eyJhbGciOiJFUzI1NiJ9.eyJZq9xiOiJhIn0-Zq9x.Zq9x_a-Zq9x",
    ],
)
def test_a_secret_is_told_by_its_shape(text, spell):
    assert "Zq9x" not in Redactor({}).text(spell(text))
    assert b"Zq9x" not in encode_run(run({"a": [spell(text)]}))


def test_each_item_of_a_list_in_yaml_is_hidden():
    assert "Zq9x" not in Redactor({}).text(f"api_keys:\n  - {KEY}\n  - {KEY}")


def test_random_keys_are_not_taken_for_words():
    chance, letters = random.Random(0), string.ascii_letters + string.digits
    keys = ("".join(chance.choices(letters, k=24)) for _ in range(2000))
    assert {Redactor({}).text(f"?key={key}") for key in keys} == {f"?key={MASK}"}


def test_a_tool_calls_field_is_told_by_its_name():
    reply = Reply("Done", [ToolCall("login", {"user": "ann", "clientSecret": KEY})])
    [stored] = run({"a": [reply]}).cases[0].trials[0].trace.replies[0].tool_calls
    assert stored.args == {"user": "ann", "clientSecret": MASK}


def test_a_tool_calls_password_may_have_spaces():
    reply = Reply("Done", [ToolCall("login", {"password": "correct horse battery"})])
    assert b"horse" not in encode_run(run({"a": [reply]}))


@pytest.mark.parametrize(
    "script",
    [
        "agent --password walnuts; echo",
        "DB_PASSWORD=walnuts agent",
        "bash -c 'agent --token=walnuts'",
        "curl -u ann:walnuts h | agent",
        "agent --password walnuts # it's unbalanced",
    ],
)
def test_a_password_in_the_agents_script_is_hidden_wherever_it_shows(script):
    stored = encode_run(run({"a": ["It is walnuts"]}, command=["sh", "-c", script]))
    assert b"walnuts" not in stored


ACCOUNT = {
    "type": "service_account",
    "project_id": "shop-prod-123456",
    "token_uri": "https://oauth2.example/token",
    "private_key_id": KEY,
    "login": {"password": "plain words"},
}


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("DB_PASSWORD", "a<b>&'c\"dé&", html.escape("a<b>&'c\"dé&")),
        ("DB_PASSWORD", "a<b>&'c\"dé", "a&lt;b&gt;&amp;&#39;c&#34;d&eacute;"),
        ("GOOGLE_CREDENTIALS", json.dumps(ACCOUNT), KEY),
        ("GOOGLE_CREDENTIALS", json.dumps(ACCOUNT, indent=1), "plain words"),
        ("APP_CONFIG", json.dumps({"mail": {"api_key": KEY}}), KEY),
        ("API_KEYS", "first-one, second-one", "second-one"),
        ("API_KEYS", '["first-one", "second-one"]', "first-one"),
        ("API_KEYS", "ann:first-one|bob:second-one", "second-one"),
        ("API_KEYS", '{"ann": "first-one"}', "first-one"),
        ("DB_PASSWORD", "p@ss!word", "p&commat;ss&excl;word"),
        ("SIGNING_KEYS", f"{KEY} other", KEY),
        ("STORAGE_CONNECTION_STRING", f"AccountName=shop;AccountKey={BODY}==", f"{BODY}=="),
        ("DATABASE_URL", "postgres://app:pass/word@db/x", "pass/word"),
    ],
)
def test_part_of_a_variable_is_hidden_on_its_own(name, value, said):
    assert Redactor({name: value}).text(f"It is {said} now") == f"It is {MASK} now"


@pytest.mark.parametrize(
    "number",
    [
        *("4111111111111111", "4111 1111 1111 1111", "5555-5555-5555-4444", "2223003122003222"),
        *("3782 822463 10005", "6011111111111117", "3566002020360505", "36227206271667"),
        *("3782 8224 6310 005", "4111\u202f1111\u202f1111\u202f1111", "6759649826438453"),
        *("4222222222222", "6205 5000 0000 0000 004"),
    ],
)
@pytest.mark.parametrize("around", ["Card {}.", "2024 {} 12/30", '"a\\n{}"', "({})"])
def test_card_numbers(number, around):
    assert Redactor({}).text(around.format(number)) == around.format(MASK)


HARMLESS = """\
https://docs.example/?key=getting-started and /prefs?key=user_profile.theme&key=gettingStarted
https://jira.example/browse?key=SHOP-12345 https://h/?pageToken=CiAKGjBpNDd2&sort_key=created_at
/?key=troubleshooting /?key=k8s-deployment /?key=gpt-4o-mini /?key=use-2fa /?signature=optional
NEXT_PAGE_TOKEN=CiAKGjBpNDd2Nmp2Zml2cXRw {"token": "0x6b175474e89094c44da98b954eedeac495271d0f"}
docker://alpine:latest@sha256:abcdef http://localhost:3000/users/ann@example.com --password=$DB_PASS
https://h/?api_key=YOUR_API_KEY https://h/?token=${TOKEN} https://h/?client_secret=<your-secret>
http://localhost:4873/@scope/name https://h:8443/find?mail=ann@example.com http://[::1]:80/@a
postgres://user:password@localhost/db git@example.com:shop/app.git ssh://git@example.com:22/a
The bearer of this letter may enter. Use bearer token-based-authentication here.
Authorization: Bearer YOUR_ACCESS_TOKEN, or Authorization: Bearer <token>
A key starts with -----BEGIN PRIVATE KEY----- and you must never share it.
api_key = os.environ["OPENAI_API_KEY"]; client_secret=settings.client_secret; password: required
password = getpass.getpass() and secret_key = base64.b64decode(text) and secrets: inherit
{"password": "********", "api_key": "your-api-key", "secret": "Keep it safe", "max_tokens": 100000}
def connect(api_keys: AsyncAdminAPIKeys, secret=settings_of2(name)): ...
https://h/price?token=ethereum&vs=usd /?token=0x6b175474e89094c44da98b954eedeac495271d0f
Use the --password option, --token TOKEN, --api-key <key> or --password-file /run/db1
--max-tokens 100000 /?token=usd-coin
name = input("Password: ") or print("no such user") {"password": "must be 8 characters"}
mysql --port 3306 -p shop; mkdir -p build2/out http:\\/\\/localhost:4873\\/@scope\\/name
Reset your password: https://example.com/account/reset
The secret: patience! Forgot your password? Passwords: minimum-length is 12.
Order 4111111111111112, parcel 9400111899223197428490, at 1700000000000004 and 1234567812345670
0.4111111111111111 and 4111111111111111.5 and 94111111111111111 and id4111111111111111
ISBN 978-3-16-148410-0, EAN 4006381333931, +1 415 555 0132, 2024-01-15 2024-01-16
41111111-1111-1111-8111-111111111111 commit 4111111111111111abcdef0123456789abcdef01
task-management-system-overview risk_live_assessment_framework_v2 Asia-Pacific
service_account shop-prod-123456 https://oauth2.example/token created_at <|im_end|> 100000
"""


def test_harmless_text_stays():
    environ = {
        "GOOGLE_CREDENTIALS": json.dumps(ACCOUNT),
        "SORT_KEYS": "created_at,name",
        "STOP_TOKENS": "<|im_end|>,<|end|>",
        "MAX_TOKENS": "100000",
    }
    assert Redactor(environ).text(HARMLESS).splitlines() == HARMLESS.splitlines()


def test_the_manual_and_pythons_own_library_hold_next_to_no_secret():
    root, library = Path(__file__).parents[1], Path(json.__file__).parents[1]
    modules = ("ftplib", "getpass", "hmac", "netrc", "secrets", "smtplib", "ssl", "tokenize")
    files = [*root.glob("docs/*.md"), *(library / f"{name}.py" for name in modules)]
    shown = (Redactor({}).text(path.read_text().replace(MASK, "")) for path in files)
    assert [line for text in shown for line in text.splitlines() if MASK in line] == []
