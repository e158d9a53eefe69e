"""The files of deepeval, Ragas, pydantic-evals, LangSmith and inspect-ai."""

import csv
import io
import json

import pytest

from tests.support.readers import checks_of, load, refusal, write

EXACT = [{"type": "exact_match"}]


def as_csv(*rows):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def asked(case):
    return case.turns[-1].prompt, case.turns[-1].expected


GOLDEN = {
    "input": "Weather in Lima?",
    "actual_output": "Sunny",
    "expected_output": "Sunny",
    "retrieval_context": None,
    "name": "weather",
    "tools_called": [{"name": "forecast", "inputParameters": {"city": "Lima"}}],
    "expected_tools": [{"name": "forecast"}],
    "expectations": {"must_not": ["Guess"]},
}


@pytest.mark.parametrize("name", ["goldens.json", "goldens.csv"])
def test_a_deepeval_golden_keeps_its_answer_tools_and_id(name):
    cells = {
        k.upper(): json.dumps(v) if isinstance(v, list | dict) else v for k, v in GOLDEN.items()
    }
    dataset = load(as_csv(cells) if name.endswith("csv") else [GOLDEN], name)
    (case,) = dataset.cases
    assert (dataset.format, asked(case)) == ("deepeval goldens", ("Weather in Lima?", "Sunny"))
    assert case.id == load([{"prompt": "Weather in Lima?"}]).cases[0].id
    assert case.turns[0].actual.tool_calls[0].args == {"city": "Lima"}
    assert checks_of(case) == [
        *EXACT,
        {"type": "tool_called", "value": "forecast"},
        {"type": "rubric", "value": "The agent must not do this: Guess"},
    ]


def test_a_deepeval_conversation_plays_the_users_turns():
    turns = [{"role": role, "content": role} for role in ("user", "assistant", "user")]
    golden = {"scenario": "A refund", "expected_outcome": "Refunded", "turns": turns}
    (case,) = load([golden]).cases
    assert len(case.turns) == 2
    assert checks_of(case) == [{"type": "rubric", "value": "Refunded", "scope": "conversation"}]


SAMPLE = {"user_input": "[1] Peru?", "reference_contexts": ["It's Lima"], "reference": "Lima"}


@pytest.mark.parametrize(
    ("content", "name"), [([SAMPLE], "r.json"), (SAMPLE, "r.jsonl"), (as_csv(SAMPLE), "r.csv")]
)
def test_a_ragas_sample(content, name):
    dataset = load(content, name)
    (case,) = dataset.cases
    assert (dataset.format, asked(case), checks_of(case)) == ("Ragas", ("[1] Peru?", "Lima"), EXACT)
    assert case.extra["context"] == ["It's Lima"]


def test_a_ragas_conversation_with_rubrics_and_tool_calls():
    call = {"name": "book", "args": {"seats": 2}}
    messages = [
        {"content": "A table", "type": "human"},
        {"content": "", "type": "ai", "tool_calls": [call]},
        {"content": "ok", "type": "tool"},
        {"content": "Booked", "type": "ai"},
        {"content": "Thanks", "type": "human"},
    ]
    rubrics = {"score1_description": "Wrong", "score5_description": "Right"}
    sample = {"user_input": messages, "reference_tool_calls": [call], "rubrics": rubrics}
    (case,) = load([sample]).cases
    assert [turn.prompt for turn in case.turns] == ["A table", "Thanks"]
    assert case.turns[0].actual.output == "Booked"
    assert checks_of(case) == [
        {"type": "rubric", "value": "Right"},
        {"type": "tool_trajectory", "value": [call], "scope": "conversation"},
    ]
    assert load(as_csv(sample), "r.csv").cases[0].turns == case.turns


PYDANTIC = """\
# yaml-language-server: $schema=cases_schema.json
name: capitals
cases:
- name: peru
  inputs: {question: 'Capital of Peru?'}
  metadata: {difficulty: easy}
  expected_output: Lima
  evaluators:
  - Contains: {value: LIMA, case_sensitive: false}
  - MaxDuration: PT1.5S
  - ToolCorrectness: [search]
- name: structured
  inputs: Describe Lima
  expected_output: {country: Peru}
- inputs: Say anything
evaluators:
- EqualsExpected
- IsInstance: str
- LLMJudge: {rubric: Is polite, include_input: true}
report_evaluators: []
"""


