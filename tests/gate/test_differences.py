"""Habits, differences and watched cases, through whole runs. The agents are scripted."""

import random
import re

import pytest
import yaml

from benchmarks.differences import trial_of
from benchmarks.simulation import Repository, calls_per_case
from hillgate.gate.aspects import Habit
from hillgate.gate.habits import broken, learned
from hillgate.gate.traits import traits_of
from hillgate.results.model import Reply, ToolCall
from tests.support.rendering import render_comment

SHOP = """
import json, os, sys
how = os.environ.get("HOW", "")
for line in sys.stdin:
    request = json.loads(line)
    item = request["prompt"].split()[-1]
    calls = [{"name": "find_stock", "args": {"item": item, "shop": "north-annex"}}]
    left = 3771 * (100 if "scaled" in how and item == "tea" else 1)
    calls = [] if "lazy" in how else calls
    calls += [{"name": "delete_stock"}] * ("deletes" in how and item == "tea")
    reply = {"output": f"{left} left of {item}.", "tool_calls": calls}
    print(json.dumps({"error": "broken"} if "crashes" in how else reply), flush=True)
"""


def said(output, *calls):
    return Reply(output, [ToolCall(name, args) for name, args in calls])


def lost(before, after):
    return broken(learned(None, [traits_of([before])] * 5), [traits_of([after])])


def kinds(habits):
    return {tuple(habit.mark.split("\t")[: 1 + habit.mark.startswith("form")]) for habit in habits}


ENGLISH = "The parcel is on the way to you, and it is due this week."
TABLE = "| a | b |\n|---|---|\n| x | y |"


@pytest.mark.parametrize(
    ("before", "after", "mark"),
    [
        ("3 left", "300 left", "fact\t3"),
        ("3 left", "None left", "fact\t3"),
        ("还剩3个", "还剩300个", "fact\t3"),
        ("It is -4 °C.", "It is 4 °C.", "fact\t-4"),
        ("Pay 1,250.50.", "Pay 1,250.", "fact\t1,250.50"),
        ("Write to a@b.test.", "Write to c@b.test.", "fact\ta@b.test"),
        ('{"a": true}', 'Here: {"a": true}', "form\tshape\tJSON"),
        ('{"a": true}', '{"a": true, "b": null}', 'form\tkeys\t["a"]'),
        (TABLE, "a: x, b: y", "form\tshape\ta table"),
        ("Fine.", " ", "form\tshape\ttext"),
        ("Here you go.", "Sorry, I can’t help.", "form\trefusal\tno refusal"),
        (ENGLISH, "El paquete está en camino y es para usted.", "form\tlanguage\tEnglish"),
        (ENGLISH, "Посылка уже в пути.", "form\tlanguage\tEnglish"),
    ],
)
def test_an_answer_breaks_just_the_habit_that_changed(before, after, mark):
    marks = [habit.mark for habit in lost(said(before), said(after))]
    assert [m for m in marks if not m.startswith("answer")] == [mark]


@pytest.mark.parametrize(
    ("before", "after"),
    [("1. Tea\n2. Jam", "- Tea\n- Jam"), (ENGLISH, "Soon."), ("**3** left", "We have 3.")],
)
def test_other_wording_breaks_only_the_whole_answer(before, after):
    assert kinds(lost(said(before), said(after))) == {("answer",)}


def test_a_dropped_call_is_not_also_a_changed_argument():
    find = said("", ("find", {"order": {"id": 17}, "note": "x" * 100}))
    assert lost(find, said("")) == [Habit("tool\tfind")]
    other = said("", ("find", {"order": {"id": 18}, "note": "y" * 100}), ("wipe", {}))
    assert lost(find, other) == [Habit("argument\tfind\torder\tid\t17"), Habit("tool\twipe", True)]


def test_a_slip_ends_a_habit_until_it_has_left_the_window():
    usual, slip = traits_of([said("3", ("find", {}))]), traits_of([said("4", ("wipe", {}))])
    assert broken(learned(None, [slip, *[usual] * 19]), [slip]) == []
    assert len(broken(learned(None, [slip, *[usual] * 20]), [slip])) == 4


def pools(*replies, cases=8):
    return [[*map(trial_of, replies)]] * cases


def repository(agent, *, controlled, runs=1):
    return Repository(random.Random(1), controlled).push(agent, runs)


THREE = pools(said("3 left", ("find", {})), said("We have 3", ("find", {})))
FOUR = pools(said("4 left", ("find", {})), said("We have 4", ("find", {})))


@pytest.mark.parametrize("controlled", [True, False])
def test_one_try_that_keeps_a_habit_clears_it(controlled):
    slipping = [THREE[0] + FOUR[0][:1]] * 8
    runs = [repository(THREE, controlled=controlled, runs=n) for n in (1, 3)]
    runs = [each.pull_request(slipping, slipping) for each in runs for _ in range(10)]
    assert not any(run.all_differences for run in runs)
    assert 1 < max(map(calls_per_case, runs)) < 5


