"""Every agent and model here is scripted."""

import json
import shlex
import signal
import sys

import pytest

from benchmarks import audit as benchmark
from benchmarks import audit_agent
from hillgate.studies.audit.mutants import lines_of, mutated, prompt_mutants
from tests.support.captured import AGENT, CASES
from tests.support.provider import Provider, forecaster

PROMPT = "Say sunny.\n\nAlways add a smile.\nSpeak French to the French.\n"
BOT = """
import os
PROMPT = open(os.environ["HILLGATE_PROMPT_FILE"]).read()
def answer(asked):
    open("calls", "a").write("+")
    return "sunny" * ("Say sunny" in PROMPT) + " :)" * ("Always add" in PROMPT)
"""
WARRANTY_PROMPT = "Say sunny.\nMention the warranty.\nAvoid Acme.\nSpeak French to the French.\n"
WARRANTY_BOT = BOT.replace(
    '" :)" * ("Always add"', '" by Acme" * ("Acme" not in PROMPT) + " warranty" * ("warranty"'
)
SUNNY = [{"type": "contains", "value": "sunny"}]


def changes(prompt):
    return {(m.kind, mutated(prompt, [m])) for m in prompt_mutants(lines_of(prompt))}


def test_a_line_is_dropped_inverted_and_renumbered_but_its_list_mark_stays():
    assert changes("  1. NEVER refund over $1,200 in v2.\nBe kind.") == {
        ("drop line", "Be kind."),
        ("invert", "  1. ALWAYS refund over $1,200 in v2.\nBe kind."),
        ("change number", "  1. NEVER refund over $3,200 in v2.\nBe kind."),
        ("drop line", "  1. NEVER refund over $1,200 in v2."),
    }


def test_a_section_goes_with_its_heading_and_markup_is_no_mutant():
    assert changes("# Tone\nBe kind.\nBe brief.\n# End\n---") == {
        ("drop line", "# Tone\nBe brief.\n# End\n---"),
        ("drop line", "# Tone\nBe kind.\n# End\n---"),
        ("drop section", "# End\n---"),
    }


def test_a_paragraph_loses_one_sentence_at_a_time():
    first, second = "Be kind, e.g. to " + "everyone " * 25 + "here.", "Be brief."
    assert changes(f"{first} {second}") == {
        ("drop sentence", f" {second}"),
        ("drop sentence", f"{first} "),
    }


@pytest.mark.parametrize(("kind", "share"), [(benchmark.Audit, 0.6), (benchmark.UnguidedAudit, 1)])
def test_ten_known_rules_are_sorted_in_fewer_calls_than_a_run_for_each_mutant(kind, share):
    found = benchmark.audited(0, 4, kind)
    assert benchmark.rules_right(found) == 10
    assert found.agent_calls <= share * len(found.mutants) * found.case_count


@pytest.mark.parametrize("slip", ["flip", "garbage"])
def test_noise_is_taken_neither_for_a_catch_nor_for_a_change(slip):
    world = {"runner": benchmark.UnscheduledRunner, "noise": 0.1, "slip": slip}
    audits = [benchmark.audited(seed, 2, **world) for seed in range(5)]
    assert min(map(benchmark.rules_right, audits)) >= 9
    caught = {m.line for found in audits for m in found.mutants if m.outcome == "caught"}
    assert {audit_agent.TRUTH[line - 1] for line in caught} == {"caught"}


@pytest.mark.parametrize("cap", [1, 60, 100])
def test_a_spent_budget_leaves_mutants_untested_and_none_wrong(cap):
    found = benchmark.audited(seed=0, each=4, max_calls=cap)
    assert (found.stopped, found.agent_calls <= cap) == ("budget", True)
    assert found.count("untested")
    assert all(m.outcome in ("untested", audit_agent.TRUTH[m.line - 1]) for m in found.mutants)


def flags(project, bot=BOT, prompt=PROMPT, checks=SUNNY, cases=1):
    project.write("bot.py", bot)
    listed = ({"id": f"c{n}", "prompt": f"Sky {n}?", "assertions": checks} for n in range(cases))
    python = f"{sys.executable} -S"
    return (
        *("audit", "--dataset", project.dataset(*listed), "--retries", 0),
        *("--agent-function", "bot:answer", "--agent-python", python),
        *("--prompt-file", project.write("prompt.txt", prompt)),
    )


