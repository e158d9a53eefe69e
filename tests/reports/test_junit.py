from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from hillgate.reports.junit import junit_chunks
from tests.support.runs import DigitMetric, case, push, run


def parsed(result):
    return ElementTree.fromstring(b"".join(junit_chunks(result)))


def test_each_case_is_one_test_case_and_errors_stand_apart():
    cases = [*map(case, "pfe"), case("s", side_effect_risk="high")]
    root = parsed(run({"p": "P", "f": "F", "e": "E"}, cases=cases, repeats=2))
    assert [[child.tag for child in test] for test in root.iter("testcase")] == [
        [],
        ["failure"],
        ["error"],
        ["skipped"],
    ]
    counts = {"tests": "4", "failures": "1", "errors": "1", "skipped": "1"}
    assert counts.items() <= root.find("testsuite").attrib.items()
    assert root.find(".//failure").get("message").endswith("expected: right\nactual: wrong")
    assert b"scripted stderr" not in ElementTree.tostring(root)


def test_a_run_larger_than_one_batch_is_one_suite():
    result = run({"a": "F"})
    result.cases *= 4001
    assert len(parsed(result).findall("testsuite/testcase/failure")) == 4001


@given(st.text(min_size=1), st.text(st.characters(exclude_categories=[]), max_size=20))
def test_any_text_gives_well_formed_xml_and_a_failure_stays_one(id, text):
    result = run({id: "F"})
    trial = result.cases[0].trials[0]
    trial.checks = (replace(trial.checks[0], reason=text, expected=text),)
    trial.trace.replies[0].output = text
    result.source.suite = text
    assert len(parsed(result).findall(".//failure")) == 1


@given(st.text(min_size=1))
def test_an_id_reads_the_same_whether_its_case_passed_or_failed(id):
    passed, failed = (parsed(run({id: script})).find(".//testcase").attrib for script in "PF")
    assert passed == failed


def test_colour_codes_leave_no_residue():
    assert "[31m" not in parsed(run({"a": ["\x1b[31mred\x1b[0m"]})).find(".//failure").text


def test_it_fails_wherever_the_gate_does():
    def failures(result):
        root = ElementTree.fromstring(b"".join(junit_chunks(result)))
        failed = [
            test.get("name") for test in root.iter("testcase") if test.find("failure") is not None
        ]
        assert int(root.get("failures")) == len(failed)
        return failed

    scored = {"cases": [case("a", wanted=None)], "grader": DigitMetric()}
    base = push({"a": "5"}, **scored)
    assert failures(run({"a": "5"}, base, **scored)) == []
    assert failures(run({"a": "1"}, base, **scored)) == ["a"]
    assert failures(run({"a": "4"}, base, **scored)) == ["gate: score-drop (quality)"]
    assert failures(run({"a": "P"}, push({"a": "P", "b": "P"}), fail_on="review")) == [
        "gate: review"
    ]