def test_a_pydantic_evals_dataset():
    dataset = load(PYDANTIC, "cases.yaml")
    peru, structured, bare = dataset.cases
    polite = {"type": "rubric", "value": "Is polite"}
    assert (dataset.format, peru.id) == ("pydantic-evals", "peru")
    assert asked(peru) == ("Capital of Peru?", "Lima")
    search = [{"name": "search"}]
    assert checks_of(peru) == [
        {"type": "icontains", "value": "LIMA"},
        {"type": "max_latency_seconds", "value": 1.5},
        {"type": "tool_trajectory", "value": search, "order": "any_order", "args": "ignore"},
        {"type": "max_tool_calls", "value": 1},
        *EXACT,
        polite,
    ]
    assert checks_of(structured) == [{"type": "json_equals", "value": {"country": "Peru"}}, polite]
    assert checks_of(bare) == [polite]


@pytest.mark.parametrize(
    ("evaluator", "message"),
    [("MyOwn", "the evaluator MyOwn is not supported"), ({"IsInstance": "City"}, "only be str")],
)
def test_an_evaluator_that_we_lack_is_refused_by_name(evaluator, message):
    assert message in refusal({"cases": [{"inputs": "x"}], "evaluators": [evaluator]})
    assert message in refusal({"cases": [{"inputs": "x", "evaluators": [evaluator]}]})


EXAMPLE = {"inputs": {"question": "Peru?"}, "outputs": {"answer": "Lima"}}


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ([EXAMPLE], "e.json"),
        ({"examples": [EXAMPLE]}, "e.json"),
        (EXAMPLE, "e.jsonl"),
        ("input_question,output_answer\nPeru?,Lima\n", "e.csv"),
    ],
)
def test_a_langsmith_example(content, name):
    dataset = load(content, name)
    (case,) = dataset.cases
    assert (dataset.format, asked(case), checks_of(case)) == ("LangSmith", ("Peru?", "Lima"), EXACT)


def test_langchain_messages_are_a_conversation():
    said = [{"type": kind, "data": {"content": kind}} for kind in ("system", "human")]
    answer = {"type": "ai", "data": {"content": "Hello"}}
    (case,) = load([{"inputs": {"input": said}, "outputs": {"output": answer}}]).cases
    assert (case.earlier[0]["role"], asked(case)) == ("system", ("human", "Hello"))


def test_no_input_or_output_is_dropped_unseen():
    example = {"inputs": {"text": "Hi", "to": "German"}, "outputs": {"answer": "Hallo", "steps": 2}}
    assert "--prompt-template '{{text}} {{to}}'" in refusal([example])
    (case,) = load([example], prompt_template="{{ text }} in {{to}}").cases
    assert (asked(case), case.extra) == (("Hi in German", "Hallo"), {"expected_steps": 2})


def test_inspect_choices_reach_the_agent_and_the_id_stays():
    sample = {"input": "Capital of Peru?", "choices": ["Cusco", "Lima"], "target": "B"}
    dataset = load([sample], reference_check="exact_match")
    (case,) = dataset.cases
    assert dataset.format == "inspect-ai"
    assert case.turns[0].prompt.startswith("Capital of Peru?\n\nA) Cusco\nB) Lima\n")
    assert case.id == load([{"prompt": "Capital of Peru?"}]).cases[0].id
    assert checks_of(case) == [{"type": "exact_match", "value": ["B"]}]


@pytest.mark.parametrize(
    "table",
    [
        "prompt,expected\nWhich field?,user_input\n",
        "prompt\nUser input\n",
        "prompt,expected\ninput_tokens,output_tokens\n",
        "Question?,input_tokens,output_tokens\nWhy?,1,2\n",
    ],
)
def test_an_ordinary_table_is_not_taken_for_another_tools(table):
    assert load(table, "t.csv").format == "CSV"


def test_a_list_may_be_under_any_one_key():
    rows = [{"question": "Peru?", "expected_answer": "Lima"}]
    assert checks_of(load({"authors": [{"team": "qa"}], "questions": rows}).cases[0]) == EXACT
    assert "has both easy and hard" in refusal({"easy": rows, "hard": rows})


def test_queries_are_one_conversation_only_in_a_file_like_adks():
    rows = [{"query": text, "reference": text} for text in "abc"]
    assert len(load(rows).cases) == 3
    assert len(load(rows, "a.test.json").cases) == 1
    assert len(load([row | {"expected_tool_use": []} for row in rows]).cases) == 1
    write("test_config.json", {"criteria": {"response_match_score": 0.5}})
    assert len(load(rows).cases) == 1