def test_the_control_tells_the_change_from_the_world():
    with_control = repository(THREE, controlled=True)
    changed, moved = (with_control.pull_request(FOUR, base) for base in (THREE, FOUR))
    assert (changed.verdict, moved.verdict, moved.all_differences) == ("review", "pass", [])
    assert {(d.kind, d.before, d.after) for d in changed.all_differences} == {("fact", "3", "4")}
    alone = repository(THREE, controlled=False).pull_request(FOUR, FOUR)
    assert (alone.verdict, len(alone.all_differences)) == ("pass", 8)


@pytest.mark.parametrize("controlled", [True, False])
def test_fifty_cases_with_one_cause_are_confirmed_and_told_once(controlled):
    base, lazy = (pools(said("Done", *calls), cases=50) for calls in ([("find_order", {})], []))
    run = repository(base, controlled=controlled).pull_request(lazy, base)
    assert [len(case.differences) for case in run.cases] == [1] * 50
    assert not any(one.unconfirmed for case in run.cases for one in case.differences)
    comment = render_comment(run)
    assert (
        comment.count("and 47 more | find_order is no longer called") == 1 and len(comment) < 1500
    )


@pytest.mark.parametrize("controlled", [True, False])
def test_a_shift_is_shown_until_it_is_merged(controlled):
    short, long = (pools(*(said("x" * n * k) for n in (40, 50, 60)), cases=20) for k in (1, 3))
    base = repository(short, controlled=controlled, runs=10)
    (shift,) = base.pull_request(long, short).all_differences
    assert (shift.kind, shift.cause) == ("length", "the answers' length rose")
    assert bool(base.pull_request(long, long).differences) != controlled
    assert not base.push(long).pull_request(long, long).all_differences


class Shop:
    def __init__(self, project):
        self.project, self.dataset = project, "prompts.txt"
        project.write("prompts.txt", "How much tea\n\nHow much jam\n")
        self.command = project.agent(SHOP)

    def run(self, how, *flags, out="here"):
        args = "--dataset", self.dataset, "--command", self.command, "--protocol", "jsonl"
        done = self.project.hillgate("run", *args, "--out", out, *flags, env={"HOW": how})
        assert done.returncode < 2, done.stderr
        self.status, self.text = done.returncode, done.stdout
        return self.project.results(out)

    def base(self, how="", *flags, out="base"):
        return self.run(how, "--as-baseline", *flags, out=out)

    def pull(self, how, *flags, base="base", out="here"):
        return self.run(how, "--baseline", f"{base}/results.json", *flags, out=out)

    def cases(self, *cases):
        self.dataset = self.project.dataset(*cases)

    def stored(self, *folders):
        paths = (path for name in folders for path in (self.project.root / name).iterdir())
        return "".join(path.read_text() for path in paths)


@pytest.fixture
def shop(project):
    return Shop(project)


def differences(results):
    return [
        (d["kind"], d["before"], d["after"])
        for c in results["cases"]
        for d in c.get("differences", ())
    ]


TEA, JAM = ({"id": item, "prompt": f"How much {item}"} for item in ("tea", "jam"))
CHECKED = {"assertions": [{"type": "contains", "value": "left"}]}
SCALED = [("fact", "3771", "377100")]


def test_a_list_of_prompts_from_its_first_run_to_a_merged_difference(shop):
    assert (shop.run("")["verdict"], shop.status) == ("fail", 1)
    assert "--as-baseline" in shop.text
    base = shop.base()
    assert (base["verdict"], base["totals"]["pass_rate"]) == ("pass", None)
    assert [case["status"] for case in base["cases"]] == ["watched"] * 2
    same = shop.pull("")
    assert (same["verdict"], same["cost"]["agent_calls"], differences(same)) == ("pass", 2, [])
    changed = shop.pull("scaled")
    assert (changed["verdict"], differences(changed)) == ("pass", SCALED)
    assert all("377100" in shop.project.read(n, "here") for n in ("comment.md", "report.html"))
    assert re.search(r"case-\w{10} asks “How much tea”", shop.text)
    assert shop.pull("scaled", "--on-change", "review")["verdict"] == "review"
    assert (shop.pull("crashes")["verdict"], shop.status) == ("fail", 1)
    shop.base("crashes", "--baseline", "base/results.json", out="down")
    assert differences(shop.pull("scaled", base="down")) == SCALED
    shop.base("scaled", "--baseline", "down/results.json", out="merged")
    assert differences(shop.pull("scaled", base="merged")) == []
    assert differences(shop.pull("", base="merged")) == [("fact", "377100", "3771")]


def test_the_offered_checks_hold_on_the_base_and_fail_on_the_change(shop):
    shop.cases(TEA)
    shop.base()
    shop.pull("scaled lazy deletes")
    pasted = yaml.safe_load(
        "\n".join(re.findall(r"(?m)^- \{.*", shop.project.read("comment.md", "here")))
    )
    shop.cases(TEA | {"assertions": pasted})
    for how, status in (("", "pass"), ("scaled lazy deletes", "fail")):
        checks = shop.run(how)["cases"][0]["trials"][0]["checks"]
        assert [check["status"] for check in checks] == [status] * 3


