"""Whether an attempt measured the agent, or only its provider's outage or cache."""

from collections.abc import Sequence

from hillgate.agents.relay.calls import ModelCall
from hillgate.agents.relay.keys import without_keys
from hillgate.agents.relay.matching import Identity
from hillgate.system.net.caches import ReplyIds, says_cached
from hillgate.system.redaction import Redactor
from hillgate.system.text import shorten

_REASON_CHARS = 200


def refusal_among(calls: Sequence[ModelCall], redactor: Redactor) -> str | None:
    """Why the last live call failed, of those that no later answer in their turn made good."""
    calls = [call for call in calls if call.request.may_call_model]
    answers = [call for call in calls if _was_answered(call)]
    for call in reversed(calls):
        later = [answer for answer in answers if answer.turn == call.turn]
        if call.abandoned and call.was_sent:
            # An agent may also drop a call because another one, beside it, has answered.
            if not any(answer.ended >= call.started for answer in later):
                return "the agent gave up waiting for the reply"
        elif call.failure and not any(answer.started >= call.ended for answer in later):
            reason = redactor.text(without_keys(call.failure, call.request))
            return shorten(" ".join(reason.split()), _REASON_CHARS)
    return None


def _was_answered(call: ModelCall) -> bool:
    is_embedding = call.request.api and not call.request.wants_answer
    return call.has_ok_status and not (is_embedding or call.abandoned or call.failure)


def any_cached(answered: Sequence[tuple[ModelCall, Identity]], ids: ReplyIds) -> bool:
    found = False
    for call, identity in answered:
        if call.was_sent and call.reply:
            found |= says_cached(call.headers)
            if id := call.reply.id:
                found |= ids.is_repeat(identity.setup.endpoint, str(id), (identity.key, call.gist))
    return found
