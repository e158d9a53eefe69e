"""Measures how well `hillgate analyze` recovers planted causes. README.md has the method.

python benchmarks/themes.py [SETS_PER_ROW]
"""

import json
import random
import re
import statistics
import sys
from collections import Counter
from itertools import zip_longest
from math import comb
from pathlib import Path
from pydoc_data.topics import topics

from hillgate.evals.grading.grader import build_grader
from hillgate.reports.themes.grouping import find_themes
from hillgate.results import CaseResult, Fingerprint
from hillgate.results.model import Assertion, Case, Reply, ToolCall, Trace, Trial, Turn
from hillgate.run.options import Settings

WORLDS = json.loads(Path(__file__).with_name("theme_worlds.json").read_text(encoding="utf-8"))
# Real prose, from the Python manual. Each world has every other paragraph.
PROSE = sorted(
    {" ".join(p.split()) for t in topics.values() for p in t.split("\n\n") if len(p) > 250}
)
for half, world in enumerate(WORLDS.values()):
    world["prose"] = PROSE[half::2]
GRADER = build_grader(Settings(), {})


class Planter:
    """Builds one run's cases, and remembers the cause that it planted in each failure."""

    def __init__(self, world, seed):
        self.world, self.random = world, random.Random(seed)
        self.cases, self.causes = [], {}

    def say(self, template, **slots):
        """Fills {name} slots, and picks one of each (this|that)."""
        chosen = re.sub(r"\((.*?)\)", lambda m: self.random.choice(m[1].split("|")), template)
        return chosen.format(n=self.random.randrange(10, 9999), **slots)

    def sizes(self, causes, total=40):
        """Uneven sizes of at least 4 each."""
        weights = [self.random.uniform(0.2, 1) for _ in causes]
        extra = Counter(self.random.choices(range(len(causes)), weights, k=total - 4 * len(causes)))
        return [cause for i, cause in enumerate(causes) for _ in range(4 + extra[i])]

    def some(self, kind, count=3):
        return self.random.sample(self.world[kind], count)

    def add(self, cause, answer=None, *, frame="{}", tags=(), check=None, error=None, **reply):
        topic = self.random.choice(self.world["topics"])
        prompt = self.say(self.world["prompts"], topic=topic)
        fact = f"#{len(self.cases)}#"
        answer = self.say(answer or self.world["answers"], topic=topic, prompt=prompt)
        output = self.say(frame.replace("{}", "{answer}"), answer=answer, prompt=prompt)
        turn = Turn(prompt, (check or Assertion("contains", fact),))
        case = Case(f"case-{len(self.cases)}", (turn,), tags=tuple(tags))
        replies = (Reply(output if cause else f"{output} {fact}", **reply),)
        if error:
            trial = Trial("error", Trace(error=self.say(error, topic=topic)))
        else:
            checks = GRADER.grade(case, replies)
            trial = Trial(checks[0].status, Trace(replies), checks)
        self.cases.append(
            CaseResult(case.id, trial.status, None, {}, case, Fingerprint("", ""), [trial])
        )
        if cause:
            self.causes[case.id] = cause

    def passes(self, frame="{}"):
        """Half the sets have no passing case to contrast with."""
        for _ in range(self.random.choice([0, 60])):
            self.add(None, frame=frame)


def fixed_wording(plant, frame="{}"):
    frozen = [re.sub(r"\((.*?)(\|.*?)?\)", r"\1", cause) for cause in plant.some("varied")]
    for cause in plant.sizes(frozen):
        plant.add(cause, cause, frame=frame)
    plant.passes(frame)


def echoed_prompts(plant):
    fixed_wording(plant, plant.world["echo"])


def lookalike_messages(plant):
    for cause in plant.sizes(plant.some("lookalikes")):
        plant.add(cause, cause)
    plant.passes()


def varied_wording(plant):
    for cause in plant.sizes(plant.some("varied")):
        plant.add(cause, cause, frame=plant.world["frame"])
    plant.passes(plant.world["frame"])


