"""A baseline's long answers stay in a temporary file, and a run cannot tell."""

import pickle
import resource
import tracemalloc

import pytest

import hillgate
from hillgate.github.given_baseline import parse_stored
from hillgate.results.files import load_run, parse_run
from hillgate.results.on_disk import AnswerFile
from tests.support.runs import encode_run, run

PADDING = " and so on" * 1000


def dataset(project, answers, wanted="right"):
    check = {"type": "contains", "value": wanted}
    return project.dataset(
        *(
            {"id": id, "prompt": id, "actual": answer + PADDING, "assertions": [check]}
            for id, answer in answers.items()
        )
    )


def test_they_take_little_memory_and_are_written_back_unchanged():
    data = encode_run(run({f"c{n}": [f"right {n}{PADDING}"] for n in range(200)}))
    tracemalloc.start()
    base = parse_run(data, "results.json", AnswerFile())
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert most < len(data) / 2
    assert base == parse_run(data, "results.json")
    assert encode_run(base) == data


def test_they_are_shown_redacted_and_graded_again_though_the_run_replaces_their_file(project):
    before = {"same": "right", "broken": "right and good", "secret": "right good swordfish"}
    project.hillgate("run", "--dataset", dataset(project, before))
    now = dataset(project, before | {"broken": "right", "secret": "good"}, wanted="good")
    flags = "--baseline", "hillgate-results", "--redact", "swordfish"
    assert project.hillgate("run", "--dataset", now, *flags).returncode == 1
    same, broken, secret = load_run(project.root / "hillgate-results").cases
    assert (same.base.status, same.base.regraded, same.base.replies) == ("fail", True, None)
    assert broken.change == "regressed"
    assert broken.base.replies[0].output == "right and good" + PADDING
    assert secret.base.replies[0].output == "right good [REDACTED]" + PADDING
    assert "right and good" in project.read("comment.md")


def test_the_api_returns_a_run_that_needs_no_file(project):
    base = project.root / "base"
    hillgate.evaluate(project.root / dataset(project, {"a": "right"}), out=base)
    done = hillgate.evaluate(project.root / dataset(project, {"a": "wrong"}), baseline=base)
    assert pickle.loads(pickle.dumps(done)).cases[0].base.replies[0].output == "right" + PADDING


def test_a_full_disk_is_an_error_with_its_cure(project):
    cases = dataset(project, {"a": "right"})
    project.hillgate("run", "--dataset", cases, "--out", "base")

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    done = project.hillgate("run", "--dataset", cases, "--baseline", "base", preexec_fn=little_room)
    assert done.returncode == 2
    assert "baseline's answers" in done.stderr and "TMPDIR" in done.stderr


def test_it_is_no_reason_to_delete_a_stored_baseline(monkeypatch, tmp_path):
    data = encode_run(run({"a": [PADDING]}))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    with pytest.raises(hillgate.HillgateError, match=r"set TMPDIR to a folder that has some\.$"):
        parse_stored(data, "artifact")
