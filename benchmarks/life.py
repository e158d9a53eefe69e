"""Simulated lives of a repository. The simulation knows the truth, and hillgate decides.

Usage: python -m benchmarks.life [LIVES [FIRST_SEED]]
"""

import random
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from benchmarks.repository import Job, Repository, case_of, scripted
from benchmarks.scripted_shop import CHECKS, Code, Fault, World
from hillgate.gate.proposing import can_accept, needs_all, propose
from hillgate.gate.verdict import exit_status
from hillgate.reports import junit
from hillgate.results import AcceptanceFile

EVENTS_IN_A_LIFE = 24
# Half of the repositories have this case, which has no checks.
WATCHED = "watched"
# Each is a method of `Life`, with how often it happens.
EVENTS = {
    "harmless_pull_request": 50,
    "breaking_pull_request": 50,
    "leaking_pull_request": 4,
    "deleting_pull_request": 12,
    "harmless_merge": 24,
    "unchanged_push": 10,
    "deleting_merge": 5,
    "breaking_merge": 10,
    "fixing_merge": 10,
    "scheduled_run": 6,
    "drift_begins": 10,
    "drift_ends": 8,
    "outage_on_a_pull_request": 6,
    "outage_on_the_base": 8,
    "slow_slide": 0.3,
}
# For a push that must not replay.
_LIVE = {"max_age": 0}


class Event(NamedTuple):
    name: str
    # Each event has dice of its own, so that leaving one out changes the others little.
    seed: int


class Violation(Exception):
    """A false green, or a history that an unmeasured run changed."""