def long_answers(plant):
    """Each cause is one sentence beside an unrelated paragraph. Ten failures have none."""
    causes = plant.sizes(plant.some("lookalikes"), 30)
    for cause, prose in zip_longest(causes, plant.some("prose", 40)):
        prose = prose.translate(str.maketrans("(){}", "[][]"))
        parts = plant.random.sample([cause or "", prose], 2)
        plant.add(cause or prose, " ".join(parts))
    plant.passes()


def one_cause(plant):
    (cause,) = plant.some("varied", 1)
    for _ in range(20):
        plant.add(cause, cause)
    plant.passes()


def singletons(plant):
    for cause in plant.sizes(plant.some("varied"), 30) + plant.some("oddities", 10):
        plant.add(cause, cause)
    plant.passes()


def overlapping_tags(plant):
    """Two areas are broken. Wrong answers read like right ones, and other tags cut across."""
    areas = plant.some("tags", 6)
    for area in plant.sizes(areas[:2], 30) + areas[2:] * 20:
        broken = area in areas[:2] and plant.random.random() < 0.9
        across = [tag for tag in ("smoke", "nightly", "v2") if plant.random.random() < 0.5]
        plant.add(area if broken else None, tags=["all", *across, area])


def mixed_kinds(plant):
    tools, errors, routes = plant.some("tools", 2), plant.some("errors", 2), plant.some("tags")
    for cause in plant.sizes([*tools, *errors, *routes[:2], *plant.some("varied", 2)], 60):
        if cause in tools:
            plant.add(cause, check=Assertion("tool_called", cause), tool_calls=[ToolCall("log")])
        elif cause in errors:
            plant.add(cause, error=cause)
        elif cause in routes:
            plant.add(cause, check=Assertion("route", cause), route=routes[2])
        else:
            plant.add(cause, cause)
    plant.passes()


def free_paraphrase(plant):
    """Each answer is a sentence of its own: only the meaning is shared."""
    for cause, sentences in plant.world["paraphrases"].items():
        for sentence in plant.random.sample(sentences, 6):
            plant.add(cause, sentence)
    plant.passes()


SCENARIOS = [
    fixed_wording,
    echoed_prompts,
    lookalike_messages,
    varied_wording,
    long_answers,
    one_cause,
    singletons,
    overlapping_tags,
    mixed_kinds,
    free_paraphrase,
]


def by_theme(cases):
    """A case in no theme counts as apart from all others."""
    grouped = {id: number for number, theme in enumerate(find_themes(cases)) for id in theme.cases}
    return {case.id: grouped.get(case.id, case.id) for case in cases}


def by_check_type(cases):
    return {c.id: c.status == "error" or c.case.turns[0].assertions[0].type for c in cases}


def pair_f1(planted, found):
    """F1 over pairs of failures: together in the themes, against together in truth."""

    def pairs(labels):
        return sum(comb(count, 2) for count in Counter(labels).values())

    both = pairs((cause, found[case]) for case, cause in planted.items())
    return 2 * both / (pairs(planted.values()) + pairs(found[case] for case in planted))


def measure(scenario, world, sets, group=by_theme):
    scores = []
    for seed in range(sets):
        plant = Planter(WORLDS[world], seed)
        scenario(plant)
        plant.random.shuffle(plant.cases)
        scores.append(pair_f1(plant.causes, group(plant.cases)))
    return scores


def main(sets=100):
    last = list(WORLDS)[-1]
    print("| Sets |", *(f"F1, {world} |" for world in WORLDS), "Exactly right | F1 by check type |")
    print("|---" * (len(WORLDS) + 3) + "|")
    rows = []
    for scenario in SCENARIOS:
        scores = {world: measure(scenario, world, sets) for world in WORLDS}
        exact = [score == 1 for score in scores[last]]
        naive = measure(scenario, last, sets, by_check_type)
        rows.append([statistics.fmean(column) for column in (*scores.values(), exact, naive)])
    rows.append([statistics.fmean(column) for column in zip(*rows, strict=True)])
    names = [scenario.__name__.replace("_", " ").capitalize() for scenario in SCENARIOS]
    for name, (*f1, exact, naive) in zip([*names, "Mean"], rows, strict=True):
        print(f"| {name} |", *(f"{value:.2f} |" for value in f1), f"{exact:.0%} | {naive:.2f} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
