"""What a search found and how far to trust it: the content of optimize.json, and its summary."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from hillgate.results import Change, Verdict
from hillgate.results.model import Status
from hillgate.run.variants import PROMPT_VARIABLE
from hillgate.studies.optimize.candidates import Candidate
from hillgate.system.statistics import mean
from hillgate.system.text import plural

Ending = Literal["perfect", "budget", "stale", "interrupted", "error"]
# Whether the leader's gain held on fresh tries. "untested" if the search was cut short.
Gain = Literal["proved", "not proved", "out of calls", "untested"]

BEST, DIFF, FINDINGS, HOLDOUT = "best-prompt.txt", "prompt.diff", "optimize.json", "holdout"
FEWEST_TO_TELL = 10
_ENDINGS: dict[Ending, str] = {
    "perfect": "The search ended because every one of its cases passes.",
    "budget": "The search ended because max-calls or max-usd would not pay for another candidate.",
    "stale": "The search ended because the model kept proposing prompts that were already tried.",
    "interrupted": "The search was interrupted. The best prompt so far is kept.",
    "error": "The search did not finish. The best prompt so far is kept.",
}
_GAINS: dict[Gain, str] = {
    "proved": "Candidate {} is the best: its gain held on fresh tries of the held-out cases.",
    "not proved": "The original is still the best. Candidate {} led the search, but fresh tries "
    "of the held-out cases proved no gain.",
    "out of calls": "The original is kept. Candidate {} led the search, but max-calls or "
    "max-usd ran out before fresh tries could prove a gain.",
    "untested": "Candidate {} leads, but no fresh tries have shown that it is better.",
}


class Scored(msgspec.Struct):
    number: int
    score: float
    passed: int
    errors: int
    cases: int
    # None in a confidential search, where a prompt might quote the cases.
    prompt: str | None


class CaseChange(msgspec.Struct):
    id: str
    held_out: bool
    original: Status
    best: Status
    original_score: float
    best_score: float
    # The gate's word for it, for a held-out case.
    change: Change | None


class GateResult(msgspec.Struct):
    verdict: Verdict
    headline: str


class Findings(msgspec.Struct):
    ending: Ending
    # The candidate in best-prompt.txt, and the one that led the search, which `cases` describes.
    best: int
    leader: int
    # None if the original led.
    gain: Gain | None
    agent_calls: int
    max_calls: int
    # None if the held-out cases were not compared.
    gate: GateResult | None
    warnings: list[str]
    candidates: list[Scored]
    cases: list[CaseChange]
    confidential: bool = False


def case_changes(original: Candidate, best: Candidate, *, held_out: bool) -> list[CaseChange]:
    return [
        CaseChange(
            result.id,
            held_out,
            original.results[id].status,
            result.status,
            round(original.merits[id], 4),
            round(best.merits[id], 4),
            result.change,
        )
        for id, result in best.results.items()
    ]


def reach_warnings(candidates: Sequence[Candidate]) -> Iterator[str]:
    original, *others = candidates
    cure = f"It must read the path in {PROMPT_VARIABLE}."
    if others and all(candidate.sends_the_same(original) for candidate in others):
        yield f"No new prompt reached the model: the agent's requests never changed. {cure}"
    elif others and not any(candidate.answers_differently(original) for candidate in others):
        yield f"No answer ever changed, so the agent may be ignoring its prompt file. {cure}"


def search_warnings(candidates: Sequence[Candidate], best: Candidate) -> Iterator[str]:
    original = candidates[0]
    if broken := sum(
        original.results[id].status == "pass" != result.status
        for id, result in best.results.items()
    ):
        yield f"The leading prompt loses {plural(broken, 'search case')} that the original passed."
    if errors := sum(candidate.count("error") for candidate in candidates):
        yield f"{plural(errors, 'answer')} in the search ended in an error, and scored 0."


def comparison_warnings(cases: Sequence[CaseChange]) -> Iterator[str]:
    held = [case for case in cases if case.held_out]
    if errors := sum("error" in (case.original, case.best) for case in held):
        yield f"The comparison is incomplete: {plural(errors, 'held-out case')} ended in an error."
    gains = [c.best_score - c.original_score for c in held if "error" not in (c.original, c.best)]
    searched = mean([c.best_score - c.original_score for c in cases if not c.held_out])
    carried = mean(gains) if gains else 0
    if gains and (carried <= 0 or carried < searched / 2):
        yield (
            f"The leading prompt may be overfitted: it gains {searched:+.2f} on the cases that the "
            f"search saw, but {carried:+.2f} on the held-out ones."
        )
    if len(gains) < FEWEST_TO_TELL:
        yield (
            f"The held-out set ({plural(len(gains), 'case')}) is too small to tell a real gain "
            "from overfitting. Add cases, or raise holdout and max-calls."
        )


def render_summary(findings: Findings, out: Path) -> str:
    tried = plural(len(findings.candidates) - 1, "new prompt")
    gain = _GAINS[findings.gain] if findings.gain else "The original is still the best."
    lines = [
        f"Tried {tried}. {gain.format(findings.leader)}",
        _ENDINGS[findings.ending],
        f"It used {findings.agent_calls:,} of {plural(findings.max_calls, 'agent call')}.",
        "",
    ]
    for label, held_out in (("Search cases:  ", False), ("Held-out cases:", True)):
        cases = [case for case in findings.cases if case.held_out == held_out]
        before, after = (
            sum(getattr(c, side) == "pass" for c in cases) for side in ("original", "best")
        )
        passes = f"{before:,} → {after:,} of {len(cases):,} pass" if cases else "not compared"
        lines.append(f"{label} {passes}")
    if findings.gate:
        lines.append(f"Held-out gate:  {findings.gate.headline}")
    lines += [f"\nWarning: {warning}" for warning in findings.warnings]
    files = ", ".join([BEST, DIFF, FINDINGS] + [f"{HOLDOUT}/report.html"] * bool(findings.gate))
    return "\n".join([*lines, "", f"In {out}: {files}"])