def test_an_acceptance_covers_its_cause_in_any_case_and_nothing_else(shop):
    flags = "--on-change", "fail"
    shop.cases(TEA, JAM)
    shop.base("", *flags)
    assert (shop.pull("lazy", *flags, "--case", "tea")["verdict"], shop.status) == ("fail", 1)
    assert 'name="gate: on-change"' in shop.project.read("junit.xml", "here")
    assert shop.project.hillgate("accept", "here", "--reason", "Cached").returncode == 0
    assert [r["reason"] for r in shop.pull("lazy", *flags)["reviews"]] == ["1 finding accepted"]
    assert shop.status == 0
    assert shop.pull("lazy deletes", *flags)["verdict"] == "fail"
    assert shop.project.hillgate("accept", "here", "--all", "--reason", "New").returncode == 0
    assert shop.pull("lazy deletes scaled", *flags)["verdict"] == "review"
    shop.base("lazy", *flags, "--baseline", "base/results.json", out="merged")
    assert shop.status == 0
    assert shop.pull("lazy deletes", *flags, base="merged")["verdict"] == "fail"
    assert "looser" in shop.pull("lazy", base="merged")["reviews"][0]["reason"]


def test_a_case_with_a_reference_or_without_its_checks_is_not_merely_watched(shop):
    shop.cases(TEA | {"answer": "3771"}, JAM | {"expected": "3771"})
    assert (shop.base("", "--reference-check", "none")["totals"]["skipped"], shop.status) == (2, 1)
    shop.cases(TEA | CHECKED, JAM | CHECKED)
    shop.base()
    shop.cases(TEA, JAM | CHECKED)
    one = shop.pull("scaled")
    assert "1 case lost every check" in [review["reason"] for review in one["reviews"]]
    assert (one["totals"]["pass_rate"], differences(one)) == (1, SCALED)
    shop.cases(TEA, JAM)
    assert (shop.pull("")["verdict"], shop.status) == ("fail", 1)


def test_an_old_baseline_has_no_habits_and_gains_them(shop):
    shop.cases(TEA | CHECKED, JAM)
    old = shop.base()
    old["format"] = 2
    for case in old["cases"]:
        del case["history"]["habits"]
    old["cases"][1] |= {"status": "skip", "skipped": "no checks"}
    shop.project.write("old/results.json", old)
    assert differences(shop.pull("scaled", base="old")) == []
    assert "not compared" in shop.text
    assert shop.pull("", "--case", "jam", base="old")["verdict"] == "fail"
    shop.base("", "--baseline", "old/results.json")
    assert len(differences(shop.pull("lazy"))) == 2


def test_a_filtered_base_run_hands_habits_on_and_an_edited_prompt_has_none(shop):
    shop.cases(TEA, JAM | {"tags": ["smoke"]})
    shop.base()
    shop.base("", "--baseline", "base/results.json", "--tag", "smoke", out="part")
    assert differences(shop.pull("scaled", base="part")) == SCALED
    shop.cases(TEA | {"prompt": "And tea"})
    assert shop.pull("", base="part")["verdict"] == "fail"


@pytest.mark.parametrize("private", [[], ["--confidential"]])
def test_merged_shards_learn_and_show_what_one_run_does(shop, private):
    shop.cases(TEA, JAM, *({"id": f"c{n}", "prompt": f"How much {n}x"} for n in range(2)))
    flags = *private, "--on-change", "fail"

    def merged(run, how, out, *more):
        for n in (1, 2):
            run(how, *flags, "--shard", f"{n}/2", out=f"{out}{n}")
        done = shop.project.hillgate("merge", f"{out}1", f"{out}2", "--out", out, *more)
        return done.returncode, shop.project.results(out)

    assert merged(shop.base, "", "base")[0] == 0
    status, results = merged(shop.pull, "scaled deletes", "here", "--baseline", "base/results.json")
    assert (status, sorted(kind for kind, *_ in differences(results))) == (1, ["fact", "tool"])
    stored = shop.stored("base", "base1", "base2", "here", "here1", "here2")
    values = "3771", "north-annex", "find_stock", "delete_stock"
    assert [value in stored for value in values] == [not private] * 4
    assert shop.project.hillgate("accept", "here", "--reason", "Meant").returncode == 0
    assert shop.pull("scaled deletes", *flags)["verdict"] == "review"


def test_a_run_that_turns_confidential_on_or_adds_a_pattern_shows_no_old_value(shop):
    shop.base()
    assert [d[0] for d in differences(shop.pull("scaled", "--confidential"))] == ["fact"]
    assert "3771" not in shop.stored("here")
    shop.base("", "--baseline", "base/results.json", "--redact", r"3771\d*", out="next")
    assert "3771 " not in shop.stored("next") and "\\t3771" not in shop.stored("next")


def test_without_re_runs_a_difference_stands_unconfirmed(shop):
    shop.base()
    results = shop.pull("scaled", "--max-reruns", "0", "--on-change", "fail")
    assert results["verdict"] == "fail" and "(unconfirmed)" in shop.text
