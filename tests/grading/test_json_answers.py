import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hillgate.results.model import Assertion
from hillgate.system import limits
from tests.support.grading import case_with, check, grade

PERSON = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "pets": {"items": {"enum": ["cat"]}}},
    "required": ["name"],
    "additionalProperties": {"type": "integer"},
}
RUNAWAY = "^(a+)+$"
NEAR_MISS = "a" * 60 + "!"


def nested(levels, opening="[", closing="]"):
    return opening * levels + "0" + closing * levels


@pytest.mark.parametrize("answer", [' {"a": [1, null]}\n', "null", '"text"', "1e999", "9" * 5000])
def test_json(answer):
    assert check("is_json", None, answer).status == "pass"


@pytest.mark.parametrize("answer", ["", "{'a': 1}", "[1,]", "NaN", "[-Infinity]", "{} and prose"])
def test_not_json(answer):
    assert check("is_json", None, answer).status == "fail"
    assert check("json_schema", {}, answer).status == "fail"


def test_a_code_fence_is_named():
    assert "code fence" in check("is_json", None, "```json\n{}\n```").reason


@pytest.mark.parametrize("brackets", [("[", "]"), ('{"a":', "}")])
def test_nesting_has_a_limit(brackets):
    assert check("is_json", None, nested(limits.NESTING_DEPTH, *brackets)).status == "pass"
    for levels in (limits.NESTING_DEPTH + 1, 500_000):
        for kind in ("is_json", "json_schema"):
            refused = check(kind, {}, nested(levels, *brackets))
            assert refused.status == "error"
            assert "limit of 64 levels" in refused.reason


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ({}, "$: 'name' is a required property"),
        ({"name": ["hunter2"]}, '$.name: fails "type": "string"'),
        ({"name": "", "pets": ["cat", "hunter2"]}, '$.pets[1]: fails "enum": ["cat"]'),
        ({"name": "", "hunter2": "hunter2"}, '$.*: fails "type": "integer"'),
    ],
)
def test_a_misfit_is_described_without_quoting_the_answer(answer, reason):
    failed = check("json_schema", PERSON, json.dumps(answer))
    assert (failed.status, failed.reason) == ("fail", f"does not fit the schema at {reason}")


def test_a_schema_may_name_its_draft_and_refer_to_itself():
    draft_4 = {
        "$schema": "http://json-schema.org/draft-04/schema#",
        "items": {"$ref": "#"},
        "maximum": 1,
        "exclusiveMaximum": True,
    }
    assert check("json_schema", draft_4, "[[0.5]]").status == "pass"
    assert check("json_schema", draft_4, "[[1]]").status == "fail"


def test_a_long_answer_gets_more_time():
    answer = json.dumps([{"name": "x" * 200}] * 15_000)
    assert check("json_schema", {"items": PERSON}, answer).status == "pass"


@pytest.mark.parametrize(
    ("schema", "answer"),
    [
        ({"pattern": RUNAWAY}, NEAR_MISS),
        ({"unevaluatedProperties": False, "patternProperties": {RUNAWAY: {}}}, {NEAR_MISS: 1}),
        ({"items": {"allOf": [{"$ref": "#"}, {"$ref": "#"}]}}, json.loads(nested(60))),
    ],
)
def test_a_runaway_schema_is_an_error_and_the_next_one_runs(schema, answer):
    case = case_with(Assertion("json_schema", schema), Assertion("json_schema", {}))
    runaway, following = grade(case, json.dumps(answer))
    assert (runaway.status, following.status) == ("error", "pass")
    assert "limit of 1 s" in runaway.reason


def test_a_remote_reference_is_never_fetched():
    fetched = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            fetched.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        refused = check("json_schema", {"$ref": f"http://127.0.0.1:{server.server_port}/s"}, "1")
        server.shutdown()
    assert (refused.status, fetched) == ("error", [])
    assert "never fetched" in refused.reason