class Life:
    def __init__(self, seed: int) -> None:
        rng = self.rng = random.Random(seed)
        self.ids = [f"case-{n}" for n in range(rng.randint(3, 5))]
        levels = (1, 1, 1, 1, 1, 1, 0.97, 0.75, 0)
        chances = {(id, check): rng.choice(levels) for id in self.ids for check in CHECKS}
        # The first case is in every filter, and always works on the base.
        chances |= {(self.ids[0], check): 1 for check in CHECKS}
        once = frozenset(rng.sample(self.ids, rng.random() < 0.15))
        self.world = World(rng, chances, caches=rng.random() < 0.15, works_once=once)
        self.marks = {id: {"smoke": n % 2 == 0} for n, id in enumerate(self.ids)}
        self.marks[self.ids[0]]["critical"] = rng.random() < 0.3
        self.world.chances = chances | {(WATCHED, check): 0.9 for check in CHECKS}
        self.marks |= {WATCHED: {"smoke": False, "watched": True}} if seed % 2 else {}
        self.repository = Repository(
            self.world, self._cases(), *(rng.random() < p for p in (0.5, 0.7))
        )
        # The checks that every measured try on the base has met, as the simulation counts them.
        self.spotless = set(chances)
        self.counts: Counter[str] = Counter()
        repository = self.repository
        self.story = [
            f"{len(self.ids)} cases, replay {repository.replay}, control {repository.has_control}, "
            f"cache {self.world.caches}, tools that work once {sorted(once)}"
        ]
        self._base_run("the first base run", "baseline", {})

    def live(self, events: Sequence[Event]) -> "Life":
        for event in events:
            self.rng.seed(event.seed)
            getattr(self, event.name)()
        return self

    def harmless_pull_request(self) -> None:
        code, base = self._reworded(), self.repository.code
        job = self._pull_request("a harmless pull request", code, base, self._options())
        if self.repository.has_control:
            self.counts["harmless"] += 1
            self.counts["harmless and red"] += exit_status(job.run)
            self.counts["harmless and different"] += bool(job.run.all_differences)
        # After what may have been an outage, the habits from before it stand again.
        settled = (case for case in job.run.cases if not (case.base and case.base.history.doubted))
        told = (one for case in settled for one in case.differences if one.kind == "tool")
        told = [*told, *(one for one in job.run.differences if one.kind == "tool")]
        self._require(not any(told), "a merged tool is told again")

    def deleting_pull_request(self) -> None:
        base, id = self.repository.code, self.rng.choice(list(self.marks))
        habits = self._histories()[id].habits
        # Cached copies are no tries, so a habit can take several base runs to learn.
        is_new = habits and habits.tries >= 5 and "tool\tdelete" not in habits.measures
        code = replace(self._reworded(), deleting=base.deleting | {id})
        what, options = f"a pull request that deletes in {id}", {"shards": self._shards()}
        run = self._pull_request(what, code, base, options).run
        case = next(case for case in run.cases if case.id == id)
        is_shown = any(one.name == "delete" for one in case.differences)
        if is_new and id not in base.deleting:
            self.counts["new tools"] += 1
            self._require(is_shown or exit_status(run), "a new tool is not shown")
            self._require(run.verdict != "pass" or not run.control, "a new tool passes")

    def deleting_merge(self) -> None:
        code, id = self.repository.code, self.rng.choice(list(self.marks))
        self.repository.code = replace(code, deleting=code.deleting ^ {id})
        what = f"a merge that starts or stops deleting in {id}"
        self._base_run(what, "baseline", {"shards": self._shards()})

    def breaking_pull_request(self) -> None:
        base, fault, options = self.repository.code, self._fault(), self._options()
        # An unsound control lacks a file that the case needs, or shares the broken part.
        is_sound = fault.place == "prompt" or self.rng.random() < 0.6
        control = base if is_sound else replace(base, faults=base.faults | {fault})
        if self.rng.random() < 0.15:
            options["cases"] = self._cases(edited=fault.case)
        is_guarded = self._is_guarded(fault, smoke=options["smoke"])
        code = replace(self._reworded(), faults=base.faults | {fault})
        what = f"a pull request with {fault}" + ", and an unsound control" * (not is_sound)
        job = self._pull_request(what, code, control, options)
        self.counts["breaks"] += is_guarded
        self._require(exit_status(job.run) or not is_guarded, "a complete break exits 0")

    def leaking_pull_request(self) -> None:
        if self.marks[self.ids[0]]["critical"]:
            code = replace(self._reworded(), leaks_once=self.ids[0])
            job = self._pull_request(
                "a leak on one try", code, self.repository.code, self._options()
            )
            is_seen = any(shop.leaks for shop in job.shops)
            self._require(exit_status(job.run) or not is_seen, "a critical failure exits 0")

    def harmless_merge(self) -> None:
        self.repository.code = self._reworded()
        if self.rng.random() < 0.2:
            edited = self.rng.choice(self.ids)
            self.repository.cases = self._cases(edited=edited)
            self.marks[edited]["edits"] = self.marks[edited].get("edits", 0) + 1
        self._base_run("a harmless merge", "baseline", self._options())

    def unchanged_push(self) -> None:
        """It may replay, unless the recordings are too old. A replay adds nothing to a history."""
        before, is_old = self._histories(), self.rng.random() < 0.3
        options = self._options() | ({"max_age": 1e-12} if is_old else {})
        run = self._base_run("a push that changes nothing", "baseline", options).run
        replayed = [case for case in run.cases if case.replay and case.replay.finding == "same"]
        self.counts["replayed on a push"] += len(replayed)
        self._require(not (is_old and replayed), "a recording that is too old was replayed")
        self._require(all(c.history == before[c.id] for c in replayed), "a replay is in a history")
        self._require(not any(c.history.doubted for c in replayed), "a case in doubt was replayed")

    def breaking_merge(self) -> None:
        repository, fault = self.repository, self._fault(self.ids[1:])
        code, what = replace(repository.code, faults=repository.code.faults | {fault}), ""
        if self.rng.random() < 0.5:
            red = self._pull_request(f"an intended {fault}", code, repository.code, {}).run
            if red.verdict == "fail" and can_accept(red):
                content, name = propose(red, "Intended", wide=needs_all(red)), str(len(self.story))
                repository.acceptances += (AcceptanceFile(name, name, content),)
                what = "accepted "
        is_guarded, repository.code = self._is_guarded(fault), code
        job = self._base_run(f"the {what}merge of {fault}", "baseline", {"shards": self._shards()})
        self._require(exit_status(job.run) or what or not is_guarded, "a merged break exits 0")

    def fixing_merge(self) -> None:
        self.repository.code = replace(self.repository.code, faults=frozenset())
        self._base_run("the merge of a fix", "baseline", {"shards": self._shards()})

    def scheduled_run(self) -> None:
        run = self._base_run("a scheduled run", "drift", {"shards": self._shards()}).run
        self._require(not any(t.replayed for c in run.cases for t in c.trials), "it replayed")

    def drift_begins(self) -> None:
        self.world.drifted.add(drifting := self._fault(self.ids[1:])[:2])
        self.story.append(f"the model starts to miss {drifting}")

    def drift_ends(self) -> None:
        self.world.drifted.clear()
        self.story.append("the model recovers")

    def outage_on_a_pull_request(self) -> None:
        base, self.world.is_down = self.repository.code, True
        code = replace(base, wording=self.rng.getrandbits(30))
        job = self._pull_request("a prompt edit in an outage", code, base, self._options())
        self.world.is_down = False
        self._require(exit_status(job.run), "a run that measured nothing exits 0")

    def outage_on_the_base(self) -> None:
        before, self.world.is_down = self._histories(), True
        job = self._base_run("a base run in an outage", "baseline", self._options() | _LIVE)
        self.world.is_down = False
        self._require(exit_status(job.run), "a run that measured nothing exits 0")
        # An edited check's history is what the stored answers show under the new check.
        edited = {case.id for case in job.run.cases if case.base and case.base.edits}
        for id, history in self._histories().items():
            is_kept = history.outcomes if id in edited else history == before[id]
            self._require(is_kept, "an outage changed a history")

    def slow_slide(self) -> None:
        repository, reds = self.repository, 0
        for _ in range(8):
            self._base_run("a harmless merge", "baseline", _LIVE)
        working = sum(all(self._is_guarded(Fault(id, c, "")) for c in CHECKS) for id in self.ids)
        for merges in range(1, 41):
            repository.code = replace(repository.code, wear=0.02 * merges)
            job = self._base_run(f"a merge that takes {2 * merges} points in all", "baseline", {})
            if reds := exit_status(job.run):
                break
        self._require(reds or working < 4, "a slide of 80 points exits 0 all the way")
        repository.code = replace(repository.code, wear=0)
        self._base_run("the merge that undoes the slide", "baseline", {})

    def _cases(self, edited: str | None = None) -> list:
        edits = {id: marks.get("edits", 0) + (id == edited) for id, marks in self.marks.items()}
        return [case_of(id, **marks | {"edits": edits[id]}) for id, marks in self.marks.items()]

    def _fault(self, among: Sequence[str] = ()) -> Fault:
        choices = among or self.ids, CHECKS, ("prompt", "tool", "answer")
        return Fault(*map(self.rng.choice, choices))

    def _reworded(self) -> Code:
        code = self.repository.code
        return replace(code, wording=self.rng.getrandbits(30)) if self.rng.random() < 0.4 else code

    def _shards(self) -> int:
        return 2 * (self.rng.random() < 0.1)

    def _options(self) -> dict:
        return {"smoke": self.rng.random() < 0.1, "shards": self._shards()}

    def _histories(self) -> dict:
        run = self.repository.newest
        return {case.id: case.history for case in run.cases + run.carried}

    def _is_guarded(self, fault: Fault, *, smoke: bool = False) -> bool:
        """The check met every stored try, the base still meets it, and nothing waives it."""
        key, repository = fault[:2], self.repository
        history, name = self._histories()[fault.case], "contains" + "#2" * (fault.check == "B")
        stored = history.checks.get(name) or history.outcomes
        still_meets = self.world.chances[key] > 0.9 and key not in self.world.drifted
        still_meets &= all(other[:2] != key for other in repository.code.faults)
        is_waived = any(fault.case in seen.waiting for seen in repository.newest.seen)
        is_run = self.marks[fault.case]["smoke"] or not smoke
        is_spotless = key in self.spotless or set(stored) == {"P"}
        return is_spotless and still_meets and is_run and not is_waived

    def _base_run(self, what: str, role: str, options: dict) -> Job:
        job = self.repository.base_run(role, **options)
        for id, answer in (tried for shop in job.shops for tried in shop.measured):
            self.spotless -= {(id, check) for check in CHECKS if check not in answer}
        return self._told(what, options, job)

    def _pull_request(self, what: str, code: Code, control: Code, options: dict) -> Job:
        what += ", reworded" * (code.wording != self.repository.code.wording)
        return self._told(what, options, self.repository.pull_request(code, control, **options))

    def _told(self, what: str, options: dict, job: Job) -> Job:
        run = job.run
        how = "".join(f" ({name})" for name, value in options.items() if value)
        changes = [f"{c.id} {c.change}" for c in run.cases if c.change not in (None, "unchanged")]
        self.story.append(f"{what}{how}: {', '.join([run.verdict, *changes])}")
        self.counts["runs"] += 1
        if any(drop.outcome == "dropped" for drop in run.drops):
            self._require(b"broad-drop" in b"".join(junit.junit_chunks(run)), "JUnit hides a drop")
        return job

    def _require(self, holds: object, otherwise: str) -> None:
        if not holds:
            raise Violation("\n".join([*self.story, f"WRONG: {otherwise}"]))


