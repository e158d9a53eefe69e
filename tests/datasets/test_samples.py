"""Public eval files, from the folder that HILLGATE_SAMPLES names. Its SOURCES.tsv lists them."""

import csv
import os
import re
import shutil
from pathlib import Path

import pytest

from hillgate.evals.datasets import load_dataset
from hillgate.system.errors import HillgateError

FOLDER = Path(os.environ.get("HILLGATE_SAMPLES", "")).resolve()
pytestmark = pytest.mark.skipif(
    not os.environ.get("HILLGATE_SAMPLES"), reason="HILLGATE_SAMPLES is not set"
)


def _outcome(row):
    """The list may name a refusal that a feature has since lifted."""
    return "reads" if row["expected"] == "refused: needs a simulated user" else row["expected"]


def samples(outcome):
    if not os.environ.get("HILLGATE_SAMPLES"):
        return pytest.mark.parametrize("sample", [None])
    rows = csv.DictReader((FOLDER / "SOURCES.tsv").read_text().splitlines(), delimiter="\t")
    chosen = [row for row in rows if _outcome(row).startswith(outcome)]
    return pytest.mark.parametrize("sample", chosen, ids=lambda row: row["file"])


@samples("reads")
def test_reads(sample):
    cases = load_dataset(str(FOLDER / sample["file"])).cases
    count, *turns = map(int, re.findall(r"\d+", sample["cases"]))
    assert len(cases) == count
    assert all(case.line for case in cases)
    assert turns in ([], [len(cases[0].turns)])


@samples("refused")
def test_is_refused_by_name(sample):
    with pytest.raises(HillgateError, match=sample["expected"].removeprefix("refused: ")):
        load_dataset(str(FOLDER / sample["file"]))


@samples("needs a prompt template")
def test_needs_a_prompt_template(sample):
    with pytest.raises(HillgateError, match=sample["expected"]) as caught:
        load_dataset(str(FOLDER / sample["file"]))
    suggested = re.search(r"--prompt-template '(.*)'", str(caught.value))[1]
    dataset = load_dataset(str(FOLDER / sample["file"]), prompt_template=suggested)
    assert len(dataset.cases) == int(sample["cases"])


@samples("config")
def test_sets_the_thresholds_of_its_evalset(sample):
    config = FOLDER / sample["file"]
    shutil.copy(config, "test_config.json")
    shutil.copy(str(config).replace("test_config", "test"), "a.test.json")
    trajectory, response = load_dataset(".").cases[0].turns[0].assertions
    limits = list(map(float, re.findall(r"\d\.\d+", config.read_text())))
    assert [trajectory.threshold, response.value] == limits
