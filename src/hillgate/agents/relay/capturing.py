"""What an attempt's model calls add to its trace."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from hillgate.agents.relay import recordings
from hillgate.agents.relay.attempt import RelayedAttempt
from hillgate.agents.relay.calls import ModelCall
from hillgate.agents.relay.evidence import any_cached, refusal_among
from hillgate.agents.relay.keys import key_variables
from hillgate.agents.relay.matching import Identity, identify
from hillgate.agents.relay.metering import cost_of
from hillgate.agents.relay.reading import in_order
from hillgate.agents.relay.workspace_paths import with_stand_in
from hillgate.results.model import Capture, Recording, Reply, RequestChange, Spending, Trace
from hillgate.results.requests import first_difference
from hillgate.results.storable import as_json, digest
from hillgate.results.varying import changed
from hillgate.system.text import shorten


def capture_of(attempts: Sequence[RelayedAttempt], trace: Trace) -> Capture:
    """`trace` came of the last attempt. The earlier ones were retried, and count only as cost."""
    last, terms = attempts[-1], attempts[-1].terms
    every = [call for each in attempts for call in each.log.calls if call.request.is_billed]
    sent, replayed = [c for c in every if c.was_sent], [c for c in every if c.stored]
    unread = sum(not call.request.api for call in sent)
    made = (with_stand_in(call, terms.workspace) for call in last.log.calls)
    known = [(c, found) for c in made if (found := identify(c.request, terms.ignore))]
    turns = [found for call, found in known if call.request.wants_answer]
    prompt = trace.replies[0].prompt if trace.replies and turns else None
    answered = _answered(known)
    capture = Capture(
        seen=bool(turns),
        sent=Spending(len(sent) - unread, cost_of(sent, terms.prices)),
        unread_calls=unread,
        replayed=Spending(len(replayed), cost_of(replayed, terms.prices)),
        edited_calls=len(last.editor.edited),
        outcome=_outcome(trace.replies, last)
        if attempts[0].playback.recording or last.playback.records
        else None,
        setups=tuple(dict.fromkeys(identity.setup for _, identity in known)),
        template=_template(turns[0].user_text, prompt) if prompt else "",
        refused=refusal_among(last.log.calls, terms.redactor),
        requests=tuple(identity.key for _, identity in answered),
        replies=tuple(call.gist or "" for call, _ in answered),
        wrapping=_wrapping(trace, answered[-1][0]) if answered and trace.replies else "",
        cached=any_cached(answered, terms.reply_ids),
    )
    # A try that was restarted live still counts as the path that it began to replay.
    if led := next((each for each in reversed(attempts) if each.playback.recording), None):
        served = tuple(c.stored.gist for c in led.log.calls if c.stored and c.stored.gist)
        went_live = led.replayer.departure is not None
        redact = terms.redactor.text
        ignored = tuple(
            replace(each, place="", form="", value=redact(each.value))
            for each in led.replayer.swaps.used
        )
        capture = replace(
            capture, served=served, went_live=went_live, miss=_miss(led), ignored=ignored
        )
    if last.playback.records and turns and not trace.error:
        return _recorded(capture, last, known)
    return capture


def _answered(known: Sequence[tuple[ModelCall, Identity]]) -> list[tuple[ModelCall, Identity]]:
    """The requests for an answer whose reply reached the agent."""
    identities = {id(call): identity for call, identity in known}
    calls = in_order([call for call, _ in known if call.gist and not call.came_to_nothing])
    return [(call, identities[id(call)]) for call in calls]


def _wrapping(trace: Trace, last: ModelCall) -> str:
    answer, text = trace.replies[-1].output.strip(), (last.reply.text if last.reply else "").strip()
    if answer == text:
        return ""
    return digest(answer.replace(text, "")) if text and text in answer else "rewritten"


def _template(text: str, prompt: str) -> str:
    """Nothing if the agent rewrote the prompt, since the text may then be anything."""
    return text.replace(prompt.strip(), "{{prompt}}") if prompt.strip() in text else ""


def _outcome(replies: Sequence[Reply], attempt: RelayedAttempt) -> str:
    """A hash of all that the agent said and did, taken before anything is redacted or cut.

    It is the base's if the two differ only in the values that replay ignored.
    """
    base, here = (
        [(r.prompt, r.output, r.tool_calls, r.route, r.state) for r in side]
        for side in (attempt.playback.replies, replies)
    )
    swaps = attempt.replayer.swaps
    may_be_alike = swaps.used and not attempt.playback.records
    return digest(base if may_be_alike and swaps.explains(as_json(base), as_json(here)) else here)


def _miss(attempt: RelayedAttempt) -> RequestChange | None:
    """Why an attempt left the path that it was given."""
    if not (request := attempt.replayer.departure):
        return None
    redact, replayer = attempt.terms.redactor.text, attempt.replayer
    if replayer.lost_key:
        return RequestChange("parameter", "API key", "the base's", "none, or another variable's")
    if replayer.stale:
        return RequestChange("reply", before=shorten(redact(replayer.stale), 200))
    if identity := identify(request, attempt.terms.ignore):
        setup, messages = changed(identity.setup, identity.messages, replayer.as_recorded)
        return first_difference(replayer.unserved, setup, messages, redact)
    return RequestChange("request", after=redact(f"{request.method} {request.path}"))


def _recorded(
    capture: Capture, attempt: RelayedAttempt, known: Sequence[tuple[ModelCall, Identity]]
) -> Capture:
    if recordings.holds_secret(known, attempt.terms.redactor):
        return replace(capture, unrecorded="redacted")
    answered = [(call, identity) for call, identity in known if not call.came_to_nothing]
    made = attempt.log.calls
    # The live calls of a renewed path come after the time that its replayed ones once took.
    since = made[0].started - max([0, *(c.stored.span[1] for c in made if c.stored)])
    began, lead = attempt.replayer.began, time.time() - time.monotonic()
    stored = [
        recordings.stored(
            call,
            found,
            since,
            (round(began, 3), round(call.started + lead, 3)),
            attempt.terms.environ,
        )
        for call, found in answered
    ]
    calls = tuple(filter(None, stored))
    if len(calls) < len(stored):
        return replace(capture, unrecorded="unrepeatable")
    variables = key_variables((call.request for call in made), attempt.terms.environ)
    return replace(capture, recording=Recording(calls, variables) if calls else None)