def outcomes(done):
    return [(m["kind"], m["outcome"]) for m in json.loads(done.stdout)["mutants"]]


def written(project):
    return [project.read(f"audit.{suffix}") for suffix in ("json", "md", "html")]


def test_the_report_shows_each_line_and_the_check_to_write(project):
    done = project.hillgate(*flags(project), "--json", "--min-caught", "50%")
    found = json.loads(done.stdout)
    assert [(m["text"], m["outcome"], m["cases"]) for m in found["mutants"]] == [
        ("Say sunny.", "caught", ["c0"]),
        *[("Always add a smile.", "missed", ["c0"])] * 2,
        ("Speak French to the French.", "inert", []),
    ]
    assert [m["line"] for m in found["mutants"]] == [1, 3, 3, 4]
    assert (done.returncode, "estimated" in done.stderr) == (1, True)
    assert found["agent_calls"] == len((project.root / "calls").read_text())
    assert all("sunny :)" in text and "Speak French" in text for text in written(project))
    assert (project.root / "prompt.txt").read_text() == PROMPT


def test_what_the_report_offers_for_copying_works(project):
    given = flags(project, WARRANTY_BOT, WARRANTY_PROMPT)
    found = json.loads(project.hillgate(*given, "--json").stdout)
    assert "Line 4, “Speak French to the French.”, was dropped." in project.read("audit.html")
    _, *draft = shlex.split(found["draft_command"])
    assert draft[0] == "draft" and {*map(str, given[1:])} <= {*draft}
    assert "judge-url" in project.hillgate(*draft).stderr
    checks = [m["example"]["check"] for m in found["mutants"] if m["outcome"] == "missed"]
    given = flags(project, WARRANTY_BOT, WARRANTY_PROMPT, SUNNY + checks)
    done = project.hillgate(*given, "--json")
    assert [outcome for _, outcome in outcomes(done)] == ["caught", "caught", "caught", "inert"]


def test_an_input_with_a_reports_name_is_left_alone(project):
    given = (*flags(project)[:-1], project.write("audit.md", PROMPT), "--out", ".")
    done = project.hillgate(*given)
    assert (done.returncode, (project.root / "audit.md").read_text()) == (2, PROMPT)


def test_an_agent_that_ignores_the_file_is_a_fault_in_the_set_up(project):
    done = project.hillgate(*flags(project, "answer = lambda asked: 'sunny'"))
    assert (done.returncode, "HILLGATE_PROMPT_FILE" in done.stderr) == (2, True)


def test_an_agent_whose_calls_pass_the_relay_by_is_one_too(project):
    with Provider() as provider:
        given = flags(project, "answer = lambda asked: 'sunny'")[:-2]
        done = project.hillgate(*given, env=provider.environ())
    assert (done.returncode, "cannot reach the agent" in done.stderr) == (2, True)


def test_a_mutant_that_crashes_the_agent_is_caught(project):
    bot = BOT.replace("    return", "    PROMPT.index('French')\n    return")
    assert outcomes(project.hillgate(*flags(project, bot), "--json"))[-1] == ("drop line", "caught")


def test_an_outage_is_no_catch(project):
    bot = BOT.replace("    return", "    assert os.path.getsize('calls') <= 1\n    return")
    done = project.hillgate(*flags(project, bot), "--json")
    assert ({outcome for _, outcome in outcomes(done)}, done.returncode) == ({"untested"}, 1)


def test_the_gates_tolerance_and_its_limits_both_count(project):
    tolerant = (*flags(project, cases=2), "--json", "--max-regressions", 2)
    assert outcomes(project.hillgate(*tolerant))[0] == ("drop line", "missed")
    limited = outcomes(project.hillgate(*tolerant, "--min-pass-rate", 0.5))
    assert limited[:2] == [("drop line", "caught"), ("drop line", "missed")]


