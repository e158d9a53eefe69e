import pytest

from hillgate.evals.datasets import load_dataset
from hillgate.results.model import Assertion
from hillgate.system.errors import HillgateError
from tests.support.readers import fixture, load, refusal, write


def test_skill_expectations_become_rubrics():
    listed, described = load(fixture("skill-evals.json")).cases
    assert (listed.id, listed.turns[0].expected) == ("1", "Notes grouped by kind.")
    assert listed.turns[0].assertions == (
        Assertion("rubric", "Lists breaking changes first"),
        Assertion("rubric", "Names the version"),
    )
    assert described.turns[0].assertions == (Assertion("rubric", "One paragraph."),)


def test_a_skill_eval_with_input_files_is_refused():
    evals = {"evals": [{"id": 1, "prompt": "Read it", "files": ["a.pdf"]}]}
    assert "case '1', files: input files" in refusal(evals)


def test_triggers_become_route_cases():
    turns = [case.turns[0] for case in load(fixture("skill-triggers.json")).cases]
    assert [turn.expected_route for turn in turns] == [True, False]
    assert {turn.assertions[0].type for turn in turns} == {"route"}


def test_a_trigger_that_is_no_boolean_is_refused():
    rows = [{"query": "x", "should_trigger": "perhaps"}]
    assert "should_trigger: this must be true or false" in refusal(rows)


def test_openai_samples_match_any_ideal():
    chat, several, system_only = load(fixture("openai.jsonl"), "samples.jsonl").cases
    assert chat.earlier == ({"role": "system", "content": "Answer with a number."},)
    assert (chat.turns[0].prompt, chat.turns[0].expected) == ("Two and two?", "4")
    assert several.turns[0].assertions == (Assertion("exact_match", ["red", "yellow", "blue"]),)
    assert system_only.turns[0].prompt == "Spell cat backwards."
    assert system_only.turns[0].expected == "tac"


def test_one_line_of_json_lines_is_a_dataset():
    assert len(load('{"input": "x", "ideal": "y"}\n', "samples.jsonl").cases) == 1


def test_a_folder_joins_formats_and_passes_over_configs_and_results():
    write("evals/b.csv", "id,prompt\nb,x\n")
    write("evals/a/cases.yaml", "- {id: a, prompt: x}")
    write("evals/a/test_config.json", {"criteria": {}})
    write("evals/eval_config.yaml", "metrics_to_run: [x]")
    write("evals/results.json", {"format": 1, "verdict": "pass", "cases": []})
    write("evals/README.md", "# Notes")
    write("evals/.hidden/c.json", "broken")
    dataset = load_dataset("evals")
    assert [(c.id, c.file) for c in dataset.cases] == [
        ("a", "evals/a/cases.yaml"),
        ("b", "evals/b.csv"),
    ]
    assert dataset.format == "native YAML, CSV"
    assert [case.id for case in load_dataset("**/*.csv").cases] == ["b"]


def test_no_broken_file_in_a_folder_is_passed_over():
    write("evals/good.json", [{"prompt": "x"}])
    write("evals/misspelt.json", {"cases": [{"promt": "x"}]})
    write("evals/cut.json", "[{")
    with pytest.raises(HillgateError, match=r"(?s)cut\.json.*misspelt\.json"):
        load_dataset("evals")


def test_ids_repeat_across_files_only_in_other_tools_formats():
    for name in "ab":
        write(f"skills/{name}.json", {"evals": [{"id": 1, "prompt": name}]})
        write(f"native/{name}.json", [{"id": 1, "prompt": name}])
    assert [c.id for c in load_dataset("skills").cases] == ["skills/a.json:1", "skills/b.json:1"]
    with pytest.raises(HillgateError, match=r"a duplicate of the id at native/a\.json:2"):
        load_dataset("native")


def test_a_name_with_glob_characters_is_still_a_file():
    assert len(load([{"prompt": "x"}], "cases[1].json").cases) == 1


@pytest.mark.parametrize(
    ("spec", "message"),
    [("gone.json", "does not exist"), ("*.csv", "does not exist"), (".", "holds no JSON")],
)
def test_a_dataset_that_names_no_file_is_refused(spec, message):
    with pytest.raises(HillgateError, match=message):
        load_dataset(spec)


def test_a_capitalised_key_does_not_lose_its_check():
    (case,) = load([{"Input": "x", "Ideal": "y"}]).cases
    assert (case.turns[0].expected, len(case.turns[0].assertions)) == ("y", 1)
