"""A traces file stores each text of the captured calls once."""

import msgspec
import pytest

from hillgate.results.files import load_run
from hillgate.run.journal import Entry, Journal, read_traces
from hillgate.system.errors import HillgateError


@pytest.fixture
def path(suite):
    suite.options |= {"replay": True}
    suite.base()
    return suite.root / "base/traces.jsonl"


def test_a_text_is_stored_once_and_every_try_gets_it_back(path):
    traces, run = read_traces(path), load_run(path.parent)
    tools = run.cases[0].trials[0].trace.capture.setups[0].tools
    assert path.read_bytes().count(msgspec.json.encode(tools)) == 1
    for case in run.cases:
        assert case.trials[0].trace.capture.setups
        assert case.trials[0].trace.capture.setups in [
            trial.trace.capture.setups for trial in traces.trials[case.id]
        ]


def test_a_run_that_was_killed_in_mid_line_resumes_with_its_texts(path):
    whole, lines = read_traces(path), path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:3]) + lines[3][:50])
    journal = Journal(path, whole.header, resume=True)
    for id, trials in whole.trials.items():
        for trial in trials:
            if journal.take_kept(id) is None:
                journal.append(id, trial)
    assert read_traces(path).trials == whole.trials


def test_a_deleted_line_is_missed(path):
    header, _, *rest = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([header, *rest]))
    with pytest.raises(HillgateError, match="lacks a line"):
        read_traces(path)


def test_format_2_holds_the_texts_themselves(path):
    traces = read_traces(path)
    entries = [Entry(id, trial) for id, trials in traces.trials.items() for trial in trials]
    header = msgspec.structs.replace(traces.header, hillgate_traces=2)
    path.write_bytes(msgspec.json.Encoder().encode_lines([header, *entries]))
    assert read_traces(path).trials == traces.trials
