"""Reads from a try what could be a habit: its tools, short arguments, facts, form and answer."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from hillgate.gate import numbers
from hillgate.gate.draft import Draft
from hillgate.results import CaseResult, History, Source
from hillgate.results.habits import Traits, hashed, sealed_habits, sealed_traits
from hillgate.results.model import Reply, Trial
from hillgate.results.storable import as_json
from hillgate.system import limits
from hillgate.system.text import shorten

# A word, with the signs that join the parts of a number, a date, a path or an address. Other
# scripts put no space before a number, so their letters end a word.
_WORD = re.compile(r"(?:(?<![\w-])-)?[\dA-Za-z_]+(?:(?:[-./:@+]|,(?=\d{3}\b))[\dA-Za-z_]+)*")
_IS_FACT = re.compile(r"[\d@]|[^_]_+[^_]").search
_LIST_NUMBER = re.compile(r"^[ \t#*]{0,12}\d{1,2}[.)](?=[ *])", re.MULTILINE)
_TABLE_RULE = re.compile(r"^[ |:]*-+[ :]*\|", re.MULTILINE)
_REFUSAL = re.compile(
    r"\bI(?: can['’]?t| cannot| won['’]t|(?:['’]m| am) (?:unable|not able|not allowed) to)\b"
)
_LETTERS = re.compile(r"[^\W\d_]+")
_COMMON_WORDS = {
    "English": "the and is are you of to that with your for have this it",
    "Spanish": "el los las y es está usted su para con por una del pero",
    "French": "le les et est vous votre pour avec une des dans pas sont je",
    "German": "der die das und ist sie ihre für mit nicht ein eine ich sind",
    "Portuguese": "os é você seu sua não uma com são foi em ao",
    "Italian": "il gli è che di per sono non della tuo questo ho",
    "Dutch": "het een en van niet voor zijn uw jouw ik met dat",
}
_LANGUAGES = {word: name for name, words in _COMMON_WORDS.items() for word in words.split()}
# A refusal comes first, and the start of an answer shows its language.
_OPENING_CHARS = 300
_LEAST_COMMON_WORDS = 3


def traits_of(replies: Sequence[Reply]) -> Traits:
    calls = [call for reply in replies for call in reply.tool_calls or ()]
    # A try is read before or after it is cut for storage, and must give the same.
    outputs = [shorten(reply.output, limits.STORED_TEXT_CHARS) for reply in replies]
    text, last = "\n".join(outputs), outputs[-1]
    tools = dict.fromkeys((f"tool\t{call.name}" for call in calls), 1)
    refuses = bool(_REFUSAL.search(last, 0, _OPENING_CHARS))
    words = _WORD.findall(_LIST_NUMBER.sub("", text)) if _IS_FACT(text) else ()
    marks = [
        *tools,
        f"answer\t{hashed(text)}",
        f"form\trefusal\t{'a refusal' if refuses else 'no refusal'}",
        *_form(last),
        *(mark for call in calls for mark in _arguments(f"argument\t{call.name}", call.args)),
        *(f"fact\t{word}" for word in words if _IS_FACT(word) and len(word) <= numbers.SHORT_CHARS),
    ]
    measures = {"length": len(text), "steps": len(calls), "refusals": int(refuses)}
    return Traits(tuple(dict.fromkeys(marks)), {k: v for k, v in measures.items() if v} | tools)


def _arguments(path: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _arguments(f"{path}\t{key}", inner)
    elif len(text := as_json(value)) <= numbers.SHORT_CHARS:
        yield f"{path}\t{text}"


def _form(answer: str) -> Iterator[str]:
    if (value := _json_in(answer)) is not None:
        yield "form\tshape\tJSON"
        if isinstance(value, dict):
            yield f"form\tkeys\t{as_json(sorted(value))}"
        return
    is_table = "|" in answer and _TABLE_RULE.search(answer)
    yield f"form\tshape\t{'a table' if is_table else 'text' if answer.strip() else 'empty'}"
    if language := _language(answer[:_OPENING_CHARS]):
        yield f"form\tlanguage\t{language}"


def _json_in(answer: str) -> Any:
    try:
        return msgspec.json.decode(answer) if answer.lstrip().startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def _language(text: str) -> str | None:
    """By its script, or else its commonest words. None if that is not plain."""
    words = _LETTERS.findall(text.lower())
    if not text.isascii() and words:
        scripts = Counter(unicodedata.name(c, "?").split()[0] for word in words for c in word)
        if 2 * scripts["LATIN"] < scripts.total():
            script = "KANA" if scripts["HIRAGANA"] else scripts.most_common(1)[0][0]
            return f"{script.title()} script"
    found = Counter(filter(None, map(_LANGUAGES.get, words)))
    name, count = max(found.items(), key=lambda pair: pair[1], default=(None, 0))
    return name if count >= _LEAST_COMMON_WORDS and 3 * count > 2 * found.total() else None


def observed(draft: Draft) -> Draft:
    """The draft with the traits of each try, sealed if the run is confidential, and with only
    those habits that can be held against them. Precomputed answers are no tries of an agent.
    """
    if not draft.source.agent:
        return draft
    # The prompts and answers are gone already.
    is_withheld = draft.source.confidential
    seals, inherited = draft.confidential or is_withheld, dict(draft.inherited)

    def trial(one: Trial, case: CaseResult) -> Trial:
        traits = one.traits
        if not (traits or is_withheld) and one.trace.replies and one.status != "error":
            traits = traits_of(one.trace.replies)
        traits = sealed_traits(traits, case.case.seal) if traits and seals else traits
        return one if traits is one.traits else replace(one, traits=traits)

    def history(old: History, case: CaseResult) -> History:
        if not old.habits or old.habits.sealed == seals:
            return old
        habits = sealed_habits(old.habits, case.case.seal) if seals and not is_withheld else None
        return replace(old, habits=habits, doubted=old.doubted and history(old.doubted, case))

    def with_traits(case: CaseResult) -> CaseResult:
        if case.id in inherited:
            inherited[case.id] = history(inherited[case.id], case)
        if case.base and (known := history(case.base.history, case)) is not case.base.history:
            case = replace(case, base=replace(case.base, history=known))
        # Only a base run learns habits, and a run with nothing to hold them against needs none.
        if not (draft.source.on_base_branch or draft.source.shard or case.base):
            return case
        trials, control = ([trial(t, case) for t in side] for side in (case.trials, case.control))
        is_same = (trials, control) == (case.trials, case.control)
        return case if is_same else replace(case, trials=trials, control=control)

    return replace(draft, cases=[*map(with_traits, draft.cases)], inherited=inherited)


def without_traits(cases: list[CaseResult], source: Source) -> list[CaseResult]:
    """Traits are stored only where a later command needs them and has no answer to read."""

    def stored(trial: Trial) -> Trial:
        is_needed = source.shard if trial.trace.omitted else trial.traits and trial.traits.sealed
        return trial if is_needed or not trial.traits else replace(trial, traits=None)

    if not source.agent:
        return cases
    return [
        replace(case, trials=[*map(stored, case.trials)], control=[*map(stored, case.control)])
        for case in cases
    ]
