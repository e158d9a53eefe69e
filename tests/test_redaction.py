import base64
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hillgate.agents.base import Launch
from hillgate.results.model import Reply, ToolCall
from hillgate.run.context import Context
from hillgate.run.options import ActionOptions, Settings
from hillgate.system import limits
from hillgate.system.redaction import MASK, Redactor, secret_arguments
from tests.support.datasets import echo_case
from tests.support.model_server import ModelServer
from tests.support.runs import case, encode_run, run

SECRET = 'Zq9x "t/é+&\\Wv7k'
SPELLINGS = [
    str,
    json.dumps,
    repr,
    quote,
    quote_plus,
    lambda text: json.dumps(json.dumps(text)),
    lambda text: json.dumps(text, ensure_ascii=False).replace("/", "\\/"),
    lambda text: quote(quote(text, safe=""), safe=""),
]
KEYS = [
    *(prefix + "Ab1c" * 9 for prefix in ("sk-", "sk-ant-api03-", "sk_live_", "rk_live_", "gsk_")),
    *(prefix + "Ab1c" * 9 for prefix in ("ghp_", "ghs_", "github_pat_", "glpat-", "AIza", "hf_")),
    *(prefix + "Ab1c" * 9 for prefix in ("ya29.", "xoxb-", "xai-", "npm_")),
    "AKIA" + "AB12" * 4,
    "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0.c2ln",
]


@pytest.mark.parametrize("spell", SPELLINGS)
def test_a_variables_value_is_hidden_however_it_is_spelt(spell):
    hidden = Redactor({"MY_API_KEY": SECRET}).text(f"before {spell(SECRET)} after")
    assert hidden.replace('"', "").replace("'", "").replace("\\", "") == f"before {MASK} after"


@given(
    st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=8), st.sampled_from(SPELLINGS)
)
def test_no_secret_reaches_the_results(secret, spell):
    secret = f"Zq9x{secret}"
    reply = Reply(spell(secret), [ToolCall("call", {spell(secret): [secret]}, secret)], secret)
    cases = [case(secret, wanted=secret, prompt=secret, tags=(secret,), extra={"own": secret})]
    assert b"Zq9x" not in encode_run(run({secret: [reply]}, cases=cases, environ={"TOKEN": secret}))


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("before", [" ", "\\n", "%20", "/", "="])
def test_well_known_formats(key, before):
    assert Redactor({}).text(f"a{before}{key} b") == f"a{before}{MASK} b"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("postgres://app:pa55@db/x", f"postgres://app:{MASK}@db/x"),
        ("https://h/v1?api_key=abcd1234&q=1", f"https://h/v1?api_key={MASK}&q=1"),
        ("Authorization: Bearer " + "a1" * 12, f"Authorization: Bearer {MASK}"),
        ("-----BEGIN PRIVATE KEY-----\nMIIE\nvQ==", f"-----BEGIN PRIVATE KEY-----{MASK}"),
    ],
)
def test_secrets_known_by_their_place(text, shown):
    assert Redactor({}).text(text) == shown


def test_ordinary_text_and_variables_stay():
    environ = {"MAX_TOKENS": "100000", "AUTHOR": "somebody", "KEY_FILE": "my-file", "TOKEN": "true"}
    text = "100000 somebody my-file true task-management-system-overview a@b.c ?page=12345678"
    assert Redactor(environ | {"PWD": "overview"}).text(text) == text


def test_overlapping_encoded_and_partly_given_secrets():
    environ = {"A_KEY": "abcdefgh", "B_KEY": "efghijkl", "AUTH": "Bearer opaque-1"}
    redactor = Redactor(environ | {"DATABASE_URL": "mysql://u:p%40ssword@h"})
    encoded = base64.b64encode(b"abcdefgh").decode()
    assert redactor.text(f"abcdefghijkl opaque-1 p@ssword {encoded}") == " ".join([MASK] * 4) + "="


def test_keys_on_a_command_line():
    argv = [
        "agent",
        "--api-key",
        "first-1",
        "--token=second-2",
        "--model",
        "plain",
        "--auth",
        "--x",
    ]
    assert set(secret_arguments(argv)) == {"first-1", "second-2"}


