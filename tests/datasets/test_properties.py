"""Damages the fixtures at random: each reader must give sound cases or a clear refusal."""

import copy
import json
from contextlib import suppress
from pathlib import Path

import msgspec
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hillgate.evals.datasets.case_fields import CASE_FIELDS, DATASET_SCHEMA, spell_case
from hillgate.evals.datasets.coverage import coverage_gaps
from hillgate.evals.datasets.recorded import read_recorded
from hillgate.evals.datasets.schema import SchemaCheck
from hillgate.results.model import Case
from hillgate.system.errors import HillgateError
from tests.support.readers import FIXTURES, fixture, load, write

NAMES = sorted(path.name for path in FIXTURES.iterdir())
TREES = [json.loads(fixture(name)) for name in NAMES if name.endswith(".json")]
WORDS = st.sampled_from(
    [*sorted(CASE_FIELDS), "type", "value", "name", "args", "role", "content", "text", "parts"]
) | st.sampled_from(["", " ", "user", "route", "regex", "rubric", "json_schema", "1.10", "("])
VALUES = st.recursive(
    st.sampled_from([None, True, False, -1, 0, 1, 0.5, 6, 10**400]) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=4,
)
SPLICES = st.sampled_from([*"\"',;:\n\t{}[]&*!|\\#", "{{", "- ", "\\ud800", "1e999", "<<: "])
in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def containers(tree):
    if isinstance(tree, dict | list) and tree:
        yield tree
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from containers(child)


@st.composite
def damaged(draw, tree):
    tree = copy.deepcopy(tree)
    for _ in range(draw(st.integers(1, 3))):
        places = list(containers(tree))
        place = places[draw(st.integers(0, len(places) - 1))]
        is_list = isinstance(place, list)
        keys = st.integers(0, len(place) - 1) if is_list else st.sampled_from(list(place)) | WORDS
        place[draw(keys)] = draw(VALUES)
    return tree


def assert_sound_or_refused(content, name):
    template = "{{text}}" if name == "promptfoo.csv" else None
    with suppress(HillgateError):
        cases = load(content, name, prompt_template=template).cases
        assert msgspec.json.decode(msgspec.json.encode(cases), type=list[Case]) == cases
        assert len({case.id for case in cases if case.id and case.turns}) == len(cases) > 0
        coverage_gaps(cases, scored_by_config=False)


@in_one_folder
@given(st.sampled_from(TREES).flatmap(damaged), st.sampled_from(["a.json", "a.yaml"]))
def test_damaged_structure(tree, name):
    assert_sound_or_refused(tree, name)
    with suppress(HillgateError):
        msgspec.json.encode(read_recorded(Path(write(name, tree))))


@in_one_folder
@given(st.sampled_from(NAMES), st.data())
def test_damaged_text(name, data):
    text = fixture(name)
    for _ in range(data.draw(st.integers(1, 3))):
        start, length = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 9))
        text = text[:start] + data.draw(SPLICES | st.text(max_size=2)) + text[start + length :]
    assert_sound_or_refused(text, name)


@given(st.sampled_from(json.loads(fixture("conversations.json"))["cases"]), st.data())
def test_a_remembered_shape_never_hides_a_fault(case, data):
    experienced = SchemaCheck()
    assert experienced.faults(case) == []
    for _ in range(2):
        other = spell_case(data.draw(damaged(case)))
        assert experienced.faults(other) == SchemaCheck().faults(other)


def test_a_valid_source_in_one_case_hides_no_invalid_one_in_the_next():
    def reading(of):
        return {"prompt": "a", "assertions": [{"type": "contains", "value": "a", "of": of}]}

    schema = SchemaCheck()
    assert schema.faults(reading("tool:find")) == []
    assert [fault.field for fault in schema.faults(reading("find"))] == ["assertions[0].of"]


def test_the_schema_has_no_rule_that_a_shape_cannot_see():
    seen = {"type", "enum", "const", "pattern", "minimum", "exclusiveMinimum", "maximum", "items"}
    seen |= {"description", "$ref", "required", "properties", "additionalProperties"}
    seen |= {"minLength", "minItems", "anyOf", "allOf", "if", "then"}
    parts = list(DATASET_SCHEMA["$defs"].values())
    for part in parts:
        assert part.keys() <= seen
        # A shape knows only whether a text or a list is empty.
        assert max(part.get("minLength", 0), part.get("minItems", 0)) <= 1
        assert part.get("additionalProperties", False) is False
        parts += [*part.get("properties", {}).values(), *part.get("anyOf", ())]
        parts += [*part.get("allOf", ()), *filter(None, map(part.get, ("items", "if", "then")))]