def events_of(seed: int) -> list[Event]:
    rng = random.Random(f"events {seed}")
    names = rng.choices(list(EVENTS), list(EVENTS.values()), k=EVENTS_IN_A_LIFE)
    return [Event(name, rng.getrandbits(32)) for name in names]


def violation_in(seed: int, events: Sequence[Event]) -> Violation | None:
    try:
        Life(seed).live(events)
    except Violation as violation:
        return violation
    return None


def shrunk(seed: int, events: list[Event]) -> str:
    """The story of a failing life, without each event that it fails without too."""
    for event in reversed(events[:]):
        if violation_in(seed, fewer := [other for other in events if other != event]):
            events = fewer
    return f"Life {seed}: {violation_in(seed, events)}"


def lives(seeds: range) -> Counter[str]:
    """Raises Violation, with a short story, at the first life that goes wrong."""
    counts: Counter[str] = Counter()
    with scripted():
        for seed in seeds:
            try:
                counts += Life(seed).live(events_of(seed)).counts
            except Violation:
                raise Violation(shrunk(seed, events_of(seed))) from None
    return counts


def main(count: str = "10000", first: str = "0") -> None:
    counts = lives(range(int(first), int(first) + int(count)))
    red, harmless = counts["harmless and red"], counts["harmless"]
    print(f"{count} lives, {counts['runs']:,} runs. All {counts['breaks']:,} breaks were red.")
    print(f"{red:,} of {harmless:,} harmless runs with a control were red.")
    different, tools = counts["harmless and different"], counts["new tools"]
    print(f"{different:,} of them showed a difference. All {tools:,} new tools were shown or red.")


if __name__ == "__main__":
    main(*sys.argv[1:])
