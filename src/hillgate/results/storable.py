"""The stored form of cases and trials: redacted first, then cut, and fingerprinted before both."""

import functools
import hashlib
import sys
import unicodedata
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import astuple, replace

from hillgate.results import CaseResult, Fingerprint
from hillgate.results.model import (
    Capture,
    Case,
    Check,
    Reading,
    Replies,
    Reply,
    RequestSetup,
    Stub,
    Trace,
    Trial,
    Turn,
)
from hillgate.results.on_disk import read_back
from hillgate.system.redaction import MASK, Redactor
from hillgate.system.redaction.shapes import is_secret_field
from hillgate.system.text import shorten

_encode = msgspec.json.Encoder(order="deterministic", enc_hook=read_back).encode


def as_json(value: Any) -> str:
    return _encode(value).decode()


def digest(value: Any) -> str:
    return hashlib.blake2b(_encode(value), digest_size=8).hexdigest()


def fingerprint(case: Case) -> Fingerprint:
    prompts, checks = [], []
    for turn in case.turns:
        # Editors differ in how they save an accented letter.
        prompts.append(unicodedata.normalize("NFC", turn.prompt))
        checks.append((turn.assertions, turn.expected, turn.expected_route))
    simulated = [case.simulated_user] if case.simulated_user else []
    # A workspace is what the agent is given, and also holds the tests that a command runs.
    files = [case.workspace.digest] if case.workspace else []
    # So are stubs: an answer under other stubs says nothing of these, and one can weaken a check.
    files += map(digest, case.stubs)
    return Fingerprint(
        input=digest((case.earlier, case.state or None, prompts, *simulated, *files)),
        checks=digest([*checks, *files]),
    )


def _without_answers(case: Case) -> Case:
    """A precomputed answer is stored once, in its trace."""
    return replace(case, turns=tuple([replace(turn, actual=None) for turn in case.turns]))


