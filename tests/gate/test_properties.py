"""Seeded properties of the whole pipeline."""

from hypothesis import assume, given
from hypothesis import strategies as st
from msgspec.structs import replace

from hillgate.results.files import parse_run
from hillgate.results.model import Reply, ToolCall
from hillgate.run.combine import compare
from hillgate.system.errors import HillgateError
from tests.support.runs import case, changes, context, encode_run, push, run, settings_of, unmet

IDS = [f"c{n}" for n in range(6)]
steady_agents = st.fixed_dictionaries(dict.fromkeys(IDS, st.sampled_from("PF")))
noisy_agents = st.fixed_dictionaries(dict.fromkeys(IDS, st.text("PPFE", min_size=1, max_size=6)))
gates = st.fixed_dictionaries(
    {"max_errors": st.integers(0, 6), "max_regressions": st.integers(0, 1)},
    optional={"min_pass_rate": st.sampled_from([0.5, 1]), "max_reruns": st.integers(0, 9)},
)
mishaps = st.lists(st.sampled_from(["none", "error", "skip", "unchecked", "drop"]), min_size=6)


@given(
    steady_agents,
    steady_agents,
    gates,
    mishaps,
    st.permutations(IDS),
    st.sets(st.sampled_from(IDS)),
)
def test_no_mishap_turns_a_failing_gate_green(before, after, gate, mishaps, order, critical):
    cases = {id: case(id, critical=id in critical) for id in IDS}
    base = push(before, cases=list(cases.values()), **gate)
    assume(run(after, base, cases=list(cases.values()), **gate).verdict == "fail")
    for id, mishap in zip(IDS, mishaps, strict=False):
        if mishap == "error":
            after[id] = "E"
        elif mishap == "skip":
            cases[id] = replace(cases[id], side_effect_risk="high")
        elif mishap == "unchecked":
            cases[id] = case(id, wanted=None, critical=id in critical)
        elif mishap == "drop" and len(cases) > 1:
            del cases[id]
    shuffled = [cases[id] for id in order if id in cases]
    assert run(after, base, cases=shuffled, **gate).verdict != "pass"


@given(steady_agents, st.sets(st.sampled_from(IDS)))
def test_by_default_an_error_never_even_softens_a_failure(agent, erroring):
    base = push(dict.fromkeys(IDS, "P"))
    assume(run(agent, base).verdict == "fail")
    assert run(agent | dict.fromkeys(erroring, "E"), base).verdict == "fail"


@given(noisy_agents, noisy_agents, st.permutations(IDS))
def test_the_order_of_cases_does_not_matter(before, after, order):
    options = {"max_errors": 6, "max_reruns": 200}
    base = push(before, **options)
    forward, shuffled = (
        run(after, base, **options),
        run({i: after[i] for i in order}, base, **options),
    )
    assume(not forward.stopped and not shuffled.stopped)
    assert (changes(forward), forward.verdict) == (changes(shuffled), shuffled.verdict)


@given(steady_agents, st.lists(st.integers(0, 5), max_size=8))
def test_results_with_dropped_or_repeated_cases_are_refused(agent, picks):
    assume(sorted(picks) != list(range(6)))
    result = run(agent)
    tampered = replace(result, cases=[result.cases[pick] for pick in picks])
    try:
        parse_run(encode_run(tampered), "results.json")
    except HillgateError as error:
        assert "results.json is damaged" in str(error)
    else:
        raise AssertionError("the file was accepted")


@given(noisy_agents, noisy_agents, st.sampled_from(["local", "baseline"]), st.integers(1, 3))
def test_a_run_compared_with_itself_finds_no_change(before, after, role, repeats):
    result = run(after, push(before), role=role, repeats=repeats)
    compared = compare(result, result, settings_of(max_errors=6), context()).run
    assert set(changes(compared).values()) <= {"unchanged", "flaky", None}
    assert not {"max-regressions", "broad-drop"} & set(unmet(compared))
    assert compared.comparison.removed == compared.comparison.loosened == ()


json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(-1e9, 1e9) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(st.text(min_size=1), st.text(), json_values)
def test_results_round_trip(id, answer, args):
    reply = Reply(answer, [ToolCall("tool", args)], latency_seconds=0.25, prompt=f"Ask {id}")
    result = run({id: [reply]}, push({id: "P"}), max_reruns=1)
    assert parse_run(encode_run(result), "again") == result
    assert result.cases[0].trials[0].trace.replies == (reply,)