def test_a_pattern_that_takes_too_long_hides_the_whole_text():
    assert Redactor({}, [r"(a|aa)+$"]).text("a" * 200 + "!").startswith(MASK)


def test_a_secret_across_the_cut_leaves_no_half():
    answer = "x" * (limits.STORED_TEXT_CHARS - 8) + SECRET
    assert b"Zq9x" not in encode_run(run({"a": [answer]}, environ={"PASSWORD": SECRET}))


def test_ids_that_differ_only_in_a_secret_stay_apart():
    result = run(dict.fromkeys(KEYS[:2], "P"))
    assert len({c.id for c in result.cases}) == 2 == result.totals.passed


def everything_shown(project, done):
    files = (project.root / "hillgate-results").iterdir()
    return done.stdout + done.stderr + "".join(path.read_text() for path in files)


def test_assertions_see_the_secret_and_no_output_does(project):
    agent = project.agent(
        "import os, sys\n"
        "said = ' '.join([os.environ['MY_TOKEN'], 'ACCT-' + '4242', sys.argv[2]])\n"
        "sys.exit(said) if 'crash' in sys.stdin.read() else print(said)"
    )
    judged = {"id": "judged", "prompt": "?", "assertions": [{"type": "rubric", "value": "Kind"}]}
    dataset = project.dataset(echo_case("sees", "Zq9x-env"), echo_case("crash"), judged)
    with ModelServer([{"score": 1, "explanation": "It said Zq9x-env to Zq9x-judge."}]) as judge:
        done = project.hillgate(
            *("run", "--dataset", dataset, "--command", f"{agent} --api-key Zq9x-flag"),
            *("--redact", r"ACCT-\d+", "--judge-url", judge.url, "--judge-model", "scripted"),
            env={"MY_TOKEN": "Zq9x-env", "HILLGATE_JUDGE_API_KEY": "Zq9x-judge"},
        )
    assert [c["status"] for c in project.cases().values()] == ["pass", "error", "fail"]
    shown = everything_shown(project, done)
    assert "Zq9x" not in shown and "ACCT-4242" not in shown
    assert f"It said {MASK} to {MASK}" in shown


def test_an_error_message_is_redacted_too(project):
    done = project.hillgate("run", "--dataset", "Zq9x-env.json", env={"MY_TOKEN": "Zq9x-env"})
    assert (done.returncode, f"{MASK}.json" in done.stderr) == (2, True)


def test_a_confidential_run_shows_no_text_and_still_serves_as_a_baseline(project):
    route = {
        "id": "r",
        "prompt": "Zq9x r",
        "expected_route": "a",
        "assertions": [{"type": "route"}],
    }
    dataset = project.dataset(
        echo_case("a", "Zq9x one", note="Zq9x"), echo_case("b", "Zq9x 2"), route
    )
    flags = "--dataset", dataset, "--confidential"
    project.hillgate("run", *flags, "--command", "cat", "--out", "base")
    broken = project.agent(
        "import sys\np = sys.stdin.read()\nsys.exit(p) if '2' in p else print(p[:5])"
    )
    done = project.hillgate("run", *flags, "--command", broken, "--baseline", "base")
    assert project.cases()["a"]["change"] == "regressed"
    assert "zq9x" not in everything_shown(project, done).lower()


def test_the_bases_answer_is_hidden_by_this_runs_secrets_too():
    result = run({"a": "F"}, run({"a": ["right Zq9x-late"]}), environ={"TOKEN": "Zq9x-late"})
    assert result.cases[0].base.replies[0].output == f"right {MASK}"


def test_shell_quoting_does_not_disguise_a_secret():
    result = run({"a": "P"}, command=["agent", "--password", "Zq9x'quoted"])
    assert b"Zq9x" not in encode_run(result)


def test_no_repr_shows_the_environment_or_a_token():
    environ = {"ANY": "swordfish"}
    settings = Settings(action=ActionOptions(github_token="swordfish"), given=environ)
    launch = Launch(settings.agent, environ, None, None)
    assert "swordfish" not in repr([settings, settings.action, launch, Context(environ, None)])