class Recorder:
    """Makes storable copies. With no `limit` texts stay whole. With no `redactor`, for what is
    already redacted, they are only cut.
    """

    def __init__(self, redactor: Redactor | None, limit: int | None = None) -> None:
        self._redactor = redactor
        self._limit = limit
        # Many tries end in the very same check.
        self._check_once = functools.lru_cache(maxsize=1024)(self._check)

    def blank_results(self, cases: Sequence[Case]) -> tuple[list[CaseResult], tuple[str, ...]]:
        """Results that no trial has filled yet, and the ids of the cases that hold a secret."""
        results, secret = [], []
        for case in cases:
            if self._is_storable(case):
                stored = _without_answers(case)
            else:
                stored = self.case(case)
                secret += [stored.id] * self.finds_secret(case)
            results.append(CaseResult(stored.id, "skip", None, {}, stored, fingerprint(case), []))
        return results, tuple(secret)

    def id(self, id: str) -> str:
        safe = self.text(id)
        # Two ids that differ only in their secrets must stay two cases.
        return id if safe == id else f"{safe}-{digest(id)[:8]}"

    def case(self, case: Case) -> Case:
        case = _without_answers(case)
        if self._is_storable(case):
            return case
        user, known = case.simulated_user, case.known_failure
        return replace(
            case,
            id=self.id(case.id),
            turns=tuple(map(self._turn, case.turns)),
            earlier=self.value(case.earlier),
            state=self.value(case.state),
            tags=self.value(case.tags),
            extra=self.value(case.extra),
            file=self.text(case.file),
            user_id=self.value(case.user_id),
            workspace=case.workspace
            and replace(case.workspace, path=self.text(case.workspace.path)),
            stubs=msgspec.convert(self.value(msgspec.to_builtins(case.stubs)), tuple[Stub, ...]),
            known_failure=known and replace(known, reason=self.text(known.reason)),
            simulated_user=user
            and replace(user, goal=self.text(user.goal), persona=self.text(user.persona)),
        )

    def trial(self, trial: Trial) -> Trial:
        trace, checks = self._trace(trial.trace), tuple(map(self._check_once, trial.checks))
        if trace is trial.trace and checks == trial.checks:
            return trial
        return replace(trial, trace=trace, checks=checks)

    def leaves_whole(self, trial: Trial) -> bool:
        """True only if there is nothing to redact or cut."""
        checks = trial.checks
        return self._is_storable(trial.trace) and tuple(map(self._check_once, checks)) == checks

    def _trace(self, trace: Trace) -> Trace:
        if self._is_storable(trace):
            return trace
        replies = self.replies(trace.replies)
        # Only the agent's side is graded.
        is_changed = any(
            replace(stored, prompt=reply.prompt) != reply
            for stored, reply in zip(replies, trace.replies, strict=True)
        )
        return replace(
            trace,
            replies=replies,
            error=self.value(trace.error),
            retried=self.value(trace.retried),
            capture=trace.capture and self._capture(trace.capture),
            altered=trace.altered or is_changed,
        )

    def finds_secret(self, case: Case) -> bool:
        whole = Recorder(self._redactor)
        answers = [turn.actual for turn in case.turns if turn.actual]
        hidden = whole.case(case) != _without_answers(case)
        return hidden or list(map(whole.reply, answers)) != answers

    def text(self, text: str) -> str:
        text = self._hidden(text)
        return shorten(text, self._limit) if self._limit else text

    def value(self, value: Any) -> Any:
        """Any JSON value, keys included."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.value(key): self._field(key, item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self.value, value))
        if type(value) is int and (masked := self._hidden(str(value))) != str(value):
            return masked
        return value

    def _hidden(self, text: str) -> str:
        return self._redactor.text(text) if self._redactor else text

    def _field(self, name: Any, value: Any) -> Any:
        named = isinstance(value, str) and is_secret_field(str(name), value)
        return MASK if named else self.value(value)

    def _is_storable(self, record: Case | Trace | Reply | Check) -> bool:
        """One look at the whole record spares most of them the walk through their fields."""
        encoded = as_json(record)
        is_short = self._limit is None or len(encoded) < self._limit
        return is_short and not (self._redactor and self._redactor.may_change(encoded))

    def _turn(self, turn: Turn) -> Turn:
        return Turn(
            prompt=self.text(turn.prompt),
            assertions=tuple(
                replace(a, value=self.value(a.value), options=self.value(a.options))
                for a in turn.assertions
            ),
            expected=self.value(turn.expected),
            expected_route=self.value(turn.expected_route),
        )

    def replies(self, replies: Replies) -> Replies:
        """The very same if nothing changes, so that those on disk stay there."""
        given = tuple(replies)
        stored = tuple(map(self.reply, given))
        return replies if stored == given else stored

    def reply(self, reply: Reply) -> Reply:
        if self._is_storable(reply):
            return reply
        calls = reply.tool_calls and [
            replace(
                call,
                name=self.text(call.name),
                args=self.value(call.args),
                result=self.value(call.result),
            )
            for call in reply.tool_calls
        ]
        return replace(
            reply,
            output=self.text(reply.output),
            tool_calls=calls,
            route=self.value(reply.route),
            prompt=self.value(reply.prompt),
            state=self.value(reply.state),
            metadata=self.value(reply.metadata),
            stop_reason=self.value(reply.stop_reason),
            readings={
                self.text(name): Reading(*self.value(astuple(reading)))
                for name, reading in reply.readings.items()
            },
            changed_files=self.value(reply.changed_files),
        )

    def _capture(self, capture: Capture) -> Capture:
        """Requests stay whole, to be compared. The relay records nothing that holds a secret."""
        whole = self._hidden
        setups = (map(sys.intern, map(whole, astuple(setup))) for setup in capture.setups)
        return replace(
            capture,
            setups=tuple(RequestSetup(*parts) for parts in setups),
            template=self.text(capture.template),
        )

    def _check(self, check: Check) -> Check:
        if self._is_storable(check):
            return check
        return replace(
            check,
            reason=self.text(check.reason),
            expected=self.value(check.expected),
            actual=self.value(check.actual),
            routes=self.value(check.routes),
            detail=self.value(check.detail),
        )
