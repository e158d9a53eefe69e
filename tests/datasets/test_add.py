import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from hillgate.cli import main
from hillgate.evals.datasets import load_dataset
from tests.support.readers import write

CALL = {"id": "c1", "function": {"name": "refund", "arguments": '{"order": "A1"}'}}
INCIDENT = {
    "id": "conv_1",
    "messages": [
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": "Hi"},
        {"role": "User", "content": [{"type": "text", "text": "Refund order #1:\nit is No"}]},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c1", "content": "ok"},
        {"role": "assistant", "content": "Refunded twice!"},
    ],
}


def asking(text, **more):
    return {"messages": [{"role": "user", "content": text}], **more}


def add(dataset, *conversations, options=(), env=None):
    write("log.jsonl", "".join(json.dumps(each) + "\n" for each in conversations))
    arguments = ["add", "--from", "log.jsonl", "--dataset", dataset, *options]
    return CliRunner().invoke(main, arguments, env=env)


FILES = {
    "block.yaml": "# A\ncases:\n  # B\n  - prompt: a  # why\n    # more\n\n# End\nversion: 1\n",
    "flush.yaml": "cases:\n- prompt: |\n    a\n    # text\nnotes: {cases: [1]}\n",
    "bare.yaml": "- &first {prompt: a}",
    "anchored.yaml": "cases: &all\n  - prompt: a\n",
    "flow.yaml": "cases: [{prompt: a}, ]  # all\n",
    "stream.yaml": "prompt: a\n---\nprompt: b\n",
    "empty.yaml": "cases: []  # none yet\nversion: 1\n",
    "null.yaml": "cases:\n# none yet\n",
    "comments.yaml": "# none yet",
    "windows.yaml": "\ufeffcases:\r\n- prompt: é\r\n",
    "object.json": '{"seen": [], "cases": [\n    {"prompt": "a]"}\n  ], "version": 1.10}\n',
    "empty.json": '{"seen": [], "cases": []}',
    "bare.json": '[{"prompt": "a"}]',
    "one.jsonl": '{"prompt": "a"}',
    "blank.jsonl": "",
}


@pytest.mark.parametrize("name", FILES)
def test_a_case_is_appended_and_every_other_character_stays(name):
    write(name, FILES[name])
    result = add(name, INCIDENT)
    assert result.exit_code == 0, result.output
    case = load_dataset(name).cases[-1]
    (turn,) = case.turns
    assert (case.id, len(case.earlier), turn.assertions) == ("conv_1", 2, ())
    assert (turn.prompt, turn.actual.output) == ("Refund order #1:\nit is No", "Refunded twice!")
    assert [(c.name, c.args, c.result) for c in turn.actual.tool_calls] == [
        ("refund", {"order": "A1"}, "ok")
    ]
    after = Path(name).read_bytes().decode()
    remaining = iter(after)
    assert all(character in remaining for character in FILES[name].replace(" []", ""))
    assert after.count("\r\n") == (after.count("\n") if "\r" in FILES[name] else 0)


def test_comments_stay_with_what_they_are_about():
    write("cases.yaml", FILES["block.yaml"])
    add("cases.yaml", asking("b", id="new"))
    added = "  - id: new\n    prompt: b\n    assertions: []\n"
    assert Path("cases.yaml").read_text() == FILES["block.yaml"].replace("more\n", f"more\n{added}")


def test_duplicates_are_skipped_and_ids_stay_unique():
    write("cases.yaml", "- {id: taken, prompt: Old question}\n")
    log = [asking("Old  question "), asking("New", id="taken"), asking("New"), asking("Other")]
    assert "Skipped 2 duplicates" in add("cases.yaml", *log).output
    before = Path("cases.yaml").read_text()
    assert "Added 0 cases" in add("cases.yaml", *log).output
    assert Path("cases.yaml").read_text() == before
    assert [case.id[:7] for case in load_dataset("cases.yaml").cases] == [
        "taken",
        "taken-2",
        "logged-",
    ]


def test_secrets_are_redacted_everywhere():
    secret = "hunter2hunter2hunter2"
    text = json.dumps(INCIDENT).replace("A1", secret).replace("Hello", "Card 4111-1111")
    arguments = {"options": ["--redact", r"4111-\d+"], "env": {"SHOP_API_KEY": secret}}
    assert "Redacted secrets in conv_1" in add("new.json", json.loads(text), **arguments).output
    saved = Path("new.json").read_text()
    assert secret not in saved
    assert "4111" not in saved
    assert "Skipped 1 duplicate" in add("new.json", json.loads(text), **arguments).output


def test_an_added_case_is_no_pass_until_it_has_a_check():
    response = {"choices": [{"message": {"role": "assistant", "content": "Twice"}}]}
    add("cases.yaml", {"request": asking("Refund"), "response": response})
    assert load_dataset("cases.yaml").cases[0].turns[0].actual.output == "Twice"
    assert CliRunner().invoke(main, ["run", "--dataset", "cases.yaml"]).exit_code != 0


def test_what_cannot_be_a_case_is_named_by_line():
    picture = asking([{"type": "image_url", "image_url": {"url": "a.png"}}])
    result = add("cases.yaml", asking("Fine"), picture, {"event": "start"})
    assert "log.jsonl:2: images" in result.output
    assert "log.jsonl:3: the user says nothing" in result.output
    assert len(load_dataset("cases.yaml").cases) == 1
    assert add("other.yaml", picture).exit_code == 2
    assert not Path("other.yaml").exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", "prompt\nx\n"), ("a.json", '[{"question": "x"}]'), ("a.yaml", "cases: [{id: x}]")],
)
def test_only_a_valid_native_dataset_is_added_to(name, text):
    write(name, text)
    assert add(name, INCIDENT).exit_code == 2
    assert Path(name).read_text() == text


@pytest.mark.parametrize("name", ["cases.yaml", "cases.json"])
def test_any_logged_text_is_kept_as_it_is(name):
    texts = ["1e3", "007", "No", "a\u2028b", "a\x85b\nc", " d\n\n  e"]
    result = add(name, *(asking(text, id=str(n)) for n, text in enumerate(texts)))
    assert result.exit_code == 0, result.output
    assert [case.turns[0].prompt for case in load_dataset(name).cases] == texts
