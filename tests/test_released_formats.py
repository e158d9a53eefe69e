"""What a release stored must open whole in every later one. Never edit these fixtures."""

import json
from pathlib import Path

import jsonschema
import pytest

import hillgate
from hillgate.results import FORMAT
from hillgate.results.files import load_run
from tests.support.runs import encode_run

RELEASED = Path(__file__).parent / "fixtures/released"
SCHEMA = json.loads(
    Path(hillgate.__file__).with_name("schemas").joinpath("results.schema.json").read_text()
)
FORMATS = [*range(1, FORMAT + 1), *(f"{number}/captured" for number in range(3, FORMAT + 1))]


@pytest.mark.parametrize("format", FORMATS)
def test_results_load_with_nothing_lost(format):
    path = RELEASED / str(format) / "results.json"
    assert json.loads(encode_run(load_run(path))) == json.loads(path.read_text())


@pytest.mark.parametrize("format", FORMATS)
def test_traces_and_dataset_still_match_their_baseline(project, format):
    folder = RELEASED / str(format)
    flags = "--traces", folder / "traces.jsonl", "--baseline", folder / "results.json"
    for dataset in ([], ["--dataset", folder / "cases.json"]):
        done = project.hillgate("grade", *flags, *dataset, "--max-errors", 1)
        assert (done.returncode, project.results()["verdict"]) == (0, "pass"), done.stdout
        assert {case["change"] for case in project.cases().values()} == {"unchanged"}
        jsonschema.validate(project.results(), SCHEMA)


def test_the_published_schema_accepts_released_results_and_refuses_others():
    results = json.loads((RELEASED / "1/results.json").read_text())
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    jsonschema.validate(results, SCHEMA)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(results | {"verdict": "fine"}, SCHEMA)