def test_a_few_failures_that_the_prompt_did_not_cause_are_no_catch(project):
    # Whatever the prompt, it fails the first mutant's first three tries.
    bot = BOT.replace('"Say sunny" in PROMPT', "os.path.getsize('calls') not in (2, 7, 8)")
    done = project.hillgate(*flags(project, bot), "--json")
    assert [outcome for _, outcome in outcomes(done)] == ["inert", "missed", "missed", "inert"]


def test_a_case_that_mostly_fails_guards_nothing(project):
    # With its line, it passes every third call.
    bot = BOT.replace('sunny" in PROMPT', 'sunny" in PROMPT and passes()') + (
        "def passes():\n"
        "    open('own', 'a').write('+')\n"
        "    return os.path.getsize('own') % 3 == 0\n"
    )
    assert outcomes(project.hillgate(*flags(project, bot), "--json"))[0][1] != "caught"


def test_only_the_critical_check_of_a_case_overrides_the_tolerance(project):
    smile = {"type": "contains", "value": ":)", "severity": "critical"}
    given = (*flags(project, checks=[*SUNNY, smile]), "--json", "--max-regressions", 1)
    assert [o for _, o in outcomes(project.hillgate(*given))][:2] == ["missed", "caught"]


def test_a_quarantined_case_guards_nothing(project):
    given = flags(project)
    project.dataset({"id": "a", "prompt": "Sky?", "assertions": SUNNY, "known_failure": "Flaky."})
    assert outcomes(project.hillgate(*given, "--json"))[0] == ("drop line", "missed")


def test_secrets_are_hidden_but_still_reach_the_agent(project):
    bot = BOT.replace('"Say sunny" in', '"plum-42" in')
    prompt = "Say sunny, with key plum-42.\nAlways add <script>.\n"
    done = project.hillgate(*flags(project, bot, prompt), "--json", "--redact", r"plum-\d+")
    assert [outcome for _, outcome in outcomes(done)] == ["caught", "missed", "missed"]
    assert not any("plum-" in text for text in [*written(project), done.stderr])
    assert "<script>." not in project.read("audit.html")


def test_confidential_withholds_the_lines_and_the_answers(project):
    done = project.hillgate(*flags(project), "--confidential")
    shown = "".join([*written(project), done.stdout, done.stderr])
    assert "Caught 1 of 4" in shown
    assert not any(word in shown for word in ("sunny", "smile", "Sky", "Always"))


def test_an_interrupted_audit_reports_what_it_has(project):
    bot = BOT.replace(
        "    return", "    'Always' in PROMPT or __import__('signal').pause()\n    return"
    )
    with project.start(*flags(project, bot), "--json") as run:
        next(line for line in run.stderr if "Caught" in line)
        run.send_signal(signal.SIGINT)
        found = json.loads(run.communicate(timeout=60)[0])
    assert (run.returncode, found["stopped"]) == (1, "interrupted")
    assert [m["outcome"] for m in found["mutants"]][:2] == ["caught", "untested"]


def test_an_agent_that_caches_its_answers_makes_no_line_look_inert(project):
    caching = "import functools\n" + AGENT.replace("def answer(", "@functools.cache\ndef answer(")
    agent = ("--protocol", "jsonl", "--command", project.agent(caching), "--concurrency", 1)
    with Provider(forecaster) as provider:
        given = ("audit", "--dataset", project.dataset(*CASES), *agent, "--json")
        done = project.hillgate(*given, env=provider.environ())
    assert (done.returncode, done.stdout, "caches its answers" in done.stderr) == (2, "", True)


def test_requests_are_edited_in_flight_for_a_prompt_in_code(project):
    def model(question):
        can_look = question.body.get("tools") and "Always look" in question.system
        return forecaster(question) if can_look else "Hello there!"

    agent = ("--protocol", "jsonl", "--command", project.agent(AGENT))
    with Provider(model) as provider:
        given = ("audit", "--dataset", project.dataset(*CASES), *agent, "--json")
        done = project.hillgate(*given, env=provider.environ())
    assert [(m["text"], m["kind"], m["outcome"]) for m in json.loads(done.stdout)["mutants"]] == [
        ("You report the weather.", "drop line", "inert"),
        ("Always look it up first.", "drop line", "caught"),
        ("Always look it up first.", "invert", "caught"),
        ("get_weather", "drop tool", "caught"),
        ("get_weather", "empty result", "caught"),
    ]
